#include "stream/rql/reader.hpp"

#include <algorithm>
#include <utility>

#include "stream/rql/limits.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream::rql {
namespace {

std::string describe(const Token& token) {
    switch (token.kind) {
        case TokenKind::end:
            return "the end of the statement";
        case TokenKind::keyword:
            return "the keyword " + quoted(token.text);
        case TokenKind::string:
            return "the string " + quoted(token.text);
        case TokenKind::parameter:
            return quoted("?" + std::string(token.text));
        default:
            return quoted(token.text);
    }
}

bool is_numeral(const Token& token) {
    return token.kind == TokenKind::integer || token.kind == TokenKind::decimal;
}

}  // namespace

Value convert(const Literal& literal, FieldType type, Location where) {
    if (std::optional<Value> value = literal.as(type)) return *std::move(value);
    throw RQLSyntaxError(where, literal.text() + " does not fit " + std::string(traits(type).name));
}

Reader::Reader(std::vector<Token> tokens, const Parameters& parameters)
    : tokens_(std::move(tokens)), parameters_(parameters) {}

const Token& Reader::peek(std::size_t ahead) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& Reader::take() {
    const Token& token = peek();
    ++next_;
    return token;
}

bool Reader::at(std::string_view word, std::size_t ahead) const {
    const Token& token = peek(ahead);
    return (token.kind == TokenKind::symbol || token.kind == TokenKind::keyword) && spells(token.text, word);
}

bool Reader::accept(std::string_view word) {
    if (!at(word)) return false;
    take();
    return true;
}

bool Reader::accept_unreserved(std::string_view word) {
    if (peek().kind != TokenKind::name || !spells(peek().text, word)) return false;
    take();
    return true;
}

void Reader::expect(std::string_view word) {
    if (accept(word)) return;
    if (word.size() == 1) fail_expecting(quoted(word));
    Suggestion suggestion(peek().text);
    suggestion.consider(word);
    fail_expecting(word, suggestion.text());
}

std::string Reader::expect(TokenKind kind, std::string_view what) {
    if (peek().kind != kind) fail_expecting(what);
    return std::string(take().text);
}

void Reader::fail_expecting(std::string_view what, std::string_view advice) const {
    throw RQLSyntaxError(
        location(), "expected " + std::string(what) + ", found " + describe(peek()) + std::string(advice));
}

const Parameter& Reader::parameter(const Token& token) const {
    if (const auto found = parameters_.find(token.text); found != parameters_.end()) return found->second;
    Suggestion suggestion(token.text);
    for (const auto& [name, parameter] : parameters_) suggestion.consider(name);
    throw RQLSyntaxError(token.location,
                         describe(token) + " has no LET or VAR before it" + suggestion.text());
}

bool Reader::at_number() const {
    const Token& token = peek(at("-") ? 1 : 0);
    return is_numeral(token) || (token.kind == TokenKind::parameter && !parameter(token).variable);
}

Parameter Reader::number(std::string_view what) {
    const bool negated = accept("-");
    if (is_numeral(peek())) return {{negated, std::string(take().text)}};
    if (peek().kind != TokenKind::parameter) fail_expecting(what);
    Parameter constant = parameter(peek());
    if (constant.variable) fail_expecting(what, ": a VAR can stand only in an expression");
    take();
    constant.literal.negative = constant.literal.negative != negated;
    return constant;
}

std::int64_t Reader::whole_number(std::string_view what, std::int64_t least, std::int64_t most) {
    const Location where = location();
    const Parameter constant = number(what);
    const FieldType type = constant.type.value_or(constant.literal.natural_type());
    const std::optional<Value> value = constant.literal.as(FieldType::integer);
    if (type != FieldType::integer) {
        throw RQLSyntaxError(where, std::string(what) + " must be an INTEGER, not the " +
                                        std::string(traits(type).name) + " " + constant.literal.text());
    }
    if (!value || value->number < static_cast<double>(least) || value->number > static_cast<double>(most)) {
        throw RQLSyntaxError(where, std::string(what) + " must be from " + std::to_string(least) + " to " +
                                        std::to_string(most) + ", not " + constant.literal.text());
    }
    return static_cast<std::int64_t>(value->number);
}

Literal Reader::literal(std::string_view what) {
    const bool negative = accept("-");
    if (!is_numeral(peek())) fail_expecting(what);
    const bool is_fraction = peek().kind == TokenKind::integer && at("/", 1);
    Literal result{negative, std::string(take().text)};
    if (!is_fraction) return result;
    take();
    const Location where = location();
    result.denominator = expect(TokenKind::integer, "a denominator");
    if (result.denominator.find_first_not_of('0') == std::string::npos) {
        throw RQLSyntaxError(where, "a denominator cannot be 0");
    }
    return result;
}

Fraction Reader::rate() {
    constexpr std::string_view what = "an interval such as 2, 1/360 or 0.1";
    const Location where = location();
    const Parameter constant = peek().kind == TokenKind::parameter ? number(what) : Parameter{literal(what)};
    if (constant.type && constant.type != FieldType::integer && constant.type != FieldType::rational) {
        throw RQLSyntaxError(where, "a constant in an interval must be untyped, INTEGER or RATIONAL");
    }
    const bool is_decimal = !constant.type && constant.literal.natural_type() == FieldType::float32;
    const std::optional<Rational> rate =
        is_decimal ? approximate(convert(constant.literal, FieldType::float64, where).number)
                   : convert(constant.literal, FieldType::rational, where).rational;
    if (!rate) throw RQLSyntaxError(where, constant.literal.text() + " does not fit RATIONAL");
    if (rate->numerator <= 0) {
        throw RQLSyntaxError(where, "an interval must be above 0, not " + constant.literal.text() +
                                        (is_decimal ? "; write one below 0.000001 as a fraction" : ""));
    }
    return {rate->numerator, rate->denominator};
}

Reader::Nesting::Nesting(Reader& reader) : reader_(reader) {
    if (reader.depth_ == max_nesting) {
        throw RQLSyntaxError(reader.location(), "an expression may nest at most " +
                                                    std::to_string(max_nesting) + " levels deep");
    }
    ++reader.depth_;
}

}  // namespace rabbet::stream::rql
