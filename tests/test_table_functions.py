"""Table functions, in SQL and from Python."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import duckdb
import numba
import numpy as np
import pytest
from every_type import TABLE, Everything

import rabbet as rb


class Word(NamedTuple):
    position: int
    word: str | None


@rb.table_function
def naturals(start: int = 0, step: int = 1) -> Iterator[int]:
    while True:
        yield start
        start += step


@rb.table_function
def words(text: str, repeats: int | None) -> Iterator[Word]:
    for _ in range(1 if repeats is None else repeats):
        for position, word in enumerate(text.split(" ")):
            yield Word(position, word.upper()) if word else Word(position, None)


def define(source):
    names = {"Iterator": Iterator, "Word": Word, "numba": numba, "np": np}
    exec(source, names)
    return rb.table_function(names["f"])


def test_rows_and_columns(con):
    rb.register(con, words)
    relation = con.sql("FROM words('straße  b', NULL)")
    assert (relation.columns, relation.types) == (["position", "word"], ["BIGINT", "VARCHAR"])
    assert relation.fetchall() == [(0, "STRASSE"), (1, None), (2, "B")] == list(words("straße  b", None))
    assert con.sql("FROM words(NULL, 1)").fetchall() == con.sql("FROM words('a', 0)").fetchall() == []
    query = "SELECT count(*), count(word), max(word) FROM words('a  a-word-that-is-long', 5000)"
    assert con.sql(query).fetchall() == [(15000, 10000, "A-WORD-THAT-IS-LONG")]


def test_every_type_as_argument_and_column(con):
    @rb.table_function
    def unpacked(rows: list[Everything | None], repeats: int) -> Iterator[Everything]:
        for _ in range(repeats):
            for row in rows:  # noqa: UP028 (Numba has no yield from)
                yield row

    con.execute(TABLE)
    con.execute("SET VARIABLE rows = (SELECT list(e) FROM t WHERE i < 60)")
    rb.register(con, unpacked)
    got = con.sql("FROM unpacked(getvariable('rows'), 50)").fetchall()
    assert got == con.sql("SELECT e.* FROM t WHERE i < 60").fetchall() * 50
    con.execute("SET VARIABLE rows = (SELECT [NULL, e][:1] FROM t LIMIT 1)")
    assert con.sql("FROM unpacked(getvariable('rows'), 1)").fetchall() == [(None,) * len(Everything._fields)]


def test_list_arguments_are_cast(ask):
    f = define("def f(xs: list[float]) -> Iterator[float]:\n for x in xs: yield x / 2")
    assert ask("FROM f([1, 3])", f) == ask("FROM f($1)", parameters=[[1.0, 3.0]]) == [0.5, 1.5]
    with pytest.raises(duckdb.Error, match="an element of argument 'xs' is NULL"):
        ask("FROM f([1, NULL])")


def test_an_endless_one_ends_under_limit_and_scans_are_independent(ask):
    assert ask("SELECT naturals FROM naturals(5) LIMIT 3", naturals) == [5, 6, 7]
    both = "(FROM naturals() LIMIT 5000) a(x) JOIN (FROM naturals(0, 2) LIMIT 5000) b(x) USING (x)"
    assert ask(f"SELECT count(*) FROM {both}") == [2500]
    first, second = naturals(), naturals(step=-1)
    assert list(itertools.islice(zip(first, second, strict=True), 3)) == [(0, 0), (1, -1), (2, -2)]


def test_a_prepared_statement_starts_anew_and_runs_the_latest_body(con):
    rb.register(con, define("def f(n: int) -> Iterator[int]: yield n"))
    con.execute("PREPARE p AS FROM f(1)")
    assert [con.execute("EXECUTE p").fetchall() for _ in range(2)] == [[(1,)]] * 2
    rb.register(con, define("def f(n: int) -> Iterator[int]: yield n + 1"))
    assert con.execute("EXECUTE p").fetchall() == [(2,)]
    rb.register(con, words, name="f")
    assert con.execute("FROM f('a', 1)").fetchall() == [(0, "A")]
    with pytest.raises(duckdb.BinderException):
        con.execute("FROM f(1)")


def test_table_functions_have_names_of_their_own(con):
    rb.register(con, naturals, rb.udf(lambda x: -x, name="naturals", signatures=[((int,), int)]))
    assert con.sql("SELECT naturals(n) FROM naturals(3) t(n) LIMIT 1").fetchall() == [(-3,)]
    with pytest.raises(ValueError, match="DuckDB already has a function range"):
        rb.register(con, naturals, name="range")
    with pytest.raises(ValueError, match="read_csv is a built-in table, which cannot be replaced"):
        rb.register(con, naturals, name="read_csv", override=True)


def test_an_exception_comes_after_the_rows_before_it(ask):
    f = define(
        "def f(n: int) -> Iterator[int]:\n for i in range(n): yield i\n raise KeyError('at ' + str(n))"
    )
    with pytest.raises(duckdb.Error, match="f raised KeyError: at 5000"):
        ask("FROM f(5000)", f)
    assert ask("FROM f(3) LIMIT 2") == [0, 1]
    rows = f(2)
    assert (next(rows), next(rows)) == (0, 1)
    with pytest.raises(KeyError, match="at 2"):
        next(rows)
    assert list(rows) == []


@pytest.mark.parametrize(
    "body",
    [
        "for c in text: yield c + c",
        "for a, b in zip(text, text[1:]): yield a + b",
        "for c in reversed(text): yield c",
        "for part in ('x', 'y'): yield part + text",
        "for k in (3, 1): yield text[k:]",
        "s = ''\n for c in text:\n  s += c\n  yield s\n yield s",
        "yield text\n if text: return\n yield 'never'",
        "for i in range(3):\n  try: n = int(text[i])\n  except Exception: n = -1\n  yield str(n)",
        "for i in range(3):\n  try:\n   yield 'a'\n   yield str(int(text[i]))\n  except Exception: yield 'b'",
    ],
)
def test_bodies_give_what_python_gives(body):
    f = define(f"def f(text: str) -> Iterator[str]:\n {body}")
    assert list(f("é1éab")) == list(f.__wrapped__("é1éab"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f() -> Iterator[int]: return 1", "f: a table function must be a generator"),
        ("def f() -> int: yield 1", "f: the result must be annotated as Iterator[T]"),
        ("def f(): yield 1", "f: the result has no annotation. Add one, as in `-> Iterator[float]`"),
        ("def f(n) -> Iterator[int]: yield 1", "f: parameter 'n' has no annotation"),
        ("def f() -> Iterator[tuple[int, int]]: yield 1, 2", "f: the result has the unsupported type tuple"),
        ("def f() -> Iterator[Word]: yield 1", "the row must be Word"),
        (
            "def f() -> Iterator[float]:\n for x in np.nditer(np.ones(2)): yield x.item()",
            "not survive a yield",
        ),
        ("def f() -> Iterator[int]: yield from range(3)", "yield from"),
    ],
)
def test_bad_declarations(source, message):
    with pytest.raises(rb.CompileError, match=re.escape(message)):
        define(source)()


def test_random_numbers_belong_to_their_scan(con):
    @rb.table_function
    def draws(count: int, seed: int | None) -> Iterator[float]:
        if seed is not None:
            np.random.seed(seed)
        for _ in range(count):
            yield np.random.random()

    rb.register(con, draws)
    wanted = np.random.RandomState(1).random_sample(5000).tolist()
    assert con.sql("FROM draws(5000, 1) POSITIONAL JOIN draws(5000, 1) b").fetchall() == [
        (x, x) for x in wanted
    ]
    assert list(zip(draws(9, 1), draws(9, 1), strict=True)) == [(x, x) for x in wanted[:9]]
    for query in (
        "SELECT count(*) = 2 FROM (FROM draws(99, NULL) t(x) QUALIFY x = max(x) OVER (PARTITION BY x < 0.5))",
        "SELECT (SELECT avg(draws) FROM draws(9, NULL)) <> (SELECT avg(draws) FROM draws(9, NULL))",
        "WITH d AS (FROM draws(1, NULL)) SELECT a.draws = b.draws FROM d a, d b LIMIT 1",
    ):
        assert con.execute(query).fetchall() == [(True,)]


def test_memory_is_flat_over_rows_and_abandoned_scans_and_ctrl_c_stops_one(script):
    source = """
    import time
    from collections.abc import Iterator
    from process import interrupt_soon, is_flat

    @rb.table_function
    def labels(n: int, size: int) -> Iterator[str]:
        held, seen = np.ones(size), {0: 0}
        for i in range(size):
            seen[i] = i
        if n == 3:
            for key, value in seen.items():
                yield str(key + value)
        for i in range(n):
            yield "a label that is long " + str(i + len(held) + len(seen))
        while n < 0:
            held[0] = np.cos(held[0])

    con = duckdb.connect()
    con.execute("SET enable_progress_bar = false")
    rb.register(con, labels)

    def work(rows):
        con.execute("SELECT max(labels) FROM labels($1, 1)", [rows]).fetchall()
        for _ in range(40):
            con.execute("FROM labels(100000, 30000) LIMIT 1").fetchall()
            next(labels(9, 30000))

    work(10**5)
    print(is_flat(lambda: work(3 * 10**6), megabytes=8))
    print(list(labels(3, 20))[:20] == [str(2 * i) for i in range(20)])

    for arguments in ("-1, 1", "1000000000000, 1"):
        interrupt_soon()
        try:
            try:
                con.execute(f"SELECT count(*) FROM labels({arguments})").fetchall()
            finally:
                time.sleep(0)
        except (KeyboardInterrupt, RuntimeError, duckdb.InterruptException):
            print(con.execute("FROM labels(1, 1)").fetchall())
    """
    assert script(source).splitlines() == ["True", "True", *["[('a label that is long 2',)]"] * 2]
