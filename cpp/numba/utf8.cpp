#include "numba/utf8.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <exception>

namespace rabbet::numba {

namespace {

constexpr bool is_surrogate(std::uint32_t point) { return (point & ~0x7FFU) == 0xD800; }
constexpr bool is_continuation(std::uint8_t byte) { return (byte & 0xC0) == 0x80; }

bool is_ascii(std::string_view bytes) {
    std::uint64_t seen = 0;
    std::uint64_t word = 0;
    if (bytes.size() < sizeof word) {
        for (const char byte : bytes) seen |= static_cast<std::uint8_t>(byte);
    } else {
        const std::size_t last = bytes.size() - sizeof word;
        for (std::size_t i = 0; i < last; i += sizeof word) {
            std::memcpy(&word, bytes.data() + i, sizeof word);
            seen |= word;
        }
        std::memcpy(&word, bytes.data() + last, sizeof word);
        seen |= word;
    }
    return (seen & 0x8080808080808080) == 0;
}

// Calls `put` with one code point for each byte that is not a continuation, or stops and returns false.
template <class Put>
bool decode(std::string_view bytes, Put put) {
    constexpr Point least_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
    for (std::size_t i = 0; i < bytes.size();) {
        Point point = static_cast<std::uint8_t>(bytes[i++]);
        if (point >= 0x80) {
            const int size = std::countl_one(static_cast<std::uint8_t>(point));
            if (size < 2 || size > 4) return false;
            point &= 0x7FU >> size;
            for (int part = 1; part < size; ++part) {
                if (i == bytes.size() || !is_continuation(bytes[i])) return false;
                point = (point << 6) | (bytes[i++] & 0x3FU);
            }
            if (point < least_of_size[size] || point > 0x10FFFF || is_surrogate(point)) return false;
        }
        put(point);
    }
    return true;
}

template <class Unit>
bool decode_into(std::string_view bytes, void* target) {
    return decode(bytes, [next = static_cast<Unit*>(target)](Point point) mutable {
        *next++ = static_cast<Unit>(point);
    });
}

template <class Unit>
std::size_t encoded_size(std::span<const Unit> points) {
    std::size_t size = points.size();
    for (const std::uint32_t point : points) size += (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    return size;
}

// Returns false if it had to replace a surrogate.
template <class Unit>
bool encode(std::span<const Unit> points, char* target) {
    bool is_exact = true;
    for (std::uint32_t point : points) {
        if (point < 0x80) {
            *target++ = static_cast<char>(point);
            continue;
        }
        if (is_surrogate(point)) {
            point = 0xFFFD;
            is_exact = false;
        }
        int rest = 1 + (point >= 0x800) + (point >= 0x10000);
        *target++ = static_cast<char>((0xFF80U >> rest) | (point >> (6 * rest)));
        while (rest-- > 0) *target++ = static_cast<char>(0x80 | ((point >> (6 * rest)) & 0x3F));
    }
    return is_exact;
}

}  // namespace

TextStatus decode_utf8(std::string_view bytes, Unicode& text, Allocate allocate) noexcept {
    text = {bytes.data(), static_cast<std::int64_t>(bytes.size()), 1, 1, -1, nullptr, nullptr};
    if (is_ascii(bytes)) return TextStatus::ok;

    std::uint8_t largest = 0;
    for (const std::uint8_t byte : bytes) largest = std::max(largest, byte);
    const Index length = std::ssize(bytes) - std::ranges::count_if(bytes, is_continuation);
    const int width = 1 << ((largest >= 0xC4) + (largest >= 0xF0));
    MemInfo* owner = allocate(length * width);
    if (owner == nullptr) return TextStatus::no_memory;
    text = {owner->data, length, width, 0, -1, owner, nullptr};
    constexpr std::array decoders{decode_into<std::uint8_t>, decode_into<std::uint16_t>, decode_into<Point>};
    return decoders[width / 2](bytes, owner->data) ? TextStatus::ok : TextStatus::malformed;
}

TextStatus write_utf8(const Unicode& text, Output& column, std::int64_t row) noexcept {
    try {
        if (text.width == 1) {
            // Numba's is_ascii flag is not always right, and a wrong one would store broken UTF-8.
            const std::string_view bytes(static_cast<const char*>(text.data), text.length);
            if (is_ascii(bytes)) {
                column.write_text(row, bytes);
                return TextStatus::ok;
            }
        }
        bool is_exact = true;
        with_code_points(text, [&](auto points) {
            column.write_text(row, encoded_size(points),
                              [&](char* target) { is_exact = encode(points, target); });
        });
        return is_exact ? TextStatus::ok : TextStatus::malformed;
    } catch (const std::exception&) {
        return TextStatus::no_memory;
    }
}

std::string to_utf8(const Unicode& text) {
    return with_code_points(text, [](auto points) {
        std::string bytes(encoded_size(points), '\0');
        encode(points, bytes.data());
        return bytes;
    });
}

std::optional<Unicode> encode_text(Allocate allocate, const Unicode& text) {
    if (text.width == 1 && is_ascii(stored_bytes(text))) return share(text);
    return with_code_points(text, [allocate](auto points) -> std::optional<Unicode> {
        if (std::ranges::any_of(points, is_surrogate)) return std::nullopt;
        const auto size = static_cast<Index>(encoded_size(points));
        Draft draft(allocate, size, bytes_form);
        encode(points, draft.extend(size));
        return draft.finish_as_is();
    });
}

std::optional<Unicode> decode_bytes(Allocate allocate, const Unicode& bytes) {
    const std::string_view source = stored_bytes(bytes);
    Unicode text{};
    if (is_ascii(source)) {
        text = share(bytes);
        text.is_ascii = 1;
        return text;
    }
    // Checking first leaves no object behind when the caller catches the error.
    if (!decode(source, [](Point) {})) return std::nullopt;
    if (decode_utf8(source, text, allocate) != TextStatus::ok) throw std::bad_alloc();
    return text;
}

}  // namespace rabbet::numba
