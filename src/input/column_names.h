// Finding a column by a name in another case, or with spaces around it.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

namespace intarsia::input {

class ColumnNames {
 public:
  void Add(const std::string& name);

  // The name that was added, or null. One that is spelled the same comes first.
  const std::string* Find(const std::string& name) const;

 private:
  std::unordered_set<std::string> exact_;
  std::unordered_map<std::string, std::string> by_folded_;
};

}  // namespace intarsia::input
