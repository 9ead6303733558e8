#include "stream/exec/scalars.hpp"

#include <cstring>
#include <utility>

#include "stream/exec/exact.hpp"
#include "stream/exec/fold.hpp"
#include "stream/exec/movement.hpp"
#include "stream/exec/text.hpp"
#include "stream/plan/typing.hpp"

namespace rabbet::stream::exec {
namespace {

using enum FieldType;

std::optional<std::int32_t> integer_constant(View view) {
    const Cell* cell = Graph::constant_of(view);
    if (!cell || cell->is_null || cell->element.type != integer) return {};
    std::int32_t number = 0;
    std::memcpy(&number, cell->bytes.data(), sizeof number);
    return number;
}

Loop arithmetic_loop(Operation operation, FieldType type) {
    const ArithmeticLoops& loops = arithmetic_loops(type);
    switch (operation) {
        case Operation::add:
            return loops.add;
        case Operation::subtract:
            return loops.subtract;
        case Operation::multiply:
            return loops.multiply;
        default:
            return loops.divide;
    }
}

// The zero under a NULL becomes the value.
bool copy_values(const Rows& rows) {
    std::memcpy(rows.out, rows.left.values, rows.count * rows.out_width);
    return false;
}

// The loop that converts without a step in between, if there is one.
Loop conversion_loop(FieldType from, FieldType to) {
    const ScalarLoops& loops = scalar_loops();
    const struct {
        FieldType from;
        FieldType to;
        Loop loop;
    } conversions[] = {{byte, integer, loops.byte_to_integer},
                       {integer, float32, loops.integer_to_float},
                       {integer, float64, loops.integer_to_double},
                       {uint, float64, loops.uint_to_double},
                       {rational, float32, loops.rational_to_float},
                       {rational, float64, loops.rational_to_double},
                       {float32, float64, loops.float_to_double},
                       {float64, byte, loops.double_to_byte},
                       {float64, integer, loops.double_to_integer},
                       {float64, uint, loops.double_to_uint},
                       {float64, float32, loops.double_to_float},
                       {string, integer, text::to_integer},
                       {string, float64, text::to_double}};
    for (const auto& conversion : conversions) {
        if (conversion.from == from && conversion.to == to) return conversion.loop;
    }
    return nullptr;
}

}  // namespace

View Scalars::convert(View value, Element target) {
    if (value.node->element == target) return value;
    // Convert before a value is repeated.
    const auto* gather = dynamic_cast<const Gather*>(value.node);
    if (gather && gather->map().scale < gather->map().divisor) {
        const View slower{gather->inputs.front().node};
        const View result = graph_.gather(convert_once(slower, target), gather->map());
        return {result.node, result.shift + value.shift};
    }
    return convert_once(value, target);
}

View Scalars::convert(View value, FieldType target) { return convert(value, scalar(target)); }

View Scalars::convert_once(View value, Element target) {
    if (target.type == string) return graph_.apply(text::formatter(type_of(value)), target, value);
    return convert_number(value, target.type);
}

// Only whole numbers are ever converted to RATIONAL.
View Scalars::convert_number(View value, FieldType target) {
    if (type_of(value) == target) return value;
    value = simplest(value);
    if (type_of(value) == target) return value;
    if (target == rational) return fraction(convert_number(value, integer), graph_.integer(1));
    if (const std::optional<Ratio> ratio = ratio_of(value); ratio && target != float32) {
        const FieldType type = target == integer ? integer : float64;
        return convert_number(arithmetic(Operation::divide, type, ratio->numerator, ratio->denominator),
                              target);
    }
    if (const Loop loop = conversion_loop(type_of(value), target))
        return graph_.apply(loop, scalar(target), value);
    return convert_number(convert_number(value, type_of(value) == byte ? integer : float64), target);
}

View Scalars::fraction(View numerator, View denominator) {
    return graph_.apply(scalar_loops().fraction, scalar(rational), numerator, denominator);
}

std::optional<Scalars::Ratio> Scalars::ratio_of(View value) {
    const auto* node = dynamic_cast<const Apply*>(value.node);
    if (!node || node->loop != scalar_loops().fraction) return {};
    return Ratio{node->argument(0, value.shift), node->argument(1, value.shift)};
}

View Scalars::simplest(View value) {
    const std::optional<Ratio> ratio = ratio_of(value);
    return ratio && integer_constant(ratio->denominator) == 1 ? ratio->numerator : value;
}

View Scalars::truth(View value) {
    if (type_of(value) == string) value = unary(Operation::length, value);
    return unary(Operation::is_non_zero, value);
}

View Scalars::to_text(View value, std::size_t limit) {
    if (type_of(value) == string) return value;
    return convert(value, {string, std::min(text::formatted_width(value.node->element), limit)});
}

View Scalars::unary(Operation operation, View value, std::size_t text_limit) {
    const ScalarLoops& loops = scalar_loops();
    const FieldType type = type_of(value);
    const bool is_unsigned = type == byte || type == uint;
    switch (operation) {
        case Operation::logical_not:
            return unary(Operation::is_zero, truth(value));
        case Operation::negate:
        case Operation::complement:
            if (!is_unsigned) return graph_.apply(arithmetic_loops(type).negate, scalar(type), value);
            return through_double(loops.float64.subtract, type,
                                  graph_.constant(Cell::of({float64, type == byte ? 255.0 : UINT32_MAX})),
                                  value);
        case Operation::abs:
            return is_unsigned ? value : graph_.apply(arithmetic_loops(type).abs, scalar(type), value);
        case Operation::floor:
            return through_double(loops.floor, type, value);
        case Operation::ceil:
            return through_double(loops.ceil, type, value);
        case Operation::round:
            return through_double(loops.round, type, value);
        case Operation::trunc:
            return through_double(loops.trunc, type, value);
        case Operation::sqrt:
            return through_double(loops.sqrt, type, value);
        case Operation::tan:
            return through_double(exact::tan, type, value);
        case Operation::log:
            return through_double(exact::log, type, value);
        case Operation::log2:
            return through_double(exact::log2, type, value);
        case Operation::sin:
            return through_double(exact::sin, float64, value);
        case Operation::cos:
            return through_double(exact::cos, float64, value);
        case Operation::exp:
            return through_double(exact::exp, float64, value);
        case Operation::is_null:
            return graph_.apply(loops.is_null, scalar(integer), value, {}, Nulls::handled);
        case Operation::null_to_zero:
            return graph_.apply(type == string ? text::null_to_zero : copy_values, value.node->element, value,
                                {}, Nulls::handled);
        case Operation::is_zero:
            return compare(Operation::equal, float64, value, graph_.integer(0));
        case Operation::is_non_zero:
            return compare(Operation::not_equal, float64, value, graph_.integer(0));
        case Operation::length:
            return graph_.apply(text::length, scalar(integer), value);
        case Operation::to_integer:
            return convert(value, integer);
        case Operation::to_float:
            return convert(value, float32);
        case Operation::to_double:
            return convert(value, float64);
        default:
            return to_text(value, text_limit);
    }
}

View Scalars::binary(Operation operation, View left, View right, std::size_t text_limit) {
    if (operation == Operation::logical_and || operation == Operation::logical_or) {
        const Loop loop =
            operation == Operation::logical_and ? scalar_loops().logical_and : scalar_loops().logical_or;
        return graph_.apply(loop, scalar(integer), truth(left), truth(right), Nulls::handled);
    }
    const FieldType type = std::max({type_of(left), type_of(right), integer});
    if (type == string) {
        left = to_text(left, text_limit);
        right = to_text(right, text_limit);
    }
    if (operation >= Operation::equal) return compare(operation, type, left, right);
    if (operation == Operation::power) return power(type, left, right);
    if (type != string) return arithmetic(operation, type, left, right);
    const std::size_t width = left.node->element.width + right.node->element.width;
    return graph_.apply(text::concatenate, {string, std::min(width, text_limit)}, left, right);
}

View Scalars::through_double(Loop loop, FieldType result, View left, std::optional<View> right) {
    if (right) right = convert(*right, float64);
    return convert(graph_.apply(loop, scalar(float64), convert(left, float64), right), result);
}

View Scalars::arithmetic(Operation operation, FieldType type, View left, View right) {
    // A double holds every result that fits a UINT exactly, and the quotient closely enough to truncate it.
    if (type == uint) return through_double(arithmetic_loop(operation, float64), uint, left, right);
    if (type == rational) {
        if (const std::optional<View> result = unreduced(operation, simplest(left), simplest(right)))
            return *result;
    }
    // The loops are quickest with a constant on the right.
    if (left.node->is_constant && (operation == Operation::add || operation == Operation::multiply))
        std::swap(left, right);
    return graph_.apply(arithmetic_loop(operation, type), scalar(type), convert(left, type),
                        convert(right, type));
}

// RATIONAL arithmetic that INTEGERs can do with the same overflows.
std::optional<View> Scalars::unreduced(Operation operation, View left, View right) {
    if (operation != Operation::divide) {
        if (type_of(left) > integer || type_of(right) > integer) return {};
        return convert(arithmetic(operation, integer, left, right), rational);
    }
    const std::int64_t divisor = integer_constant(right).value_or(0);
    if (divisor <= 0) return {};
    if (type_of(left) == integer) return fraction(left, right);
    const std::optional<Ratio> ratio = ratio_of(left);
    if (!ratio) return {};
    const auto* count = dynamic_cast<const Count*>(ratio->denominator.node);
    const std::int64_t largest =
        count ? count->size() : integer_constant(ratio->denominator).value_or(INT32_MAX);
    if (largest * divisor > INT32_MAX) return {};
    return fraction(ratio->numerator, arithmetic(Operation::multiply, integer, ratio->denominator, right));
}

View Scalars::power(FieldType type, View base, View exponent) {
    // Wherever a lower power overflows, so does this one.
    if (const std::int32_t times = integer_constant(exponent).value_or(0); times >= 2 && !is_float(type)) {
        const View half = times < 4 ? base : power(type, base, graph_.integer(times / 2));
        const View square = arithmetic(Operation::multiply, type, half, half);
        return times % 2 == 0 ? square : arithmetic(Operation::multiply, type, square, base);
    }
    if (type == rational) {
        return graph_.apply(exact::rational_power, scalar(rational), convert(base, type),
                            convert(exponent, type));
    }
    // pow is exact wherever a whole result fits.
    if (type != float32) return through_double(exact::power, type, base, exponent);
    return through_double(exact::power, type, convert(base, type), convert(exponent, type));
}

View Scalars::compare(Operation operation, FieldType type, View left, View right) {
    if (operation == Operation::greater) return compare(Operation::less, type, right, left);
    if (operation == Operation::greater_equal) return compare(Operation::less_equal, type, right, left);
    if (type == rational || type == float32) {
        left = convert(left, type);
        right = convert(right, type);
    }
    if (type == rational || type == string) {
        left = graph_.apply(type == string ? text::order : exact::order, scalar(integer), left, right);
        right = graph_.integer(0);
    }
    const ScalarLoops& loops = scalar_loops();
    const Loop comparisons[] = {loops.equal, loops.not_equal, loops.less, loops.less_equal};
    const Loop loop = comparisons[static_cast<int>(operation) - static_cast<int>(Operation::equal)];
    return graph_.apply(loop, scalar(integer), convert(left, float64), convert(right, float64));
}

}  // namespace rabbet::stream::exec
