// Exact numbers: the value of a RATIONAL field, and the wider fraction that measures time.
#pragma once

#include <compare>
#include <cstdint>

namespace rabbet::stream {

// Laid out as on disk. A stored value is reduced, and its denominator is positive.
struct Rational {
    std::int32_t numerator = 0;
    std::int32_t denominator = 1;

    friend bool operator==(Rational, Rational) = default;
};

// Always reduced, with a positive denominator.
class Fraction {
  public:
    constexpr Fraction() = default;
    constexpr Fraction(std::int64_t whole) : numerator_(whole) {}  // NOLINT(*-explicit-constructor)
    // Like the operators below, throws std::overflow_error if the reduced result does not fit, and
    // std::domain_error if the denominator is 0.
    Fraction(__int128 numerator, __int128 denominator);

    constexpr std::int64_t numerator() const { return numerator_; }
    constexpr std::int64_t denominator() const { return denominator_; }
    std::int64_t floor() const;
    std::int64_t ceil() const;

    friend Fraction operator+(Fraction a, Fraction b);
    friend Fraction operator-(Fraction a, Fraction b);
    friend Fraction operator*(Fraction a, Fraction b);
    friend Fraction operator/(Fraction a, Fraction b);
    friend bool operator==(Fraction, Fraction) = default;
    friend std::strong_ordering operator<=>(Fraction a, Fraction b) {
        return __int128{a.numerator_} * b.denominator_ <=> __int128{b.numerator_} * a.denominator_;
    }

  private:
    std::int64_t numerator_ = 0;
    std::int64_t denominator_ = 1;
};

}  // namespace rabbet::stream
