"""NULLs, errors and options, as SQL sees them."""

import math

import duckdb
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rabbet as rb


@rb.udf
def blend(a: int, b: float | None, flag: bool) -> float | None:
    if b is None:
        return None if flag else -1.0
    return a / b if flag else None


def test_nulls_agree_with_plain_python(con):
    rb.register(con, blend)
    assert ": vectorized" in blend.explain()

    @given(st.integers(0, 5000), st.integers(0, 2**32), st.sampled_from([0, 1, 10, 90, 100]))
    def check(rows, seed, percent):
        def holed(value, salt):
            return f"if(hash(i, {seed}, {salt}) % 100 < {percent}, NULL, {value})"

        columns = f"{holed('i', 1)} a, {holed('i % 7 + 0.5', 2)}::DOUBLE b, {holed('i % 3 > 0', 3)} c"
        query = f"SELECT a, b, c, blend(a, b, c) FROM (SELECT {columns} FROM range({rows}) r(i))"
        for a, b, flag, result in con.sql(query).fetchall():
            assert result == (None if a is None or flag is None else blend.__wrapped__(a, b, flag))

    check()


def test_a_null_row_has_no_effects_and_no_errors(con, capfd):
    @rb.udf
    def loud(a: int, b: int) -> int:
        print(a)
        return a // b

    @rb.udf
    def quiet(a: int, b: int) -> int:
        return a // b

    rb.register(con, loud, quiet)
    con.execute("CREATE TABLE t AS FROM (VALUES (6, 3), (NULL, 0), (7, NULL)) v(a, b)")
    assert con.sql("SELECT loud(a, b), quiet(a, b) FROM t").fetchall() == [(2, 2), (None, None), (None, None)]
    assert capfd.readouterr().out == "6\n"


def test_returning_none_gives_null_without_the_annotation_and_nan_does_not(ask):
    @rb.udf
    def root(x: float) -> float:
        if x != 0:
            return math.sqrt(x)

    nan, null, one = ask("SELECT root(range) FROM range(-1, 2)", root)
    assert (math.isnan(nan), null, one) == (True, None, 1)


class OutOfStock(Exception):
    pass


@numba.njit
def unchecked_lookup(values, index):
    return values[index]


@numba.njit
def complain(n):
    raise KeyError("no such row", n)


TABLE = np.arange(4)


def fail(n: int, way: int) -> int:
    if n < 999_999:
        return n
    if way == 0:
        raise ValueError("größer als erlaubt")
    if way == 1:
        raise OutOfStock(f"item {n}")
    if way == 2:
        return 1 // (n - 999_999)
    if way == 3:
        return TABLE[n]
    if way == 4:
        return unchecked_lookup(TABLE, -n)
    if way == 5:
        return n**4
    if way == 6:
        return complain(n)
    raise RuntimeError


failing = rb.udf(fail)
FAILURES = [
    (ValueError, "ValueError: größer als erlaubt"),
    (OutOfStock, "OutOfStock: item 999999"),
    (ZeroDivisionError, "ZeroDivisionError: division by zero"),
    (IndexError, "IndexError: index is out of bounds"),
    (IndexError, "IndexError: index is out of bounds"),
    (OverflowError, "OverflowError: the result of ** does not fit int64"),
    (KeyError, "KeyError: ('no such row', 999999)"),
    (RuntimeError, "RuntimeError"),
]


@pytest.mark.parametrize("way", range(len(FAILURES)))
def test_an_exception_in_the_last_row_of_a_million_fails_the_query(con, way):
    exception, message = FAILURES[way]
    rb.register(con, failing)
    assert ": vectorized" in failing.explain()
    con.execute("SET threads = 4; CREATE TABLE t AS FROM range(1000000) r(n)")
    with pytest.raises(duckdb.Error) as raised:
        con.sql(f"SELECT sum(fail(n, {way})) FROM t").fetchall()
    assert f"fail raised {message}" in str(raised.value)
    assert con.sql(f"SELECT fail(1, {way})").fetchall() == [(1,)]
    with pytest.raises(exception):
        failing(999_999, way)


