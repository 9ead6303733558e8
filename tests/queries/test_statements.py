"""execute, prepare, one, first, rows and chunks, from plain Python and from @njit."""

import datetime
import gc
import re
from decimal import Decimal
from typing import NamedTuple

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.errors import TypingError

import rabbet as rb


class Point(NamedTuple):
    x: float
    y: float | None


def fails(message, error=rb.SqlError):
    return pytest.raises(error, match=re.escape(message))


@pytest.fixture
def filled(con, db):
    con.execute("CREATE TABLE t AS SELECT i AS id, i / 2 AS a, 'Zürich ' || i AS s FROM range(5000) AS r(i)")
    return db


def test_each_call(filled, host):
    @host
    def run(db, ids):
        db.execute("CREATE TABLE log (n INTEGER, city VARCHAR); BEGIN")
        changed = db.execute("INSERT INTO log VALUES ($1, $2), ($1, NULL)", 1, "Zürich")
        db.execute("ROLLBACK")
        changed += db.prepare("INSERT INTO log VALUES ($1, $2)").execute(2, None)
        logged = db.prepare("FROM log", (int, str | None)).one()
        q = db.prepare("SELECT a, s FROM t WHERE id = $1", (float, str))
        total = 0.0
        for key, a in db.prepare("SELECT id, a FROM t", (int, float)).rows():
            total += key * a
        for keys in db.prepare("SELECT id FROM t WHERE id IN (SELECT unnest($1))", int).chunks(ids):
            total += keys.sum()
        return changed, logged, q.one(7), q.first(8), q.first(-1), total

    total = sum(i * i / 2 for i in range(5000)) + sum(range(0, 5000, 3))
    expected = 3, (2, None), (3.5, "Zürich 7"), (4.0, "Zürich 8"), None, total
    assert run(filled, np.arange(6000)[::3]) == expected


SCALARS = (bool, np.int8, np.uint64, np.float32, float, str, bytes)
TIMES = (datetime.date, datetime.datetime, datetime.timedelta)


def test_values_come_back(db, host):
    @host
    def echo(db, scalars, times, point):
        return (
            db.prepare("SELECT $1, $2, $3, $4, $5, $6, $7", SCALARS).one(*scalars),
            db.prepare("SELECT $1, $2, $3", (datetime.date, datetime.datetime, datetime.timedelta)).one(
                *times
            ),
            db.prepare("SELECT $1, $2, $3", (Point, list[str], list[float | None])).one(
                point, ["a", "é"], (1, 2)
            ),
        )

    scalars = True, np.int8(-128), 2**64 - 1, np.float32(0.1), 1e300, "long \0 text 🦆", b"\0\xff"
    times = np.datetime64("1969-12-31"), np.datetime64("2024-02-29T01:02:03"), np.timedelta64(-36, "h")
    plain, moments, nested = echo(db, scalars, times, Point(1.0, None))
    assert (plain, moments, nested) == (scalars, times, ((1.0, None), ["a", "é"], [1.0, 2.0]))


@pytest.mark.parametrize(
    ("value", "sql_type", "text"),
    [
        (None, '"NULL"', None),
        (2**63, "UBIGINT", "9223372036854775808"),
        (datetime.date(2024, 2, 29), "DATE", "2024-02-29"),
        (datetime.timedelta(days=1), "INTERVAL", "1 day"),
        ([1, None, 2.5], "DOUBLE[]", "[1.0, NULL, 2.5]"),
        ([[], ["a"]], "VARCHAR[][]", "[[], [a]]"),
        (range(2), "BIGINT[]", "[0, 1]"),
        (np.array(["a", "é"]), "VARCHAR[]", "[a, é]"),
        (np.array([1, 2], ">i2"), "SMALLINT[]", "[1, 2]"),
        (np.ones((1, 2), np.uint8), "UTINYINT[][]", "[[1, 1]]"),
        (np.ma.array([1, 2], mask=[True, False]), "BIGINT[]", "[NULL, 2]"),
        (np.array(["NaT", "2024-01-01"], "M8[D]"), "DATE[]", "[NULL, 2024-01-01]"),
    ],
)
def test_parameter_types(db, value, sql_type, text):
    assert db.prepare("SELECT typeof($1), $1::VARCHAR", (str, str | None)).one(value) == (sql_type, text)


