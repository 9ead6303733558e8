#include "stream/rql/expressions.hpp"

#include <span>
#include <utility>

#include "stream/rql/limits.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream::rql {
namespace {

template <class Meaning>
struct Word {
    std::string_view text;
    Meaning meaning;
};
using Operators = std::span<const Word<Operation>>;

constexpr Word<Operation> sums[] = {{"+", Operation::add}, {"-", Operation::subtract}};
constexpr Word<Operation> products[] = {{"*", Operation::multiply}, {"/", Operation::divide}};
constexpr Word<Operation> prefixes[] = {{"-", Operation::negate}, {"~", Operation::complement}};
constexpr Word<Operation> conjunction[] = {{"AND", Operation::logical_and}};
constexpr Word<Operation> disjunction[] = {{"OR", Operation::logical_or}};
constexpr Word<Operation> comparisons[] = {{"=", Operation::equal},   {"!=", Operation::not_equal},
                                           {"<", Operation::less},    {"<=", Operation::less_equal},
                                           {">", Operation::greater}, {">=", Operation::greater_equal}};
constexpr Word<Reducer> reducers[] = {
    {"MIN", Reducer::min}, {"MAX", Reducer::max}, {"AVG", Reducer::avg}, {"SUMC", Reducer::sum}};
constexpr Word<StreamOperator> rate_operators[] = {
    {"&", StreamOperator::first_part}, {"%", StreamOperator::second_part}, {"-", StreamOperator::resample}};

template <class Words>
auto word_at(const Reader& reader, const Words& words) -> decltype(&words[0]) {
    for (const auto& word : words) {
        if (reader.at(word.text)) return &word;
    }
    return nullptr;
}

void parse_index_sum(Reader& reader, Index& index);

void parse_index_factor(Reader& reader, Index& index) {
    if (reader.accept("$")) {
        index.push_back({Operation::variable});
    } else if (reader.accept("(")) {
        const Reader::Nesting nesting(reader);
        parse_index_sum(reader, index);
        reader.expect(")");
    } else {
        index.push_back({Operation::constant, reader.whole_number("an index", 0, INT32_MAX)});
    }
}

void parse_index_product(Reader& reader, Index& index) {
    parse_index_factor(reader, index);
    while (reader.accept("*")) {
        parse_index_factor(reader, index);
        index.push_back({Operation::multiply});
    }
}

void parse_index_sum(Reader& reader, Index& index) {
    parse_index_product(reader, index);
    while (const auto* word = word_at(reader, sums)) {
        reader.take();
        parse_index_product(reader, index);
        index.push_back({word->meaning});
    }
}

// What follows a `[`.
Index parse_index(Reader& reader) {
    Index index;
    parse_index_sum(reader, index);
    reader.expect("]");
    return index;
}

// Adds the number or string that comes next to `constants`, and returns its place.
std::int64_t parse_constant(Reader& reader, std::vector<Value>& constants) {
    if (reader.peek().kind == TokenKind::string) {
        constants.push_back({.type = FieldType::string, .text = std::string(reader.take().text)});
        return std::ssize(constants) - 1;
    }
    const Location where = reader.location();
    const Parameter constant = reader.number("a number");
    if (!constant.type && constant.literal.natural_type() == FieldType::rational) {
        throw RQLSyntaxError(where, "in an expression the constant " + constant.literal.text() +
                                        " needs a type: LET name : RATIONAL = ...");
    }
    Value value = convert(constant.literal, constant.type.value_or(constant.literal.natural_type()), where);
    if (!constant.type && value.type == FieldType::float32)
        value.decimal = convert(constant.literal, FieldType::float64, where).number;
    constants.push_back(std::move(value));
    return std::ssize(constants) - 1;
}

class ScalarParser {
  public:
    ScalarParser(Reader& reader, std::vector<Value>& constants) : reader_(reader), constants_(constants) {}

    void condition() { chain(disjunction, &ScalarParser::all_of); }
    void sum() { chain(sums, &ScalarParser::product); }
    Expression result() { return std::move(terms_); }

  private:
    void all_of() { chain(conjunction, &ScalarParser::negation); }
    void product() { chain(products, &ScalarParser::power); }

    void chain(Operators operators, void (ScalarParser::*operand)()) {
        (this->*operand)();
        while (const auto* word = word_at(reader_, operators)) {
            const Token& token = reader_.take();
            (this->*operand)();
            emit(token, word->meaning);
        }
    }

