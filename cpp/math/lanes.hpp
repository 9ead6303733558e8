// Vectors of RABBET_LANES doubles: the only code that differs between AVX-512 and AVX2.
//
// The linker keeps one copy of an inline function, and could hand a copy with AVX instructions to
// baseline code. So whatever includes this file lives in a namespace named for its width, and calls no
// inline function from outside it, the standard library's included.
#pragma once

#include <immintrin.h>

#include <cstdint>

#if RABBET_LANES == 8
#define RABBET_ISA avx512
#else
#define RABBET_ISA avx2
#endif

namespace rabbet::math::RABBET_ISA {

inline constexpr unsigned every_lane = (1U << RABBET_LANES) - 1;

using Doubles [[gnu::vector_size(8 * RABBET_LANES)]] = double;
using Words [[gnu::vector_size(8 * RABBET_LANES)]] = std::uint64_t;

constexpr std::uint64_t bits(double x) { return __builtin_bit_cast(std::uint64_t, x); }
inline Words bits(Doubles x) { return reinterpret_cast<Words>(x); }
inline Doubles from_bits(Words x) { return reinterpret_cast<Doubles>(x); }

// GCC's own vector comparisons move every AVX-512 mask through a vector register, hence the intrinsics.
// A `maskz` form with every lane set is the plain instruction, whose intrinsic trips -Wuninitialized.
#if RABBET_LANES == 8

struct Mask {
    __mmask8 raw;
};

inline Mask operator&(Mask a, Mask b) { return {static_cast<__mmask8>(a.raw & b.raw)}; }
inline Mask operator|(Mask a, Mask b) { return {static_cast<__mmask8>(a.raw | b.raw)}; }
inline Mask operator~(Mask a) { return {static_cast<__mmask8>(~a.raw)}; }
inline unsigned lane_set(Mask a) { return a.raw; }

template <int Predicate>
Mask compare(Doubles a, Doubles b) {
    return {_mm512_cmp_pd_mask(a, b, Predicate)};
}
inline Mask all_clear(Words a, std::uint64_t field) {
    return {
        _mm512_testn_epi64_mask(reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(Words{} + field))};
}
inline Doubles select(Mask mask, Doubles yes, Doubles no) { return _mm512_mask_blend_pd(mask.raw, no, yes); }

inline Doubles by_parity(Words n, double even, double odd) {
    return _mm512_maskz_permutevar_pd(every_lane, Doubles{even, odd, even, odd, even, odd, even, odd},
                                      reinterpret_cast<__m512i>(n + n));
}

inline Doubles splat(double x) { return _mm512_set1_pd(x); }
inline Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
inline Doubles sqrt(Doubles x) { return _mm512_maskz_sqrt_pd(every_lane, x); }

#else

struct Mask {
    Words raw;
};

inline Mask operator&(Mask a, Mask b) { return {a.raw & b.raw}; }
inline Mask operator|(Mask a, Mask b) { return {a.raw | b.raw}; }
inline Mask operator~(Mask a) { return {~a.raw}; }
inline unsigned lane_set(Mask a) { return _mm256_movemask_pd(from_bits(a.raw)); }

template <int Predicate>
Mask compare(Doubles a, Doubles b) {
    return {bits(_mm256_cmp_pd(a, b, Predicate))};
}
inline Mask all_clear(Words a, std::uint64_t field) { return {reinterpret_cast<Words>((a & field) == 0)}; }
inline Doubles select(Mask mask, Doubles yes, Doubles no) {
    return _mm256_blendv_pd(no, yes, from_bits(mask.raw));
}

inline Doubles by_parity(Words n, double even, double odd) {
    return _mm256_permutevar_pd(Doubles{even, odd, even, odd}, reinterpret_cast<__m256i>(n + n));
}

inline Doubles splat(double x) { return _mm256_set1_pd(x); }
inline Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
inline Doubles sqrt(Doubles x) { return _mm256_sqrt_pd(x); }

#endif

inline Doubles splat(Doubles x) { return x; }

inline bool any(Mask a) { return lane_set(a) != 0; }
inline bool all(Mask a) { return lane_set(a) == every_lane; }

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
