// exp and log, also in the extra precision that pow needs between the two.
#pragma once

#include <cstdint>
#include <numbers>

#include "math/wide.hpp"

namespace rabbet::math::RABBET_ISA {

inline constexpr double exp_limit = 707;

// For |x.high| < exp_limit, and x.low so small that its square is negligible. Errs by less than half an
// ulp before its last rounding, so a result that a double can hold comes out exact.
inline Doubles wide_exp(const Wide& x) {
    // x = n * ln(2) + r + rest, where r is exact and |r| <= ln(2)/2.
    const Doubles shifted = fma(x.high, splat(std::numbers::log2e), splat(whole_shift));
    const Doubles n = shifted - whole_shift;
    const Doubles r = fma(n, splat(-std::numbers::ln2), x.high);
    const Doubles rest = fma(n, splat(-0x1.abc9e3b39803fp-56), x.low);

    // A Chebyshev fit of (exp(r) - 1 - r) / r**2.
    const Doubles curve =
        polynomial(r, 0x1.0000000000000p-1, 0x1.5555555555557p-3, 0x1.5555555555556p-5, 0x1.11111111100dcp-7,
                   0x1.6c16c16c162d5p-10, 0x1.a01a01abe78f9p-13, 0x1.a01a01a6d84aap-16, 0x1.71de0232f4775p-19,
                   0x1.27e4db653346ep-22, 0x1.af4de6a36d4fcp-26, 0x1.1f7301a8efa5cp-29);
    const Wide line = ordered_sum(splat(1), r);
    const Doubles bend = fma(r * r, curve, line.low);
    const Doubles unscaled = line.high + fma(rest, line.high + bend, bend);
    return from_bits(bits(unscaled) + (bits(shifted) << 52));
}

inline Doubles vector_exp(Doubles x) { return wide_exp({.high = x, .low = Doubles{}}); }

// ln(2) in two parts; the first is short enough that its product with any exponent is exact.
inline constexpr double ln2_high = 0x1.62e42fefa3800p-1;  // NOLINT(modernize-use-std-numbers)
inline constexpr double ln2_low = 0x1.ef35793c76730p-45;

// A positive normal number as 2**n * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
struct Binade {
    Doubles n;
    Doubles f;
};

inline Binade binade(Doubles x) {
    constexpr std::uint64_t start = bits(std::numbers::sqrt2 / 2);
    constexpr std::uint64_t fraction_field = (std::uint64_t{1} << 52) - 1;
    const Words moved = bits(x) + (bits(1.0) - start);
    return {.n = from_bits((moved >> 52) | bits(0x1p52)) - (0x1p52 + 1023),
            .f = from_bits((moved & fraction_field) + start) - 1};
}

// With s = f / (2 + f) and z = s*s, log(1 + f) = 2s + s*z * (2/3 + z * log_tail(z)). A Chebyshev fit.
inline Doubles log_tail(Doubles z) {
    return polynomial(z, 0x1.999999999999ap-2, 0x1.2492492492521p-2, 0x1.c71c71c6eaa18p-3,
                      0x1.745d177a95904p-3, 0x1.3b1395d249ed7p-3, 0x1.1118c7da4e209p-3, 0x1.df7ccb122450bp-4,
                      0x1.e02e59475f3c5p-4);
}

inline Doubles vector_log(Doubles x) {
    const auto [n, f] = binade(x);
    const Doubles s = f / (2 + f);
    const Doubles z = s * s;
    // 2s = f - h + s*h, which keeps the rounding of s out of the leading terms.
    const Doubles h = 0.5 * f * f;
    const Doubles series = fma(z, fma(z, log_tail(z), splat(2.0 / 3)), h);
    return fma(n, splat(ln2_high), f - (h - fma(s, series, n * ln2_low)));
}

// Good to about 64 bits.
inline Wide wide_log(Doubles x) {
    const auto [n, f] = binade(x);
    const Doubles inverse = 1 / (2 + f);
    const Doubles quotient = f * inverse;
    const Wide s{.high = quotient, .low = fma(-quotient, f, f - (quotient + quotient)) * inverse};
    const Wide z = s * s;
    Wide factor = ordered_sum(splat(2.0 / 3), z.high * log_tail(z.high));
    // The last term is what 2.0 / 3 lacks.
    factor.low = factor.low + fma(z.low, splat(2.0 / 5), splat(0x1.5555555555555p-55));
    const Wide series = s * z * factor;
    const Wide fraction = ordered_sum(s.high + s.high, series.high);
    const Wide total = ordered_sum(n * ln2_high, fraction.high);
    const Doubles rest = fma(n, splat(ln2_low), s.low + s.low) + series.low;
    return {.high = total.high, .low = total.low + (fraction.low + rest)};
}

}  // namespace rabbet::math::RABBET_ISA
