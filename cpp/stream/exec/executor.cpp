#include "stream/exec/executor.hpp"

#include <cstring>

#include "stream/exec/demand.hpp"
#include "stream/exec/feed.hpp"
#include "stream/exec/feedback.hpp"
#include "stream/exec/pace.hpp"

namespace rabbet::stream {

using namespace exec;

namespace {

std::vector<Fraction> intervals_of(const Plan& plan) {
    std::vector<Fraction> intervals;
    intervals.reserve(plan.streams.size());
    for (const Stream& stream : plan.streams) intervals.push_back(stream.interval);
    return intervals;
}

}  // namespace

class Executor::Run {
  public:
    explicit Run(const Plan& plan)
        : circuit_(lower(plan)),
          schedule_(intervals_of(plan)),
          demand_(find_demand(plan, circuit_, schedule_.shortest_interval())),
          feedback_(circuit_.assignments, demand_.looped, schedule_),
          pace_(demand_.block_ticks, !circuit_.calls.empty()) {
        for (const Stream& stream : plan.streams) {
            const bool is_file =
                stream.declaration.declared && stream.declaration.source.kind != SourceKind::push;
            outlets_.push_back({timing_of(stream), is_file, stream.depth, stream.held});
        }
    }

    void connect(std::span<const Port> ports, bool until_eof) {
        until_eof_ = until_eof;
        for (std::size_t i = 0; i < ports.size(); ++i) {
            if (ports[i].source) feeds_.emplace_back(*ports[i].source, circuit_.streams[i], outlets_[i].held);
            if (ports[i].sink) sinks_.emplace_back(i, ports[i].sink);
        }
    }

    std::int64_t advance(std::int64_t max_slots) {
        if (end_of_input || max_slots < 1) return 0;
        const Instant from = reached_;
        const std::optional<Instant> latest = latest_slot();
        if (latest && *latest <= from) return 0;
        const Schedule::Stretch block = next_block(max_slots, latest);
        Stop stop = read_sources(block.end);
        std::int64_t slots = stop.time == block.end ? block.slots : schedule_.count(from, stop.time);
        if (slots > 0) {
            reached_ = compute({stop.time, slots});
            if (reached_ < stop.time) {
                stop = {reached_};
                slots = schedule_.count(from, reached_);
            }
            for (const auto& [stream, sink] : sinks_) store(stream, from, *sink);
        }
        if (stop.failed) {
            if (slots > 1) finish(schedule_.stretch(from, demand_.block_ticks, slots - 1));
            std::rethrow_exception(stop.failed->failure());
        }
        finish({stop.time, slots});
        end_of_input = stop.is_end;
        return slots;
    }

    std::int64_t record_count(std::size_t stream) const {
        const Outlet& outlet = outlets_[stream];
        const std::int64_t count = end_at(outlet.timing, reached_) - outlet.timing.origin;
        // A file is one record ahead, once it has started and unless that one failed.
        return outlet.is_file ? std::min(count + 1, circuit_.streams[stream].front().node->series.end())
                              : count;
    }

    bool has_used_up_source() const {
        return std::ranges::any_of(feeds_, [this](const Feed& feed) { return feed.is_used_up(time); });
    }

    std::int64_t retained_from(std::size_t stream) const {
        return std::max<std::int64_t>(record_count(stream) - outlets_[stream].depth, 0);
    }

    void read(std::size_t stream, std::int64_t first, Block block) {
        if (block.count == 0) return;
        const std::vector<View>& elements = circuit_.streams[stream];
        if (std::ranges::any_of(elements,
                                [this](View element) { return demand_.is_deferred[element.node->number]; })) {
            catch_up();
        }
        for (std::size_t i = 0; i < elements.size(); ++i) {
            const Argument held =
                elements[i].node->series.from(first + outlets_[stream].timing.origin + elements[i].shift);
            Column& column = block.columns[i];
            std::memcpy(column.values, held.values, block.count * held.width);
            column.has_nulls = held.nulls != nullptr;
            if (held.nulls) std::memcpy(column.nulls, held.nulls, block.count);
        }
    }

    std::int64_t slots_done = 0;
    Instant time;
    bool end_of_input = false;

  private:
    struct Outlet {
        Timing timing;
        bool is_file;
        std::int64_t depth;
        std::int64_t held;
    };

    // Where a block really ends.
    struct Stop {
        Instant time;
        bool is_end = false;
        const Feed* failed = nullptr;
    };

