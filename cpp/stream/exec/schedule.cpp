#include "stream/exec/schedule.hpp"

#include <numeric>
#include <set>

namespace rabbet::stream::exec {

void advance_to(Instant time, std::span<Node* const> nodes, Workspace& workspace) {
    // Neighbours mostly share their interval, which saves a division.
    Instant rounded = time;
    for (Node* node : nodes) {
        const Timing& timing = node->timing;
        if (timing.interval != rounded.unit) rounded = {time.ticks_of(timing.interval), timing.interval};
        node->advance(timing.end(rounded.ticks), workspace);
    }
}

Schedule::Schedule(std::vector<Fraction> intervals) {
    for (const Fraction interval : std::set(intervals.begin(), intervals.end())) {
        std::set<std::int64_t> shared;
        for (const Clock& faster : clocks_) shared.insert((interval / faster.interval).denominator());
        if (!shared.contains(1)) clocks_.push_back({interval, {shared.begin(), shared.end()}});
    }
}

Instant Schedule::after(Instant time, std::int64_t ticks) const {
    return {time.ticks_of(shortest_interval()) + ticks, shortest_interval()};
}

Instant Schedule::next_slot(Instant time) const {
    Instant next = after(time, 1);
    for (const Clock& clock : std::span(clocks_).subspan(1)) {
        next = std::min(next, {time.ticks_of(clock.interval) + 1, clock.interval});
    }
    return next;
}

std::int64_t Schedule::count(Instant from, Instant to) {
    std::int64_t slots = 0;
    for (const Clock& clock : clocks_) {
        const std::int64_t passed = from.ticks_of(clock.interval);
        const std::int64_t ticks = to.ticks_of(clock.interval) - passed;
        slots += ticks;
        if (clock.shared.empty() || ticks == 0) continue;
        sieve_.assign(static_cast<std::size_t>(ticks), 0);
        std::uint8_t* is_shared = sieve_.data();
        for (const std::int64_t period : clock.shared) {
            for (std::int64_t i = period - 1 - passed % period; i < ticks; i += period) is_shared[i] = 1;
        }
        slots -= std::accumulate(sieve_.begin(), sieve_.end(), 0);
    }
    return slots;
}

Schedule::Stretch Schedule::stretch(Instant from, std::int64_t max_ticks, std::int64_t max_slots,
                                    std::optional<Instant> latest) {
    // No clock ticks more than once between two ticks of the fastest.
    const std::int64_t most_per_tick = std::ssize(clocks_);
    Instant limit = after(from, max_ticks);
    if (latest) limit = std::min(limit, *latest);
    Stretch result{from};
    while (result.slots < max_slots && result.end < limit) {
        const std::int64_t sure_ticks = std::min((max_slots - result.slots) / most_per_tick, max_ticks);
        const Instant end =
            sure_ticks > 0 ? std::min(limit, after(result.end, sure_ticks)) : next_slot(result.end);
        result.slots += sure_ticks > 0 ? count(result.end, end) : 1;
        result.end = end;
    }
    return result;
}

}  // namespace rabbet::stream::exec
