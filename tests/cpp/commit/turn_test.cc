// Calls that keep losing races, and the writers that wait for them.
#include <gtest/gtest.h>

#include "faults/operations.h"
#include "faults/simulated_storage.h"
#include "faults/simulated_world.h"
#include "fixtures.h"

namespace intarsia {
namespace {

class TurnTest : public testing::Test {
 protected:
  bool IsTurnHeld() const { return machine_.disk.Stat(turn_).has_value(); }

  // Commits before each of our commits, unless we hold the turn and it is polite.
  void RaceWithAppends(bool is_polite) {
    storage_->before = [this, is_polite](const StorageCall& call) {
      if (call.name != "CreateIfAbsent" || (is_polite && IsTurnHeld())) return;
      Table::Open(kRoot, std::make_shared<SimulatedStorage>(machine_))
          .Append(SourceOf({{100 + rivals_++, 0}}));
    };
  }

  const WithConfig config_{{.threads = 1}};
  const std::string turn_ = std::string(kRoot) + "/_intarsia/turn";
  SimulatedWorld world_{0};
  Machine machine_;
  std::shared_ptr<SimulatedStorage> storage_ = std::make_shared<SimulatedStorage>(machine_);
  Table table_ = CreateSeries(kRoot, storage_);
  int64_t rivals_ = 0;
};

TEST_F(TurnTest, ACallAsksForATurnAfterTwoLostRacesAndGivesItBack) {
  RaceWithAppends(/*is_polite=*/true);
  table_.Append(SourceOf({{1, 1}}));
  EXPECT_EQ(rivals_, 2);
  EXPECT_FALSE(IsTurnHeld());
}

TEST_F(TurnTest, ACallThatGivesUpSaysHowOftenItTriedAndWhoWon) {
  RaceWithAppends(/*is_polite=*/false);
  AppendTransaction append = table_.NewAppend();
  append.Add(SourceOf({{1, 1}}));
  append.set_retries(3);
  EXPECT_THAT(
      [&] { append.Commit(); },
      FailsWith<ConflictError>("gave up after 4 tries, each of which lost a race. The winner was a "
                               "commit of the kind 'append', by Intarsia"));
  EXPECT_FALSE(IsTurnHeld());
}

TEST_F(TurnTest, AWriterWaitsUntilTheTurnIsGivenBack) {
  storage_->Replace(turn_, "held");
  int looks = 0;
  storage_->before = [&](const StorageCall& call) {
    if (call.name == "Open" && call.path == turn_ && ++looks == 5) machine_.disk.Delete(turn_);
    EXPECT_TRUE(call.name != "CreateIfAbsent" || looks == 5);
  };
  table_.Append(SourceOf({{1, 1}}));
}

TEST_F(TurnTest, TheTurnOfAKilledProcessIsWaitedForOnlyOnce) {
  storage_->Replace(turn_, "never renewed");
  table_.Append(SourceOf({{1, 1}}));
  EXPECT_FALSE(IsTurnHeld());
}

TEST_F(TurnTest, ATurnThatIsRenewedOutlastsAWritersPatienceAndStays) {
  SimulatedStorage holder(machine_);
  storage_->before = [&](const StorageCall& call) {
    if (call.name == "Open" && call.path == turn_)
      holder.Replace(turn_, std::to_string(call.number));
  };
  EXPECT_EQ(table_.Append(SourceOf({{1, 1}})).committed_version, 2);
  EXPECT_TRUE(IsTurnHeld());
}

}  // namespace
}  // namespace intarsia
