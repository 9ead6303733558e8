// What `np.median` is in a body.
#pragma once

#include <cstddef>

namespace rabbet::numba {

// As NumPy's: NaN if there is one among the values, or no value. False without memory.
bool median(const double* values, std::size_t count, double* result) noexcept;

}  // namespace rabbet::numba
