#include "input/column_names.h"

#include <arrow/compute/exec.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "base/text.h"
#include "input/cells.h"

namespace intarsia::input {
namespace {

std::string Folded(std::string_view name) {
  std::string lower = AsciiLower(TrimCell(name));
  if (std::ranges::all_of(lower, [](unsigned char c) { return c < 0x80; })) return lower;
  const auto folded = arrow::compute::CallFunction("utf8_lower", {arrow::Datum(lower)});
  return folded.ok() ? folded->scalar()->ToString() : lower;
}

}  // namespace

void ColumnNames::Add(const std::string& name) {
  if (exact_.insert(name).second) by_folded_.try_emplace(Folded(name), name);
}

const std::string* ColumnNames::Find(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return &*found;
  const auto found = by_folded_.find(Folded(name));
  return found == by_folded_.end() ? nullptr : &found->second;
}

}  // namespace intarsia::input
