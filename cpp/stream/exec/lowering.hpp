// From a plan to its graph.
#pragma once

#include <vector>

#include "stream/exec/failures.hpp"
#include "stream/exec/graph.hpp"
#include "stream/plan/plan.hpp"

namespace rabbet::stream::exec {

// An element of a source. The executor writes its series.
class Inlet : public Node {
  public:
    using Node::Node;

  private:
    void compute(std::int64_t, std::int64_t, Workspace&) override {}
};

// A rule.
struct Assignment {
    Timing timing;   // its stream's
    View condition;  // an INTEGER
    View value;
    Cell* variable = nullptr;
};

struct Circuit {
    Graph graph;
    std::vector<std::vector<View>> streams;  // the elements of each stream of the plan
    std::vector<Assignment> assignments;     // in the order of the text
    std::vector<Node*> variable_reads;       // of the VARs that a rule sets
    std::vector<Node*> calls;                // of registered functions
    std::unique_ptr<Failures> failures = std::make_unique<Failures>();
};

inline Timing timing_of(const Stream& stream) { return {stream.interval, stream.origin, stream.tail}; }

Circuit lower(const Plan& plan);

}  // namespace rabbet::stream::exec
