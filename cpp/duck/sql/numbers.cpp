#include "duck/sql/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace rabbet::sql {

namespace {

constexpr auto powers_of_ten = [] {
    std::array<unsigned __int128, 39> powers{1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
    return powers;
}();

template <class Number, class... Format>
std::string printed(Number number, Format... format) {
    std::array<char, 64> room{};
    return {room.data(), std::to_chars(room.data(), room.data() + room.size(), number, format...).ptr};
}

std::string significant_digits(std::string text) {
    text.resize(std::min(text.size(), text.find('e')));
    std::erase_if(text, [](char c) { return c == '-' || c == '.'; });
    text.erase(0, text.find_first_not_of('0'));
    return text.erase(text.find_last_not_of('0') + 1);
}

}  // namespace

Decimal::Decimal(const SqlType& type, const Column& column, std::int64_t row) : scale_(type.scale) {
    constexpr int uhugeint = 32;
    __int128 value = 0;
    if (type.storage) {
        value = with_number_type(*type.storage, [&]<class T>(T) -> __int128 { return column.at<T>(row); });
    } else {
        std::memcpy(&value, &column.at<std::array<char, sizeof value>>(row), sizeof value);
    }
    is_negative_ = value < 0 && type.id != uhugeint;
    magnitude_ = is_negative_ ? -static_cast<unsigned __int128>(value) : value;
}

bool Decimal::to_integer(__int128& whole) const {
    const unsigned __int128 units = scale_ == 0 ? magnitude_ : magnitude_ / powers_of_ten[scale_];
    if (units > UINT64_MAX || units * powers_of_ten[scale_] != magnitude_) return false;
    whole = is_negative_ ? -static_cast<__int128>(units) : static_cast<__int128>(units);
    return true;
}

template <class Float>
bool Decimal::to_float(Float& to) const {
    // So few digits always come back, and one division of exact operands rounds correctly.
    constexpr int few = std::numeric_limits<Float>::digits10;
    if (magnitude_ < powers_of_ten[few] && scale_ <= few) {
        const auto exact = [](unsigned __int128 n) {
            return static_cast<Float>(static_cast<std::int64_t>(n));
        };
        to = (is_negative_ ? -exact(magnitude_) : exact(magnitude_)) / exact(powers_of_ten[scale_]);
        return true;
    }
    const std::string digits = text();
    if (std::from_chars(digits.data(), digits.data() + digits.size(), to).ec != std::errc()) return false;
    const std::string wanted = significant_digits(digits);
    return significant_digits(printed(to, std::chars_format::scientific)) == wanted ||
           significant_digits(printed(to, std::chars_format::scientific, 50)) == wanted;
}

template bool Decimal::to_float(float&) const;
template bool Decimal::to_float(double&) const;

std::string Decimal::text() const {
    std::string text;
    unsigned __int128 rest = magnitude_;
    for (int place = 0; rest != 0 || place <= scale_; ++place, rest /= 10) {
        if (place == scale_ && scale_ != 0) text += '.';
        text += static_cast<char>('0' + static_cast<int>(rest % 10));
    }
    if (is_negative_) text += '-';
    return {text.rbegin(), text.rend()};
}

bool fits_decimal(double number, const SqlType& type) {
    // This is how DuckDB casts.
    const auto factor = static_cast<double>(powers_of_ten[type.scale]);
    const double units = std::round(number * factor);
    const bool is_in_range =
        type.digits == 0 || std::abs(units) < static_cast<double>(powers_of_ten[type.digits]);
    return is_in_range && units / factor == number;
}

std::string number_text(const SqlType& type, const Column& column, std::int64_t row) {
    if (type.family == Family::decimal || !type.storage) return Decimal(type, column, row).text();
    return with_number_type(*type.storage, [&]<class T>(T) { return printed(+column.at<T>(row)); });
}

}  // namespace rabbet::sql
