// The executor runs a graph in which each node computes one element for a range of records.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "stream/exec/series.hpp"
#include "stream/plan/index_map.hpp"
#include "stream/record/field.hpp"
#include "stream/record/rational.hpp"

namespace rabbet::stream::exec {

class Node;

// As a stream's. A node has each record as early as its inputs allow, so its tail may be negative.
struct Timing {
    Fraction interval;
    std::int64_t origin = 0;
    std::int64_t tail = 0;

    // The first index that does not exist yet after this many intervals.
    std::int64_t end(std::int64_t ticks) const { return std::max(origin, ticks - tail); }
};

struct Input {
    Node* node = nullptr;
    Reach reach;

    // Of a window that ends at reach.last.
    std::int64_t width() const { return reach.last.shift - reach.first.shift + 1; }
};

// An element whose record n is the node's record n + shift.
struct View {
    Node* node = nullptr;
    std::int64_t shift = 0;

    Input input() const { return {node, Reach{}.shifted(shift)}; }
};

// Scratch memory that the nodes take turns with.
struct Workspace {
    Buffer first;
    Buffer second;
    std::vector<const std::byte*> columns;
};

class Node {
  public:
    Node(Element element, Timing timing);
    // At least one of the inputs is no constant.
    Node(Element element, std::vector<Input> inputs);
    virtual ~Node() = default;

    // Computes the records up to `to`. The inputs have what those read.
    void advance(std::int64_t to, Workspace& workspace) {
        const std::int64_t from = series.end();
        if (to <= from) return;
        series.make_room(to, history);
        compute(from, to, workspace);
        series.extend(to);
    }

    // A rough upper bound on the work for one record, in tenths of a nanosecond.
    virtual double cost() const { return 100.0 + static_cast<double>(element.width); }
    // With fewer records in a block, work is repeated.
    virtual std::int64_t least_block() const { return 1; }
    // Whether it does no harm to compute records from values that a rule then takes back.
    virtual bool may_guess() const { return true; }

    Element element;
    std::vector<Input> inputs;
    Timing timing;
    Series series;
    std::int64_t history = 0;    // how many records before its end its readers may need
    std::size_t number = 0;      // its place in the graph, after its inputs
    bool never_changes = false;  // known only once it runs
    bool is_constant = false;    // then it has no time, and readers take its rows from index 0 on

  private:
    virtual void compute(std::int64_t from, std::int64_t to, Workspace& workspace) = 0;
};

// The rows that `count` records from `from` on read, of an input that has their interval or is constant.
inline Argument rows_of(const Input& input, std::int64_t from, std::size_t count, Workspace& workspace) {
    if (!input.node->is_constant) return input.node->series.from(from + input.reach.first.shift);
    input.node->advance(static_cast<std::int64_t>(count), workspace);
    Argument rows = input.node->series.from(0);
    rows.is_uniform = true;
    return rows;
}

// Calls visit(from, count) for consecutive parts of the range, each of at most `limit` records.
template <class Visit>
void for_each_part(std::int64_t from, std::int64_t to, std::size_t limit, Visit visit) {
    while (from < to) {
        const std::size_t count = std::min(limit, static_cast<std::size_t>(to - from));
        visit(from, count);
        from += static_cast<std::int64_t>(count);
    }
}

}  // namespace rabbet::stream::exec
