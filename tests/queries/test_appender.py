import datetime
import re
from decimal import Decimal
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rabbet as rb


def fails(message, error=rb.SqlError):
    return pytest.raises(error, match=re.escape(message))


def table(con, name="t"):
    return con.execute(f"FROM {name}").fetchall()


def test_rows_and_columns_keep_their_order(con, db, host):
    @host
    def append(db, ids, names):
        out = db.appender("t")
        out.row(-2, None, "Zürich, a long name")
        out.columns(ids, ids[::-1] / 2, [names[i % 2] for i in ids])
        out.row(-1, 3, None)
        out.close()

    con.execute("CREATE TABLE t (id INTEGER, half DOUBLE, name VARCHAR)")
    count = 130_000  # more than one batch
    append(db, np.arange(count), ("", "é" * 20))
    middle = [(i, (count - 1 - i) / 2, "é" * 20 * (i % 2)) for i in range(count)]
    assert table(con) == [(-2, None, "Zürich, a long name"), *middle, (-1, 3.0, None)]


class Pair(NamedTuple):
    b: str
    a: int


@pytest.mark.parametrize(
    ("sql_type", "value", "stored"),
    [
        ("FLOAT", 0.1, float(np.float32(0.1))),
        ("TINYINT", 2.0, 2),
        ("DECIMAL(6, 2)", 19.99, Decimal("19.99")),
        ("DECIMAL(38, 18)", 1.1, Decimal("1.1")),
        ("DECIMAL(38, 9)", 123456789012, Decimal(123456789012)),
        ("DECIMAL(18, 0)", 10**18 - 1, Decimal(10**18 - 1)),
        ("DECIMAL(4, 2)", "-1.100", Decimal("-1.1")),
        ("HUGEINT", -(2**63), -(2**63)),
        ("ENUM('a', 'b')", "b", "b"),
        ("TIME", "01:02:03", datetime.time(1, 2, 3)),
        ("TIMESTAMP_S", datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 1)),
        ("INTERVAL", np.timedelta64(25, "h"), datetime.timedelta(hours=25)),
        ("BLOB", b"\0" * 20, b"\0" * 20),
        ("FLOAT[2]", np.array([1.0, 2.0]), (1.0, 2.0)),
        ("STRUCT(a INTEGER, b VARCHAR)[]", [None, Pair("x", 1)], [None, {"a": 1, "b": "x"}]),
    ],
)
def test_types(con, db, sql_type, value, stored):
    con.execute(f"CREATE TABLE t (x {sql_type})")
    with db.appender("t") as out:
        out.row(value)
        out.row(None)
        out.columns([None, value])
    assert table(con) == [(stored,), (None,), (None,), (stored,)]


@pytest.mark.parametrize(
    ("sql_type", "good", "bad", "message"),
    [
        ("INTEGER", 1, 1.5, "has the value 1.5, which does not convert to INTEGER without loss"),
        ("INTEGER", 1, 2**40, "has the value 1099511627776"),
        ("FLOAT", 1.0, 1e300, "has the value 1e+300"),
        ("DECIMAL(4, 2)", 1.5, 1.005, "has the value 1.005, which does not convert to DECIMAL(4,2)"),
        ("DECIMAL(4, 2)", 1.5, 100.0, "has the value 100"),
        ("ENUM('a')", "a", "c", "is given 'c', which is not a label of its ENUM"),
        ("INTEGER[]", [1], [1, 2**40], "has the value"),
        ("DATE", None, 1, "is given BIGINT, which does not convert to DATE"),
    ],
)
def test_a_bad_value_adds_nothing(con, db, sql_type, good, bad, message):
    con.execute(f"CREATE TABLE t (id INTEGER, x {sql_type})")
    with db.appender("t") as out:
        out.row(1, good)
        with fails(f'column "x" of "t" {message}'):
            out.row(None, bad)
        with fails(message):
            out.columns([None] * 3001, [good] * 3000 + [bad])
        out.row(2, good)
    assert table(con) == [(1, good), (2, good)]


def test_columns_of_other_libraries_keep_their_nulls(con, db):
    con.execute("CREATE TABLE t (a BIGINT, b DOUBLE, c VARCHAR)")
    columns = pd.Series([2**60 + 1, None], dtype="Int64"), pa.array([None, 0.5]), pa.array(["é", None])
    db.appender("t").columns(*columns)
    assert table(con) == [(2**60 + 1, None, "é"), (None, 0.5, None)]


def test_wrong_shapes(con, db):
    con.execute("CREATE TABLE t (a INTEGER, b INTEGER)")
    out = db.appender("t")
    with fails('the appender for "t" takes 2 columns ("a", "b"), not 1'):
        out.row(1)
    with fails('the columns differ in length: "a" has 1 row, and "b" has 2'):
        out.columns([1], np.zeros(2))
    with fails("column 2 must be an array or a list", TypeError):
        out.columns([1], 1)
    with fails("missing"):
        db.appender("missing")
    out.close()
    with fails("the appender is closed"):
        out.row(1, 2)


def test_names_are_quoted(con, db, host):
    @host
    def append(db, name):
        db.appender(name, ("a b", '"; --'), schema="s.1").row(1, 2)

    con.execute('CREATE SCHEMA "s.1"')
    name = '"s.1"."x""; DROP TABLE y; --"'
    con.execute(f'CREATE TABLE {name} ("""; --" INTEGER, d INTEGER DEFAULT 7, "a b" INTEGER)')
    append(db, 'x"; DROP TABLE y; --')
    assert table(con, name) == [(2, 7, 1)]


