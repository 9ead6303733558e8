"""Appended rows belong to the transaction in which they were added, whoever begins and ends it."""

import duckdb
import pandas as pd
import pytest

import rabbet as rb

CONTROLS = {
    "methods": lambda con, word: getattr(con, word)(),
    "execute": lambda con, word: con.execute(f"/* now */ -- and here\n {word.upper()}"),
    "sql": lambda con, word: con.sql(query=f"SELECT 1; {word};"),
    "statement": lambda con, word: con.execute(con.extract_statements(word)[0]),
    "module": lambda con, word: getattr(duckdb, word)(connection=con),
}


def values(con):
    return [value for (value,) in con.cursor().execute("FROM t ORDER BY ALL").fetchall()]


@pytest.fixture
def out(con, db):
    con.execute("CREATE TABLE t (a INTEGER PRIMARY KEY)")
    with db.appender("t") as appender:
        yield appender


@pytest.mark.parametrize("control", CONTROLS.values(), ids=list(CONTROLS))
def test_rows_land_in_their_transaction(con, out, control):
    for value, word in enumerate(["begin", "rollback", "begin", "commit"]):
        out.row(value)
        control(con, word)
    assert values(con) == [0, 2, 3]
    out.flush()
    assert values(con) == [0, 2, 3]


def test_a_refused_row_stops_a_commit_but_no_rollback(con, out):
    for ends_at_once in (False, True):
        con.begin()
        out.row(1)
        out.row(1)
        if not ends_at_once:
            with pytest.raises(rb.SqlError, match="could not be appended"):
                con.commit()
        con.rollback()
    out.row(2)
    out.flush()
    assert values(con) == [2]


def test_other_calls_are_as_before(con, out):
    out.row(1)
    frame = pd.DataFrame({"a": [7]})
    assert con.execute("SELECT CASE WHEN true THEN a\nEND FROM frame").fetchall() == [(7,)]
    assert duckdb.sql("FROM frame").df().equals(frame)
    assert con.cursor().begin().commit() is not None
    assert values(con) == []
    assert "prepared statements" in con.execute.__doc__


def test_the_default_connection(script):
    source = """
        db = rb.connect(duckdb.default_connection())
        db.execute("CREATE TABLE t (a INTEGER)")
        out = db.appender("t")
        for value, statement in enumerate(["BEGIN", "ROLLBACK"]):
            out.row(value)
            duckdb.sql(statement)
        out.close()
        print(duckdb.sql("FROM t").fetchall())
    """
    assert script(source) == "[(0,)]"
