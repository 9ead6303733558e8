"""Making dates and durations as the `datetime` module does. The results are NumPy's, as the arguments are."""

import datetime
import operator
from collections.abc import Sequence
from dataclasses import replace

from numba.core import types, typing

from rabbet.functions.body import integers, times
from rabbet.functions.body.calendar import DAYS_FROM_MARCH_OF_YEAR_0
from rabbet.functions.body.rules import (
    DOUBLE,
    I64,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    attribute,
    rule,
)

CLASSES = (datetime.date, datetime.datetime, datetime.timedelta)

_PARTS = ("year", "month", "day", "hour", "minute", "second", "microsecond")
_DATE, _TIMESTAMP = types.NPDatetime("D"), types.NPDatetime("us")
_UNITS = ("days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")
_MICROSECONDS = [datetime.timedelta(**{unit: 1}) // datetime.timedelta.resolution for unit in _UNITS]


def _days(year: int, month: int, day: int) -> int:
    """Since 1970. It counts years from March, so that a leap day is the last of its year."""
    year -= month < 3
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * ((month + 9) % 12) + 2) // 5 + day - 1 - DAYS_FROM_MARCH_OF_YEAR_0


def _composed(emitter: Emitter, parts: Sequence[Value]) -> Value:
    """A date from three parts, or a timestamp from seven."""
    builder, signature = emitter.builder, typing.signature(*[types.int64] * 4)

    def require(index: int, lowest: int, highest: int) -> None:
        is_outside = builder.icmp_unsigned(">", builder.sub(parts[index], I64(lowest)), I64(highest - lowest))
        emitter.fail_if(is_outside, ValueError, f"{_PARTS[index]} must be in {lowest}..{highest}")

    for index, highest in enumerate((datetime.MAXYEAR, 12, 31)):
        require(index, 1, highest)
    year, month, day = parts[:3]
    following = [
        builder.add(year, builder.udiv(month, I64(12))),
        builder.add(builder.urem(month, I64(12)), I64(1)),
        I64(1),
    ]
    total, end = (
        emitter.context.compile_internal(builder, _days, signature, each)
        for each in ([year, month, day], following)
    )
    emitter.fail_if(builder.icmp_signed(">=", total, end), ValueError, "day is out of range for month")
    for index, count in zip(range(3, len(parts)), (24, 60, 60, 10**6), strict=False):
        require(index, 0, count - 1)
        total = builder.add(builder.mul(total, I64(count)), parts[index])
    return total


def _given(emitter: Emitter, kinds: Sequence[NumbaType], values: Sequence[Value]) -> dict[int, Value]:
    """The parts that a call names, by their place in _PARTS."""
    return {
        index: integers.fit(
            replace(emitter, policy=Policy()), value, kind, types.int64, f"the {_PARTS[index]}"
        )
        for index, (kind, value) in enumerate(zip(kinds, values, strict=True))
        if kind != types.none
    }


def _are_parts(kinds: Sequence[NumbaType], most: int) -> bool:
    return len(kinds) <= most and integers.is_integer(*(each for each in kinds if each != types.none))


def _register_constructor(cls: type, result: NumbaType, count: int) -> None:
    @rule(cls, keywords=_PARTS[:count])
    def construct(
        policy: Policy, year: NumbaType, month: NumbaType, day: NumbaType, *clock: NumbaType
    ) -> Operation | None:
        kinds = year, month, day, *clock

        def emit(emitter: Emitter, *values: Value) -> Value:
            given = _given(emitter, kinds, values)
            return _composed(emitter, [given.get(index, I64(0)) for index in range(count)])

        is_valid = integers.is_integer(year, month, day) and _are_parts(kinds, count)
        return Operation(result, kinds, emit) if is_valid else None


_register_constructor(datetime.date, _DATE, 3)
_register_constructor(datetime.datetime, _TIMESTAMP, 7)


@rule((types.NPDatetime, "replace"), keywords=_PARTS)
def _replace(policy: Policy, time: NumbaType, *kinds: NumbaType) -> Operation | None:
    count = 3 if time == _DATE else 7

    def emit(emitter: Emitter, value: Value, *values: Value) -> Value:
        kept = {index: emitter.apply(attribute(_PARTS[index]), (value, time))[0] for index in range(count)}
        return _composed(emitter, list((kept | _given(emitter, kinds, values)).values()))

    is_valid = times.has_fixed_unit(time) and _are_parts(kinds, count)
    return Operation(_DATE if count == 3 else _TIMESTAMP, (time, *kinds), emit) if is_valid else None


@rule(datetime.timedelta, keywords=_UNITS)
def _duration(policy: Policy, *kinds: NumbaType) -> Operation | None:
    """As in Python, what the fractions leave is added up and then rounded half to even."""

    def emit(emitter: Emitter, *values: Value) -> Value:
        emitter = replace(emitter, policy=Policy(is_udf=True))
        builder, total, rest = emitter.builder, I64(0), DOUBLE(0.0)

        def plus(count: Value, kind: NumbaType, size: int) -> Value:
            count = integers.fit(emitter, count, kind, types.int64, "the duration")
            product = emitter.apply(operator.mul, (count, types.int64), (I64(size), types.int64))
            return emitter.apply(operator.add, (total, types.int64), product)[0]

        def split(number: Value) -> tuple[Value, Value]:
            whole = integers.rounded(emitter, number, "trunc")
            return integers.from_float(emitter, whole, types.int64, "the duration"), builder.fsub(
                number, whole
            )

        for size, kind, value in sorted(
            zip(_MICROSECONDS, kinds, values, strict=False), key=lambda each: each[0]
        ):
            if isinstance(kind, types.Float):
                count, fraction = split(emitter.cast(value, kind, types.float64))
                total = plus(count, types.int64, size)
                count, fraction = split(builder.fmul(fraction, DOUBLE(float(size))))
                total, rest = plus(count, types.int64, 1), builder.fadd(rest, fraction)
            elif kind != types.none:
                total = plus(value, kind, size)
        if any(isinstance(kind, types.Float) for kind in kinds):
            odd, nearest = (
                builder.uitofp(builder.and_(total, I64(1)), DOUBLE),
                integers.rounded(emitter, rest, "roundeven"),
            )
            to_even = builder.fsub(integers.rounded(emitter, builder.fadd(rest, odd), "roundeven"), odd)
            is_tie = builder.fcmp_ordered(
                "==", integers.rounded(emitter, builder.fsub(nearest, rest), "fabs"), DOUBLE(0.5)
            )
            total = plus(builder.fptosi(builder.select(is_tie, to_even, nearest), I64), types.int64, 1)
        emitter.fail_if(
            builder.icmp_signed("==", total, times.NOT_A_TIME), OverflowError, "the duration is out of range"
        )
        return total

    whole = [each for each in kinds if not isinstance(each, types.Float)]
    is_valid = len(kinds) <= len(_UNITS) and _are_parts(whole, len(_UNITS))
    return Operation(types.NPTimedelta("us"), kinds, emit) if is_valid else None
