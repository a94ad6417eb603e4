#include "rows/function_caller.h"

#include "base/parallel.h"
#include "base/text.h"
#include "iceberg/arrow_types.h"
#include "keys/key_codec.h"

namespace intarsia {

FunctionResults FunctionCaller::Run(size_t group, const CellEdits& input) {
  const int64_t rows = std::ssize(input.rows);
  const int64_t batch_rows = task_.job.batch_size.value_or(UsualBatchRows(input.values, rows));
  std::vector<Arrays> parts;
  RowIndices failed;
  for (int64_t begin = 0, count = 0; begin < rows; begin += count) {
    count = std::min(batch_rows, rows - begin);
    Sift(group, input, begin, count, parts, failed);
  }
  tally_.computed += rows;
  NoteFailed(group, failed);
  return {ConcatenateColumns(std::move(parts)), std::move(failed)};
}

void FunctionCaller::NoteFailed(size_t group, const RowIndices& rows) {
  for (const uint32_t row : rows) tally_.failed.push_back(reader_.group(group).first_row + row);
}

void FunctionCaller::Sift(size_t group, const CellEdits& input, int64_t begin, int64_t count,
                          std::vector<Arrays>& parts, RowIndices& failed) {
  CheckInterrupt();
  const auto rows = std::span(input.rows).subspan(begin, count);
  try {
    parts.push_back(
        CallFunction(compute_, signature_, SliceRows(input.values, begin, count), count));
    return;
  } catch (const SchemaMismatchError& cause) {
    std::throw_with_nested(SchemaMismatchError(Explain(cause, group, rows)));
  } catch (const InputError& cause) {
    if (!task_.job.nulls_failures) {
      std::throw_with_nested(
          InputError(Cat(Explain(cause, group, rows), " With ", Choice("on_error", "null"),
                         ", the failing rows are found and left null.")));
    }
    if (count == 1 && tally_.failure.empty())
      tally_.failure = Cat(DescribeRows(group, rows), ". ", cause.what());
  }
  if (count > 1) {
    Sift(group, input, begin, count / 2, parts, failed);
    Sift(group, input, begin + (count / 2), count - (count / 2), parts, failed);
    return;
  }
  failed.push_back(rows[0]);
  Arrays& nulls = parts.emplace_back();
  for (const Field& field : signature_.columns)
    nulls.push_back(NullArray(StoredType(field.type), 1));
}

std::string FunctionCaller::DescribeRows(size_t group, std::span<const uint32_t> rows) const {
  const Fields fields = RowKeyOf(*task_.table);
  const Arrays keys = reader_.Columns(group, fields);
  const auto describe = [&](uint32_t row) {
    Values key;
    for (const ArrayPtr& column : keys) key.push_back(ValueAt(*column, row));
    return keys.empty() ? Cat(reader_.group(group).first_row + row)
                        : KeyCodec(fields).Describe(key);
  };
  const std::string file = keys.empty() ? Cat(" of ", reader_.version().data->path) : "";
  if (rows.size() > 5)
    return Cat("the ", rows.size(), " rows from ", describe(rows.front()), " to ",
               describe(rows.back()), file);
  std::vector<std::string> each;
  for (const uint32_t row : rows) each.push_back(describe(row));
  return Cat(rows.size() == 1 ? "the row " : "the rows ", Join(each, "; "), file);
}

Message FunctionCaller::Explain(const Error& cause, size_t group,
                                std::span<const uint32_t> rows) const {
  const auto& resume = task_.finished.resume();
  return Cat(cause.message(), cause.message().ends_with('.') ? "" : ".", " The batch held ",
             DescribeRows(group, rows), ". The table is as it was, and the finished work ",
             resume ? Message(Cat("is kept under the name '", *resume, "', for a rerun."))
                    : Cat("was not kept; ", Option("resume"), " keeps it."));
}

}  // namespace intarsia
