// Nodes that only move values between streams of different intervals.
#pragma once

#include "stream/exec/node.hpp"

namespace rabbet::stream::exec {

// Writes the input's values for `count` records from `from` on. Returns whether it wrote `nulls` too.
bool gather(const Input& input, std::int64_t from, std::size_t count, std::byte* values, std::uint8_t* nulls);

// Copies `count` values of this many bytes to every `stride`-th place of the target.
void spread(const void* source, std::size_t count, void* target, std::size_t stride, std::size_t bytes);

// Record n is the input's record reach.last(n).
class Gather : public Node {
  public:
    using Node::Node;

    const IndexMap& map() const { return inputs.front().reach.last; }

  private:
    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;
};

// Its two inputs have the reaches of an interleaving.
class Interleave : public Node {
  public:
    using Node::Node;

  private:
    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;
};

// Record n * F + i is record n of the i-th of its F inputs.
class Flatten : public Node {
  public:
    using Node::Node;

    std::int64_t least_block() const override { return 16 * std::ssize(inputs); }

  private:
    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;
};

}  // namespace rabbet::stream::exec
