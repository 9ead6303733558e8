// What Python knows about each character and each byte. characters.py writes the tables.
#pragma once

#include <algorithm>
#include <cstdint>

namespace rabbet::numba {

using Point = std::uint32_t;

enum Trait : std::uint16_t {
    alphabetic = 1 << 0,
    digit = 1 << 1,
    space = 1 << 2,
    lowercase = 1 << 3,
    uppercase = 1 << 4,
    titlecase = 1 << 5,
    line_break = 1 << 6,
    printable = 1 << 7,
    decimal = 1 << 8,
    numeric = 1 << 9,
    starts_identifier = 1 << 10,
    continues_identifier = 1 << 11,
    case_ignorable = 1 << 12,
    cased = lowercase | uppercase | titlecase,
    alphanumeric = alphabetic | digit | decimal | numeric,
};

enum Case : std::uint8_t { lower, upper, title, folded };

struct Character {
    struct Mapping {
        std::int32_t offset;  // to the first code point
        Point rest[2];        // zero where there are no more
    };

    std::uint16_t traits;
    std::int16_t decimal_value;  // or -1
    Mapping cases[4];

    [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
};

extern const Character character_records[];
extern const std::uint16_t character_blocks[];    // 256 records each: the bytes, then the characters
extern const std::uint16_t character_block_of[];  // by code point / 256

inline const Character& character(Point point, bool is_byte) {
    const Point block = is_byte ? 0 : character_block_of[std::min(point >> 8, 0x10FFU)];
    return character_records[character_blocks[block * 256 + point % 256]];
}

}  // namespace rabbet::numba