    void negation() {
        if (reader_.at("NOT")) {
            const Reader::Nesting nesting(reader_);
            const Token& token = reader_.take();
            negation();
            emit(token, Operation::logical_not);
            return;
        }
        sum();
        if (const auto* word = word_at(reader_, comparisons)) {
            const Token& token = reader_.take();
            sum();
            emit(token, word->meaning);
        }
    }

    void power() {
        operand();
        if (!reader_.at("^")) return;
        const Reader::Nesting nesting(reader_);
        const Token& token = reader_.take();
        power();
        emit(token, Operation::power);
    }

    void operand() {
        if (reader_.at_number() || reader_.peek().kind == TokenKind::string) {
            Term& term = emit(reader_.peek());
            term.number = parse_constant(reader_, constants_);
        } else if (reader_.peek(reader_.at("-") ? 1 : 0).kind == TokenKind::parameter) {
            variable();
        } else if (reader_.at("$")) {
            emit(reader_.take()).kind = Term::Kind::member_number;
        } else if (reader_.at("+") || word_at(reader_, prefixes)) {
            prefixed();
        } else if (reader_.accept("(")) {
            const Reader::Nesting nesting(reader_);
            sum();
            if (word_at(reader_, comparisons)) {
                reader_.fail_expecting("')'", ": a comparison can stand only in WHEN, outside parentheses");
            }
            reader_.expect(")");
        } else if (reader_.peek().kind != TokenKind::name && !word_at(reader_, reducers)) {
            reader_.fail_expecting("a field, a number or a function");
        } else if (reader_.at("(", 1)) {
            call();
        } else {
            reference();
        }
    }

    void variable() {
        const Token& sign = reader_.peek();
        const bool negated = reader_.accept("-");
        const Token& token = reader_.take();
        if (in_window_) throw RQLSyntaxError(token.location, "a VAR cannot stand in a record window");
        const std::size_t variable = reader_.parameter(token).variable.value_or(0);
        emit(token, Operation::variable).number = static_cast<std::int64_t>(variable);
        if (negated) emit(sign, Operation::negate);
    }

    void prefixed() {
        const Reader::Nesting nesting(reader_);
        const auto* word = word_at(reader_, prefixes);
        const Token& token = reader_.take();
        product();
        if (word) emit(token, word->meaning);
    }

    void call() {
        const Reader::Nesting nesting(reader_);
        const auto* reducer = word_at(reader_, reducers);
        const Token& token = reader_.take();
        reader_.expect("(");
        const bool was_in_window = std::exchange(in_window_, in_window_ || reducer != nullptr);
        std::size_t arity = 0;
        if (reducer || !reader_.at(")")) {
            do {
                sum();
                ++arity;
            } while (!reducer && reader_.accept(","));
        }
        in_window_ = was_in_window;
        if (!reducer && reader_.at("@"))
            reader_.fail_expecting("')'", ": an aggregate over an @ window stands in FROM");
        if (reducer && !reader_.at(":"))
            reader_.fail_expecting("':' and the number of records in the window");
        const std::int64_t width = reader_.accept(":") ? reader_.whole_number("a width", 1, max_extent) : 0;
        reader_.expect(")");
        Term& term = emit(token, Operation::record_window);
        term.number = width;
        if (reducer) {
            term.reducer = reducer->meaning;
        } else {
            term.kind = Term::Kind::call;
            term.arity = arity;
        }
    }

    void reference() {
        Term& term = emit(reader_.take(), Operation::element);
        if (reader_.accept(".")) {
            term.kind = Term::Kind::stream_field;
            // The field that a reducer makes has a keyword for its name.
            term.field = reader_.expect(word_at(reader_, reducers) ? TokenKind::keyword : TokenKind::name,
                                        "a field name");
        } else if (!reader_.accept("[")) {
            term.kind = Term::Kind::field;
        } else if (reader_.accept("_")) {
            term.kind = Term::Kind::each;
            reader_.expect("]");
        } else {
            term.kind = Term::Kind::indexed;
            term.index = parse_index(reader_);
        }
    }

    Term& emit(const Token& token, Operation operation = Operation::constant) {
        return terms_.emplace_back(
            Term{Term::Kind::operation, token.location, std::string(token.text), operation});
    }

    Reader& reader_;
    std::vector<Value>& constants_;
    Expression terms_;
    bool in_window_ = false;
};

class StreamParser {
  public:
    StreamParser(Reader& reader, std::vector<Value>& constants, std::vector<std::string>& warnings)
        : reader_(reader), constants_(constants), warnings_(warnings) {}

