#include "stream/exec/feedback.hpp"

namespace rabbet::stream::exec {
namespace {

constexpr std::int64_t longest_lead = 1 << 20;

Argument at(View view, std::int64_t record) { return view.node->series.from(record + view.shift); }

// A NULL holds zero, so it does not fire.
const std::int32_t* conditions(const Assignment& assignment, std::int64_t record) {
    return reinterpret_cast<const std::int32_t*>(at(assignment.condition, record).values);
}

Instant emission_time(const Timing& timing, std::int64_t record) {
    return {record + 1 + timing.tail, timing.interval};
}

}  // namespace

void Feedback::run(Instant from, Instant to, Workspace& workspace) {
    if (dependent_.empty()) return;
    // Nothing may be dropped before the sinks have had the whole block.
    for (Node* node : dependent_) node->series.make_room(end_at(node->timing, to), node->history);
    const Fraction tick = schedule_.shortest_interval();
    while (from < to) {
        const Instant horizon = std::min(to, schedule_.after(from, lead_));
        advance_to(horizon, dependent_, workspace);
        const std::optional<Instant> change = first_change(from, horizon);
        if (!change) {
            lead_ = std::min(2 * lead_, longest_lead);
            from = horizon;
            continue;
        }
        assign(*change);
        if (*change != horizon) {
            for (Node* node : dependent_) node->series.truncate(end_at(node->timing, *change));
        }
        lead_ = std::max<std::int64_t>(2 * (change->ticks_of(tick) - from.ticks_of(tick)) - 1, 1);
        from = *change;
    }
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
