#include "numba/rounding.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string_view>

namespace rabbet::numba {

namespace {

// Beyond these, every double stays as it is or becomes zero.
constexpr std::int64_t most_digits = 323;
constexpr std::int64_t fewest_digits = -308;

using Digits = std::array<char, 640>;

// Exact but for the last digit, which is rounded to even.
std::string_view spell(Digits& room, double size, std::chars_format format, std::int64_t precision) {
    return {room.begin(),
            std::to_chars(room.begin(), room.end(), size, format, static_cast<int>(precision)).ptr};
}

double parse(std::string_view text) {
    double size = std::numeric_limits<double>::infinity();  // which stays if the text is out of range
    std::from_chars(text.begin(), text.end(), size);
    return size;
}

double round_size(double size, std::int64_t digits) {
    Digits room;
    if (digits >= 0) return parse(spell(room, size, std::chars_format::fixed, digits));
    const std::string_view whole = spell(room, std::trunc(size), std::chars_format::fixed, 0);
    const std::int64_t kept = std::ssize(whole) + digits;
    if (kept > 0) return parse(spell(room, size, std::chars_format::scientific, kept - 1));
    const bool is_round =
        size == std::trunc(size) && whole.find_first_not_of('0', 1) == std::string_view::npos;
    if (kept < 0 || whole[0] < '5' || (whole[0] == '5' && is_round)) return 0;
    room = {'1', 'e'};
    return parse({room.begin(), std::to_chars(room.begin() + 2, room.end(), -digits).ptr});
}

}  // namespace

double round_to_digits(double value, std::int64_t digits) noexcept {
    if (!std::isfinite(value) || digits > most_digits) return value;
    return std::copysign(digits < fewest_digits ? 0 : round_size(std::fabs(value), digits), value);
}

}  // namespace rabbet::numba
