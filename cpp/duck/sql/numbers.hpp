// Conversions between numbers that refuse to change one.
#pragma once

#include <cmath>
#include <limits>
#include <string>

#include "duck/sql/sql_type.hpp"

namespace rabbet::sql {

// Returns whether `to` now equals `from`.
// NOLINTBEGIN(bugprone-signed-char-misuse): an int8 is a number
template <class From, class To>
bool convert_exactly(From from, To& to) {
    if constexpr (std::is_floating_point_v<From> && !std::is_floating_point_v<To>) {
        constexpr auto beyond = static_cast<From>(__int128{1} << std::numeric_limits<To>::digits);
        if (!(from >= static_cast<From>(std::numeric_limits<To>::min()) && from < beyond)) return false;
    }
    to = static_cast<To>(from);
    if constexpr (std::is_floating_point_v<From>) {
        return static_cast<double>(to) == static_cast<double>(from) || std::isnan(from);
    } else if constexpr (std::is_floating_point_v<To>) {
        From back{};
        return convert_exactly(to, back) && back == from;
    } else {
        return static_cast<__int128>(to) == static_cast<__int128>(from);
    }
}
// NOLINTEND(bugprone-signed-char-misuse)

// A row of Family::decimal.
class Decimal {
  public:
    Decimal(const SqlType& type, const Column& column, std::int64_t row);

    // An integer must equal it. A float must too, or else print with the same digits.
    template <class To>
    bool convert(To& to) const {
        if constexpr (std::is_floating_point_v<To>) {
            return to_float(to);
        } else {
            __int128 whole = 0;
            return to_integer(whole) && convert_exactly(whole, to);
        }
    }
    [[nodiscard]] std::string text() const;

  private:
    bool to_integer(__int128& whole) const;
    template <class Float>
    bool to_float(Float& to) const;

    unsigned __int128 magnitude_ = 0;
    bool is_negative_ = false;
    int scale_;
};

// Whether a column of Family::decimal holds all of the number, which is written without an exponent.
bool fits_decimal(std::string_view number, const SqlType& type);

// The shortest such text that stands for the number.
std::string plain_digits(const SqlType& type, const Column& column, std::int64_t row);

// A number of any family, for messages.
std::string number_text(const SqlType& type, const Column& column, std::int64_t row);

}  // namespace rabbet::sql
