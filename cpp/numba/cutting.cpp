// Operations whose results are parts of their argument.
#include <array>
#include <bit>
#include <utility>

#include "numba/operations.hpp"
#include "numba/search.hpp"

namespace rabbet::numba {

namespace {

enum class End : std::uint8_t { left, right, both };

// Spares the tables for the commonest characters.
bool is_white(Point point, bool is_byte) {
    return point == ' ' || ((point < ' ' || point > '~') && character(point, is_byte).has(space));
}

// Passes over a few blanks without a branch for each, since padding differs from row to row.
template <End end, class Unit>
void skip_padding(std::span<const Unit> points, Index& start, Index& stop) {
    constexpr int bits = 8 * sizeof(Unit);
    constexpr std::uint64_t blanks = UINT64_MAX / ((std::uint64_t{1} << bits) - 1) * ' ';
    if (points.size_bytes() < sizeof blanks) return;
    if (end != End::right) start = std::countr_zero(load<std::uint64_t>(points.data()) ^ blanks) / bits;
    if (end != End::left) {
        const auto last = load<std::uint64_t>(points.last(64 / bits).data());
        stop = std::max(start, stop - std::countl_zero(last ^ blanks) / bits);
    }
}

// Strips white space where `characters` is null.
template <End end>
Unicode strip(Allocate allocate, const Unicode& text, const Unicode* characters) {
    Index start = 0;
    Index stop = text.length;
    Point removed = 0;
    with_code_points(text, [&]<class Unit>(std::span<const Unit> points) {
        const auto strips = [&](Point point) {
            const bool is_stripped =
                characters == nullptr ? is_white(point, is_bytes(text)) : find_point(*characters, point) >= 0;
            if (is_stripped) removed |= point;
            return is_stripped;
        };
        if (characters == nullptr) skip_padding<end>(points, start, stop);
        while (end != End::right && start < stop && strips(points[start])) ++start;
        while (end != End::left && start < stop && strips(points[stop - 1])) --stop;
    });
    // Taking away only ASCII cannot change the form.
    if (removed < 0x80) return share(window(text, start, stop));
    return substring(allocate, text, start, stop);
}

Unicode remove_prefix(Allocate allocate, const Unicode& text, const Unicode& part) {
    if (!starts_with(text, part, 0, text.length)) return share(text);
    return substring(allocate, text, part.length, text.length);
}

Unicode remove_suffix(Allocate allocate, const Unicode& text, const Unicode& part) {
    if (!ends_with(text, part, 0, text.length)) return share(text);
    return substring(allocate, text, 0, text.length - part.length);
}

// Empty where the separator is.
template <End from>
std::optional<std::array<Unicode, 3>> partition(Allocate allocate, const Unicode& text,
                                                const Unicode& separator) {
    if (separator.length == 0) return std::nullopt;
    Index start = (from == End::left ? find : rfind)(text, separator, 0, text.length);
    Index stop = start + separator.length;
    if (start < 0) start = stop = from == End::left ? text.length : 0;
    return std::array{substring(allocate, text, 0, start), substring(allocate, text, start, stop),
                      substring(allocate, text, stop, text.length)};
}

// Stores as many pieces as there is room for, and counts all, so that the caller can come back with more.
struct Pieces {
    Allocate allocate;
    const Unicode& text;
    Unicode* items;
    Index room;
    Index count = 0;

