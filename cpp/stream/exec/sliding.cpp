#include "stream/exec/sliding.hpp"

#include <array>
#include <utility>

#include "stream/exec/apply.hpp"

namespace rabbet::stream::exec {
namespace {

// The records that a sliding reducer takes at a time: few enough for the first cache, unless its window is
// wide.
std::size_t part_size(std::int64_t width) {
    return std::max(2 * tile_rows, 4 * static_cast<std::size_t>(width));
}

// The window of record i starts at values[i * step], and goes on in `direction`.
template <class Float>
void sum_stepping(const std::byte* start, std::int64_t step, std::int64_t direction, const Windows& windows) {
    // Several records at once hide the latency of an addition.
    constexpr std::size_t together = 8;
    for (std::size_t first = 0; first < windows.count; first += together) {
        std::array<const Float*, together> values{};
        for (std::size_t k = 0; k < together; ++k) {
            const auto record = static_cast<std::int64_t>(std::min(first + k, windows.count - 1));
            values[k] = reinterpret_cast<const Float*>(start) + record * step;
        }
        std::array<Float, together> sums{};
        for (std::int64_t j = 0; std::cmp_less(j, windows.width); ++j) {
            for (std::size_t k = 0; k < together; ++k) sums[k] += values[k][j * direction];
        }
        std::ranges::copy(sums, reinterpret_cast<Float*>(windows.out) + first);
    }
}

// A quick proof that no run of at most `width` of the values sums to more than an INTEGER.
bool cannot_overflow(const std::int32_t* values, std::size_t count, std::int64_t width) {
    const ReducerLoops& loops = reducer_loops();
    const std::int64_t peak = loops.peak_magnitude(values, count);
    if (peak * width <= INT32_MAX) return true;
    // In a wide window values of both signs cancel. Follow their running total in strides.
    constexpr std::int64_t stride = 128;
    if (2 * stride * peak > INT32_MAX) return false;
    std::int64_t total = 0;
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
    for_each_part(0, static_cast<std::int64_t>(count), stride, [&](std::int64_t first, std::size_t length) {
        total += loops.wrapping_total(values + first, length);
        lowest = std::min(lowest, total);
        highest = std::max(highest, total);
    });
    return highest - lowest + 2 * stride * peak <= INT32_MAX;
}

}  // namespace

void FloatSum::compute(std::int64_t from, std::int64_t to, Workspace& workspace) {
    const Windows windows{static_cast<std::size_t>(size_), series.values(from),
                          static_cast<std::size_t>(to - from)};
    const auto& [node, reach] = inputs.front();
    if (reach.last.scale > 1) {
        const std::byte* start = node->series.values(newest_first_ ? reach.last(from) : reach.first(from));
        const auto sum = element.type == FieldType::float32 ? sum_stepping<float> : sum_stepping<double>;
        sum(start, reach.last.scale, newest_first_ ? -1 : 1, windows);
    } else {
        std::vector<const std::byte*>& columns = workspace.columns;
        columns.clear();
        for_each_value(
            from, [&](const Series& values, std::int64_t index) { columns.push_back(values.values(index)); });
        window_loops(element.type).weighted_sum(columns.data(), nullptr, windows);
    }
    mark_empty_records(from, to, workspace);
}

void SlidingSum::compute(std::int64_t from, std::int64_t to, Workspace& workspace) {
    const auto width = static_cast<std::size_t>(size_);
    for_each_part(from, to, part_size(size_), [&](std::int64_t first, std::size_t count) {
        const auto* values =
            reinterpret_cast<const std::int32_t*>(rows_of(inputs.front(), first, count, workspace).values);
        reducer_loops().sliding_sum(values, {width, series.values(first), count});
        if (!cannot_overflow(values, count + width - 1, size_))
            mark_overflows(values, first, count, workspace);
    });
    mark_empty_records(from, to, workspace);
}

// Each partial sum of a window is the difference between the running total at the end where it starts and
// another total within it. So only the extremes of those totals matter.
void SlidingSum::mark_overflows(const std::int32_t* values, std::int64_t from, std::size_t count,
                                Workspace& workspace) {
    const auto width = static_cast<std::size_t>(size_);
    const std::size_t length = count + width;
    const std::size_t padded = length + overrun_bytes / sizeof(std::int64_t);
    auto* totals =
        reinterpret_cast<std::int64_t*>(workspace.first.with_size(3 * padded * sizeof(std::int64_t)));
    std::int64_t* lowest = totals + padded;
    std::int64_t* negated_highest = lowest + padded;
    const std::int64_t sign = newest_first_ ? -1 : 1;
    std::int64_t total = 0;
    for (std::size_t i = 0; i < length; ++i) {
        totals[i] = lowest[i] = total;
        negated_highest[i] = -total;
        total += sign * values[i];
    }
    reducer_loops().sliding_min(lowest, count, width + 1);
    reducer_loops().sliding_min(negated_highest, count, width + 1);
    const std::int64_t* starts = newest_first_ ? totals + width : totals;
    std::uint8_t* nulls = series.nulls(from);
    for (std::size_t i = 0; i < count; ++i) {
        nulls[i] = (lowest[i] - starts[i] < INT32_MIN) | (-negated_highest[i] - starts[i] > INT32_MAX);
    }
    clear_nulls(series.values(from), nulls, count, element);
    series.note_nulls(from, from + static_cast<std::int64_t>(count));
}

void SlidingExtreme::compute(std::int64_t from, std::int64_t to, Workspace& workspace) {
    const auto width = static_cast<std::size_t>(size_);
    for_each_part(from, to, part_size(size_), [&](std::int64_t first, std::size_t count) {
        window_loops(element.type)
            .extreme(rows_of(inputs.front(), first, count, workspace), reducer_ == Reducer::max,
                     workspace.first.with_size((count + width) * element.width),
                     {width, series.values(first), count});
    });
    mark_empty_records(from, to, workspace);
}

}  // namespace rabbet::stream::exec
