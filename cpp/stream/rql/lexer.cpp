#include "stream/rql/lexer.hpp"

#include <algorithm>

#include "stream/rql/limits.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream::rql {
namespace {

constexpr std::string_view keywords[] = {
    "AND",        "AVG",        "BINFILE", "DECLARE",  "DEFAULT",   "DEVICE",   "DIRECT",
    "DISPOSABLE", "DO",         "DUMP",    "FILE",     "FROM",      "GENERIC",  "HOLD",
    "LET",        "MAX",        "MEMORY",  "MIN",      "NOT",       "ON",       "ONESHOT",
    "OR",         "PERSISTENT", "POSIX",   "POSIXSHD", "RETENTION", "ROTATION", "RULE",
    "SELECT",     "SET",        "STORAGE", "STREAM",   "SUBSTRAT",  "SUMC",     "SYSTEM",
    "TEXTFILE",   "TIMEOUT",    "TO",      "VAR",      "VOLATILE",  "WHEN"};
constexpr std::string_view blanks = " \t\f\v";
constexpr std::string_view symbols = "+-*/^~#&%@<>=()[],.:$_";

bool is_blank(char c) { return blanks.find(c) != std::string_view::npos; }
bool ends_line(char c) { return c == '\n' || c == '\r'; }
bool is_letter(char c) { return lower_case(c) >= 'a' && lower_case(c) <= 'z'; }
bool continues_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '$'; }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

std::string complaint_about(std::string_view character) {
    if (character == ";") return "unexpected ';': a statement ends with its line";
    if (character == "\"") return "unexpected '\"': strings take single quotes";
    if (character == "\\")
        return "unexpected '\\': it continues a statement only as the line's last character";
    if (character == "\u00A0" || character == "\u202F") return "unexpected no-break space: write a plain one";
    const auto first = static_cast<unsigned char>(character.front());
    if (first < ' ' || first == 0x7F) return "unexpected control character " + std::to_string(first);
    return "unexpected character " + quoted(character);
}

}  // namespace

bool spells(std::string_view text, std::string_view keyword) {
    return text == keyword || std::ranges::equal(text, keyword, {}, {}, lower_case);
}

bool is_keyword(std::string_view word) {
    return std::ranges::any_of(keywords, [word](std::string_view keyword) { return spells(word, keyword); });
}

bool is_word(std::string_view text) {
    return !text.empty() && is_letter(text.front()) && std::ranges::all_of(text, continues_name);
}

Lexer::Lexer(std::string_view text) : unread_(text) {
    if (text.size() > max_text_bytes) {
        throw RQLSyntaxError("a plan's text may take at most " + std::to_string(max_text_bytes >> 20) +
                             " MiB");
    }
    if (unread_.starts_with(byte_order_mark)) unread_.remove_prefix(byte_order_mark.size());
}

std::vector<Token> Lexer::next_statement() {
    std::vector<Token> tokens;
    while (tokens.empty() && join_lines()) {
        for (skip_blanks(); position_ < statement_.size(); skip_blanks()) tokens.push_back(scan_token());
    }
    if (!tokens.empty()) tokens.push_back({TokenKind::end, {}, location()});
    return tokens;
}

bool Lexer::join_lines() {
    statement_.clear();
    pieces_.clear();
    position_ = located_ = piece_ = 0;
    column_ = 1;
    while (!unread_.empty()) {
        const std::string_view line(unread_.begin(), std::ranges::find_if(unread_, ends_line));
        unread_.remove_prefix(line.size());
        if (!unread_.empty()) unread_.remove_prefix(unread_.starts_with("\r\n") ? 2 : 1);
        ++line_number_;
        const std::size_t visible = line.find_first_not_of(blanks);
        if (visible == std::string_view::npos || line[visible] == '#') continue;
        pieces_.push_back({statement_.size(), line_number_});
        statement_ += line;
        if (statement_.back() != '\\') return true;
        statement_.back() = ' ';
    }
    if (pieces_.empty()) return false;
    position_ = statement_.size() - 1;
    throw RQLSyntaxError(location(), "the text ends after '\\', which promises another line");
}

