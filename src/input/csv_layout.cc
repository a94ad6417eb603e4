#include "input/csv_layout.h"

#include <arrow/csv/parser.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/status.h"
#include "iceberg/types.h"
#include "input/cell_survey.h"
#include "input/unreadable.h"

namespace intarsia::input {
namespace {

constexpr size_t kSampleRecords = 200;
constexpr size_t kSampleBytes = size_t{1} << 20;
constexpr size_t kSampleBlankLines = 10'000;

// A line that is not blank, or several if a cell has line ends.
struct Record {
  int64_t line;
  int64_t next_line;
  std::vector<std::string> cells;

  size_t filled() const { return cells.size() - std::ranges::count(cells, ""); }
  size_t extent() const {
    size_t size = cells.size();
    while (size > 0 && cells[size - 1].empty()) --size;
    return size;
  }
  bool Has(CellKind kind) const {
    return std::ranges::any_of(cells, [&](const auto& cell) { return KindOf(cell) == kind; });
  }
  // As in "Exported:,2026-04-03".
  bool IsLabel() const {
    return cells[0].ends_with(':') && (cells.size() == 1 || !cells[1].ends_with(':'));
  }
};

// Returns the size of the first record, or 0 if a quote in it is still open at the end.
size_t ParseRecord(std::string_view text, const arrow::csv::ParseOptions& syntax,
                   std::vector<std::string>& cells) {
  // The parser allocates as much as it is given, so it gets no more than it needs.
  for (size_t size = 0; size < text.size();) {
    size = std::min(2 * size, text.size());
    size += FirstLineSize(text.substr(size));
    arrow::csv::BlockParser parser(syntax, -1, -1, 1);
    uint32_t used = 0;
    if (!parser.Parse(text.substr(0, size), &used).ok() || parser.num_rows() == 0) continue;
    Check(parser.VisitLastRow([&](const uint8_t* data, uint32_t length, bool quoted, bool) {
      cells.emplace_back(TrimCell(CsvCell(data, length, quoted)));
      return arrow::Status::OK();
    }));
    return used;
  }
  return 0;
}

// The first records, as one delimiter splits them.
struct Sample {
  arrow::csv::ParseOptions syntax;
  std::vector<Record> records;
  int64_t unclosed_line = 0;
  int64_t overfull_line = 0;
  size_t blank_lines = 0;

  Sample(const TextFile& file, char delimiter, bool quotes) {
    syntax.delimiter = delimiter;
    syntax.quoting = quotes;
    syntax.newlines_in_values = true;
    syntax.ignore_empty_lines = false;
    std::string_view text = file.text();
    for (int64_t line = file.line(); !text.empty() && !is_full();) {
      if (records.size() > 8 && file.text().size() - text.size() > kSampleBytes) break;
      if (HasTooManyCells(text, syntax)) {
        overfull_line = line;
        break;
      }
      Record record{line, line, {}};
      const size_t size = ParseRecord(text, syntax, record.cells);
      if (size == 0) {
        unclosed_line = line;
        break;
      }
      line = record.next_line += CountLineEnds(text.substr(0, size));
      text.remove_prefix(size);
      if (record.filled() == 0) {
        ++blank_lines;
      } else {
        records.push_back(std::move(record));
      }
    }
  }

  bool is_full() const {
    return records.size() == kSampleRecords || blank_lines == kSampleBlankLines;
  }

  // The number of cells that accounts for most of them, from record `first` on.
  size_t Width(size_t first = 0) const {
    std::map<size_t, size_t> cells;
    for (const Record& record : std::span(records).subspan(first)) {
      cells[record.cells.size()] += record.cells.size();
    }
    const auto most = std::ranges::max_element(cells, {}, [](auto& entry) { return entry.second; });
    return most == cells.end() ? 0 : most->first;
  }

