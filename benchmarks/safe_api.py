"""rb.connect from @njit code: lookups, reading and appending, beside numbduck and DuckDB's C API."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec

import duckdb
import numpy as np
from numba import njit

import rabbet as rb
from benchmarks.race import Contender, check_agreement, race, scaled
from benchmarks.report import Line, comparison, figure, verdict
from rabbet import capi

TABLE_ROWS = (10_000, 1_000_000)
EVENTS = 100_000
LIVE_EVENTS = 1_000  # one query each, so these are compared per event
ROWS = 10_000_000

LOOKUP = "SELECT a, b FROM t WHERE id = $1"
FLOOR = "SELECT $1::BIGINT::DOUBLE, 1::DOUBLE"
SCAN = "SELECT a, b FROM t"


@njit(nogil=True)
def live(db, sql, keys):
    q, total = db.prepare(sql, (float, float)), 0.0
    for key in keys:
        a, b = q.one(key)
        total += a * b
    return total


@njit(nogil=True)
def batch(db, keys):
    q = db.prepare("SELECT a, b FROM (SELECT unnest($1) AS id) JOIN t USING (id)", (float, float))
    total = 0.0
    for a, b in q.rows(keys):
        total += a * b
    return total


@njit(nogil=True)
def from_index(index, keys):
    total = 0.0
    for key in keys:
        a, b = index[key]
        total += a * b
    return total


@njit(nogil=True)
def indexed(db, keys):
    return from_index(db.index("SELECT id, a, b FROM t", key=int, returns=(float, float)), keys)


@njit(nogil=True)
def read_chunks(db):
    total = 0.0
    for a, b in db.prepare(SCAN, (float, float)).chunks():
        for row in range(len(a)):
            total += a[row] * b[row]
    return total


@njit(nogil=True)
def read_rows(db):
    total = 0.0
    for a, b in db.prepare(SCAN, (float, float)).rows():
        total += a * b
    return total


@njit(nogil=True)
def append_columns(db, ids, values):
    out = db.appender("results")
    out.columns(ids, values)
    out.close()


@njit(nogil=True)
def append_rows(db, ids, values):
    out = db.appender("results")
    for row in range(len(ids)):
        out.row(ids[row], values[row])
    out.close()


@njit(nogil=True)
def append_through_c(connection, table, appender, ids, values):
    capi.duckdb_appender_create(connection, 0, table.ctypes.data, appender.ctypes.data)
    for row in range(len(ids)):
        capi.duckdb_append_int64(appender[0], ids[row])
        capi.duckdb_append_double(appender[0], values[row])
        capi.duckdb_appender_end_row(appender[0])
    capi.duckdb_appender_destroy(appender.ctypes.data)


def database(rows: int, key: str = "") -> duckdb.DuckDBPyConnection:
    """The ids rise in uneven steps, so an index has to hash them."""
    con = duckdb.connect(config={"threads": 1})
    con.execute(f"SET enable_progress_bar = false; CREATE TABLE t (id BIGINT {key}, a DOUBLE, b DOUBLE)")
    con.execute(f"INSERT INTO t SELECT 1000 * i + hash(i) % 1000, sin(i), i % 97 FROM range({rows}) AS r(i)")
    return con


def _keys(con: duckdb.DuckDBPyConnection, count: int) -> np.ndarray:
    return np.random.default_rng(0).choice(con.sql("SELECT id FROM t").fetchnumpy()["id"], count)


def _numbduck(con: duckdb.DuckDBPyConnection, sql: str, *keys: np.ndarray) -> dict[str, Callable[[], float]]:
    if not find_spec("numbduck"):
        return {}
    from numbduck.pybridge import extract_connection_ptr

    from benchmarks import numbduck_queries

    statement = numbduck_queries.prepare(extract_connection_ptr(con), sql)
    return {
        "numbduck": partial(numbduck_queries.look_up if keys else numbduck_queries.scan, statement, *keys)
    }


def lookups(scale: float) -> Iterator[Line]:
    for rows in (scaled(each, scale) for each in TABLE_ROWS):
        con = database(rows, "PRIMARY KEY")
        db, keys = rb.connect(con), _keys(con, scaled(EVENTS, scale))
        few = keys[: scaled(LIVE_EVENTS, scale)]
        check_agreement({"live": live(db, LOOKUP, few), "batch": batch(db, few), "index": indexed(db, few)})
        runs = {"live": partial(live, db, LOOKUP, few), **_numbduck(con, LOOKUP, few)}
        times = race(
            {name: Contender(run, len(few)) for name, run in runs.items()}
            | {"`SELECT $1`": Contender(partial(live, db, FLOOR, few), len(few), checked=False)}
            | {"batch": Contender(partial(batch, db, keys), len(keys))}
            | {"index": Contender(partial(indexed, db, keys), len(keys))}
        )
        for work, own, others, target in [
            ("live lookups", "live", ("numbduck", "`SELECT $1`"), 1),
            (f"{len(keys):,} lookups as one batch", "batch", ("numbduck",), 30),
            (f"{len(keys):,} lookups through `db.index`, with its build", "index", ("numbduck",), 100),
        ]:
            shown = {"rabbet": times[own]} | {name: times[name] for name in others if name in times}
            yield from comparison(f"{work}, {rows:,} rows", shown, "ns/lookup", {"numbduck": target})


def lookup_threads(scale: float) -> Iterator[Line]:
    rows = scaled(TABLE_ROWS[-1], scale)
    con = database(rows)
    index = rb.connect(con).index("SELECT id, a, b FROM t", int, (float, float))
    keys = _keys(con, scaled(ROWS, scale))
    with ThreadPoolExecutor(2) as pool:

        def on_threads(count: int) -> float:
            return sum(pool.map(partial(from_index, index), np.array_split(keys, count)))

        runs = {"2 threads": partial(on_threads, 2), "1 thread": partial(on_threads, 1)}
        times = race(
            {name: Contender(run, len(keys)) for name, run in runs.items()}, clock=time.perf_counter_ns
        )
    yield from comparison(f"lookups in one shared index, {rows:,} rows", times, "ns/lookup", {})


def reading(scale: float) -> Iterator[Line]:
    rows = scaled(ROWS, scale)
    con = database(rows)
    db = rb.connect(con)
    runs = {"`chunks`": partial(read_chunks, db), **_numbduck(con, SCAN), "`rows`": partial(read_rows, db)}
    runs["floor"] = db.prepare("SELECT sum(a * b) FROM t", float).one
    times = race({name: Contender(run, rows) for name, run in runs.items()})
    by_row = times.pop("`rows`")
    yield from comparison(f"reading {rows:,} rows of two DOUBLEs", times, "ns/row", {"numbduck": 3})
    ratio = by_row / times["`chunks`"]
    yield Line(
        "", "`rows`", f"{figure(by_row)} ns/row", f"{figure(ratio)}x", "at most 2x", verdict(ratio <= 2)
    )


def appending(scale: float) -> Iterator[Line]:
    ids = np.arange(scaled(ROWS, scale))
    values, con = np.sin(ids), database(0)
    db = rb.connect(con)
    db.execute("CREATE TABLE source (id BIGINT, value DOUBLE)")
    db.appender("source").columns(ids, values)
    handles = capi.extract_connection_ptr(con), np.frombuffer(b"results\0", np.uint8), np.zeros(1, np.int64)
    ways = {
        "`columns`": partial(append_columns, db, ids, values),
        "C API, row by row": partial(append_through_c, *handles, ids, values),
        "`row`": partial(append_rows, db, ids, values),
        "floor": partial(db.execute, "INSERT INTO results FROM source"),
    }

    def run(append: Callable[[], object]) -> None:
        db.execute("CREATE OR REPLACE TABLE results (id BIGINT, value DOUBLE)")
        append()

    for name, append in ways.items():
        run(append)
        check_agreement(
            {"NumPy": ids @ values, name: db.prepare("SELECT sum(id * value) FROM results", float).one()},
            1e-6,
        )
    times = race({name: Contender(partial(run, way), len(ids), checked=False) for name, way in ways.items()})
    work = f"appending {len(ids):,} rows of a BIGINT and a DOUBLE"
    yield from comparison(work, times, "ns/row", {"C API, row by row": 2})
