// Key summaries. The first byte picks the key; the rest is the summary without its checksum.
#include "base/hash.h"
#include "keys/key_summary.h"
#include "samples.h"
#include "storage/memory_file.h"
#include "target.h"

namespace intarsia::fuzz {
namespace {

TimeSeriesKey SampleKey(const std::vector<std::string>& names, std::string granularity,
                        std::optional<std::string> zone = std::nullopt) {
  TimeSeriesKey key{{.index_granularity = std::move(granularity), .timezone = std::move(zone)}};
  for (const std::string& name : names) key.fields.push_back(SampleMetadata().schema->Column(name));
  return key;
}

const std::vector<TimeSeriesKey>& SampleKeys() {
  static const std::vector<TimeSeriesKey> kKeys = {
      SampleKey({"l"}, "1"), SampleKey({"s", "tz"}, "1d", "Europe/Paris"),
      SampleKey({"i", "f", "b", "day"}, "3mo"), SampleKey({"u", "x", "n", "ns"}, "15m"),
      SampleKey({"t", "y", "d", "tz"}, "1y")};
  return kKeys;
}

std::unique_ptr<ParquetFile> FileWith(FooterExtras extras) {
  static const Field kField = SampleMetadata().schema->Column("l");
  static const ColumnChunks kChunks = EncodeColumn(kField, SampleColumn(kField), {});
  MemoryOutput output;
  FileAssembler assembler(output, {kField});
  assembler.AddRowGroup({kChunks}, {});
  assembler.Finish(nullptr, std::move(extras));
  return std::make_unique<ParquetFile>(arrow::Buffer::FromString(std::move(output.bytes)));
}

FooterExtras WriteSummary(const KeySummaries& summaries, const FilledBuckets& filled) {
  return summaries.Write({filled}, kSampleRows, INT64_MAX);
}

Seeds KeySummarySeeds() {
  Seeds seeds;
  for (const TimeSeriesKey& key : SampleKeys()) {
    const KeySummaries summaries = *KeySummaries::For(key);
    Arrays columns;
    for (const Field& field : key.fields) columns.push_back(SampleColumn(field));
    const std::string blob =
        WriteSummary(summaries, summaries.Summarize(columns)).blobs.begin()->second;
    seeds.push_back(static_cast<char>(seeds.size()) + blob.substr(0, blob.size() - 8));
  }
  return seeds;
}

void RunKeySummary(std::string_view input) {
  const TimeSeriesKey& key = SampleKeys()[TakeChoice(input) % SampleKeys().size()];
  const KeySummaries summaries = *KeySummaries::For(key);
  FooterExtras extras = WriteSummary(summaries, {});
  std::string& blob = extras.blobs.begin()->second = input;
  PutFixed(blob, HashBytes(input));
  // A damaged summary is ignored, never refused.
  MustWork([&] {
    const auto filled = summaries.Read(*FileWith(extras));
    if (!filled) return;
    const Buckets buckets(key);
    for (const ArrayPtr& column : filled->entities.columns)
      Require(std::cmp_equal(column->length(), filled->size()) && column->null_count() == 0);
    for (const auto [first, last] : filled->runs)
      Require(buckets.StartOf(first) <= buckets.StartOf(Int128{last} + 1));
    const FooterExtras written = WriteSummary(summaries, *filled);
    Require(WriteSummary(summaries, summaries.Read(*FileWith(written)).value()).blobs ==
            written.blobs);
  });
}

}  // namespace

Target KeySummaryTarget() { return {KeySummarySeeds, RunKeySummary}; }

}  // namespace intarsia::fuzz
