#include "stream/exec/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <string_view>

#include "stream/record/rational.hpp"

namespace rabbet::stream::exec::text {
namespace {

constexpr int decimals = 6;
// A sign, 309 digits, a point and the decimals.
constexpr std::size_t widest_number = 311 + decimals;

std::string_view text_at(const Argument& argument, std::size_t row) {
    const char* start = reinterpret_cast<const char*>(argument.values) + row * argument.width;
    return {start, strnlen(start, argument.width)};
}

// Stores first(row) + second(row) in each row.
template <class First, class Second>
bool store_texts(const Rows& rows, First first, Second second) {
    char* out = reinterpret_cast<char*>(rows.out);
    std::memset(out, 0, rows.count * rows.out_width);
    for (std::size_t i = 0; i < rows.count; ++i, out += rows.out_width) {
        const std::size_t used = first(i).copy(out, rows.out_width);
        second(i).copy(out + used, rows.out_width - used);
    }
    return false;
}

template <class Text>
bool store_texts(const Rows& rows, Text text) {
    return store_texts(rows, text, [](std::size_t) { return std::string_view(); });
}

template <class Number>
char* write(char* out, char* end, Number number) {
    if constexpr (std::is_floating_point_v<Number>) {
        // The sign of a NaN depends on the CPU.
        if (std::isnan(number)) number = std::fabs(number);
        return std::to_chars(out, end, number, std::chars_format::fixed, decimals).ptr;
    } else if constexpr (std::is_integral_v<Number>) {
        return std::to_chars(out, end, number).ptr;
    } else {
        char* slash = write(out, end - 1, number.numerator);
        *slash = '/';
        return write(slash + 1, end, number.denominator);
    }
}

template <class Number>
bool format(const Rows& rows) {
    char digits[widest_number];
    return store_texts(rows, [&](std::size_t i) {
        return std::string_view(
            digits, write(digits, std::end(digits), reinterpret_cast<const Number*>(rows.left.values)[i]));
    });
}

bool resize(const Rows& rows) {
    return store_texts(rows, [&](std::size_t i) { return text_at(rows.left, i); });
}

template <class Number>
bool parse(const Rows& rows) {
    for (std::size_t i = 0; i < rows.count; ++i) {
        const std::string_view text = text_at(rows.left, i);
        rows.failed[i] =
            std::from_chars(text.begin(), text.end(), reinterpret_cast<Number*>(rows.out)[i]).ec !=
            std::errc{};
    }
    return true;
}

}  // namespace

Loop formatter(FieldType type) {
    switch (type) {
        case FieldType::byte:
            return format<std::uint8_t>;
        case FieldType::integer:
            return format<std::int32_t>;
        case FieldType::uint:
            return format<std::uint32_t>;
        case FieldType::rational:
            return format<Rational>;
        case FieldType::float32:
            return format<float>;
        case FieldType::float64:
            return format<double>;
        default:
            return resize;
    }
}

std::size_t formatted_width(Element element) {
    switch (element.type) {
        case FieldType::string:
            return element.width;
        case FieldType::rational:
            return std::string_view("-2147483648/2147483647").size();
        case FieldType::float32:
            return 41 + decimals;
        case FieldType::float64:
            return widest_number;
        default:
            return std::string_view("-2147483648").size();
    }
}

bool concatenate(const Rows& rows) {
    return store_texts(
        rows, [&](std::size_t i) { return text_at(rows.left, i); },
        [&](std::size_t i) { return text_at(rows.right, i); });
}

bool null_to_zero(const Rows& rows) {
    return store_texts(rows, [&](std::size_t i) {
        return rows.left.nulls && rows.left.nulls[i] ? std::string_view("0") : text_at(rows.left, i);
    });
}

bool length(const Rows& rows) {
    auto* out = reinterpret_cast<std::int32_t*>(rows.out);
    for (std::size_t i = 0; i < rows.count; ++i)
        out[i] = static_cast<std::int32_t>(text_at(rows.left, i).size());
    return false;
}

bool order(const Rows& rows) {
    auto* out = reinterpret_cast<std::int32_t*>(rows.out);
    for (std::size_t i = 0; i < rows.count; ++i) {
        out[i] = std::clamp(text_at(rows.left, i).compare(text_at(rows.right, i)), -1, 1);
    }
    return false;
}

bool to_integer(const Rows& rows) { return parse<std::int32_t>(rows); }
bool to_double(const Rows& rows) { return parse<double>(rows); }

}  // namespace rabbet::stream::exec::text
