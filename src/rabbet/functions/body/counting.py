"""Built-in functions whose integers Numba lets wrap: `range`, `enumerate`, `math.gcd`, and `~` of a bool."""

import math
import operator

from numba.core import types

from rabbet.functions.body import integers
from rabbet.functions.body.diagnosis import cannot
from rabbet.functions.body.rules import (
    I64,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    numba_operation,
    rule,
)

_LARGEST = 2**63 - 1
_MOST_STEPS = 2**62  # more than any loop lives to take


@rule(range, udf_only=True)
def _range(policy: Policy, first: NumbaType, *others: NumbaType) -> Operation | None:
    """Numba takes the distance from start to stop as a signed integer of their width."""
    given = (first, *others)
    if len(given) > 3 or not integers.is_integer(*given):
        return None
    is_unsigned = all(integers.bounds(each)[0] >= 0 for each in given)
    type_ = integers.result_type(*given) if is_unsigned else types.int64
    plain = numba_operation(range, [type_] * 3)

    def emit(emitter: Emitter, *values: Value) -> Value:
        builder = emitter.builder
        start, stop, step = (I64(0), *values, I64(1)) if len(values) == 1 else (*values, I64(1))[:3]
        if len(values) > 1 or not type_.signed:
            compare = builder.icmp_signed if type_.signed else builder.icmp_unsigned
            is_rising = compare("<", start, stop)
            distance = builder.select(is_rising, builder.sub(stop, start), builder.sub(start, stop))
            is_far = builder.icmp_signed("<", distance, I64(0))
            has_items = builder.icmp_unsigned("==", is_rising, compare(">", step, I64(0)))
            emitter.fail_if(
                builder.and_(is_far, has_items), OverflowError, "the span of a range does not fit int64"
            )
            stop = builder.select(is_far, start, stop)
        if not type_.signed:
            emitter.fail_if(
                builder.icmp_signed("<", step, I64(0)), OverflowError, "the step does not fit int64"
            )
        return plain.emit(emitter, start, stop, step)

    return Operation(plain.result, [type_] * len(given), emit)


@rule(enumerate, udf_only=True, keywords=("iterable", "start"))
def _enumerate(policy: Policy, items: NumbaType, start: NumbaType) -> Operation | None:
    """Checks the last count at once, which leaves the loop as it is."""
    if not integers.is_integer(start):
        return None
    plain = numba_operation(enumerate, [items, types.int64])
    is_sized = isinstance(items, types.Sized | types.Array | types.RangeType)

    def emit(emitter: Emitter, values: Value, first: Value) -> Value:
        builder = emitter.builder
        length = emitter.apply(len, (values, items))[0] if is_sized else I64(_MOST_STEPS)
        room = builder.sub(I64(_LARGEST), emitter.call("llvm.smax.i64", I64, first, I64(0)))
        is_beyond = builder.icmp_signed(">", builder.sub(length, I64(1)), room)
        if not policy.wrapping:
            emitter.fail_if(is_beyond, OverflowError, "the count of enumerate does not fit int64")
        return plain.emit(emitter, values, first)

    return Operation(plain.result, plain.parameters, emit)


@rule(math.gcd, udf_only=True)
def _greatest_divisor(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    if not integers.is_integer(left, right):
        return None
    result = integers.result_type(left, right)
    parameters = [integers.result_type(each) for each in (left, right)]
    plain = numba_operation(math.gcd, [types.uint64] * 2)

    def emit(emitter: Emitter, *values: Value) -> Value:
        builder = emitter.builder
        sizes = [
            builder.select(builder.icmp_signed("<", value, I64(0)), builder.neg(value), value)
            if type_.signed
            else value
            for value, type_ in zip(values, parameters, strict=True)
        ]
        return integers.fit(emitter, plain.emit(emitter, *sizes), types.uint64, result, "the result of gcd")

    return Operation(result, parameters, emit)


@rule(operator.invert, udf_only=True)
def _refuse_inverted_bool(policy: Policy, operand: NumbaType) -> None:
    if isinstance(operand, types.Boolean):
        raise cannot("~True is -2 in Python and False in NumPy", "Use 'not x', or ~int(x)")