def test_empty_list_fits_any_column(filled):
    assert filled.prepare("SELECT count(*) FROM t WHERE s IN (SELECT unnest($1))", int).one([]) == 0


@pytest.mark.parametrize(
    ("expression", "annotation", "expected"),
    [
        ("sum(1)", int, 1),
        ("2.0::DOUBLE", np.uint8, 2),
        ("-1.10", float, -1.1),
        ("0.1::DECIMAL(38, 30)", np.float32, np.float32(0.1)),
        ("(2 ** 70)::HUGEINT", float, 2.0**70),
        ("3.00", int, 3),
        ("'b'::ENUM('a', 'b')", str, "b"),
        ("NULL", str | None, None),
        ("DATE '2024-01-01'", datetime.datetime, datetime.datetime(2024, 1, 1)),
        ("TIMESTAMP_NS '1960-01-01'", datetime.date, datetime.date(1960, 1, 1)),
        ("to_hours(1000000)", datetime.timedelta, datetime.timedelta(hours=1_000_000)),
        ("[1, 2]::INTEGER[2]", list[float], [1.0, 2.0]),
        ("{'Y': NULL, 'x': 1}", Point, Point(1.0, None)),
        ("[NULL, {'x': 1, 'y': 2}]", list[Point | None], [None, Point(1.0, 2.0)]),
    ],
)
def test_lossless_conversions(db, expression, annotation, expected):
    assert db.prepare(f"SELECT {expression}", (annotation,)).one() == (expected,)


@pytest.mark.parametrize(
    ("expression", "annotation", "message"),
    [
        ("1.5", int, "has the value 1.5, which does not convert to BIGINT without loss"),
        ("'nan'::DOUBLE", int, "has the value nan"),
        ("2 ** 63", int, "has the value 9223372036854775808"),
        ("-1", np.uint64, "has the value -1"),
        ("9007199254740993", float, "has the value 9007199254740993"),
        ("0.1::DOUBLE", np.float32, "has the value 0.1"),
        ("0.12345678901234567891", float, "has the value 0.12345678901234567891"),
        ("1", bool, "is INTEGER, which does not convert to BOOLEAN. Cast it in the query"),
        ("'1'", int, "is VARCHAR"),
        ("now()", datetime.datetime, "is TIMESTAMPTZ"),
        ("NULL", float, "has a NULL. To accept that, write its type as T | None"),
        ("[1, NULL]", list[int], "has a NULL"),
        ("TIMESTAMP '2024-01-01 01:00:00'", datetime.date, "has a TIMESTAMP, which does not convert to DATE"),
        ("'infinity'::DATE", datetime.date, "has an infinite date or time"),
        ("INTERVAL 1 MONTH", datetime.timedelta, "has an interval with months"),
        ("{'x': 1}", Point, 'has a record without the field "y"'),
    ],
)
def test_lossy_conversions(db, expression, annotation, message):
    with fails(f'column "my value" {message}'):
        db.prepare(f'SELECT {expression} AS "my value"', (annotation,)).one()


@given(
    st.one_of(st.integers(-(2**70), 2**70), st.integers(-300, 300)),
    st.integers(0, 12),
    st.sampled_from([np.int8, np.uint8, int, np.uint64, float]),
)
def test_decimals_against_python(units, scale, annotation):
    exact = Decimal(units).scaleb(-scale)
    if annotation is float:
        fits = exact in (Decimal(float(exact)), Decimal(repr(float(exact))))
    else:
        fits = exact == int(exact) and np.iinfo(annotation).min <= exact <= np.iinfo(annotation).max
    q = SHARED.prepare(f"SELECT $1::VARCHAR::DECIMAL(38, {scale})", annotation)
    if fits:
        assert q.one(f"{exact:f}") == (float(exact) if annotation is float else int(exact))
    else:
        with fails("without loss"):
            q.one(f"{exact:f}")


SHARED = rb.connect()