void Lexer::skip_blanks() {
    for (skip_while(is_blank); at("/*"); skip_while(is_blank)) skip_block_comment();
    if (at("//")) position_ = statement_.size();
}

void Lexer::skip_block_comment() {
    const Location start = location();
    int depth = 0;
    do {
        if (position_ == statement_.size()) throw RQLSyntaxError(start, "'/*' is not closed on its line");
        const int change = static_cast<int>(at("/*")) - static_cast<int>(at("*/"));
        depth += change;
        position_ += change == 0 ? 1 : 2;
    } while (depth > 0);
}

Token Lexer::scan_token() {
    const Location start = location();
    if (++token_count_ > max_tokens) {
        throw RQLSyntaxError(start,
                             "a plan's text may hold at most " + std::to_string(max_tokens) + " tokens");
    }
    const std::size_t begin = position_;
    const auto scanned = [&] { return std::string_view(statement_).substr(begin, position_ - begin); };
    const char first = statement_[position_];
    const char second = statement_[position_ + 1];
    if (is_letter(first)) {
        skip_while(continues_name);
        if (scanned().size() > max_name_length) {
            throw RQLSyntaxError(
                start, "a name may have at most " + std::to_string(max_name_length) + " characters");
        }
        return {is_keyword(scanned()) ? TokenKind::keyword : TokenKind::name, scanned(), start};
    }
    if (first == '?' && is_letter(second)) {
        ++position_;
        skip_while([](char c) { return continues_name(c) && c != '$'; });
        return {TokenKind::parameter, scanned().substr(1), start};
    }
    if (is_digit(first) || (first == '.' && is_digit(second))) {
        const TokenKind kind = scan_number();
        return {kind, scanned(), start};
    }
    if (first == '\'') {
        scan_string(start);
        return {TokenKind::string, scanned().substr(1, scanned().size() - 2), start};
    }
    scan_symbol(start);
    return {TokenKind::symbol, scanned(), start};
}

TokenKind Lexer::scan_number() {
    skip_while(is_digit);
    const bool has_point = at(".");
    if (has_point) ++position_;
    skip_while(is_digit);
    if (at("e") || at("E"))
        throw RQLSyntaxError(location(), "numbers take no exponent: write out the digits");
    return has_point ? TokenKind::decimal : TokenKind::integer;
}

void Lexer::scan_string(Location start) {
    const std::size_t begin = position_;
    while (at("'")) {
        const std::size_t close = statement_.find('\'', position_ + 1);
        if (close == std::string::npos) throw RQLSyntaxError(start, "this string is not closed on its line");
        position_ = close + 1;
    }
    if (std::string_view(statement_).substr(begin, position_ - begin).find('\0') != std::string_view::npos) {
        throw RQLSyntaxError(start, "a string cannot hold a zero byte");
    }
}

void Lexer::scan_symbol(Location start) {
    if (at("!=") || at("<=") || at(">=")) {
        position_ += 2;
        return;
    }
    const std::size_t begin = position_++;
    if (symbols.find(statement_[begin]) != std::string_view::npos) return;
    skip_while(continues_character);
    throw RQLSyntaxError(start, complaint_about(statement_.substr(begin, position_ - begin)));
}

void Lexer::skip_while(bool (*accepts)(char)) {
    while (position_ < statement_.size() && accepts(statement_[position_])) ++position_;
}

bool Lexer::at(std::string_view prefix) const {
    return std::string_view(statement_).substr(position_).starts_with(prefix);
}

Location Lexer::location() {
    while (located_ < position_) {
        if (!continues_character(statement_[located_++])) ++column_;
        if (piece_ + 1 < pieces_.size() && pieces_[piece_ + 1].offset == located_) {
            ++piece_;
            column_ = 1;
        }
    }
    return {pieces_[piece_].line, column_};
}

}  // namespace rabbet::stream::rql
