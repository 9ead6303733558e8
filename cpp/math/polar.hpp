// atan2 and hypot, in the form that evaluate.hpp describes.
#pragma once

#include <cmath>
#include <numbers>

#include "math/evaluate.hpp"
#include "math/hypot.hpp"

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
        return {.value = corrected_norm(big, small), .doubt = Mask{}};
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
