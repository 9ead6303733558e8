// The length of blocks. What a registered function costs shows only when it runs, and Ctrl-C may end it.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "stream/exec/schedule.hpp"

namespace rabbet::stream::exec {

class Pace {
  public:
    // Lengths are in ticks of the shortest interval. Without calls every block is the longest.
    Pace(std::int64_t longest, bool has_calls)
        : longest_(longest), has_calls_(has_calls), ticks_(has_calls ? 1 : longest) {}

    std::int64_t ticks() const { return ticks_; }
    // The end of a block that was begun and is not finished. Going past it would drop records that the rest
    // of it reads.
    std::optional<Instant> barrier() const;

    void begin(Instant end, std::int64_t slots);
    // The block has run up to `reached`, which may be short of its end.
    void end(Instant reached, std::int64_t slots);

  private:
    using Clock = std::chrono::steady_clock;

    std::int64_t longest_;
    bool has_calls_;
    std::int64_t ticks_;
    std::vector<Instant> unfinished_;  // the ends, latest first
    std::optional<Clock::time_point> start_;
};

}  // namespace rabbet::stream::exec