def test_named_tuples_go_by_name_or_else_by_position(db):
    assert db.prepare("SELECT 1 AS Y, 2 AS x", Point).one() == Point(2.0, 1.0)
    assert db.prepare("SELECT 1 AS x, 2 + 0", Point).one() == Point(1.0, 2.0)
    with fails("the query's columns (y, z) match the fields (x, y) neither by name nor by position"):
        db.prepare("SELECT 1 AS y, 2 AS z", Point).one()


def test_errors(db, host):
    @host
    def one(db, sql):
        return db.prepare(sql, float).one(1)

    for sql, message in {
        "SELEC é": "Parser Error",
        "SELECT error('Zürich ' || $1)": "Zürich 1",
        "SELECT $1 + $2": "the query takes 2 parameters, not 1",
        "SELECT $1 AS a, 2 AS b": "the query gives 2 columns (a, b), and 1 must be read",
        "SELECT $1 WHERE false": "the query gives no row, and one() needs exactly one",
        "SELECT $1 FROM range(1000000000000)": "the query gives more than one row",
        "SELECT nullif($1, 1) AS a": 'column "a" has a NULL',
        "SELECT $1\0 + 1": "cannot hold a NUL character",
    }.items():
        with fails(message):
            one(db, sql)
        assert one(db, "SELECT $1") == 1
    db.close()
    with fails("the connection is closed"):
        one(db, "SELECT $1")


def test_wrong_types(db):
    with fails("parameter 1 has the unsupported type Decimal", TypeError):
        db.execute("SELECT $1", Decimal(1))
    with fails("a column has the unsupported type complex", TypeError):
        db.prepare("SELECT 1", (complex,))
    with fails("give prepare() the types of the columns", TypeError):
        db.prepare("SELECT 1").one()
    with fails("parameter 1 has the unsupported type complex128", TypingError):
        numba.njit(lambda db: db.execute("SELECT $1", 1j))(db)
    with fails("cannot use a global Connection", TypingError):
        numba.njit(lambda: db.execute("SELECT 1"))()


def test_errors_can_be_caught(db, host):
    @host
    def count_until_failure(db):
        count, failures = 0, 0
        try:
            db.execute("nonsense")
        except Exception:
            failures += 1
        q = db.prepare("SELECT nullif(i, 2048) FROM range(3000) AS t(i)", int)
        try:
            for _ in q.rows():
                count += 1
        except Exception:
            failures += 1
        return count, failures

    assert count_until_failure(db) == (2048, 2)


def test_chunks(db, host):
    @host
    def keep(db):
        sql = "SELECT i, i::INTEGER, DATE '1970-01-01' + i::INTEGER, to_hours(i), 'x' || i, nullif(i % 2, 1)"
        types = (int, float, datetime.date, datetime.timedelta, str, int | None)
        return [chunk for chunk in db.prepare(sql + " FROM range(3000) AS t(i)", types).chunks()]  # noqa: C416

    chunks = keep(db)
    db.duckdb.close()
    gc.collect()
    whole, real, days, hours, texts, optional = (np.concatenate(each) for each in zip(*chunks, strict=True))
    expected = np.arange(3000)
    for column in (whole, real, days.astype(int), hours / np.timedelta64(1, "h")):
        np.testing.assert_array_equal(column, expected)
    assert (list(texts), list(optional)) == ([f"x{i}" for i in expected], [0, None] * 1500)
    assert not chunks[0][0].flags.writeable


def test_rows_and_views_mix_with_other_values(filled, host):
    @host
    def run(db):
        longest = np.zeros(1)
        for a in db.prepare("SELECT a FROM t", float).chunks():
            longest = a if len(a) > len(longest) else longest
        row = db.prepare("SELECT id, s FROM t", (int, str)).first()
        return len(longest), "" if row is None else row[1]

    assert run(filled) == (2048, "Zürich 0")


def test_statements_see_later_rows(filled):
    q = filled.prepare("SELECT id FROM t WHERE id = 20000", int)
    assert q.first() is None
    filled.execute("INSERT INTO t (id) VALUES (20000)")
    assert q.first() == 20000


