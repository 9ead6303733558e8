// The loops that are compiled once for each instruction set. Every set gives the same bits.
//
// The linker keeps one copy of an inline function, and could hand a copy with AVX instructions to baseline
// code. So the files that define these loops call no inline function from outside, the standard library's
// included.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rabbet::stream::exec {

// The most rows that one call of a Loop takes.
inline constexpr std::size_t tile_rows = 1024;
// The window and text loops may read and write this many bytes past the end of any array.
inline constexpr std::size_t overrun_bytes = 256;

// A NULL row holds zero.
struct Argument {
    const std::byte* values = nullptr;
    const std::uint8_t* nulls = nullptr;  // absent if no row is NULL
    std::size_t width = 0;
    bool is_uniform = false;  // all rows are known to be equal
};

struct Rows {
    Argument left;
    Argument right;
    std::byte* out;  // overlaps neither argument
    std::size_t out_width;
    std::uint8_t* failed;
    std::size_t count;
};

// Computes a scalar operation. If a row has no result, it returns true, and has written all of `failed`.
using Loop = bool (*)(const Rows&);

struct ArithmeticLoops {
    Loop add, subtract, multiply, divide, negate, abs;
    Loop min, max;  // as WindowLoops::extreme orders floats
};

// Of values that take 4 or 8 bytes.
struct MaskLoops {
    void (*set)(void* values, const std::uint8_t* where, std::size_t count, const void* value);
    void (*copy)(void* values, const std::uint8_t* where, std::size_t count, const void* from);
};

struct ScalarLoops {
    ArithmeticLoops integer, rational, float32, float64;
    Loop fraction;  // the RATIONAL of two INTEGERs
    Loop byte_to_integer, integer_to_float, integer_to_double, uint_to_double, rational_to_float,
        rational_to_double, float_to_double, double_to_byte, double_to_integer, double_to_uint,
        double_to_float;
    Loop floor, ceil, round, trunc, sqrt;     // of DOUBLE
    Loop equal, not_equal, less, less_equal;  // of DOUBLE, giving INTEGER
    Loop is_null, logical_and, logical_or;    // these look at their arguments' NULLs
    MaskLoops mask_4, mask_8;
    void (*merge_flags)(std::uint8_t* flags, const std::uint8_t* more, std::size_t count);
    void (*intersect_flags)(std::uint8_t* flags, const std::uint8_t* others, std::size_t count);
};

// `count` rows, each from `width` values.
struct Windows {
    std::size_t width;
    std::byte* out;
    std::size_t count;
};

struct WindowLoops {
    // out[i] = columns[0][i] * weights[0] + columns[1][i] * weights[1] + ..., in that order. Integers wrap.
    // Without weights, the plain sum.
    void (*weighted_sum)(const std::byte* const* columns, const void* weights, const Windows&);
    // out[i] = the least or greatest of values[i .. i + width), leaving out NULLs. A NaN counts only where
    // nothing else does, and -0 is below 0. `scratch` has room for all the values.
    void (*extreme)(const Argument& values, bool greatest, std::byte* scratch, const Windows&);
};

struct ReducerLoops {
    WindowLoops integer, float32, float64;
    // out[i] = the wrapping sum of values[i .. i + width).
    void (*sliding_sum)(const std::int32_t* values, const Windows&);
    std::int32_t (*wrapping_total)(const std::int32_t* values, std::size_t count);
    std::uint32_t (*peak_magnitude)(const std::int32_t* values, std::size_t count);
    // keys[i] = the least of keys[i .. i + width), for i below count.
    void (*sliding_min)(std::int64_t* keys, std::size_t count, std::size_t width);
};

// Those of the widest set that the CPU has, or of the one that RABBET_STREAM_SIMD names if that is narrower.
const ScalarLoops& scalar_loops();
const ReducerLoops& reducer_loops();

namespace baseline {
extern const ScalarLoops scalars;
extern const ReducerLoops reducers;
}  // namespace baseline

namespace avx2 {
extern const ScalarLoops scalars;
extern const ReducerLoops reducers;
}  // namespace avx2

namespace avx512 {
extern const ScalarLoops scalars;
extern const ReducerLoops reducers;
}  // namespace avx512

}  // namespace rabbet::stream::exec
