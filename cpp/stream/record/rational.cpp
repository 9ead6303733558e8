#include "stream/record/rational.hpp"

#include <numeric>
#include <stdexcept>
#include <utility>

namespace rabbet::stream {
namespace {

using Wide = __int128;

bool fits(Wide value) { return value >= -INT64_MAX && value <= INT64_MAX; }

Wide common_divisor(Wide a, Wide b) {
    while (b != 0 && !(fits(a) && fits(b))) a = std::exchange(b, a % b);
    if (b == 0) return a < 0 ? -a : a;
    return std::gcd(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b));
}

}  // namespace

Fraction::Fraction(Wide numerator, Wide denominator) {
    if (denominator == 0) throw std::domain_error("a fraction has the denominator 0");
    const Wide divisor = common_divisor(numerator, denominator) * (denominator < 0 ? -1 : 1);
    numerator /= divisor;
    denominator /= divisor;
    if (!fits(numerator) || !fits(denominator)) throw std::overflow_error("a fraction exceeds 64 bits");
    numerator_ = static_cast<std::int64_t>(numerator);
    denominator_ = static_cast<std::int64_t>(denominator);
}

std::int64_t Fraction::floor() const {
    return numerator_ / denominator_ - (numerator_ % denominator_ < 0 ? 1 : 0);
}

std::int64_t Fraction::ceil() const {
    return numerator_ / denominator_ + (numerator_ % denominator_ > 0 ? 1 : 0);
}

Fraction operator+(Fraction a, Fraction b) {
    return {Wide{a.numerator_} * b.denominator_ + Wide{b.numerator_} * a.denominator_,
            Wide{a.denominator_} * b.denominator_};
}

Fraction operator-(Fraction a, Fraction b) {
    return {Wide{a.numerator_} * b.denominator_ - Wide{b.numerator_} * a.denominator_,
            Wide{a.denominator_} * b.denominator_};
}

Fraction operator*(Fraction a, Fraction b) {
    return {Wide{a.numerator_} * b.numerator_, Wide{a.denominator_} * b.denominator_};
}

Fraction operator/(Fraction a, Fraction b) {
    return {Wide{a.numerator_} * b.denominator_, Wide{a.denominator_} * b.numerator_};
}

}  // namespace rabbet::stream
