// Reads one source into the graph.
#pragma once

#include <exception>
#include <optional>
#include <vector>

#include "stream/exec/schedule.hpp"
#include "stream/plan/plan.hpp"
#include "stream/record/ports.hpp"

namespace rabbet::stream::exec {

// Record n of a source is read at the end of the slot at n intervals.
class Feed {
  public:
    Feed(Source& source, std::vector<View> inlets, std::int64_t held);

    // Reads what is due by this time, or as much of it as it can.
    void read_to(Instant time);

    // When the first record is read that could not be, and why not.
    std::optional<Instant> failure_time() const;
    const std::exception_ptr& failure() const { return failure_; }
    // When the first record is read that the input could not fill.
    std::optional<Instant> exhaustion_time() const;

  private:
    const Node& first_inlet() const { return *inlets_.front().node; }
    bool repeat_to(std::int64_t to);
    void read_some(std::int64_t from, std::int64_t to);

    Source* source_;
    std::vector<View> inlets_;
    std::int64_t held_;
    std::vector<Column> columns_;
    std::exception_ptr failure_;
};

}  // namespace rabbet::stream::exec
