// The head, which the engine checks and extends as text. The first byte says whether the rest gets
// the first line of the table's own head, and whether it is sealed.
#include <arrow/api.h>

#include "index/head.h"
#include "intarsia/table.h"
#include "target.h"

namespace intarsia::fuzz {
namespace {

constexpr char kWithFirstLine = 1, kWithSeal = 2;

class HeadedTable : public Table {
 public:
  HeadedTable() : Table(Create()) {
    UpdateHead(state());
    const std::string head = Head();
    first_line_ = head.substr(0, head.find('\n') + 1);
  }

  const TableState& state() const { return *handle_->state(); }
  const std::string& first_line() const { return first_line_; }
  std::string Head() const { return ReadIndexFile(state(), kHeadName).content.value(); }

  // As a commit does that appends one file.
  void Extend() const {
    DataFile file{.path = "appended", .record_count = 1};
    file.metrics = {{.field_id = 1, .lower = "lower", .upper = "upper"}};
    const DataFiles files = {std::make_shared<DataFile>(file)};
    AdvanceHead(state(), state(), &files);
  }

 private:
  static Table Create() {
    TimeSeriesOptions options;
    options.index = {"t", "int64"};
    options.schema = arrow::schema({arrow::field("t", arrow::int64())});
    return TimeSeriesTable::Create(ScratchPath("table"), options);
  }

  std::string first_line_;
};

const HeadedTable& SampleTable() {
  static const HeadedTable kTable;
  return kTable;
}

Seeds HeadSeeds() {
  const HeadedTable& table = SampleTable();
  Seeds seeds;
  for (int files = 0; files < 3; ++files, table.Extend()) {
    std::string rest = table.Head().substr(table.first_line().size());
    rest.replace(rest.find(table.root()), table.root().size(), "/t");
    seeds.push_back(Cat(char{kWithFirstLine | kWithSeal}, rest));
  }
  return seeds;
}

void RunHead(std::string_view input) {
  const HeadedTable& table = SampleTable();
  const TableState& state = table.state();
  const uint8_t choice = TakeChoice(input);
  const std::string head = Cat((choice & kWithFirstLine) != 0 ? table.first_line() : "", input);
  // A damaged head is ignored, never refused.
  MustWork([&] {
    if ((choice & kWithSeal) != 0 && head.find(kBlankSeal) != std::string::npos) {
      WriteIndexFile(state, kHeadName, head);
    } else {
      state.storage().ReplaceUnsynced(SidePath(state, kHeadName), head);
    }
    const bool was_current = HeadState(state) == IndexState::kCurrent;
    Require(!was_current || head.starts_with(table.first_line()));
    table.Extend();
    Require(HeadState(state) == IndexState::kCurrent);
    // Nothing of one that was not current may live on.
    if (!was_current) Require(GetArray(ParseJson(table.Head()), "files").empty());
  });
}

}  // namespace

Target HeadTarget() { return {HeadSeeds, RunHead}; }

}  // namespace intarsia::fuzz
