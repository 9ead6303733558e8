// What `round(x, digits)` is in a body, where no power of ten is exact enough.
#pragma once

#include <cstdint>

namespace rabbet::numba {

// As Python's, but infinite where that raises OverflowError.
double round_to_digits(double value, std::int64_t digits) noexcept;

}  // namespace rabbet::numba
