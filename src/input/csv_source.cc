// A file of delimited text as a source.
#include <algorithm>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "input/csv_blocks.h"
#include "input/csv_values.h"
#include "input/source_file.h"

namespace intarsia {
namespace {

BatchPtr ParseCsvBlock(const CsvBlock& block, const std::vector<std::string>& names,
                       const TypesByName& wanted) {
  Arrays columns(names.size());
  arrow::FieldVector fields(names.size());
  ParallelFor(names.size(), [&](size_t i) {
    const auto type = wanted.find(names[i]);
    if (type == wanted.end()) throw Unreadable("It changed while it was being read");
    try {
      columns[i] = ParseCsvColumn(block, static_cast<int32_t>(i), type->second);
    } catch (const Unreadable& cause) {
      throw Unreadable(Cat("Column '", names[i], "': ", cause.what()));
    }
    fields[i] = arrow::field(names[i], columns[i]->type());
  });
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), block.num_rows(),
                                  std::move(columns));
}

class CsvSource : public SourceFile {
 public:
  CsvSource(std::string path, char delimiter, bool gzipped)
      : path_(std::move(path)), delimiter_(delimiter), gzipped_(gzipped) {}

  arrow::FieldVector Fields(const TypesByName& given) const override {
    CsvBlocks blocks(path_, delimiter_, gzipped_);
    arrow::FieldVector fields;
    std::vector<int32_t> unsettled;
    for (const std::string& name : blocks.names()) {
      const auto found = given.find(name);
      if (found == given.end()) unsettled.push_back(static_cast<int32_t>(fields.size()));
      fields.push_back(arrow::field(name, found == given.end() ? arrow::null() : found->second));
    }
    Progress progress("Finding types", "rows");
    while (const auto block = unsettled.empty() ? nullptr : blocks.Next()) {
      ParallelFor(unsettled.size(), [&](size_t i) {
        auto& field = fields[unsettled[i]];
        field = field->WithType(WidenCsvType(field->type(), *block, unsettled[i]));
      });
      progress.Advance(block->num_rows());
    }
    return fields;
  }

  NextBatch Read(const TypesByName& wanted) const override {
    return [blocks = std::make_shared<CsvBlocks>(path_, delimiter_, gzipped_), wanted] {
      const auto block = blocks->Next();
      return block ? ParseCsvBlock(*block, blocks->names(), wanted) : nullptr;
    };
  }

  bool IsText() const override { return true; }

 private:
  std::string path_;
  char delimiter_;
  bool gzipped_;
};

}  // namespace

std::unique_ptr<SourceFile> CsvSourceFile(std::string path, char delimiter, bool gzipped) {
  return std::make_unique<CsvSource>(std::move(path), delimiter, gzipped);
}

}  // namespace intarsia
