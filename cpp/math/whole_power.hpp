// x**n for a small whole n, by repeated squaring in twice the precision of a double. The result is
// exact if a double can hold it, and a negative base costs no more than a positive one.
#pragma once

#include <cstdint>

#include "math/evaluate.hpp"

namespace rabbet::math::RABBET_ISA {

inline constexpr double whole_power_limit = 64;

// The unevaluated sum high + low.
struct Wide {
    Doubles high;
    Doubles low;
};

inline Wide operator*(const Wide& a, const Wide& b) {
    const Doubles high = a.high * b.high;
    return {.high = high, .low = fma(a.low, b.high, fma(a.high, b.low, fma(a.high, b.high, -high)))};
}

inline Wide select(Mask mask, const Wide& yes, const Wide& no) {
    return {.high = select(mask, yes.high, no.high), .low = select(mask, yes.low, no.low)};
}

inline Doubles reciprocal(const Wide& a) {
    const Doubles guess = 1.0 / a.high;
    return fma(guess, fma(-guess, a.low, fma(-guess, a.high, splat(1))), guess);
}

// `n` is whole, and |n| < whole_power_limit. Doubts a result so extreme that `low` may have underflowed.
inline Draft whole_power(Doubles x, Doubles n) {
    const Words count = bits(abs(n) + 0x1p52);  // |n|, as an integer in the low bits
    constexpr auto count_field = static_cast<std::uint64_t>(whole_power_limit) - 1;
    Wide square{.high = x, .low = Doubles{}};
    Wide product{.high = select(all_clear(count, 1), splat(1), x), .low = Doubles{}};
    for (std::uint64_t bit = 2; !all(all_clear(count, count_field & -bit)); bit *= 2) {
        square = square * square;
        product = select(all_clear(count, bit), product, product * square);
    }
    Doubles value = product.high + product.low;
    if (any(less(n, 0))) value = select(less(n, 0), reciprocal(product), value);
    return {.value = value, .doubt = ~between(abs(value), 0x1p-900, 0x1p900)};
}

}  // namespace rabbet::math::RABBET_ISA
