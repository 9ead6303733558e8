// str() and repr() of numbers, times, text and bytes.
#include <charconv>
#include <cmath>

#include "numba/operations.hpp"
#include "numba/search.hpp"

namespace rabbet::numba {

namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";
constexpr Index number_room = 32;

template <class Integer>
Unicode show_integer(Allocate allocate, Integer value) {
    Draft draft(allocate, number_room, ascii_form);
    char* start = draft.extend(0);
    draft.extend(std::to_chars(start, start + number_room, value).ptr - start);
    return draft.finish_as_is();
}

// The fewest digits that read back as `value`, laid out as by Python's repr.
template <class Real>
Unicode show_real(Allocate allocate, Real value) {
    if (std::isnan(value)) return from_ascii(allocate, "nan");
    char buffer[number_room];
    const char* end = std::to_chars(buffer, buffer + number_room, value, std::chars_format::scientific).ptr;
    const std::string_view scientific(buffer, end - buffer);
    const std::size_t mark = scientific.find('e');
    if (mark == std::string_view::npos) return from_ascii(allocate, scientific);
    int exponent = 0;
    std::from_chars(buffer + mark + (buffer[mark + 1] == '+' ? 2 : 1), end, exponent);
    if (exponent < -4 || exponent >= 16) return from_ascii(allocate, scientific);

    Draft draft(allocate, number_room, ascii_form);
    if (std::signbit(value)) draft.append('-');
    int place = std::max(exponent, 0);
    const auto put = [&](char digit) {
        draft.append(digit);
        if (place-- == 0) draft.append('.');
    };
    for (int zeros = -exponent; zeros > 0; --zeros) put('0');
    for (const char each : scientific.substr(0, mark)) {
        if (each != '-' && each != '.') put(each);
    }
    for (int zeros = place + 2; zeros > 0; --zeros) put('0');
    return draft.finish_as_is();
}

// Leaves the remainder, which is never negative, in `value`.
Index take_multiples(Index& value, Index divisor) {
    const Index quotient = value / divisor - (value % divisor < 0 ? 1 : 0);
    value = value % divisor + (value % divisor < 0 ? divisor : 0);
    return quotient;
}

struct Date {
    Index year;
    Index month;
    Index day;
};

// Counts from 1 March 2000, so that a leap day is the last one of each period that has one.
Date date_of(Index day) {
    constexpr Index days_per_400_years = 146'097;
    constexpr Index days_before_origin = 11'017;
    Index year = 2000 + 400 * take_multiples(day, days_per_400_years);
    day -= days_before_origin;
    year += 400 * take_multiples(day, days_per_400_years);
    const auto take = [&](Index years, Index days, Index most) {
        const Index periods = std::min(day / days, most);
        year += periods * years;
        day -= periods * days;
    };
    take(100, 36'524, 3);
    take(4, 1'461, 24);
    take(1, 365, 3);
    Index month = 3;
    for (const Index days : {31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31}) {
        if (day < days) break;
        day -= days;
        ++month;
    }
    return month > 12 ? Date{year + 1, month - 12, day + 1} : Date{year, month, day + 1};
}

// ISO 8601, as NumPy writes it. The clock takes `clock_size` characters of "Thh:mm:ss.nnnnnnnnn".
Unicode show_time(Allocate allocate, Index ticks, Index ticks_per_day, Index clock_size) {
    if (ticks == INT64_MIN) return from_ascii(allocate, "NaT");
    constexpr Index second = 1'000'000'000;
    const Date date = date_of(take_multiples(ticks, ticks_per_day));
    const Index clock = ticks * (86'400 * second / ticks_per_day);

    Draft draft(allocate, 2 * number_room, ascii_form);
    const auto put = [&](char before, Index value, int digits) {
        char buffer[number_room];
        const Index size = std::to_chars(buffer, buffer + number_room, value).ptr - buffer;
        if (before != '\0') draft.append(before);
        draft.append('0', std::max<Index>(digits - size, 0));
        std::copy_n(buffer, size, draft.extend(size));
    };
    date.year < 0 ? put('-', -date.year, 3) : put('\0', date.year, 4);
    put('-', date.month, 2);
    put('-', date.day, 2);
    const Index date_size = draft.finish_as_is().length;
    if (clock_size > 0) {
        put('T', clock / (3'600 * second), 2);
        put(':', clock / (60 * second) % 60, 2);
        put(':', clock / second % 60, 2);
        put('.', clock % second, 9);
    }
    return window(draft.finish_as_is(), 0, date_size + clock_size);
}

template <class Put>
void escape(Point point, Point quote, bool is_byte, Put put) {
    constexpr std::u32string_view controls = U"\t\n\r";
    const std::size_t control = point < ' ' ? controls.find(point) : std::u32string_view::npos;
    if (point == quote || point == '\\' || control != std::u32string_view::npos) {
        put('\\');
        put(control == std::u32string_view::npos ? point : "tnr"[control]);
    } else if (character(point, is_byte).has(printable)) {
        put(point);
    } else {
        const int width = Form::holding(point).width;
        put('\\');
        put("xuU"[width / 2]);
        for (int shift = 8 * width - 4; shift >= 0; shift -= 4) put(hex_digits[(point >> shift) & 0xF]);
    }
}

Unicode quoted(Allocate allocate, const Unicode& text) {
    const Point quote = find_point(text, '\'') >= 0 && find_point(text, '"') < 0 ? U'"' : U'\'';
    const auto spell = [&](auto put) {
        if (is_bytes(text)) put('b');
        put(quote);
        for (Index i = 0; i < text.length; ++i) escape(point_at(text, i), quote, is_bytes(text), put);
        put(quote);
    };
    Index length = 0;
    spell([&](Point) { ++length; });
    Draft draft(allocate, length, {text.width, 0});
    spell([&](Point point) { draft.append(point); });
    return draft.finish();
}

Unicode hex(Allocate allocate, const Unicode& bytes) {
    Draft draft(allocate, 2 * bytes.length, ascii_form);
    char* target = draft.extend(2 * bytes.length);
    for (const std::uint8_t byte : stored_bytes(bytes)) {
        *target++ = hex_digits[byte >> 4];
        *target++ = hex_digits[byte & 0xF];
    }
    return draft.finish_as_is();
}

}  // namespace

std::vector<Symbol> display_symbols() {
    return {
        {"rabbet_text_show_int64", fallible<show_integer<std::int64_t>>},
        {"rabbet_text_show_uint64", fallible<show_integer<std::uint64_t>>},
        {"rabbet_text_show_float32", fallible<show_real<float>>},
        {"rabbet_text_show_float64", fallible<show_real<double>>},
        {"rabbet_text_show_time", fallible<show_time>},
        {"rabbet_text_repr", fallible<quoted>},
        {"rabbet_text_hex", fallible<hex>},
    };
}

}  // namespace rabbet::numba