@pytest.mark.parametrize(
    "expression",
    [
        "v[i]",
        "v[-i]",
        "v[np.array([i])][0]",
        "np.take(v, i)",
        "v.flat[i]",
        "v.reshape(1, -1)[0, i]",
        "list(v)[i]",
        "(1.0, 2.0)[i]",
        "v[i:][0]",
        "v[:0].max()",
        "v.take(np.array([i]))[0]",
        "v[np.ones(i, np.bool_)].sum()",
    ],
)
def test_an_index_out_of_range_is_never_read(expression):
    function = rb.udf(
        eval(f"lambda v, i: {expression}", {"np": np}), signatures=[((list[float], int), float)]
    )
    with pytest.raises((IndexError, ValueError)):
        function([1.0, 2.0], 10**6)


def test_the_first_failing_row_is_reported():
    @rb.udf
    def positive(x: int) -> int:
        if x < 0:
            raise ValueError(f"{x} is negative")
        return x

    with pytest.raises(ValueError, match=r"^-1 is negative$"):
        positive(np.arange(100, -100, -1))


def test_a_body_can_catch_exceptions(ask):
    @rb.udf
    def safe(a: int, b: int) -> int | None:
        try:
            return a * a // b
        except Exception:
            return None

    assert ask("SELECT safe(unnest([4, 4, 4294967296]), unnest([2, 0, 1]))", safe) == [8, None, None]


def test_rows_that_a_filter_removes_never_fail(tmp_path):
    @rb.udf
    def initial(s: str) -> int:
        return ord(s[0])

    with duckdb.connect(tmp_path / "t.duckdb") as con:
        con.execute(
            "CREATE TABLE t AS SELECT ['', 'a', 'b'][range % 3 + 1] s, range % 3 k FROM range(300000)"
        )
        con.execute("CHECKPOINT")  # dictionary compression
        rb.register(con, initial)
        assert con.sql("SELECT max(initial(s)) FROM t WHERE k > 0").fetchall() == [(98,)]
        assert con.sql("SELECT count(*) FROM t WHERE md5(s) != md5('') AND initial(s) = 97").fetchall() == [
            (100000,)
        ]
        assert con.sql("SELECT max(CASE WHEN s != '' THEN initial(s) END) FROM t").fetchall() == [(98,)]


def test_volatile_functions_run_for_every_row(ask):
    @rb.udf
    def draw() -> float:
        return np.random.random()

    @rb.udf
    def scaled(scale: float) -> float:
        return scale * draw()

    assert ask("SELECT count(DISTINCT draw()) FROM range(5000)", draw) == [5000]
    assert ask("SELECT count(DISTINCT scaled(2)) FROM range(5000)", scaled) == [5000]


def test_no_arguments(ask):
    @rb.udf
    def answer() -> int:
        return 42

    assert ask("SELECT answer() FROM range(3)", answer) == [42] * 3
    assert ask("SELECT sum(answer()) FROM range(3000)", rb.udf(answer.__wrapped__, volatile=True)) == [126000]
    assert answer() == 42


def test_overload_sets(con):
    @rb.udf(signatures=[((int, int), int), ((float, float), float), ((str, str), str)])
    def plus(a, b):
        return a + b

    rb.register(con, plus)
    results = con.sql("SELECT plus(1, 2), plus(1, 2.5), plus('a', 'b')").fetchall()[0]
    assert repr(results) == repr((plus(1, 2), plus(1, 2.5), plus("a", "b"))) == "(3, 3.5, 'ab')"
    assert plus(np.arange(2, dtype=np.int8), 1).dtype == np.int64
    assert plus([1, 2.5], 1).tolist() == [2, 3.5]
    assert len(plus.explain().splitlines()) == 3
    with pytest.raises(TypeError, match=r"plus\(\) takes \(int, int\) or .* and these arguments fit none"):
        plus(1, "a")


