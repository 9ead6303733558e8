#include "stream/exec/lowering.hpp"

#include <cstdlib>

#include "stream/exec/movement.hpp"
#include "stream/exec/reducers.hpp"
#include "stream/plan/typing.hpp"

namespace rabbet::stream::exec {
namespace {

// Whether the bytes of a string past the width of the program's result could change that result.
bool reads_whole_texts(const Program& program) {
    return std::ranges::any_of(program, [](const Instruction& instruction) {
        const Operation operation = instruction.operation;
        return operation == Operation::length || operation == Operation::to_integer ||
               operation == Operation::to_float || operation == Operation::to_double;
    });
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
            const View value = evaluate(rule.value, stream, record);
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

    std::vector<View> window(const Stream& stream) {
        std::vector<View> elements = record_of(stream.operands.front());
        for (View& element : elements) element = scalars_.convert(element, stream.from.front());
        const View sequence = graph_.flatten(elements);
        std::vector<View> record;
        record.reserve(stream.from.size());
        for (std::int64_t age = 0; age < std::abs(stream.transform.length); ++age) {
            record.push_back(graph_.gather(sequence, {stream.transform.step, -age}));
        }
        if (stream.transform.length < 0) std::ranges::reverse(record);
        return record;
    }

    View evaluate(const Program& program, const Stream& stream, const std::vector<View>& record,
                  std::size_t text_limit = SIZE_MAX) {
        std::vector<View> stack;
        for (const auto& [operation, result, argument, reducer] : program) {
            const auto place = static_cast<std::size_t>(argument);
            if (operation == Operation::constant) {
                stack.push_back(graph_.constant(Cell::of(plan_.constants[place])));
            } else if (operation == Operation::variable) {
                stack.push_back(variable(place, stream));
            } else if (operation == Operation::element) {
                stack.push_back(record[place]);
            } else if (operation == Operation::record_window) {
                stack.back() = reducers_.of_window(reducer, stack.back(), argument);
            } else if (operand_count(operation) == 1) {
                stack.back() = scalars_.unary(operation, stack.back(), text_limit);
            } else {
                const View right = stack.back();
                stack.pop_back();
                stack.back() = scalars_.binary(operation, stack.back(), right, text_limit);
            }
        }
        return stack.back();
    }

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
    std::vector<Cell*> cells_;  // of the VARs that a rule sets
    std::map<std::pair<std::size_t, const Stream*>, Node*> variable_reads_;
};

}  // namespace

Circuit lower(const Plan& plan) { return Lowering(plan).run(); }

}  // namespace rabbet::stream::exec
