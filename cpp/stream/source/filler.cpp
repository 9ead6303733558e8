#include "stream/source/filler.hpp"

#include <array>
#include <utility>

#include "stream/source/cells.hpp"
#include "stream/source/diagnosis.hpp"
#include "stream/source/numbers.hpp"
#include "stream/storage/rows.hpp"

namespace rabbet::stream {
namespace {

constexpr std::size_t tile_rows = 2048;

// IEEE binary16.
struct Half {
    std::uint16_t bits;
};

template <class T>
T widened(T number) {
    return number;
}

float widened(Half half) {
    const int exponent = (half.bits >> 10) & 31;
    const auto fraction = static_cast<float>(half.bits & 1023);
    float size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
    return half.bits >> 15 ? -size : size;
}

template <class Small, class Short, class Long, class Huge, class Visit>
void with_width(std::size_t width, Visit visit) {
    switch (width) {
        case 1:
            return visit(Small{});
        case 2:
            return visit(Short{});
        case 4:
            return visit(Long{});
        default:
            return visit(Huge{});
    }
}

template <class Visit>
void with_type_of(const Numbers& numbers, Visit visit) {
    switch (numbers.kind) {
        case Numbers::Kind::signed_whole:
            return with_width<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(numbers.width, visit);
        case Numbers::Kind::unsigned_whole:
            return with_width<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(numbers.width,
                                                                                         visit);
        default:
            return with_width<Half, Half, float, double>(numbers.width, visit);
    }
}

// Stores the number, and returns whether it fits. Has no branch, so that a loop of these is vectorized.
template <class From, class To>
bool convert(From from, To& to) {
    if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
        to = static_cast<To>(from);  // NOLINT(bugprone-signed-char-misuse): an int8 is a number
        return std::in_range<To>(from);
    } else if constexpr (std::is_integral_v<To>) {
        const double real = from;
        const double least = std::numeric_limits<To>::min();
        const double most = std::numeric_limits<To>::max();
        to = static_cast<To>(std::min(most, std::max(least, real)));  // NaN becomes the least
        return to == real;
    } else {
        to = static_cast<To>(from);
        if constexpr (std::is_floating_point_v<From> && sizeof(To) < sizeof(From))
            return std::isinf(to) == std::isinf(from);
        return true;
    }
}

template <class From, class To>
bool convert_all(const std::byte* __restrict from, To* __restrict to, std::size_t count) {
    if constexpr (std::is_same_v<From, To>) {
        std::memcpy(to, from, count * sizeof(To));
        return true;
    }
    unsigned misfits = 0;
    for (std::size_t i = 0; i < count; ++i)
        misfits |= convert(widened(load<From>(from + i * sizeof(From))), to[i]) ? 0 : 1;
    return misfits == 0;
}

// A block that is not in the cache is too short for the processor to see it coming. This saves a third.
void prefetch(const std::byte* data, std::size_t size) {
    constexpr std::size_t cache_line = 64;
    for (std::size_t offset = 0; offset < size; offset += cache_line) __builtin_prefetch(data + offset);
}

// Back to back, and in this machine's byte order.
void gather(const Numbers& numbers, std::size_t count, std::byte* output) {
    with_width<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(numbers.width, [&]<class T>(T) {
        const std::byte* data = numbers.data;
        const std::ptrdiff_t stride = numbers.stride;
        for (std::size_t i = 0; i < count; ++i)
            std::memcpy(output + i * sizeof(T), data + static_cast<std::ptrdiff_t>(i) * stride, sizeof(T));
        if (!numbers.is_swapped) return;
        for (std::size_t i = 0; i < count; ++i) {
            const auto swapped =
                static_cast<T>(__builtin_bswap64(load<T>(output + i * sizeof(T))) >> (64 - 8 * sizeof(T)));
            std::memcpy(output + i * sizeof(T), &swapped, sizeof(T));
        }
    });
}

void clear_nulls(const std::uint8_t* nulls, std::size_t count, Element element, std::byte* values) {
    if (element.type == FieldType::string) {
        for (std::size_t i = 0; i < count; ++i) {
            if (nulls[i] != 0) std::memset(values + i * element.width, 0, element.width);
        }
        return;
    }
    with_width<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(element.width, [&]<class T>(T) {
        for (std::size_t i = 0; i < count; ++i) {
            const auto kept = static_cast<T>(load<T>(values + i * sizeof(T)) & (T{nulls[i]} - T{1}));
            std::memcpy(values + i * sizeof(T), &kept, sizeof(T));
        }
    });
}

template <class T>
std::string text_of(T number) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

}  // namespace

std::string column_named(const Entry& field) {
    const bool is_sized = field.type == FieldType::string || field.array_count > 1;
    return "column '" + field.name + "' (" + std::string(traits(field.type).name) +
           (is_sized ? "[" + std::to_string(field.array_count) + "])" : ")");
}

std::uint8_t* null_flags(Block block, std::size_t column) {
    Column& target = block.columns[column];
    if (!std::exchange(target.has_nulls, true)) std::memset(target.nulls, 0, block.count);
    return target.nulls;
}

Filler Filler::part(std::size_t first, std::size_t count) const {
    Filler part = *this;
    part.first_ += first;
    part.count_ = count;
    return part;
}

