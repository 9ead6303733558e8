#include "stream/exec/text.hpp"

#include <algorithm>
#include <bit>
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

// Strings are short, so they are scanned and copied in chunks that may run past their ends, without a call.
constexpr std::size_t chunk = 16;

std::string_view text_at(const Argument& argument, std::size_t row) {
    const char* start = reinterpret_cast<const char*>(argument.values) + row * argument.width;
    for (std::size_t offset = 0; offset < argument.width; offset += sizeof(std::uint64_t)) {
        std::uint64_t word = 0;
        std::memcpy(&word, start + offset, sizeof word);
        // The lowest bit that is set lies in the first zero byte.
        const std::uint64_t zeros = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
        if (zeros != 0) return {start, std::min(offset + std::countr_zero(zeros) / 8, argument.width)};
    }
    return {start, argument.width};
}

char* append(char* out, const char* end, std::string_view text) {
    const std::size_t size = std::min(text.size(), static_cast<std::size_t>(end - out));
    std::size_t copied = 0;
    do {
        std::memcpy(out + copied, text.data() + copied, chunk);
        copied += chunk;
    } while (copied < size);
    return out + size;
}

// Each row gets what the parts give for it, one after the other.
template <class... Parts>
bool store_texts(const Rows& rows, Parts... parts) {
    for (std::size_t i = 0; i < rows.count; ++i) {
        char* out = reinterpret_cast<char*>(rows.out) + i * rows.out_width;
        const char* end = out + rows.out_width;
        ((out = append(out, end, parts(i))), ...);
        std::memset(out, 0, chunk);
        if (out + chunk < end) std::fill(out + chunk, out + (end - out), '\0');
    }
    return false;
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
    char digits[widest_number + chunk] = {};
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
    static constexpr char zero[chunk] = "0";
    return store_texts(rows, [&](std::size_t i) {
        return rows.left.nulls && rows.left.nulls[i] ? std::string_view(zero, 1) : text_at(rows.left, i);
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
