#include "stream/exec/demand.hpp"

#include <ranges>

#include "stream/rql/limits.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream::exec {
namespace {

constexpr double mebibyte = 1 << 20;
constexpr std::int64_t max_history = max_history_mib << 20;

enum class Need : std::uint8_t { none, deferred, every_block };

// A deferred node's inputs keep all that its history is computed from, and a decimation multiplies that.
bool is_costly_to_defer(const Node& node) {
    // The steps of a window that a reducer bypasses keep no more than this, and are many.
    constexpr std::int64_t few_records = 4;
    constexpr Wide few_bytes = 64 << 10;
    if (node.history <= few_records) return false;
    return std::ranges::any_of(node.inputs, [&](const Input& input) {
        if (input.node->is_constant) return false;
        const Wide added = input.reach.depth(node.history, 0) - input.reach.depth(0, 0);
        return added > node.history && added * static_cast<Wide>(input.node->element.width) > few_bytes;
    });
}

class Needs {
  public:
    explicit Needs(const Circuit& circuit) : needs_(circuit.graph.nodes().size()), readers_(needs_.size()) {
        for (const std::unique_ptr<Node>& node : circuit.graph.nodes()) {
            if (!node->is_constant) node->history = 0;
        }
    }

    Need of(const Node& node) const { return needs_[node.number]; }
    // How often it is read in every block.
    int readers(const Node& node) const { return readers_[node.number]; }

    // To be called once all of the node's readers are added.
    Need settle(const Node& node) {
        if (of(node) == Need::deferred && is_costly_to_defer(node)) needs_[node.number] = Need::every_block;
        return of(node);
    }

    // A reader with this tail takes the input.
    void add(const Input& input, Need need, Wide reader_tail) {
        Node& node = *input.node;
        if (node.is_constant) return;
        needs_[node.number] = std::max(of(node), need);
        if (need == Need::every_block) ++readers_[node.number];
        // More than the limit is refused, however much more it is.
        const Wide depth = std::min<Wide>(input.reach.depth(reader_tail, node.timing.tail), max_history + 1);
        node.history = std::max(node.history, static_cast<std::int64_t>(depth));
    }

