// The general way to reduce: column by column, with every step checked.
#pragma once

#include "stream/exec/node.hpp"
#include "stream/rql/operation.hpp"

namespace rabbet::stream::exec {

// Of INTEGER, RATIONAL, FLOAT or DOUBLE.
const ArithmeticLoops& arithmetic_loops(FieldType type);
// The same but for RATIONAL.
const WindowLoops& window_loops(FieldType type);

// The sum, minimum or maximum of the columns that it is given, for at most tile_rows rows.
class Accumulator {
  public:
    Accumulator(Reducer reducer, Element element, std::size_t count, Buffer& scratch);

    void add(const Argument& column);
    void store(Series& series, std::int64_t first);

  private:
    Element element_;
    std::size_t count_;
    Loop step_;
    bool is_sum_;
    bool lacks_values_ = true;
    bool has_failed_ = false;
    std::byte* values_;
    std::byte* spare_;
    std::uint8_t* absent_;  // rows that had only NULLs so far, if lacks_values_
    std::uint8_t* failed_;
    std::uint8_t* step_failed_;
};

// Reduces its inputs in order. An input that is a window gives each of its records.
class Reduction : public Node {
  public:
    Reduction(Element element, std::vector<Input> inputs, Reducer reducer, bool newest_first);

    std::int64_t size() const { return size_; }

  protected:
    // Calls visit(series, index) for each value of record n.
    template <class Visit>
    void for_each_value(std::int64_t n, Visit visit) const {
        for (const Input& input : inputs) {
            const std::int64_t oldest = input.reach.first(n);
            const std::int64_t width = input.width();
            for (std::int64_t j = 0; j < width; ++j) {
                visit(input.node->series, oldest + (newest_first_ ? width - 1 - j : j));
            }
        }
    }

    // How many values of each record are not NULL.
    void count_values(std::int64_t from, std::size_t count, std::int32_t* out, Buffer& scratch) const;
    // Makes the records NULL whose values all are.
    void mark_empty_records(std::int64_t from, std::int64_t to, Workspace& workspace);

    Reducer reducer_;
    bool newest_first_;
    std::int64_t size_ = 0;
};

class Fold : public Reduction {
  public:
    using Reduction::Reduction;

    double cost() const override { return 100.0 * static_cast<double>(size_); }

  private:
    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;
};

// The number of values that are not NULL: what an average divides by.
class Count : public Reduction {
  public:
    using Reduction::Reduction;

    double cost() const override { return Node::cost() + static_cast<double>(inputs.size()); }

  private:
    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;
};

}  // namespace rabbet::stream::exec
