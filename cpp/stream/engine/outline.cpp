#include "stream/engine/outline.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "stream/exec/demand.hpp"
#include "stream/exec/filter.hpp"
#include "stream/exec/movement.hpp"
#include "stream/exec/sliding.hpp"

namespace rabbet::stream {
namespace {

using namespace exec;

// Indexed by Reducer, and by SourceKind.
constexpr std::array<std::string_view, 4> reducer_names{"MIN", "MAX", "AVG", "SUMC"};
constexpr std::array<std::string_view, 4> source_names{"TEXTFILE", "BINFILE", "TABLEFILE", "PUSH"};

std::string rate_text(Fraction rate) {
    const std::string numerator = std::to_string(rate.numerator());
    return rate.denominator() == 1 ? numerator : numerator + '/' + std::to_string(rate.denominator());
}

std::string operation_of(const Stream& stream) {
    if (stream.declaration.declared)
        return std::string(source_names.at(static_cast<std::size_t>(stream.declaration.source.kind)));
    const Transform& transform = stream.transform;
    switch (transform.kind) {
        case StreamOperator::copy:
            break;
        case StreamOperator::join:
            return "{0}+{1}";
        case StreamOperator::interleave:
            return "{0}#{1}";
        case StreamOperator::first_part:
            return "{0}&" + rate_text(transform.rate);
        case StreamOperator::second_part:
            return "{0}%" + rate_text(transform.rate);
        case StreamOperator::shift:
            return "{0}>" + std::to_string(transform.step);
        case StreamOperator::resample:
            return "{0}-" + rate_text(transform.rate);
        case StreamOperator::window:
            return "{0}@(" + std::to_string(transform.step) + ',' + std::to_string(transform.length) + ')';
        case StreamOperator::reduce:
            if (!transform.function.empty()) return transform.function + "({0})";
            return std::string(reducer_names.at(static_cast<std::size_t>(transform.reducer))) + "({0})";
    }
    return "{0}";
}

template <class Kind>
bool is(const Node& node) {
    return dynamic_cast<const Kind*>(&node) != nullptr;
}

// Empty for what is not worth a mention.
std::string kernel_of(const Node& node) {
    if (node.is_constant || is<Count>(node)) return "";
    if (is<Filter>(node)) return "FIR filter of " + std::to_string(node.inputs.size() / 2) + " taps";
    if (const auto* reduction = dynamic_cast<const Reduction*>(&node)) {
        const std::string size = " of " + std::to_string(reduction->size());
        if (is<SlidingSum>(node)) return "sliding sum" + size;
        if (is<SlidingExtreme>(node)) return "sliding extreme" + size;
        return (is<FloatSum>(node) ? "SIMD sum" : "fold") + size;
    }
    if (is<Gather>(node)) return "gather";
    if (is<Interleave>(node)) return "interleave";
    if (is<Flatten>(node)) return "flatten";
    return is<Apply>(node) ? "elementwise" : "";
}

// The registered functions that it calls.
void add_calls(const Plan& plan, const Program& program, std::vector<std::string>& kernels) {
    for (const Instruction& instruction : program) {
        if (instruction.operation != Operation::call) continue;
        const Call& call = plan.calls[instruction.argument];
        std::string kernel = (call.form == Function::Form::scalar ? "function " : "aggregate ") + call.name;
        if (call.width > 0) kernel += " of " + std::to_string(call.width);
        if (std::ranges::find(kernels, kernel) == kernels.end()) kernels.push_back(std::move(kernel));
    }
}

// Gives each node to the first stream that needs it.
class Attribution {
  public:
    Attribution(const Plan& plan, const Circuit& circuit, const Demand& demand)
        : plan_(plan), demand_(demand), is_taken_(circuit.graph.nodes().size()) {}

    std::vector<std::string> kernels_for(const Stream& stream, const std::vector<View>& elements) {
        std::vector<std::string> kernels;
        add_calls(plan_, stream.reduction, kernels);
        for (const Program& program : stream.list) add_calls(plan_, program, kernels);
        std::map<std::string, std::size_t> counts;
        bool has_deferred = false;
        for (const Node* node : take(elements)) {
            const std::string kernel = kernel_of(*node);
            if (kernel.empty()) continue;
            if (demand_.is_deferred[node->number]) {
                has_deferred = true;
                continue;
            }
            if (!counts.contains(kernel)) kernels.push_back(kernel);
            const auto* fused = dynamic_cast<const Apply*>(node);
            counts[kernel] += fused ? fused->operations() : 1;
        }
        for (std::string& kernel : kernels) {
            if (const std::size_t count = counts[kernel]; count > 1) kernel += " x" + std::to_string(count);
        }
        if (kernels.empty()) kernels.emplace_back(has_deferred ? "fused into its readers" : "view");
        return kernels;
    }

  private:
    // In the graph's order.
    std::vector<const Node*> take(const std::vector<View>& elements) {
        std::vector<const Node*> taken;
        const auto visit = [&](const Node* node) {
            if (!is_taken_[node->number]) taken.push_back(node);
            is_taken_[node->number] = true;
        };
        for (const View element : elements) visit(element.node);
        // NOLINTNEXTLINE(modernize-loop-convert): it grows
        for (std::size_t i = 0; i < taken.size(); ++i) {
            for (const Input& input : taken[i]->inputs) visit(input.node);
        }
        std::ranges::sort(taken, {}, &Node::number);
        return taken;
    }

    const Plan& plan_;
    const Demand& demand_;
    std::vector<bool> is_taken_;
};

}  // namespace

std::vector<StreamOutline> outline(const Plan& plan) {
    const Circuit circuit = lower(plan);
    const Fraction shortest = std::ranges::min_element(plan.streams, {}, &Stream::interval)->interval;
    const Demand demand = find_demand(plan, circuit, shortest);
    Attribution attribution(plan, circuit, demand);
    std::vector<StreamOutline> outlines;
    for (const Stream& stream : plan.streams) {
        const Declaration& declaration = stream.declaration;
        StreamOutline each{.name = declaration.name,
                           .descriptor = std::make_shared<const Descriptor>(declaration, stream.depth),
                           .hidden = stream.hidden,
                           .location = declaration.location,
                           .interval = stream.interval,
                           .origin = stream.origin,
                           .tail = stream.tail,
                           .operation = operation_of(stream),
                           .path = declaration.source.path,
                           .repeats = declaration.source.repeat,
                           .disposable = declaration.source.disposable};
        for (const Operand& operand : stream.operands) each.operands.push_back(operand.stream);
        if (!declaration.declared)
            each.kernels = attribution.kernels_for(stream, circuit.streams[outlines.size()]);
        outlines.push_back(std::move(each));
    }
    for (const Rule& rule : plan.rules) {
        std::vector<std::string>& kernels = outlines[rule.stream].kernels;
        kernels.emplace_back("rule");
        add_calls(plan, rule.condition, kernels);
        add_calls(plan, rule.value, kernels);
    }
    return outlines;
}

}  // namespace rabbet::stream
