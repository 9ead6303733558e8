// What rabbet and cppyy call. Nothing here is a constant that a compiler could fold.
#pragma once

#include <cmath>

inline double level = 0.25;
inline double current_level() { return level; }

inline double bent(double x) { return x * x + 1; }
inline long bent(long x) { return x * x + 2; }

template <class T>
T shifted(T x) {
    return x + static_cast<T>(level);
}

struct Gain {
    explicit Gain(double factor) noexcept : factor(factor) {}
    double apply(double x) const { return factor * x; }
    double factor;
};
