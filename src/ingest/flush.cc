#include "ingest/flush.h"

#include "base/array_edits.h"
#include "base/text.h"
#include "catalog/properties.h"
#include "commit/routine.h"
#include "edit/columns.h"
#include "edit/editor.h"
#include "ingest/placement.h"
#include "keys/key_codec.h"

namespace intarsia {
namespace {

// The rows as one schema takes them. It serves every attempt until the schema changes.
struct Fitted {
  Intake intake;
  Sifted rows;
  Arrivals arrivals;

  Fitted(const TableStatePtr& base, const IntakeRules& rules, const Parts& parts,
         Duplicates duplicates)
      : intake(base, rules),
        rows(SiftAll(intake, parts)),
        arrivals(*intake.target(), rows.good, duplicates) {
    for (Part& part : rows.good) part.converted = nullptr;
  }

  static Sifted SiftAll(Intake& intake, const Parts& parts) {
    Sifted sifted;
    for (const Part& part : parts) intake.Sift(part, sifted);
    return sifted;
  }
};

Values KeyOf(const Arrivals& arrivals, uint32_t row) {
  Values key;
  for (const ArrayPtr& column : arrivals.KeysOf({arrivals.WinnerOf(row)}))
    key.push_back(ValueAt(*column, 0));
  return key;
}

RefusedRows RefuseDuplicates(const Fitted& fitted, const RowIndices& rows) {
  const Arrivals& arrivals = fitted.arrivals;
  const KeyCodec codec(arrivals.key);
  const Values key = KeyOf(arrivals, rows[0]);
  const auto& series = fitted.intake.target()->key();
  const DuplicateKeyError error(
      Cat(rows.size(), rows.size() == 1 ? " row has a " : " rows have a ",
          arrivals.buckets ? "bucket" : "key", " that is already taken",
          rows.size() == 1 ? ": " : ", such as ", codec.Describe(key),
          ". The other rows are stored. To drop such rows, or to let them replace the others, give "
          "the writer ",
          Choice("duplicates", "first"), " or ", Choice("duplicates", "last"), ".",
          series ? AdviceOnEqualTimes(series->spec) : Message()),
      std::ssize(rows), codec.ToBatch(key));
  return {PickRows(fitted.rows.good, rows), std::make_exception_ptr(error)};
}

RefusedRows RefuseIncomplete(const Fitted& fitted, const RowIndices& rows) {
  const Arrivals& arrivals = fitted.arrivals;
  const std::string key = KeyCodec(arrivals.key).Describe(KeyOf(arrivals, rows[0]));
  const SchemaMismatchError error(Cat("The table has no row ", key,
                                      " yet, and a new row must give every required column. ",
                                      "The other rows are stored."));
  return {PickRows(fitted.rows.good, rows), std::make_exception_ptr(error)};
}

FlushOutcome OutcomeOf(const Fitted& fitted, const Placement& placement, Duplicates duplicates) {
  const Arrivals& arrivals = fitted.arrivals;
  FlushOutcome outcome{.refused = fitted.rows.refused};
  std::vector<bool> is_taken(arrivals.size());
  for (const uint32_t winner : placement.taken) is_taken[winner] = true;
  RowIndices repeated;
  RowIndices incomplete;
  const bool all_are_new = arrivals.size() == arrivals.given_rows && placement.taken.empty() &&
                           placement.incomplete.empty();
  for (uint32_t row = 0; !all_are_new && row < arrivals.given_rows; ++row) {
    const uint32_t winner = arrivals.WinnerOf(row);
    if (std::ranges::binary_search(placement.incomplete, winner)) {
      incomplete.push_back(row);
    } else if (is_taken[winner]) {
      repeated.push_back(row);
    }
    is_taken[winner] = true;
  }
  const int64_t stored = arrivals.given_rows - std::ssize(incomplete);
  outcome.counts.rows_committed =
      stored - (duplicates == Duplicates::kLast ? 0 : std::ssize(repeated));
  if (duplicates == Duplicates::kLast) outcome.counts.rows_replaced = std::ssize(repeated);
  if (duplicates == Duplicates::kFirst) outcome.counts.rows_dropped = std::ssize(repeated);
  if (duplicates == Duplicates::kError && !repeated.empty())
    outcome.refused.push_back(RefuseDuplicates(fitted, repeated));
  if (!incomplete.empty()) outcome.refused.push_back(RefuseIncomplete(fitted, incomplete));
  return outcome;
}

// A patch cannot move a row to another partition, and a collector has nobody to ask.
UpdateMode ModeFor(const Fitted& fitted, UpdateMode wanted) {
  const TableState& target = *fitted.intake.target();
  if (wanted == UpdateMode::kRewrite || fitted.arrivals.key.empty() || fitted.arrivals.size() == 0)
    return UpdateMode::kRewrite;
  try {
    PatchEqualityColumns(target, SettableColumns(fitted.arrivals, target), fitted.arrivals.key);
    return wanted;
  } catch (const SchemaMismatchError&) {
    return UpdateMode::kRewrite;
  }
}

class Flusher {
 public:
  Flusher(Transaction& transaction, int64_t writer_id, const WriterOptions& options,
          const IntakeRules& rules, PendingFlush& flush)
      : transaction_(transaction),
        writer_id_(writer_id),
        options_(options),
        rules_(rules),
        flush_(flush) {}