  // How many lines it splits alike. One with numbers alone under a single name is not split: those
  // are decimal commas.
  size_t Score() const {
    const size_t width = Width();
    const auto alike = [&](const Record& record) { return record.cells.size() == width; };
    const auto count = static_cast<size_t>(std::ranges::count_if(records, alike));
    if (width < 2 || (count == 1 && records.size() > 2)) return 0;
    const auto first = std::ranges::find_if(records, alike);
    const bool has_own_header = first == records.begin() || !first->Has(CellKind::kNumber);
    return has_own_header || width > 2 || std::prev(first)->cells.size() > 1 ? count : 0;
  }
};

// Excel's "sep=;".
std::optional<char> TakeDelimiterLine(TextFile& file) {
  const std::string_view line = file.text().substr(0, FirstLineSize(file.text()));
  if (!line.starts_with("sep=") || line.find_first_of("\r\n") != 5) return std::nullopt;
  const char delimiter = line[4];
  file.Consume(line.size(), 1);
  return delimiter;
}

Sample BestSample(const TextFile& file, std::optional<char> delimiter, bool quotes) {
  if (delimiter) return {file, *delimiter, quotes};
  // A tie goes to the character that is rarer in text.
  std::optional<Sample> best;
  for (const char candidate : {'\t', ';', '|', ','}) {
    Sample sample(file, candidate, quotes);
    if (sample.Score() == 0) continue;
    const auto rank = [](const Sample& s) { return std::pair(s.Score(), s.Width()); };
    const bool commas_are_decimal = best && candidate == ',' && best->Score() >= sample.Score() &&
                                    best->records.size() > 1 && best->syntax.delimiter != '|';
    if (!best || (rank(sample) > rank(*best) && !commas_are_decimal)) best = std::move(sample);
  }
  if (best) return *std::move(best);
  // One column, unless its name says otherwise; then the rows that differ are reported.
  const std::string_view top = file.text().substr(0, FirstLineSize(file.text()));
  const size_t found = top.find_first_of("\t;|,");
  return {file, found == top.npos ? '\t' : top[found], quotes};
}

// The header is the first line that is no title. The kinds of value in the rows only raise doubt.
class HeaderFinder {
 public:
  HeaderFinder(const Sample& sample, const std::vector<std::string>& null_values)
      : records_(sample.records), kinds_(sample.Width()) {
    for (Record& record : records_) {
      for (const std::string& word : null_values) {
        if (!word.empty()) std::ranges::replace(record.cells, word, "NA");
      }
    }
    std::vector<std::array<size_t, kCellKinds>> counts(kinds_.size());
    for (size_t i = 0; i < records_.size(); ++i) {
      const Record& record = records_[i];
      if (record.cells.size() != kinds_.size()) continue;
      most_filled_ = std::max(most_filled_, record.filled());
      extent_ = std::max(extent_, record.extent());
      for (size_t column = 0; i >= records_.size() / 2 && column < kinds_.size(); ++column) {
        const CellKind kind = KindOf(record.cells[column]);
        if (kind != CellKind::kNull) ++counts[column][static_cast<size_t>(kind)];
      }
    }
    std::ranges::transform(counts, kinds_.begin(), [](const auto& count) {
      return static_cast<CellKind>(std::ranges::max_element(count) - count.begin());
    });
  }

