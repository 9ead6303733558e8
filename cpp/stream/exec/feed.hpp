// Reads one source into the graph.
#pragma once

#include <exception>
#include <optional>
#include <vector>

#include "stream/exec/schedule.hpp"
#include "stream/plan/plan.hpp"
#include "stream/record/ports.hpp"

namespace rabbet::stream::exec {

// Record n of a file is read at the end of the slot at n intervals, which is one ahead of its use. A live
// source is not read ahead.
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
    bool runs_when_empty() const { return source_->runs_when_empty(); }

    // Of a live source: the last slot that can run with what has arrived. A file of those records would end
    // the run there, so going further would make the results depend on when end() is called.
    std::optional<Instant> latest_slot() const;
    // Whether it is live, and nothing more will arrive for the time after this.
    bool is_used_up(Instant time) const;

  private:
    const Node& first_inlet() const { return *inlets_.front().node; }
    bool repeat_to(std::int64_t to);
    void read_some(std::int64_t from, std::int64_t to);

    Source* source_;
    std::vector<View> inlets_;
    std::int64_t held_;
    bool is_live_;
    std::vector<Column> columns_;
    std::exception_ptr failure_;
};

}  // namespace rabbet::stream::exec
