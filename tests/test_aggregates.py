"""Aggregates: their types, options and errors, in SQL and over arrays."""

import dataclasses
import datetime as dt
import math
import pickle
import re
import textwrap

import duckdb
import numba
import numpy as np
import pytest
from aggregates import highest, joined, kept, middle, total
from every_type import TABLE, Everything, Point
from hypothesis import given
from hypothesis import strategies as st

import rabbet as rb


class Moments:
    n: int = 0
    mean: float = 0.0
    m2: float = 0.0

    def update(self, x: float, scale: float = 1.0) -> None:
        self.n += 1
        step = x * scale - self.mean
        self.mean += step / self.n
        self.m2 += step * (x * scale - self.mean)

    def combine(self, other) -> None:
        n, step = self.n + other.n, other.mean - self.mean
        self.m2 += other.m2 + step * step * self.n * other.n / n
        self.mean += step * other.n / n
        self.n = n

    def finalize(self) -> float | None:
        return self.m2 / (self.n - 1) if self.n > 1 else None


in_order = rb.aggregate(Moments, name="in_order")
in_lanes = rb.aggregate(Moments, name="in_lanes", commutative=True)

METHODS = {
    "update": "def update(self, x: int): self.n += x",
    "combine": "def combine(self, other): self.n += other.n",
    "finalize": "def finalize(self) -> int: return self.n",
}


def define(fields="n: int = 0", options=None, **methods):
    body = "\n".join([fields, *filter(None, (METHODS | methods).values())])
    names = {"np": np, "numba": numba, "math": math}
    exec(f"class f:\n{textwrap.indent(body, '    ')}", names)
    return rb.aggregate(names["f"], **options or {})


def test_every_type_as_argument_field_and_result(con):
    @rb.aggregate
    class gathered:
        rows: list[Everything]
        last: Everything | None

        def update(self, row: Everything):
            self.rows.append(row)
            self.last = row

        def combine(self, other):
            self.rows.extend(other.rows)
            self.last = other.last

        def finalize(self) -> list[Everything | None]:
            self.rows[-1] = self.last
            return self.rows

    @rb.aggregate
    def collected(rows: list[Everything]) -> list[Everything]:
        return rows

    con.execute(TABLE)
    rb.register(con, gathered, collected)
    for call in (
        "{}(e ORDER BY i) FROM t GROUP BY i % 700",
        "{}(e) OVER (ORDER BY i ROWS 2 PRECEDING) FROM t",
    ):
        results = [
            sorted(con.execute(f"SELECT x::VARCHAR FROM (SELECT {call.format(name)}) v(x)").fetchall())
            for name in ("list", "gathered", "collected")
        ]
        assert results[0] == results[1] == results[2]