def test_handles_pass_both_ways(filled):
    @numba.njit(nogil=True)
    def make(db):
        q = db.prepare("SELECT id, a FROM t", Point)
        return db.cursor(), q, q.rows(), db.appender("t"), db.index("SELECT s, id FROM t", str, int)

    @numba.njit
    def use(cursor, q, rows, out, index):
        out.row(-1, 0.0, "")
        for row in rows:
            return cursor.execute("SELECT 1"), q.first(), row, index["Zürich 3"]

    cursor, q, rows, out, index = make(filled)
    assert (next(rows), q.first(), len(index)) == (Point(0, 0), Point(0, 0), 5000)
    assert use(cursor, q, rows, out, index) == (0, Point(0, 0), Point(1, 0.5), 3)
    out.close()
    assert [row.x for row in rows] == list(range(2, 5000))
    assert cursor.prepare("SELECT count(*) FROM t", int).one() == 5001


def test_use_after_close(filled):
    with filled.prepare("SELECT id FROM t", int) as q, q.rows() as rows:
        assert next(rows) == 0
    with fails("the statement is closed"):
        q.one()
    with fails("the result is closed"):
        next(rows)


def test_a_failure_ends_a_comprehension_inside_try(script):
    source = """
    import numba

    @numba.njit
    def count(q):
        try:
            return len([x for x in q.rows()])
        except Exception:
            return -1

    print(count(rb.connect().prepare("SELECT NULL::INT", int)))
    """
    assert script(source) == "-1"


def test_list_of_rows_raises_the_querys_error(db, host):
    with pytest.raises(rb.SqlError, match="has a NULL"):
        host(lambda q: list(q.rows()))(db.prepare("SELECT NULL::INT", int))


@pytest.mark.parametrize(
    ("definition", "use"),
    [
        ("CREATE OR REPLACE MACRO m() AS {}", "m()"),
        ("CREATE OR REPLACE TEMP VIEW v AS SELECT {}", "(FROM v)"),
        ("SET VARIABLE x = {}", "getvariable('x')"),
    ],
)
def test_a_statement_sees_current_definitions(con, db, definition, use):
    con.execute("CREATE TABLE t (a BIGINT); " + definition.format(0))
    select = db.prepare(f"SELECT $1::BIGINT + {use}", int)
    insert = db.prepare(f"INSERT INTO t VALUES ($1::BIGINT + {use})")
    for value in (1, 2):
        con.execute(definition.format(value))
        assert (select.one(10), insert.execute(10)) == (10 + value, 1)
    assert con.execute("FROM t").fetchall() == [(11,), (12,)]


def test_an_insert_sees_current_defaults_and_types(con, db):
    con.execute("SET VARIABLE x = 0; CREATE TABLE t (a BIGINT, b BIGINT DEFAULT getvariable('x'))")
    short, full = db.prepare("INSERT INTO t (a) VALUES ($1)"), db.prepare("INSERT INTO t VALUES ($1, $2)")
    con.execute("SET VARIABLE x = 2")
    short.execute(1)
    con.execute("ALTER TABLE t ALTER a TYPE VARCHAR")
    full.execute(3, 4)
    assert con.execute("FROM t").fetchall() == [("1", 2), ("3", 4)]


def test_a_tuple_of_mixed_numbers_loses_nothing(db, host):
    @host
    def second(db, n):
        return db.prepare("SELECT $1[2]::HUGEINT::VARCHAR, $2[1][2]", (str, float)).one((0.5, n), [(1.5, n)])

    for n in (3, -(2**63), 2**60):
        assert second(db, n) == (str(n), n)
    for n in (2**53 + 1, -(2**53) - 1, 2**63 - 1):
        with pytest.raises(ValueError, match=r"parameter 1 .* not exact as a float\. Use one kind"):
            second(db, n)


def test_changed_rows_are_counted_with_returning_too(db):
    db.execute("CREATE TABLE t (a BIGINT)")
    assert db.execute("INSERT INTO t FROM range(5000) RETURNING a") == 5000
    assert db.execute("UPDATE t SET a = -a WHERE a < $1 RETURNING *", 7) == 7
    assert db.prepare("DELETE FROM t WHERE a > $1 RETURNING 9").execute(4998) == 1
    assert (
        db.execute("MERGE INTO t USING range(9, 12) ON a = range WHEN MATCHED THEN DELETE RETURNING a") == 3
    )
    assert db.execute("FROM t") == 0
