#include "fixtures.h"

namespace intarsia {
namespace {

TEST(UndoCreate, RemovesOnlyATableThatNobodyHasCommittedTo) {
  const TemporaryFolder folder;
  Table unused = CreateSeries(folder / "table");
  EXPECT_TRUE(unused.UndoCreate());
  EXPECT_THROW(Table::Open(folder / "table"), TableNotFoundError);

  Table stale = CreateSeries(folder / "table");
  EXPECT_THROW(unused.UndoCreate(), ConflictError);
  Table::Open(folder / "table").Append(SourceOf({{1, 1}}));
  const auto files = folder.Files();
  EXPECT_FALSE(stale.UndoCreate());
  EXPECT_EQ(folder.Files(), files);
}

}  // namespace

}  // namespace intarsia