def test_columns_of_each_width_stay_in_step_when_rows_are_skipped(ask):
    @rb.aggregate
    def paired(
        flag: list[bool], small: list[np.int16], day: list[dt.date], x: list[float | None]
    ) -> list[Point]:
        days = [(each - np.datetime64("2000-01-01")) // np.timedelta64(1, "D") for each in day]
        return [Point(0.5 if x[i] is None else x[i], small[i] * days[i]) for i in range(len(x)) if flag[i]]

    rows = "(true, 2, 1, 1.5), (NULL, 9, 9, 9), (true, NULL, 9, 9), (false, 9, 9, 9), (true, 3, 4, NULL)"
    query = f"SELECT paired(a, b::SMALLINT, DATE '2000-01-01' + c, d) FROM (VALUES {rows}) v(a, b, c, d)"
    assert ask(query, paired) == [[{"x": 1.5, "y": 2}, {"x": 0.5, "y": 12}]]


@given(st.integers(0, 700), st.floats(0, 1), st.integers(0, 99))
def test_lanes_and_order_agree_with_numpy(size, share, seed):
    random = np.random.default_rng(seed)
    x = np.ma.masked_array(random.normal(5, 2, size), random.random(size) < share)
    wanted = pytest.approx(np.var(x.compressed(), ddof=1)) if x.count() > 1 else None
    assert in_order(x) == wanted
    assert in_lanes(x) == wanted


def test_only_a_commutative_class_is_vectorized(ask):
    assert in_order.explain().endswith("not vectorized, because it is not declared commutative=True")
    assert ": vectorized" in in_lanes.explain()
    rows = "SELECT nullif(range % 9, 0) AS x FROM range(9000)"
    query = f"SELECT [in_lanes(x), in_lanes(x, 2) / 4, var_samp(x)] FROM ({rows})"
    [[*ours, wanted]] = ask(query, in_lanes)
    assert ours == pytest.approx([wanted, wanted])


def test_lanes_hold_optional_and_nested_fields():
    @rb.aggregate(commutative=True)
    class peak:
        best: Point | None
        seen_null: bool = False

        def update(self, x: float, y: int | None):
            self.seen_null |= y is None
            if self.best is None or x > self.best.x:
                self.best = Point(x, y)

        def combine(self, other):
            self.seen_null |= other.seen_null
            self.update(other.best.x, other.best.y)

        def finalize(self) -> Point | None:
            return self.best if self.seen_null else None

    x, y = np.sin(np.arange(1000)), np.ma.masked_equal(np.arange(1000), 3)
    assert peak(x, y) == Point(x.max(), x.argmax())
    assert peak(x[4:], y[4:]) is None


def test_an_error_in_a_lane_is_found_and_overflow_is_exact():
    assert total(np.tile([2**62, -(2**62)], 500)) == 0  # each lane overflows, and the rows in order do not
    with pytest.raises(OverflowError):
        total(np.full(1000, 2**60))


@given(st.lists(st.floats() | st.sampled_from([0.0, 1.0]), min_size=1, max_size=40), st.integers(1, 150))
def test_median_is_numpys(values, repeats):
    x = np.tile(values, repeats)
    with np.errstate(all="ignore"):
        np.testing.assert_equal(middle(x) + 0.0, np.median(x) + 0.0)


@pytest.mark.parametrize("size", [255, 4200, 70_001, 300_000])
def test_median_of_long_patterned_input(size):
    ramp = np.arange(size, dtype=float)
    for x in (ramp, ramp[::-1], np.abs(ramp - size // 2), ramp % 3, np.random.default_rng(0).random(size)):
        before = x.copy()
        assert middle(x) == np.median(x)
        np.testing.assert_array_equal(x, before)


def test_arrays_are_read_in_c_order_and_broadcast():
    x = np.arange(6).reshape(2, 3)
    assert kept(x.T) == [0, 3, 1, 4, 2, 5]
    assert kept(x[0, ::-1]) == [2, 1, 0]
    assert kept([1, None]) == [1, None]
    assert (kept([]), total(np.array([], int)), total(7)) == (None, None, 7)
    assert in_order(x, scale=[[1], [2]]) == pytest.approx(np.var([0, 1, 2, 6, 8, 10], ddof=1))
    assert (highest(["b", None, "é", "a"]), joined(np.array(["x", "y"]))) == ("é", "x,y")
    with pytest.raises(ValueError, match=r"total\(\): argument 'x' must be int, and 1\.5 is not"):
        total(np.array([1.5]))


def test_rows_that_are_lists():
    @rb.aggregate
    def lengths(rows: list[list[float]]) -> list[int]:
        return [len(row) for row in rows]

    assert lengths([[1.0], None, [], [2.0, 3.0]]) == [1, 0, 2]
    assert (lengths(np.zeros((2, 3))), lengths([])) == ([3, 3], [])


def test_a_dataclass_with_helper_methods_and_initial_values(ask):
    @rb.aggregate
    @dataclasses.dataclass
    class longest_run:
        runs: list[np.int32] = dataclasses.field(default_factory=lambda: [0])
        current: list[str] = dataclasses.field(default_factory=list)
        since: dt.date = dt.date(2020, 1, 1)

        def close(self, extra=0):
            self.runs.insert(0, len(self.current) + extra)
            self.current = []

        def update(self, word: str):
            if word == ".":
                self.close()
            else:
                self.current.append(word)

        def combine(self, other):
            raise ValueError("one piece only")

        def finalize(self) -> str:
            self.close(extra=10)
            return ",".join([str(run) for run in self.runs]) + str(self.since > np.datetime64("2019-12-31"))

    assert longest_run(["a", "b", ".", "c"]) == "11,2,0True"
    assert ask("SELECT longest_run('a') WHERE false", longest_run) == ["10,0True"]


@pytest.mark.parametrize(
    ("fields", "statement", "message"),
    [
        ("n: int = 0", "self.n = x / 2", "ValueError: field 'n' must be int, but has a fraction"),
        ("n: np.int8 = 0", "self.n += 200 * x", "OverflowError: field 'n' does not fit int8"),
        (
            "n: int = 0; xs: list[int]",
            "self.xs.append(x / 2)",
            "ValueError: .* must be int, but has a fraction",
        ),
        ("n: int = 0; xs: list[np.uint8]", "self.xs += [-x]", "OverflowError: .* does not fit uint8"),
        ("n: int = 0; xs: list[int]", "self.n = self.xs[x]", "IndexError"),
    ],
)
def test_fields_never_lose_part_of_a_value(ask, fields, statement, message):
    with pytest.raises(duckdb.Error, match=f"f raised {message}"):
        ask("SELECT f(1)", define(fields, update=f"def update(self, x: int): {statement}"))


@pytest.mark.parametrize("method", METHODS)
def test_an_exception_fails_the_query_with_its_message(ask, method):
    head = METHODS[method].rpartition(": ")[0]
    f = define(**{method: f"{head}:\n    raise KeyError('in {method}, ' + str(self.n >= 0))"})
    with pytest.raises(duckdb.Error, match=f"f raised KeyError: in {method}, True"):
        ask("SELECT f(range) OVER (ROWS 50 PRECEDING) FROM range(200)", f)
    assert ask("SELECT 1") == [1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"combine": None}, "f: the method combine is missing. Add `def combine(self, other) -> None`"),
        ({"fields": "n = 0"}, "f: field 'n' has no annotation. Add one, as in `n: int = 0`"),
        ({"fields": "n: int"}, "f: field 'n' has no initial value. Give it one, as in `n: int = 0`"),
        ({"fields": "n: dict = {}"}, "f: field 'n' has the unsupported type dict. Use bool, int"),
        ({"fields": "m: int = 0"}, "f: update uses self.n, which is not a field. Declare it in the class"),
        (
            {"extra": "def __init__(self): ..."},
            "f: an aggregate has no __init__. Give each field its initial",
        ),
        ({"extra": "@property\ndef p(self): ..."}, "f: p must be a plain method, without a decorator"),
        ({"update": "def update(self): ..."}, "f: the method update has a wrong signature. Write it as `def"),
        ({"update": "def update(self, x): ..."}, "f.update: parameter 'x' has no annotation"),
        ({"update": "def update(self, x: int = 1): ..."}, "f.update: SQL needs at least one argument"),
        ({"update": "def update(self, *x: int): ..."}, "f.update: parameter 'x' is variadic positional"),
        ({"combine": "def combine(self): ..."}, "f: the method combine has a wrong signature"),
        ({"finalize": "def finalize(self, x) -> int: ..."}, "f: the method finalize has a wrong signature"),
        ({"finalize": "def finalize(self): ..."}, "f.finalize: the result has no annotation"),
    ],
)
def test_a_bad_class_is_refused_at_decoration(changes, message):
    with pytest.raises(rb.CompileError, match=re.escape(message)):
        define(**changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"combine": "def combine(self, other): other.n = 0"}, "combine may change only self"),
        ({"update": "def update(self, x: int): return x"}, "f: update must not return a value"),
        ({"update": "def update(self, x: int): self.n = 'a'"}, "field 'n' must be int, but is str"),
        ({"fields": "n: int = 'a'"}, "field 'n' must be int, but is str"),
        ({"combine": "def combine(self, other): self.n = other.m"}, "f has no field 'm'"),
    ],
)
def test_a_bad_body_is_refused_at_first_use(changes, message):
    with pytest.raises(rb.CompileError, match=re.escape(message)):
        define(**changes)([1])