    void add(Index start, Index stop) {
        if (count < room) new (items + count) Unicode(substring(allocate, text, start, stop));
        ++count;
    }
};

// The usual case: a short ASCII str, without a limit.
void split_short_words(Pieces& pieces) {
    const std::uint64_t letters = positions_where(as_units(stored_bytes(pieces.text)), [](auto block) {
        return (block - '\t' > 4) & (block - 0x1C > 4);  // 9 to 13 and 28 to 32 are white
    });
    std::uint64_t lasts = letters & ~(letters >> 1);
    for (std::uint64_t firsts = letters & ~(letters << 1); firsts != 0; firsts &= firsts - 1) {
        pieces.add(std::countr_zero(firsts), std::countr_zero(lasts) + 1);
        lasts &= lasts - 1;
    }
}

// Positions count from the end that the split starts at.
template <End from>
void split_words(Pieces& pieces, Index limit) {
    const Index length = pieces.text.length;
    if (from == End::left && pieces.text.is_ascii == 1 && length <= most_positions && limit < 0) {
        split_short_words(pieces);
        return;
    }
    with_code_points(pieces.text, [&, is_byte = is_bytes(pieces.text)](auto points) {
        const auto is_space = [&](Index at) {
            return is_white(points[from == End::left ? at : length - 1 - at], is_byte);
        };
        for (Index at = 0;;) {
            while (at < length && is_space(at)) ++at;
            if (at == length) return;
            const Index start = at;
            if (pieces.count == limit) at = length;
            while (at < length && !is_space(at)) ++at;
            from == End::left ? pieces.add(start, at) : pieces.add(length - at, length - start);
        }
    });
}

template <End from>
void split_at(Pieces& pieces, const Unicode& separator, Index limit) {
    Index start = 0;
    Index stop = pieces.text.length;
    if (from == End::left && separator.length == 1 && stop <= most_positions) {
        std::uint64_t found = positions_of(pieces.text, point_at(separator, 0));
        for (; found != 0 && pieces.count != limit; found &= found - 1) {
            const Index at = std::countr_zero(found);
            pieces.add(std::exchange(start, at + 1), at);
        }
        pieces.add(start, stop);
        return;
    }
    while (pieces.count != limit) {
        const Index at = (from == End::left ? find : rfind)(pieces.text, separator, start, stop);
        if (at < 0) break;
        if (from == End::left) {
            pieces.add(start, at);
            start = at + separator.length;
        } else {
            pieces.add(at + separator.length, stop);
            stop = at;
        }
    }
    pieces.add(start, stop);
}

// Splits at white space where `separator` is null. Otherwise it is not empty.
template <End from>
Index split(Allocate allocate, Unicode* items, Index room, const Unicode& text, const Unicode* separator,
            Index limit) {
    Pieces pieces{allocate, text, items, room};
    separator == nullptr ? split_words<from>(pieces, limit) : split_at<from>(pieces, *separator, limit);
    if (from == End::right) std::reverse(items, items + std::min(room, pieces.count));
    return pieces.count;
}

Index split_lines(Allocate allocate, Unicode* items, Index room, const Unicode& text, Index keeps_ends) {
    Pieces pieces{allocate, text, items, room};
    for (Index start = 0; start < text.length;) {
        Index stop = start;
        while (stop < text.length && !character_at(text, stop).has(line_break)) ++stop;
        Index next = std::min(stop + 1, text.length);
        if (next < text.length && point_at(text, stop) == '\r' && point_at(text, next) == '\n') ++next;
        pieces.add(start, keeps_ends != 0 ? next : stop);
        start = next;
    }
    return pieces.count;
}

}  // namespace

std::vector<Symbol> cutting_symbols() {
    return {
        {"rabbet_text_settled", fallible<settled>},
        {"rabbet_text_lstrip", fallible<strip<End::left>>},
        {"rabbet_text_rstrip", fallible<strip<End::right>>},
        {"rabbet_text_strip", fallible<strip<End::both>>},
        {"rabbet_text_removeprefix", fallible<remove_prefix>},
        {"rabbet_text_removesuffix", fallible<remove_suffix>},
        {"rabbet_text_partition", fallible<partition<End::left>>},
        {"rabbet_text_rpartition", fallible<partition<End::right>>},
        {"rabbet_text_split", fallible<split<End::left>>},
        {"rabbet_text_rsplit", fallible<split<End::right>>},
        {"rabbet_text_splitlines", fallible<split_lines>},
    };
}

}  // namespace rabbet::numba
