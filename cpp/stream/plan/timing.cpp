#include "stream/plan/timing.hpp"

#include <algorithm>
#include <cstdlib>

#include "stream/plan/typing.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream {
namespace {

std::string text(Fraction fraction) {
    const std::string numerator = std::to_string(fraction.numerator());
    return fraction.denominator() == 1 ? numerator : numerator + "/" + std::to_string(fraction.denominator());
}

[[noreturn]] void refuse(const Stream& stream, const std::string& message) {
    throw CompileError(stream.declaration.location, message);
}

Fraction interval_of(const Stream& stream, const Stream& left, const Stream& right) {
    const Transform& transform = stream.transform;
    const auto refuse_rate = [&](const std::string& rule) {
        refuse(stream, rule + " that of " + rql::quoted(left.declaration.name) + ", which is " +
                           text(left.interval) + ", but it is " + text(transform.rate));
    };
    switch (transform.kind) {
        case StreamOperator::join:
            return std::min(left.interval, right.interval);
        case StreamOperator::interleave:
            return 1 / (1 / left.interval + 1 / right.interval);
        case StreamOperator::first_part:
        case StreamOperator::second_part:
            if (transform.rate <= left.interval) refuse_rate("the interval after '&' or '%' must be above");
            return 1 / (1 / left.interval - 1 / transform.rate);
        case StreamOperator::resample:
            if (transform.rate < left.interval) refuse_rate("the interval after '-' must be at least");
            return transform.rate;
        case StreamOperator::window:
            return left.interval * Fraction(transform.step, Wide{element_count(left.declaration.fields)});
        default:
            return left.interval;
    }
}

Reach reach_of(const Stream& stream, const Stream& operand, std::int64_t lookback) {
    const Transform& transform = stream.transform;
    const Fraction ratio = stream.interval / operand.interval;
    IndexMap map{ratio.numerator(), 0, ratio.denominator()};
    switch (transform.kind) {
        case StreamOperator::window:
            map = {transform.step, 0, static_cast<std::int64_t>(element_count(operand.declaration.fields))};
            return {{map.scale, 1 - std::abs(transform.length), map.divisor}, map};
        case StreamOperator::shift:
            map.shift = -transform.step;
            break;
        case StreamOperator::resample:
            map.phase = map.divisor - 1;
            break;
        case StreamOperator::first_part:
            map.phase = map.scale - 1;
            break;
        default:
            break;
    }
    return {map.shifted(-lookback), map};
}

void require_int32(const Stream& stream, const std::string& what, Wide value) {
    if (value <= INT32_MAX) return;
    refuse(stream,
           "the " + what + " of " + rql::quoted(stream.declaration.name) + " does not fit in 32 bits");
}

}  // namespace

std::array<Reach, 2> interleaving_reaches(Fraction left, Fraction right) {
    // Of every `period` records, `of_left` are the left operand's.
    const Fraction ratio = left / right;
    const std::int64_t of_left = ratio.denominator();
    const std::int64_t of_right = ratio.numerator();
    const std::int64_t period = of_left + of_right;
    return {{{{of_left, 0, period}, {of_left, of_left, period, -1}},
             {{of_right, period - 1, period}, {of_right, of_right - 1, period}}}};
}

void set_timing(Stream& stream, std::span<const Stream> streams, std::int64_t lookback) {
    const Stream& left = streams[stream.operands.front().stream];
    const Stream& right = streams[stream.operands.back().stream];
    stream.interval = interval_of(stream, left, right);
    require_int32(stream, "interval", std::max(stream.interval.numerator(), stream.interval.denominator()));

    Wide origin = 0;
    Wide tail = 0;
    for (std::size_t side = 0; side < stream.operands.size(); ++side) {
        const Stream& operand = side == 0 ? left : right;
        Reach& reach = stream.operands[side].reach;
        reach = stream.transform.kind == StreamOperator::interleave
                    ? interleaving_reaches(left.interval, right.interval)[side]
                    : reach_of(stream, operand, lookback);
        origin = std::max(origin, reach.origin(operand.origin));
        tail = std::max(tail, reach.tail(operand.tail));
    }
    require_int32(stream, "origin", origin);
    require_int32(stream, "tail", tail);
    stream.origin = static_cast<std::int64_t>(origin);
    stream.tail = static_cast<std::int64_t>(tail);
}

}  // namespace rabbet::stream
