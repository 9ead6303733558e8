// Owns the nodes, and makes each only once: a computation at two shifts is one node with two views.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stream/exec/apply.hpp"

namespace rabbet::stream::exec {

class Graph {
  public:
    // Each comes after its inputs.
    std::span<const std::unique_ptr<Node>> nodes() const { return nodes_; }

    template <class Kind, class... Arguments>
    Kind* add(Arguments&&... arguments) {
        auto node = std::make_unique<Kind>(std::forward<Arguments>(arguments)...);
        node->number = nodes_.size();
        return static_cast<Kind*>(nodes_.emplace_back(std::move(node)).get());
    }

    // The cell lives as long as the graph.
    Cell& keep(Cell cell) { return cells_.emplace_back(std::move(cell)); }

    View constant(const Cell& cell);
    View integer(std::int32_t number);
    // The cell of a view that is constant.
    static const Cell* constant_of(View view);

    // An operation on constants gives a constant.
    View apply(Loop loop, Element result, View left, std::optional<View> right = {},
               Nulls nulls = Nulls::propagate);
    // Record n of the result is record map(n) of the view.
    View gather(View view, const IndexMap& map);
    // Record n * F + i of the result is record n of the i-th of the F views.
    View flatten(std::span<const View> elements);

  private:
    using Key = std::vector<std::int64_t>;

    View fold_constants(Loop loop, Element result, View left, std::optional<View> right, Nulls nulls);

    std::vector<std::unique_ptr<Node>> nodes_;
    std::deque<Cell> cells_;
    std::map<std::string, Node*> constants_;
    std::map<Key, Node*> applications_;
    std::map<Key, Node*> gathers_;
    std::map<Key, Node*> flattenings_;
};

}  // namespace rabbet::stream::exec
