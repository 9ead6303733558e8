// Text that fits one AVX-512 register. Lengths and widths differ from row to row, so loops over them are
// mispredicted; masks need none. Longer text, and other processors, take the general code of each caller.
//
// Nothing outside the code points is read or written, unless a function says so.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "numba/characters.hpp"
#include "numba/layout.hpp"

namespace rabbet::numba::short_text {

inline constexpr std::size_t register_size = 64;

// The size of a register, or -1 where the functions below must not run.
extern const std::int64_t capacity;

inline bool fits(std::int64_t length, int width) { return length * width <= capacity; }
inline bool fits(const Unicode& text) { return fits(text.length, text.width); }

// Bit i stands for code point i.
using Positions = std::uint64_t;

// The text must also fit at the new width. It may overlap the target.
void convert(const Unicode& text, void* target, int width);

bool is_ascii(std::string_view bytes);

// A code point that needs the same form as the text's largest one.
Point magnitude(const Unicode& text);

Positions positions_of(const Unicode& text, Point point);

// `old` and `with` are ASCII, or the text is a bytes.
void replace(const Unicode& text, Point old, Point with, void* target);

// Flips the case of the 26 letters from `first` on, and returns the code points beyond ASCII.
Positions flip_ascii(const Unicode& text, std::uint8_t first, void* target);

// Reads UTF-8 into a whole register at `target`, and sets the length and the width of `text`. False
// for bytes that are malformed, or that hold more than 32 code points or one beyond U+FFFF.
bool decode(std::string_view bytes, void* target, Unicode& text);

// Writes UTF-8 and up to a register of garbage, and returns its end. Null for a surrogate.
char* encode(const Unicode& text, char* target);

}  // namespace rabbet::numba::short_text
