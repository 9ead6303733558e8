// Finding one text in another. The two may differ in width.
#pragma once

#include "numba/text.hpp"

namespace rabbet::numba {

// Bit i stands for code point i. The text has at most most_positions.
inline std::uint64_t positions_of(const Unicode& text, Point point) {
    if (short_text::fits(text)) return short_text::positions_of(text, point);
    return with_code_points(text, [point]<class Unit>(std::span<const Unit> points) -> std::uint64_t {
        const auto unit = static_cast<Unit>(point);
        return unit == point ? positions_where(points, [unit](auto block) { return block == unit; }) : 0;
    });
}

// The first position of `point`, or -1.
inline Index find_point(const Unicode& text, Point point) {
    if (short_text::fits(text) || (text.width > 1 && text.length <= most_positions)) {
        const std::uint64_t found = positions_of(text, point);
        return found == 0 ? -1 : std::countr_zero(found);
    }
    return with_code_points(text, [&]<class Unit>(std::span<const Unit> points) -> Index {
        if (static_cast<Unit>(point) != point) return -1;
        if constexpr (sizeof(Unit) == 1) {
            return static_cast<Index>(stored_bytes(text).find(static_cast<char>(point)));
        } else {
            const auto match = std::ranges::find(points, point);
            return match == points.end() ? -1 : match - points.begin();
        }
    });
}

// `start` and `stop` are as in Python's methods of the same names.
Index find(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept;
Index rfind(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept;
Index count(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept;
bool starts_with(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept;
bool ends_with(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept;

}  // namespace rabbet::numba
