#include "keys/key_order.h"

#include <compare>

#include "fixtures.h"
#include "keys/key_sort.h"
#include "random_data.h"

namespace intarsia {
namespace {

// NaN comes last.
bool KeyIsBefore(const Values& a, const Values& b) {
  const auto order = [](const Value& x, const Value& y) -> std::weak_ordering {
    const auto* text = std::get_if<std::string>(&x);
    if (const auto* other = std::get_if<std::string>(&y); text && other) return *text <=> *other;
    if (x < y) return std::weak_ordering::less;
    return y < x ? std::weak_ordering::greater : IsNan(x) <=> IsNan(y);
  };
  return std::is_lt(
      std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), order));
}

TEST(KeyOrder, SortableBytesCompareAsTheirValuesDo) {
  for (int seed = 0; seed < 300; ++seed) {
    RandomData random(seed);
    constexpr int64_t kRows = 30;
    Fields fields;
    Arrays columns;
    std::vector<Values> rows(kRows);
    for (int64_t count = random.Between(1, 3); count > 0; --count) {
      fields.push_back(random.NewField("e", /*max_depth=*/0));
      columns.push_back(random.Column(fields.back(), kRows));
      for (int64_t row = 0; row < kRows; ++row) rows[row].push_back(ValueAt(*columns.back(), row));
    }
    const SortableBytes bytes = EncodeSortable(fields, columns, kRows);
    const SortableBytes leading =
        EncodeSortable(fields, {columns.begin(), columns.end() - 1}, kRows);
    for (int64_t a = 0; a < kRows; ++a) {
      ASSERT_LE(leading->GetView(a), bytes->GetView(a)) << seed;
      for (int64_t b = 0; b < kRows; ++b)
        ASSERT_EQ(bytes->GetView(a) < bytes->GetView(b), KeyIsBefore(rows[a], rows[b])) << seed;
    }
  }
}

TEST(KeyOrder, SearchesAgreeWithTheStandardLibrary) {
  RandomData random(1);
  std::vector<int64_t> index(500);
  for (int64_t at = 0; int64_t& value : index) value = at += random.Between(0, 2);
  const Moments moments(ArrayOf(index), nullptr);
  for (uint32_t begin = 0; begin <= index.size(); begin += 50) {
    for (int64_t value = -1; value <= index.back() + 1; ++value) {
      const auto from = index.begin() + begin;
      ASSERT_EQ(moments.FirstFrom({value}, begin, 500),
                std::lower_bound(from, index.end(), value) - index.begin());
      ASSERT_EQ(moments.FirstAfter({value}, begin, 500),
                std::upper_bound(from, index.end(), value) - index.begin());
    }
  }
}

}  // namespace
}  // namespace intarsia
