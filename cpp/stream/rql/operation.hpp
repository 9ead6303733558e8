// What expressions are made of, from the parser to the executor.
#pragma once

#include <cstdint>

namespace rabbet::stream {

enum class Reducer : std::uint8_t { min, max, avg, sum };

// On scalars. The groups take no, two and one operand.
enum class Operation : std::uint8_t {
    constant,
    variable,
    element,

    add,
    subtract,
    multiply,
    divide,
    power,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    logical_and,
    logical_or,

    logical_not,
    negate,
    complement,
    floor,
    ceil,
    round,
    trunc,
    sqrt,
    tan,
    log,
    log2,
    sin,
    cos,
    exp,
    abs,
    is_null,
    null_to_zero,
    is_zero,
    is_non_zero,
    length,
    to_integer,
    to_float,
    to_double,
    to_string,
    record_window,

    call,  // of a registered function, which has any number of operands
};

constexpr int operand_count(Operation operation) {
    if (operation < Operation::add) return 0;
    return operation < Operation::logical_not ? 2 : 1;
}

// On streams.
enum class StreamOperator : std::uint8_t {
    copy,         // A
    join,         // A+B
    interleave,   // A#B
    first_part,   // A&r
    second_part,  // A%r
    shift,        // A>k
    resample,     // A-r
    window,       // A@(k,L)
    reduce,       // MIN(A) and the like, or a registered aggregate
};

}  // namespace rabbet::stream
