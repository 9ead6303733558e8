#include "stream/exec/calls.hpp"

#include <utility>

#include "stream/exec/aggregation.hpp"
#include "stream/plan/typing.hpp"

namespace rabbet::stream::exec {

View Calls::scalar(const Call& call, const Stream& stream, std::span<const View> arguments,
                   std::optional<View> skip) {
    std::vector<Input> inputs;
    for (const View argument : arguments)
        inputs.push_back(for_parameter(argument, call, inputs.size()).input());
    if (skip) inputs.push_back(skip->input());
    return add<ScalarCall>(call, stream, std::move(inputs), 0);
}

View Calls::of_window(const Call& call, const Stream& stream, std::span<const View> arguments,
                      std::int64_t width, std::int64_t step) {
    std::vector<Input> inputs;
    for (const View argument : arguments) {
        const View rows = for_parameter(argument, call, inputs.size());
        const IndexMap last{step, 0, 1, rows.shift};
        inputs.push_back({rows.node, {last.shifted(1 - width), last}});
    }
    return aggregation(call, stream, std::move(inputs), {width, step});
}

View Calls::of_record(const Call& call, const Stream& stream, std::span<const View> elements,
                      std::span<const View> constants) {
    Element common = elements.front().node->element;
    for (const View element : elements) common = common_type(common, element.node->element);
    // Where numbers differ in type, a DOUBLE holds each of them best.
    const auto differs = [common](View element) { return type_of(element) != common.type; };
    if (common.type != FieldType::string && std::ranges::any_of(elements, differs))
        common = rabbet::stream::scalar(FieldType::float64);
    std::vector<Input> inputs;
    for (const View element : elements)
        inputs.push_back(for_parameter(scalars_.convert(element, common), call, 0).input());
    for (std::size_t i = 0; i < constants.size(); ++i)
        inputs.push_back(for_parameter(constants[i], call, i + 1).input());
    return aggregation(call, stream, std::move(inputs), {std::ssize(elements), std::ssize(elements), true});
}

// Does the conversions that RQL has loops for. The node does the others.
View Calls::for_parameter(View argument, const Call& call, std::size_t parameter) {
    const Kind kind = call.kernel->parameters[parameter].kind;
    if (kind == Kind::float32 && type_of(argument) == FieldType::float32) return argument;
    const bool is_float = kind == Kind::float32 || kind == Kind::float64;
    return is_float ? scalars_.convert(argument, FieldType::float64) : argument;
}

View Calls::aggregation(const Call& call, const Stream& stream, std::vector<Input> inputs,
                        const Frame& frame) {
    // A constant serves for any number of rows at once.
    for (const Input& input : inputs) {
        if (input.node->is_constant) input.node->history = INT32_MAX;
    }
    const std::size_t first = inputs.size() - call.kernel->parameters.size();
    if (call.form == Function::Form::collector)
        return add<ListAggregation>(call, stream, std::move(inputs), first, frame);
    // Sliding costs about as much for a row as this many updates do.
    constexpr std::int64_t least_overlap = 4;
    const bool slides = frame.width > least_overlap * (frame.step - 1) && !frame.spans_record &&
                        !call.kernel->owns_memory && !call.kernel->is_volatile;
    return slides ? add<SlidingAggregation>(call, stream, std::move(inputs), first, frame)
                  : add<FoldedAggregation>(call, stream, std::move(inputs), first, frame);
}

template <class Kind, class... More>
View Calls::add(const Call& call, const Stream& stream, std::vector<Input> inputs, std::size_t first_argument,
                More... more) {
    std::vector<FieldType> types;
    for (const Input& input : std::span(inputs).subspan(first_argument, call.kernel->parameters.size()))
        types.push_back(input.node->element.type);
    Site site{call, stream.declaration.name, timing_of(stream), circuit_.failures.get()};
    Node* node = circuit_.graph.add<Kind>(std::move(site), std::move(inputs), std::move(types), more...);
    return {circuit_.calls.emplace_back(node)};
}

}  // namespace rabbet::stream::exec
