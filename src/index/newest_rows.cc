#include "index/newest_rows.h"

#include <algorithm>
#include <ranges>
#include "base/parallel.h"
#include "iceberg/arrow_types.h"
#include "keys/key_sort.h"

namespace intarsia {

Fields WholeRowFields(const TableState& state) { return SupportedFields(state.schema().fields()); }

Arrays NewestOfBoth(const TableState& state, const Arrays& earlier, const Arrays& later) {
  if (later[0]->length() == 0) return earlier;
  const TimeSeriesKey& key = *state.key();
  const Fields fields = WholeRowFields(state);
  const auto keys_of = [&](const Arrays& rows) {
    Arrays keys;
    for (const Field& field : key.fields)
      keys.push_back(rows[std::ranges::find(fields, field.id, &Field::id) - fields.begin()]);
    const Moments moments(keys[key.index_place()],
                          key.spec.sequence_column ? keys.back() : nullptr);
    keys.resize(key.index_place());
    return std::pair(EncodeSortable(key.entities(), keys, rows[0]->length()), moments);
  };
  const auto [old_entities, old_moments] = keys_of(earlier);
  const auto [new_entities, new_moments] = keys_of(later);
  const auto old_count = static_cast<uint32_t>(old_entities->length());
  std::vector<Piece> pieces;
  uint32_t next = 0;
  for (uint32_t row = 0; row < new_entities->length(); ++row) {
    const std::string_view entity = new_entities->GetView(row);
    const auto is_before = [&, &keys = old_entities](uint32_t i) {
      return keys->GetView(i) < entity;
    };
    const auto rest = std::views::iota(next, old_count);
    const auto place =
        next + static_cast<uint32_t>(std::ranges::partition_point(rest, is_before) - rest.begin());
    const bool is_known = place < old_count && old_entities->GetView(place) == entity;
    if (is_known && old_moments[place] > new_moments[row]) continue;
    if (next < place) AddPiece(pieces, {0, next, place});
    AddPiece(pieces, {1, row, row + 1});
    next = place + (is_known ? 1 : 0);
  }
  if (next < old_count) AddPiece(pieces, {0, next, old_count});
  Arrays rows(fields.size());
  for (size_t i = 0; i < rows.size(); ++i)
    rows[i] =
        JoinPieces(std::array<const arrow::Array*, 2>{earlier[i].get(), later[i].get()}, pieces);
  return rows;
}

NewestRows::NewestRows(TableStatePtr state, TimeSeriesKey key, Fields fields)
    : state_(std::move(state)),
      key_(std::move(key)),
      fields_(std::move(fields)),
      codec_(key_.entities_and_index()),
      summaries_(KeySummaries::For(key_)),
      deletes_(state_) {}

Moments NewestRows::MomentsOf(const Arrays& keys) const {
  return {keys[key_.index_place()], key_.spec.sequence_column ? keys.back() : nullptr};
}

void NewestRows::Offer(const Arrays& keys, std::optional<RowIndices> rows, Origin origin,
                       Fetch fetch) {
  if (const auto valid = RowsWithoutNulls(keys, keys.size()))
    rows = rows ? IntersectionOf(*rows, *valid) : *valid;
  if (!rows) rows = RowsExcept(keys[0]->length());
  const EncodedKeys encoded = codec_.Encode(keys);
  const Moments moments = MomentsOf(keys);
  // In a sorted file, only the last of an entity's rows gets past this.
  RowIndices contenders;
  for (const uint32_t row : *rows) {
    if (contenders.empty() ||
        encoded.prefix->GetView(row) != encoded.prefix->GetView(contenders.back())) {
      contenders.push_back(row);
    } else if (moments[row] >= moments[contenders.back()]) {
      contenders.back() = row;
    }
  }

  const std::scoped_lock lock(mutex_);
  for (const uint32_t row : contenders) {
    const Best offered{moments[row], origin, static_cast<uint32_t>(sources_.size()), row};
    const uint32_t code = entities_.Insert(encoded.prefix->GetView(row));
    if (code == best_.size()) best_.push_back(offered);
    Best& best = best_[code];
    if (std::tie(offered.moment, origin, row) > std::tie(best.moment, best.origin, best.row))
      best = offered;
  }
  sources_.push_back(std::move(fetch));
}

bool NewestRows::Reaches(const Arrays& keys, int64_t sequence_number) const {
  const EncodedKeys encoded = codec_.Encode(keys);
  const Moments moments = MomentsOf(keys);
  for (int64_t row = 0; row < encoded.rows(); ++row) {
    const uint32_t code = entities_.Find(encoded.prefix->GetView(row));
    if (code == ByteDictionary::kAbsent ||
        std::pair(best_[code].moment, best_[code].origin.sequence_number) <
            std::pair(moments[row], sequence_number))
      return false;
  }
  return true;
}

bool NewestRows::CannotImprove(const FileReader& reader, const Value& newest) const {
  const Fields& key = codec_.fields();
  if (IsNull(newest)) return false;
  Arrays keys;
  if (key.size() > 1) {
    const auto filled = summaries_ ? summaries_->Read(*reader.file()) : std::nullopt;
    if (!filled) return false;
    keys = filled->entities.columns;
  }
  const int64_t count = keys.empty() ? 1 : keys[0]->length();
  keys.push_back(RepeatValue(newest, key.back().type, count));
  if (key_.spec.sequence_column) keys.push_back(ArrayOf(std::vector(count, INT64_MAX)));
  return Reaches(keys, reader.origin());
}

void NewestRows::Search(FileVersions versions) {
  const Field& index = codec_.fields().back();
  const auto newest_of = [&](const FileVersion& version) {
    return RangesOf(*state_, version)(index.id, index.type).upper;
  };
  std::ranges::stable_sort(versions, std::greater(), [&](const FileVersion& version) {
    const Value newest = newest_of(version);
    return IsNull(newest) ? INT64_MAX : std::get<int64_t>(newest);
  });
  for (const FileVersion& version : versions) {
    CheckInterrupt();
    const FileReader reader(version, deletes_);
    if (CannotImprove(reader, newest_of(version))) continue;
    ParallelFor(reader.group_count(), [&](size_t group) {
      Offer(reader.Columns(group, key_.fields), reader.LiveRows(group), {reader.origin(), group},
            [this, version, group](const RowIndices& rows) {
              const FileReader again(version, deletes_);
              Arrays columns(fields_.size());
              ParallelFor(columns.size(), [&](size_t i) {
                columns[i] = TakeRows(again.Column(group, fields_[i], &rows), rows);
              });
              return columns;
            });
    });
  }
}

Arrays NewestRows::Finish() const {
  std::map<uint32_t, RowIndices> winners;
  for (const Best& best : best_) winners[best.source].push_back(best.row);
  const std::vector<std::pair<uint32_t, RowIndices>> wanted(winners.begin(), winners.end());
  std::vector<Arrays> parts(wanted.size());
  ParallelFor(parts.size(),
              [&](size_t i) { parts[i] = sources_[wanted[i].first](wanted[i].second); });
  if (parts.empty()) {
    Arrays none;
    for (const Field& field : fields_) none.push_back(NullArray(StoredType(field.type), 0));
    return none;
  }

  const Arrays rows = ConcatenateColumns(std::move(parts));
  Arrays keys;
  for (const Field& field : key_.fields)
    keys.push_back(rows[std::ranges::find(fields_, field.id, &Field::id) - fields_.begin()]);
  const RowIndices order = SortByKey(key_, keys).order;
  return std::ranges::is_sorted(order) ? rows : TakeRows(rows, order);
}

}  // namespace intarsia
