// A FIR filter: a window, its products with coefficients and their sum, without the products being stored.
#pragma once

#include "stream/exec/node.hpp"

namespace rabbet::stream::exec {

// Of INTEGERs or floats. The first half of the inputs are the samples, which have its interval. The second
// half are their coefficients, which may be constants, or streams of that or a longer interval.
class Filter : public Node {
  public:
    Filter(Element element, std::vector<Input> inputs);

    double cost() const override { return Node::cost() + 10.0 * static_cast<double>(taps_); }
    std::int64_t least_block() const override { return 256; }

  private:
    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;
    bool try_fused(std::int64_t from, std::int64_t to, Workspace& workspace);
    bool load_steady_coefficients(std::int64_t from, std::int64_t to, std::byte* weights,
                                  Workspace& workspace) const;
    bool is_safe(std::int64_t from, std::int64_t to, const std::byte* weights) const;
    void mark_empty_records(std::int64_t from, std::int64_t to);
    void compute_checked(std::int64_t from, std::size_t count, Workspace& workspace);

    std::size_t taps_;
    std::vector<Input> windows_;                   // the samples, with neighbours in one series joined
    const IndexMap* slow_coefficients_ = nullptr;  // of those that last for many records, if there are any
};

}  // namespace rabbet::stream::exec
