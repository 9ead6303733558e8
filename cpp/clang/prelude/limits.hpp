// Whether a number fits a C++ type.
#pragma once

#include <limits>

#include "clang/prelude/ownership.hpp"

namespace rabbet::thunk {

// What a parameter can hold. The limits of a thunk's arguments are linked in, since only Clang's warnings
// tell where a number narrows.
struct Limit {
    enum : std::int64_t { none, whole, single } kind;
    std::int64_t lowest;
    std::uint64_t highest;
};

enum class Fit : std::int32_t { yes = -1, out_of_range, has_fraction };

template <class T>
Fit fit(T value, const Limit& limit) {
    if constexpr (std::is_floating_point_v<T>) {
        if (limit.kind == Limit::single) {
            const bool overflows = __builtin_isinf(static_cast<float>(value)) && !__builtin_isinf(value);
            return overflows ? Fit::out_of_range : Fit::yes;
        }
        if (limit.kind == Limit::none) return Fit::yes;
        const double end = 2 * static_cast<double>((limit.highest >> 1) + 1);
        if (!(value >= static_cast<double>(limit.lowest) && value < end)) return Fit::out_of_range;
        return __builtin_trunc(value) == value ? Fit::yes : Fit::has_fraction;
    } else if constexpr (std::is_integral_v<T>) {
        const bool is_inside = value < T{} ? static_cast<std::int64_t>(value) >= limit.lowest
                                           : static_cast<std::uint64_t>(value) <= limit.highest;
        return limit.kind != Limit::whole || is_inside ? Fit::yes : Fit::out_of_range;
    } else {
        return Fit::yes;
    }
}

template <class To, class From>
To checked(From value) {
    if constexpr (is<To, std::complex>) {
        using Part = To::value_type;
        return {checked<Part>(std::real(value)), checked<Part>(std::imag(value))};
    } else {
        Limit limit{std::is_same_v<To, float> ? Limit::single : Limit::none, 0, 0};
        if constexpr (std::is_integral_v<To>) {
            limit = {Limit::whole, std::numeric_limits<To>::min(), std::numeric_limits<To>::max()};
        }
        const Fit found = fit(value, limit);
        if (found == Fit::out_of_range)
            rabbet_cpp_refuse(Status::overflow, "a number does not fit its C++ type");
        if (found == Fit::has_fraction) {
            rabbet_cpp_refuse(Status::bad_value, "a number has a fraction, but its C++ type is an integer");
        }
        return static_cast<To>(value);
    }
}

}  // namespace rabbet::thunk