  private:
    std::vector<Need> needs_;
    std::vector<int> readers_;
};

Needs find_needs(const Plan& plan, const Circuit& circuit) {
    std::vector<bool> has_consumer(plan.streams.size());
    for (const Stream& stream : plan.streams) {
        for (const Operand& operand : stream.operands) has_consumer[operand.stream] = true;
    }
    Needs needs(circuit);
    for (std::size_t i = 0; i < plan.streams.size(); ++i) {
        const Stream& stream = plan.streams[i];
        const bool is_result = stream.needs_sink() || stream.declaration.declared || !has_consumer[i];
        const std::int64_t readable = stream.needs_sink() ? 1 : stream.depth;
        for (const View element : circuit.streams[i]) {
            needs.add(element.input(), is_result ? Need::every_block : Need::deferred,
                      Wide{stream.tail} + readable - 1);
        }
    }
    for (const Assignment& assignment : circuit.assignments) {
        needs.add(assignment.condition.input(), Need::every_block, assignment.timing.tail);
        needs.add(assignment.value.input(), Need::every_block, assignment.timing.tail);
    }
    // What a VAR held cannot be worked out later.
    for (Node* node : circuit.variable_reads) needs.add({node}, Need::every_block, node->timing.tail);
    // A function may fail or have effects.
    for (Node* node : circuit.calls) needs.add({node}, Need::every_block, node->timing.tail);

    for (const std::unique_ptr<Node>& node : std::views::reverse(circuit.graph.nodes())) {
        const Need need = needs.settle(*node);
        if (need == Need::none) continue;
        const Wide tail = Wide{node->timing.tail} + (need == Need::deferred ? node->history : 0);
        for (const Input& input : node->inputs) needs.add(input, need, tail);
        // A source is one record ahead.
        if (dynamic_cast<const Inlet*>(node.get())) ++node->history;
    }
    return needs;
}

// By a node's number: whether it depends on a VAR that changes.
std::vector<bool> find_dependent(const Circuit& circuit) {
    std::vector<bool> found(circuit.graph.nodes().size());
    for (const Node* node : circuit.variable_reads) found[node->number] = true;
    for (const std::unique_ptr<Node>& node : circuit.graph.nodes()) {
        for (const Input& input : node->inputs) {
            if (found[input.node->number]) found[node->number] = true;
        }
    }
    return found;
}

// A scalar operation takes over those that only it reads in every block, which leaves them deferred. Work
// that can run ahead of the rules stays apart from what cannot, and a long history is not kept twice.
void fuse(const Plan& plan, const Circuit& circuit, const std::vector<bool>& is_dependent) {
    constexpr std::int64_t short_history = 64;
    const Needs needs = find_needs(plan, circuit);
    std::vector<bool> is_taken(is_dependent.size());
    for (const std::unique_ptr<Node>& node : std::views::reverse(circuit.graph.nodes())) {
        auto* root = dynamic_cast<Apply*>(node.get());
        if (!root || needs.of(*root) != Need::every_block || is_taken[root->number]) continue;
        root->fuse([&](const Node& input) -> bool {
            return is_taken[input.number] = needs.readers(input) == 1 && input.history <= short_history &&
                                            is_dependent[input.number] == is_dependent[root->number];
        });
    }
}

// By a node's number: whether it reads a VAR that changes, or a rule needs it.
std::vector<bool> find_feedback(const Circuit& circuit) {
    std::vector<bool> found(circuit.graph.nodes().size());
    for (const Node* node : circuit.variable_reads) found[node->number] = true;
    for (const Assignment& assignment : circuit.assignments) {
        found[assignment.condition.node->number] = true;
        found[assignment.value.node->number] = true;
    }
    for (const std::unique_ptr<Node>& node : std::views::reverse(circuit.graph.nodes())) {
        if (!found[node->number]) continue;
        for (const Input& input : node->inputs) found[input.node->number] = true;
    }
    return found;
}

double record_bytes(const Stream& stream) {
    double bytes = 0;
    for (const Field& field : stream.declaration.fields) bytes += static_cast<double>(field.size_bytes());
    return bytes;
}

void check_history(const Plan& plan, const Circuit& circuit) {
    double bytes = 0;
    for (const std::unique_ptr<Node>& node : circuit.graph.nodes()) {
        if (!node->is_constant)
            bytes += static_cast<double>(node->history) * static_cast<double>(node->element.width);
    }
    const Stream* largest = &plan.streams.front();
    double largest_bytes = 0;
    for (const Stream& stream : plan.streams) {
        const StorageOptions& storage = stream.declaration.storage;
        const std::int64_t ring =
            stream.needs_sink() && storage.kind == StorageKind::memory ? storage.capacity : 0;
        bytes += static_cast<double>(ring) * record_bytes(stream);
        const double own_bytes = static_cast<double>(std::max(ring, stream.depth)) * record_bytes(stream);
        if (own_bytes <= largest_bytes) continue;
        largest = &stream;
        largest_bytes = own_bytes;
    }
    if (bytes <= max_history) return;
    throw CompileError(largest->declaration.location, "the plan would keep more than " +
                                                          std::to_string(max_history_mib) +
                                                          " MiB of records in memory, the most of " +
                                                          rql::quoted(largest->declaration.name));
}

// Sums over one tick of the shortest interval.
struct Load {
    double columns = 0;
    double records = 0;
    double bytes = 0;
    double cost = 0;
    double least_ticks = 0;
    double repeated_cost = 0;  // of what a block does again, however short it is
};

std::int64_t block_ticks(const Load& load) {
    constexpr double cached_bytes = mebibyte / 4;
    constexpr double most_cached_ticks = 16384;
    // Enough records for a column to spread the cost of a call over.
    constexpr double records_per_column = 512;
    constexpr double most_bytes = 16 * mebibyte;
    constexpr double most_cost = 1e8;
    // A node's wish for long blocks counts only as far as it is a good part of the work.
    const double least_ticks = std::min(load.least_ticks, 16 * load.repeated_cost / load.cost);
    const double wanted = std::max({std::min(cached_bytes / load.bytes, most_cached_ticks),
                                    records_per_column * load.columns / load.records, least_ticks});
    const auto ticks =
        static_cast<std::int64_t>(std::min({wanted, most_bytes / load.bytes, most_cost / load.cost}));
    // Whole strips of vectors.
    constexpr std::int64_t strip = 128;
    return ticks > strip ? ticks - ticks % strip : std::max<std::int64_t>(ticks, 1);
}

double to_double(Fraction fraction) {
    return static_cast<double>(fraction.numerator()) / static_cast<double>(fraction.denominator());
}

Load measure_load(const Plan& plan, const Demand& demand, Fraction shortest_interval) {
    const auto rate = [&](Fraction interval) { return to_double(shortest_interval) / to_double(interval); };
    Load load;
    for (const std::vector<Node*>* nodes : {&demand.free, &demand.looped, &demand.following}) {
        for (const Node* node : *nodes) {
            const double records = rate(node->timing.interval);
            load.columns += 1;
            load.records += records;
            load.bytes += records * static_cast<double>(node->element.width);
            load.cost += records * node->cost();
            load.repeated_cost += static_cast<double>(node->least_block()) * node->cost();
            load.least_ticks = std::max(load.least_ticks, static_cast<double>(node->least_block()) / records);
        }
    }
    // Also a stream that only passes values on takes time, if just to count its slots.
    constexpr double cost_of_storing_a_byte = 20;
    for (const Stream& stream : plan.streams) {
        load.cost +=
            rate(stream.interval) * (stream.needs_sink() ? record_bytes(stream) : 1) * cost_of_storing_a_byte;
    }
    return load;
}

}  // namespace

Demand find_demand(const Plan& plan, const Circuit& circuit, Fraction shortest_interval) {
    const std::vector<bool> is_dependent = find_dependent(circuit);
    fuse(plan, circuit, is_dependent);
    const Needs needs = find_needs(plan, circuit);
    check_history(plan, circuit);

    const std::vector<bool> is_feedback = find_feedback(circuit);
    Demand demand;
    demand.is_deferred.resize(is_dependent.size());
    for (const std::unique_ptr<Node>& node : circuit.graph.nodes()) {
        if (needs.of(*node) == Need::none) continue;
        // From here on every series has an address.
        node->series.make_room(node->timing.origin + 1, 0);
        if (needs.of(*node) == Need::deferred) {
            demand.deferred.push_back(node.get());
            demand.is_deferred[node->number] = true;
        } else if (is_dependent[node->number]) {
            (is_feedback[node->number] ? demand.looped : demand.following).push_back(node.get());
        } else {
            demand.free.push_back(node.get());
        }
    }
    demand.block_ticks = block_ticks(measure_load(plan, demand, shortest_interval));
    return demand;
}

}  // namespace rabbet::stream::exec
