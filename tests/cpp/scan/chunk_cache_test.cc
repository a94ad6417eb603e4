#include "scan/chunk_cache.h"

#include "base/settings.h"
#include "fixtures.h"

namespace intarsia {
namespace {

const Field kKey{1, "t", true, {TypeId::kLong}};
const Field kOther{2, "v", false, {TypeId::kLong}};

ArrayPtr Tens(int64_t count) {
  std::vector<int64_t> numbers(count);
  for (int64_t i = 0; i < count; ++i) numbers[i] = 10 * i;
  return ArrayOf(std::move(numbers));
}

TEST(ChunkCacheTest, OnlyKeysThatFitAreDecodedJustOnce) {
  const WithConfig config({.memory_limit_bytes = 1 << 20});
  ChunkCache cache({kKey});
  const auto decodings = [&](const std::string& path, size_t group, const Field& field) {
    int count = 0;
    const auto decode = [&] {
      ++count;
      return Tens(1500);
    };
    for (int i = 0; i < 2; ++i)
      EXPECT_TRUE(cache.ColumnOf({path, group, field}, decode)->Equals(Tens(1500)));
    return count;
  };
  EXPECT_EQ(decodings("a", 0, kOther), 2);
  EXPECT_EQ(decodings("a", 0, kKey), 1);
  EXPECT_EQ(decodings("b", 0, kKey), 1);
  EXPECT_EQ(decodings("a", 1, kKey), 2);
  EXPECT_EQ(decodings("a", 0, kKey), 0);
}

TEST(ChunkCacheTest, RowsAreFoundOnlyIfAllWereKept) {
  const std::string path = "a";
  ChunkCache cache({kKey});
  cache.KeepRows({path, 0, kOther}, Tens(100), {3, 5, 70});
  EXPECT_TRUE(cache.FindRows({path, 0, kOther}, {3, 70})->Equals(ArrayOf<int64_t>({30, 700})));
  EXPECT_EQ(cache.FindRows({path, 0, kOther}, {3, 4}), nullptr);
  EXPECT_EQ(cache.FindRows({path, 1, kOther}, {3}), nullptr);
  EXPECT_EQ(cache.FindRows({path, 0, kKey}, {3}), nullptr);
}

}  // namespace
}  // namespace intarsia