  size_t Find(const ColumnNames& expected) const {
    size_t top = 0;
    while (top < records_.size() && IsTitle(records_[top])) ++top;
    if (top == records_.size()) return 0;
    for (size_t i = top; i < records_.size() && (i == top || !IsRow(records_[i - 1])); ++i) {
      if (IsExpected(records_[i], expected)) return i;
    }
    const Record& header = records_[top];
    // "time,0,1,2" names its columns with numbers.
    if (IsRow(header) && (!HasTextOverValues(header) || header.Has(CellKind::kTime))) {
      throw Unreadable(Cat("Line ", header.line, " looks like a row, and no header is above it. ",
                           "If it is the header, set ", Option("header_line"), " to ", header.line,
                           "; if there is none, give ", Option("column_names")));
    }
    if (top > 0 && !HasTextOverValues(header) && MayBeShortHeader(records_[top - 1], header)) {
      throw Unreadable(Cat("Line ", records_[top - 1].line, " may be a title, or a header with ",
                           "fewer names than the rows have cells. Set ", Option("header_line"),
                           " to the line with the names, or give ", Option("column_names"), " and ",
                           Option("data_line"), ". If it is split wrongly, set ",
                           Option("delimiter")));
    }
    // A row of units below the names looks just like names below a title.
    if (CanBeHeader(top + 1) && !CanBeHeader(top + 2)) {
      throw Unreadable(Cat("Lines ", header.line, " and ", records_[top + 1].line,
                           " both look like the header. Set ", Option("header_line"),
                           " to the one with the names, and ", Option("data_line"),
                           " to the first row"));
    }
    return top;
  }

  // Whether passing over it might lose something.
  bool CouldBeRow(const Record& record) const {
    return record.cells.size() >= extent_ && record.filled() > 1 && !record.IsLabel();
  }

 private:
  bool IsTitle(const Record& record) const {
    const bool is_full_of_text = record.filled() == most_filled_ && !record.Has(CellKind::kTime) &&
                                 !record.Has(CellKind::kNumber);
    return record.cells.size() < extent_ || !IsWide(record) ||
           (record.IsLabel() && !is_full_of_text) || record.extent() > kinds_.size();
  }

  static bool MayBeShortHeader(const Record& title, const Record& next) {
    return title.next_line == next.line && !title.IsLabel() && !title.cells[0].starts_with('#');
  }

  bool IsWide(const Record& record) const {
    // pandas leaves the name of its index out.
    return (2 * record.filled()) + (record.cells[0].empty() ? 1 : 0) > most_filled_;
  }

  bool IsExpected(const Record& record, const ColumnNames& expected) const {
    const auto known = [&](const std::string& cell) { return expected.Find(cell) != nullptr; };
    return record.cells.size() >= extent_ && IsWide(record) &&
           2 * static_cast<size_t>(std::ranges::count_if(record.cells, known)) > record.filled();
  }

  // Whether some cell passes `test(its kind, the column's)`, in a column that is not text.
  template <typename Test>
  bool AnyTypedColumn(const Record& record, Test&& test) const {
    for (size_t column = 0; column < std::min(kinds_.size(), record.cells.size()); ++column) {
      const CellKind usual = kinds_[column];
      const bool typed = usual != CellKind::kNull && usual != CellKind::kText;
      if (typed && test(KindOf(record.cells[column]), usual)) return true;
    }
    return false;
  }

  bool HasTextOverValues(const Record& record) const {
    return AnyTypedColumn(record, [](CellKind kind, CellKind) { return kind == CellKind::kText; });
  }

  bool IsRow(const Record& record) const {
    // "No" is a column's name as often as a value.
    return AnyTypedColumn(record, [](CellKind kind, CellKind usual) {
      return kind == usual && kind != CellKind::kBoolean;
    });
  }

  bool CanBeHeader(size_t i) const {
    return i < records_.size() && HasTextOverValues(records_[i]) && !IsRow(records_[i]);
  }

