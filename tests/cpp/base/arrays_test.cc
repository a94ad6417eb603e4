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
