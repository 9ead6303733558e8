#include "stream/source/diagnosis.hpp"

#include <algorithm>
#include <charconv>

#include "stream/source/cells.hpp"

namespace rabbet::stream {
namespace {

constexpr const char* plain_number_advice =
    "Write a plain number, without a unit, a sign of currency or grouped digits";

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7F'; }

bool is_number(std::string_view text) {
    if (text.starts_with('+')) text.remove_prefix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return end == text.end() && error != std::errc::invalid_argument;
}

bool is_whole_number(std::string_view text) {
    return is_number(text) && text.find_first_not_of("+-0123456789") == std::string_view::npos;
}

bool has_decimal_comma(std::string_view token) {
    std::string with_point(token);
    std::ranges::replace(with_point, ',', '.');
    return is_number(with_point);
}

const char* range_of(FieldType type) {
    switch (type) {
        case FieldType::byte:
            return "It is outside the range of 0 to 255";
        case FieldType::integer:
            return "It is outside the range of -2147483648 to 2147483647";
        case FieldType::uint:
            return "It is outside the range of 0 to 4294967295";
        default:
            return "It is infinite, or too large for the type";
    }
}

const char* cause_in_number(std::string_view number, FieldType type) {
    if (type > FieldType::rational || is_whole_number(number)) return range_of(type);
    return "The field holds whole numbers; declare it FLOAT or DOUBLE";
}

// These causes apply to a token and to a cell alike. Null if none does.
const char* cause_in_value(std::string_view text, FieldType type) {
    if (is_number(text)) return cause_in_number(text, type);
    if (text.starts_with('#') && (text.ends_with('!') || text.ends_with('?') || text == "#N/A")) {
        return "It is a spreadsheet's error; write NULL for a missing value";
    }
    if (contains(text, "\xE2\x88\x92")) return "It has a typographic minus sign; write '-'";
    if (contains(text, "\xC2\xA0") || contains(text, "\xE2\x80\xAF")) return "It holds a no-break space";
    return nullptr;
}

const char* likely_cause(std::string_view token, FieldType type, bool before_any_number) {
    const bool whole = type < FieldType::rational;
    if (token.starts_with("PAR1")) return "The file looks like Parquet; declare it as TABLEFILE";
    if (std::ranges::any_of(token, is_control))
        return "The file looks binary, or is not UTF-8; declare a binary file as BINFILE";
    if (const char* cause = cause_in_value(token, type)) return cause;
    if (token.starts_with('#') || token.starts_with("//")) return "It looks like a comment; remove that line";
    if (contains(token, ";")) return "Values must be separated by whitespace, not by semicolons";
    if (!whole && has_decimal_comma(token)) {
        return "For a decimal comma write a point; values must be separated by whitespace, not by commas";
    }
    if (contains(token, ",")) {
        return "Values must be separated by whitespace, not by commas, and digits must not be grouped";
    }
    if (contains(token, "|")) return "Values must be separated by whitespace, not by bars";
    if (token.starts_with('"') || token.starts_with('\'')) return "Numbers must not be quoted";
    if (token.substr(0, 2).find_first_of("0123456789") != std::string_view::npos) {
        return plain_number_advice;
    }
    if (before_any_number) return "It looks like a header or a title; remove that line";
    return "Write NULL for a missing value, and put a string with spaces between double quotes";
}

// It has a separator in it, or is the name of a column.
bool looks_like_csv(std::string_view token, bool before_any_number) {
    if (std::ranges::any_of(token, is_control) || token.starts_with('#')) return false;
    return token.find_first_of(",;|") != std::string_view::npos ||
           (before_any_number && token.substr(0, 2).find_first_of("0123456789") == std::string_view::npos);
}

}  // namespace

std::string shown(std::string_view token) {
    constexpr std::size_t limit = 40;
    std::string text(token.substr(0, limit));
    std::ranges::replace_if(text, is_control, '?');
    return "'" + text + (token.size() > limit ? "...'" : "'");
}

std::string diagnose_number(std::string_view number, FieldType type) {
    const std::string start = shown(number) + " does not fit. ";
    if (type == FieldType::string) return start + "It is a number, not text";
    if (number.ends_with("nan")) return start + "The field holds whole numbers, and NaN is not NULL";
    return start + cause_in_number(number, type);
}

std::string diagnose_cell(std::string_view cell, FieldType type) {
    const std::string start = shown(cell) + " does not fit. ";
    std::string with_point(cell);
    std::ranges::replace(with_point, ',', '.');
    if (looks_grouped(cell) && (type > FieldType::rational || cell.ends_with("000"))) {
        return start +
               "Its mark may be a decimal one, or may group thousands; save the file without grouped "
               "digits, with commas between cells and decimal points";
    }
    if (looks_grouped(cell)) return start + "The field holds whole numbers, and digits must not be grouped";
    if (const char* cause = cause_in_value(is_number(with_point) ? std::string_view(with_point) : cell, type))
        return start + cause;
    if (cell.find_first_of("0123456789") != std::string_view::npos) return start + plain_number_advice;
    return start + "It is not a number; leave a cell empty for a missing value";
}

std::string diagnose(std::string_view token, const Entry& field, bool before_any_number) {
    const bool is_csv = !token.starts_with("PAR1") && looks_like_csv(token, before_any_number);
    return shown(token) + " does not fit field '" + field.name + "' (" +
           std::string(traits(field.type).name) + "). " + likely_cause(token, field.type, before_any_number) +
           (is_csv ? ". For a CSV or TSV file with a header, write TABLEFILE in place of TEXTFILE" : "");
}

}  // namespace rabbet::stream
