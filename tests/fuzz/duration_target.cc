// Durations and the buckets that they cut, with the other short texts: times, sizes and the terms
// of partitions. The input is a choice of index, 8 bytes of an index value, and the text.
#include <array>

#include "base/time_text.h"
#include "intarsia/config.h"
#include "keys/buckets.h"
#include "samples.h"
#include "target.h"

namespace intarsia::fuzz {
namespace {

constexpr std::array kIndexTypes = {TypeId::kTimestampTz, TypeId::kTimestampTzNs,
                                    TypeId::kTimestamp, TypeId::kDate, TypeId::kLong};
// With no change of clocks, a change by half an hour, one at midnight, and a day left out.
constexpr std::array kZones = {"UTC", "Australia/Lord_Howe", "America/Sao_Paulo", "Pacific/Apia"};

Seeds DurationSeeds() {
  Seeds seeds;
  for (const char* text :
       {"100ms", "15 minutes", "1h", "2 days", "1w", "1mo", "290y", "0s", "60", "1.5 GiB",
        "2024-02-29T12:30:15.5+01:00", "23:59:59.999", "bucket(16, l)", "days(tz) desc nulls last",
        "r.a", "truncate(4, \"r\".\"a\")"}) {
    for (const char choice : {0, 6, 13, 15, 4}) {
      std::string seed(1, choice);
      PutFixed(seed, int64_t{1'325'239'200'000'000});
      seeds.push_back(seed + text);
    }
  }
  return seeds;
}

void UseBuckets(uint8_t choice, int64_t value, const std::string& text) {
  const Type type{kIndexTypes.at(choice % kIndexTypes.size())};
  IndexSpec spec{.index_granularity = text};
  if (type.id != TypeId::kLong)
    spec.timezone = kZones.at(choice / kIndexTypes.size() % kZones.size());
  if (type.id == TypeId::kDate) value = static_cast<int32_t>(value);
  const Buckets buckets(spec, type);
  const auto [first, last] = buckets.Around(value);
  const int64_t number = buckets.NumberOf(value);
  Require(first <= value && value <= last);
  Require(buckets.NumberOf(first) == number && buckets.NumberOf(last) == number);
  Require(buckets.NestsIn(buckets) && buckets.CountIn(text) >= 1);
  FormatValue(first, type);
}

void UseTime(const std::string& text) {
  if (const auto nanos = ParseTimeOfDay(text))
    Require(ParseTimeOfDay(FormatTimeOfDay(*nanos)) == nanos);
  // An offset can carry a time out of the years of four digits.
  if (const auto time = ParseTimestamp(text); time && !time->has_offset) {
    const auto again = ParseTimestamp(FormatTimestamp(time->nanos));
    Require(again && again->nanos == time->nanos);
  }
}

void RunDuration(std::string_view input) {
  const uint8_t choice = TakeChoice(input);
  if (input.size() < sizeof(int64_t)) return;
  const std::string text(input.substr(sizeof(int64_t)));
  MayRefuse([&] {
    const Duration duration = ParseDuration(text);
    Require((duration.nanos > 0) + (duration.days > 0) + (duration.months > 0) == 1);
  });
  MayRefuse([&] { Require(ParseDurationMicros(text) >= 0); });
  MayRefuse([&] { Require(ParseByteSize(text) > 0); });
  MayRefuse([&] { UseBuckets(choice, LoadFixed<int64_t>(input.data()), text); });
  UseTime(text);
  const Schema& schema = *SampleMetadata().schema;
  MayRefuse([&] { ToTerms(ParsePartitionTerms({text}, schema, 0), schema); });
  MayRefuse([&] { ToTerms(ParseSortTerms({text}, schema), schema); });
}

}  // namespace

Target DurationTarget() { return {DurationSeeds, RunDuration}; }

}  // namespace intarsia::fuzz