  FlushOutcome Commit() {
    Fit();
    const UpdateMode mode = ModeFor(*fitted_, options_.mode);
    Editor editor(transaction_, {.mode = mode,
                                 .unique = fitted_->arrivals.key,
                                 .checks_buckets = false,
                                 .summary = {{summary::kRoutine, kFlush}}});
    const uint64_t version =
        editor.Commit([&] { return HasLanded() ? EditSet() : Build(mode); }).committed_version;
    if (flush_.last_tried.version == 0) flush_.last_tried.version = version;
    return std::move(flush_.last_tried);
  }

 private:
  void Fit() {
    if (fitted_ && fitted_->intake.IsFor(transaction_.base())) return;
    inserts_.reset();
    fitted_.emplace(transaction_.shared_base(), rules_, flush_.parts, options_.duplicates);
  }

  bool HasLanded() {
    if (!flush_.in_doubt_since) return false;
    try {
      const auto version =
          FindFlush(transaction_.base().metadata(), writer_id_, *flush_.in_doubt_since);
      flush_.last_tried.version = version.value_or(0);
      return version.has_value();
    } catch (const CommitUnknownError&) {
      // Nobody can tell any more, so the rows go back to the user.
      flush_.last_tried = {.refused = {{flush_.parts, std::current_exception()}}};
      return true;
    }
  }

  EditSet Build(UpdateMode mode) {
    Fit();
    const TableState& base = transaction_.base();
    Placement placement = Place(fitted_->arrivals, transaction_.shared_base(),
                                *fitted_->intake.target(), options_.duplicates);
    flush_.last_tried = OutcomeOf(*fitted_, placement, options_.duplicates);
    const bool inserts = std::ssize(placement.not_inserted) < fitted_->arrivals.size();
    if (!inserts && placement.edits.assigned.empty()) return {};
    EditSet edits{.rows = std::move(placement.edits),
                  .updates = fitted_->intake.UpdatesAfter(base)};
    if (mode == UpdateMode::kPatch) edits.rows.delete_mode = DeleteMode::kMergeOnRead;
    RecordFlush(base, writer_id_, edits.updates);
    if (!inserts) return edits;
    edits.inserts = [this, except = std::move(placement.not_inserted)]() -> NewRows& {
      return Inserts(except);
    };
    return edits;
  }

  NewRows& Inserts(const RowIndices& except) {
    if (inserts_ && left_out_ == except) return *inserts_;
    left_out_.reset();
    const Source source = SourceOfWinners(fitted_->arrivals, except);
    inserts_.emplace(transaction_).ExpectSchemaOf(fitted_->intake.target());
    inserts_->ExpectPartialRows(source->schema());
    inserts_->Write(source);
    left_out_ = except;
    return *inserts_;
  }

  Transaction& transaction_;
  const int64_t writer_id_;
  const WriterOptions& options_;
  const IntakeRules& rules_;
  PendingFlush& flush_;
  std::optional<Fitted> fitted_;
  std::optional<NewRows> inserts_;
  std::optional<RowIndices> left_out_;  // The winners that `inserts_` lacks, once it is written.
};

}  // namespace

FlushOutcome CommitFlush(TableHandle& table, int64_t writer_id, const WriterOptions& options,
                         const IntakeRules& rules, PendingFlush& flush) {
  Transaction transaction(table, "writer");
  const auto doubt = [&] {
    flush.in_doubt_since = flush.in_doubt_since.value_or(transaction.base().version());
  };
  try {
    FlushOutcome outcome = Flusher(transaction, writer_id, options, rules, flush).Commit();
    if (flush.in_doubt_since) table.Advance(transaction.shared_base());
    return outcome;
  } catch (const CommitUnknownError&) {
    doubt();
    throw;
  } catch (const Error&) {
    throw;
  } catch (...) {
    // An interruption may have come at the commit point.
    doubt();
    throw;
  }
}

}  // namespace intarsia
