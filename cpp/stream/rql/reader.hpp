// The parser's view of one statement: its tokens, and the numbers that literals and constants stand for.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stream/rql/lexer.hpp"
#include "stream/rql/value.hpp"

namespace rabbet::stream::rql {

// A LET or a VAR.
struct Parameter {
    Literal literal;
    std::optional<FieldType> type;        // if the statement names one
    std::optional<std::size_t> variable;  // a VAR's place in the Script
};
using Parameters = std::map<std::string, Parameter, std::less<>>;

// Throws RQLSyntaxError if the type cannot hold the literal.
Value convert(const Literal& literal, FieldType type, Location where);

// A `word` is a symbol, or a keyword in upper case.
class Reader {
  public:
    Reader(std::vector<Token> tokens, const Parameters& parameters);

    const Token& peek(std::size_t ahead = 0) const;
    Location location() const { return peek().location; }
    const Token& take();
    bool at(std::string_view word, std::size_t ahead = 0) const;
    bool accept(std::string_view word);
    // For a word that is a keyword only in this place.
    bool accept_unreserved(std::string_view word);
    void expect(std::string_view word);
    // `what` describes the token for the message, such as "a stream name".
    std::string expect(TokenKind kind, std::string_view what);
    [[noreturn]] void fail_expecting(std::string_view what, std::string_view advice = {}) const;

    // The LET or VAR that a token of kind `parameter` names.
    const Parameter& parameter(const Token& token) const;
    // Whether a number or a LET comes next, with or without a minus.
    bool at_number() const;
    Parameter number(std::string_view what);
    std::int64_t whole_number(std::string_view what, std::int64_t least, std::int64_t most);
    // n, n/m or a decimal, with or without a minus.
    Literal literal(std::string_view what);
    Fraction rate();

    // Counts the levels of the parser's recursion while it lives.
    class Nesting {
      public:
        explicit Nesting(Reader& reader);
        Nesting(const Nesting&) = delete;
        Nesting& operator=(const Nesting&) = delete;
        ~Nesting() { --reader_.depth_; }

      private:
        Reader& reader_;
    };

  private:
    std::vector<Token> tokens_;
    const Parameters& parameters_;
    std::size_t next_ = 0;
    int depth_ = 0;
};

}  // namespace rabbet::stream::rql
