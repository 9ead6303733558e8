// int() and float() of text, by Python's grammar. Each is empty where the text is no such number.
#include <charconv>
#include <limits>
#include <string>

#include "numba/operations.hpp"

namespace rabbet::numba {

namespace {

constexpr int largest_base = 36;

constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// largest_base for what is no digit in any base.
constexpr int digit_value(char c) {
    if (c >= '0' && c <= '9') return c - '0';
    const int letter = (c | 0x20) - 'a';
    return letter >= 0 && letter < 26 ? 10 + letter : largest_base;
}

// A number without its white space and sign, in ASCII digits. It may point into itself, so it stays put.
class Numeral {
  public:
    explicit Numeral(const Unicode& text) : rest_(stored_bytes(text)) {
        if (text.is_ascii == 0) transliterate(text);
        while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
        while (!rest_.empty() && is_blank(rest_.back())) rest_.remove_suffix(1);
        is_negative_ = rest_.starts_with('-');
        if (is_negative_ || rest_.starts_with('+')) rest_.remove_prefix(1);
    }
    Numeral(const Numeral&) = delete;
    Numeral& operator=(const Numeral&) = delete;
    ~Numeral() = default;

    [[nodiscard]] bool is_negative() const { return is_negative_; }

    // Takes "0x" and the like if it agrees with `base`, and returns the base that it stands for, or zero.
    int take_prefix(Index base) {
        if (rest_.size() < 2 || rest_[0] != '0') return 0;
        constexpr int bases[] = {2, 8, 16};
        const std::size_t letter = std::string_view("box").find(static_cast<char>(rest_[1] | 0x20));
        if (letter == std::string_view::npos || (base != 0 && base != bases[letter])) return 0;
        rest_.remove_prefix(rest_.substr(2).starts_with('_') ? 3 : 2);
        return bases[letter];
    }

    // What is left, without the underscores that stand between digits. Others stay, and fail to parse.
    std::string_view digits(int base) {
        if (std::ranges::find(rest_, '_') == rest_.end()) return rest_;
        std::string kept;
        for (std::size_t i = 0; i < rest_.size(); ++i) {
            const bool is_between = i > 0 && i + 1 < rest_.size() && digit_value(rest_[i - 1]) < base &&
                                    digit_value(rest_[i + 1]) < base;
            if (rest_[i] != '_' || !is_between) kept += rest_[i];
        }
        return rest_ = copy_ = std::move(kept);
    }

  private:
    void transliterate(const Unicode& text) {
        for (Index i = 0; i < text.length; ++i) {
            Point point = point_at(text, i);
            if (point >= 0x80) {
                const Character& each = character(point, false);
                const Point other = each.has(space) ? U' ' : U'?';
                point = each.decimal_value >= 0 ? '0' + each.decimal_value : other;
            }
            copy_ += static_cast<char>(point);
        }
        rest_ = copy_;
    }

    std::string copy_;
    std::string_view rest_;
    bool is_negative_;
};

struct Integer {
    std::int64_t value;
    std::int64_t is_too_large;
};

// `base` is 0, or from 2 to 36.
std::optional<Integer> parse_integer(Allocate /*allocate*/, const Unicode& text, Index base) {
    Numeral numeral(text);
    int radix = numeral.take_prefix(base);
    const bool refuses_leading_zero = base == 0 && radix == 0;
    if (radix == 0) radix = base == 0 ? 10 : static_cast<int>(base);
    const std::string_view digits = numeral.digits(radix);
    std::uint64_t size = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size, radix);
    if (error == std::errc::invalid_argument || end != digits.end()) return std::nullopt;
    const bool is_beyond = error == std::errc::result_out_of_range;
    if (refuses_leading_zero && digits[0] == '0' && (size != 0 || is_beyond)) return std::nullopt;
    const std::uint64_t largest = std::uint64_t{INT64_MAX} + (numeral.is_negative() ? 1 : 0);
    return Integer{static_cast<std::int64_t>(numeral.is_negative() ? -size : size),
                   is_beyond || size > largest};
}

// Whether a number that no double holds is too large, and not too small.
bool is_huge(std::string_view digits) {
    const std::string_view mantissa = digits.substr(0, digits.find_first_of("eE"));
    const std::string_view power = digits.substr(mantissa.size());
    Index exponent = 0;
    for (const char c : power) {
        if (digit_value(c) < 10) exponent = std::min<Index>(10 * exponent + digit_value(c), INT64_MAX / 100);
    }
    if (power.find('-') != std::string_view::npos) exponent = -exponent;
    const auto point = static_cast<Index>(std::min(mantissa.find('.'), mantissa.size()));
    return exponent + point - static_cast<Index>(mantissa.find_first_not_of("0.")) > 0;
}

std::optional<double> parse_real(Allocate /*allocate*/, const Unicode& text) {
    Numeral numeral(text);
    const std::string_view digits = numeral.digits(10);
    // from_chars would take a second sign, and "nan(...)".
    if (digits.starts_with('-') || digits.ends_with(')')) return std::nullopt;
    double size = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size);
    if (error == std::errc::invalid_argument || end != digits.end()) return std::nullopt;
    if (error == std::errc::result_out_of_range) {
        size = is_huge(digits) ? std::numeric_limits<double>::infinity() : 0;
    }
    return numeral.is_negative() ? -size : size;
}

}  // namespace

std::vector<Symbol> parsing_symbols() {
    return {
        {"rabbet_text_int", fallible<parse_integer>},
        {"rabbet_text_float", fallible<parse_real>},
    };
}

}  // namespace rabbet::numba
