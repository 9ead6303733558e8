// What `np.median` is in a body.
#pragma once

#include <cstddef>

namespace rabbet::numba {

// As NumPy's: NaN if there is one among the values, or no value. Overwrites them.
double median(double* values, std::size_t count) noexcept;

}  // namespace rabbet::numba
