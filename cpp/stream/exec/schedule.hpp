// Logical time, and the slots in it: counted, never listed.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "stream/exec/node.hpp"

namespace rabbet::stream::exec {

// A whole number of one stream's intervals. All intervals together may have no common unit that fits a word.
struct Instant {
    std::int64_t ticks = 0;
    Fraction unit = 1;

    // How many whole intervals have passed.
    std::int64_t ticks_of(Fraction interval) const {
        if (interval == unit) return ticks;
        return static_cast<std::int64_t>(Wide{ticks} * unit.numerator() * interval.denominator() /
                                         (Wide{unit.denominator()} * interval.numerator()));
    }

    friend std::strong_ordering operator<=>(Instant a, Instant b) {
        return Wide{a.ticks} * a.unit.numerator() * b.unit.denominator() <=>
               Wide{b.ticks} * b.unit.numerator() * a.unit.denominator();
    }
    friend bool operator==(Instant a, Instant b) { return std::is_eq(a <=> b); }
};

// The first index that does not exist yet at this time.
inline std::int64_t end_at(const Timing& timing, Instant time) {
    return timing.end(time.ticks_of(timing.interval));
}

// Computes each node up to this time.
void advance_to(Instant time, std::span<Node* const> nodes, Workspace& workspace);

class Schedule {
  public:
    struct Stretch {
        Instant end;
        std::int64_t slots = 0;
    };

    explicit Schedule(std::vector<Fraction> intervals);

    Fraction shortest_interval() const { return clocks_.front().interval; }
    // The slot that comes this many ticks of the shortest interval later.
    Instant after(Instant time, std::int64_t ticks) const;
    Instant next_slot(Instant time) const;
    // The slots after `from`, up to and including `to`.
    std::int64_t count(Instant from, Instant to);
    // As far from `from` as all limits allow. The numbers are at least 1, and `latest` is a slot.
    Stretch stretch(Instant from, std::int64_t max_ticks, std::int64_t max_slots,
                    std::optional<Instant> latest = {});

  private:
    struct Clock {
        Fraction interval;
        // A tick whose number is a multiple of one of these is also a tick of a faster clock.
        std::vector<std::int64_t> shared;
    };

    std::vector<Clock> clocks_;  // fastest first, without those that add no slots
    std::vector<std::uint8_t> sieve_;
};

}  // namespace rabbet::stream::exec
