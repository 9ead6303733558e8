#include "stream/exec/fold.hpp"

#include <cstring>
#include <span>
#include <utility>

#include "stream/exec/apply.hpp"

namespace rabbet::stream::exec {
namespace {

Loop step_of(Reducer reducer, const ArithmeticLoops& loops) {
    if (reducer == Reducer::min) return loops.min;
    return reducer == Reducer::max ? loops.max : loops.add;
}

// Takes from out[i] the NULLs among nulls[i * step .. i * step + width).
void discount_nulls(const std::uint8_t* nulls, std::size_t width, std::size_t step,
                    std::span<std::int32_t> out, Buffer& scratch) {
    if (width == 1) {
        for (std::size_t i = 0; i < out.size(); ++i) out[i] -= nulls[i];
        return;
    }
    const std::size_t windows = (out.size() - 1) * step + 1;
    const std::size_t length = windows + width - 1;
    auto* flags =
        reinterpret_cast<std::int32_t*>(scratch.with_size((length + windows) * sizeof(std::int32_t)));
    std::int32_t* sums = flags + length;
    std::copy_n(nulls, length, flags);
    reducer_loops().sliding_sum(flags, {width, reinterpret_cast<std::byte*>(sums), windows});
    for (std::size_t i = 0; i < out.size(); ++i) out[i] -= sums[i * step];
}

}  // namespace

const ArithmeticLoops& arithmetic_loops(FieldType type) {
    const ScalarLoops& loops = scalar_loops();
    if (type == FieldType::integer) return loops.integer;
    if (type == FieldType::rational) return loops.rational;
    return type == FieldType::float32 ? loops.float32 : loops.float64;
}

const WindowLoops& window_loops(FieldType type) {
    const ReducerLoops& loops = reducer_loops();
    if (type == FieldType::integer) return loops.integer;
    return type == FieldType::float32 ? loops.float32 : loops.float64;
}

Accumulator::Accumulator(Reducer reducer, Element element, std::size_t count, Buffer& scratch)
    : element_(element),
      count_(count),
      step_(step_of(reducer, arithmetic_loops(element.type))),
      is_sum_(reducer == Reducer::sum),
      values_(scratch.with_size(tile_rows * (2 * element.width + 3))),
      spare_(values_ + tile_rows * element.width),
      absent_(reinterpret_cast<std::uint8_t*>(spare_ + tile_rows * element.width)),
      failed_(absent_ + tile_rows),
      step_failed_(failed_ + tile_rows) {
    std::memset(absent_, 1, count);
    std::memset(failed_, 0, count);
    clear_nulls(values_, absent_, count, element);
}

void Accumulator::add(const Argument& column) {
    const ScalarLoops& loops = scalar_loops();
    if (step_({{values_}, column, spare_, element_.width, step_failed_, count_})) {
        loops.merge_flags(failed_, step_failed_, count_);
        has_failed_ = true;
    }
    // To a sum the zero under a NULL makes no difference.
    if (!is_sum_) {
        const MaskLoops& mask = element_.width == 4 ? loops.mask_4 : loops.mask_8;
        if (lacks_values_) mask.copy(spare_, absent_, count_, column.values);
        if (column.nulls) mask.copy(spare_, column.nulls, count_, values_);
    }
    std::swap(values_, spare_);
    lacks_values_ = lacks_values_ && column.nulls != nullptr;
    if (lacks_values_) loops.intersect_flags(absent_, column.nulls, count_);
}

void Accumulator::store(Series& series, std::int64_t first) {
    std::memcpy(series.values(first), values_, count_ * element_.width);
    if (!lacks_values_ && !has_failed_) return;
    if (lacks_values_) scalar_loops().merge_flags(failed_, absent_, count_);
    std::memcpy(series.nulls(first), failed_, count_);
    clear_nulls(series.values(first), failed_, count_, element_);
    series.note_nulls(first, first + static_cast<std::int64_t>(count_));
}

Reduction::Reduction(Element element, std::vector<Input> inputs, Reducer reducer, bool newest_first)
    : Node(element, std::move(inputs)), reducer_(reducer), newest_first_(newest_first) {
    for (const Input& input : this->inputs) size_ += input.width();
}

void Reduction::count_values(std::int64_t from, std::size_t count, std::int32_t* out, Buffer& scratch) const {
    std::fill_n(out, count, static_cast<std::int32_t>(size_));
    for (const Input& input : inputs) {
        const IndexMap& map = input.reach.first;
        if (const std::uint8_t* nulls = input.node->series.from(map(from)).nulls) {
            discount_nulls(nulls, static_cast<std::size_t>(input.width()),
                           static_cast<std::size_t>(map.scale), {out, count}, scratch);
        }
    }
}

void Reduction::mark_empty_records(std::int64_t from, std::int64_t to, Workspace& workspace) {
    // A record without values ends in a NULL.
    for (const Input& input : inputs) {
        if (!input.node->series.has_nulls_from(input.reach.last(from))) return;
    }
    const auto count = static_cast<std::size_t>(to - from);
    auto* counts = reinterpret_cast<std::int32_t*>(workspace.first.with_size(count * sizeof(std::int32_t)));
    count_values(from, count, counts, workspace.second);
    std::uint8_t* nulls = series.nulls(from);
    for (std::size_t i = 0; i < count; ++i) nulls[i] |= counts[i] == 0;
    clear_nulls(series.values(from), nulls, count, element);
    series.note_nulls(from, to);
}

void Fold::compute(std::int64_t from, std::int64_t to, Workspace& workspace) {
    for_each_part(from, to, tile_rows, [&](std::int64_t first, std::size_t count) {
        Accumulator accumulator(reducer_, element, count, workspace.first);
        for_each_value(
            first, [&](const Series& values, std::int64_t index) { accumulator.add(values.from(index)); });
        accumulator.store(series, first);
    });
}

void Count::compute(std::int64_t from, std::int64_t to, Workspace& workspace) {
    count_values(from, static_cast<std::size_t>(to - from),
                 reinterpret_cast<std::int32_t*>(series.values(from)), workspace.first);
}

}  // namespace rabbet::stream::exec
