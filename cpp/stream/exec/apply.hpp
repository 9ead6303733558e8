// Nodes for scalar operations, and for values that come from outside the graph.
#pragma once

#include <array>
#include <functional>
#include <string>

#include "stream/exec/node.hpp"
#include "stream/rql/value.hpp"

namespace rabbet::stream::exec {

// One value, laid out as in a column.
struct Cell {
    Element element;
    std::string bytes;
    bool is_null = false;

    static Cell of(const Value& value);
    bool equals(const Argument& column) const;
    void assign(const Argument& column);
};

// Whether a loop's result is NULL wherever an argument is, or the loop sees to NULLs itself.
enum class Nulls : std::uint8_t { propagate, handled };

// Runs the loop, and returns whether rows.failed now marks NULL results. Those hold zero.
bool run_loop(Loop loop, Nulls nulls, const Rows& rows, FieldType result);

// Writes zero over the NULLs.
void clear_nulls(std::byte* values, const std::uint8_t* nulls, std::size_t count, Element element);

// One operation; after fuse(), a tree of them whose inner results never leave the first-level cache.
class Apply : public Node {
  public:
    Apply(Element element, std::vector<Input> arguments, Loop loop, Nulls nulls);

    double cost() const override;
    // What a view of this node with that shift reads on one side. Only before fuse().
    View argument(std::size_t side, std::int64_t shift) const {
        return {inputs[side].node, inputs[side].reach.last.shift + shift};
    }
    // Takes over the work of the inputs that `takes` accepts, and of theirs in turn, up to a limit. `takes`
    // is asked only about nodes that will be taken if it agrees, and none of them may have been fused.
    void fuse(const std::function<bool(const Node&)>& takes);
    std::size_t operations() const { return steps_.size(); }

    const Loop loop;

  private:
    struct Operand {
        enum class From : std::uint8_t { nowhere, input, tile } from = From::nowhere;
        std::size_t index = 0;
    };

    // Each but the last writes to a tile of the workspace.
    struct Step {
        Loop loop;
        Nulls nulls;
        Element result;
        std::array<Operand, 2> operands;
        std::size_t tile = 0;
    };

    class Fusion;

    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;

    std::vector<Step> steps_;
    std::vector<Argument> tiles_;  // what each holds
};

// Repeats what a cell holds at the time: a constant, or a VAR as one stream sees it.
class Fill : public Node {
  public:
    Fill(const Cell& cell, Timing timing) : Node(cell.element, timing), cell(cell) {}

    const Cell& cell;

  private:
    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) override;
};

}  // namespace rabbet::stream::exec
