"""Streams as DuckDB tables."""

import gc
import os
import shutil
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import duckdb
import numpy as np
import pytest

import rabbet as rb
import rabbet.stream as rdb

COUNTING = "DECLARE x INTEGER STREAM src, 1/360 BINFILE 'counting'\n"
# Every seventh value is NULL.
HOLES = COUNTING + "SELECT x AS x, x+0/(x-x/7*7) AS y STREAM out FROM src "
COUNT = 400_000


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    np.arange(COUNT, dtype=np.int32).tofile("counting")
    os.mkdir("store")


@pytest.fixture
def engine(con):
    with rdb.Engine("store") as opened:
        rb.register(con, opened, name="ecg")
        yield opened


def holes(first, end):
    return [(x, x if x % 7 else None, x, x / 360) for x in range(first, end)]


def test_types_and_nulls(con, engine):
    Path("x").write_text('"a text of some length" 255 4000000000 1.5 -1 1 2\nNULL NULL NULL NULL NULL 3 NULL')
    engine.compile("""
        DECLARE s STRING[22], b BYTE, u UINT, f FLOAT, i INTEGER, v DOUBLE[2] STREAM src, 1/2 TEXTFILE 'x'
        SELECT s, b, u, f, i, v[1], MAX(i : 1)/2 STREAM out FROM src
        SELECT * STREAM late FROM src>3""")
    engine.run()
    out = con.sql("FROM ecg('out')")
    assert out.columns == [*(f"out_{i}" for i in range(7)), "record_index", "record_time"]
    assert " ".join(map(str, out.types)) == (
        "VARCHAR UTINYINT UINTEGER FLOAT INTEGER DOUBLE "
        "STRUCT(numerator INTEGER, denominator INTEGER) BIGINT DOUBLE"
    )
    assert out.fetchall() == [
        ("a text of some length", 255, 4000000000, 1.5, -1, 2, {"numerator": -1, "denominator": 2}, 0, 0),
        (*[None] * 7, 1, 0.5),
    ]
    assert con.sql("SELECT out_6.numerator FROM ecg('out')").fetchall() == [(-1,), (None,)]
    assert con.sql("SELECT v, b FROM ecg('src')").fetchall() == [([1, 2], 255), (None, None), (None, None)]
    assert con.sql("FROM ecg('late')").fetchall() == []


def test_strings_lists_and_rationals_over_many_chunks(con, engine):
    engine.compile("""
        DECLARE v INTEGER[3] STREAM src, 1 BINFILE 'counting'
        SELECT to_string(v[0] : 6)+' and then some', MAX(v[1] : 1)/(v[0]-v[0]/5*5) STREAM out FROM src
        SELECT v[0] STREAM late FROM src>20000 VOLATILE""")
    engine.run(20_000)
    texts, ratios = zip(*con.sql("SELECT out_0, out_1 FROM ecg('out')").fetchall(), strict=True)
    assert list(texts) == [f"{3 * i} and then some" for i in range(20_000)]
    assert [ratio and Fraction(**ratio) for ratio in ratios] == [record[1] for record in engine.rows("out")]
    lists = con.sql("SELECT record_index, v FROM ecg('src')").fetchall()
    assert len(lists) >= 20_000
    assert lists == [(i, [3 * i, 3 * i + 1, 3 * i + 2]) for i in range(engine.retained_from("src"), 20_001)]


@pytest.mark.parametrize("kept", ["", "RETENTION 1999 0", "RETENTION 100000 3", "RETENTION 300001 VOLATILE"])
def test_threads_see_each_record_once_and_in_order(con, engine, kept):
    con.execute("SET threads = 4")
    engine.compile(HOLES + kept)
    engine.run()
    x = np.arange(engine.retained_from("out"), COUNT)
    con.execute("CREATE TABLE copy AS FROM ecg('out')")
    for table in ("ecg('out')", "copy"):
        columns = con.sql(f"SELECT record_time, y, record_index FROM {table}").fetchnumpy()
        np.testing.assert_array_equal(columns["record_index"], x)
        np.testing.assert_array_equal(columns["record_time"], x / 360)
        np.testing.assert_array_equal(columns["y"].filled(-1), np.where(x % 7, x, -1))
    assert con.sql("SELECT count(*) FROM ecg('out')").fetchall() == [(len(x),)]
    assert con.sql("SELECT sum(x), count(y) FROM ecg('out')").fetchall() == [(x.sum(), (x % 7 > 0).sum())]


