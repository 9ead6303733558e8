"""Dates and durations: making them in a body, and changing their unit without loss."""

import numpy as np
from numba.core import errors, types

from rabbet.functions.body.integers import fit, is_integer
from rabbet.functions.body.rules import I64, Emitter, NumbaType, Operation, Policy, Value, rule

NOT_A_TIME = I64(-(2**63))
_FIXED_UNITS = ("W", "D", "h", "m", "s", "ms", "us", "ns")


def has_fixed_unit(type_: NumbaType) -> bool:
    """Whether it is a time, and not in months or years, whose length varies."""
    return isinstance(type_, types.NPDatetime | types.NPTimedelta) and type_.unit in _FIXED_UNITS


def finer(*candidates: NumbaType) -> NumbaType:
    return max(candidates, key=lambda type_: _FIXED_UNITS.index(type_.unit))


def refuse_nat(emitter: Emitter, value: Value, what: str) -> None:
    is_nat = emitter.builder.icmp_signed("==", value, NOT_A_TIME)
    emitter.fail_if(is_nat, ValueError, f"{what} is NaT. Use None for NULL")


def change_unit(emitter: Emitter, value: Value, source: str, target: str, what: str) -> Value:
    builder = emitter.builder
    refuse_nat(emitter, value, what)
    one, other = np.timedelta64(1, source), np.timedelta64(1, target)  # type: ignore[call-overload]
    if one < other:
        ratio = I64(int(other // one))
        is_inexact = builder.icmp_signed("!=", builder.srem(value, ratio), I64(0))
        emitter.fail_if(is_inexact, ValueError, f"{what} is not a whole number of '{target}'")
        return builder.sdiv(value, ratio)
    factor = int(one // other)
    fail_beyond(emitter, value, (2**63 - 1) // factor, OverflowError, f"{what} is out of range")
    return builder.mul(value, I64(factor))


def fail_beyond(emitter: Emitter, value: Value, limit: int, exception: type[Exception], message: str) -> None:
    builder = emitter.builder
    is_low = builder.icmp_signed("<", value, value.type(-limit))
    emitter.fail_if(
        builder.or_(is_low, builder.icmp_signed(">", value, value.type(limit))), exception, message
    )


def _register_constructor(numpy_class: type, numba_class: type) -> None:
    @rule(numpy_class)
    def construct(policy: Policy, first: NumbaType, unit: NumbaType = None) -> Operation | None:
        """`np.timedelta64(n, "D")` and `np.datetime64("2024-01-31")`, which Numba lacks."""
        given = [first] if unit is None else [first, unit]
        if not isinstance(given[-1], types.StringLiteral):
            return None
        try:
            sample = numpy_class(*(getattr(each, "literal_value", 0) for each in given))
        except ValueError as error:
            raise errors.TypingError(str(error)) from None
        result = numba_class(np.datetime_data(sample.dtype)[0])
        if isinstance(first, types.Literal):
            return Operation(result, given, lambda *_: I64(int(sample.astype(np.int64))))
        if not is_integer(first):
            return None
        return Operation(result, given, lambda e, count, _: fit(e, count, first, types.int64, "the count"))


_register_constructor(np.timedelta64, types.NPTimedelta)
_register_constructor(np.datetime64, types.NPDatetime)
