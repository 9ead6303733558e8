// hypot as CPython computes it: rounded once, which libm's is not.
#pragma once

#include <cmath>

namespace rabbet::math {

double rounded_hypot(double x, double y);

// Between these, squares and their rounding errors neither overflow nor underflow.
inline constexpr double hypot_unscaled_min = 0x1p-400;
inline constexpr double hypot_unscaled_max = 0x1p+400;

// sqrt(big^2 + small^2) for 0 <= small <= big, with `big` in the unscaled range. One Newton step on
// the exact residual leaves an error far below the final rounding. Static, because it is compiled for
// several instruction sets.
template <class T>
static T corrected_norm(T big, T small) {
    using std::fma, std::sqrt;  // for a double; a vector finds its own
    const T root = sqrt(fma(big, big, small * small));
    const T root_squared = root * root;
    const T big_squared = big * big;
    const T rounding = fma(root, root, -root_squared) - fma(big, big, -big_squared);
    const T excess = fma(-small, small, root_squared - big_squared) + rounding;
    return root - excess / (root + root);
}

}  // namespace rabbet::math
