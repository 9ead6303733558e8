#include "duck/sql/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace rabbet::sql {

namespace {

constexpr int uhugeint = 32;  // duckdb_type

constexpr auto powers_of_ten = [] {
    std::array<unsigned __int128, 39> powers{1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
    return powers;
}();

template <class Number, class... Format>
std::string printed(Number number, Format... format) {
    std::array<char, 400> room{};  // the smallest double, without an exponent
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

bool fits_decimal(std::string_view number, const SqlType& type) {
    if (number.starts_with('-') && type.id != uhugeint) number.remove_prefix(1);
    std::string_view whole = number.substr(0, number.find('.'));
    std::string_view fraction = number.substr(std::min(whole.size() + 1, number.size()));
    const auto are_digits = [](std::string_view part) {
        return part.find_first_not_of("0123456789") == std::string_view::npos;
    };
    if (whole.size() + fraction.size() == 0 || !are_digits(whole) || !are_digits(fraction)) return false;
    whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
    fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
    const int digits = type.digits != 0 ? type.digits : static_cast<int>(powers_of_ten.size()) - 1;
    return std::ssize(fraction) <= type.scale && std::ssize(whole) <= digits - type.scale;
}

std::string plain_digits(const SqlType& type, const Column& column, std::int64_t row) {
    if (type.storage == Kind::float64) return printed(column.at<double>(row), std::chars_format::fixed);
    if (type.storage == Kind::float32) return printed(column.at<float>(row), std::chars_format::fixed);
    return number_text(type, column, row);
}

std::string number_text(const SqlType& type, const Column& column, std::int64_t row) {
    if (type.family == Family::decimal || !type.storage) return Decimal(type, column, row).text();
    return with_number_type(*type.storage, [&]<class T>(T) { return printed(+column.at<T>(row)); });
}

}  // namespace rabbet::sql
