#include "stream/exec/feedback.hpp"

#include <chrono>

namespace rabbet::stream::exec {
namespace {

constexpr std::int64_t longest_lead = 1 << 20;

// Ends a run in time for Ctrl-C and other threads. How long one takes depends on the data.
class TimeLimit {
  public:
    bool is_over_after_round() {
        if (++rounds_ % rounds_between_looks != 0) return false;
        const Clock::time_point now = Clock::now();
        if (rounds_ == rounds_between_looks) deadline_ = now + longest_run;
        return now > deadline_;
    }

  private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::int64_t rounds_between_looks = 16;
    static constexpr std::chrono::milliseconds longest_run{5};

    std::int64_t rounds_ = 0;
    Clock::time_point deadline_;
};

Argument at(View view, std::int64_t record) { return view.node->series.from(record + view.shift); }

// A NULL holds zero, so it does not fire.
const std::int32_t* conditions(const Assignment& assignment, std::int64_t record) {
    return reinterpret_cast<const std::int32_t*>(at(assignment.condition, record).values);
}

}  // namespace

Instant Feedback::run(Instant to, Workspace& workspace) {
    if (looped_.empty()) return to;
    // Nothing may be dropped before the sinks have had the whole block.
    for (Node* node : looped_) node->series.make_room(end_at(node->timing, to), node->history);
    const Fraction tick = schedule_.shortest_interval();
    TimeLimit limit;
    while (done_ < to) {
        const Instant horizon =
            may_guess_ ? std::min(to, schedule_.after(done_, lead_)) : schedule_.next_slot(done_);
        try {
            advance_to(horizon, looped_, workspace);
        } catch (const Interrupted&) {
            truncate(done_);
            throw;
        }
        const std::optional<Instant> change = first_change(done_, horizon);
        if (!change) {
            lead_ = std::min(2 * lead_, longest_lead);
            done_ = horizon;
            continue;
        }
        assign(*change);
        if (*change != horizon) truncate(*change);
        lead_ = std::max<std::int64_t>(2 * (change->ticks_of(tick) - done_.ticks_of(tick)) - 1, 1);
        done_ = *change;
        if (limit.is_over_after_round()) return done_;
    }
    return to;
}

void Feedback::truncate(Instant slot) const {
    for (Node* node : looped_) node->series.truncate(end_at(node->timing, slot));
}

std::optional<Instant> Feedback::first_change(Instant from, Instant to) const {
    std::optional<Instant> earliest;
    for (const Assignment& assignment : assignments_) {
        const std::int64_t first = end_at(assignment.timing, from);
        const std::int64_t end = end_at(assignment.timing, earliest.value_or(to));
        if (first >= end) continue;
        const std::int32_t* fires = conditions(assignment, first);
        for (std::int64_t record = first; record < end; ++record) {
            if (fires[record - first] == 0 || assignment.variable->equals(at(assignment.value, record)))
                continue;
            earliest = emission_time(assignment.timing, record);
            break;
        }
    }
    return earliest;
}

void Feedback::assign(Instant slot) const {
    for (const Assignment& assignment : assignments_) {
        const Timing& timing = assignment.timing;
        const std::int64_t record = end_at(timing, slot) - 1;
        if (record < timing.origin || emission_time(timing, record) != slot) continue;
        if (*conditions(assignment, record) != 0) assignment.variable->assign(at(assignment.value, record));
    }
}

}  // namespace rabbet::stream::exec
