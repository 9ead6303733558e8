#include "numba/search.hpp"

#include "numba/operations.hpp"

namespace rabbet::numba {

namespace {

// Beyond this many characters, memmem's linear worst case is worth its set-up.
constexpr std::size_t long_text = 256;

template <class Function>
auto with_both(const Unicode& left, const Unicode& right, Function function) {
    return with_code_points(
        left, [&](auto a) { return with_code_points(right, [&](auto b) { return function(a, b); }); });
}

// Resolves negative bounds, and says whether `part` fits between them.
bool has_room(const Unicode& text, const Unicode& part, Index& start, Index& stop) {
    stop = stop < 0 ? std::max<Index>(stop + text.length, 0) : std::min(stop, text.length);
    if (start < 0) start = std::max<Index>(start + text.length, 0);
    return stop - start >= part.length;
}

// Negative, zero or positive, by code point.
Index compare(const Unicode& left, const Unicode& right) noexcept {
    if (left.width == 1 && right.width == 1) return stored_bytes(left).compare(stored_bytes(right));
    return with_both(left, right, [](auto a, auto b) -> Index {
        const auto [x, y] = std::ranges::mismatch(a, b);
        if (x == a.end() || y == b.end()) return std::ssize(a) - std::ssize(b);
        return Index{*x} - Index{*y};
    });
}

bool is_at(const Unicode& text, const Unicode& part, Index start) {
    if (part.length == 0) return true;
    if (point_at(text, start) != point_at(part, 0)) return false;
    return part.length == 1 || compare(window(text, start, start + part.length), part) == 0;
}

Index find_bytes(std::string_view text, std::string_view part) {
    if (text.size() < long_text) return static_cast<Index>(text.find(part));
    const void* found = memmem(text.data(), text.size(), part.data(), part.size());
    return found == nullptr ? -1 : static_cast<const char*>(found) - text.data();
}

[[gnu::noinline]] Index find_longer(const Unicode& text, const Unicode& part) {
    if (text.width == 1 && part.width == 1) return find_bytes(stored_bytes(text), stored_bytes(part));
    return with_both(text, part, [](auto a, auto b) -> Index {
        const auto match = std::ranges::search(a, b);
        return match.empty() ? -1 : match.begin() - a.begin();
    });
}

}  // namespace

Index find(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept {
    if (!has_room(text, part, start, stop)) return -1;
    if (part.length == 0) return start;
    const Unicode range = window(text, start, stop);
    const Index found = part.length == 1 ? find_point(range, point_at(part, 0)) : find_longer(range, part);
    return found < 0 ? -1 : start + found;
}

Index rfind(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept {
    if (!has_room(text, part, start, stop)) return -1;
    return with_both(text, part, [start, stop](auto a, auto b) -> Index {
        for (Index at = stop - std::ssize(b); at >= start; --at) {
            if (std::mismatch(b.begin(), b.end(), a.begin() + at).first == b.end()) return at;
        }
        return -1;
    });
}

Index count(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept {
    if (!has_room(text, part, start, stop)) return 0;
    if (part.length == 0) return stop - start + 1;
    if (part.length == 1) {
        return with_code_points(window(text, start, stop), [sought = point_at(part, 0)](auto points) {
            return std::ranges::count(points, sought);
        });
    }
    Index total = 0;
    for (Index at = find(text, part, start, stop); at >= 0; at = find(text, part, at + part.length, stop)) {
        ++total;
    }
    return total;
}

bool starts_with(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept {
    return has_room(text, part, start, stop) && is_at(text, part, start);
}

bool ends_with(const Unicode& text, const Unicode& part, Index start, Index stop) noexcept {
    return has_room(text, part, start, stop) && is_at(text, part, stop - part.length);
}

std::vector<Symbol> search_symbols() {
    return {
        {"rabbet_text_compare", compare},
        {"rabbet_text_find", find},
        {"rabbet_text_rfind", rfind},
        {"rabbet_text_count", count},
        {"rabbet_text_startswith", starts_with},
        {"rabbet_text_endswith", ends_with},
    };
}

}  // namespace rabbet::numba
