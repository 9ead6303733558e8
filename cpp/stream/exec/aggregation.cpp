#include "stream/exec/aggregation.hpp"

#include <bit>
#include <cstring>
#include <utility>

#include "stream/exec/movement.hpp"

namespace rabbet::stream::exec {
namespace {

constexpr rabbet::Status ok = rabbet::Status::ok;

}  // namespace

std::size_t Aggregation::batch() const {
    return std::max<std::size_t>(tile_rows / static_cast<std::size_t>(frame_.step), 1);
}

bool Aggregation::load(std::int64_t first_row, std::size_t count, Workspace& workspace) {
    const std::size_t further = inputs.size() - rows_.size();
    for (std::size_t i = frame_.spans_record ? 1 : 0; i < rows_.size(); ++i) {
        const Input& input = inputs[further + i];
        rows_[i] = rows_of(View{input.node, input.reach.last.shift}.input(), first_row, count, workspace);
    }
    if (frame_.spans_record) {
        const std::int64_t first = (first_row + frame_.width - 1) / frame_.width;
        rows_[0] = transposed(first, count / static_cast<std::size_t>(frame_.width));
    }
    return passes(arguments_.load(rows_, count));
}

Argument Aggregation::transposed(std::int64_t first, std::size_t records) {
    const auto elements = static_cast<std::size_t>(frame_.width);
    const std::size_t width = inputs.front().node->element.width;
    std::byte* values = values_.with_size(records * elements * width);
    auto* nulls = reinterpret_cast<std::uint8_t*>(nulls_.with_size(records * elements));
    std::memset(nulls, 0, records * elements);
    bool has_nulls = false;
    for (std::size_t i = 0; i < elements; ++i) {
        const Argument column = inputs[i].node->series.from(inputs[i].reach.last(first));
        spread(column.values, records, values + i * width, elements, width);
        if (column.nulls) spread(column.nulls, records, nulls + i, elements, 1);
        has_nulls = has_nulls || column.nulls != nullptr;
    }
    return {values, has_nulls ? nulls : nullptr, width};
}

bool ListAggregation::evaluate(std::int64_t first, std::size_t count, Workspace& workspace) {
    if (!load(frame_.first_row(first), frame_.rows(count), workspace)) return false;
    arguments_.drop_inactive();
    find_windows(count);
    lists_.resize(rows_.size());
    addresses_.clear();
    for (std::size_t i = 0; i < lists_.size(); ++i) {
        lists_[i] = {entries_.data(), nullptr, const_cast<rabbet::Column**>(arguments_.columns() + i)};
        addresses_.push_back(&lists_[i]);
    }
    // A collector's entry is a scalar kernel's over lists.
    return run_on(addresses_.data(), result_.begin(series, first, count), first);
}

void ListAggregation::find_windows(std::size_t count) {
    entries_.resize(count);
    for (std::int64_t i = 0; i < std::ssize(entries_); ++i) entries_[i] = {i * frame_.step, frame_.width};
    const ValidityWord* active = arguments_.active();
    if (!active) return;
    active_before_.resize(frame_.rows(count) + 1);
    for (std::size_t row = 0; row + 1 < active_before_.size(); ++row) {
        const bool is_active = ((active[row / word_bits] >> (row % word_bits)) & 1) != 0;
        active_before_[row + 1] = active_before_[row] + is_active;
    }
    for (auto& [offset, length] : entries_) {
        length = active_before_[offset + length] - active_before_[offset];
        offset = active_before_[offset];
    }
}

void StateArray::reset(std::size_t count, std::size_t state_size) {
    stride_ = (state_size + sizeof(State) - 1) / sizeof(State);
    words_.resize(std::max(words_.size(), count * stride_));
    for (std::size_t i = 0; i < count; ++i) (*this)[i]->owner = 0;
}

std::size_t FoldedAggregation::batch() const {
    // States that own memory may hold all of their windows at once.
    constexpr std::size_t most_rows = 8 * tile_rows;
    const std::size_t states = std::max<std::size_t>(most_rows / static_cast<std::size_t>(frame_.width), 1);
    return std::min(Aggregation::batch(), states);
}

bool FoldedAggregation::evaluate(std::int64_t first, std::size_t count, Workspace& workspace) {
    if (!load(frame_.first_row(first), frame_.rows(count), workspace)) return false;
    folding_.context.interruptible = context_.interruptible;
    folding_.heap = &heap_;
    states_.reset(count, kernel().state_size);
    addresses_.clear();
    bool is_ok = true;
    for (std::size_t i = 0; i < count && is_ok; ++i) {
        addresses_.push_back(states_[i]);
        arguments_.select(i * static_cast<std::size_t>(frame_.step), static_cast<std::size_t>(frame_.width));
        is_ok =
            aggregate().update(folding_, arguments_.columns(), {&addresses_.back(), 1}, frame_.width) == ok ||
            passes(folding_.context.error);
    }
    is_ok = is_ok && aggregate().finalize(context_, addresses_, result_.begin(series, first, count)) == ok &&
            passes(result_.store(series, first));
    if (kernel().owns_memory) aggregate().destroy(addresses_);
    return is_ok;
}

bool SlidingAggregation::evaluate(std::int64_t first, std::size_t count, Workspace& workspace) {
    if (std::exchange(next_record_, std::nullopt) != first) restart(first);
    folding_.context.interruptible = context_.interruptible;
    const std::int64_t end_record = first + static_cast<std::int64_t>(count);
    const std::int64_t end = (end_record - 1) * frame_.step + 1;
    while (next_row_ < end) {
        if (!add_rows(std::min(end, next_row_ + std::int64_t{tile_rows}), first, workspace)) return false;
    }
    targets_.resize(count);
    for (std::int64_t n = first; n < end_record; ++n) targets_[n - first] = state_of(frame_.first_row(n));
    if (aggregate().finalize(context_, targets_, result_.begin(series, first, count)) != ok ||
        !passes(result_.store(series, first))) {
        return false;
    }
    next_record_ = end_record;
    return true;
}

void SlidingAggregation::restart(std::int64_t record) {
    if (mask_ == 0) {
        mask_ = std::bit_ceil(frame_.rows(batch() + 1)) - 1;
        ring_.reset(mask_ + 1, kernel().state_size);
        heads_.reset(tile_rows / static_cast<std::size_t>(frame_.width) + 2, kernel().state_size);
    }
    heads_[head_]->owner = 0;
    oldest_ = next_row_ = frame_.first_row(record);
}

// Adds the rows before `end`, which complete windows from that of `record` on.
bool SlidingAggregation::add_rows(std::int64_t end, std::int64_t record, Workspace& workspace) {
    const auto count = static_cast<std::size_t>(end - next_row_);
    if (!load(next_row_, count, workspace)) return false;
    targets_.resize(count);
    for (std::int64_t row = next_row_; row < end; ++row) {
        State* state = targets_[row - next_row_] = state_of(row);
        state->owner = 0;
    }
    if (aggregate().update(folding_, arguments_.columns(), targets_, end - next_row_) != ok)
        return passes(folding_.context.error);
    list_combinations(end, record);
    next_row_ = end;
    return aggregate().combine(folding_, sources_, targets_, false) == ok || passes(folding_.context.error);
}

// The kernel combines the pairs in order, so a target may be a later pair's source.
void SlidingAggregation::list_combinations(std::int64_t end, std::int64_t record) {
    const std::int64_t width = frame_.width;
    const std::int64_t step = frame_.step;
    const auto most = static_cast<std::size_t>(3 * (end - next_row_) + width);
    sources_.resize(most);
    targets_.resize(most);
    std::size_t pairs = 0;
    const auto combine = [&, sources = sources_.data(), targets = targets_.data()](State* target,
                                                                                   State* later) {
        targets[pairs] = target;
        sources[pairs++] = later;
    };
    std::memmove(heads_[0], heads_[head_], kernel().state_size);
    head_ = 0;
    std::int64_t window_end =
        std::max(record, static_cast<std::int64_t>(ceil_divide(next_row_, step))) * step;
    for (std::int64_t row = next_row_; row < end;) {
        const std::int64_t start = row - row % width;
        const std::int64_t last = start + width - 1;
        // No window needs the start of a segment that began before the restart.
        State* head = start >= oldest_ ? heads_[head_] : nullptr;
        for (; row < std::min(end, last); ++row) {
            if (head) combine(head, state_of(row));
            if (row != window_end) continue;
            combine(state_of(row - width + 1), head);
            window_end += step;
        }
        if (row == end) break;
        for (std::int64_t each = last; each > std::max(start, oldest_); --each)
            combine(state_of(each - 1), state_of(each));
        if (row++ == window_end) window_end += step;
        heads_[++head_]->owner = 0;
    }
    sources_.resize(pairs);
    targets_.resize(pairs);
}

}  // namespace rabbet::stream::exec
