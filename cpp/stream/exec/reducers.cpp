#include "stream/exec/reducers.hpp"

#include <cstdlib>
#include <type_traits>
#include <utility>

#include "stream/exec/filter.hpp"
#include "stream/exec/movement.hpp"
#include "stream/exec/sliding.hpp"
#include "stream/plan/typing.hpp"

namespace rabbet::stream::exec {
namespace {

// Up to this step a float sum is faster over the window's phases, each gathered into a column.
constexpr std::int64_t widest_gathered_step = 8;

// Record n of an element is record n * step + shift of a node.
struct Stepping {
    View view;
    std::int64_t step = 1;
};

Stepping stepping_of(View element) {
    const auto* gather = dynamic_cast<const Gather*>(element.node);
    if (!gather || gather->map().divisor != 1) return {element};
    const IndexMap& map = gather->map();
    return {{gather->inputs.front().node, map.scale * element.shift + map.phase}, map.scale};
}

// 1 or -1 if the elements are consecutive records of one node, oldest or newest first; else 0.
template <class Locate>
std::int64_t direction_of(const std::vector<View>& elements, Locate locate) {
    const Stepping first = locate(elements[0]);
    const std::int64_t direction = locate(elements[1]).view.shift - first.view.shift;
    std::int64_t expected = first.view.shift;
    for (const View element : elements) {
        const auto [view, step] = locate(element);
        if (view.node != first.view.node || step != first.step || view.shift != expected) return 0;
        expected += direction;
    }
    return std::abs(direction) == 1 ? direction : 0;
}

// The type that all are reduced in. INTEGER stands for RATIONALs that are whole.
FieldType working_type(const std::vector<View>& columns) {
    FieldType type = FieldType::integer;
    for (const View column : columns) type = std::max(type, type_of(Scalars::simplest(column)));
    return type == FieldType::uint ? FieldType::integer : type;
}

// 2 for a constant, 1 for the repeated values of a slower stream, else 0.
int steadiness(View view) {
    if (view.node->is_constant) return 2;
    const auto* gather = dynamic_cast<const Gather*>(view.node);
    return gather && gather->map().scale < gather->map().divisor ? 1 : 0;
}

// Reads a slower stream itself, rather than its repeated values.
Input coefficient_input(View view) {
    if (steadiness(view) != 1) return view.input();
    const auto& [node, reach] = view.node->inputs.front();
    IndexMap map = reach.last;
    const Wide phase = Wide{map.scale} * view.shift + map.phase;
    map.shift = static_cast<std::int64_t>(floor_divide(phase, map.divisor));
    map.phase = static_cast<std::int64_t>(phase - Wide{map.shift} * map.divisor);
    return {node, {map, map}};
}

}  // namespace

View Reducers::of_record(Reducer reducer, const std::vector<View>& elements) {
    return reduce(reducer, group_of(reducer, elements));
}

View Reducers::of_window(Reducer reducer, View element, std::int64_t width) {
    return reduce(reducer, {{element}, width});
}

Reducers::Group Reducers::group_of(Reducer reducer, const std::vector<View>& elements) {
    if (elements.size() == 1) return {elements};
    const auto window = [&](auto locate) -> std::optional<Group> {
        const std::int64_t direction = direction_of(elements, locate);
        if (direction == 0) return {};
        const Stepping newest = locate(direction < 0 ? elements.front() : elements.back());
        return Group{{newest.view}, std::ssize(elements), newest.step, direction < 0};
    };
    if (auto sliding = window([](View element) { return Stepping{element}; })) return *std::move(sliding);
    std::optional<Group> stepping = window(stepping_of);
    if (!stepping) return {elements};
    const FieldType type = working_type(stepping->columns);
    const bool is_float_sum = is_float(type) && (reducer == Reducer::sum || reducer == Reducer::avg);
    if (type == FieldType::rational || (is_float_sum && stepping->step <= widest_gathered_step))
        return {elements};
    return *std::move(stepping);
}

View Reducers::reduce(Reducer reducer, const Group& group) {
    const FieldType type = working_type(group.columns);
    Group converted = group;
    for (View& column : converted.columns) column = scalars_.convert(column, type);

    View result = fold(reducer == Reducer::avg ? Reducer::sum : reducer, converted);
    // Dividing by 0 makes it NULL.
    if (const std::optional<View> fits = is_float(type) ? std::nullopt : fits_rational(group)) {
        result = scalars_.binary(Operation::divide, result, *fits);
    }
    if (reducer != Reducer::avg) return scalars_.convert(result, reduced_type(scalar(type)));
    const View count = add<Count>(reducer, scalar(FieldType::integer), converted);
    if (type == FieldType::integer) return scalars_.fraction(result, count);
    return scalars_.binary(Operation::divide, result, count);
}

// 0 for a record with a UINT above INT32_MAX, else 1. Nothing if there are no UINTs.
std::optional<View> Reducers::fits_rational(const Group& group) {
    Group flags = group;
    flags.columns.clear();
    for (const View column : group.columns) {
        if (type_of(column) != FieldType::uint) continue;
        const View present = scalars_.unary(Operation::null_to_zero, column);
        flags.columns.push_back(scalars_.binary(Operation::less_equal, present, graph_.integer(INT32_MAX)));
    }
    if (flags.columns.empty()) return {};
    return fold(Reducer::min, flags);
}

View Reducers::fold(Reducer reducer, const Group& group) {
    const Element element = group.columns.front().node->element;
    const bool is_sum = reducer == Reducer::sum;
    if (is_sum && group.width == 1) {
        if (const std::optional<View> fused = filter(group.columns)) return *fused;
    }
    if (is_sum && is_float(element.type)) return add<FloatSum>(reducer, element, group);
    if (group.width == 1) return add<Fold>(reducer, element, group);
    if (element.type == FieldType::rational) {
        return is_sum ? add<Fold>(reducer, element, group) : extreme_by_doubling(reducer, group);
    }
    return is_sum ? add<SlidingSum>(reducer, element, group) : add<SlidingExtreme>(reducer, element, group);
}

// Two windows, which may overlap, make one of up to twice the width.
View Reducers::extreme_by_doubling(Reducer reducer, const Group& window) {
    View extreme = window.columns.front();
    for (std::int64_t covered = 1; covered < window.width; covered *= 2) {
        const View earlier{extreme.node, extreme.shift - std::min(covered, window.width - covered)};
        extreme = add<Fold>(reducer, extreme.node->element, {{extreme, earlier}});
    }
    return extreme;
}

std::optional<View> Reducers::filter(const std::vector<View>& products) {
    const Element element = products.front().node->element;
    if (element.type == FieldType::rational) return {};
    std::vector<Input> inputs(2 * products.size());
    for (std::size_t tap = 0; tap < products.size(); ++tap) {
        const auto* product = dynamic_cast<const Apply*>(products[tap].node);
        if (!product || product->loop != arithmetic_loops(element.type).multiply) return {};
        View sample = product->argument(0, products[tap].shift);
        View coefficient = product->argument(1, products[tap].shift);
        if (steadiness(sample) > steadiness(coefficient)) std::swap(sample, coefficient);
        inputs[tap] = sample.input();
        inputs[products.size() + tap] = coefficient_input(coefficient);
    }
    return View{graph_.add<Filter>(element, std::move(inputs))};
}

// A sliding reducer costs so little for a record that it does them all, and a step then picks among them.
template <class Kind>
View Reducers::add(Reducer reducer, Element result, const Group& group) {
    const std::int64_t own_step =
        std::is_same_v<Kind, FloatSum> || std::is_same_v<Kind, Count> ? group.step : 1;
    std::vector<Input> inputs;
    for (const View column : group.columns) {
        const IndexMap last{own_step, 0, 1, column.shift};
        inputs.push_back({column.node, {last.shifted(1 - group.width), last}});
    }
    const View all{graph_.add<Kind>(result, std::move(inputs), reducer, group.newest_first)};
    return graph_.gather(all, {group.step / own_step});
}

}  // namespace rabbet::stream::exec
