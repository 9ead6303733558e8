// Arithmetic in about twice the precision of a double.
#pragma once

#include "math/lanes.hpp"

namespace rabbet::math::RABBET_ISA {

// The unevaluated sum high + low.
struct Wide {
    Doubles high;
    Doubles low;
};

// Exact if |big| >= |small|, or big is 0.
inline Wide ordered_sum(Doubles big, Doubles small) {
    const Doubles high = big + small;
    return {.high = high, .low = (big - high) + small};
}

inline Wide operator*(const Wide& a, Doubles b) {
    const Doubles high = a.high * b;
    return {.high = high, .low = fma(a.low, b, fma(a.high, b, -high))};
}

inline Wide operator*(const Wide& a, const Wide& b) {
    const Wide product = a * b.high;
    return {.high = product.high, .low = fma(a.high, b.low, product.low)};
}

inline Doubles reciprocal(const Wide& a) {
    const Doubles guess = 1 / a.high;
    return fma(guess, fma(-guess, a.low, fma(-guess, a.high, splat(1))), guess);
}

inline Wide select(Mask mask, const Wide& yes, const Wide& no) {
    return {.high = select(mask, yes.high, no.high), .low = select(mask, yes.low, no.low)};
}

}  // namespace rabbet::math::RABBET_ISA
