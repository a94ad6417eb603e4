#include "expr/tokens.h"

#include <algorithm>

#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {
namespace {

bool IsWordByte(char c) {
  return IsDigit(c) || c == '_' || (c & 0x80) != 0 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

// As in SQL, a name that matches nothing exactly may match one field in another case.
const Field* FindByName(const Fields& fields, const std::string& name) {
  std::vector<const Field*> alike;
  for (const Field& field : fields) {
    if (field.name == name) return &field;
    if (AsciiLower(field.name) == AsciiLower(name)) alike.push_back(&field);
  }
  return alike.size() == 1 ? alike[0] : nullptr;
}

}  // namespace

TokenReader::TokenReader(std::string_view text, std::string subject)
    : text_(text), subject_(std::move(subject)) {
  for (size_t at = 0; (at = text.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    tokens_.push_back(ReadToken(at));
    tokens_.back().end = at;
  }
  tokens_.push_back({Token::Kind::kEnd, "", text.size(), text.size()});
}

void TokenReader::FailAt(size_t offset, std::string_view problem) const {
  const std::string_view shown = Utf8Prefix(text_, 200);
  const auto characters = std::ranges::count_if(text_.substr(0, offset),
                                                [](char byte) { return (byte & 0xC0) != 0x80; });
  throw QueryError(Cat("Cannot use ", subject_, " \"", shown,
                       shown.size() < text_.size() ? "..." : "", "\": ", problem, " (at character ",
                       characters + 1, ")."));
}

// A quote inside is written twice.
std::string TokenReader::ReadQuoted(size_t& at) const {
  const size_t begin = at++;
  std::string content;
  for (; at < text_.size(); ++at) {
    if (text_[at] == text_[begin] && (++at == text_.size() || text_[at] != text_[begin]))
      return content;
    content += text_[at];
  }
  FailAt(begin, "a quote is not closed");
}

Token TokenReader::ReadToken(size_t& at) const {
  const size_t begin = at;
  const char c = text_[at];
  const auto peek = [&](size_t ahead) {
    return at + ahead < text_.size() ? text_[at + ahead] : '\0';
  };
  if (c == '\'' || c == '"' || c == '`') {
    return {c == '\'' ? Token::Kind::kString : Token::Kind::kQuotedName, ReadQuoted(at), begin};
  }
  auto kind = Token::Kind::kSymbol;
  if (IsDigit(c) || (c == '.' && IsDigit(peek(1)))) {
    kind = Token::Kind::kNumber;
    while (IsWordByte(peek(0)) || peek(0) == '.') {
      at += (peek(0) | 0x20) == 'e' && (peek(1) == '-' || peek(1) == '+') ? 2 : 1;
    }
  } else if (IsWordByte(c)) {
    kind = Token::Kind::kWord;
    while (IsWordByte(peek(0))) ++at;
  } else {
    const std::string_view two = text_.substr(at, 2);
    at += two == "<=" || two == ">=" || two == "<>" || two == "!=" || two == "==" || two == "||" ||
                  two == "::"
              ? 2
              : 1;
  }
  return {kind, std::string(text_.substr(begin, at - begin)), begin};
}

bool TokenReader::At(std::string_view text, size_t ahead) const {
  const Token& token = Peek(ahead);
  return (token.kind == Token::Kind::kWord || token.kind == Token::Kind::kSymbol) &&
         IsWord(token.text, text);
}

bool TokenReader::Accept(std::string_view text) {
  if (!At(text)) return false;
  ++next_;
  return true;
}

void TokenReader::Expect(std::string_view text) {
  if (!Accept(text)) Fail(Cat("expected '", text, "'"));
}

const TimeZone* TokenReader::TakeZone(const TimeZone* otherwise) {
  const size_t begin = tokens_.size() - 5;
  if (tokens_.size() < 6 || !At("in", begin) || !At("time", begin + 1) || !At("zone", begin + 2) ||
      Peek(begin + 3).kind != Token::Kind::kString)
    return otherwise;
  const TimeZone* zone = FindZone(Peek(begin + 3).text);
  tokens_.erase(tokens_.begin() + static_cast<ptrdiff_t>(begin), tokens_.end() - 1);
  return zone;
}

std::optional<Literal> TokenReader::AcceptLiteral() {
  if (Accept("null")) return Literal{};
  if (At("true") || At("false")) {
    return Literal{Literal::Kind::kBoolean, AsciiLower(Take().text)};
  }
  if (Peek(1).kind == Token::Kind::kString) {
    if (Accept("x")) {
      const auto bytes = ParseHex(Peek().text);
      if (!bytes) Fail("expected hexadecimal digits");
      ++next_;
      return Literal{Literal::Kind::kBytes, *bytes};
    }
    if (At("timestamp") || At("timestamptz") || At("date") || At("time") || At("uuid")) ++next_;
  }
  if (Peek().kind == Token::Kind::kString) return Literal{Literal::Kind::kString, Take().text};
  const std::string sign = At("-") || At("+") ? Take().text : "";
  if (Peek().kind == Token::Kind::kNumber) {
    return Literal{Literal::Kind::kNumber, sign + Take().text};
  }
  if (!sign.empty()) Fail("expected a number");
  return std::nullopt;
}

std::optional<std::string> TokenReader::AcceptComparison(bool mirrored) {
  if (Accept("=") || Accept("==")) return "equal";
  if (Accept("!=") || Accept("<>")) return "not_equal";
  if (Accept(mirrored ? ">" : "<")) return "less";
  if (Accept(mirrored ? ">=" : "<=")) return "less_equal";
  if (Accept(mirrored ? "<" : ">")) return "greater";
  if (Accept(mirrored ? "<=" : ">=")) return "greater_equal";
  return std::nullopt;
}

std::vector<const Field*> TokenReader::ReadColumn(const Schema& schema) {
  const size_t offset = Peek().offset;
  std::vector<std::string> names;
  bool has_quotes = false;
  do {
    if (Peek().kind != Token::Kind::kWord && Peek().kind != Token::Kind::kQuotedName)
      Fail("expected a column");
    has_quotes = has_quotes || Peek().kind == Token::Kind::kQuotedName;
    names.push_back(Take().text);
  } while (Accept("."));

  std::vector<const Field*> path;
  for (const std::string& name : names) {
    if (!path.empty() && path.back()->type.id != TypeId::kStruct) break;
    const Field* field = path.empty() ? schema.FindColumn(name) : nullptr;
    if (field == nullptr)
      field = FindByName(path.empty() ? schema.fields() : path.back()->type.fields, name);
    if (field == nullptr) break;
    path.push_back(field);
  }
  if (path.size() == names.size()) return path;
  // With no struct to mean, a bare name may hold dots.
  const std::string dotted = Join(names, ".");
  if (const Field* flat = has_quotes ? nullptr : schema.FindColumn(dotted)) return {flat};
  FailAt(offset, Cat("the table has no column '", dotted, "'. Its columns are ",
                     ListNames(NamesOf(schema.fields()))));
}

std::string SpellName(const std::string& name) {
  constexpr std::string_view kKeywords =
      " and as between case else end false in is like not null or rows then true when ";
  if (!name.empty() && !IsDigit(name[0]) && std::ranges::all_of(name, IsWordByte) &&
      kKeywords.find(Cat(" ", AsciiLower(name), " ")) == std::string_view::npos)
    return name;
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace intarsia
