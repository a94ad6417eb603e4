// A text file as a source: one pass to survey its cells, and one to convert them.
#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/parallel.h"
#include "base/settings.h"
#include "input/csv_reader.h"
#include "input/json_reader.h"
#include "input/source_file.h"
#include "input/unreadable.h"

namespace intarsia::input {
namespace {

bool IsJson(const std::string& path, std::string_view text) {
  std::filesystem::path name = AsciiLower(path);
  if (name.extension() == ".gz") name = name.stem();
  const auto extension = name.extension();
  return extension == ".json" || extension == ".jsonl" || extension == ".ndjson" ||
         text.starts_with("{\"") || JsonArray::Begins(text);
}

std::unique_ptr<CellReader> ReaderOf(const TextOrigin& origin, TextFile& text,
                                     const std::optional<CsvLayout>& layout) {
  if (layout) return std::make_unique<CsvReader>(text, *layout);
  return std::make_unique<JsonReader>(text, /*may_be_array=*/!origin.is_json);
}

Cells CellsOf(const CellReader& reader, size_t column, const ReadFileOptions& options) {
  Cells cells = reader.Column(column);
  cells.Clear(options.null_values);
  return cells;
}

// A column with no name is dropped if it is a mere gap, and else named for its place.
void NameColumns(SourceFile& file, const std::vector<std::string>& names) {
  for (size_t i = 0; i < names.size(); ++i) {
    FileColumn& column = file.columns[i];
    column.position = i;
    column.plan.name = TrimCell(names[i]);
    const CellTraits& traits = column.survey.traits;
    if (column.plan.name.empty() && (traits.values() > 0 || traits.null_words)) {
      column.plan.name = Cat("column_", i + 1);
    }
  }
  std::erase_if(file.columns, [](const FileColumn& column) { return column.plan.name.empty(); });
}

// Every other row has a time, so this one is no reading of a series named Total.
void RefuseTotals(const SourceFile& file) {
  const auto says_total = [](const FileColumn& column) {
    const std::string word = AsciiLower(column.survey.last.text);
    return word == "total" || word == "totals" || word == "grand total" || word == "sum";
  };
  const auto lacks_last_time = [&](const FileColumn& column) {
    return file.rows > 1 && column.survey.last.text.empty() &&
           column.survey.traits.count(CellKind::kTime) == file.rows - 1;
  };
  const auto label = std::ranges::find_if(file.columns, says_total);
  if (label == file.columns.end() || std::ranges::none_of(file.columns, lacks_last_time)) return;
  const Witness& last = label->survey.last;
  throw Unreadable(Cat(CellAt(last.line, label->plan.name, last.text),
                       ", and the row has no time. It looks like a row of totals; remove it"));
}

class TextConverter {
 public:
  TextConverter(const TextOrigin& origin, const ReadFileOptions& options,
                const std::optional<CsvLayout>& layout, const std::vector<FileColumn>& columns)
      : options_(options),
        text_(origin, options.encoding),
        reader_(ReaderOf(origin, text_, layout)) {
    for (const FileColumn& column : columns) {
      positions_.push_back(column.position);
      parsers_.emplace_back(column.plan, options);
    }
  }

  Arrays Next() {
    if (reader_->Next() == 0) return {};
    Arrays arrays(parsers_.size());
    std::vector<Message> faults(parsers_.size());
    const SeriesOf series = SeriesOfBlock();
    ParallelFor(arrays.size(), [&](size_t i) {
      try {
        arrays[i] = parsers_[i].Parse(CellsOf(*reader_, positions_[i], options_), series);
      } catch (const Unreadable& cause) {
        faults[i] = cause.message;
      }
    });
    // The message does not depend on which thread was first.
    for (const Message& fault : faults) {
      if (!fault.empty()) throw Unreadable(fault);
    }
    return arrays;
  }

 private:
  SeriesOf SeriesOfBlock() const {
    if (options_.repeated_hour != RepeatedHour::kInOrder) return {};
    std::vector<Cells> keys;
    for (size_t i = 0; i < parsers_.size(); ++i) {
      if (parsers_[i].plan().is_key) keys.push_back(reader_->Column(positions_[i]));
    }
    return [keys = std::move(keys)](int64_t row) {
      std::string series;
      for (const Cells& key : keys) series += Cat(key.text[row].size(), ":", key.text[row]);
      return series;
    };
  }

  ReadFileOptions options_;
  TextFile text_;
  std::unique_ptr<CellReader> reader_;
  std::vector<size_t> positions_;
  std::vector<CellParser> parsers_;
};

}  // namespace

SourceFile SurveyTextFile(const TextOrigin& origin, const ReadFileOptions& options,
                          const ColumnNames& expected, Progress& progress_bytes) {
  const std::string& path = origin.path;
  const auto modified = [path] {
    std::error_code ignored;
    return std::filesystem::last_write_time(path, ignored);
  };
  const auto surveyed_at = modified();
  TextFile text(origin, options.encoding);
  std::optional<CsvLayout> layout;
  if (!origin.is_json.value_or(IsJson(path, text.text())))
    layout = FindCsvLayout(text, options, expected);
  if (layout && layout->doubtful_title_line > 0) {
    Warn(Cat("Line ", layout->doubtful_title_line, " of ", path,
             " was taken for a title, and line ", layout->header_line, " for the header. Set ",
             Option("header_line"), " to settle it."));
  }
  SourceFile file{path, layout ? FileFormat::kDelimited : FileFormat::kJsonLines,
                  layout ? layout->syntax.delimiter : '\0'};

  const auto reader = ReaderOf(origin, text, layout);
  int64_t reported = 0;
  while (const size_t rows = reader->Next()) {
    file.rows += static_cast<int64_t>(rows);
    file.columns.resize(reader->names().size());
    std::vector<size_t> filled;
    std::optional<Cells> nulls;
    for (size_t i = 0; i < file.columns.size(); ++i) {
      if (!reader->IsEmpty(i)) {
        filled.push_back(i);
        continue;
      }
      if (!nulls) nulls = reader->Column(i);
      file.columns[i].survey.AddNulls(nulls->lines);
    }
    ParallelFor(filled.size(), [&](size_t i) {
      file.columns[filled[i]].survey.Add(CellsOf(*reader, filled[i], options));
    });
    progress_bytes.Advance(text.position() - reported);
    reported = text.position();
  }
  file.columns.resize(reader->names().size());
  for (size_t i = 0; i < file.columns.size(); ++i)
    file.columns[i].absent_line = reader->FirstLineWithout(i);
  NameColumns(file, reader->names());
  if (file.columns.empty()) throw Unreadable("It is empty");
  RefuseTotals(file);

  file.read = [=](const std::vector<FileColumn>& columns) -> NextColumns {
    if (modified() != surveyed_at) throw Unreadable(kFileChanged);
    return [converter = std::make_shared<TextConverter>(origin, options, layout, columns)] {
      return converter->Next();
    };
  };
  return file;
}

}  // namespace intarsia::input
