// Whole rows from the ordered stream.
#pragma once

#include <deque>

#include "scan/row_stream.h"
#include "series/ordered_stream.h"

namespace intarsia {

// Like a RowStream, but in key order.
class OrderedScan {
 public:
  // It fills in the columns of `reading`. `read_live_rows`, if it is set, gives the fields that it
  // is passed, as for a GroupReading.
  using ReadLiveRows = std::function<Arrays(const FileReader&, size_t group, const Fields&)>;
  OrderedScan(FileVersions versions, DeleteLoader& deletes, GroupReading reading, Fields columns,
              const ReadLiveRows& read_live_rows = nullptr);

  std::optional<RowStream::Rows> Next();

 private:
  RowStream::Rows Assemble(const OrderedRows& part) const;

  const Fields columns_;
  const GroupReading reading_;
  OrderedStream stream_;
  std::deque<RowStream::Rows> ready_;
};

}  // namespace intarsia
