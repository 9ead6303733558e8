#include "math/hypot.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace rabbet::math {

double rounded_hypot(double x, double y) {
    if (std::isinf(x) || std::isinf(y)) return std::numeric_limits<double>::infinity();
    if (std::isnan(x) || std::isnan(y)) return std::numeric_limits<double>::quiet_NaN();
    const double big = std::max(std::abs(x), std::abs(y));
    const double small = std::min(std::abs(x), std::abs(y));
    if (small == 0) return big;

    const auto scaled_norm = [=](double scale) { return corrected_norm(big * scale, small * scale); };
    if (big > hypot_unscaled_max) return scaled_norm(0x1p-700) * 0x1p+700;
    if (big < hypot_unscaled_min) return scaled_norm(0x1p+700) * 0x1p-700;
    return scaled_norm(1);
}

}  // namespace rabbet::math
