// Numbers as the cells of a table spell them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "stream/record/field.hpp"

namespace rabbet::stream {

enum class Parsed : std::uint8_t { value, null, misfit };

std::string_view trimmed(std::string_view text);

// Whether it reads like 1,234 or 1.234, in which the mark may be a decimal one or may group thousands.
bool looks_grouped(std::string_view cell);

// Stores a number of that type. A whole type takes any spelling of a whole number, such as 2.0 or 1e3, and
// nothing else. Either mark is a decimal one, but in a cell that looks grouped only `decimal_mark` is.
Parsed parse_cell(std::string_view cell, FieldType type, char decimal_mark, std::byte* output);

// The same for many cells, much faster, but only for plain numbers. Returns the places of the other cells.
std::vector<std::size_t> parse_plain_cells(std::span<const std::string_view> cells, FieldType type,
                                           char decimal_mark, std::byte* output);

}  // namespace rabbet::stream
