#include "stream/source/cells.hpp"

#include <string>

#include "stream/record/characters.hpp"
#include "stream/source/numbers.hpp"

namespace rabbet::stream {
namespace {

template <class T>
bool parse_all(std::string_view text, T& value) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end();
}

// With so few digits, no other number rounds to the same double.
bool has_few_digits(std::string_view number) {
    number = number.substr(0, number.find_first_of("eE"));
    const std::size_t first = number.find_first_of("123456789");
    return first == std::string_view::npos ||
           number.find_last_of("123456789") - first < std::numeric_limits<double>::digits10;
}

template <class T>
bool parse_spelled(const std::string& number, T& value) {
    if constexpr (std::is_floating_point_v<T>) {
        if (parse_all(number, value)) return !std::isnan(value);
        const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), value);
        value = number.starts_with('-') ? -T{} : T{};
        return end == number.data() + number.size() && underflows(number.c_str());
    } else {
        double real = 0;
        if (!parse_all(number, real) || !has_few_digits(number)) return false;
        if (!(real >= std::numeric_limits<T>::min() && real <= std::numeric_limits<T>::max())) return false;
        value = static_cast<T>(real);
        return value == real;
    }
}

template <class T>
Parsed parse(std::string_view cell, char decimal_mark, T& value) {
    cell = trimmed(cell);
    if (cell.empty() || is_missing_number(cell)) return Parsed::null;
    if (equals_in_any_case(cell, "true") || equals_in_any_case(cell, "false")) {
        value = equals_in_any_case(cell, "true") ? 1 : 0;
        return Parsed::value;
    }
    if (looks_grouped(cell) && cell[cell.size() - 4] != decimal_mark) return Parsed::misfit;
    if (cell.size() > 1 && cell[0] == '+' && cell[1] != '-') cell.remove_prefix(1);
    std::string number(cell);
    std::ranges::replace(number, ',', '.');
    return parse_spelled(number, value) ? Parsed::value : Parsed::misfit;
}

// Like a Scanner's text: each cell has a blank after it, and there is room to read past the last.
std::vector<char> joined(std::span<const std::string_view> cells) {
    std::size_t size = 2 * sizeof(std::uint64_t);
    for (const std::string_view cell : cells) size += cell.size() + 1;
    std::vector<char> text(size, ' ');
    char* next = text.data();
    for (const std::string_view cell : cells) next = std::copy_n(cell.data(), cell.size(), next) + 1;
    return text;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

bool looks_grouped(std::string_view cell) {
    cell = trimmed(cell);
    if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
    if (cell.size() < 5 || cell.size() > 7 || cell.front() == '0') return false;
    const std::size_t mark = cell.size() - 4;
    return (cell[mark] == ',' || cell[mark] == '.') && std::ranges::all_of(cell.substr(0, mark), is_digit) &&
           std::ranges::all_of(cell.substr(mark + 1), is_digit);
}

Parsed parse_cell(std::string_view cell, FieldType type, char decimal_mark, std::byte* output) {
    return with_number_type(type, [&](auto value) {
        const Parsed parsed = parse(cell, decimal_mark, value);
        std::memcpy(output, &value, sizeof value);
        return parsed;
    });
}

std::vector<std::size_t> parse_plain_cells(std::span<const std::string_view> cells, FieldType type,
                                           char decimal_mark, std::byte* output) {
    std::vector<char> text = joined(cells);
    if (decimal_mark == ',') {
        for (char& c : text)
            c = c == ',' || c == '.' ? static_cast<char>(c ^ ',' ^ '.') : c;  // they change places
    }
    std::vector<std::size_t> others;
    with_number_type(type, [&](auto value) {
        const char* next = text.data();
        for (std::size_t index = 0; index < cells.size(); ++index) {
            const char* end = next + cells[index].size();
            if (parse_number(next, end + 1, value) != end) others.push_back(index);
            std::memcpy(output + index * sizeof value, &value, sizeof value);
            next = end + 1;
        }
    });
    return others;
}

}  // namespace rabbet::stream
