#include "derive/sheets.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "base/settings.h"
#include "iceberg/arrow_types.h"
#include "keys/key_codec.h"

namespace intarsia {
namespace {

// The last digits of a deviation depend on where its block began, which is no reason to store it.
RowIndices DifferingCells(const Definition& definition, const arrow::Array& stored,
                          const arrow::Array& values) {
  if (stored.null_count() == stored.length()) return RowsExcept(values.length(), NullRows(values));
  RowIndices places = DifferingRows(stored, values);
  if (places.empty() || definition.is_function() || values.type_id() != arrow::Type::DOUBLE)
    return places;
  bool is_inexact = false;
  VisitTerms(*definition.term, [&](const Term& part) {
    is_inexact = is_inexact || part.window.function == Window::Function::kStd;
  });
  std::erase_if(places, [&](uint32_t i) {
    const double old = ValuesOf<double>(stored)[i];
    return is_inexact && stored.IsValid(i) && values.IsValid(i) &&
           std::abs(old - ValuesOf<double>(values)[i]) < 1e-12 * std::abs(old);
  });
  return places;
}

}  // namespace

std::string DescribeKey(const Fields& key, const Arrays& columns, uint32_t row) {
  Values values;
  for (const ArrayPtr& column : columns) values.push_back(ValueAt(*column, row));
  return key.empty() ? std::string("one of the rows")
                     : Cat("the row ", KeyCodec(key).Describe(values));
}

ArrayPtr ComputeCells(const Definition& definition, const Sheet& sheet,
                      const std::function<ArrayPtr(int id)>& column_of, const Targets& targets,
                      const FunctionCall& call) {
  const auto describe = [&](uint32_t place) { return sheet.describe(targets[place]); };
  if (definition.term) {
    Count().cells_computed += targets.size();
    return Evaluator(sheet.rows, column_of)
        .Compute(definition.column.name, *definition.term, targets, describe);
  }
  Arrays inputs;
  for (const Field& input : definition.inputs) inputs.push_back(targets.In(column_of(input.id)));
  const ArrayPtr values = call ? call(definition, inputs, describe) : nullptr;
  return values ? values : NullArray(StoredType(definition.column.type), targets.size());
}

void ForEachByDepth(const std::vector<const Definition*>& definitions, size_t sheets,
                    const std::function<void(size_t, size_t)>& visit) {
  for (size_t next = 0; next < definitions.size();) {
    std::vector<size_t> expressions;
    for (const size_t depth = definitions[next]->depth;
         next < definitions.size() && definitions[next]->depth == depth; ++next) {
      if (definitions[next]->term) expressions.push_back(next);
      for (size_t sheet = 0; !definitions[next]->term && sheet < sheets; ++sheet)
        visit(sheet, next);
    }
    ParallelFor(sheets * expressions.size(), [&](size_t i) {
      visit(i / expressions.size(), expressions[i % expressions.size()]);
    });
  }
}

SheetRepair::SheetRepair(const Definitions& definitions, const std::set<Mark>& marks,
                         const Region* deleted, const Demand& demand, const Fields& moment)
    : deleted_(deleted), demand_(demand) {
  Activate(definitions, marks);
  const auto read = [&](Field field) {
    if (field_places_.try_emplace(field.id, fields_.size()).second)
      fields_.push_back(std::move(field));
  };
  if (has_windows()) std::ranges::for_each(moment, read);
  Fields derived;
  for (const Active& active : active_) {
    std::ranges::for_each(active.definition->inputs, read);
    read(derived.emplace_back(active.definition->column));
  }
  const auto annotate = [&](Mark mark) { mark_places_.try_emplace(mark, mark_places_.size()); };
  std::ranges::for_each(marks, annotate);
  for (const Active& active : active_) {
    if (demand.whole.contains(active.definition->column.id)) continue;
    for (const Field& input : active.definition->inputs) {
      if (HasField(derived, input.id)) annotate({Mark::Kind::kRepaired, input.id});
    }
  }
  cells_.emplace(std::move(derived));
}

void SheetRepair::Activate(const Definitions& definitions, const std::set<Mark>& marks) {
  using enum Mark::Kind;
  std::map<int, Reach> reaches;
  const auto reach_of = [&](int id) { return reaches.contains(id) ? reaches.at(id) : Reach(); };
  for (const Definition& definition : definitions) {
    const int id = definition.column.id;
    const auto is_changed = [&](const Field& field) {
      return reaches.contains(field.id) || marks.contains({kChanged, field.id});
    };
    const bool is_active =
        !definition.problem &&
        (demand_.whole.contains(id) || marks.contains({kInserted}) || marks.contains({kDue, id}) ||
         is_changed(definition.column) || std::ranges::any_of(definition.inputs, is_changed) ||
         (deleted_ != nullptr && definition.term && definition.term->has_windows));
    if (!is_active) continue;
    Reach reach = definition.term ? ReachForward(*definition.term, reach_of) : Reach();
    for (const Field& input : definition.inputs) reach.Include(reach_of(input.id));
    forward_.Include(reaches[id] = std::move(reach));
    if (definition.term) back_.Include(ReachBack(*definition.term));
    active_.emplace_back().definition = &definition;
  }
}

Arrays SheetRepair::Annotate(const FileVersion& version, size_t group, int64_t rows,
                             const Marks::Group* marks) {
  Arrays annotations(mark_places_.size(), ArrayOf(Flags(mark_places_.empty() ? 0 : rows)));
  for (const auto& [mark, place] : mark_places_) {
    if (marks != nullptr && marks->contains(mark))
      annotations[place] = ArrayOf(Flags(marks->at(mark).begin(), marks->at(mark).end()));
  }
  annotations.push_back(cells_->AddUnit(version, group, rows));
  return annotations;
}

std::span<const uint8_t> SheetRepair::FlagsOf(const Sheet& sheet, Mark mark) const {
  const auto place = mark_places_.find(mark);
  if (place == mark_places_.end()) return {};
  return ValuesOf<uint8_t>(*sheet.columns[fields_.size() + place->second]);
}

Flags SheetRepair::Doubted(const Definition& definition, const Sheet& sheet,
                           std::span<const Hole> holes) const {
  using enum Mark::Kind;
  const auto inserted = FlagsOf(sheet, {kInserted});
  Flags flags;
  if (definition.is_function()) {
    AddFlags(flags, FlagsOf(sheet, {kDue, definition.column.id}));
    for (const Field& input : definition.inputs)
      AddFlags(flags, FlagsOf(sheet, {kRepaired, input.id}));
    return flags;
  }
  const auto changed = [&](int id) {
    Flags either;
    for (const Mark::Kind kind : {kChanged, kRepaired})
      AddFlags(either, FlagsOf(sheet, {kind, id}));
    return either;
  };
  flags = Affected(*definition.term, {sheet.rows, inserted, holes, changed});
  AddFlags(flags, inserted);
  AddFlags(flags, FlagsOf(sheet, {kChanged, definition.column.id}));
  return flags;
}

Flags SheetRepair::Unspared(const Definition& definition, const Sheet& sheet) const {
  const std::vector<Hole> holes = HolesBefore(*demand_.cutoff, *sheet.rows);
  Flags flags = Affected(*definition.term, {sheet.rows, {}, holes, [](int) { return Flags(); }});
  const arrow::Array& stored = *sheet.columns[field_places_.at(definition.column.id)];
  for (uint32_t row = 0; row < flags.size(); ++row)
    flags[row] = flags[row] == 0 || stored.IsNull(row);
  return flags;
}

RowIndices SheetRepair::RepairColumn(Active& active, const Sheet& sheet,
                                     std::span<const Hole> holes) const {
  const Definition& definition = *active.definition;
  const int id = definition.column.id;
  ArrayPtr& column = sheet.columns[field_places_.at(id)];
  const auto size = static_cast<uint32_t>(column->length());
  Targets targets{sheet.first_new, size};
  if (!demand_.whole.contains(id)) {
    targets = {.rows = FlaggedRows(Doubted(definition, sheet, holes), sheet.first_new)};
  } else if (demand_.cutoff && demand_.spared.contains(id) && definition.term &&
             definition.term->has_windows) {
    targets = {.rows = FlaggedRows(Unspared(definition, sheet), sheet.first_new)};
  }
  if (targets.size() == 0) return {};
  if (targets.size() == size - sheet.first_new) targets = {sheet.first_new, size};

  active.doubted += targets.size();
  ArrayPtr values;
  try {
    const auto column_of = [&](int input) { return sheet.columns[field_places_.at(input)]; };
    values = ComputeCells(definition, sheet, column_of, targets, demand_.call);
  } catch (const RowFailure&) {
    if (!demand_.bears_failures) throw;
    active.differing += targets.size();
    return {};
  }
  const bool is_empty = column->null_count() == size;
  RowIndices rows = DifferingCells(
      definition, is_empty ? *column->Slice(0, targets.size()) : *targets.In(column), *values);
  active.differing += std::ssize(rows);
  if (rows.empty()) return {};
  const bool takes_all = targets.size() == size && (is_empty || rows.size() == size);
  if (!takes_all && rows.size() < targets.size()) values = TakeRows(values, rows);
  for (uint32_t& row : rows) row = targets[row];
  column = takes_all ? values : Overlay(column, {{rows, values}});

  if (const auto place = mark_places_.find({Mark::Kind::kRepaired, id});
      place != mark_places_.end()) {
    Flags flags;
    AddFlags(flags, FlagsOf(sheet, place->first));
    for (const uint32_t row : rows) flags[row] = 1;
    sheet.columns[fields_.size() + place->second] = ArrayOf(std::move(flags));
  }
  return rows;
}

void SheetRepair::Repair(const std::vector<Sheet>& sheets) {
  std::vector<std::vector<Hole>> holes(sheets.size());
  for (size_t i = 0; deleted_ != nullptr && has_windows() && i < sheets.size(); ++i)
    holes[i] = HolesOf(*deleted_, *sheets[i].rows);
  std::vector differing(sheets.size(), std::vector<RowIndices>(active_.size()));
  std::vector<const Definition*> definitions;
  for (const Active& active : active_) definitions.push_back(active.definition);
  ForEachByDepth(definitions, sheets.size(), [&](size_t sheet, size_t column) {
    differing[sheet][column] = RepairColumn(active_[column], sheets[sheet], holes[sheet]);
  });
  if (demand_.only_counts) return;
  ParallelFor(sheets.size(), [&](size_t i) {
    Arrays values;
    for (const Active& active : active_)
      values.push_back(sheets[i].columns[field_places_.at(active.definition->column.id)]);
    cells_->Add(*sheets[i].columns.back(), values, differing[i]);
  });
}

std::map<int, Tally> SheetRepair::tallies() const {
  std::map<int, Tally> tallies;
  for (const Active& active : active_)
    tallies[active.definition->column.id] = {active.doubted, active.differing};
  return tallies;
}

}  // namespace intarsia
