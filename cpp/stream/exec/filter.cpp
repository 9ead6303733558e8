#include "stream/exec/filter.hpp"

#include <cmath>
#include <cstring>
#include <span>
#include <utility>

#include "stream/exec/apply.hpp"
#include "stream/exec/fold.hpp"
#include "stream/exec/movement.hpp"

namespace rabbet::stream::exec {
namespace {

// Coefficients that last for fewer records are not worth a call of the fused loop each.
constexpr std::int64_t shortest_run = 32;

template <class Float>
bool all_finite(const std::byte* values, std::size_t count) {
    return std::ranges::all_of(std::span(reinterpret_cast<const Float*>(values), count),
                               [](Float value) { return std::isfinite(value); });
}

}  // namespace

Filter::Filter(Element element, std::vector<Input> inputs)
    : Node(element, std::move(inputs)), taps_(this->inputs.size() / 2) {
    std::vector<Input> samples(this->inputs.begin(),
                               this->inputs.begin() + static_cast<std::ptrdiff_t>(taps_));
    std::ranges::sort(samples, {}, [](const Input& input) {
        return std::pair(input.node->number, input.reach.last.shift);
    });
    for (const Input& sample : samples) {
        const bool adjoins = !windows_.empty() && windows_.back().node == sample.node &&
                             sample.reach.last.shift <= windows_.back().reach.last.shift + 1;
        if (adjoins) {
            windows_.back().reach.last = sample.reach.last;
        } else {
            windows_.push_back(sample);
        }
    }
    for (const Input& coefficient : std::span(this->inputs).subspan(taps_)) {
        const IndexMap& map = coefficient.reach.last;
        if (map.divisor / map.scale >= shortest_run) slow_coefficients_ = &map;
    }
}

void Filter::compute(std::int64_t from, std::int64_t to, Workspace& workspace) {
    if (try_fused(from, to, workspace)) return;
    while (from < to) {
        std::int64_t until = to;
        if (const IndexMap* map = slow_coefficients_) {
            until = static_cast<std::int64_t>(std::min<Wide>(to, map->first_reaching((*map)(from) + 1)));
        }
        if (!slow_coefficients_ || !try_fused(from, until, workspace)) {
            for_each_part(from, until, tile_rows, [&](std::int64_t first, std::size_t count) {
                compute_checked(first, count, workspace);
            });
        }
        from = until;
    }
}

bool Filter::try_fused(std::int64_t from, std::int64_t to, Workspace& workspace) {
    std::byte* weights = workspace.first.with_size(taps_ * element.width);
    if (!load_steady_coefficients(from, to, weights, workspace) || !is_safe(from, to, weights)) return false;
    workspace.columns.clear();
    for (const auto& [node, reach] : std::span(inputs).first(taps_)) {
        workspace.columns.push_back(node->series.values(from + reach.last.shift));
    }
    const Windows windows{taps_, series.values(from), static_cast<std::size_t>(to - from)};
    window_loops(element.type).weighted_sum(workspace.columns.data(), weights, windows);
    mark_empty_records(from, to);
    return true;
}

// Fails unless each coefficient keeps one value, which is not NULL.
bool Filter::load_steady_coefficients(std::int64_t from, std::int64_t to, std::byte* weights,
                                      Workspace& workspace) const {
    const std::size_t width = element.width;
    for (const Input& input : std::span(inputs).subspan(taps_)) {
        const bool is_constant = input.node->is_constant;
        const std::int64_t first = input.reach.last(from);
        const auto changes = is_constant || input.node->never_changes
                                 ? 0
                                 : static_cast<std::size_t>(input.reach.last(to - 1) - first);
        const Argument column =
            is_constant ? rows_of(input, 0, 1, workspace) : input.node->series.from(first);
        if (column.nulls && std::memchr(column.nulls, 1, changes + 1)) return false;
        if (std::memcmp(column.values, column.values + width, changes * width) != 0) return false;
        std::memcpy(weights, column.values, width);
        weights += width;
    }
    return true;
}

// Whether nothing can overflow, and the zero under a NULL sample adds nothing.
bool Filter::is_safe(std::int64_t from, std::int64_t to, const std::byte* weights) const {
    if (element.type == FieldType::float32) return all_finite<float>(weights, taps_);
    if (element.type == FieldType::float64) return all_finite<double>(weights, taps_);
    Wide gain = 0;
    for (const std::int64_t weight : std::span(reinterpret_cast<const std::int32_t*>(weights), taps_)) {
        gain += std::abs(weight);
    }
    return std::ranges::all_of(windows_, [&](const Input& window) {
        const auto* samples =
            reinterpret_cast<const std::int32_t*>(window.node->series.values(window.reach.first(from)));
        const auto count = static_cast<std::size_t>(to - from + window.width() - 1);
        return gain * reducer_loops().peak_magnitude(samples, count) <= INT32_MAX;
    });
}

void Filter::mark_empty_records(std::int64_t from, std::int64_t to) {
    const auto samples = std::span(inputs).first(taps_);
    for (const auto& [node, reach] : samples) {
        if (!node->series.has_nulls_from(from + reach.last.shift)) return;
    }
    const auto count = static_cast<std::size_t>(to - from);
    std::uint8_t* nulls = series.nulls(from);
    std::memset(nulls, 1, count);
    for (const auto& [node, reach] : samples) {
        scalar_loops().intersect_flags(nulls, node->series.nulls(from + reach.last.shift), count);
    }
    series.note_nulls(from, to);
}

void Filter::compute_checked(std::int64_t from, std::size_t count, Workspace& workspace) {
    const std::size_t width = element.width;
    std::byte* products = workspace.second.with_size(2 * tile_rows * (width + 1));
    std::byte* gathered = products + tile_rows * width;
    auto* product_nulls = reinterpret_cast<std::uint8_t*>(gathered + tile_rows * width);
    std::uint8_t* gathered_nulls = product_nulls + tile_rows;
    const auto coefficients = [&](const Input& input) -> Argument {
        if (input.reach.last.divisor == 1) return rows_of(input, from, count, workspace);
        return {gathered, gather(input, from, count, gathered, gathered_nulls) ? gathered_nulls : nullptr,
                width};
    };
    Accumulator sum(Reducer::sum, element, count, workspace.first);
    for (std::size_t tap = 0; tap < taps_; ++tap) {
        const Rows rows{rows_of(inputs[tap], from, count, workspace),
                        coefficients(inputs[taps_ + tap]),
                        products,
                        width,
                        product_nulls,
                        count};
        const bool has_nulls =
            run_loop(arithmetic_loops(element.type).multiply, Nulls::propagate, rows, element.type);
        sum.add({products, has_nulls ? product_nulls : nullptr, width});
    }
    sum.store(series, from);
}

}  // namespace rabbet::stream::exec
