// Finding one text in another. The two may differ in width.
#pragma once

#include "numba/text.hpp"

namespace rabbet::numba {

// `start` and `stop` are as in Python's methods of the same names.
Index find(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept;
Index rfind(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept;
Index count(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept;
bool starts_with(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept;
bool ends_with(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept;

}  // namespace rabbet::numba
