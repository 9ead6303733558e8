// Reading and making a str. Arguments are borrowed, and a result owns one reference.
//
// Every str made here has the least width and an exact is_ascii, as in CPython, because Numba hashes the
// stored bytes and answers isascii() from the flag. A bytes passes as a str whose flag is `holds_bytes`.
#pragma once

#include <atomic>
#include <cstring>
#include <new>
#include <span>
#include <string_view>

#include "numba/blocks.hpp"
#include "numba/characters.hpp"
#include "numba/heap.hpp"
#include "numba/layout.hpp"
#include "numba/short_text.hpp"

namespace rabbet::numba {

using Index = std::int64_t;

inline constexpr std::uint32_t holds_bytes = 2;

// How code points are stored.
struct Form {
    std::int32_t width;
    std::uint32_t is_ascii;

    static Form of(const Unicode& text) { return {text.width, text.is_ascii}; }
    // `bits` is the largest code point, or the bitwise or of all of them.
    static Form holding(Point bits) { return {1 << ((bits > 0xFF) + (bits > 0xFFFF)), bits < 0x80}; }
    [[nodiscard]] Form with(const Unicode& text) const {
        return {std::max(width, text.width), is_ascii & text.is_ascii};
    }
};

inline constexpr Form ascii_form{1, 1};
inline constexpr Form bytes_form{1, holds_bytes};

inline bool is_bytes(const Unicode& text) { return text.is_ascii == holds_bytes; }

// Calls `function` with the code points of `text`, as a span of the type that fits its width.
template <class Function>
decltype(auto) with_code_points(const Unicode& text, Function&& function) {
    const auto length = static_cast<std::size_t>(text.length);
    if (text.width == 1) return function(std::span(static_cast<const std::uint8_t*>(text.data), length));
    if (text.width == 2) return function(std::span(static_cast<const std::uint16_t*>(text.data), length));
    return function(std::span(static_cast<const std::uint32_t*>(text.data), length));
}

inline Point point_at(const Unicode& text, Index index) {
    return with_code_points(text, [index](auto points) -> Point { return points[index]; });
}

inline const Character& character_at(const Unicode& text, Index index) {
    return character(point_at(text, index), is_bytes(text));
}

inline std::string_view stored_bytes(const Unicode& text) {
    return {static_cast<const char*>(text.data), static_cast<std::size_t>(text.length * text.width)};
}

// A part of `text` in the same form and without a reference of its own: only for use as an argument.
inline Unicode window(const Unicode& text, Index start, Index stop) {
    const char* data = static_cast<const char*>(text.data) + start * text.width;
    return {data, stop - start, text.width, text.is_ascii, -1, text.owner, nullptr};
}

// A new reference to the storage of `text`, seen as `length` code points of this form.
inline Unicode share(const Unicode& text, Index length, Form form) {
    if (text.owner != nullptr) {
        if (is_on_heap(*text.owner)) {
            ++text.owner->references;
        } else {
            std::atomic_ref(text.owner->references).fetch_add(1, std::memory_order_relaxed);
        }
    }
    return {text.data, length, form.width, form.is_ascii, -1, text.owner, nullptr};
}

inline Unicode share(const Unicode& text) { return share(text, text.length, Form::of(text)); }

Point long_magnitude(const Unicode& text);

// From the code points themselves, whatever the flag says.
inline Form least_form(const Unicode& text) {
    return Form::holding(short_text::fits(text) ? short_text::magnitude(text) : long_magnitude(text));
}

// `text` in its least form: shared where its width is the least, else copied.
Unicode settled(Allocate allocate, const Unicode& text);

inline Unicode substring(Allocate allocate, const Unicode& text, Index start, Index stop) {
    if (text.is_ascii != 0) return share(window(text, start, stop));
    return settled(allocate, window(text, start, stop));
}

Unicode from_point(Allocate allocate, Index point);
Unicode from_ascii(Allocate allocate, std::string_view characters);

// `base + count * each`. Throws std::bad_alloc where no str could be that long.
inline Index checked_length(Index base, Index count, Index each) {
    Index length = 0;
    if (__builtin_mul_overflow(count, each, &length) || __builtin_add_overflow(base, length, &length) ||
        length > INT64_MAX / 16) {
        throw std::bad_alloc();
    }
    return length;
}

void copy_long_points(const Unicode& source, void* target, int width);

// Stores the code points of `source` at `target`, in a width that holds them. They may narrow in place.
inline void copy_points(const Unicode& source, void* target, int width) {
    if (short_text::fits(source.length, std::max(width, source.width))) {
        short_text::convert(source, target, width);
    } else {
        copy_long_points(source, target, width);
    }
}

// A str being written. Only its constructor throws, so each draft gets finished and none leaks.
class Draft {
  public:
    Draft(Allocate allocate, Index capacity, Form form)
        : owner_(allocate(checked_length(0, capacity, 1) * form.width)), form_(form) {
        if (owner_ == nullptr) throw std::bad_alloc();
    }

    // The place for the next `count` code points.
    char* extend(Index count) {
        char* place = static_cast<char*>(owner_->data) + length_ * form_.width;
        length_ += count;
        return place;
    }
    void append(const Unicode& text) { copy_points(text, extend(text.length), form_.width); }
    void append(Point point, Index count = 1) {
        with_code_points(finish_as_is(), [&]<class Unit>(std::span<const Unit>) {
            std::fill_n(reinterpret_cast<Unit*>(extend(count)), count, static_cast<Unit>(point));
        });
    }

    [[nodiscard]] MemInfo& object() const { return *owner_; }

    // For when the form is known to be the least one.
    [[nodiscard]] Unicode finish_as_is() const {
        return {owner_->data, length_, form_.width, form_.is_ascii, -1, owner_, nullptr};
    }
    Unicode finish() {
        if (form_.is_ascii == 0) narrow();
        return finish_as_is();
    }

  private:
    void narrow();

    MemInfo* owner_;
    Form form_;
    Index length_ = 0;
};

}  // namespace rabbet::numba
