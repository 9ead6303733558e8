// ASCII, whatever the locale.
#pragma once

#include <string>
#include <string_view>

namespace rabbet::stream {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

inline std::string lowered(std::string_view text) {
    std::string made(text);
    for (char& c : made) c = lower_case(c);
    return made;
}

}  // namespace rabbet::stream
