// The words of filters and expressions, and the parts of their grammar that they share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/literal.h"

namespace intarsia {

struct Token {
  enum class Kind : uint8_t { kWord, kQuotedName, kString, kNumber, kSymbol, kEnd };
  Kind kind;
  std::string text;
  size_t offset;
  size_t end;
};

// Its members throw QueryError, with the text and the position.
class TokenReader {
 public:
  // `subject` names the text in errors, as "the filter" does. The text must outlive it.
  TokenReader(std::string_view text, std::string subject);

  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& Take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }
  const Token& last() const { return tokens_[next_ - 1]; }
  // For keywords, which are in lower case here and in any case there, and symbols.
  bool At(std::string_view text, size_t ahead = 0) const;
  bool Accept(std::string_view text);
  void Expect(std::string_view text);
  [[noreturn]] void Fail(std::string_view problem) const { FailAt(Peek().offset, problem); }
  [[noreturn]] void FailAt(size_t offset, std::string_view problem) const;

  // Takes off a closing IN TIME ZONE 'Europe/Paris', which holds for the whole text. Call it first.
  const TimeZone* TakeZone(const TimeZone* otherwise);
  std::optional<Literal> AcceptLiteral();
  // The name of Arrow's function; if `mirrored`, of that for the operands in the other order.
  std::optional<std::string> AcceptComparison(bool mirrored = false);
  // A column, and the fields of structs that lead from it to the one that is named.
  std::vector<const Field*> ReadColumn(const Schema& schema);

 private:
  std::string ReadQuoted(size_t& at) const;
  Token ReadToken(size_t& at) const;

  std::string_view text_;
  std::string subject_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
};

// As a name is written: in quotes, unless it is a plain word that is no keyword.
std::string SpellName(const std::string& name);

}  // namespace intarsia
