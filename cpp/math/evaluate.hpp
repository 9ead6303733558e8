// How every vector function runs: a draft for all lanes at once, then scalar libm for those in doubt.
//
// A function is a type with these static members, each of one or two arguments:
//   usual   the lanes that `draft` handles
//   draft   the hot path
//   edge    the other lanes: NaN, infinities, overflow, arguments outside the domain
//   exact   the scalar function
// Each treats a lane by that lane's arguments alone. That is why equal inputs give equal bits.
#pragma once

#include <cstdint>

#include "math/lanes.hpp"

namespace rabbet::math::RABBET_ISA {

inline constexpr double inf = __builtin_inf();
inline constexpr double nan = __builtin_nan("");

struct Draft {
    Doubles value;
    Mask doubt;

    static Draft unknown() { return {.value = Doubles{}, .doubt = ~Mask{}}; }

    void settle(Mask lanes, Doubles known) {
        value = select(lanes, known, value);
        doubt = doubt & ~lanes;
    }

    void take(Mask lanes, const Draft& other) {
        value = select(lanes, other.value, value);
        doubt = (lanes & other.doubt) | (~lanes & doubt);
    }
};

// libmvec's version of F, set before F's address is given out.
template <class F>
inline void* libmvec_address = nullptr;

template <class F, class... Args>
Doubles libmvec(Args... args) {
    using Function = native::Doubles (*)(decltype(part<0>(args))...);
    return each(reinterpret_cast<Function>(libmvec_address<F>), args...);
}

// The results that people count on are round: whole numbers, 1/2, or pi times a power of two. They
// share their low 24 bits with an anchor, 1 or pi. A draft errs by a few ulp, so it can have missed a
// round result only where those bits come within 8 of the anchor's: one random lane in a million.
inline constexpr std::uint64_t anchor_field = (1U << 24U) - 1;
inline constexpr std::uint64_t anchor_reach = 8;

inline Mask on_anchor(Doubles y, double anchor) {
    return all_clear(bits(y) - (bits(anchor) & anchor_field), anchor_field);
}

inline Mask near_anchor(Doubles y, double anchor) {
    return all_clear(bits(y) + (anchor_reach - (bits(anchor) & anchor_field)),
                     anchor_field & -(2 * anchor_reach));
}

inline Draft doubting_near_misses(Doubles y, double anchor) {
    return {.value = y, .doubt = near_anchor(y, anchor) & ~on_anchor(y, anchor)};
}

template <class F, class... Args>
[[gnu::noinline]] Doubles recompute(unsigned lanes, Doubles value, Args... args) {
    for (; lanes != 0; lanes &= lanes - 1) {
        const int index = __builtin_ctz(lanes);
        set_lane(value, index, F::exact(lane(args, index)...));
    }
    return value;
}

// The lanes whose result the caller reads. With `first`, all lanes hold the same arguments.
enum class Wanted : std::uint8_t { first, every };

template <class F, Wanted Lanes, class... Args>
Doubles resolve(const Draft& draft, Args... args) {
    if (any(draft.doubt)) [[unlikely]]
        return recompute<F>(Lanes == Wanted::first ? 1 : lane_set(draft.doubt), draft.value, args...);
    return draft.value;
}

// libmvec gives each unusual lane to scalar libm, slowly, so it sees a harmless `F::filler` there.
template <class F, Wanted Lanes, class... Args>
[[gnu::noinline, gnu::flatten]] Doubles evaluate_unusual(Args... args) {
    const Mask usual = F::usual(args...);
    Draft draft = F::edge(args...);
    if (any(usual)) draft.take(usual, F::draft(select(usual, args, splat(F::filler))...));
    return resolve<F, Lanes>(draft, args...);
}

template <class F, Wanted Lanes, class... Args>
Doubles evaluate(Args... args) {
    if (!all(F::usual(args...))) [[unlikely]]
        return evaluate_unusual<F, Lanes>(args...);
    return resolve<F, Lanes>(F::draft(args...), args...);
}

// The entry points of routines.hpp. The first two are for a build with one register in a bundle.
template <class F, class... Args>
[[gnu::flatten]] double evaluate_single(Args... args) {
    return lane(evaluate<F, Wanted::first>(splat(args)...), 0);
}

template <class F, class... Args>
[[gnu::flatten]] native::Doubles evaluate_vector(Args... args) {
    return part<0>(evaluate<F, Wanted::every>(Doubles{args}...));
}

template <class F, class... Args>
[[gnu::flatten]] void evaluate_bundle(Doubles* result, const Args*... args) {
    *result = evaluate<F, Wanted::every>(*args...);
}

}  // namespace rabbet::math::RABBET_ISA
