#include "stream/exec/lowering.hpp"

#include <cstdlib>

#include "stream/exec/calls.hpp"
#include "stream/exec/movement.hpp"
#include "stream/exec/reducers.hpp"
#include "stream/plan/overloads.hpp"
#include "stream/plan/typing.hpp"

namespace rabbet::stream::exec {
namespace {

// Whether the bytes of a string past the width of the program's result could change that result.
bool reads_whole_texts(const Program& program) {
    return std::ranges::any_of(program, [](const Instruction& instruction) {
        const Operation operation = instruction.operation;
        return operation == Operation::length || operation == Operation::to_integer ||
               operation == Operation::to_float || operation == Operation::to_double ||
               operation == Operation::call;
    });
}

// By the place where the right operand of an AND or an OR starts, that operator.
std::map<std::size_t, Operation> right_operands(const Program& program, const std::vector<Call>& calls) {
    std::map<std::size_t, Operation> found;
    std::vector<std::size_t> starts;
    for (std::size_t place = 0; place < program.size(); ++place) {
        const Operation operation = program[place].operation;
        if (operation == Operation::logical_and || operation == Operation::logical_or)
            found.emplace(starts.back(), operation);
        const std::size_t operands = operation == Operation::call
                                         ? arity(calls[static_cast<std::size_t>(program[place].argument)])
                                         : operand_count(operation);
        // What has operands starts where the first of them does.
        starts.resize(starts.size() + 1 - operands, place);
    }
    return found;
}

// Whether the stream's record is an @ window that lists the newest element first, perhaps moved in time.
bool is_newest_first(const Stream* stream, const std::vector<Stream>& streams) {
    for (; stream->list.empty() && stream->operands.size() == 1;
         stream = &streams[stream->operands[0].stream]) {
        if (stream->transform.kind == StreamOperator::window) return stream->transform.length > 0;
    }
    return false;
}

class Lowering {
  public:
    explicit Lowering(const Plan& plan) : plan_(plan), cells_(plan.variables.size()) {
        for (const Rule& rule : plan.rules) {
            if (!cells_[rule.variable])
                cells_[rule.variable] = &graph_.keep(Cell::of(plan.variables[rule.variable]));
        }
    }

    Circuit run() {
        for (const Stream& stream : plan_.streams) {
            circuit_.streams.push_back(stream.declaration.declared ? inlets(stream) : output(stream));
        }
        for (const Rule& rule : plan_.rules) {
            const Stream& stream = plan_.streams[rule.stream];
            const std::vector<View>& record = circuit_.streams[rule.stream];
            const View condition = scalars_.truth(evaluate(rule.condition, stream, record));
            const View rests =
                scalars_.unary(Operation::is_zero, scalars_.unary(Operation::null_to_zero, condition));
            const View value = evaluate(rule.value, stream, record, SIZE_MAX, {rests});
            circuit_.assignments.push_back({timing_of(stream), in_time(condition, stream),
                                            in_time(value, stream), cells_[rule.variable]});
        }
        return std::move(circuit_);
    }

  private:
    std::vector<View> inlets(const Stream& source) {
        std::vector<View> record;
        for (const Element element : elements_of(source.declaration.fields)) {
            record.push_back({graph_.add<Inlet>(element, timing_of(source))});
        }
        return record;
    }

    std::vector<View> output(const Stream& stream) {
        std::vector<View> from = from_record(stream);
        if (stream.list.empty()) return from;
        std::vector<View> record;
        for (const Program& program : stream.list) {
            const Element field = stream.declaration.fields[record.size()].element();
            const View value =
                evaluate(program, stream, from, reads_whole_texts(program) ? SIZE_MAX : field.width);
            record.push_back(in_time(scalars_.convert(value, field), stream));
        }
        return record;
    }

    std::vector<View> from_record(const Stream& stream) {
        switch (stream.transform.kind) {
            case StreamOperator::interleave:
                return interleaved(stream);
            case StreamOperator::window:
                return window(stream);
            case StreamOperator::reduce:
                if (!stream.reduction.empty()) return {aggregated(stream)};
                return {reducers_.of_record(stream.transform.reducer, record_of(stream.operands.front()))};
            default:
                break;
        }
        std::vector<View> record;
        for (const Operand& operand : stream.operands) {
            for (const View element : record_of(operand))
                record.push_back(graph_.gather(element, operand.reach.last));
        }
        return record;
    }

    std::vector<View> interleaved(const Stream& stream) {
        std::vector<View> record;
        for (const Element element : stream.from) {
            std::vector<Input> sides;
            for (const Operand& operand : stream.operands) {
                const View side = scalars_.convert(record_of(operand)[record.size()], element);
                sides.push_back({side.node, operand.reach.shifted(side.shift)});
            }
            record.push_back({graph_.add<Interleave>(element, std::move(sides))});
        }
        return record;
    }

    // All elements of a window's operand in a row.
    View sequence_of(const Stream& window) {
        std::vector<View> elements = record_of(window.operands.front());
        for (View& element : elements) element = scalars_.convert(element, window.from.front());
        return graph_.flatten(elements);
    }