std::byte* Filler::value(std::size_t element, std::size_t row) const {
    return block_.columns[element].values + (first_ + row) * descriptor_->places()[element].width;
}

bool Filler::is_null(std::size_t element, std::size_t row) const {
    const Column& column = block_.columns[element];
    return column.has_nulls && column.nulls[first_ + row] != 0;
}

void Filler::put_numbers(std::size_t element, const Numbers& numbers) const {
    const bool is_packed = !numbers.is_swapped && std::cmp_equal(numbers.stride, numbers.width);
    std::array<std::byte, tile_rows * sizeof(double)> tile;  // NOLINT(*-member-init)
    for (std::size_t first = 0; first < count_; first += tile_rows) {
        const std::size_t count = std::min(tile_rows, count_ - first);
        if (!is_packed) gather(numbers.from(first), count, tile.data());
        const std::byte* from = is_packed ? numbers.from(first).data : tile.data();
        if (is_packed) prefetch(from, count * numbers.width);
        bool fits = false;
        with_type_of(numbers, [&]<class From>(From) {
            fits = type(element) != FieldType::string && with_number_type(type(element), [&]<class To>(To) {
                       return convert_all<From>(from, reinterpret_cast<To*>(value(element, first)), count);
                   });
        });
        for (std::size_t row = first; !fits && row < first + count; ++row) {
            if (!is_null(element, row)) put_number(element, row, numbers.from(row));
        }
    }
}

void Filler::put_texts(std::size_t element, std::span<const std::string_view> texts) const {
    const auto put_one = [&](std::size_t row) {
        if (!is_null(element, row)) put_text(element, row, texts[row]);
    };
    if (type(element) != FieldType::string && rules_.decimal_mark != 0) {
        std::ranges::for_each(parse_plain_cells(texts, type(element), rules_.decimal_mark, value(element, 0)),
                              put_one);
        return;
    }
    for (std::size_t row = 0; row < count_; ++row) put_one(row);
}

void Filler::put_number(std::size_t element, std::size_t row, const Numbers& numbers) const {
    std::array<std::byte, sizeof(double)> bytes{};
    gather(numbers, 1, bytes.data());
    with_type_of(numbers, [&]<class From>(From) { put(element, row, widened(load<From>(bytes.data()))); });
}

template <class From>
void Filler::put(std::size_t element, std::size_t row, From number) const {
    const bool fits =
        type(element) != FieldType::string && with_number_type(type(element), [&]<class To>(To) {
            return convert(number, *reinterpret_cast<To*>(value(element, row)));
        });
    if (!fits) refuse(element, row, diagnose_number(text_of(number), type(element)));
}

void Filler::put_whole(std::size_t element, std::size_t row, std::int64_t number) const {
    put(element, row, number);
}

void Filler::put_real(std::size_t element, std::size_t row, double number) const {
    put(element, row, number);
}

void Filler::put_decimal(std::size_t element, std::size_t row, std::string_view digits) const {
    if (type(element) == FieldType::string ||
        parse_cell(digits, type(element), '.', value(element, row)) != Parsed::value) {
        refuse(element, row, diagnose_number(digits, type(element)));
    }
}

void Filler::put_text(std::size_t element, std::size_t row, std::string_view text) const {
    const Place& place = descriptor_->places()[element];
    if (place.type != FieldType::string) {
        put_cell(element, row, text);
    } else if (text.size() > place.width) {
        refuse(element, row,
               shown(text) + " takes " + std::to_string(text.size()) + " bytes; declare a longer STRING");
    } else if (text.find('\0') != std::string_view::npos) {
        refuse(element, row, shown(text) + " holds a zero byte");
    } else {
        std::fill_n(value(element, row), place.width, std::byte{});
        std::ranges::copy(text, reinterpret_cast<char*>(value(element, row)));
    }
}

void Filler::put_cell(std::size_t element, std::size_t row, std::string_view cell) const {
    if (rules_.decimal_mark == 0) {
        refuse(element, row, "the text " + shown(cell) + " is not a number");
        return;
    }
    const Parsed parsed = parse_cell(cell, type(element), rules_.decimal_mark, value(element, row));
    if (parsed == Parsed::null) put_null(element, row);
    if (parsed == Parsed::misfit) refuse(element, row, diagnose_cell(cell, type(element)));
}

void Filler::refuse(std::size_t element, std::size_t row, const std::string& problem) const {
    const Entry& field = descriptor_->entries()[descriptor_->places()[element].entry];
    if (!rules_.misfits_are_null) throw Misfit(column_named(field) + ": " + problem, first_ + row);
    put_null(element, row);
}

void Filler::finish() const {
    const std::vector<Place>& places = descriptor_->places();
    for (std::size_t start = 0, end = 0; start < places.size(); start = end) {
        for (end = start + 1; end < places.size() && places[end].entry == places[start].entry; ++end) {
            if (!block_.columns[end].has_nulls) continue;
            std::transform(nulls(end), nulls(end) + count_, nulls(start), nulls(start), std::bit_or());
        }
        if (!block_.columns[start].has_nulls) continue;
        for (std::size_t element = start; element < end; ++element) {
            if (element > start) std::copy_n(nulls(start), count_, nulls(element));
            clear_nulls(nulls(start), count_, places[element], value(element, 0));
        }
    }
}

}  // namespace rabbet::stream
