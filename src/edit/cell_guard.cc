#include "edit/cell_guard.h"

#include "base/array_edits.h"
#include "base/text.h"

namespace intarsia {

Arrays CellGuard::WithOldValues(const FileReader& reader, size_t group,
                                const CellEdits& cells) const {
  Arrays columns = TakeRows(reader.Columns(group, Concatenated(key, assigned)), cells.rows);
  columns.insert(columns.begin() + std::ssize(key), cells.values.begin(), cells.values.end());
  return columns;
}

void CellGuard::Check(const FileReader& reader, size_t group,
                      const std::optional<CellEdits>& joined, const RowIndices& rows) const {
  for (size_t i = 0; !rows.empty() && i < assigned.size(); ++i) {
    const ArrayPtr present = reader.Column(group, assigned[i]);
    ArrayPtr old = NullArray(present->type(), present->length());
    if (joined)
      old = Overlay(old, {{joined->rows, *(joined->values.end() - std::ssize(assigned) + i)}});
    const RowIndices changed = DifferingRows(*TakeRows(present, rows), *TakeRows(old, rows));
    if (changed.empty()) continue;
    Values values;
    for (const ArrayPtr& column : reader.Columns(group, key))
      values.push_back(ValueAt(*column, rows[changed[0]]));
    throw conflict(Cat("another commit changed the column '", assigned[i].name, "' of the row ",
                       KeyCodec(key).Describe(values)));
  }
}

}  // namespace intarsia
