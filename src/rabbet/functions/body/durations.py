"""Arithmetic on times: an error where NumPy would wrap or divide by zero, and Python's fractions."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numba.core import cgutils, types

from rabbet.functions.body import integers
from rabbet.functions.body.rules import (
    I1,
    I64,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    numba_operation,
    rule,
)
from rabbet.functions.body.times import NOT_A_TIME, change_unit, finer, has_fixed_unit

_OUT_OF_RANGE = "the time is out of range"


def _is_duration(*candidates: NumbaType) -> bool:
    return all(isinstance(each, types.NPTimedelta) and has_fixed_unit(each) for each in candidates)


def _has_nat(emitter: Emitter, operands: tuple[NumbaType, ...], values: tuple[Value, ...]) -> Value:
    builder, has_nat = emitter.builder, I1(0)
    for type_, value in zip(operands, values, strict=True):
        if has_fixed_unit(type_):
            has_nat = builder.or_(has_nat, builder.icmp_signed("==", value, NOT_A_TIME))
    return has_nat


def _counts(emitter: Emitter, operands: tuple[NumbaType, ...], values: tuple[Value, ...]) -> list[Any]:
    """The operands as numbers, with the times in their finest unit."""
    unit = finer(*filter(has_fixed_unit, operands)).unit
    return [
        (change_unit(emitter, value, type_.unit, unit, "a time"), types.int64)
        if has_fixed_unit(type_)
        else (value, type_)
        for type_, value in zip(operands, values, strict=True)
    ]


def _giving_time(kind: type, operands: tuple[NumbaType, ...], compute: Callable[..., Value]) -> Operation:
    """`compute(emitter, *counts)` gives the count of the result. NaT gives NaT."""

    def emit(emitter: Emitter, *values: Value) -> Value:
        checking = replace(emitter, policy=replace(emitter.policy, wrapping=False))

        def count() -> Value:
            value = compute(checking, *_counts(checking, operands, values))
            checking.fail_if(
                emitter.builder.icmp_signed("==", value, NOT_A_TIME), OverflowError, _OUT_OF_RANGE
            )
            return value

        return emitter.choose(_has_nat(emitter, operands, values), lambda: NOT_A_TIME, count)

    return Operation(kind(finer(*filter(has_fixed_unit, operands)).unit), operands, emit)


def _whole(function: Any) -> Callable[..., Value]:
    """A fraction rounds to even."""
    return lambda emitter, *counts: emitter.apply(
        types.int64, emitter.apply(round, emitter.apply(function, *counts))
    )[0]


def _divisible(duration: NumbaType) -> NumbaType:
    """Half of 3 days is not a whole number of days."""
    return finer(duration, types.NPTimedelta("us"))


@rule(operator.add, operator.iadd, udf_only=True)
def _add(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    if not (has_fixed_unit(left) and has_fixed_unit(right) and (_is_duration(left) or _is_duration(right))):
        return None
    kind = types.NPTimedelta if _is_duration(left, right) else types.NPDatetime
    return _giving_time(kind, (left, right), _whole(operator.add))


@rule(operator.sub, operator.isub, udf_only=True)
def _subtract(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    if not (has_fixed_unit(left) and has_fixed_unit(right)) or (
        _is_duration(left) and not _is_duration(right)
    ):
        return None
    kind = types.NPTimedelta if type(left) is type(right) else types.NPDatetime
    return _giving_time(kind, (left, right), _whole(operator.sub))


@rule(operator.mul, operator.imul, udf_only=True)
def _multiply(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    duration, factor = (left, right) if _is_duration(left) else (right, left)
    if not _is_duration(duration) or not integers.is_real(factor):
        return None
    scaled = (
        (_divisible(duration), types.float64) if isinstance(factor, types.Float) else (duration, types.int64)
    )
    return _giving_time(types.NPTimedelta, scaled if duration is left else scaled[::-1], _whole(operator.mul))


def _nearest_quotient(emitter: Emitter, *counts: Any) -> Value:
    builder, divisor = emitter.builder, counts[1][0]
    quotient, rest = cgutils.unpack_tuple(builder, emitter.apply(divmod, *counts)[0], 2)
    below, above = (
        emitter.call("llvm.abs.i64", I64, each, I1(0)) for each in (rest, builder.sub(divisor, rest))
    )
    goes_up = builder.icmp_unsigned(">", builder.add(below, builder.and_(quotient, I64(1))), above)
    return builder.add(quotient, builder.zext(goes_up, I64))


@rule(operator.truediv, operator.itruediv, udf_only=True)
def _divide(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    if not _is_duration(left) or not integers.is_real(right):
        return None
    if isinstance(right, types.Float):
        return _giving_time(types.NPTimedelta, (_divisible(left), types.float64), _whole(operator.truediv))
    return _giving_time(types.NPTimedelta, (_divisible(left), types.int64), _nearest_quotient)


@rule(operator.floordiv, operator.ifloordiv, udf_only=True)
def _divide_down(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    if not _is_duration(left) or not integers.is_real(right):
        return None
    divisor = types.float64 if isinstance(right, types.Float) else types.int64
    return _giving_time(types.NPTimedelta, (_divisible(left), divisor), _whole(operator.floordiv))


@rule(operator.mod, operator.imod, udf_only=True)
def _remainder(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    return (
        _giving_time(types.NPTimedelta, (left, right), _whole(operator.mod))
        if _is_duration(left, right)
        else None
    )


def _register_ratio(function: Any, in_place: Any, result: NumbaType) -> None:
    @rule(function, in_place, udf_only=True)
    def ratio(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
        def emit(emitter: Emitter, *values: Value) -> Value:
            return emitter.apply(function, *_counts(emitter, (left, right), values))[0]

        return Operation(result, (left, right), emit) if _is_duration(left, right) else None


_register_ratio(operator.floordiv, operator.ifloordiv, types.int64)
_register_ratio(operator.truediv, operator.itruediv, types.float64)


def _register_comparison(function: Any) -> None:
    @rule(function, udf_only=True)
    def comparison(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
        """The conversion to one unit is checked."""
        if (
            left == right
            or type(left) is not type(right)
            or not (has_fixed_unit(left) and has_fixed_unit(right))
        ):
            return None
        return numba_operation(function, [finer(left, right)] * 2)


for _function in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
    _register_comparison(_function)
