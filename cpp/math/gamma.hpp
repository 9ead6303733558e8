#pragma once

namespace rabbet::math {

// By the approximation that CPython's math module uses in place of libm's, to give the same bits.
double lanczos_gamma(double x);
double lanczos_log_gamma(double x);

}  // namespace rabbet::math
