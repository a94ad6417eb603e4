// Computing, in rows that are held in memory, the cells that their marks put in doubt.
#pragma once

#include <atomic>
#include <deque>

#include "derive/affected.h"
#include "derive/marks.h"
#include "derive/repaired_cells.h"
#include "windows/evaluator.h"
#include "windows/reach.h"

namespace intarsia {

using DescribePlace = std::function<std::string(uint32_t place)>;
// Is called on the caller's thread. It gives null in place of an array if it lacks the function.
using FunctionCall =
    std::function<ArrayPtr(const Definition&, const Arrays& inputs, const DescribePlace&)>;

// What is wanted beyond that which the marks show.
struct Demand {
  // The ids of the columns whose every cell is in doubt,
  std::set<int> whole;
  // and those of them whose definition may have held before retention cut their windows.
  std::set<int> spared;
  std::optional<int64_t> cutoff;
  bool only_counts = false;
  bool bears_failures = false;  // The rows around one that has no value then count as differing.
  FunctionCall call;
};

struct Tally {
  int64_t doubted = 0;
  int64_t differing = 0;
};

// Rows with the columns of SheetRepair::fields and then its annotations.
struct Sheet {
  Arrays& columns;
  const OrderedRows* rows;  // Null if there are no windows.
  uint32_t first_new;       // Those before it are only read.
  DescribePlace describe;
};

// As in "the row id=7".
std::string DescribeKey(const Fields& key, const Arrays& columns, uint32_t row);

// `column_of` gives all of the sheet's rows of a column, by its id. Throws RowFailure.
ArrayPtr ComputeCells(const Definition& definition, const Sheet& sheet,
                      const std::function<ArrayPtr(int id)>& column_of, const Targets& targets,
                      const FunctionCall& call);

// Visits each definition in each sheet, after those that it reads. Expressions run in parallel, and
// functions on the caller's thread. The definitions are shallowest first.
void ForEachByDepth(const std::vector<const Definition*>& definitions, size_t sheets,
                    const std::function<void(size_t sheet, size_t definition)>& visit);

class SheetRepair {
 public:
  // The arguments must outlive it.
  SheetRepair(const Definitions& definitions, const std::set<Mark>& marks, const Region* deleted,
              const Demand& demand, const Fields& moment);

  bool is_idle() const { return active_.empty(); }
  bool has_windows() const { return !back_.steps.empty(); }
  const Reach& forward() const { return forward_; }
  const Reach& back() const { return back_; }
  // If there are windows, they begin with the moment's.
  const Fields& fields() const { return fields_; }

  // For all rows of a unit. `marks` may be null.
  Arrays Annotate(const FileVersion& version, size_t group, int64_t rows,
                  const Marks::Group* marks);
  void Repair(const std::vector<Sheet>& sheets);

  const RepairedCells& cells() const { return *cells_; }
  std::map<int, Tally> tallies() const;

 private:
  struct Active {
    const Definition* definition;
    std::atomic<int64_t> doubted = 0;
    std::atomic<int64_t> differing = 0;
  };

  void Activate(const Definitions& definitions, const std::set<Mark>& marks);
  std::span<const uint8_t> FlagsOf(const Sheet& sheet, Mark mark) const;
  Flags Doubted(const Definition& definition, const Sheet& sheet,
                std::span<const Hole> holes) const;
  Flags Unspared(const Definition& definition, const Sheet& sheet) const;
  RowIndices RepairColumn(Active& active, const Sheet& sheet, std::span<const Hole> holes) const;

  const Region* deleted_;
  const Demand& demand_;
  std::deque<Active> active_;
  Reach forward_;
  Reach back_;
  Fields fields_;
  std::map<int, size_t> field_places_;
  std::map<Mark, size_t> mark_places_;  // Among the annotations, whose last is the rows' places.
  std::optional<RepairedCells> cells_;
};

}  // namespace intarsia
