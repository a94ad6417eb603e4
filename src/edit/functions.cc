#include "edit/functions.h"

#include <algorithm>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/row_hash.h"
#include "base/settings.h"
#include "base/status.h"
#include "base/text.h"
#include "edit/source_reader.h"
#include "iceberg/arrow_types.h"

namespace intarsia {

Arrays CallFunction(const Compute& compute, const Signature& signature, Arrays input,
                    int64_t rows) {
  const auto schema = UserSchema(signature.reads);
  for (int i = 0; i < schema->num_fields(); ++i)
    input[i] = Reshape(input[i], schema->field(i)->type(), signature.reads[i].name);
  const BatchPtr output = compute(arrow::RecordBatch::Make(schema, rows, std::move(input)));
  if (!output || output->num_rows() != rows) {
    throw SchemaMismatchError(Cat("The function returned ", output ? output->num_rows() : 0,
                                  " rows for a batch of ", rows,
                                  ". It must return one row for each, in the same order."));
  }
  SourceReader reader(Unwrap(arrow::RecordBatchReader::Make({output})), signature.columns,
                      {.expectation = Cat("The function must return exactly ",
                                          ListNames(NamesOf(signature.columns)), "."),
                       .is_a_step = false});
  std::vector<Arrays> parts;
  while (auto columns = reader.Next()) parts.push_back(*std::move(columns));
  return ConcatenateColumns(std::move(parts));
}

int64_t UsualBatchRows(const Arrays& input, int64_t rows) {
  const int64_t row_bytes = 1 + (SizeInBytes(input) / rows);
  return std::clamp<int64_t>(std::min<int64_t>(MemoryLimit() / 16, 16 << 20) / row_bytes, 1,
                             1 << 16);
}

std::string ResumeNameOf(const Definition& definition) {
  return ".derive-" +
         HexHash(Cat(definition.column.name, "\n", definition.stored.version.value(), "\n",
                     ToString(definition.column.type), Dump(definition.stored.reads)));
}

const KeptFunction* DerivedFunctions::Find(const Definition& definition) const {
  for (const KeptFunctions* functions : {&given_, &functions_}) {
    const auto found = functions->find(definition.column.id);
    if (found != functions->end() && found->second.read_ids == definition.stored.reads &&
        found->second.given.version == definition.stored.version)
      return &found->second;
  }
  return nullptr;
}

ArrayPtr DerivedFunctions::CallBatch(const Definition& definition, const KeptFunction& function,
                                     const Arrays& inputs) {
  FinishedWork* finished = nullptr;
  uint64_t hash = 0;
  if (resumes_in_) {
    const std::string name = ResumeNameOf(definition);
    finished = &finished_.try_emplace(name, resumes_in_, name).first->second;
    for (const ArrayPtr& column : inputs) {
      for (const uint64_t value : HashValues(column)) hash = ChainHash(hash, value);
    }
    if (finished->Has(Cat(hash))) return finished->Get(Cat(hash)).at(0);
  }
  Signature signature{definition.inputs, {definition.column}};
  for (size_t i = 0; i < inputs.size(); ++i) signature.reads[i].name = function.given.reads[i];
  signature.columns[0].name = function.column_name;
  const int64_t rows = inputs[0]->length();
  const Arrays values = CallFunction(function.given.compute, signature, inputs, rows);
  rows_computed_[definition.column.name] += rows;
  Count().cells_computed += rows;
  if (finished != nullptr) finished->Put(Cat(hash), values);
  return values[0];
}

ArrayPtr DerivedFunctions::Call(const Definition& definition, const Arrays& inputs,
                                const DescribePlace& describe) {
  const KeptFunction* function = Find(definition);
  if (function == nullptr || postponed_.contains(definition.column.id)) return nullptr;
  const int64_t rows = inputs.at(0)->length();
  const int64_t batch_rows = UsualBatchRows(inputs, rows);
  Arrays parts;
  for (int64_t begin = 0; begin < rows; begin += batch_rows) {
    CheckInterrupt();
    const int64_t count = std::min(batch_rows, rows - begin);
    const auto failure = [&](const Error& cause) {
      return RowFailure(Cat("The column '", definition.column.name, "' cannot be computed for ",
                            count > 1 ? Cat("a batch of ", count, " rows that begins with ") : "",
                            describe(static_cast<uint32_t>(begin)), ". ", cause.message()));
    };
    try {
      parts.push_back(CallBatch(definition, *function, SliceRows(inputs, begin, count)));
    } catch (const InputError& cause) {
      std::throw_with_nested(failure(cause));
    } catch (const SchemaMismatchError& cause) {
      std::throw_with_nested(failure(cause));
    }
  }
  return ConcatenateArrays(parts);
}

int64_t DerivedFunctions::RowsComputed(const Definition& definition) const {
  const auto found = rows_computed_.find(definition.column.name);
  return found == rows_computed_.end() ? 0 : found->second;
}

void DerivedFunctions::Finish() const {
  for (const auto& [name, finished] : finished_) finished.Clear();
}

}  // namespace intarsia
