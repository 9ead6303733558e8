#include "stream/exec/feed.hpp"

#include <cstring>
#include <utility>

namespace rabbet::stream::exec {

Feed::Feed(Source& source, std::vector<View> inlets, std::int64_t held)
    : source_(&source),
      inlets_(std::move(inlets)),
      held_(held),
      is_live_(source.arrivals()),
      columns_(inlets_.size()) {}

void Feed::read_to(Instant time) {
    const Series& series = first_inlet().series;
    const std::int64_t to = time.ticks_of(first_inlet().timing.interval) + (is_live_ ? 0 : 1);
    if (failure_ || to <= series.end()) return;
    if (held_ == 0 && source_->period() == 1 && repeat_to(to)) return;
    for (const View inlet : inlets_) inlet.node->series.make_room(to, inlet.node->history);
    if (const std::int64_t from = series.end(); from < held_) {
        const auto count = static_cast<std::size_t>(std::min(to, held_) - from);
        for (const View inlet : inlets_) {
            std::memset(inlet.node->series.values(from), 0, count * inlet.node->element.width);
            inlet.node->series.extend(std::min(to, held_));
        }
    }
    try {
        while (series.end() < to) read_some(series.end(), to);
    } catch (const Error&) {
        failure_ = std::current_exception();
    }
}

// A file of coefficients need not be read again and again.
bool Feed::repeat_to(std::int64_t to) {
    const auto can_repeat = [to](View inlet) {
        return inlet.node->series.can_renumber(to, inlet.node->history);
    };
    if (!std::ranges::all_of(inlets_, can_repeat)) return false;
    for (const View inlet : inlets_) {
        inlet.node->series.renumber(to);
        inlet.node->never_changes = true;
    }
    return true;
}

void Feed::read_some(std::int64_t from, std::int64_t to) {
    for (std::size_t i = 0; i < inlets_.size(); ++i) {
        const Series& series = inlets_[i].node->series;
        columns_[i] = {series.values(from), series.nulls(from)};
    }
    const std::int64_t end =
        from + static_cast<std::int64_t>(source_->read({columns_, static_cast<std::size_t>(to - from)}));
    for (std::size_t i = 0; i < inlets_.size(); ++i) {
        Series& series = inlets_[i].node->series;
        if (columns_[i].has_nulls) series.note_nulls(from, end);
        series.extend(end);
    }
}

std::optional<Instant> Feed::failure_time() const {
    if (!failure_) return {};
    return Instant{first_inlet().series.end(), first_inlet().timing.interval};
}

std::optional<Instant> Feed::exhaustion_time() const {
    const std::optional<std::int64_t> record = source_->exhausted_at();
    if (!record || first_inlet().series.end() <= held_) return {};
    return Instant{held_ + *record, first_inlet().timing.interval};
}

std::optional<Instant> Feed::latest_slot() const {
    const std::optional<Arrivals> arrivals = source_->arrivals();
    if (!arrivals) return {};
    return Instant{arrivals->count, first_inlet().timing.interval};
}

bool Feed::is_used_up(Instant time) const {
    const std::optional<Arrivals> arrivals = source_->arrivals();
    return arrivals && arrivals->is_final && Instant{arrivals->count, first_inlet().timing.interval} <= time;
}

}  // namespace rabbet::stream::exec
