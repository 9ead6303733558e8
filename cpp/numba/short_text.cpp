#include "numba/short_text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "numba/blocks.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace rabbet::numba::short_text {

#ifdef __x86_64__

// A user who chooses Numba's instruction sets gets none beyond the baseline here.
const std::int64_t capacity = []() noexcept -> std::int64_t {
    __builtin_cpu_init();
    const bool is_supported = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
                              __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("bmi2");
    const bool is_chosen = std::getenv("NUMBA_CPU_NAME") || std::getenv("NUMBA_CPU_FEATURES");
    return is_supported && !is_chosen ? std::int64_t{register_size} : -1;
}();

#define RABBET_AVX512 [[gnu::target("avx512bw,avx512vbmi,avx512vbmi2,bmi,bmi2,popcnt")]]

namespace {

using Bytes = std::uint64_t;  // bit i stands for byte i of a register
using Halves = Block<std::uint16_t, 32>;
using Words = Block<Point, 16>;

// These tables are indexed by half of a width.
constexpr std::array<Bytes, 3> lowest_bytes{~Bytes{0}, 0x5555555555555555, 0x1111111111111111};
constexpr std::array<Point, 3> in_each_unit{0x01010101, 0x00010001, 1};

struct Conversion {
    alignas(register_size) std::array<std::uint8_t, register_size> sources;
    Bytes kept;  // the others become zero
};

constexpr auto conversions = [] {
    std::array<std::array<Conversion, 3>, 3> table{};
    for (const unsigned from : {1, 2, 4}) {
        for (const unsigned to : {1, 2, 4}) {
            Conversion& conversion = table[from / 2][to / 2];
            for (unsigned at = 0; at < register_size; ++at) {
                conversion.sources[at] = at / to * from + at % to;
                conversion.kept |= Bytes{at % to < from} << at;
            }
        }
    }
    return table;
}();

RABBET_AVX512 Bytes first_bytes(std::size_t count) { return _bzhi_u64(~Bytes{0}, count); }
RABBET_AVX512 Bytes bytes_of(const Unicode& text) { return first_bytes(text.length * text.width); }
RABBET_AVX512 __m512i read(const Unicode& text) { return _mm512_maskz_loadu_epi8(bytes_of(text), text.data); }

RABBET_AVX512 __m512i repeated(Point unit, int width) {
    return _mm512_set1_epi32(static_cast<int>(unit * in_each_unit[width / 2]));
}

RABBET_AVX512 __m512i converted(__m512i units, int from, int to) {
    const Conversion& conversion = conversions[from / 2][to / 2];
    return _mm512_maskz_permutexvar_epi8(conversion.kept, _mm512_load_si512(&conversion.sources), units);
}

// The lowest byte of each code point that has all of its bytes among `bytes`.
RABBET_AVX512 Bytes whole_units(Bytes bytes, const Unicode& text) {
    bytes &= bytes >> std::min(text.width - 1, 1);
    bytes &= bytes >> (text.width / 4 * 2);
    return bytes & lowest_bytes[text.width / 2] & bytes_of(text);
}

RABBET_AVX512 Bytes equal_units(const Unicode& text, Point point) {
    return whole_units(_mm512_cmpeq_epi8_mask(read(text), repeated(point, text.width)), text);
}

RABBET_AVX512 Bytes at_least(__m512i bytes, std::uint8_t least) {
    return _mm512_cmpge_epu8_mask(bytes, repeated(least, 1));
}

// The first 32 of the chosen bytes.
RABBET_AVX512 Halves gathered(__m512i bytes, Bytes chosen) {
    return reinterpret_cast<Halves>(converted(_mm512_maskz_compress_epi8(chosen, bytes), 1, 2));
}

template <class Vector>
RABBET_AVX512 bool any(Vector flags) {
    return at_least(reinterpret_cast<__m512i>(flags), 1) != 0;
}

}  // namespace

RABBET_AVX512 void convert(const Unicode& text, void* target, int width) {
    _mm512_mask_storeu_epi8(target, first_bytes(text.length * width),
                            converted(read(text), text.width, width));
}

RABBET_AVX512 bool is_ascii(std::string_view bytes) {
    return _mm512_movepi8_mask(_mm512_maskz_loadu_epi8(first_bytes(bytes.size()), bytes.data())) == 0;
}

RABBET_AVX512 Point magnitude(const Unicode& text) {
    const __m512i units = read(text);
    const Bytes used = _mm512_test_epi8_mask(units, units);
    const Bytes lowest = lowest_bytes[text.width / 2];
    const Bytes above_lowest = used & ~lowest;
    return (Point{_mm512_movepi8_mask(units) != 0} << 7) | (Point{above_lowest != 0} << 8) |
           (Point{(above_lowest & ~(lowest << 1)) != 0} << 16);
}

RABBET_AVX512 Positions positions_of(const Unicode& text, Point point) {
    if (std::uint64_t{point} >> (8 * text.width) != 0) return 0;
    return _pext_u64(equal_units(text, point), lowest_bytes[text.width / 2]);
}

