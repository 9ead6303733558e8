// Reducers with a faster way than Fold's.
#pragma once

#include "stream/exec/fold.hpp"

namespace rabbet::stream::exec {

// Its input may be a window with a step.
class FloatSum : public Reduction {
  public:
    using Reduction::Reduction;

    double cost() const override { return Node::cost() + 2.0 * static_cast<double>(size_); }
    std::int64_t least_block() const override { return 128; }

  private:
    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;
};

// These two take one window, and their work for a record does not grow with its width. They keep no state, so
// any range of records can be computed again.

// Of INTEGERs.
class SlidingSum : public Reduction {
  public:
    using Reduction::Reduction;

    std::int64_t least_block() const override { return 2 * size_; }

  private:
    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;
    void mark_overflows(const std::int32_t* values, std::int64_t from, std::size_t count,
                        Workspace& workspace);
};

// Of INTEGERs or floats.
class SlidingExtreme : public Reduction {
  public:
    using Reduction::Reduction;

    std::int64_t least_block() const override { return 2 * size_; }

  private:
    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;
};

}  // namespace rabbet::stream::exec
