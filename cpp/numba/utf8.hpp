// Between UTF-8 and Numba's str.
#pragma once

#include <string>
#include <string_view>

#include "kernel/output.hpp"
#include "numba/layout.hpp"

namespace rabbet::numba {

// Generated code turns each of these into an exception.
enum class TextStatus : std::int32_t { ok, no_memory, malformed };

// ASCII becomes a view of `bytes`; other text is copied into an object that `text` then owns.
TextStatus decode_utf8(std::string_view bytes, Unicode& text, Allocate allocate) noexcept;

// Malformed where `text` holds a lone surrogate.
TextStatus write_utf8(const Unicode& text, Output& column, std::int64_t row) noexcept;

// For messages: a lone surrogate becomes U+FFFD.
std::string to_utf8(const Unicode& text);

// Calls `function` with the code points of `text`, as a span of the type that fits its width.
template <class Function>
decltype(auto) with_code_points(const Unicode& text, Function&& function) {
    const auto length = static_cast<std::size_t>(text.length);
    if (text.width == 1) return function(std::span(static_cast<const std::uint8_t*>(text.data), length));
    if (text.width == 2) return function(std::span(static_cast<const std::uint16_t*>(text.data), length));
    return function(std::span(static_cast<const std::uint32_t*>(text.data), length));
}

}  // namespace rabbet::numba