RABBET_AVX512 void replace(const Unicode& text, Point old, Point with, void* target) {
    const __m512i replaced = _mm512_mask_blend_epi8(equal_units(text, old), read(text), repeated(with, 1));
    _mm512_mask_storeu_epi8(target, bytes_of(text), replaced);
}

RABBET_AVX512 Positions flip_ascii(const Unicode& text, std::uint8_t first, void* target) {
    const __m512i units = read(text);
    const Bytes ascii = whole_units(_mm512_testn_epi8_mask(units, ~repeated(0x7F, text.width)), text);
    const Bytes letters = ascii & at_least(units, first) & ~at_least(units, first + 26);
    const __m512i flipped = units ^ _mm512_maskz_set1_epi8(letters, 0x20);
    _mm512_mask_storeu_epi8(target, bytes_of(text), flipped);
    return _pext_u64(~ascii & bytes_of(text), lowest_bytes[text.width / 2]);
}

RABBET_AVX512 bool decode(std::string_view bytes, void* target, Unicode& text) {
    const Bytes present = first_bytes(bytes.size());
    const __m512i source = _mm512_maskz_loadu_epi8(present, bytes.data());
    const Bytes long_leads = at_least(source, 0xC0);
    const Bytes longer_leads = at_least(source, 0xE0);
    const Bytes continuations = at_least(source, 0x80) & ~long_leads;
    const Bytes leads = present & ~continuations;
    const Bytes cut_off = (long_leads >> 63) | (longer_leads >> 62);
    if (continuations != ((long_leads << 1) | (longer_leads << 2)) || cut_off != 0) return false;
    if (at_least(source, 0xF0) != 0 || std::popcount(leads) > 32) return false;

    const Halves lead = gathered(source, leads);
    const Halves two = (lead << 6) | (gathered(source, leads << 1) & 0x3F);
    const Halves three = (two << 6) | (gathered(source, leads << 2) & 0x3F);
    const Halves several = lead < 0xE0 ? two & 0x7FF : three;
    const Halves points = lead < 0x80 ? lead : several;
    const auto is_overlong = ((lead >= 0x80) & (points < 0x80)) | ((lead >= 0xE0) & (points < 0x800));
    if (any(is_overlong | (points >> 11 == 0xD800 >> 11))) return false;

    text.length = std::popcount(leads);
    text.width = at_least(source, 0xC4) != 0 ? 2 : 1;
    _mm512_storeu_si512(target, converted(reinterpret_cast<__m512i>(points), 2, text.width));
    return true;
}

RABBET_AVX512 char* encode(const Unicode& text, char* target) {
    constexpr std::int64_t group = register_size / sizeof(Point);
    const Bytes firsts = lowest_bytes[sizeof(Point) / 2];
    // Two groups at least, which hold most texts; an empty one costs less than a mispredicted exit.
    for (std::int64_t at = 0; at < std::max(text.length, 2 * group); at += group) {
        const std::int64_t count = std::clamp<std::int64_t>(text.length - at, 0, group);
        const char* source = static_cast<const char*>(text.data) + std::min(at, text.length) * text.width;
        const __m512i units = _mm512_maskz_loadu_epi8(first_bytes(count * text.width), source);
        const auto points = reinterpret_cast<Words>(converted(units, text.width, sizeof(Point)));
        if (any(points >> 11 == 0xD800 >> 11)) return nullptr;

        Words tails = 0x80 | (points & 0x3F);
        Words sequences = points < 0x80 ? points : 0xC0 | (points >> 6) | (tails << 8);
        tails = 0x80 | ((points >> 6) & 0x3F) | (tails << 8);
        sequences = points < 0x800 ? sequences : 0xE0 | (points >> 12) | (tails << 8);
        tails = 0x80 | ((points >> 12) & 0x3F) | (tails << 8);
        sequences = points < 0x10000 ? sequences : 0xF0 | (points >> 18) | (tails << 8);

        const auto padded = reinterpret_cast<__m512i>(sequences);
        const Bytes used = (_mm512_movepi8_mask(padded) | firsts) & first_bytes(count * sizeof(Point));
        _mm512_storeu_si512(target, _mm512_maskz_compress_epi8(used, padded));
        target += std::popcount(used);
    }
    return target;
}

#else

// No text fits, so nothing calls these.
const std::int64_t capacity = -1;
void convert(const Unicode&, void*, int) { std::abort(); }
bool is_ascii(std::string_view) { std::abort(); }
Point magnitude(const Unicode&) { std::abort(); }
Positions positions_of(const Unicode&, Point) { std::abort(); }
void replace(const Unicode&, Point, Point, void*) { std::abort(); }
Positions flip_ascii(const Unicode&, std::uint8_t, void*) { std::abort(); }
bool decode(std::string_view, void*, Unicode&) { std::abort(); }
char* encode(const Unicode&, char*) { std::abort(); }

#endif

}  // namespace rabbet::numba::short_text
