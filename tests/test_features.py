"""What feature engineering needs in a body: making dates, format specifications, and dicts."""

import datetime
import itertools
import math
import random
from typing import NamedTuple

import pytest
from differential import check_bodies, define, is_vectorized, outcome, refusal

import rabbet as rb

DRAW = random.Random(8)


def test_making_dates():
    bodies = ["dt.date(a, b, c)", "date(a, day=c, month=b)", "d.replace(day=c)", "d.replace(a, b)"]
    days = [datetime.date(2024, 1, 31), datetime.date(1, 1, 1), datetime.date(2000, 2, 29)]
    rows = list(
        itertools.product([0, 1, 1900, 2000, 2023, 9999, 10000], range(14), [0, 1, 28, 29, 30, 31, 32], days)
    )
    check_bodies("a: int, b: int, c: int, d: date", "date", bodies, rows, dt=datetime, date=datetime.date)


def test_making_timestamps():
    bodies = [
        "datetime(2024, 2, 29, a, b, microsecond=c)",
        "t.replace(hour=a, second=b)",
        "datetime(1, 1, 1)",
    ]
    rows = itertools.product(
        [-1, 0, 23, 24], [0, 59, 60], [0, 999_999, 10**6], [datetime.datetime(1960, 5, 6, 7, 8, 9, 10)]
    )
    check_bodies(
        "a: int, b: int, c: int, t: datetime", "datetime", bodies, list(rows), datetime=datetime.datetime
    )


def test_making_durations():
    bodies = [
        "timedelta()",
        "timedelta(n, 2, 3, 4, 5, 6, n)",
        "timedelta(hours=x)",
        "timedelta(x, x, weeks=n)",
    ]
    bodies += ["timedelta(milliseconds=n, microseconds=x)", "timedelta(microseconds=n, seconds=x / 1e6)"]
    numbers = [0.5, 1.5, -0.5, -2.5, math.nan, math.inf, 1e300, *(DRAW.uniform(-99, 99) for _ in range(99))]
    rows = list(itertools.product([-3, 0, 1, 2**62], numbers))
    check_bodies("n: int, x: float", "timedelta", bodies[:4], rows, timedelta=datetime.timedelta)
    check_bodies(
        "n: int, x: float", "timedelta", bodies[4:], rows[: -len(numbers)], timedelta=datetime.timedelta
    )


def test_ordinals_and_iso_weeks():
    rows = [
        (datetime.date(year, 1, 1) + datetime.timedelta(day),)
        for year in range(1960, 1990)
        for day in range(-8, 8)
    ]
    bodies = ["d.toordinal()", "d.isocalendar().year", "d.isocalendar()[1]", "d.isocalendar().weekday"]
    check_bodies("d: date", "int", bodies, rows, date=datetime.date)


def test_dates_are_made_in_simd():
    assert is_vectorized(
        "(n: int) -> datetime", "datetime(2024, 1, 1) + timedelta(hours=n)", **vars(datetime)
    )


def test_format_specifications():
    integers = ["d", "02d", "+,", " _b", "*^9x", "_X", "=+8", "<05", "o", ".1f", "e"]
    reals = [".2f", "8.0F", ",.1f", "+e", ".0E", "g", ".3G", ".0g", ".1%", "010.3f", "美>12", "_", ".999f"]
    bodies = [f"f'{{n:{each}}}'" for each in integers] + [f"f'{{x:{each}}}'" for each in reals]
    bodies += ["f'{s:5}|{s:é>6.2}|{s!r:^9}|{s:04s}|{n > 0:3}|{x!s}' + format(x, '')"]
    whole = [0, 7, -1234, 2**63 - 1, -(2**63), 65535, -999]
    floats = [0.0, -0.0, 2.5, -1234567.125, 1e-7, 1.7e308, math.inf, -math.inf, -math.nan, 0.995, 1e16]
    rows = [(DRAW.choice(whole), x, DRAW.choice(["", "-a", "ab美", "Zürich"])) for x in floats * 4]
    check_bodies("n: int, x: float, s: str", "str", bodies, rows)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("f'{x:#x}'", "the format specification '#x' is not supported"),
        ("f'{x:d}'", "Unknown format code 'd' for object of type 'float'"),
        ("f'{x:{x}}'", "a format specification must be a constant"),
        ("MIXED['a']", "MIXED is a dict, which cannot be a constant"),
    ],
)
def test_refusals(body, message):
    assert message in refusal("(x: float) -> str", body, MIXED={"a": "b", "c": 1})


class Place(NamedTuple):
    name: str
    height: float


TABLES = {
    "RATES": {"z": 1, "é": 2.5, "": -1.0, "美国": 4.0, "a": 0.5},
    "NAMES": {key: f"n{key}ö" for key in DRAW.sample(range(-3000, 3000), 2000)},
    "PLACES": {(1, "a"): Place("Bern", 540.0), (1, "b"): Place("Chur", 593.0)},
    "FEASTS": {datetime.date(2024, 12, 25): True},
}


def test_a_global_dict_is_a_constant():
    bodies = [
        "str(RATES[s])",
        "str(RATES.get(s, -2.0)) + str(RATES.get(s)) + str(RATES['é']) + str(s in RATES)",
        "NAMES.get(n, 'none') + str(n / 2 in NAMES) + str(len(NAMES))",
        "str(RATES.get(s if n else None)) + str((s if n else None) not in RATES)",
        "PLACES[n, s].name",
        "'|'.join([k + str(v) for k, v in RATES.items()] + [k for k in RATES]) + str(sum(RATES.values()))",
        "str(FEASTS.get(date(2024, 12, 24 + n % 2), False))",
    ]
    tables = TABLES | {"RATES": {key: float(value) for key, value in TABLES["RATES"].items()}}
    rows = [(DRAW.randrange(-3100, 3100), s) for s in [*TABLES["RATES"], "b", "zz"] * 30] + [
        (0, "a"),
        (1, "b"),
    ]
    check_bodies("n: int, s: str", "str", bodies, rows, date=datetime.date, **tables)


def test_a_changed_dict_is_read_again(ask):
    plain = define("(s: str) -> float", "RATES[s]", RATES=TABLES["RATES"].copy())
    function = rb.udf(plain)
    assert ask("SELECT body('z')", function) == [1.0]
    plain.__globals__["RATES"]["z"] = 7
    assert (ask("SELECT body('z')", function), outcome(function, "y")) == ([7.0], KeyError)


def test_counting_in_an_empty_dict():
    body = "counts = {}\nfor word in s.split():\n    counts[word] = counts.get(word, 0) + 1\n"
    body += "max(counts.values())"
    check_bodies("s: str", "int", [body], [("a b a",), ("",)])


def test_an_array_of_the_values_that_are_there():
    function = rb.udf(
        define(
            "(x: list[float | None], n: int) -> float",
            "np.array([e for e in x if n or e is not None]).mean()",
        )
    )
    assert (function([1.0, None, 2.0], 0), outcome(function, [1.0, None], 1)) == (1.5, TypeError)
