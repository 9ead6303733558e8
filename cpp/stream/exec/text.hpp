// Loops over strings. A result is cut to the output's width, and padded with zeros.
#pragma once

#include "stream/exec/simd/loops.hpp"
#include "stream/record/field.hpp"

namespace rabbet::stream::exec::text {

// The loop that makes a string of a value of this type, and the most bytes that it can need.
Loop formatter(FieldType type);
std::size_t formatted_width(Element element);

bool concatenate(const Rows& rows);
bool null_to_zero(const Rows& rows);
bool length(const Rows& rows);
bool order(const Rows& rows);  // the INTEGER -1, 0 or 1
// These read the number that a string starts with.
bool to_integer(const Rows& rows);
bool to_double(const Rows& rows);

}  // namespace rabbet::stream::exec::text
