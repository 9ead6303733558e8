"""One connection with several users: open results, Python's own calls, functions, threads and Ctrl-C."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import numba
import pytest

import rabbet as rb

COUNT = 300_000  # more than DuckDB buffers
MANY = f"SELECT i FROM range({COUNT}) AS t(i)"


def test_a_borrowed_connection_is_the_same_one(con, db):
    con.execute("BEGIN; CREATE TEMPORARY TABLE t (a INTEGER)")
    db.execute("INSERT INTO t VALUES (1)")
    db.close()
    assert con.execute("FROM t").fetchall() == [(1,)]


def test_queries_and_appends_inside_a_loop(con, db, host):
    @host
    def run(db):
        double, out, total = db.prepare("SELECT 2 * $1", int), db.appender("t"), 0
        for chunk in db.prepare(MANY, int).chunks():
            total += double.one(chunk.sum())
            out.columns(chunk)
        out.close()
        return total

    con.execute("CREATE TABLE t (a INTEGER)")
    assert run(db) == COUNT * (COUNT - 1)
    assert con.execute("SELECT count(DISTINCT a) FROM t").fetchall() == [(COUNT,)]


def test_an_endless_result_refuses_to_make_room(db):
    rows = db.prepare("SELECT i, i, i, i FROM range(1000000000000) AS t(i)", (int,) * 4).rows()
    with pytest.raises(rb.SqlError, match="more than 1 GiB left to read"):
        db.execute("SELECT 1")
    assert next(rows)[0] == 0
    del rows
    db.execute("SELECT 1")


def test_python_cannot_cut_rows_short_in_silence(con, db):
    rows = db.prepare(MANY, int).rows()
    next(rows)
    try:
        con.execute("SELECT 1")
    except duckdb.Error:  # DuckDB 2.0 refuses
        assert len(list(rows)) == COUNT - 1
    else:
        with pytest.raises(rb.SqlError, match="another query on the DuckDB connection has ended this one"):
            list(rows)
        assert con.fetchall() == [(1,)]


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("source", ["big", "range(300000)"])
def test_unread_python_rows_stay(con, db, threads, source):
    con.execute(f"SET threads = {threads}; CREATE TABLE big AS {MANY}")
    con.execute(f"FROM {source}").fetchone()
    with pytest.raises(rb.SqlError, match="has a result with unread rows"):
        db.execute("SELECT 1")
    assert len(con.fetchall()) == COUNT - 1
    db.execute("SELECT 1")


def test_an_arrow_reader_keeps_its_rows_until_it_is_dropped(con, db):
    reader = con.sql(MANY).to_arrow_reader(1000)
    reader.read_next_batch()
    with pytest.raises(rb.SqlError, match="has a result with unread rows"):
        db.execute("SELECT 1")
    assert reader.read_next_batch()[0][0].as_py() == 1000
    del reader
    db.execute("SELECT 1")


@pytest.mark.parametrize("threads", [1, 4])
def test_results_without_unread_rows_are_not_in_the_way(con, db, threads):
    count = db.prepare("SELECT 1", int)
    for statement in (
        f"SET threads = {threads}",
        "CREATE TABLE t (a INTEGER)",
        "INSERT INTO t VALUES (1), (2)",
    ):
        con.execute(statement)
        assert count.one() == 1
    assert con.fetchall() == [(2,)]
    for query in ("SELECT count(*) FROM t", "SELECT a FROM t WHERE a = 1"):
        con.execute(query).fetchone()
        assert (count.one(), con.fetchone()) == (1, None)
    assert (con.execute("FROM t").fetchone(), count.one(), con.fetchall()) == ((1,), 1, [(2,)])


def test_a_late_error_keeps_its_message(con, db):
    con.execute("SET threads = 4")
    q = db.prepare("SELECT if(i = 200000, error('too late'), i) FROM range(300000) AS t(i)", int)
    for _ in range(30):
        with pytest.raises(rb.SqlError, match="too late"):
            list(q.chunks())


def test_registered_functions(db):
    @rb.udf
    def halve(x: float) -> float:
        return x / 2

    rb.register(db, halve)
    assert db.prepare("SELECT halve($1)", float).one(3) == 1.5


def test_threads_share_a_connection(con, db):
    @numba.njit(nogil=True)
    def work(db, q, out, first):
        total = 0
        for key in range(first, first + 50):
            total += q.one(key)
            out.row(key)
        for value in db.prepare("SELECT * FROM range(20000)", int).rows():
            out.row(-value)
        return total

    con.execute("CREATE TABLE t (a INTEGER)")
    q, out = db.prepare("SELECT 2 * $1", int), db.appender("t")
    with ThreadPoolExecutor(4) as pool:
        totals = pool.map(lambda first: work(db, q, out, first), range(1, 201, 50))
    out.close()
    assert list(totals) == [2 * sum(range(first, first + 50)) for first in range(1, 201, 50)]
    assert con.execute("SELECT count(*), count(DISTINCT a) FROM t").fetchall() == [(80_200, 20_200)]


def test_functions_in_queries(script):
    printed = script("""
        import numba, threading
        con = duckdb.connect(config={"threads": 4})
        con.execute("CREATE TABLE t AS SELECT i FROM range(1000000) AS r(i)")
        db, other = rb.connect(con), rb.connect(con.cursor())
        def total(db, sql):
            return db.prepare(sql, int).one()
        jitted = numba.njit(total)
        worker_has_come, one_at_a_time = threading.Event(), threading.Lock()
        def elsewhere(x):
            with one_at_a_time:  # a worker waits only a second for a connection
                return jitted(other, "SELECT 1")
        def on_worker(x):
            if threading.current_thread() is threading.main_thread():
                worker_has_come.wait(60)
                return x
            worker_has_come.set()
            return jitted(db, "SELECT 1")
        for name, function in {
            "plain": lambda x: x,
            "elsewhere": elsewhere,
            "same": lambda x: jitted(db, "SELECT 1"),
            "on_worker": on_worker,
        }.items():
            con.create_function(name, function, ["BIGINT"], "BIGINT", side_effects=True)
        sample = "SELECT sum({}(i)) FROM t WHERE i % 50000 = 0".format
        for run in (total, jitted, numba.njit(nogil=True)(total)):
            print(run(db, sample("plain")), run(db, sample("elsewhere")))
        for run in (db.execute, con.execute, con.sql):
            for sql in ("SELECT same(1)", sample("on_worker")):
                worker_has_come.clear()
                try:
                    run(sql).fetchall()
                except (rb.SqlError, duckdb.Error) as error:
                    print("a function that a query calls cannot use" in str(error))
        print(total(db, "SELECT 1"))
    """)
    assert printed.split() == ["9500000", "20"] * 3 + ["True"] * 6 + ["1"]


def test_ctrl_c(script):
    printed = script("""
        import numba
        from process import interrupt_soon
        db = rb.connect()
        def long_query(db, count):
            db.execute("SELECT sum(hash(i)) FROM range($1) AS t(i)", count)
        def many_rows(db, count):
            for _ in db.prepare("SELECT * FROM range($1)", int).rows(count):
                pass
        def many_caught_queries(db, count):
            for _ in range(count):
                try:
                    db.execute("SELECT 1")
                except Exception:
                    pass
        for function in (long_query, many_rows, many_caught_queries):
            for run in (function, numba.njit(function)):
                run(db, 1)
                interrupt_soon()
                try:
                    run(db, 10**14)
                except KeyboardInterrupt:
                    print(db.prepare("SELECT 1", int).one())
    """)
    assert printed.split() == ["1"] * 6
