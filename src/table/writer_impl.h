// What the copies of a Writer share.
#pragma once

#include "ingest/collector.h"
#include "intarsia/writer.h"

namespace intarsia {

struct Writer::Impl {
  Impl(std::shared_ptr<TableHandle> table, const WriterOptions& options)
      : root(table->state()->root()), collector(Collector::Start(std::move(table), options)) {}
  ~Impl() { collector->Abandon(); }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  const std::string root;
  const std::shared_ptr<Collector> collector;
};

}  // namespace intarsia
