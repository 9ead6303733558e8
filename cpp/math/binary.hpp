// The functions of two arguments, in the form that evaluate.hpp describes.
#pragma once

#include <cfloat>
#include <cmath>
#include <numbers>

#include "math/evaluate.hpp"
#include "math/hypot.hpp"
#include "math/whole_power.hpp"

namespace rabbet::math::RABBET_ISA {

struct Atan2 {
    static constexpr double filler = 1;
    static constexpr double pi = std::numbers::pi;

    static double exact(double y, double x) { return ::atan2(y, x); }

    static Mask usual(Doubles y, Doubles x) {
        return between(abs(y), 0x1p-500, 0x1p500) & between(abs(x), 0x1p-500, 0x1p500);
    }

    static Draft draft(Doubles y, Doubles x) {
        Draft draft = doubting_near_misses(libmvec<Atan2>(abs(y), x), pi);
        draft.settle(equal(abs(y), abs(x)), select(less(x, 0), splat(3 * pi / 4), splat(pi / 4)));
        draft.value = times_sign(draft.value, y);
        return draft;
    }

    static Draft edge(Doubles y, Doubles x) {
        Draft draft = Draft::unknown();
        draft.settle(equal(x, 0), splat(pi / 2));
        draft.settle(equal(y, 0), select(all_clear(bits(x), sign_bit), splat(0), splat(pi)));
        draft.value = times_sign(draft.value, y);
        draft.settle(is_nan(x) | is_nan(y), splat(nan));
        return draft;
    }
};

// A power can be exact, and yet too long to look round, only if its exponent is short: a whole number
// or a multiple of 1/32 (3**32 is the highest power of two of an odd base that a double holds). Those
// exponents count as unusual.
struct Pow {
    static constexpr double filler = 0.7;

    static double exact(double x, double y) { return ::pow(x, y); }

    static Mask usual(Doubles x, Doubles y) { return in_domain(x, y) & ~is_short(y, 11); }

    static Draft draft(Doubles x, Doubles y) { return doubting_near_misses(libmvec<Pow>(x, y), 1); }

    static Draft edge(Doubles x, Doubles y) {
        const Mask whole = equal((abs(y) + 0x1p52) - 0x1p52, abs(y));
        const Mask multiplied = whole & less(abs(y), whole_power_limit);
        Draft result = Draft::unknown();
        if (any(multiplied)) result.take(multiplied, whole_power(x, select(multiplied, y, splat(0))));
        const Mask rest = in_domain(x, y) & is_short(y, 11) & ~multiplied;
        if (any(rest)) result.take(rest, short_power(rest, whole, x, y));
        if (!any(result.doubt)) return result;

        result.settle(is_nan(x) | is_nan(y) | (between(x, -inf, 0) & ~whole & less(abs(y), 0x1p52)),
                      splat(nan));
        result.settle(all_clear(bits(x), ~std::uint64_t{0}) & greater(y, 0), x);
        result.settle(equal(x, 1) | equal(y, 0), splat(1));
        return result;
    }

  private:
    static Mask in_domain(Doubles x, Doubles y) { return between(x, DBL_MIN, inf) & less(abs(y), 0x1p52); }

    // With a fractional exponent only a perfect square has an exact power. With a large whole one only
    // 2 does, but 10.0**k should match CPython's.
    static Draft short_power(Mask lanes, Mask whole, Doubles x, Doubles y) {
        x = select(lanes, x, splat(filler));
        const Doubles root = sqrt(x);
        const Mask half = equal(y, 0.5);
        Draft result{.value = root, .doubt = Mask{}};
        if (any(lanes & ~half)) {
            result = draft(x, select(lanes, y, splat(filler)));
            result.doubt =
                result.doubt | (whole & equal(x, 10)) | (~whole & is_short(root, 27) & ~equal(x, 1));
            result.settle(half, root);
        }
        return result;
    }
};

// The same arithmetic as `rounded_hypot`, so the same bits. It needs no libmvec.
struct Hypot {
    static constexpr double filler = 1;

    static double exact(double x, double y) { return rounded_hypot(x, y); }

    // A sum is within a factor of two of its larger term, and is NaN if either is.
    static Mask usual(Doubles x, Doubles y) {
        return between(abs(x) + abs(y), 2 * hypot_unscaled_min, hypot_unscaled_max);
    }

    static Draft draft(Doubles x, Doubles y) {
        const Mask swap = less(abs(x), abs(y));
        const Doubles big = select(swap, abs(y), abs(x));
        const Doubles small = select(swap, abs(x), abs(y));
        return {.value = corrected_norm(big, small, fma, sqrt), .doubt = Mask{}};
    }

    static Draft edge(Doubles x, Doubles y) {
        Draft draft = Draft::unknown();
        draft.settle(equal(x, 0) & equal(y, 0), splat(0));
        draft.settle(is_nan(x) | is_nan(y), splat(nan));
        draft.settle(equal(abs(x), inf) | equal(abs(y), inf), splat(inf));
        return draft;
    }
};

}  // namespace rabbet::math::RABBET_ISA
