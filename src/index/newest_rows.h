// Finding each entity's newest row.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>
#include "keys/byte_dictionary.h"
#include "keys/key_codec.h"
#include "keys/key_order.h"
#include "keys/key_summary.h"
#include "scan/file_reader.h"

namespace intarsia {

// The columns that the last values hold: all that can be read.
Fields WholeRowFields(const TableState& state);

// Both have whole rows, one for each entity and in key order, and so has the result. Of two rows
// with one key, that of `later` wins.
Arrays NewestOfBoth(const TableState& state, const Arrays& earlier, const Arrays& later);

// Compares keys as they are offered, and fetches only the rows that win.
class NewestRows {
 public:
  // Gives the fields of some of the offered rows.
  using Fetch = std::function<Arrays(const RowIndices& rows)>;

  // Another engine may repeat a key. The row of the later commit then wins, or else the later row.
  struct Origin {
    int64_t sequence_number = -1;
    size_t group = 0;

    auto operator<=>(const Origin&) const = default;
  };

  explicit NewestRows(const TableStatePtr& state)
      : NewestRows(state, *state->key(), WholeRowFields(*state)) {}
  // For other `fields`, among which is the key.
  NewestRows(TableStatePtr state, TimeSeriesKey key, Fields fields);

  // Only `rows` of the keys count, if it is given. Any thread may offer.
  void Offer(const Arrays& keys, std::optional<RowIndices> rows, Origin origin, Fetch fetch);
  // Reads keys, newest files first, and skips a file that cannot improve on what is known.
  void Search(FileVersions versions);
  // Whether the entity of each of these keys has a row that it would not beat.
  bool Reaches(const Arrays& keys, int64_t sequence_number = -1) const;
  // In key order.
  Arrays Finish() const;

 private:
  struct Best {
    Moment moment;
    Origin origin;
    uint32_t source;
    uint32_t row;
  };

  Moments MomentsOf(const Arrays& keys) const;
  bool CannotImprove(const FileReader& reader, const Value& newest) const;

  TableStatePtr state_;
  TimeSeriesKey key_;
  Fields fields_;
  KeyCodec codec_;  // Its prefix is the entity.
  std::optional<KeySummaries> summaries_;
  DeleteLoader deletes_;
  std::mutex mutex_;
  ByteDictionary entities_;
  std::vector<Best> best_;
  std::vector<Fetch> sources_;
};

}  // namespace intarsia
