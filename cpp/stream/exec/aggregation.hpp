// Registered aggregates over windows, which they see oldest first.
#pragma once

#include "kernel/aggregate.hpp"
#include "stream/exec/call.hpp"

namespace rabbet::stream::exec {

// The window of record n is the `width` rows that end at row n * step.
struct Frame {
    std::int64_t width = 1;
    std::int64_t step = 1;
    // Whether the first argument's rows are the elements of a record, which are the first `width` inputs.
    // Otherwise row i of an input is its record i + reach.last.shift.
    bool spans_record = false;

    std::int64_t first_row(std::int64_t record) const { return record * step - width + 1; }
    std::size_t rows(std::size_t records) const { return (records - 1) * step + width; }
};

class Aggregation : public CallNode {
  public:
    Aggregation(Site site, std::vector<Input> inputs, std::vector<FieldType> types, Frame frame)
        : CallNode(std::move(site), std::move(inputs), std::move(types)), frame_(frame) {}

  protected:
    const AggregateKernel& aggregate() const { return static_cast<const AggregateKernel&>(kernel()); }
    std::size_t batch() const override;
    // Where the frame spans a record, these are the rows of whole records.
    bool load(std::int64_t first_row, std::size_t count, Workspace& workspace);

    const Frame frame_;

  private:
    Argument transposed(std::int64_t first, std::size_t records);

    Buffer values_;
    Buffer nulls_;
};

// Hands each window to a function of whole columns, as lists that lie in the series.
class ListAggregation final : public Aggregation {
  public:
    using Aggregation::Aggregation;

  private:
    bool evaluate(std::int64_t first, std::size_t count, Workspace& workspace) override;
    void find_windows(std::size_t count);

    std::vector<ListEntry> entries_;
    std::vector<std::int64_t> active_before_;  // by row
    std::vector<rabbet::Column> lists_;
    std::vector<const rabbet::Column*> addresses_;
};

// States that have seen no row, until a kernel gets them.
class StateArray {
  public:
    // Forgets all states.
    void reset(std::size_t count, std::size_t state_size);
    State* operator[](std::size_t index) { return &words_[index * stride_]; }

  private:
    std::vector<State> words_;
    std::size_t stride_ = 0;
};

// Folds each window into a state of its own.
class FoldedAggregation final : public Aggregation {
  public:
    using Aggregation::Aggregation;

  private:
    std::size_t batch() const override;
    bool evaluate(std::int64_t first, std::size_t count, Workspace& workspace) override;

    Heap heap_{true};
    rabbet::Workspace folding_;
    StateArray states_;
    std::vector<State*> addresses_;
};

// Takes the same time for any width, for states that own no memory. Rows fall into segments of the window's
// width, so that a window is the end of one segment and the start of the next (van Herk; Gil and Werman). The
// segments are fixed, so a result does not depend on how the run is cut into blocks.
class SlidingAggregation final : public Aggregation {
  public:
    using Aggregation::Aggregation;

  private:
    bool evaluate(std::int64_t first, std::size_t count, Workspace& workspace) override;
    void restart(std::int64_t record);
    bool add_rows(std::int64_t end, std::int64_t record, Workspace& workspace);
    void list_combinations(std::int64_t end, std::int64_t record);
    State* state_of(std::int64_t row) { return ring_[static_cast<std::size_t>(row) & mask_]; }

    rabbet::Workspace folding_;
    // A row's state holds that row; once its segment is complete, also the rest of the segment; and in the
    // end the window that starts with it.
    StateArray ring_;
    std::size_t mask_ = 0;
    StateArray heads_;         // the start of each segment that one batch of rows touches
    std::size_t head_ = 0;     // that of the last row
    std::int64_t oldest_ = 0;  // the first row since the restart
    std::int64_t next_row_ = 0;
    std::optional<std::int64_t> next_record_;  // which the states are ready for
    std::vector<State*> sources_;
    std::vector<State*> targets_;
};

}  // namespace rabbet::stream::exec
