#include "stream/exec/graph.hpp"

#include <cstring>

#include "stream/exec/movement.hpp"

namespace rabbet::stream::exec {
namespace {

std::int64_t number_of(const Node* node) { return static_cast<std::int64_t>(node->number); }

}  // namespace

View Graph::constant(const Cell& cell) {
    Node*& node =
        constants_[std::string{static_cast<char>(cell.element.type), static_cast<char>(cell.is_null)} +
                   cell.bytes];
    if (!node) {
        node = add<Fill>(keep(cell), Timing{});
        node->is_constant = true;
        node->history = tile_rows;
    }
    return {node};
}

View Graph::integer(std::int32_t number) {
    return constant(Cell::of({FieldType::integer, static_cast<double>(number)}));
}

const Cell* Graph::constant_of(View view) {
    return view.node->is_constant ? &static_cast<const Fill*>(view.node)->cell : nullptr;
}

View Graph::apply(Loop loop, Element result, View left, std::optional<View> right, Nulls nulls) {
    std::vector arguments{left};
    if (right) arguments.push_back(*right);
    std::int64_t shift = INT64_MIN;
    for (const View argument : arguments) {
        if (!argument.node->is_constant) shift = std::max(shift, argument.shift);
    }
    if (shift == INT64_MIN) return fold_constants(loop, result, left, right, nulls);

    Key key{reinterpret_cast<std::intptr_t>(loop), static_cast<std::int64_t>(result.type),
            static_cast<std::int64_t>(result.width)};
    std::vector<Input> inputs;
    for (View argument : arguments) {
        argument.shift = argument.node->is_constant ? 0 : argument.shift - shift;
        key.insert(key.end(), {number_of(argument.node), argument.shift});
        inputs.push_back(argument.input());
    }
    Node*& node = applications_[key];
    if (!node) node = add<Apply>(result, std::move(inputs), loop, nulls);
    return {node, shift};
}

View Graph::fold_constants(Loop loop, Element result, View left, std::optional<View> right, Nulls nulls) {
    Workspace workspace;
    const Buffer out(result.width);
    std::uint8_t failed = 0;
    const Rows rows{rows_of(left.input(), 0, 1, workspace),
                    right ? rows_of(right->input(), 0, 1, workspace) : Argument{},
                    out.data(),
                    result.width,
                    &failed,
                    1};
    run_loop(loop, nulls, rows, result.type);
    return constant(
        {result, std::string(reinterpret_cast<const char*>(out.data()), result.width), failed != 0});
}

View Graph::gather(View view, const IndexMap& map) {
    // Adding `scale` to the phase is a shift by one record.
    const Wide phase = map.phase + Wide{view.shift + map.shift} * map.divisor;
    const auto shift = static_cast<std::int64_t>(floor_divide(phase, map.scale));
    if (map.scale == 1 && map.divisor == 1) return {view.node, shift};
    const IndexMap rest{map.scale, static_cast<std::int64_t>(phase - Wide{shift} * map.scale), map.divisor};
    Node*& node = gathers_[{number_of(view.node), rest.scale, rest.phase, rest.divisor}];
    if (!node) node = add<Gather>(view.node->element, std::vector<Input>{{view.node, {rest, rest}}});
    return {node, shift};
}

View Graph::flatten(std::span<const View> elements) {
    if (elements.size() == 1) return elements.front();
    Key key;
    std::vector<Input> inputs;
    for (const View element : elements) {
        const IndexMap map{1, 0, std::ssize(elements), element.shift};
        key.insert(key.end(), {number_of(element.node), element.shift});
        inputs.push_back({element.node, {map, map}});
    }
    Node*& node = flattenings_[key];
    if (!node) node = add<Flatten>(elements.front().node->element, std::move(inputs));
    return {node};
}

}  // namespace rabbet::stream::exec
