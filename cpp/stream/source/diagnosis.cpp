#include "stream/source/diagnosis.hpp"

#include <algorithm>
#include <charconv>

namespace rabbet::stream {
namespace {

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

std::string shown(std::string_view token) {
    constexpr std::size_t limit = 40;
    std::string text(token.substr(0, limit));
    std::ranges::replace_if(text, is_control, '?');
    return "'" + text + (token.size() > limit ? "...'" : "'");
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

const char* likely_cause(std::string_view token, FieldType type, bool before_any_number) {
    const bool whole = type < FieldType::rational;
    if (std::ranges::any_of(token, is_control))
        return "The file looks binary, or is not UTF-8; declare a binary file as BINFILE";
    if (is_number(token)) {
        if (!whole || is_whole_number(token)) return range_of(type);
        return "The field holds whole numbers; declare it FLOAT or DOUBLE";
    }
    if (token.starts_with('#') && (token.ends_with('!') || token.ends_with('?') || token == "#N/A")) {
        return "It is a spreadsheet's error; write NULL for a missing value";
    }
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
    if (contains(token, "\xE2\x88\x92")) return "It has a typographic minus sign; write '-'";
    if (contains(token, "\xC2\xA0") || contains(token, "\xE2\x80\xAF")) return "It holds a no-break space";
    if (token.substr(0, 2).find_first_of("0123456789") != std::string_view::npos) {
        return "Write a plain number, without a unit, a sign of currency or grouped digits";
    }
    if (before_any_number) return "It looks like a header or a title; remove that line";
    return "Write NULL for a missing value, and put a string with spaces between double quotes";
}

}  // namespace

std::string diagnose(std::string_view token, const Entry& field, bool before_any_number) {
    return shown(token) + " does not fit field '" + field.name + "' (" +
           std::string(traits(field.type).name) + "). " + likely_cause(token, field.type, before_any_number);
}

}  // namespace rabbet::stream