  std::vector<Record> records_;
  std::vector<CellKind> kinds_;  // What each column holds in the later half of the sample.
  size_t most_filled_ = 0;
  size_t extent_ = 0;
};

Sample TakeSample(TextFile& file, const ReadFileOptions& options) {
  const std::optional<char> declared = TakeDelimiterLine(file);
  const bool has_header = options.column_names.empty();
  file.SkipTo((has_header ? options.header_line : options.data_line).value_or(1));
  for (;;) {
    Sample sample =
        BestSample(file, options.delimiter ? options.delimiter : declared, options.quotes);
    if (sample.overfull_line > 0) RefuseTooManyCells(sample.overfull_line);
    // Lines may be so long that the window has too few of them.
    if (sample.records.size() < 3 && !sample.is_full() && file.text().size() <= kMaxLineBytes &&
        file.Extend())
      continue;
    if (!sample.records.empty() || !has_header) return sample;
    if (sample.is_full()) {
      throw Unreadable(
          Cat("It begins with ", kSampleBlankLines, " blank lines. Set ", Option("header_line")));
    }
    if (sample.unclosed_line > 0) RefuseOpenQuote(sample.unclosed_line);
    throw Unreadable(options.header_line ? Cat("It ends before line ", *options.header_line)
                                         : "It is empty; a header row is needed");
  }
}

}  // namespace

CsvLayout FindCsvLayout(TextFile& file, const ReadFileOptions& options,
                        const ColumnNames& expected) {
  const Sample sample = TakeSample(file, options);
  CsvLayout layout{sample.syntax, options.column_names, 0, file.line()};
  if (layout.names.empty()) {
    const HeaderFinder finder(sample, options.null_values);
    const size_t place = options.header_line ? 0 : finder.Find(expected);
    const Record& header = sample.records[place];
    for (const Record& above : std::span(sample.records).first(place)) {
      if (finder.CouldBeRow(above)) layout.doubtful_title_line = above.line;
    }
    layout.header_line = header.line;
    layout.names = header.cells;
    layout.names.resize(header.extent());
    layout.data_line = options.data_line.value_or(header.next_line);
    if (layout.data_line < header.next_line) {
      throw Unreadable(Cat("Its header is on line ", header.line, ", so ", Option("data_line"),
                           " cannot be ", layout.data_line));
    }
    if (std::ranges::any_of(layout.names,
                            [](auto& name) { return name.find('\0') != name.npos; })) {
      throw Unreadable(Cat("It is neither text nor Parquet, or else it needs ", Option("encoding"),
                           ", such as utf-16le"));
    }
  }
  const auto rows = std::ranges::lower_bound(sample.records, layout.data_line, {}, &Record::line);
  layout.width = layout.names.size();
  // Separators at the ends of the lines count only if the first row has them, like most others.
  if (rows != sample.records.end() && rows->extent() <= layout.width &&
      rows->cells.size() == sample.Width(rows - sample.records.begin())) {
    layout.width = std::max(layout.width, rows->cells.size());
  }
  return layout;
}

void RefuseOpenQuote(int64_t line) {
  throw Unreadable(Cat("A quote on line ", line, " is not closed at the end of a cell. If quotes ",
                       "are plain text in this file, give ", Option("quotes", "False")));
}

bool HasTooManyCells(std::string_view text, const arrow::csv::ParseOptions& syntax) {
  size_t cells = 1;
  bool is_quoted = false;
  bool may_open = true;  // A quote counts at the start of a cell, or as the second of a pair.
  for (size_t at = 0; at < text.size() && cells <= kMaxColumns; ++at) {
    const bool is_quote = syntax.quoting && text[at] == '"' && (is_quoted || may_open);
    is_quoted ^= is_quote;
    if (is_quoted) continue;
    if (text[at] == '\n' || text[at] == '\r') break;
    may_open = is_quote || text[at] == syntax.delimiter;
    cells += text[at] == syntax.delimiter ? 1 : 0;
  }
  return cells > kMaxColumns;
}

void RefuseTooManyCells(int64_t line) {
  throw Unreadable(Cat("Line ", line, " has more cells than the limit of ", kMaxColumns));
}

std::string_view CsvCell(const uint8_t* data, uint32_t size, bool quoted) {
  const std::string_view raw(reinterpret_cast<const char*>(data), size);
  if (quoted) return raw;
  const std::string_view cell = TrimCell(raw);
  // After ", " the parser does not take a quote for one.
  if (raw.starts_with(' ') && cell.starts_with('"') && cell.find('"', 1) == cell.size() - 1) {
    return cell.substr(1, cell.size() - 2);
  }
  return cell.empty() ? std::string_view() : cell;
}

}  // namespace intarsia::input
