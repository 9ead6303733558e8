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

// Numba's is_ascii flag is not always right, and a wrong one would store broken UTF-8.
[[gnu::always_inline]] inline bool is_ascii(const Unicode& text) {
    if (text.width != 1) return false;
    return short_text::fits(text) ? short_text::is_ascii(stored_bytes(text)) : long_magnitude(text) < 0x80;
}

// Reads the sequence of several bytes at `at` and moves past it. Above 0x10FFFF where it is malformed.
Point decode_sequence(std::span<const std::uint8_t> bytes, std::size_t& at) {
    constexpr Point malformed = UINT32_MAX;
    const Point lead = bytes[at++];
    const auto read = [&](Point point, int more, Point least) {
        for (; more > 0; --more) {
            if (at == bytes.size() || !is_continuation(bytes[at])) return malformed;
            point = (point << 6) | (bytes[at++] & 0x3FU);
        }
        return point < least || is_surrogate(point) ? malformed : point;
    };
    if (lead < 0xE0) return lead < 0xC0 ? malformed : read(lead & 0x1F, 1, 0x80);
    return lead < 0xF0 ? read(lead & 0x0F, 2, 0x800) : read(lead & 0x0F, 3, 0x10000);
}

constexpr std::size_t run_size = 8;

// Up to run_size bytes from `at` on. A text shorter than that gives one, and a mark that ends the run.
std::uint64_t load_run(std::span<const std::uint8_t> bytes, std::size_t at) {
    if (bytes.size() < run_size) return bytes[at] | (std::uint64_t{0x80} << 8);
    const std::size_t from = std::min(at, bytes.size() - run_size);
    return load<std::uint64_t>(bytes.data() + from) >> (8 * (at - from));
}

// Returns the number of code points, or -1. It may write up to run_size units beyond them.
template <class Unit>
Index decode(std::span<const std::uint8_t> bytes, void* storage) {
    auto* target = static_cast<Unit*>(storage);
    for (std::size_t at = 0; at < bytes.size();) {
        if (bytes[at] >= 0x80) {
            const Point point = decode_sequence(bytes, at);
            if (point > 0x10FFFF) return -1;
            *target++ = static_cast<Unit>(point);
            continue;
        }
        const std::uint64_t run = load_run(bytes, at);
        store(target, __builtin_convertvector(std::bit_cast<Block<std::uint8_t, run_size>>(run),
                                              Block<Unit, run_size>));
        const std::size_t plain = std::countr_zero(run & 0x8080808080808080) / 8;
        const std::size_t taken = std::min(plain, bytes.size() - at);
        at += taken;
        target += taken;
    }
    return target - static_cast<Unit*>(storage);
}

bool is_utf8(std::span<const std::uint8_t> bytes) {
    for (std::size_t at = 0; at < bytes.size();) {
        if (bytes[at] < 0x80) {
            ++at;
        } else if (decode_sequence(bytes, at) > 0x10FFFF) {
            return false;
        }
    }
    return true;
}

constexpr int sequence_size(Point point) {
    return 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
}

template <class Unit>
std::size_t encoded_size(std::span<const Unit> points) {
    std::size_t size = 0;
    for (const Point point : points) size += sequence_size(point);
    return size;
}

// One code point's bytes, the first in the lowest bits. Choosing among them needs no branch.
template <class Unit>
std::uint32_t sequence_of(Point point) {
    const auto tail = [point](int shift) { return 0x80 | ((point >> shift) & 0x3F); };
    std::uint32_t bytes = point;
    const auto from = [&](Point least, std::uint32_t longer) {
        bytes ^= (bytes ^ longer) & -Point{point >= least};
    };
    from(0x80, 0xC0 | (point >> 6) | (tail(0) << 8));
    if constexpr (sizeof(Unit) > 1) from(0x800, 0xE0 | (point >> 12) | (tail(6) << 8) | (tail(0) << 16));
    if constexpr (sizeof(Unit) > 2) {
        from(0x10000, 0xF0 | (point >> 18) | (tail(12) << 8) | (tail(6) << 16) | (tail(0) << 24));
    }
    return bytes;
}

template <class Unit>
bool has_surrogate(std::span<const Unit> points) {
    if constexpr (sizeof(Unit) == 1) {
        return false;
    } else {
        return or_blocks(points, [](auto block) { return block >> 11 == 0xD800 >> 11 ? block : 0; }) != 0;
    }
}

