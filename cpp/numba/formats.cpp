// Format specifications, which body/text/formats.py has parsed: first a number's digits, then their layout.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "numba/operations.hpp"

namespace rabbet::numba {

namespace {

Unicode in_case(Allocate allocate, char* start, char* end, bool is_upper) {
    if (is_upper)
        std::transform(start, end, start,
                       [](char each) { return each >= 'a' ? static_cast<char>(each - ' ') : each; });
    return from_ascii(allocate, {start, end});
}

template <class Integer>
Unicode format_integer(Allocate allocate, Integer value, Index base, Index is_upper) {
    char buffer[65];
    return in_case(allocate, buffer,
                   std::to_chars(buffer, std::end(buffer), value, static_cast<int>(base)).ptr, is_upper != 0);
}

// `precision` is below 1000.
Unicode format_real(Allocate allocate, double value, Index style, Index precision) {
    auto form = std::chars_format::fixed;
    if (style == 'e' || style == 'E') form = std::chars_format::scientific;
    if (style == 'g' || style == 'G') form = std::chars_format::general;
    if (style == '%') value *= 100;
    if (std::isnan(value)) value = std::fabs(value);
    char buffer[1320];
    char* end = std::to_chars(buffer, std::end(buffer) - 1, value, form, static_cast<int>(precision)).ptr;
    if (style == '%') *end++ = '%';
    return in_case(allocate, buffer, end, style >= 'E' && style <= 'G');
}

// `sign` is 0 for text. Groups of 3 are decimal, and end at the first other character.
Unicode lay_out(Allocate allocate, const Unicode& whole, Index fill, Index align, Index width, Index longest,
                Index sign, Index separator, Index group) {
    const bool is_negative = sign != 0 && point_at(whole, 0) == '-';
    const Index prefix = is_negative || sign == '+' || sign == ' ' ? 1 : 0;
    const Unicode text = window(whole, is_negative ? 1 : 0, std::min(whole.length, longest));
    Index grouped = 0;
    if (separator != 0) {
        const std::size_t end = group == 3 ? stored_bytes(text).find_first_not_of("0123456789") : text.length;
        grouped = static_cast<Index>(std::min<std::size_t>(end, text.length));
    }
    const Index length = prefix + text.length + (grouped - 1) / group;
    const Index padding = std::max<Index>(width - length, 0);
    Index before = align == '>' ? padding : 0;
    if (align == '^') before = padding / 2;
    const Index inside = align == '=' ? padding : 0;

    Draft draft(allocate, length + padding, {Form::holding(fill).with(text).width, 0});
    draft.append(fill, before);
    draft.append(is_negative ? '-' : sign, prefix);
    draft.append(fill, inside);
    for (Index i = 0; i < grouped; ++i) {
        if (i != 0 && (grouped - i) % group == 0) draft.append(separator);
        draft.append(point_at(text, i));
    }
    draft.append(window(text, grouped, text.length));
    draft.append(fill, padding - before - inside);
    return draft.finish();
}

}  // namespace

std::vector<Symbol> format_symbols() {
    return {
        {"rabbet_text_format_int64", fallible<format_integer<std::int64_t>>},
        {"rabbet_text_format_uint64", fallible<format_integer<std::uint64_t>>},
        {"rabbet_text_format_real", fallible<format_real>},
        {"rabbet_text_lay_out", fallible<lay_out>},
    };
}

}  // namespace rabbet::numba