    View aggregated(const Stream& stream) {
        const Call& call = plan_.calls[static_cast<std::size_t>(stream.reduction.back().argument)];
        std::vector<View> arguments;
        for (const Instruction& each : std::span(stream.reduction).first(stream.reduction.size() - 1))
            arguments.push_back(constant(static_cast<std::size_t>(each.argument)));
        const Stream& operand = plan_.streams[stream.operands.front().stream];
        if (operand.transform.kind == StreamOperator::window && operand.list.empty()) {
            arguments.insert(arguments.begin(), sequence_of(operand));
            return calls_.of_window(call, stream, arguments, std::abs(operand.transform.length),
                                    operand.transform.step);
        }
        std::vector<View> elements = record_of(stream.operands.front());
        if (is_newest_first(&operand, plan_.streams)) std::ranges::reverse(elements);
        return calls_.of_record(call, stream, elements, arguments);
    }

    std::vector<View> window(const Stream& stream) {
        const View sequence = sequence_of(stream);
        std::vector<View> record;
        record.reserve(stream.from.size());
        for (std::int64_t age = 0; age < std::abs(stream.transform.length); ++age) {
            record.push_back(graph_.gather(sequence, {stream.transform.step, -age}));
        }
        if (stream.transform.length < 0) std::ranges::reverse(record);
        return record;
    }

    // Functions are not called where the last of `skips` is not 0.
    View evaluate(const Program& program, const Stream& stream, const std::vector<View>& record,
                  std::size_t text_limit = SIZE_MAX, std::vector<View> skips = {}) {
        const std::map<std::size_t, Operation> guarded = right_operands(program, plan_.calls);
        std::vector<View> stack;
        for (std::size_t i = 0; i < program.size(); ++i) {
            const auto& [operation, result, argument, reducer] = program[i];
            const auto place = static_cast<std::size_t>(argument);
            if (guarded.contains(i)) skips.push_back(decided(guarded.at(i), stack.back(), skips));
            if (operation == Operation::constant) {
                stack.push_back(constant(place));
            } else if (operation == Operation::variable) {
                stack.push_back(variable(place, stream));
            } else if (operation == Operation::element) {
                stack.push_back(record[place]);
            } else if (operation == Operation::record_window) {
                stack.back() = reducers_.of_window(reducer, stack.back(), argument);
            } else if (operation == Operation::call) {
                apply(plan_.calls[place], stream, stack, skips);
            } else if (operand_count(operation) == 1) {
                stack.back() = scalars_.unary(operation, stack.back(), text_limit);
            } else {
                const View right = stack.back();
                stack.pop_back();
                stack.back() = scalars_.binary(operation, stack.back(), right, text_limit);
            }
            if (operation == Operation::logical_and || operation == Operation::logical_or) skips.pop_back();
        }
        return stack.back();
    }

    // Not 0 where the right operand of an AND or an OR makes no difference.
    View decided(Operation operation, View left, const std::vector<View>& skips) {
        const View decides = operation == Operation::logical_or
                                 ? scalars_.truth(left)
                                 : scalars_.unary(Operation::logical_not, left);
        const View skip = scalars_.unary(Operation::null_to_zero, decides);
        return skips.empty() ? skip : scalars_.binary(Operation::add, skips.back(), skip);
    }

    // Replaces the arguments on the stack by the result.
    void apply(const Call& call, const Stream& stream, std::vector<View>& stack,
               const std::vector<View>& skips) {
        const std::span<const View> arguments = std::span(stack).last(arity(call));
        const std::optional<View> skip = skips.empty() ? std::nullopt : std::optional(skips.back());
        const View result = call.width > 0 ? calls_.of_window(call, stream, arguments, call.width, 1)
                                           : calls_.scalar(call, stream, arguments, skip);
        stack.resize(stack.size() - arguments.size());
        stack.push_back(result);
    }

    View constant(std::size_t place) { return graph_.constant(Cell::of(plan_.constants[place])); }

    // What it holds when the stream emits each record.
    View variable(std::size_t place, const Stream& stream) {
        if (!cells_[place]) return graph_.constant(Cell::of(plan_.variables[place]));
        Node*& node = variable_reads_[{place, &stream}];
        if (!node) {
            node = graph_.add<Fill>(*cells_[place], timing_of(stream));
            circuit_.variable_reads.push_back(node);
        }
        return {node};
    }

    // Gives a constant the stream's timing.
    View in_time(View value, const Stream& stream) {
        const Cell* cell = Graph::constant_of(value);
        return cell ? View{graph_.add<Fill>(*cell, timing_of(stream))} : value;
    }

    const std::vector<View>& record_of(const Operand& operand) const {
        return circuit_.streams[operand.stream];
    }

    const Plan& plan_;
    Circuit circuit_;
    Graph& graph_ = circuit_.graph;
    Scalars scalars_{graph_};
    Reducers reducers_{graph_, scalars_};
    Calls calls_{circuit_, scalars_};
    std::vector<Cell*> cells_;  // of the VARs that a rule sets
    std::map<std::pair<std::size_t, const Stream*>, Node*> variable_reads_;
};

}  // namespace

Circuit lower(const Plan& plan) { return Lowering(plan).run(); }

}  // namespace rabbet::stream::exec
