// Says why a token of a text file, a cell of a table or a pushed number is not a value of its field.
#pragma once

#include <string>
#include <string_view>

#include "stream/storage/descriptor.hpp"

namespace rabbet::stream {

std::string diagnose(std::string_view token, const Entry& field, bool before_any_number);

// In quotes, cut short, and without control characters.
std::string shown(std::string_view token);
std::string diagnose_number(std::string_view number, FieldType type);
// For a numeric field. Gives the text and the likely cause.
std::string diagnose_cell(std::string_view cell, FieldType type);

}  // namespace rabbet::stream