def test_defaults(ask):
    @rb.udf
    def label(n: int, scale: float = 2, unit: str | None = None) -> str:
        return str(int(n * scale)) + ("" if unit is None else unit)

    assert ask("SELECT [label(1), label(1, 3), label(1, 3, 'm')]", label) == [["2", "3", "3m"]]
    assert label(1, unit="s") == "2s"


def test_recursion_is_bounded(script):
    source = """
        @rb.udf
        def depth(n: int) -> float:
            return 0.0 if n == 0 else np.sqrt(depth(n - 1) + 2)

        con = duckdb.connect(config={"threads": 3})
        rb.register(con, depth)
        print(depth(1000))
        con.execute("CREATE TABLE t AS SELECT -1 n FROM range(500000)")
        try:
            con.sql("SELECT sum(depth(n)) FROM t").fetchall()
        except duckdb.Error as error:
            print(error)
    """
    value, error = script(source).splitlines()
    assert float(value) == pytest.approx(2)
    assert "depth raised RecursionError" in error


def test_callees_of_every_kind(ask):
    @numba.njit
    def is_even(n):
        if n == 0:
            return True
        return is_odd(n - 1)

    @numba.njit
    def is_odd(n):
        if n == 0:
            return False
        return is_even(n - 1)

    @numba.extending.register_jitable
    def jitable(x):
        return x + 1

    truncate = numba.njit("int64(int64)")(lambda x: x)
    halve = numba.njit(error_model="numpy", fastmath=True)(lambda x, y: x / y)
    ufunc = numba.vectorize(["float64(float64)"])(lambda x: x * 10)
    c_function = numba.cfunc("float64(float64)")(lambda x: x * 100)

    @numba.njit(parallel=True)
    def total(n):
        result = 0
        for i in numba.prange(n):
            result += i
        return result

    @rb.udf
    def everything(n: int) -> list[float]:
        counts = {n: 1.5}
        return (
            is_even(n),
            jitable(n),
            truncate(n + 0.5),
            halve(n, 0),
            ufunc(n),
            c_function(n),
            total(n),
            counts[n],
            blend(n, 2, True),
        )

    assert ask("SELECT everything(4)", everything) == [[1, 5, 4, math.inf, 40, 400, 6, 1.5, 2]]


@pytest.mark.filterwarnings("ignore::numba.NumbaExperimentalFeatureWarning")
def test_first_class_functions(ask):
    up, down = numba.njit("int64(int64)")(lambda x: x + 1), numba.njit("int64(int64)")(lambda x: x - 1)

    @rb.udf
    def step(x: int) -> int:
        return (up if x % 2 else down)(x)

    assert ask("SELECT step(range) FROM range(2)", step) == [-1, 2]


def test_a_body_may_enter_python(ask):
    @rb.udf
    def parse(text: str) -> float:
        with numba.objmode(value="float64"):
            value = float.fromhex(text)
        return value

    assert ask("SELECT parse('0x1.8p1')", parse) == [3.0]
    with pytest.raises(duckdb.Error, match="parse raised ValueError: invalid hexadecimal"):
        ask("SELECT parse('x')")


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("return x + 1", {}, "f(DOUBLE) -> DOUBLE: vectorized, "),
        ("t = 0.0\n  for c in (1.0, 2.0, 3.0):\n    t = t * x + c\n  return t", {}, ": vectorized"),
        ("for i in range(4):\n    x = math.cos(x)\n  return x", {}, "at a time; vector math: cos"),
        ("return math.sin(x)", {"exact_math": True}, "scalar math: sin"),
        (
            "while x > 1:\n    x /= 2\n  return x",
            {},
            "not vectorized, because it has a loop whose length is not",
        ),
        ("return TABLE[int(x)] / x", {}, ": vectorized"),
        ("return x + np.random.random()", {}, "not vectorized, because it draws random numbers"),
        ("return np.full(3, x).sum()", {}, "not vectorized, because it builds text, a list or an array"),
    ],
)
def test_explain(source, options, expected):
    names = {"math": math, "np": np, "TABLE": TABLE}
    exec(f"def f(x: float) -> float:\n  {source}", names)
    assert expected in rb.udf(names["f"], **options).explain()
