#include "series/ticks.h"

namespace intarsia {
namespace {

Values NewestAt(const Ticks& model, int64_t entity, int64_t index, const AsofOptions& options) {
  Values joined{entity, index, {}, {}};
  const int64_t earliest = options.tolerance ? index - std::stoll(*options.tolerance) : INT64_MIN;
  for (auto tick = model.lower_bound({entity, earliest, INT64_MIN});
       tick != model.end() &&
       tick->first < TickKey(entity, index + (options.allow_exact_matches ? 1 : 0), INT64_MIN);
       ++tick) {
    if (tick->second || !options.skip_nulls) joined[2] = RowOf(*tick)[3];
    joined[3] = RowOf(*tick)[1];
  }
  return joined;
}

TEST(Lookup, JoinsEachLabelToTheNewestRowAtItsTime) {
  for (int seed = 0; seed < 8; ++seed) {
    RandomData random(seed);
    const TickTable ticks(random, 6, 300);
    const WithConfig chunked({.memory_limit_bytes = 1 << 20});
    const AsofOptions options{
        .columns = {{"v"}},
        .tolerance = seed % 2 == 0 ? std::nullopt : std::optional<std::string>("9"),
        .allow_exact_matches = seed % 4 < 2,
        .skip_nulls = seed >= 4,
        .matched = "at"};
    std::vector<Values> expected;
    for (int i = 0; i < (seed == 1 ? 5000 : 300); ++i)
      expected.push_back(
          NewestAt(ticks.model, random.Between(0, 21), random.Between(-600, 900), options));
    const Source joined = ticks.table.JoinAsof(SourceOfRows({"e", "t"}, expected), options);
    ASSERT_EQ(ValuesIn(*Unwrap(joined->ToTable())), expected) << seed;
  }
}

TEST(Lookup, GetsExactlyTheRowsThatHaveTheKeys) {
  RandomData random(1);
  const TickTable ticks(random, 6, 600);
  std::vector<Values> expected = {{int64_t{3}, {}, int64_t{0}, {}}};
  for (int i = 0; i < 2000; ++i) {
    const TickKey key(random.Between(2, 4), random.Between(-500, 800), random.Between(-2, 2));
    expected.push_back(
        RowOf({key, ticks.model.contains(key) ? ticks.model.at(key) : std::nullopt}));
  }
  EXPECT_EQ(ValuesIn(*ticks.table.Get(SourceOfRows({"e", "t", "s"}, expected))), expected);
}

}  // namespace
}  // namespace intarsia
