#include "commit/summary.h"

#include <algorithm>
#include "base/text.h"
#include "catalog/properties.h"
#include "intarsia/config.h"

namespace intarsia {
namespace {

using Tally = std::map<std::string, int64_t>;

// `verb` is "added" or "removed"; for data files the specification says "deleted".
void CountFiles(const DataFiles& files, const std::string& verb, Tally& tally) {
  const std::string data_verb = verb == "added" ? verb : "deleted";
  for (const DataFilePtr& file : files) {
    tally[verb + "-files-size"] += file->content_size_bytes.value_or(file->size_bytes);
    if (file->content == Content::kData) {
      ++tally[data_verb + "-data-files"];
      tally[data_verb + "-records"] += file->record_count;
      continue;
    }
    const std::string kind =
        verb + (file->content == Content::kPositionDeletes ? "-position" : "-equality");
    ++tally[verb + "-delete-files"];
    ++tally[file->is_deletion_vector() ? verb + "-dvs" : kind + "-delete-files"];
    tally[kind + "-deletes"] += file->record_count;
  }
}

}  // namespace

Properties Summarize(const Changes& changes, const DataFiles& removed,
                     const ManifestFiles& manifests, const std::optional<Snapshot>& parent) {
  Tally tally = {{"total-data-files", 0}, {"total-delete-files", 0}, {"total-records", 0}};
  CountFiles(changes.files.added, "added", tally);
  CountFiles(removed, "removed", tally);
  for (const ManifestFile& manifest : manifests) {
    tally[manifest.holds_deletes ? "total-delete-files" : "total-data-files"] +=
        manifest.file_counts[0] + manifest.file_counts[1];
    if (!manifest.holds_deletes) tally["total-records"] += manifest.live_rows();
  }
  const auto counted = [&](const std::string& key) { return tally.contains(key) ? tally[key] : 0; };
  for (const std::string name : {"files-size", "position-deletes", "equality-deletes"}) {
    const int64_t before = parent ? parent->SummaryNumber("total-" + name).value_or(-1) : 0;
    const int64_t after = before + counted("added-" + name) - counted("removed-" + name);
    if (before >= 0 && after >= 0) tally["total-" + name] = after;
  }
  tally[summary::kManifestCount] = std::ssize(manifests);

  Properties summary = changes.summary;
  for (const auto& [key, count] : tally) summary[key] = std::to_string(count);
  summary["operation"] = changes.operation;
  summary["engine-name"] = "intarsia";
  summary["engine-version"] = LibraryVersion();
  return summary;
}

void RecordColumns(const Fields& columns, Properties& summary) {
  std::vector<int> ids = IdsOf(columns);
  std::ranges::sort(ids);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < ids.size(); first = ++last) {
    while (last + 1 < ids.size() && ids[last + 1] == ids[last] + 1) ++last;
    ranges.push_back(first == last ? Cat(ids[first]) : Cat(ids[first], "-", ids[last]));
  }
  if (!ranges.empty()) summary[summary::kColumns] = Join(ranges, ",");
}

std::vector<std::string> RecordedColumns(const Snapshot& snapshot, const Schema& schema) {
  const auto text = snapshot.summary.find(summary::kColumns);
  if (text == snapshot.summary.end()) return {};
  std::map<int64_t, int64_t> first_by_last;
  for (const std::string& range : Split(text->second, ',')) {
    first_by_last[ParseInteger(range.substr(range.find('-') + 1)).value_or(0)] =
        ParseInteger(range.substr(0, range.find('-'))).value_or(INT64_MAX);
  }
  std::vector<std::string> names;
  for (const Field& column : schema.fields()) {
    const auto range = first_by_last.lower_bound(column.id);
    if (range != first_by_last.end() && range->second <= column.id) names.push_back(column.name);
  }
  return names;
}

}  // namespace intarsia