def test_temporary_tables_and_generated_columns(con, db):
    con.execute("CREATE TEMPORARY TABLE t (a INTEGER, twice AS (2 * a), b INTEGER)")
    db.appender("t").row(1, 5)
    assert table(con) == [(1, 2, 5)]


def test_an_exception_loses_no_rows(con, db, host):
    @host
    def append_and_fail(db):
        out = db.appender("t")
        out.row(1)
        db.execute("nonsense", 1)
        out.close()

    con.execute("CREATE TABLE t (a INTEGER)")
    with fails("Parser Error"):
        append_and_fail(db)
    assert table(con) == [(1,)]


def test_lost_rows_are_reported(con, db):
    con.execute("CREATE TABLE t (a INTEGER PRIMARY KEY)")
    out = db.appender("t")
    out.columns([1, 1])
    with fails('The last 2 rows for "t" could not be appended'):
        out.flush()
    out.row(3)
    out.flush()
    out.row(3)
    with pytest.warns(RuntimeWarning, match='(?s)constraint.*The last 1 row for "t" could not be appended'):
        del out
    assert table(con) == [(3,)]


def test_transactions_take_in_the_rows_so_far(con, db):
    con.execute("CREATE TABLE t (a INTEGER PRIMARY KEY)")
    with db.appender("t") as out:
        for value, ending in [(1, "COMMIT"), (2, "ROLLBACK"), (1, "rollback;")]:
            db.execute("BEGIN")
            out.row(value)
            db.execute(ending)
    assert table(con) == [(1,)]


def test_closing_waits_for_an_open_python_result(con, db):
    con.execute("CREATE TABLE t (a INTEGER)")
    out = db.appender("t")
    out.row(1)
    con.execute("SELECT 42")
    with fails("unread rows"):
        out.close()
    assert con.fetchall() == [(42,)]
    out.close()
    assert table(con) == [(1,)]


def test_rollback_drops_the_rows_of_every_appender(con, db):
    db.execute("CREATE TABLE a (i INT); CREATE TABLE b (i INT); BEGIN")
    with db.appender("a") as a, db.appender("b") as b:
        a.row(1)
        b.row(2)
        with fails("x"):
            db.prepare("SELECT error('x')::INT", int).one()
        db.prepare("ROLLBACK").execute()
    assert table(con, "a") == table(con, "b") == []


def test_appenders_write_in_their_order_before_a_prepared_statement(con, db):
    db.execute("CREATE TABLE t0 (i INT PRIMARY KEY)")
    for n in range(1, 8):
        db.execute(f"CREATE TABLE t{n} (i INT PRIMARY KEY REFERENCES t{n - 1})")
    appenders = [db.appender(f"t{n}") for n in range(8)]
    for each in appenders:
        each.row(1)
    assert db.prepare("DELETE FROM t7 WHERE i = $1").execute(1) == 1


def test_a_long_call_adds_nothing_or_counts_all_that_is_missing(con, db):
    db.execute("CREATE TABLE t (i INT CHECK (i <> 130000))")
    with db.appender("t") as out:
        con.execute("FROM range(10000)").fetchone()
        with fails("unread rows"):
            out.columns(np.arange(130_000))
        con.fetchall()
        with fails('122880 rows for "t" could not be appended, nor the remaining 54240 rows of this call'):
            out.columns(np.arange(300_000))
    assert len(table(con)) == 122_880


@pytest.mark.parametrize("change", ["ALTER TABLE t ALTER x TYPE INT", "USE s"])
def test_rows_never_go_to_another_table_or_type(db, change):
    db.execute("CREATE TABLE t (x DOUBLE); CREATE SCHEMA s; CREATE TABLE s.t (x DOUBLE)")
    out = db.appender("t")
    db.execute(change)
    out.row(2.5)
    with fails("have changed since the appender was opened. The last 1 row"):
        out.close()


def test_no_value_is_rounded_on_its_way(db):
    db.execute("CREATE TABLE t (x BIGINT); CREATE TABLE n (x TIMESTAMP_NS)")
    with fails("is not exact as a float", ValueError):
        db.appender("t").columns([2**53 + 1, 2.0])
    with pytest.raises(ValueError, match="000000001"):
        db.appender("n").row(pd.Timestamp("2020-01-01 00:00:00.000000001"))


def test_commit_is_refused_when_an_open_query_has_aborted_the_transaction(db):
    db.execute("CREATE TABLE t (i INT); BEGIN; INSERT INTO t VALUES (1)")
    rows = db.prepare("SELECT if(i = 1500000, error('late'), i) FROM range(2000000) r(i)", int).rows()
    with fails("of this transaction has failed: Invalid Input Error: late"):
        db.execute("COMMIT")
    rows.close()


def test_exit_does_not_wait_for_a_daemon_threads_query(script, tmp_path):
    path = str(tmp_path / "rows.duckdb")
    script(f"""
        import contextlib, threading, time
        db = rb.connect({path!r})
        db.execute("CREATE TABLE t (i INTEGER); SET threads = 1")
        endless = db.prepare("SELECT sum(i) FROM range(1000000000000000) AS r(i)", int)
        out = db.appender("t")
        out.row(7)

        def work():
            with contextlib.suppress(rb.SqlError):
                endless.one()

        threading.Thread(target=work, daemon=True).start()
        due = time.process_time() + 0.1
        while time.process_time() < due:
            time.sleep(0.02)
    """)
    with duckdb.connect(path) as con:
        assert con.sql("FROM t").fetchall() == [(7,)]
