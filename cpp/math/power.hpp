// pow, in the form that evaluate.hpp describes.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "math/evaluate.hpp"
#include "math/exponential.hpp"
#include "math/wide.hpp"

namespace rabbet::math::RABBET_ISA {

inline constexpr std::uint64_t whole_power_limit = 64;

// x**n for a whole n with |n| < whole_power_limit, by repeated squaring. It is quicker than exp and log,
// and precise enough to make 10.0**-3 equal 0.001. Doubts results so extreme that `low` may underflow.
inline Draft whole_power(Doubles x, Doubles n) {
    const Words count = bits(abs(n) + whole_shift);
    Wide square{.high = x, .low = Doubles{}};
    Wide product{.high = select(all_clear(count, 1), splat(1), x), .low = Doubles{}};
    for (std::uint64_t bit = 2; !all(all_clear(count, whole_power_limit - bit)); bit *= 2) {
        square = square * square;
        product = select(all_clear(count, bit), product, product * square);
    }
    Doubles value = product.high + product.low;
    if (any(less(n, 0))) value = select(less(n, 0), reciprocal(product), value);
    return {.value = value, .doubt = ~between(abs(value), 0x1p-900, 0x1p900)};
}

// Whole exponents and 1/2 count as unusual, since they have better ways.
struct Pow {
    static constexpr double filler = 0.7;

    static double exact(double x, double y) { return ::pow(x, y); }

    static Mask usual(Doubles x, Doubles y) {
        return between(x, DBL_MIN, inf) & less(abs(y), exponent_limit) & ~is_whole(y) & ~equal(y, 0.5);
    }

    static Draft draft(Doubles x, Doubles y) {
        const Wide exponent = wide_log(x) * y;
        Draft draft = doubting_near_misses(wide_exp(exponent), 1);
        const Mask in_range = less(abs(exponent.high), exp_limit);
        if (!all(in_range)) [[unlikely]] {
            draft.doubt = draft.doubt | ~in_range;
            draft.settle(greater(exponent.high, 711), splat(inf));
            draft.settle(less(exponent.high, -746), splat(0));
        }
        return draft;
    }

    static Draft edge(Doubles x, Doubles y) {
        const Mask moderate = less(abs(y), exponent_limit);
        const Mask whole = moderate & is_whole(y);
        const Mask small = whole & less(abs(y), whole_power_limit);
        // 10.0**k is left to libm, whose closer rounding nearly always gives the literal 1eK.
        const Mask large = whole & ~small & between(abs(x), DBL_MIN, inf) & ~equal(x, 10);
        const Mask root = equal(y, 0.5) & greater(x, 0);

        Draft result = Draft::unknown();
        if (any(small)) result.take(small, whole_power(x, select(small, y, splat(0))));
        if (any(root)) result.settle(root, sqrt(x));
        if (any(large)) {
            Draft power = draft(select(large, abs(x), splat(1)), y);
            power.value = times_sign(power.value, from_bits(bits(x) & (bits(y + whole_shift) << 63)));
            result.take(large, power);
        }
        if (!any(result.doubt)) return result;

        result.settle(is_nan(x) | is_nan(y) | (between(x, -inf, 0) & moderate & ~whole), splat(nan));
        result.settle(all_clear(bits(x), ~std::uint64_t{0}) & greater(y, 0), x);
        result.settle(equal(x, 1) | equal(y, 0), splat(1));
        return result;
    }

  private:
    static constexpr double exponent_limit = 0x1p51;  // for whole_shift

    static Mask is_whole(Doubles y) { return equal((y + whole_shift) - whole_shift, y); }
};

}  // namespace rabbet::math::RABBET_ISA
