#include "stream/plan/order.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "stream/plan/size.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream {
namespace {

constexpr std::size_t unplaced = SIZE_MAX;

// The named streams and all that they read, by interval. Among equals, sources come last and queries in the
// order of the text, each after its hidden streams.
std::vector<std::size_t> live_by_interval(const std::vector<Stream>& streams) {
    std::vector<bool> is_read(streams.size());
    std::vector<std::size_t> live;
    for (std::size_t i = streams.size(); i-- > 0;) {
        if (streams[i].hidden && !is_read[i]) continue;
        live.push_back(i);
        for (const Operand& operand : streams[i].operands) is_read[operand.stream] = true;
    }
    std::ranges::sort(live, {}, [&](std::size_t i) {
        const Stream& stream = streams[i];
        return std::tuple(stream.interval, stream.declaration.declared, stream.statement, i);
    });
    return live;
}

void check_names_and_intervals(const std::vector<Stream>& streams) {
    std::set<std::string_view> names;
    std::set<Fraction> intervals;
    for (const Stream& stream : streams) {
        const Declaration& declaration = stream.declaration;
        if (!names.insert(declaration.name).second) {
            throw CompileError(declaration.location,
                               "two different streams get the name " + rql::quoted(declaration.name) +
                                   ", which is made for a hidden one; give that its own SELECT");
        }
        intervals.insert(stream.interval);
        check_interval_count(intervals.size(), declaration.location);
    }
}

void check_retention(const Stream& producer, const Stream& consumer) {
    const StorageOptions& storage = producer.declaration.storage;
    const std::int64_t kept = (storage.segments - 1) * storage.capacity + 1;
    if (storage.segments == 0 || producer.depth <= kept) return;
    throw CompileError(consumer.declaration.location,
                       rql::quoted(consumer.declaration.name) + " reads " + std::to_string(producer.depth) +
                           " records back in " + rql::quoted(producer.declaration.name) +
                           ", whose RETENTION is sure to keep only " + std::to_string(kept));
}

// How many records a source has read when the consumer first uses one of them.
Wide read_before_use(const Stream& consumer, const Reach& reach) {
    const Wide first_use =
        std::max<Wide>(consumer.origin, reach.last.first_reaching(reach.first(consumer.origin)));
    return ceil_divide((first_use + consumer.tail + 1) * reach.last.scale, reach.last.divisor);
}

std::int64_t clamped(Wide count) { return static_cast<std::int64_t>(std::min<Wide>(count, INT64_MAX)); }

}  // namespace

void put_in_execution_order(Plan& plan) {
    std::vector<Stream> ordered;
    std::vector<std::size_t> places(plan.streams.size(), unplaced);
    const auto is_placed = [&places](const Operand& operand) { return places[operand.stream] != unplaced; };
    for (const std::size_t root : live_by_interval(plan.streams)) {
        if (places[root] != unplaced) continue;
        for (std::vector path{root}; !path.empty();) {
            Stream& stream = plan.streams[path.back()];
            const auto waiting = std::ranges::find_if_not(stream.operands, is_placed);
            if (waiting != stream.operands.end()) {
                path.push_back(waiting->stream);
                continue;
            }
            for (Operand& operand : stream.operands) operand.stream = places[operand.stream];
            places[path.back()] = ordered.size();
            ordered.push_back(std::move(stream));
            path.pop_back();
        }
    }
    plan.streams = std::move(ordered);
    for (Rule& rule : plan.rules) rule.stream = places[rule.stream];
    check_names_and_intervals(plan.streams);
}

void set_history(Plan& plan) {
    for (Stream& stream : plan.streams) stream.held = stream.declaration.source.hold ? INT64_MAX : 0;
    for (const Stream& consumer : plan.streams) {
        for (const Operand& operand : consumer.operands) {
            Stream& producer = plan.streams[operand.stream];
            producer.depth =
                std::max(producer.depth, clamped(operand.reach.depth(consumer.tail, producer.tail)));
            check_retention(producer, consumer);
            if (producer.held > 0)
                producer.held = std::min(producer.held, clamped(read_before_use(consumer, operand.reach)));
        }
    }
}

}  // namespace rabbet::stream
