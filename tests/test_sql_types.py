"""Every type into and out of DuckDB, and how arguments convert."""

import contextlib
import datetime as dt
import math
from typing import NamedTuple

import duckdb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rabbet as rb


class Point(NamedTuple):
    x: float
    y: int | None


class Track(NamedTuple):
    name: str
    start: Point
    points: list[Point | None]
    day: dt.date | None


def identity(annotation, name="f"):
    return rb.udf(lambda value: value, name=name, signatures=[((annotation,), annotation)])


def integers(dtype):
    return st.integers(int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def optional(strategy):
    return st.none() | strategy


FLOATS = st.floats(allow_nan=False)
POINTS = st.builds(Point, FLOATS, optional(integers(np.int64)))
TYPES = [
    (bool, "BOOLEAN", st.booleans()),
    (np.int8, "TINYINT", integers(np.int8)),
    (np.int16, "SMALLINT", integers(np.int16)),
    (np.int32, "INTEGER", integers(np.int32)),
    (int, "BIGINT", integers(np.int64)),
    (np.uint8, "UTINYINT", integers(np.uint8)),
    (np.uint16, "USMALLINT", integers(np.uint16)),
    (np.uint32, "UINTEGER", integers(np.uint32)),
    (np.uint64, "UBIGINT", integers(np.uint64)),
    (np.float32, "FLOAT", st.floats(width=32, allow_nan=False)),
    (float, "DOUBLE", FLOATS),
    (str, "VARCHAR", st.text(max_size=40)),
    (bytes, "BLOB", st.binary(max_size=40)),
    (dt.date, "DATE", st.dates()),
    (dt.datetime, "TIMESTAMP", st.datetimes()),
    (dt.timedelta, "INTERVAL", st.timedeltas(dt.timedelta(-(10**6)), dt.timedelta(10**6))),
    (list[float], "DOUBLE[]", st.lists(FLOATS)),
    (list[bool], "BOOLEAN[]", st.lists(st.booleans())),
    (list[np.int16 | None], "SMALLINT[]", st.lists(optional(integers(np.int16)))),
    (list[str | None], "VARCHAR[]", st.lists(optional(st.text(max_size=30)))),
    (list[bytes], "BLOB[]", st.lists(st.binary(max_size=30))),
    (list[dt.date], "DATE[]", st.lists(st.dates())),
    (list[list[int] | None], "BIGINT[][]", st.lists(optional(st.lists(integers(np.int64))))),
    (Point, "STRUCT(x DOUBLE, y BIGINT)", POINTS),
    (
        Track,
        'STRUCT("name" VARCHAR, "start" STRUCT(x DOUBLE, y BIGINT), '
        'points STRUCT(x DOUBLE, y BIGINT)[], "day" DATE)',
        st.builds(Track, st.text(), POINTS, st.lists(optional(POINTS)), optional(st.dates())),
    ),
]


def for_duckdb(value):
    if isinstance(value, tuple):
        return {name: for_duckdb(field) for name, field in value._asdict().items()}
    return [for_duckdb(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(("annotation", "sql_type", "values"), TYPES, ids=[row[1][:12] for row in TYPES])
def test_values_pass_through_unchanged(con, annotation, sql_type, values):
    strict, lenient = identity(annotation, "strict"), identity(annotation | None, "lenient")
    rb.register(con, strict, lenient)
    con.execute(f"CREATE TABLE t (v {sql_type})")
    assert con.sql("SELECT strict(v) FROM t").types == con.table("t").types

    @given(optional(values))
    def check(value):
        assert strict(value) == lenient(value) == value
        con.execute("INSERT INTO t VALUES (?)", [for_duckdb(value)])

    check()
    # Several chunks, partly filtered; and the same values as constants of a cross product.
    con.execute("CREATE TABLE many AS SELECT v, i FROM t, range(100) r(i) ORDER BY hash(v, i)")
    for source in ["many", "many WHERE i % 3 = 0", "t, range(70)", "(SELECT unnest([v, v]) v FROM t)"]:
        rows = con.sql(f"SELECT v, strict(v), lenient(strict(v)) FROM {source}").fetchall()
        assert rows
        assert all(a == b == c for a, b, c in rows)


def test_large_values(ask):
    text, numbers = identity(str, "text"), identity(list[list[int]], "numbers")
    assert ask(
        "SELECT bool_and(text(s) = s) FROM (SELECT repeat('aé', range * range) s FROM range(300))", text
    ) == [True]
    assert ask(
        "SELECT bool_and(numbers(l) = l) FROM (SELECT [range(i), range(i * 99)] l FROM range(300) r(i))",
        numbers,
    ) == [True]


def test_constant_lists_with_selected_elements(ask):
    query = """
        SELECT count(*) FILTER (f(l) IS DISTINCT FROM l)
        FROM range(3000),
            (SELECT list_reverse(list_filter(range(i), lambda x: x % 2 = 1))[2:] l FROM range(5, 9) r(i))
    """
    assert ask(query, identity(list[int])) == [0]


@pytest.mark.parametrize(
    ("annotation", "argument", "expected"),
    [
        (float, "3", 3.0),
        (float, "1.25::DECIMAL(9, 2)", 1.25),
        (float, "1::HUGEINT", 1.0),
        (float, "'inf'::DOUBLE", math.inf),
        (int, "3::TINYINT", 3),
        (str, "'b'::ENUM('a', 'b')", "b"),
        (dt.datetime, "DATE '2020-02-03'", dt.datetime(2020, 2, 3)),
        (dt.timedelta, "INTERVAL 2 DAY - INTERVAL 1 HOUR", dt.timedelta(hours=47)),
        (list[float], "[1, 2]::INTEGER[2]", [1.0, 2.0]),
        (list[float], "[]", []),
        (list[float], "NULL", None),
        (Point, "{'Y': 2, 'x': 1}", {"x": 1.0, "y": 2}),
    ],
)
def test_arguments_convert_as_for_a_builtin(ask, annotation, argument, expected):
    assert ask(f"SELECT f({argument})", identity(annotation)) == [expected]


@pytest.mark.parametrize(
    ("annotation", "argument", "message"),
    [
        (int, "1.5", "No function matches"),
        (int, "1.5::DOUBLE", "No function matches"),
        (list[int], "[1.5]", "No function matches"),
        (Point, "{'x': 1, 'y': 1.5}", "No function matches"),
        (dt.datetime, "TIMESTAMPTZ '2020-01-01 00:00:00+02'", "No function matches"),
        (dt.date, "DATE 'infinity'", "f raised ValueError: argument 'value' is infinite"),
        (dt.datetime, "TIMESTAMP '-infinity'", "argument 'value' is infinite"),
        (list[dt.date], "[DATE '-infinity']", "an element of argument 'value' is infinite"),
        (dt.timedelta, "INTERVAL 1 MONTH", "argument 'value' is an interval with months"),
        (dt.timedelta, "INTERVAL 2000000000 DAY", "OverflowError: argument 'value' is out of range"),
        (
            list[float],
            "[1, NULL]",
            r"an element of argument 'value' is NULL. To accept that, annotate it as float \| None",
        ),
        (list[str], "['a', NULL]", "an element of argument 'value' is NULL"),
        (Point, "{'x': NULL, 'y': 1}", "field 'x' of argument 'value' is NULL"),
    ],
)
def test_arguments_that_would_change_are_errors(ask, annotation, argument, message):
    with pytest.raises(duckdb.Error, match=message):
        ask(f"SELECT f({argument})", identity(annotation))


def test_a_bound_fraction_is_not_rounded(ask):
    with pytest.raises(duckdb.Error):
        ask("SELECT f(?)", identity(int), parameters=[1.5])


@pytest.mark.parametrize("position", [0, 1, 62, 63, 64, 65, 127, 128, 199])
def test_a_null_element_is_found_in_its_own_list_only(ask, position):
    lists = f"SELECT [if(j = {position} AND i = 1, NULL, j) FOR j IN range(200)] l, i FROM range(3) r(i)"
    function = identity(list[int])
    assert ask(f"SELECT len(f(if(i = 1, NULL, l))) FROM ({lists})", function) == [200, None, 200]
    with pytest.raises(duckdb.Error, match="is NULL"):
        ask(f"SELECT f(l) FROM ({lists})")


def test_results_convert_from_what_bodies_return(ask):
    @rb.udf
    def shapes(n: int) -> list[float]:
        if n == 0:
            return []
        if n == 1:
            return [1, 2.5]
        if n == 2:
            return np.arange(6)[::2]
        if n == 3:
            return [i * i for i in range(3)]
        return (n, 0.5)

    @rb.udf
    def pair(n: int) -> Point:
        return (n, None) if n else (0, 7)

    assert ask("SELECT shapes(range) FROM range(5)", shapes) == [[], [1, 2.5], [0, 2, 4], [0, 1, 4], [4, 0.5]]
    assert ask("SELECT pair(range) FROM range(2)", pair) == [{"x": 0, "y": 7}, {"x": 1, "y": None}]


def test_date_arithmetic(ask):
    epoch, week = dt.date(2024, 1, 1), dt.timedelta(weeks=1)

    @rb.udf
    def weeks(day: dt.date) -> int:
        return (day - epoch) // week

    @rb.udf
    def later(day: dt.date, hours: int) -> dt.date:
        return day + np.timedelta64(hours, "h") if day > np.datetime64("2000-01-01") else epoch

    assert ask("SELECT weeks(unnest([DATE '2024-01-15', DATE '2023-12-31']))", weeks) == [2, -1]
    assert ask("SELECT later(unnest([DATE '2024-02-28', DATE '1999-01-01']), 48)", later) == [
        dt.date(2024, 3, 1),
        epoch,
    ]
    with pytest.raises(duckdb.Error, match="the result is not a whole number of 'D'"):
        ask("SELECT later(DATE '2024-02-28', 1)")


@pytest.mark.parametrize(
    "change",
    [
        "values.sort()",
        "values[0] = 0",
        "values *= -1",
        "np.negative(values, values)",
        "values.fill(0)",
        "np.asarray(values).view(np.int64)[0] = 0",
        "values.flat[0] = 0",
    ],
)
def test_a_body_cannot_change_the_table(con, change):
    names = {"np": np}
    exec(f"def f(values: list[float]) -> float:\n    {change}\n    return values.sum()", names)
    con.execute("CREATE TABLE t AS SELECT [3.0, 1, 2]::DOUBLE[] l FROM range(3000)")
    with contextlib.suppress(rb.CompileError):  # Numba refuses most, and lets some through
        rb.register(con, rb.udf(names["f"]))
        assert len(con.sql("SELECT DISTINCT f(l) FROM t").fetchall()) == 1
    assert con.sql("SELECT DISTINCT l FROM t").fetchall() == [([3, 1, 2],)]