constexpr std::size_t batch_size = 256;
// Each code point is stored as four bytes, of which the next one overwrites those that it does not need.
using Batch = std::array<char, 4 * batch_size>;

// Takes at most batch_size points.
template <class Unit>
std::string_view encode_batch(std::span<const Unit> points, Batch& batch) {
    char* target = batch.data();
    for (const Point point : points) {
        store(target, sequence_of<Unit>(point));
        target += sequence_size(point);
    }
    return {batch.data(), target};
}

template <class Unit>
void encode(std::span<const Unit> points, char* target) {
    Batch batch;
    for (std::size_t at = 0; at < points.size(); at += batch_size) {
        const auto some = points.subspan(at, std::min(batch_size, points.size() - at));
        target = std::ranges::copy(encode_batch(some, batch), target).out;
    }
}

}  // namespace

TextStatus decode_utf8(std::string_view bytes, Unicode& text, Allocate allocate) noexcept {
    text = {bytes.data(), static_cast<std::int64_t>(bytes.size()), 1, 1, -1, nullptr, nullptr};
    if (is_ascii(text)) return TextStatus::ok;

    std::array<char, short_text::register_size> points;
    if (short_text::fits(text) && short_text::decode(bytes, points.data(), text)) {
        MemInfo* owner = allocate(points.size());
        if (owner == nullptr) return TextStatus::no_memory;
        store(owner->data, points);
        text = {owner->data, text.length, text.width, 0, -1, owner, nullptr};
        return TextStatus::ok;
    }

    // The least width, as in CPython: equal strings must hash alike.
    const int width = 1 + or_blocks(as_units(bytes), [](auto block) {
                          return (block >= 0xC4 ? 1 : block & 0) | (block >= 0xF0 ? 2 : block & 0);
                      });
    MemInfo* owner = allocate((bytes.size() + run_size) * width);
    if (owner == nullptr) return TextStatus::no_memory;
    constexpr std::array decoders{decode<std::uint8_t>, decode<std::uint16_t>, decode<Point>};
    const Index length = decoders[width / 2](as_units(bytes), owner->data);
    text = {owner->data, length, width, 0, -1, owner, nullptr};
    return length < 0 ? TextStatus::malformed : TextStatus::ok;
}

TextStatus write_utf8(const Unicode& text, Output& column, std::int64_t row) noexcept {
    try {
        if (is_ascii(text)) {
            column.write_text(row, stored_bytes(text));
            return TextStatus::ok;
        }
        if (short_text::fits(text)) {
            Batch batch;
            char* end = short_text::encode(text, batch.data());
            if (end == nullptr) return TextStatus::malformed;
            column.write_text(row, std::string_view(batch.data(), end));
            return TextStatus::ok;
        }
        return with_code_points(text, [&](auto points) {
            if (has_surrogate(points)) return TextStatus::malformed;
            if (points.size() <= batch_size) {
                Batch batch;
                column.write_text(row, encode_batch(points, batch));
            } else {
                column.write_text(row, encoded_size(points), [&](char* target) { encode(points, target); });
            }
            return TextStatus::ok;
        });
    } catch (const std::exception&) {
        return TextStatus::no_memory;
    }
}

std::string to_utf8(const Unicode& text) {
    std::vector<Point> points(text.length);
    copy_points(text, points.data(), sizeof(Point));
    std::ranges::replace_if(points, is_surrogate, 0xFFFD);
    std::string bytes(encoded_size<Point>(points), '\0');
    encode<Point>(points, bytes.data());
    return bytes;
}

std::optional<Unicode> encode_text(Allocate allocate, const Unicode& text) {
    if (is_ascii(text)) return share(text);
    return with_code_points(text, [allocate](auto points) -> std::optional<Unicode> {
        if (has_surrogate(points)) return std::nullopt;
        const auto size = static_cast<Index>(encoded_size(points));
        Draft draft(allocate, size, bytes_form);
        encode(points, draft.extend(size));
        return draft.finish_as_is();
    });
}

std::optional<Unicode> decode_bytes(Allocate allocate, const Unicode& bytes) {
    const std::string_view source = stored_bytes(bytes);
    if (is_ascii(bytes)) return share(bytes, bytes.length, ascii_form);
    // Checking first leaves no object behind when the caller catches the error.
    if (!is_utf8(as_units(source))) return std::nullopt;
    Unicode text{};
    if (decode_utf8(source, text, allocate) != TextStatus::ok) throw std::bad_alloc();
    return text;
}

}  // namespace rabbet::numba
