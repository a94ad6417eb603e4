// The text of expressions. Whatever is accepted has the type that it declares, gives a row the same
// value alone as among others, and means the same once it has been stored.
#include "base/array_edits.h"
#include "expr/term_parser.h"
#include "iceberg/arrow_types.h"
#include "samples.h"
#include "target.h"
#include "windows/evaluator.h"

namespace intarsia::fuzz {
namespace {

Seeds ExpressionSeeds() {
  return {"(d - 32) / 1.8 + -f * (i % 7)",
          "CASE WHEN b AND i IN (1, NULL) THEN l WHEN s LIKE 'c%' THEN n ELSE r.a END",
          "case i when 1 then 'a' else upper(trim(s)) || substr(\"s\", 2, 1) || l::varchar end",
          "coalesce(nullif(i, 0), least(l, 3), greatest(f, d)) between 0 and 1e39 is not true",
          "round(n, 1) + abs(i) + floor(f) + ceil(d) + sqrt(l) + pow(exp(i), ln(log10(d)))",
          "CAST(s AS DECIMAL(9, 2)) * cast(f as int) - length(lower(s)) + sin(cos(`d`))",
          "year(tz) + month(day) + hour(ns) + minute(tz) + dayofweek(day) + dayofyear(ns)",
          "tz >= TIMESTAMP '1970-01-01 00:00:00+01:00' or day::timestamp < '2262-04-12'",
          "lag(d, 2) - rolling_mean(rolling_max(f, 3 ROWS), '24h', 'left')",
          "rolling_sum(l, 2 rows) + rolling_std(n, '1s') + rolling_count(s, '7d')",
          "fill_forward(rolling_min(s, 2 ROWS, 'left'), '90m')"};
}

void RunExpression(std::string_view input) {
  const Schema& schema = *SampleMetadata().schema;
  const Field& index = schema.Column("tz");
  const TermScope scope{schema, nullptr, &index};
  const ParsedTerm parsed = ParseTerm("x", input, scope);
  const TermPtr stored =
      MustWork([&] { return ParseTerm("x", WithNames("x", parsed.by_ids, schema), scope).term; });
  Require(stored->type == parsed.term->type);

  const OrderedRows rows{
      .entities = {{}, {4, kSampleRows}},
      .moments = {ArrayOf(std::vector<int64_t>{INT64_MIN, -1, 0, 0, 7, INT64_MAX}), nullptr}};
  const Evaluator evaluator(&rows,
                            [&](int id) { return SampleColumn(*schema.FindRoute(id)->field); });
  const auto describe = [](uint32_t) { return std::string("a row"); };
  // The samples hold the ends of each type, so much overflows.
  ArrayPtr all;
  if (!MayRefuse([&] { all = evaluator.Compute("x", *parsed.term, {0, kSampleRows}, describe); }))
    return;
  Require(all->length() == kSampleRows && all->type()->Equals(StoredType(stored->type)));
  const ArrayPtr last = MustWork(
      [&] { return evaluator.Compute("x", *stored, {.rows = {kSampleRows - 1}}, describe); });
  Require(DifferingRows(*last, *all->Slice(kSampleRows - 1)).empty());
}

}  // namespace

Target ExpressionTarget() { return {ExpressionSeeds, RunExpression}; }

}  // namespace intarsia::fuzz