    void join() { chain("+", StreamOperator::join, &StreamParser::interleaving); }
    StreamExpression result() { return std::move(terms_); }

  private:
    void interleaving() { chain("#", StreamOperator::interleave, &StreamParser::postfixed); }

    void chain(std::string_view symbol, StreamOperator kind, void (StreamParser::*operand)()) {
        (this->*operand)();
        while (reader_.at(symbol)) {
            const Location where = reader_.take().location;
            (this->*operand)();
            terms_.push_back({where, {kind}});
        }
    }

    void postfixed() {
        operand();
        for (Location where = reader_.location(); const auto transform = postfix();
             where = reader_.location()) {
            terms_.push_back({where, *transform});
        }
    }

    std::optional<Transform> postfix() {
        if (const auto* word = word_at(reader_, rate_operators)) {
            reader_.take();
            return Transform{.kind = word->meaning, .rate = reader_.rate()};
        }
        if (reader_.accept(">")) {
            return Transform{.kind = StreamOperator::shift,
                             .step = reader_.whole_number("a shift", 0, max_extent)};
        }
        if (reader_.accept("@")) return window();
        if (!reader_.accept(".")) return {};
        const auto* word = word_at(reader_, reducers);
        if (!word) reader_.fail_expecting("min, max, avg or sumc");
        warnings_.push_back("line " + std::to_string(reader_.location().line) + ": the postfix reducer ." +
                            std::string(reader_.peek().text) + " is deprecated; write " +
                            std::string(word->text) + "(...)");
        reader_.take();
        return Transform{StreamOperator::reduce, word->meaning};
    }

    Transform window() {
        reader_.expect("(");
        const std::int64_t step = reader_.whole_number("a window's step", 1, max_extent);
        reader_.expect(",");
        const Location where = reader_.location();
        const std::int64_t length = reader_.whole_number("a window's length", -max_extent, max_extent);
        if (length == 0) throw RQLSyntaxError(where, "a window's length cannot be 0");
        reader_.expect(")");
        return {.kind = StreamOperator::window, .step = step, .length = length};
    }

    void operand() {
        if (at_call()) {
            call();
            return;
        }
        const Location where = reader_.location();
        const auto* reducer = word_at(reader_, reducers);
        if (!reducer && !reader_.at("(")) {
            StreamTerm term{.location = where, .name = reader_.expect(TokenKind::name, "a stream name")};
            if (reader_.accept("[")) term.member = parse_index(reader_);
            terms_.push_back(std::move(term));
            return;
        }
        const Reader::Nesting nesting(reader_);
        if (reducer) reader_.take();
        reader_.expect("(");
        join();
        reader_.expect(")");
        if (reducer) terms_.push_back({where, {StreamOperator::reduce, reducer->meaning}});
    }

    bool at_call() const { return reader_.peek().kind == TokenKind::name && reader_.at("(", 1); }

    // aggregate(A, constant, ...), or to_string(that : N).
    void call() {
        const Reader::Nesting nesting(reader_);
        const Token& name = reader_.take();
        reader_.expect("(");
        if (equal_in_any_case(name.text, "to_string") && at_call()) {
            call();
            reader_.expect(":");
            terms_.back().transform.length = reader_.whole_number("a width", 1, max_extent);
        } else {
            join();
            Transform transform{.kind = StreamOperator::reduce, .function = std::string(name.text)};
            while (reader_.accept(",")) transform.constants.push_back(further_argument());
            terms_.push_back({name.location, std::move(transform)});
        }
        reader_.expect(")");
    }

    std::int64_t further_argument() {
        if (reader_.peek().kind == TokenKind::name) {
            reader_.fail_expecting("a number or a string",
                                   ": for several columns write a record window, as in f(x, y : 30)");
        }
        return parse_constant(reader_, constants_);
    }

    Reader& reader_;
    std::vector<Value>& constants_;
    std::vector<std::string>& warnings_;
    StreamExpression terms_;
};

}  // namespace

Expression parse_expression(Reader& reader, std::vector<Value>& constants) {
    ScalarParser parser(reader, constants);
    parser.sum();
    return parser.result();
}

Expression parse_condition(Reader& reader, std::vector<Value>& constants) {
    ScalarParser parser(reader, constants);
    parser.condition();
    return parser.result();
}

StreamExpression parse_stream_expression(Reader& reader, std::vector<Value>& constants,
                                         std::vector<std::string>& warnings) {
    StreamParser parser(reader, constants, warnings);
    parser.join();
    return parser.result();
}

}  // namespace rabbet::stream::rql
