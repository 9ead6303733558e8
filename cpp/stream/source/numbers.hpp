// The numbers of a text file.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>

#include "stream/record/field.hpp"
#include "stream/source/scanner.hpp"

namespace rabbet::stream {

// Calls `visit` with a zero of the C++ type of a source's numeric field.
template <class Visit>
auto with_number_type(FieldType type, Visit visit) {
    switch (type) {
        case FieldType::byte:
            return visit(std::uint8_t{});
        case FieldType::integer:
            return visit(std::int32_t{});
        case FieldType::uint:
            return visit(std::uint32_t{});
        case FieldType::float32:
            return visit(float{});
        default:
            return visit(double{});
    }
}

inline bool equals_in_any_case(std::string_view token, std::string_view lower) {
    return std::ranges::equal(token, lower, [](char a, char b) { return (a | 0x20) == b; });
}

inline bool is_missing_number(std::string_view token) {
    if (equals_in_any_case(token, "null") || equals_in_any_case(token, "na")) return true;
    // C's printf writes the sign of a NaN.
    if (token.starts_with('-') || token.starts_with('+')) token.remove_prefix(1);
    return equals_in_any_case(token, "nan");
}

struct Digits {
    std::uint32_t value = 0;
    int count = 0;
};

// The digits at `text`, or none if there are more than 7. Has no branch that depends on their number.
inline Digits leading_digits(const char* text) {
    constexpr std::uint64_t each = 0x0101010101010101;
    std::uint64_t word = 0;
    std::memcpy(&word, text, sizeof word);
    word ^= each * '0';
    const std::uint64_t above_nine = ((word + each * 0x76) | word) & (each * 0x80);
    const int count = std::countr_zero(above_nine) / 8 % 8;
    if (count == 0) return {};
    // The first digit is in the lowest byte. Each step joins neighbours: to pairs, to fours, to all.
    word <<= 64 - 8 * count;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    return {static_cast<std::uint32_t>(word * 10000 + (word >> 32)), count};
}

// As parse_number(), for a token like -1234 or 12.345. It gives nullptr for any other.
template <class T>
const char* parse_short_number(const char* text, T& value) {
    const bool negative = std::is_signed_v<T> && *text == '-';
    text += negative ? 1 : 0;
    const Digits whole = leading_digits(text);
    if (whole.count == 0) return nullptr;
    text += whole.count;
    if constexpr (std::is_floating_point_v<T>) {
        static constexpr std::uint32_t powers[]{1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000};
        const Digits fraction = *text == '.' ? leading_digits(++text) : Digits{};
        text += fraction.count;
        const std::int64_t scaled = std::int64_t{whole.value} * powers[fraction.count] + fraction.value;
        // If both operands are exact, the division rounds once, and so correctly.
        if (scaled >> std::numeric_limits<T>::digits != 0) return nullptr;
        value = std::copysign(static_cast<T>(scaled) / static_cast<T>(powers[fraction.count]),
                              T(!negative) - T(0.5));
    } else {
        if (whole.value > std::numeric_limits<T>::max()) return nullptr;
        value = static_cast<T>(std::int64_t{whole.value} * (1 - 2 * int{negative}));
    }
    return is_blank(*text) ? text : nullptr;
}

// Whether a number that from_chars finds out of range is too small, rather than too large.
inline bool underflows(const char* number) {
    static auto* const plain = newlocale(LC_ALL_MASK, "C", nullptr);
    return std::abs(strtod_l(number, nullptr, plain)) < 1;
}

// Returns the end of the token if all of it is a finite T, and otherwise nullptr. The text is a Scanner's.
template <class T>
const char* parse_number(const char* begin, const char* end, T& value) {
    if (const char* stop = parse_short_number(begin, value)) return stop;
    if (begin[0] == '+' && begin[1] != '-') ++begin;
    if (std::is_unsigned_v<T> && *begin == '-') {  // from_chars refuses even -0
        const char* stop = std::find_if(begin + 1, end, [](char c) { return c != '0'; });
        value = 0;
        return stop != begin + 1 && is_blank(*stop) ? stop : nullptr;
    }
    const auto [stop, error] = std::from_chars(begin, end, value);
    if (error == std::errc::invalid_argument || !is_blank(*stop)) return nullptr;
    if constexpr (std::is_floating_point_v<T>) {
        if (error == std::errc()) return std::isfinite(value) ? stop : nullptr;
        value = *begin == '-' ? -T{} : T{};
        return underflows(begin) ? stop : nullptr;
    }
    return error == std::errc() ? stop : nullptr;
}

}  // namespace rabbet::stream
