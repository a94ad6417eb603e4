#include "base/entry.h"
#include "table/sources.h"
#include "table/writer_impl.h"

namespace intarsia {

void Writer::Write(const Source& source) {
  OnTable(impl_->root, [&] { impl_->collector->Write(UnreadSource(source)); });
}

void Writer::Write(std::vector<Row> rows) {
  OnTable(impl_->root, [&] { impl_->collector->Write(std::move(rows)); });
}

bool Writer::TryWrite(Row& row) { return impl_->collector->TryWrite(row); }

uint64_t Writer::Flush() {
  return OnTable(impl_->root, [&] { return impl_->collector->Flush(); });
}

void Writer::Close() {
  OnTable(impl_->root, [&] { impl_->collector->Close(); });
}

WriterStats Writer::stats() const { return impl_->collector->stats(); }

}  // namespace intarsia
