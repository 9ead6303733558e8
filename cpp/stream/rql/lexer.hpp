// Cuts a plan's text into statements, and those into tokens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stream/record/errors.hpp"

namespace rabbet::stream::rql {

enum class TokenKind : std::uint8_t { name, keyword, parameter, integer, decimal, string, symbol, end };

struct Token {
    TokenKind kind = TokenKind::end;
    std::string_view text;  // a string without its quotes, a parameter without its `?`
    Location location;
};

// Whether `text` is `keyword` in one of its two spellings: all upper or all lower case.
bool spells(std::string_view text, std::string_view keyword);
bool is_keyword(std::string_view word);
// Whether it has the form of a name, as a keyword has too.
bool is_word(std::string_view text);

class Lexer {
  public:
    explicit Lexer(std::string_view text);

    // The tokens of the next statement, closed by one of kind `end`; none after the last statement. They are
    // valid until the next call.
    std::vector<Token> next_statement();

  private:
    // Where a line of the text starts in the statement.
    struct Piece {
        std::size_t offset;
        int line;
    };

    bool join_lines();
    void skip_blanks();
    void skip_block_comment();
    Token scan_token();
    TokenKind scan_number();
    void scan_string(Location start);
    void scan_symbol(Location start);
    void skip_while(bool (*accepts)(char));
    bool at(std::string_view prefix) const;
    Location location();

    std::string_view unread_;
    int line_number_ = 0;
    std::size_t token_count_ = 0;
    std::string statement_;
    std::vector<Piece> pieces_;
    std::size_t position_ = 0;
    // location() only moves forward, so that a long statement is counted through once.
    std::size_t located_ = 0;
    std::size_t piece_ = 0;
    int column_ = 1;
};

}  // namespace rabbet::stream::rql
