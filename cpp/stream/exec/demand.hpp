// Which nodes run in every block, how much each keeps, and how long a block is.
#pragma once

#include <cstdint>
#include <vector>

#include "stream/exec/lowering.hpp"

namespace rabbet::stream::exec {

// Each list is in the graph's order.
struct Demand {
    std::vector<Node*> free;       // run in every block, and depend on no VAR that changes
    std::vector<Node*> looped;     // read such a VAR, or lie between one and a rule
    std::vector<Node*> following;  // depend on such a VAR, but no rule reads them, so they run once a block
    // Only the latest records of streams in memory need these, such as the products inside a filter. They run
    // when those records are read.
    std::vector<Node*> deferred;
    std::vector<bool> is_deferred;  // by a node's number
    std::int64_t block_ticks = 1;   // in the plan's shortest interval
};

// Fuses scalar operations, and sets each node's history. Throws CompileError if all that is too much.
Demand find_demand(const Plan& plan, const Circuit& circuit, Fraction shortest_interval);

}  // namespace rabbet::stream::exec
