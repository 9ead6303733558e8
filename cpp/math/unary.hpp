// The functions of one argument: a rule for each, and the code that follows a rule.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "math/evaluate.hpp"
#include "math/exponential.hpp"
#include "math/sine.hpp"

namespace rabbet::math::RABBET_ISA {

enum class Symmetry : std::uint8_t { none, odd, even };

// For a function that hits its round results and keeps its bounds unaided.
inline constexpr double no_anchor = 0;

// Where a function's domain ends or its value stops changing.
struct Limit {
    double at = nan;
    double value = nan;
    double beyond = value;
};

// The rule of a symmetric function describes only x >= 0.
struct Rule {
    double (*exact)(double);
    Doubles (*own)(Doubles) = nullptr;  // replaces libmvec's
    Symmetry symmetry = Symmetry::none;
    bool folded = false;  // computed on |x|, because the vector code is not symmetric by itself
    // The open interval that vector code handles. From there to a limit, scalar libm does.
    double low = -inf;
    double high = inf;
    Limit lower = {};
    Limit upper = {};
    double identity_below = 0;  // f(x) rounds to x for smaller |x|; set where libmvec's does not
    double anchor = 1;          // see evaluate.hpp
};

namespace rules {

using enum Symmetry;
using std::numbers::pi;

inline constexpr double tiny = 0x1p-27;
inline constexpr Limit unbounded{.at = inf, .value = inf};
inline constexpr Limit overflow{.at = 711, .value = inf};
inline constexpr Limit log_pole{.at = 0, .value = -inf, .beyond = nan};

// clang-format off
inline constexpr Rule
    sin{.exact = ::sin, .own = shifted_sine<0>, .symmetry = odd, .folded = true, .high = sine_limit,
        .anchor = no_anchor},
    cos{.exact = ::cos, .own = shifted_sine<1>, .symmetry = even, .folded = true, .high = sine_limit,
        .anchor = no_anchor},
    tan{.exact = ::tan, .symmetry = odd, .folded = true},
    asin{.exact = ::asin, .symmetry = odd, .high = 1, .upper = {.at = 1, .value = pi / 2, .beyond = nan},
         .anchor = no_anchor},
    acos{.exact = ::acos, .low = -1, .high = 1, .lower = {.at = -1, .value = pi, .beyond = nan},
         .upper = {.at = 1, .value = 0, .beyond = nan}, .anchor = no_anchor},
    atan{.exact = ::atan, .symmetry = odd, .upper = {.at = inf, .value = pi / 2}, .anchor = pi},
    sinh{.exact = ::sinh, .symmetry = odd, .high = 707, .upper = overflow, .identity_below = tiny},
    cosh{.exact = ::cosh, .symmetry = even, .high = 707, .upper = overflow},
    tanh{.exact = ::tanh, .symmetry = odd, .high = 19.1, .upper = {.at = 19.1, .value = 1},
         .identity_below = tiny},
    asinh{.exact = ::asinh, .symmetry = odd, .upper = unbounded, .identity_below = tiny},
    acosh{.exact = ::acosh, .low = 1, .lower = {.at = 1, .value = 0, .beyond = nan}, .upper = unbounded},
    atanh{.exact = ::atanh, .symmetry = odd, .high = 1, .upper = {.at = 1, .value = inf, .beyond = nan},
          .identity_below = tiny},
    exp{.exact = ::exp, .own = vector_exp, .low = -exp_limit, .high = exp_limit,
        .lower = {.at = -746, .value = 0}, .upper = overflow, .anchor = no_anchor},
    exp2{.exact = ::exp2, .low = -1020, .high = 1020, .lower = {.at = -1076, .value = 0},
         .upper = {.at = 1024, .value = inf}},
    expm1{.exact = ::expm1, .low = -707, .high = 707, .lower = {.at = -707, .value = -1}, .upper = overflow},
    log{.exact = ::log, .own = vector_log, .low = DBL_MIN, .lower = log_pole, .upper = unbounded,
        .anchor = no_anchor},
    log2{.exact = ::log2, .low = DBL_MIN, .lower = log_pole, .upper = unbounded},
    log10{.exact = ::log10, .low = DBL_MIN, .lower = log_pole, .upper = unbounded},
    log1p{.exact = ::log1p, .low = -1, .lower = {.at = -1, .value = -inf, .beyond = nan}, .upper = unbounded},
    cbrt{.exact = ::cbrt, .symmetry = odd, .low = DBL_MIN, .lower = {.at = 0, .value = 0}, .upper = unbounded},
    erf{.exact = ::erf, .symmetry = odd, .upper = {.at = inf, .value = 1}},
    erfc{.exact = ::erfc, .high = 26.5, .lower = {.at = -inf, .value = 2}, .upper = {.at = 27.3, .value = 0}};
// clang-format on

}  // namespace rules

// NOLINTBEGIN(readability-redundant-parentheses): fires on each use of a reference template parameter

// Turns the result `y` for the argument `x` into a draft. Specialized where near misses are not all.
template <const Rule& R>
Draft review(Doubles /*x*/, Doubles y) {
    if constexpr (R.anchor == no_anchor) return {.value = y, .doubt = Mask{}};
    return doubting_near_misses(y, R.anchor);
}

// floor(log2(2**k - 1)) and floor(log10(10**k - 1)) count digits, so a whole result is in doubt too.
template <>
inline Draft review<rules::log2>(Doubles x, Doubles y) {
    return {.value = y,
            .doubt = near_anchor(y, 1) & ~(on_anchor(y, 1) & all_clear(bits(x) << 12, ~std::uint64_t{0}))};
}

template <>
inline Draft review<rules::log10>(Doubles x, Doubles y) {
    return {.value = y, .doubt = near_anchor(y, 1) & ~equal(x, 1)};
}

// Scalar libm misses exact cube roots too, so try the nearest round number instead.
template <>
inline Draft review<rules::cbrt>(Doubles x, Doubles y) {
    const Doubles round = from_bits((bits(y) + anchor_reach) & ~anchor_field);
    return {.value = select(equal(round * round * round, x), round, y), .doubt = Mask{}};
}

template <const Rule& R>
struct Unary {
    static constexpr double filler = R.low < 0.75 ? 0.75 : 1.75;

