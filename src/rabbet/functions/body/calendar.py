"""The parts of dates and durations, under the names that `datetime` gives them."""

import datetime
import operator
from collections.abc import Callable
from typing import NamedTuple

from numba.core import types, typing

from rabbet.functions.body import times
from rabbet.functions.body.rules import I64, Emitter, NumbaType, Operation, Policy, Value, attribute, rule

_SECOND = 10**6
_DAY = 86400 * _SECOND
_DAYS_IN_400_YEARS = 146097
DAYS_FROM_MARCH_OF_YEAR_0 = 719468  # to 1970
_ORDINAL_OF_1970 = datetime.date(1970, 1, 1).toordinal()


def _civil(days: int) -> tuple[int, int, int]:
    """Year, month and day. It counts years from March, so that a leap day is the last of its year."""
    era, day_of_era = divmod(days + DAYS_FROM_MARCH_OF_YEAR_0, _DAYS_IN_400_YEARS)
    year = (day_of_era - day_of_era // 1460 + day_of_era // 36524 - day_of_era // 146096) // 365
    day_of_year = day_of_era - (365 * year + year // 4 - year // 100)
    month = (5 * day_of_year + 2) // 153
    return era * 400 + year + month // 10, (month + 2) % 12 + 1, day_of_year - (153 * month + 2) // 5 + 1


def _split(emitter: Emitter, value: Value, type_: NumbaType) -> tuple[Value, Value]:
    """Whole days, rounded down, and the microseconds that remain."""
    unit = "D" if type_.unit in ("W", "D") else "us"
    count = times.change_unit(emitter, value, type_.unit, unit, "a time")
    if unit == "D":
        return count, I64(0)
    both, _ = emitter.apply(divmod, (count, types.int64), (I64(_DAY), types.int64))
    return emitter.builder.extract_value(both, 0), emitter.builder.extract_value(both, 1)


# Gets the two results of `_split`.
Part = Callable[[Emitter, Value, Value], Value]


def _register(key: object, kind: type, part: Part, result: NumbaType = types.int64) -> None:
    @rule(key)
    def read(policy: Policy, time: NumbaType) -> Operation | None:
        if not isinstance(time, kind) or not times.has_fixed_unit(time):
            return None
        return Operation(result, (time,), lambda e, value: part(e, *_split(e, value, time)))


def _of_date(index: int) -> Part:
    signature = typing.signature(types.UniTuple(types.int64, 3), types.int64)
    return lambda e, days, _: e.builder.extract_value(
        e.context.compile_internal(e.builder, _civil, signature, [days]), index
    )


def _of_clock(size: int, count: int) -> Part:
    return lambda e, _, rest: e.builder.urem(e.builder.udiv(rest, I64(size)), I64(count))


def _weekday(monday: int) -> Part:
    def part(emitter: Emitter, days: Value, _: Value) -> Value:
        since_monday = emitter.builder.add(days, I64(3))  # 1970 began on a Thursday
        day, _ = emitter.apply(operator.mod, (since_monday, types.int64), (I64(7), types.int64))
        return emitter.builder.add(day, I64(monday))

    return part


class IsoCalendarDate(NamedTuple):
    year: int
    week: int
    weekday: int


_ISO_DATE = types.NamedUniTuple(types.int64, 3, IsoCalendarDate)


def _iso_date(emitter: Emitter, days: Value, rest: Value) -> Value:
    """A week belongs to the year of its Thursday."""
    builder, weekday = emitter.builder, _weekday(1)(emitter, days, rest)
    thursday = builder.add(builder.sub(days, weekday), I64(4))
    year = _of_date(0)(emitter, thursday, rest)
    first, _ = emitter.apply(datetime.date, (year, types.int64), *[(I64(1), types.int64)] * 2)
    week = builder.add(builder.udiv(builder.sub(thursday, first), I64(7)), I64(1))
    return emitter.context.make_tuple(builder, _ISO_DATE, [year, week, weekday])


for _index, _name in enumerate(("year", "month", "day")):
    _register(attribute(_name), types.NPDatetime, _of_date(_index))
_register(attribute("hour"), types.NPDatetime, _of_clock(3600 * _SECOND, 24))
_register(attribute("minute"), types.NPDatetime, _of_clock(60 * _SECOND, 60))
_register(attribute("second"), types.NPDatetime, _of_clock(_SECOND, 60))
_register(attribute("microsecond"), types.NPDatetime, _of_clock(1, _SECOND))
_register((types.NPDatetime, "weekday"), types.NPDatetime, _weekday(0))
_register((types.NPDatetime, "isoweekday"), types.NPDatetime, _weekday(1))
_register((types.NPDatetime, "date"), types.NPDatetime, lambda e, days, _: days, types.NPDatetime("D"))
_register(
    (types.NPDatetime, "toordinal"),
    types.NPDatetime,
    lambda e, days, _: e.builder.add(days, I64(_ORDINAL_OF_1970)),
)
_register((types.NPDatetime, "isocalendar"), types.NPDatetime, _iso_date, _ISO_DATE)
_register(attribute("days"), types.NPTimedelta, lambda e, days, _: days)
_register(attribute("seconds"), types.NPTimedelta, _of_clock(_SECOND, 86400))
_register(attribute("microseconds"), types.NPTimedelta, _of_clock(1, _SECOND))


@rule((types.NPTimedelta, "total_seconds"))
def _total_seconds(policy: Policy, duration: NumbaType) -> Operation | None:
    def emit(emitter: Emitter, value: Value) -> Value:
        return emitter.apply(operator.truediv, (value, duration), (I64(1), types.NPTimedelta("s")))[0]

    return Operation(types.float64, (duration,), emit) if times.has_fixed_unit(duration) else None
