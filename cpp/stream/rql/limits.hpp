// The limits on a plan's size. docs/rql.md states them too.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rabbet::stream {

inline constexpr std::size_t max_text_bytes = std::size_t{16} << 20;
inline constexpr std::size_t max_tokens = std::size_t{1} << 21;
inline constexpr std::size_t max_name_length = 1024;
inline constexpr int max_nesting = 256;
inline constexpr std::int64_t max_streams = 65536;
inline constexpr std::size_t max_intervals = 4096;
inline constexpr std::size_t max_operations = std::size_t{1} << 20;
inline constexpr std::size_t max_elements = 262144;
inline constexpr std::size_t max_elements_read = std::size_t{1} << 24;
inline constexpr std::int64_t max_history_mib = 1024;
// Of arrays, strings, windows, window steps and shifts.
inline constexpr std::int64_t max_extent = 65536;

}  // namespace rabbet::stream
