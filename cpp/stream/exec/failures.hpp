// Where registered functions have failed. Nodes run ahead of the slots, so a failure waits here for its own.
#pragma once

#include <string>
#include <vector>

#include "stream/exec/schedule.hpp"

namespace rabbet::stream::exec {

inline Instant emission_time(const Timing& timing, std::int64_t record) {
    return {record + 1 + timing.tail, timing.interval};
}

struct Failure {
    const Node* node;
    std::int64_t record;
    Instant slot;  // the first that needs the record
    std::string message;
};

class Failures {
  public:
    void add(Failure failure) { failures_.push_back(std::move(failure)); }

    // Null if there is none. Of those in one slot, the first in the graph.
    const Failure* earliest();
    // To be called after earliest().
    bool includes(const Node& node) const;

  private:
    std::vector<Failure> failures_;
};

}  // namespace rabbet::stream::exec