    static double exact(double x) { return R.exact(x); }

    static Mask usual(Doubles x) {
        if constexpr (R.low == -R.high || (R.symmetry != Symmetry::none && R.low < 0))
            return less(abs(x), R.high);
        return between(fold(x), R.low, R.high);
    }

    static Draft draft(Doubles x) {
        Draft draft = review<R>(x, estimate(x));
        if constexpr (R.identity_below > 0) draft.settle(less(abs(x), R.identity_below), x);
        return draft;
    }

    static Draft edge(Doubles x) {
        Draft draft = Draft::unknown();
        if constexpr (!__builtin_isnan(R.lower.at)) {
            draft.settle(equal(fold(x), R.lower.at), splat(R.lower.value));
            draft.settle(less(fold(x), R.lower.at), splat(R.lower.beyond));
        }
        if constexpr (!__builtin_isnan(R.upper.at)) {
            draft.settle(equal(fold(x), R.upper.at), splat(R.upper.value));
            draft.settle(greater(fold(x), R.upper.at), splat(R.upper.beyond));
        }
        draft.value = unfold(draft.value, x);
        draft.settle(is_nan(x), x);
        return draft;
    }

  private:
    static Doubles estimate(Doubles x) {
        const Doubles argument = R.folded ? fold(x) : x;
        const Doubles y = R.own != nullptr ? R.own(argument) : libmvec<Unary>(argument);
        return R.folded ? unfold(y, x) : y;
    }

    static Doubles fold(Doubles x) { return R.symmetry == Symmetry::none ? x : abs(x); }
    static Doubles unfold(Doubles y, Doubles x) { return R.symmetry == Symmetry::odd ? times_sign(y, x) : y; }
};

// NOLINTEND(readability-redundant-parentheses)

}  // namespace rabbet::math::RABBET_ISA
