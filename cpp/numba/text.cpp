#include "numba/text.hpp"

#include <array>
#include <numeric>

namespace rabbet::numba {

namespace {

constexpr auto latin_1 = [] {
    std::array<std::uint8_t, 256> points{};
    std::iota(points.begin(), points.end(), 0);
    return points;
}();

// Each block is read before it is written, and none twice, since the target may be the source.
template <class Target>
void store_as(const Unicode& source, char* target) {
    with_code_points(source, [target]<class Unit>(std::span<const Unit> points) {
        std::size_t at = 0;
        for (; at + 4 <= points.size(); at += 4) {
            const auto block = load<Block<Unit, 4>>(points.data() + at);
            store(target + at * sizeof(Target), __builtin_convertvector(block, Block<Target, 4>));
        }
        for (int left = 0; left < 3 && at < points.size(); ++left, ++at) {
            store(target + at * sizeof(Target), static_cast<Target>(points[at]));
        }
    });
}

}  // namespace

Point long_magnitude(const Unicode& text) {
    return with_code_points(text, [](auto points) -> Point { return or_blocks(points); });
}

void copy_long_points(const Unicode& source, void* target, int width) {
    constexpr std::array stores{store_as<std::uint8_t>, store_as<std::uint16_t>, store_as<Point>};
    const std::string_view bytes = stored_bytes(source);
    auto* place = static_cast<char*>(target);
    if (source.width != width) {
        stores[width / 2](source, place);
    } else if (bytes.size() > 64) {
        bytes.copy(place, bytes.size());
    } else {
        map_blocks(as_units(bytes), place, [](auto block) { return block; });
    }
}

Unicode settled(Allocate allocate, const Unicode& text) {
    const Form form = least_form(text);
    if (form.width == text.width) return share(text, text.length, form);
    if (text.length == 1 && form.width == 1) return from_point(allocate, point_at(text, 0));
    Draft draft(allocate, text.length, form);
    draft.append(text);
    return draft.finish_as_is();
}

Unicode from_point(Allocate allocate, Index point) {
    const Form form = Form::holding(point);
    if (form.width == 1) return {&latin_1[point], 1, 1, form.is_ascii, -1, nullptr, nullptr};
    Draft draft(allocate, 1, form);
    draft.append(point);
    return draft.finish_as_is();
}

Unicode from_ascii(Allocate allocate, std::string_view characters) {
    const auto length = static_cast<Index>(characters.size());
    Draft draft(allocate, length, ascii_form);
    characters.copy(draft.extend(length), length);
    return draft.finish_as_is();
}

void Draft::narrow() {
    const Unicode written = finish_as_is();
    form_ = least_form(written);
    if (form_.width != written.width) copy_points(written, owner_->data, form_.width);
}

}  // namespace rabbet::numba
