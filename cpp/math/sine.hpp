// sin and cos, for 0 <= x < sine_limit.
#pragma once

#include <numbers>

#include "math/lanes.hpp"

namespace rabbet::math::RABBET_ISA {

inline constexpr double sine_limit = 0x1p40;

// sin(x + QuarterTurns * pi/2). With x = n * pi/2 + r and |r| <= pi/4, that is sin(r) or cos(r), give or
// take the sign. Either is its leading term less a correction, so neither can exceed 1.
template <int QuarterTurns>
Doubles shifted_sine(Doubles x) {
    const Doubles shifted = fma(x, splat(2 / std::numbers::pi), splat(whole_shift + QuarterTurns));
    const Doubles n = shifted - (whole_shift + QuarterTurns);
    Doubles r = fma(n, splat(-0x1.921fb54442d18p+0), x);  // pi/2 in three parts
    r = fma(n, splat(-0x1.1a62633145c07p-54), r);
    r = fma(n, splat(0x1.f1976b7ed8fbcp-110), r);

    // Chebyshev fits of (sin(r)/r - 1) / z and (cos(r) - 1) / z, for z = r*r up to 0.786**2.
    const Words quadrant = bits(shifted);
    const auto term = [=](double of_sine, double of_cosine) {
        return by_parity(quadrant, of_sine, of_cosine);
    };
    const Doubles z = r * r;
    const Doubles correction = polynomial(z, term(-0x1.5555555555555p-3, -0x1.0000000000000p-1),
                                          term(0x1.1111111111110p-7, 0x1.5555555555551p-5),
                                          term(-0x1.a01a01a01992ap-13, -0x1.6c16c16c15d5cp-10),
                                          term(0x1.71de3a545ef0dp-19, 0x1.a01a019dddb46p-16),
                                          term(-0x1.ae64540feaf6dp-26, -0x1.27e4f8e19b880p-22),
                                          term(0x1.61217cc913f00p-33, 0x1.1eea7cbf959b2p-29),
                                          term(-0x1.ab167f4fb1867p-41, -0x1.8ff86a8ccbdf7p-37));
    const Doubles leading = select(all_clear(quadrant, 1), r, splat(1));
    return times_sign(fma(leading * z, correction, leading), from_bits(quadrant << 62));
}

}  // namespace rabbet::math::RABBET_ISA
