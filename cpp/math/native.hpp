// One register of RABBET_LANES doubles: the only code that differs between AVX-512 and AVX2.
//
// The linker keeps one copy of an inline function, and could hand a copy with AVX instructions to
// baseline code. So whatever includes this file lives in RABBET_ISA, a namespace named for its build, and
// calls no inline function from outside it, the standard library's included.
#pragma once

#include <immintrin.h>

#include <cstdint>

namespace rabbet::math::RABBET_ISA::native {

inline constexpr unsigned every_lane = (1U << RABBET_LANES) - 1;

using Doubles [[gnu::vector_size(8 * RABBET_LANES)]] = double;
using Words [[gnu::vector_size(8 * RABBET_LANES)]] = std::uint64_t;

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

}  // namespace rabbet::math::RABBET_ISA::native
