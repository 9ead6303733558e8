// The vectors that the math is written in: bundles of RABBET_REGISTERS registers.
//
// A routine is one long chain of dependent instructions, which leaves most of the CPU idle. Each operation
// here acts on every register of a bundle in turn, so that several such chains advance side by side.
#pragma once

#include <cstdint>
#include <utility>

#include "math/native.hpp"

namespace rabbet::math::RABBET_ISA {

template <class Register>
struct Bundle {
    Register parts[RABBET_REGISTERS];
};

using Doubles = Bundle<native::Doubles>;
using Words = Bundle<native::Words>;
using Mask = Bundle<native::Mask>;

template <class T>
concept Bundled = requires(T x) { x.parts; };

// A scalar stands for itself in every lane.
template <int Index>
auto part(const auto& x) {
    if constexpr (Bundled<decltype(x)>) {
        return x.parts[Index];
    } else {
        return x;
    }
}

// The bundle of `operation`'s results for each register of the operands.
auto each(auto operation, const auto&... operands) {
    const auto at = [&]<int Index> { return operation(part<Index>(operands)...); };
    return [&]<int... Index>(std::integer_sequence<int, Index...>) {
        return Bundle<decltype(at.template operator()<0>())> { {at.template operator()<Index>()...} };
    }(std::make_integer_sequence<int, RABBET_REGISTERS>());
}

#define RABBET_LANEWISE(op)                                       \
    template <class A, class B>                                   \
        requires Bundled<A> || Bundled<B>                         \
    auto operator op(const A& a, const B& b) {                    \
        return each([](auto x, auto y) { return x op y; }, a, b); \
    }
RABBET_LANEWISE(+)
RABBET_LANEWISE(-)
RABBET_LANEWISE(*)
RABBET_LANEWISE(/)
RABBET_LANEWISE(&)
RABBET_LANEWISE(|)
RABBET_LANEWISE(^)
RABBET_LANEWISE(<<)
RABBET_LANEWISE(>>)
#undef RABBET_LANEWISE

inline Doubles operator-(Doubles a) {
    return each([](auto x) { return -x; }, a);
}
inline Mask operator~(Mask a) {
    return each([](auto x) { return ~x; }, a);
}

constexpr std::uint64_t bits(double x) { return __builtin_bit_cast(std::uint64_t, x); }
inline Words bits(Doubles x) { return each(native::bits, x); }
inline Doubles from_bits(Words x) { return each(native::from_bits, x); }

template <int Predicate>
Mask compare(Doubles a, Doubles b) {
    return each(native::compare<Predicate>, a, b);
}
inline Mask all_clear(Words a, std::uint64_t field) { return each(native::all_clear, a, field); }
inline Doubles select(Mask mask, Doubles yes, Doubles no) { return each(native::select, mask, yes, no); }
inline Doubles by_parity(Words n, double even, double odd) { return each(native::by_parity, n, even, odd); }
inline Doubles fma(Doubles a, Doubles b, Doubles c) { return each(native::fma, a, b, c); }
inline Doubles sqrt(Doubles x) { return each(native::sqrt, x); }
inline Doubles splat(double x) { return each(native::splat, x); }
inline Doubles splat(Doubles x) { return x; }

inline double lane(const Doubles& x, int index) {
    return x.parts[index / RABBET_LANES][index % RABBET_LANES];
}

// Writing one lane to memory and loading them all would stall, so the value is blended in.
inline void set_lane(Doubles& x, int index, double value) {
    native::Doubles indices{};
    for (int i = 0; i < RABBET_LANES; ++i) indices[i] = i;
    native::Doubles& owner = x.parts[index / RABBET_LANES];
    const native::Mask chosen = native::compare<_CMP_EQ_OQ>(indices, native::splat(index % RABBET_LANES));
    owner = native::select(chosen, native::splat(value), owner);
}

inline unsigned lane_set(Mask a) {
    unsigned lanes = 0;
#pragma GCC unroll 4
    for (int i = 0; i < RABBET_REGISTERS; ++i) lanes |= native::lane_set(a.parts[i]) << (i * RABBET_LANES);
    return lanes;
}

inline bool any(Mask a) {
    native::Mask merged{};
#pragma GCC unroll 4
    for (const native::Mask mask : a.parts) merged = merged | mask;
    return native::lane_set(merged) != 0;
}

inline bool all(Mask a) {
    native::Mask merged = ~native::Mask{};
#pragma GCC unroll 4
    for (const native::Mask mask : a.parts) merged = merged & mask;
    return native::lane_set(merged) == native::every_lane;
}

// All of these are false for NaN.
inline Mask less(Doubles a, Doubles b) { return compare<_CMP_LT_OQ>(a, b); }
inline Mask less(Doubles a, double b) { return less(a, splat(b)); }
inline Mask greater(Doubles a, double b) { return compare<_CMP_GT_OQ>(a, splat(b)); }
inline Mask equal(Doubles a, Doubles b) { return compare<_CMP_EQ_OQ>(a, b); }
inline Mask equal(Doubles a, double b) { return equal(a, splat(b)); }
inline Mask between(Doubles a, double low, double high) { return greater(a, low) & less(a, high); }

inline Mask is_nan(Doubles a) { return compare<_CMP_UNORD_Q>(a, a); }

inline constexpr std::uint64_t sign_bit = bits(-0.0);

inline Doubles abs(Doubles x) { return from_bits(bits(x) & ~sign_bit); }
// `x`, negated in the lanes where `sign` has its sign bit set.
inline Doubles times_sign(Doubles x, Doubles sign) { return from_bits(bits(x) ^ (bits(sign) & sign_bit)); }

// Adding this rounds a number below 2**51 to a whole one, and leaves that in the sum's low bits.
inline constexpr double whole_shift = 0x1.8p52;

// The terms c0 + c1*x + c2*x**2 + ..., taken in pairs to halve the chain of dependent operations.
inline Doubles paired_terms(Doubles /*x*/, auto c0) { return splat(c0); }
inline Doubles paired_terms(Doubles x, auto c0, auto c1, auto... rest) {
    const Doubles pair = fma(splat(c1), x, splat(c0));
    if constexpr (sizeof...(rest) == 0) {
        return pair;
    } else {
        return fma(paired_terms(x, rest...), x * x, pair);
    }
}

// c0 is added last and alone, so that only one rounding is of its size.
inline Doubles polynomial(Doubles x, auto c0, auto... rest) {
    return fma(paired_terms(x, rest...), x, splat(c0));
}

}  // namespace rabbet::math::RABBET_ISA
