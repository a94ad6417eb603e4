// The shortcuts of arrays.h and array_edits.h, held against Arrow's general code.
#include <arrow/compute/api.h>
#include <gmock/gmock.h>

#include "base/array_edits.h"
#include "base/status.h"
#include "random_data.h"

namespace intarsia {
namespace {

TEST(ArraysTest, TakingRowsOfAnySliceGivesWhatArrowGives) {
  InitializeArrow();
  for (uint64_t seed = 0; seed < 400; ++seed) {
    RandomData random(seed);
    Field field = random.NewField("x", 1);
    field.required = true;
    for (Field& child : field.type.fields) child.required = true;
    const ArrayPtr array = random.Column(field, 60)->Slice(random.Between(0, 9));
    RowIndices rows(random.Between(1, 80));
    for (uint32_t& row : rows) row = random.Between(0, array->length() - 1);

    const ArrayPtr taken = TakeRows(array, rows);
    Check(taken->ValidateFull());
    const ArrayPtr expected = Unwrap(arrow::compute::Take(*array, *ArrayOf(rows)));
    EXPECT_TRUE(taken->Equals(expected, arrow::EqualOptions().nans_equal(true)))
        << ToString(field.type);
  }
}

TEST(ArraysTest, DifferingRowsAreFoundInAnyBlockOfAnySlice) {
  InitializeArrow();
  const auto options = arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false);
  for (uint64_t seed = 0; seed < 100; ++seed) {
    RandomData random(seed);
    const ArrayPtr all = random.Column(random.NewField("x", 1), 900);
    RowIndices picks = RowsExcept(900);
    for (const int64_t row : {258, 259, 899, static_cast<int>(random.Between(0, 899))})
      picks[row] = random.Between(0, 899);
    const ArrayPtr a = all->Slice(3);
    const ArrayPtr b = TakeRows(all, std::span(picks).subspan(3));
    RowIndices expected;
    for (uint32_t row = 0; row < a->length(); ++row) {
      if (!a->RangeEquals(b, row, row + 1, row, options)) expected.push_back(row);
    }
    EXPECT_EQ(DifferingRows(*a, *b), expected) << "seed " << seed;
  }
}

TEST(ArraysTest, AnOverlayChangesNoArrayThatAnotherHolderSees) {
  const auto numbers = [] { return TakeRows(ArrayOf<int64_t>({1, 2, 3}), RowsExcept(3)); };
  const std::vector<Layer> layers = {{{0}, ArrayOf<int64_t>({9})}};
  const ArrayPtr held = numbers();

  EXPECT_TRUE(Overlay(numbers(), layers)->Equals(ArrayOf<int64_t>({9, 2, 3})));
  EXPECT_TRUE(Overlay(held, layers)->Equals(ArrayOf<int64_t>({9, 2, 3})));
  EXPECT_TRUE(Overlay(arrow::MakeArray(held->data()), layers)->Equals(ArrayOf<int64_t>({9, 2, 3})));
  EXPECT_TRUE(Overlay(held->Slice(0, 2), layers)->Equals(ArrayOf<int64_t>({9, 2})));
  EXPECT_TRUE(Overlay(numbers()->Slice(1), layers)->Equals(ArrayOf<int64_t>({9, 3})));
  EXPECT_TRUE(held->Equals(numbers()));
}

}  // namespace
}  // namespace intarsia
