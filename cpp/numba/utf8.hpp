// Between UTF-8 and Numba's str.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernel/output.hpp"
#include "numba/text.hpp"

namespace rabbet::numba {

// Generated code turns each of these into an exception.
enum class TextStatus : std::int32_t { ok, no_memory, malformed };

// ASCII becomes a view of `bytes`; other text is copied into an object that `text` then owns.
TextStatus decode_utf8(std::string_view bytes, Unicode& text, Allocate allocate) noexcept;

// Malformed where `text` holds a lone surrogate.
TextStatus write_utf8(const Unicode& text, Output& column, std::int64_t row) noexcept;

// For messages: a lone surrogate becomes U+FFFD.
std::string to_utf8(const Unicode& text);

// Python's str.encode() and bytes.decode(). Empty for a lone surrogate, or for bytes that are not UTF-8.
std::optional<Unicode> encode_text(Allocate allocate, const Unicode& text);
std::optional<Unicode> decode_bytes(Allocate allocate, const Unicode& bytes);

}  // namespace rabbet::numba