def test_streams_join_on_their_times(con, engine):
    engine.compile(f"""{HOLES}
        SELECT MAX(x : 30) AS top STREAM peak FROM src
        SELECT few[0] STREAM few FROM src-1""")
    engine.run(1000)
    joined = "SELECT count(*), bool_and(x = {}) FROM ecg('out') JOIN ecg('{}') USING (record_time)"
    assert con.sql(joined.format("top.numerator", "peak")).fetchall() == [(971, True)]
    assert con.sql(joined.format("few_0", "few")).fetchall() == [(2, True)]


def test_a_query_of_an_engine_can_be_pushed_into_it(con, engine):
    engine.compile("DECLARE x INTEGER STREAM live, 1 PUSH\nSELECT x*2 AS x STREAM out FROM live")
    engine.push("live", np.array([1, 2]))
    engine.run()
    engine.push("live", con.sql("SELECT x FROM ecg('out')"))
    engine.run()
    assert con.sql("SELECT x, record_time FROM ecg('out')").fetchall() == [(2, 0), (4, 1), (4, 2), (8, 3)]


def test_only_the_columns_in_use_are_read(con):
    Path("store/s.desc").write_text("{ INTEGER good RATIONAL bad }")
    np.array([5, 1, 0], np.int32).tofile("store/s")
    rb.register(con, "store", name="store")
    assert con.sql("SELECT good, record_time FROM store('s')").fetchall() == [(5, None)]
    with pytest.raises(duckdb.Error, match="denominator below 1"):
        con.sql("FROM store('s')").fetchall()


def test_names_that_sql_cannot_tell_apart_get_numbers(con, engine):
    engine.compile(COUNTING + "SELECT 1 AS a, 2 AS A, 3 AS a_1, 4 AS record_time STREAM s$1 FROM src")
    engine.run(1)
    table = con.sql("FROM ecg('s$1')")
    assert table.columns == ["a", "A_2", "a_1", "record_time", "record_index", "record_time_1"]
    assert table.fetchall() == [(1, 2, 3, 4, 0, 0)]


def test_a_prepared_statement_sees_the_stream_as_it_is(con, engine):
    engine.compile(HOLES)
    con.execute("PREPARE everything AS FROM ecg('out')")
    for slots in (0, 3, 10):
        engine.run(slots)
        assert con.execute("EXECUTE everything").fetchall() == holes(0, engine.slots_done)
    engine.compile(HOLES + "VOLATILE")
    engine.run(2)
    assert con.execute("EXECUTE everything").fetchall() == holes(1, 2)
    assert con.execute("FROM ecg(?)", ["out"]).fetchall() == holes(1, 2)
    engine.compile(COUNTING + "SELECT to_double(x) STREAM out FROM src")
    engine.run(1)
    if duckdb.__version__.startswith("1."):
        with pytest.raises(duckdb.Error, match=r"columns of ecg\('out'\) have changed .* prepare it again"):
            con.execute("EXECUTE everything")
    else:  # which binds it again
        assert con.execute("EXECUTE everything").fetchall() == [(0.0, 0, 0.0)]
    engine.close()
    with pytest.raises(duckdb.Error, match="there is no plan"):
        con.execute("EXECUTE everything")


@pytest.mark.parametrize("kept", ["", "RETENTION 30000 10", "RETENTION 300000 VOLATILE"])
def test_an_open_result_outlasts_its_plan(con, engine, kept):
    engine.compile(HOLES + kept)
    engine.run(300_000)
    con.execute("SET streaming_buffer_size = '10KB'")
    result = con.execute("FROM ecg('out')")
    rows = result.fetchmany(10)
    engine.run()
    engine.compile(HOLES.replace("x AS x", "-x AS x") + kept)
    engine.run()
    engine.close()
    assert rows + result.fetchall() == holes(0, 300_000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda engine: engine.run(), r"record \d+ expired before it could be read"),
        (lambda engine: engine.compile(HOLES), "closed while its records were being read"),
    ],
)
def test_too_many_segments_to_hold_fail_when_they_are_gone(con, engine, change, message):
    engine.compile(HOLES + "RETENTION 1000 140")
    engine.run(140_000)
    con.execute("SET streaming_buffer_size = '10KB'")
    result = con.execute("FROM ecg('out')")
    result.fetchmany(10)
    change(engine)
    with pytest.raises(duckdb.Error, match=message):
        result.fetchall()


