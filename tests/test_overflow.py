"""Integers do not wrap inside built-in functions, indices and times either."""

import datetime
import enum
import itertools

import numpy as np
import pytest
from differential import cases, check_bodies, define, is_vectorized, refusal

import rabbet as rb

LOW, HIGH = -(2**63), 2**63 - 1
DAY = datetime.timedelta(1)


class Size(enum.IntEnum):
    SMALL = 2
    HUGE = 2**62


def test_built_in_functions():
    bodies = cases("""
        sum([a, b]); sum([a, b if b else None]); sum((a, 0), start=b); sum([a], b); sum(iter([a, b]))
        sum({1: a, 2: b}.values()); sum([Size.HUGE, Size.HUGE], min(a, 0)) if a > -9 else 0
        Size.HUGE + a; a * Size.SMALL; a - Size.HUGE; Size.HUGE * Size.HUGE; -Size.SMALL * a; Size.SMALL
        math.gcd(a, b); math.gcd(np.int8(-128), np.int8(0)); list(enumerate([1, 2], a))[1][0]
        [i for i, _ in enumerate([5], start=a)][0]; len(range(a, b)); len(range(b, a, -1))
        len(range(np.int32(-2**31), np.int32(5)))
    """)
    edges = [LOW, -1, 0, 6, 2**62, HIGH]
    check_bodies("a: int, b: int", "int", bodies, list(itertools.product(edges, edges)), Size=Size)


def test_repeating_a_list():
    bodies = ["len([1, 2, 3, 4] * n)", "len(n * [1, 2, 3, 4])", "xs = [1, 2, 3, 4]\nxs *= n\nlen(xs)"]
    check_bodies("n: int", "int", bodies, [(-1,), (3,), (2**62,), (2**62 + 1,), (HIGH,)])


def test_unsigned_indices_and_counts():
    bodies = [
        *cases("""
            [1, 2][u]; (1, 2)[u]; ord("ab"[u]); b"ab"[u]; [1, 2].pop(u); len([1] * u); len(range(u))
            math.gcd(u, -6); len(range(-1, u)); list(enumerate([1], u))[0][0]; len([1, 2][:u]); len("ab"[u:])
        """),
        "xs = [1, 2]\nxs[u] = 5\nxs[1]",
        "ys = [1, 2]\ndel ys[u]\nlen(ys)",
    ]
    check_bodies("u: np.uint64", "int", bodies, [(1,), (2**63,), (2**64 - 1,)])
    for body in ["np.ones(2)[u]", "np.ones((2, 2))[0, u]", "a = np.ones(2)\na[u] = 3\na[1]"]:
        with pytest.raises(IndexError):
            rb.udf(define("(u: np.uint64) -> float", body))(2**64 - 1)


def test_inverting_a_bool_is_refused():
    assert "Use 'not x', or ~int(x)" in refusal("(b: bool) -> int", "~b")


def test_times_have_their_parts_and_their_arithmetic():
    bodies = cases("""
        d.year; d.month; d.day; d.weekday(); d.isoweekday(); t.year; t.month; t.day; t.hour; t.minute
        t.second; t.microsecond; t.weekday(); span.days; span.seconds; span.microseconds; span.total_seconds()
        (d - t.date()).days; (t + span).day; (span + t).hour; (t - span).second; (span * n).days
        (n * span - span).seconds; (span * 2.0).days; span / DAY; DAY / span; DAY // span
        (DAY % span).seconds
        (DAY / n).seconds; (DAY // n).seconds; (DAY / (n * 0.5)).seconds; sum([span, span], DAY).days
    """)
    moments = [(1969, 12, 31, 23, 59, 58, 7), (2024, 2, 29, 1, 2, 3), (1900, 3, 1), (2000, 12, 31), (9, 1, 1)]
    spans = [datetime.timedelta(0), datetime.timedelta(-3, 5, 6), datetime.timedelta(400, 86399)]
    rows = [
        (datetime.date(*moment[:3]), datetime.datetime(*other), span, n)
        for moment, other, span, n in zip(moments, moments[::-1], spans * 2, [0, 2, -4, 1, 3], strict=False)
    ]
    parameters = "d: datetime.date, t: datetime.datetime, span: datetime.timedelta, n: int"
    check_bodies(parameters, "float", bodies, rows, datetime=datetime, DAY=DAY)


def test_times_do_not_wrap():
    expressions = cases("""
        span + span; -span - span; span * 4; 4 * span; span * 4.0; span / 0.25; t + span + span - t
        t - span - span - span - t; (t + span) - (t - span); span + np.timedelta64(2**40, "D")
        span if np.timedelta64(2**40, "D") > span else -span
    """)
    body = "".join(f"if which == {n}:\n    return ({each}) // DAY\n" for n, each in enumerate(expressions))
    head = "(which: int, t: datetime.datetime, span: datetime.timedelta) -> int"
    function = rb.udf(define(head, body + "0", datetime=datetime, DAY=DAY))
    for which in range(len(expressions)):
        with pytest.raises(OverflowError):
            function(which, datetime.datetime(2000, 1, 1), np.timedelta64(2**62 + 1, "us"))


def test_the_checks_keep_simd():
    head = "(t: datetime.datetime, span: datetime.timedelta, n: int) -> datetime.datetime"
    assert is_vectorized(head, "t + span * n - span", datetime=datetime)
    body = "total = 0\nfor i in range(1, 4):\n    total += n * Size.SMALL + i\nsum((total, n), start=n)"
    assert is_vectorized("(n: int) -> int", body, Size=Size)
    assert is_vectorized("(x: float, y: float) -> float", "max((x, y, 1.0)) + (x in (1, 2.5))")
