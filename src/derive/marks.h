// Where a draft differs from a state in which the definitions held.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "derive/definitions.h"
#include "derive/draft.h"
#include "series/region.h"

namespace intarsia {

struct Mark {
  enum class Kind : uint8_t {
    kInserted,  // The row is new.
    kChanged,   // The column had another value.
    kDue,       // The function's cell must be computed.
    kRepaired,  // The cell has just been given another value.
  };

  Kind kind;
  int column_id = 0;

  auto operator<=>(const Mark&) const = default;
};

// Any thread may add.
class Marks {
 public:
  using Group = std::map<Mark, std::vector<bool>>;
  struct File {
    FileVersion version;
    std::map<size_t, Group> groups;
  };

  void Add(const FileReader& reader, size_t group, Mark mark, const RowIndices& rows);

  const std::map<std::string, File>& files() const { return files_; }
  const Group* Find(const FileVersion& version, size_t group) const;
  const std::set<Mark>& used() const { return used_; }

  std::optional<Region> deleted;  // Where rows are gone, if any are and a window may care.

 private:
  std::mutex mutex_;
  std::map<std::string, File> files_;
  std::set<Mark> used_;
};

struct Comparison {
  std::vector<const Definition*> definitions;
  // Whether the function's cells in that version are known to go with the values beside them.
  std::function<bool(const Definition&, const FileVersion&)> is_trusted;
  std::optional<int64_t> cutoff;  // Rows before it were taken by retention, and leave no mark.
};

// Rows are compared in place where a file was patched or spliced, and else found by key.
void MarkDifferences(const Draft& held, const Draft& draft, const Comparison& comparison,
                     DeleteLoader& deletes, Marks& marks);

void MarkNulls(const FileVersions& versions, const Field& column, DeleteLoader& deletes,
               Marks& marks);

// Adds the keys of these ascending rows of a group.
void AddKeys(const KeyShape& shape, const FileReader& reader, size_t group, const RowIndices& rows,
             Region::Builder& region);

}  // namespace intarsia