    // The last that the live sources allow.
    std::optional<Instant> latest_slot() const {
        std::optional<Instant> latest;
        for (const Feed& feed : feeds_) {
            const std::optional<Instant> slot = feed.latest_slot();
            if (slot && (!latest || *slot < *latest)) latest = slot;
        }
        return latest;
    }

    Schedule::Stretch next_block(std::int64_t max_slots, std::optional<Instant> latest) {
        const Schedule::Stretch block = schedule_.stretch(reached_, pace_.ticks(), max_slots, latest);
        const std::optional<Instant> barrier = pace_.barrier();
        if (barrier && *barrier < block.end) return {*barrier, schedule_.count(reached_, *barrier)};
        return block;
    }

    // Returns the slot that all nodes came to. That is an earlier one than the block's last if the rules take
    // long, or a function fails in the next.
    Instant compute(Schedule::Stretch block) {
        pace_.begin(block.end, block.slots);
        advance_to(block.end, demand_.free, workspace_);
        const Instant end = feedback_.run(block.end, workspace_);
        advance_to(end, demand_.following, workspace_);
        const Failure* failure = circuit_.failures->earliest();
        if (!failure || end < failure->slot) {
            pace_.end(end, block.slots);
            return end;
        }
        const std::int64_t good_slots = schedule_.count(reached_, failure->slot) - 1;
        if (good_slots == 0) throw FunctionError(failure->message);
        return schedule_.stretch(reached_, demand_.block_ticks, good_slots).end;
    }

    Stop read_sources(Instant horizon) {
        Stop stop{horizon};
        for (Feed& feed : feeds_) {
            feed.read_to(horizon);
            std::optional<Instant> end = until_eof_ ? feed.exhaustion_time() : std::nullopt;
            if (end && end->ticks == 0 && feed.runs_when_empty()) end = schedule_.next_slot({});
            if (end && *end <= stop.time) stop = {*end, true};
        }
        for (const Feed& feed : feeds_) {
            const std::optional<Instant> failure = feed.failure_time();
            if (failure && (stop.failed ? *failure < stop.time : *failure <= stop.time))
                stop = {*failure, false, &feed};
        }
        return stop;
    }

    void store(std::size_t stream, Instant from, Sink& sink) {
        const std::int64_t first = end_at(outlets_[stream].timing, from);
        const std::int64_t end = end_at(outlets_[stream].timing, reached_);
        if (first == end) return;
        columns_.clear();
        for (const auto& [node, shift] : circuit_.streams[stream]) {
            const Series& series = node->series;
            columns_.push_back({series.values(first + shift), series.nulls(first + shift),
                                series.has_nulls_from(first + shift)});
        }
        sink.append({columns_, static_cast<std::size_t>(end - first)});
    }

    void finish(Schedule::Stretch stretch) {
        slots_done += stretch.slots;
        time = stretch.end;
    }

    // Computes the latest records of the deferred nodes.
    void catch_up() {
        if (caught_up_ == reached_) return;
        for (Node* node : demand_.deferred) {
            const std::int64_t end = end_at(node->timing, reached_);
            if (end - node->history > node->series.end()) node->series.restart(end - node->history);
            node->advance(end, workspace_);
        }
        caught_up_ = reached_;
    }

    Circuit circuit_;
    Schedule schedule_;
    Demand demand_;
    Feedback feedback_;
    Pace pace_;
    Workspace workspace_;
    std::vector<Outlet> outlets_;
    std::vector<Feed> feeds_;
    std::vector<std::pair<std::size_t, Sink*>> sinks_;
    std::vector<Column> columns_;
    bool until_eof_ = false;
    Instant reached_;  // as `time`, but with a slot that failed
    Instant caught_up_;
};

Executor::Executor(const Plan& plan) : run_(std::make_unique<Run>(plan)) {}
Executor::~Executor() = default;

void Executor::connect(std::span<const Port> ports, bool until_eof) { run_->connect(ports, until_eof); }
std::int64_t Executor::advance(std::int64_t max_slots) { return run_->advance(max_slots); }
std::int64_t Executor::slots_done() const { return run_->slots_done; }
Fraction Executor::time() const { return run_->time.unit * run_->time.ticks; }
bool Executor::end_of_input() const { return run_->end_of_input || run_->has_used_up_source(); }
std::int64_t Executor::record_count(std::size_t stream) const { return run_->record_count(stream); }
std::int64_t Executor::retained_from(std::size_t stream) const { return run_->retained_from(stream); }
void Executor::read(std::size_t stream, std::int64_t first, Block block) { run_->read(stream, first, block); }

}  // namespace rabbet::stream
