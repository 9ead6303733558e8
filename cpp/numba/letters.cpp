// Changes of case, and the is... predicates.
#include "numba/operations.hpp"

namespace rabbet::numba {

namespace {

enum class Recasing : std::uint8_t { lower, upper, casefold, capitalize, title, swapcase };

// Whether all characters go to the same case.
constexpr bool is_uniform(Recasing how) {
    return how == Recasing::lower || how == Recasing::upper || how == Recasing::casefold;
}

constexpr Point capital_sigma = 0x3A3;
constexpr Point final_sigma = 0x3C2;

bool ends_word(const Unicode& text, Index at) {
    const auto is_next_to_cased = [&](Index step) {
        for (Index i = at + step; i >= 0 && i < text.length; i += step) {
            const Character& other = character_at(text, i);
            if (!other.has(case_ignorable)) return other.has(cased);
        }
        return false;
    };
    return is_next_to_cased(-1) && !is_next_to_cased(1);
}

template <Recasing how>
Case wanted_case(const Character& current, bool is_first, bool follows_cased) {
    switch (how) {
        case Recasing::lower:
            return lower;
        case Recasing::upper:
            return upper;
        case Recasing::casefold:
            return folded;
        case Recasing::capitalize:
            return is_first ? title : lower;
        case Recasing::title:
            return follows_cased ? lower : title;
        case Recasing::swapcase:
            return current.has(uppercase) ? lower : upper;
    }
    return lower;
}

// Calls `put` with each code point of the result.
template <Recasing how, class Put>
void map_case(const Unicode& text, Put put) {
    with_code_points(text, [&, is_byte = is_bytes(text)](auto points) {
        bool follows_cased = false;
        for (Index i = 0; i < std::ssize(points); ++i) {
            const Point point = points[i];
            const Character& current = character(point, is_byte);
            const Case wanted = wanted_case<how>(current, i == 0, follows_cased);
            follows_cased = current.has(cased);
            if (how == Recasing::swapcase && !current.has(uppercase) && !current.has(lowercase)) {
                put(point);
            } else if (point == capital_sigma && wanted == lower && ends_word(text, i)) {
                put(final_sigma);
            } else {
                const Character::Mapping& mapping = current.cases[wanted];
                put(point + mapping.offset);
                for (int more = 0; more < 2 && mapping.rest[more] != 0; ++more) put(mapping.rest[more]);
            }
        }
    });
}

// The first of the 26 ASCII letters that change.
constexpr std::uint8_t first_changed(Case wanted) { return wanted == upper ? 'a' : 'A'; }

template <class Unit>
void flip_letters(std::span<const Unit> points, Unit first, void* target) {
    map_blocks(points, static_cast<char*>(target),
               [first](auto block) { return block - first < 26 ? block ^ 0x20 : block; });
}

void flip_ascii(const Unicode& text, Case wanted, char* target) {
    if (short_text::fits(text)) {
        short_text::flip_ascii(text, first_changed(wanted), target);
    } else {
        flip_letters(as_units(stored_bytes(text)), first_changed(wanted), target);
    }
}

// Returns the positions of the code points beyond ASCII.
template <class Unit>
std::uint64_t flip_short_ascii(const Unicode& text, std::uint8_t first, Unit* target) {
    if (short_text::fits(text)) return short_text::flip_ascii(text, first, target);
    const std::span points(static_cast<const Unit*>(text.data), text.length);
    flip_letters<Unit>(points, first, target);
    return positions_where(points, [](auto block) { return block > 0x7F; });
}

// The usual case, in one pass: each character maps to one, whatever its neighbours.
// Gives the bitwise or of at least the result's non-ASCII part, or nothing if this is not that case.
template <class Unit>
std::optional<Point> map_one_to_one(const Unicode& text, Case wanted, Unit* target) {
    Point bits = 0;
    Point exceptions = 0;
    const auto map = [&, source = static_cast<const Unit*>(text.data)](Index at) {
        const Point point = source[at];
        const Character::Mapping& mapping = character(point, false).cases[wanted];
        const Point mapped = point + mapping.offset;
        exceptions |= mapping.rest[0] | (point == capital_sigma);
        bits |= mapped;
        target[at] = static_cast<Unit>(mapped);
    };
    if (text.length <= most_positions) {
        std::uint64_t others = flip_short_ascii<Unit>(text, first_changed(wanted), target);
        for (; others != 0; others &= others - 1) map(std::countr_zero(others));
    } else {
        for (Index at = 0; at < text.length; ++at) map(at);
    }
    if (exceptions != 0 || Form::holding(bits).width > int{sizeof(Unit)}) return std::nullopt;
    return bits;
}

// The result may be longer than the text, and wider or narrower.
template <Recasing how>
Unicode recase_unicode(Allocate allocate, const Unicode& text) {
    constexpr Index short_length = 256;
    if (is_uniform(how) && text.length <= short_length) {
        alignas(Point) std::byte mapped[short_length * sizeof(Point)];
        const std::optional<Point> bits = with_code_points(text, [&]<class Unit>(std::span<const Unit>) {
            const Case wanted = wanted_case<how>({}, false, false);
            return map_one_to_one(text, wanted, reinterpret_cast<Unit*>(mapped));
        });
        if (bits) {
            Draft draft(allocate, text.length, Form::holding(*bits));
            draft.append(Unicode{mapped, text.length, text.width, 0, -1, nullptr, nullptr});
            return draft.finish_as_is();
        }
    }
    Index length = 0;
    Point bits = 0;
    map_case<how>(text, [&](Point point) {
        ++length;
        bits |= point;
    });
    Draft draft(allocate, length, Form::holding(bits));
    map_case<how>(text, [&](Point point) { draft.append(point); });
    return draft.finish_as_is();
}

template <Recasing how>
Unicode recase(Allocate allocate, const Unicode& text) {
    if (text.is_ascii == 0) return recase_unicode<how>(allocate, text);
    if (text.length == 1) {
        const Character& only = character_at(text, 0);
        return from_point(allocate,
                          point_at(text, 0) + only.cases[wanted_case<how>(only, true, false)].offset);
    }
    Draft draft(allocate, text.length, Form::of(text));
    char* target = draft.extend(text.length);
    if constexpr (is_uniform(how)) {
        flip_ascii(text, wanted_case<how>({}, false, false), target);
    } else {
        map_case<how>(text, [&](Point point) { *target++ = static_cast<char>(point); });
    }
    return draft.finish_as_is();
}

template <class Test>
bool all_characters(const Unicode& text, Test test) {
    return with_code_points(text, [&, is_byte = is_bytes(text)](auto points) {
        return std::ranges::all_of(points, [&](Point point) { return test(character(point, is_byte)); });
    });
}

template <Trait trait>
bool all_have(const Unicode& text) noexcept {
    return all_characters(text, [](const Character& each) { return each.has(trait); });
}

template <Trait trait>
bool consists_of(const Unicode& text) noexcept {
    return text.length > 0 && all_have<trait>(text);
}

template <Trait trait>
bool is_in_case(const Unicode& text) noexcept {
    bool has_any = false;
    const bool has_no_other = all_characters(text, [&](const Character& each) {
        has_any |= each.has(trait);
        return !each.has(static_cast<Trait>(cased & ~trait));
    });
    return has_any && has_no_other;
}

bool is_title(const Unicode& text) noexcept {
    bool has_any = false;
    bool follows_cased = false;
    const bool is_regular = all_characters(text, [&](const Character& each) {
        const bool is_expected = !each.has(cased) || each.has(lowercase) == follows_cased;
        follows_cased = each.has(cased);
        has_any |= follows_cased;
        return is_expected;
    });
    return has_any && is_regular;
}

bool is_identifier(const Unicode& text) noexcept {
    return text.length > 0 && character_at(text, 0).has(starts_identifier) &&
           all_have<continues_identifier>(window(text, 1, text.length));
}

bool is_all_ascii(const Unicode& text) noexcept { return least_form(text).is_ascii != 0; }

}  // namespace

std::vector<Symbol> letter_symbols() {
    return {
        {"rabbet_text_lower", fallible<recase<Recasing::lower>>},
        {"rabbet_text_upper", fallible<recase<Recasing::upper>>},
        {"rabbet_text_casefold", fallible<recase<Recasing::casefold>>},
        {"rabbet_text_capitalize", fallible<recase<Recasing::capitalize>>},
        {"rabbet_text_title", fallible<recase<Recasing::title>>},
        {"rabbet_text_swapcase", fallible<recase<Recasing::swapcase>>},
        {"rabbet_text_isalpha", consists_of<alphabetic>},
        {"rabbet_text_isalnum", consists_of<alphanumeric>},
        {"rabbet_text_isdecimal", consists_of<decimal>},
        {"rabbet_text_isdigit", consists_of<digit>},
        {"rabbet_text_isnumeric", consists_of<numeric>},
        {"rabbet_text_isspace", consists_of<space>},
        {"rabbet_text_isprintable", all_have<printable>},
        {"rabbet_text_islower", is_in_case<lowercase>},
        {"rabbet_text_isupper", is_in_case<uppercase>},
        {"rabbet_text_istitle", is_title},
        {"rabbet_text_isidentifier", is_identifier},
        {"rabbet_text_isascii", is_all_ascii},
    };
}

}  // namespace rabbet::numba
