#include "stream/exec/movement.hpp"

#include <cstring>
#include <type_traits>

namespace rabbet::stream::exec {
namespace {

template <std::size_t bytes>
using Width = std::integral_constant<std::size_t, bytes>;

// Calls move(width), with a constant for the widths of numbers.
template <class Move>
void with_width(std::size_t width, Move move) {
    switch (width) {
        case 1:
            return move(Width<1>());
        case 4:
            return move(Width<4>());
        case 8:
            return move(Width<8>());
        default:
            return move(width);
    }
}

// Follows an IndexMap from record to record without dividing.
struct Stepper {
    Stepper(const IndexMap& map, std::int64_t n)
        : whole_step(static_cast<std::size_t>(map.scale / map.divisor)),
          part_step(map.scale % map.divisor),
          divisor(map.divisor),
          part(static_cast<std::int64_t>(Wide{map.scale} * n + map.phase -
                                         Wide{map(n) - map.shift} * map.divisor)) {}

    // By how much the index grows.
    std::size_t step() {
        const std::int64_t beyond = part + (part_step - divisor);
        part = beyond < 0 ? part + part_step : beyond;
        return whole_step + (beyond >= 0);
    }

    // For a map that repeats indices: goes to the next index, and returns how many records that took.
    std::size_t skip_run() {
        const std::int64_t run = (divisor - part + part_step - 1) / part_step;
        part += run * part_step - divisor;
        return static_cast<std::size_t>(run);
    }

    std::size_t whole_step;
    std::int64_t part_step;
    std::int64_t divisor;
    std::int64_t part;
};

// From this many repetitions of a value on, filling them in at once is worth a division.
constexpr std::int64_t long_run = 16;

template <class Bytes>
void repeat(const std::byte* __restrict value, std::size_t count, std::byte* __restrict out, Bytes width) {
    for (std::size_t i = 0; i < count; ++i) std::memcpy(out + i * width, value, width);
}

void pick(const void* source, Stepper stepper, std::size_t count, void* target, std::size_t bytes) {
    with_width(bytes, [=](auto width) mutable {
        const auto* in = static_cast<const std::byte*>(source);
        auto* out = static_cast<std::byte*>(target);
        if (stepper.part_step == 0) {
            for (std::size_t i = 0; i < count; ++i)
                std::memcpy(out + i * width, in + i * stepper.whole_step * width, width);
            return;
        }
        if (stepper.whole_step == 0 && stepper.divisor / stepper.part_step >= long_run) {
            for (std::size_t done = 0; done < count; in += width) {
                const std::size_t run = std::min(stepper.skip_run(), count - done);
                repeat(in, run, out + done * width, width);
                done += run;
            }
            return;
        }
        for (std::size_t i = 0, index = 0; i < count; ++i, index += stepper.step()) {
            std::memcpy(out + i * width, in + index * width, width);
        }
    });
}

// A record comes from the left where the stepper's index grows after it.
void weave(const void* left, const void* right, Stepper stepper, std::size_t count, void* target,
           std::size_t bytes) {
    with_width(bytes, [=](auto width) mutable {
        const std::byte* const sides[] = {static_cast<const std::byte*>(right),
                                          static_cast<const std::byte*>(left)};
        auto* out = static_cast<std::byte*>(target);
        std::size_t from_left = 0;
        for (std::size_t i = 0; i < count; ++i) {
            const std::size_t is_left = stepper.step();
            const std::size_t index = is_left ? from_left : i - from_left;
            std::memcpy(out + i * width, sides[is_left] + index * width, width);
            from_left += is_left;
        }
    });
}

}  // namespace

void spread(const void* source, std::size_t count, void* target, std::size_t stride, std::size_t bytes) {
    with_width(bytes, [=](auto width) {
        const auto* in = static_cast<const std::byte*>(source);
        auto* out = static_cast<std::byte*>(target);
        for (std::size_t i = 0; i < count; ++i) std::memcpy(out + i * stride * width, in + i * width, width);
    });
}

bool gather(const Input& input, std::int64_t from, std::size_t count, std::byte* values,
            std::uint8_t* nulls) {
    const Argument source = input.node->series.from(input.reach.last(from));
    const Stepper stepper(input.reach.last, from);
    pick(source.values, stepper, count, values, source.width);
    if (source.nulls) pick(source.nulls, stepper, count, nulls, 1);
    return source.nulls != nullptr;
}

void Gather::compute(std::int64_t from, std::int64_t to, Workspace&) {
    const auto count = static_cast<std::size_t>(to - from);
    if (gather(inputs.front(), from, count, series.values(from), series.nulls(from)))
        series.note_nulls(from, to);
}

void Interleave::compute(std::int64_t from, std::int64_t to, Workspace&) {
    const Series& left = inputs[0].node->series;
    const Series& right = inputs[1].node->series;
    const std::int64_t left_from = inputs[0].reach.first(from);
    const std::int64_t right_from = inputs[1].reach.first(from);
    const Stepper stepper(inputs[0].reach.first, from);
    const auto count = static_cast<std::size_t>(to - from);
    weave(left.values(left_from), right.values(right_from), stepper, count, series.values(from),
          element.width);
    if (!left.has_nulls_from(left_from) && !right.has_nulls_from(right_from)) return;
    weave(left.nulls(left_from), right.nulls(right_from), stepper, count, series.nulls(from), 1);
    series.note_nulls(from, to);
}

void Flatten::compute(std::int64_t from, std::int64_t to, Workspace&) {
    const std::int64_t elements = std::ssize(inputs);
    bool has_nulls = false;
    for (std::int64_t position = from; position < std::min(to, from + elements); ++position) {
        const auto record = static_cast<std::int64_t>(floor_divide(position, elements));
        const Input& input = inputs[static_cast<std::size_t>(position - record * elements)];
        const Argument source = input.node->series.from(input.reach.last(position));
        const auto count = static_cast<std::size_t>((to - position + elements - 1) / elements);
        spread(source.values, count, series.values(position), inputs.size(), element.width);
        if (source.nulls) spread(source.nulls, count, series.nulls(position), inputs.size(), 1);
        has_nulls = has_nulls || source.nulls != nullptr;
    }
    if (has_nulls) series.note_nulls(from, to);
}

}  // namespace rabbet::stream::exec