def test_a_database_keeps_its_engine_until_it_closes_or_the_name_is_taken(con):
    for connection, let_go in [
        (duckdb.connect(), duckdb.DuckDBPyConnection.close),
        (con, lambda con: rb.register(con, rdb.Engine(), name="ECG")),
    ]:
        engine = rdb.Engine()
        engine.compile(HOLES)
        engine.run(3)
        directory = Path(engine.storage_dir)
        rb.register(connection, engine, name="ecg")
        del engine
        gc.collect()
        assert connection.execute("FROM ecg('out')").fetchall() == holes(0, 3)
        let_go(connection)
        assert not directory.exists()


@pytest.mark.usefixtures("extended_attributes")
def test_a_closed_store(con, engine):
    engine.compile(HOLES + "FILE 'data' RETENTION 4 2\nSELECT * STREAM brief FROM src VOLATILE")
    engine.run(10)
    rb.register(con, Path("store"), name="store")
    with pytest.raises(duckdb.Error, match="storage is busy"):
        con.sql("FROM store('out')")
    engine.close()
    os.chdir("store")
    assert con.sql("FROM store('out') INTERSECT FROM store('out') ORDER BY x").fetchall() == holes(4, 10)
    for stream, message in [("src", "stores no records"), ("brief", "kept in memory"), ("../x", "outside")]:
        with pytest.raises(duckdb.Error, match=message):
            con.execute("FROM store(?)", [stream])
    with rdb.Storage("out", "data") as storage:
        rb.register(con, storage, name="store")
        assert con.sql("FROM store('out')").fetchall() == holes(4, 10)
    with pytest.raises(duckdb.Error, match="the storage is closed"):
        con.sql("FROM store('out')")


def test_a_copy_without_attributes_has_no_times(con, engine):
    engine.compile(HOLES + "\nSELECT * STREAM moved FROM src FILE 'data'")
    engine.run(2)
    engine.close()
    rb.register(con, shutil.copytree("store", "copy", copy_function=shutil.copyfile), name="store")
    assert con.sql("FROM store('out')").fetchall() == [(0, None, 0, None), (1, 1, 1, None)]
    with pytest.raises(duckdb.Error, match=r"stream 'moved' has no data file .* open that one with Storage"):
        con.sql("FROM store('moved')")


def test_refusals(con, engine):
    engine.compile(HOLES)
    for argument, message in [
        ("'otu'", "there is no stream 'otu'; did you mean 'out'"),
        ("'out' || chr(0)", "there is no stream"),
        ("NULL", "ecg takes a name, not NULL"),
    ]:
        with pytest.raises(duckdb.BinderException, match=message):
            con.sql(f"FROM ecg({argument})")
    with pytest.raises(ValueError, match="streams need a call of their own with name="):
        rb.register(con, engine)
    with pytest.raises(ValueError, match="DuckDB already has a function range"):
        rb.register(con, engine, name="range")
    with pytest.raises(rdb.NoSuchStream, match="there is no storage directory 'nowhere'"):
        rb.register(con, "nowhere", name="store")
    rb.register(con, engine, name='x"; DROP')
    assert con.sql("""FROM "x""; DROP"('out')""").fetchall() == []


def test_streams_and_table_functions_replace_each_other(con, engine):
    @rb.table_function
    def ecg(name: str) -> Iterator[int]:
        yield len(name)

    engine.compile(HOLES)
    engine.run(1)
    rb.register(con, ecg)
    assert con.sql("FROM ecg('out')").fetchall() == [(3,)]
    rb.register(con, engine, name="ecg")
    assert con.sql("FROM ecg('out')").fetchall() == holes(0, 1)


def test_queries_while_another_thread_runs_recompiles_and_closes(script):
    printed = script(f"""
        import itertools, sys, threading
        import rabbet.stream as rdb

        con, engine, done = duckdb.connect(config={{"threads": 3}}), rdb.Engine(), threading.Event()
        rb.register(con, engine, name="ecg")

        def work():
            for kept in itertools.cycle(["", "RETENTION 5000 3", "RETENTION 150000 VOLATILE"]):
                engine.compile({HOLES!r} + kept)
                while engine.run(9001):
                    if done.is_set():
                        return
                engine.close()

        worker = threading.Thread(target=work)
        worker.start()
        answers = []
        while len(answers) < 100:
            try:
                answers += con.execute('''
                    SELECT bool_and(x = record_index AND y IS NOT DISTINCT FROM if(x % 7 > 0, x, NULL)),
                           count(*) = 1 + max(x) - min(x)
                    FROM ecg('out') HAVING count(*) > 0''').fetchall()
            except duckdb.Error as error:
                assert "there is no plan" in str(error), error
        done.set()
        worker.join()
        print(set(answers), "numba" in sys.modules)
    """)
    assert printed == "{(True, True)} False"
