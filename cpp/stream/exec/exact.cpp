#include "stream/exec/exact.hpp"

#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "stream/rql/value.hpp"

namespace rabbet::stream::exec::exact {
namespace {

// `function` returns an optional. With one operand, it gets that twice.
template <class In, class Function>
bool each_row(const Rows& rows, Function function) {
    const auto* left = reinterpret_cast<const In*>(rows.left.values);
    const auto* right = rows.right.values ? reinterpret_cast<const In*>(rows.right.values) : left;
    using Out = decltype(function(*left, *right))::value_type;
    bool any_failed = false;
    for (std::size_t i = 0; i < rows.count; ++i) {
        const std::optional<Out> result = function(left[i], right[i]);
        reinterpret_cast<Out*>(rows.out)[i] = result.value_or(Out{});
        rows.failed[i] = !result;
        any_failed = any_failed || !result;
    }
    return any_failed;
}

std::int64_t times(std::int32_t a, std::int32_t b) { return std::int64_t{a} * b; }

std::optional<Rational> reduced(std::int64_t numerator, std::int64_t denominator) {
    if (denominator == 0) return {};
    const std::int64_t divisor = std::gcd(numerator, denominator) * (denominator < 0 ? -1 : 1);
    numerator /= divisor;
    denominator /= divisor;
    if (!std::in_range<std::int32_t>(numerator) || denominator > INT32_MAX) return {};
    return Rational{static_cast<std::int32_t>(numerator), static_cast<std::int32_t>(denominator)};
}

std::optional<double> if_finite(double number) {
    return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

double to_double(Rational a) { return static_cast<double>(a.numerator) / a.denominator; }

// As pow gives it, which errs by less than 0.53 of the last place: it can differ from the rounded product
// only where the exact one lies near the middle between two doubles.
double square(double a) {
    const double product = a * a;
    const bool is_clear = product > 0x1p-900 && product + 1.0625 * std::fma(a, a, -product) == product;
    // With a literal 2 the compiler would multiply.
    const volatile double two = 2;
    return is_clear ? product : std::pow(a, two);
}

std::optional<Rational> raised(Rational base, Rational exponent) {
    if (exponent.denominator != 1 || exponent.numerator < 0) {
        return approximate(std::pow(to_double(base), to_double(exponent)));
    }
    // Powers of coprime parts are coprime, and pow is exact where the result fits.
    const double numerator = std::pow(base.numerator, exponent.numerator);
    const double denominator = std::pow(base.denominator, exponent.numerator);
    if (numerator < INT32_MIN || numerator > INT32_MAX || denominator > INT32_MAX) return {};
    return Rational{static_cast<std::int32_t>(numerator), static_cast<std::int32_t>(denominator)};
}

}  // namespace

bool add(const Rows& rows) {
    return each_row<Rational>(rows, [](Rational a, Rational b) {
        return reduced(times(a.numerator, b.denominator) + times(b.numerator, a.denominator),
                       times(a.denominator, b.denominator));
    });
}

bool subtract(const Rows& rows) {
    return each_row<Rational>(rows, [](Rational a, Rational b) {
        return reduced(times(a.numerator, b.denominator) - times(b.numerator, a.denominator),
                       times(a.denominator, b.denominator));
    });
}

bool multiply(const Rows& rows) {
    return each_row<Rational>(rows, [](Rational a, Rational b) {
        return reduced(times(a.numerator, b.numerator), times(a.denominator, b.denominator));
    });
}

bool divide(const Rows& rows) {
    return each_row<Rational>(rows, [](Rational a, Rational b) {
        return reduced(times(a.numerator, b.denominator), times(a.denominator, b.numerator));
    });
}

bool rational_power(const Rows& rows) { return each_row<Rational>(rows, raised); }

bool order(const Rows& rows) {
    return each_row<Rational>(rows, [](Rational a, Rational b) {
        const std::int64_t left = times(a.numerator, b.denominator);
        const std::int64_t right = times(b.numerator, a.denominator);
        return std::optional<std::int32_t>((left > right) - (left < right));
    });
}

bool tan(const Rows& rows) {
    return each_row<double>(rows, [](double a, double) { return std::optional(std::tan(a)); });
}

bool log(const Rows& rows) {
    return each_row<double>(rows, [](double a, double) { return std::optional(std::log(a)); });
}

bool log2(const Rows& rows) {
    return each_row<double>(rows, [](double a, double) { return std::optional(std::log2(a)); });
}

bool sin(const Rows& rows) {
    return each_row<double>(rows, [](double a, double) { return if_finite(std::sin(a)); });
}

bool cos(const Rows& rows) {
    return each_row<double>(rows, [](double a, double) { return if_finite(std::cos(a)); });
}

bool exp(const Rows& rows) {
    return each_row<double>(rows, [](double a, double) { return if_finite(std::exp(a)); });
}

bool power(const Rows& rows) {
    return each_row<double>(
        rows, [](double a, double b) { return if_finite(b == 2 ? square(a) : std::pow(a, b)); });
}

}  // namespace rabbet::stream::exec::exact