@pytest.mark.parametrize("parameters", ["", "x: float", "x: list[float], q: float", "x: list[float] | None"])
def test_the_short_form_takes_only_columns(parameters):
    names = {}
    exec(f"def f({parameters}) -> float: ...", names)
    with pytest.raises(rb.CompileError, match="f: each parameter of an aggregate function is a whole column"):
        rb.aggregate(names["f"])


def test_compiled_code_cannot_call_one():
    with pytest.raises(rb.CompileError, match=r"middle is not an @rb\.udf function"):
        rb.udf(lambda x: middle(x), signatures=[((list[float],), float)])([1.0])


def test_print_shows_a_state(ask, capsys):
    f = define(
        "n: int = 0; xs: list[float]",
        finalize="def finalize(self) -> int: print(self.n, np.ones(2)); return 0",
    )
    assert (ask("SELECT f(4)", f), capsys.readouterr().out) == ([0], "4 [1. 1.]\n")


def test_registering_again_replaces_it_everywhere(con):
    rb.register(con, rb.udf(lambda x: -x, name="f", signatures=[((int,), int)]))
    rb.register(con, define())
    con.execute("PREPARE p AS SELECT f(range) FROM range(4)")
    assert [con.execute("EXECUTE p").fetchall() for _ in range(2)] == [[(6,)]] * 2

    rb.register(con, define(update="def update(self, x: int): self.n += 2 * x"), name="F")
    assert con.execute("EXECUTE p").fetchall() == [(12,)]

    rb.register(con, middle, name="f")
    assert con.execute("SELECT f(range) FROM range(4)").fetchall() == [(1.5,)]
    try:
        assert con.execute("EXECUTE p").fetchall() == [(1.5,)]
    except duckdb.Error as error:
        assert "was registered again with other types" in str(error)

    with pytest.raises(
        ValueError, match="f is an aggregate, which DuckDB cannot turn into a scalar function"
    ):
        rb.register(con, rb.udf(lambda x: x, name="f", signatures=[((int,), int)]))


def test_built_in_names(con):
    with pytest.raises(ValueError, match="DuckDB already has a function kurtosis"):
        rb.register(con, total, name="kurtosis")
    with pytest.raises(ValueError, match="sum is a built-in aggregate, which cannot be replaced"):
        rb.register(con, total, name="sum", override=True)
    with pytest.raises(ValueError, match="coalesce is part of SQL's syntax"):
        rb.register(con, total, name="coalesce", override=True)
    rb.register(con, total, name="kurtosis", override=True)
    assert con.execute("SELECT kurtosis(range) FROM range(4)").fetchall() == [(6,)]


def test_the_cache_tells_classes_apart():
    variants = [{}, {"fields": "n: int = 5"}, {"finalize": "def finalize(self) -> int: return -self.n"}]
    assert [define(**changes)([1, 2]) for changes in variants] == [3, 8, -3]


def test_pickle_and_repr():
    assert pickle.loads(pickle.dumps(total)) is total
    assert pickle.loads(pickle.dumps(in_order))([1, 3]) == 2
    assert repr(total) == "<rabbet aggregate total(x: int) -> int | None>"
