#include "input/json_reader.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "input/unreadable.h"

namespace intarsia::input {
namespace {

constexpr int kMostJsonLevels = 64;
constexpr size_t kMostJsonKeys = 50'000;
// JSON has no such numbers, so in quotes they count as numbers too.
constexpr std::array<std::string_view, 3> kNonFinite = {"NaN", "Infinity", "-Infinity"};

// Python writes NaN and Infinity bare, which JSON forbids.
std::string QuoteNonFinite(std::string_view line) {
  std::string quoted;
  bool in_string = false;
  while (!line.empty()) {
    size_t word = 0;
    for (const std::string_view name : kNonFinite) {
      if (!in_string && line.starts_with(name)) word = name.size();
    }
    const size_t size = word > 0 ? word : (in_string && line[0] == '\\' ? 2 : 1);
    in_string ^= line[0] == '"';
    quoted += word > 0 ? Cat('"', line.substr(0, size), '"') : line.substr(0, size);
    line.remove_prefix(std::min(size, line.size()));
  }
  return quoted;
}

}  // namespace

// Takes the events of one line from the JSON library. Nested values are written out again.
class JsonReader::LineParser {
 public:
  using Json = nlohmann::json;

  explicit LineParser(JsonReader& reader) : reader_(reader), text_(reader.text_) {}

  bool null() { return depth_ == 1 || Literal("null"); }
  bool boolean(bool value) { return Literal(value ? "true" : "false"); }
  bool number_integer(int64_t value) { return Literal(std::to_string(value)); }
  bool number_unsigned(uint64_t value) { return Literal(std::to_string(value)); }
  bool number_float(double, const std::string& text) { return Literal(text); }
  bool binary(const Json::binary_t&) { return false; }
  bool string(const std::string& text) {
    if (depth_ != 1) return Literal(Json(text).dump());
    if (std::ranges::count(kNonFinite, text) > 0) return Literal(text);
    text_ += text;
    return EndValue(CellSyntax::kJsonString);
  }
  bool start_object(size_t) {
    key_counts_.push_back(0);
    return depth_ == 0 ? ++depth_ : Open('{');
  }
  bool start_array(size_t) { return Open('['); }
  bool end_object() {
    key_counts_.pop_back();
    return depth_ == 1 || Close('}');
  }
  bool end_array() { return Close(']'); }
  bool parse_error(size_t, const std::string&, const std::exception&) { return false; }

  bool key(const std::string& name) {
    if (++key_counts_.back() > kMostJsonKeys) {
      throw Unreadable(Cat("An object on line ", reader_.line_, " has more keys than the limit of ",
                           kMostJsonKeys));
    }
    if (depth_ > 1) {
      Append(Json(name).dump() + ':');
      return true;
    }
    column_ = reader_.ColumnOf(name);
    begin_ = text_.size();
    if (std::exchange(reader_.last_rows_[column_], reader_.row_) != reader_.row_) return true;
    throw Unreadable(Cat("Line ", reader_.line_, " has the key ", Shown(name), " twice"));
  }

 private:
  void Append(std::string_view token) {
    if (text_.size() > begin_ && std::string_view("[{:").find(text_.back()) == token.npos) {
      text_ += ',';
    }
    text_ += token;
  }

  bool Literal(std::string_view token) {
    if (depth_ == 0) return false;
    Append(token);
    return depth_ > 1 || EndValue(CellSyntax::kJsonLiteral);
  }

  bool Open(char bracket) {
    if (depth_ > kMostJsonLevels) {
      throw Unreadable(Cat("Line ", reader_.line_, " nests deeper than the limit of ",
                           kMostJsonLevels, " levels"));
    }
    Append({&bracket, 1});
    return depth_++ > 0;
  }

  bool Close(char bracket) {
    text_ += bracket;
    return --depth_ > 1 || EndValue(CellSyntax::kJsonNested);
  }

  bool EndValue(CellSyntax syntax) {
    reader_.values_[column_].push_back({reader_.lines_.size(), begin_, text_.size(), syntax});
    return true;
  }

  JsonReader& reader_;
  std::string& text_;
  int depth_ = 0;
  std::vector<size_t> key_counts_;  // Of the objects that are open.
  size_t column_ = 0;
  size_t begin_ = 0;
};

size_t JsonReader::Next() {
  for (auto& values : values_) values.clear();
  text_.clear();
  lines_.clear();
  bool has_more = true;
  while (has_more && text_.size() < kBlockBytes &&
         lines_.size() * (names_.size() + 1) < kMaxBlockCells)
    has_more = ReadRow();
  return lines_.size();
}

bool JsonReader::ReadRow() {
  if (array_) {
    const auto item = array_->Next();
    if (item) AddRow(item->text, item->line);
    return item.has_value();
  }
  const std::string_view line = file_.text().substr(0, FirstLineSize(file_.text()));
  if (line.empty()) return false;
  if (line.find_first_not_of(" \t\r\n") != line.npos) AddRow(line, file_.line());
  file_.Consume(line.size(), 1);
  return true;
}

void JsonReader::AddRow(std::string_view text, int64_t line) {
  ++row_;
  line_ = line;
  const bool may_have_bare = text.find("NaN") != text.npos || text.find("Infinity") != text.npos;
  const std::string quoted = may_have_bare ? QuoteNonFinite(text) : "";
  LineParser parser(*this);
  if (!nlohmann::json::sax_parse(may_have_bare ? quoted : text, &parser)) {
    const std::string start = Shown(text.substr(0, text.find_first_of("\r\n")));
    if (array_)
      throw Unreadable(Cat("The object that begins on line ", line, " is not sound JSON: ", start));
    throw Unreadable(Cat("Line ", line, " is not one whole JSON object: ", start,
                         ". Each row must be an object on a line of its own"));
  }
  lines_.push_back(line);
  if (first_line_ == 0) first_line_ = line;
  std::erase_if(never_absent_, [&](size_t column) {
    if (last_rows_[column] != row_) absent_lines_[column] = line;
    return absent_lines_[column] > 0;
  });
}

size_t JsonReader::ColumnOf(const std::string& name) {
  const auto [found, is_new] = columns_.try_emplace(name, names_.size());
  if (is_new) {
    if (names_.size() == kMostJsonKeys) {
      throw Unreadable(Cat("It has more keys than the limit of ", kMostJsonKeys));
    }
    names_.push_back(name);
    values_.emplace_back();
    last_rows_.push_back(0);
    absent_lines_.push_back(first_line_);
    if (first_line_ == 0) never_absent_.push_back(found->second);
  }
  return found->second;
}

Cells JsonReader::Column(size_t column) const {
  Cells cells{std::vector<std::string_view>(lines_.size()), lines_, CellSyntax::kJsonString};
  if (column >= values_.size() || values_[column].empty()) return cells;
  cells.syntax = values_[column].front().syntax;
  for (const Value& value : values_[column]) {
    cells.text[value.row] = std::string_view(text_).substr(value.begin, value.end - value.begin);
    if (value.syntax != cells.syntax) cells.syntax = CellSyntax::kJsonLiteral;
  }
  return cells;
}

}  // namespace intarsia::input
