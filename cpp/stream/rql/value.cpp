#include "stream/rql/value.hpp"

#include <charconv>
#include <cmath>
#include <string_view>
#include <utility>

namespace rabbet::stream {

std::optional<Rational> approximate(double number) {
    constexpr int max_terms = 12;
    constexpr double negligible = 1e-6;
    double rest = std::fabs(number);
    if (std::isnan(rest) || std::floor(rest) > INT32_MAX) return {};
    std::int64_t numerator = 1;
    std::int64_t denominator = 0;
    std::int64_t previous_numerator = 0;
    std::int64_t previous_denominator = 1;
    for (int terms = 0; terms < max_terms; ++terms) {
        const auto term = static_cast<std::int64_t>(rest);
        const std::int64_t next_numerator = term * numerator + previous_numerator;
        const std::int64_t next_denominator = term * denominator + previous_denominator;
        if (next_numerator > INT32_MAX || next_denominator > INT32_MAX) break;
        previous_numerator = std::exchange(numerator, next_numerator);
        previous_denominator = std::exchange(denominator, next_denominator);
        rest -= static_cast<double>(term);
        if (rest < negligible) break;
        rest = 1 / rest;
    }
    return Rational{static_cast<std::int32_t>(number < 0 ? -numerator : numerator),
                    static_cast<std::int32_t>(denominator)};
}

namespace rql {
namespace {

template <class Number>
std::optional<Number> parse(std::string_view digits) {
    Number number{};
    if (std::from_chars(digits.begin(), digits.end(), number).ec != std::errc{}) return {};
    return number;
}

// None if a part has more digits than int64.
std::optional<Fraction> exact_magnitude(const Literal& literal) {
    std::string numerator = "0" + literal.digits;
    std::string denominator = literal.denominator.empty() ? "1" : literal.denominator;
    if (const std::size_t point = numerator.find('.'); point != std::string::npos) {
        numerator.erase(numerator.find_last_not_of('0') + 1);
        numerator.erase(point, 1);
        denominator.append(numerator.size() - point, '0');
    }
    const auto top = parse<std::int64_t>(numerator);
    const auto bottom = parse<std::int64_t>(denominator);
    if (!top || !bottom || *bottom == 0) return {};
    return Fraction(*top, *bottom);
}

template <class Float>
std::optional<double> rounded_magnitude(const Literal& literal) {
    if (literal.denominator.empty()) return parse<Float>(literal.digits);
    const std::optional<Fraction> exact = exact_magnitude(literal);
    if (!exact) return {};
    return static_cast<Float>(static_cast<double>(exact->numerator()) /
                              static_cast<double>(exact->denominator()));
}

}  // namespace

FieldType Literal::natural_type() const {
    if (!denominator.empty()) return FieldType::rational;
    return digits.find('.') == std::string::npos ? FieldType::integer : FieldType::float32;
}

std::optional<Value> Literal::as(FieldType type) const {
    if (type == FieldType::float32 || type == FieldType::float64) {
        const std::optional<double> magnitude =
            type == FieldType::float32 ? rounded_magnitude<float>(*this) : rounded_magnitude<double>(*this);
        if (!magnitude) return {};
        return Value{type, negative ? -*magnitude : *magnitude};
    }
    const std::optional<Fraction> exact = exact_magnitude(*this);
    if (!exact) return {};
    const std::int64_t numerator = negative ? -exact->numerator() : exact->numerator();
    const bool fits = type == FieldType::uint ? std::in_range<std::uint32_t>(numerator)
                                              : std::in_range<std::int32_t>(numerator);
    if (!fits || exact->denominator() > (type == FieldType::rational ? INT32_MAX : 1)) return {};
    if (type != FieldType::rational) return Value{type, static_cast<double>(numerator)};
    return Value{
        type, 0, {static_cast<std::int32_t>(numerator), static_cast<std::int32_t>(exact->denominator())}};
}

std::string Literal::text() const {
    constexpr std::size_t most_shown = 60;
    const std::string whole = (negative ? "-" : "") + digits + (denominator.empty() ? "" : "/" + denominator);
    return whole.size() > most_shown ? whole.substr(0, most_shown) + "..." : whole;
}

}  // namespace rql
}  // namespace rabbet::stream
