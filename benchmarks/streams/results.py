"""SQL over a stored stream, beside the same query over the same records in Parquet."""

import time
from collections.abc import Iterator
from functools import partial

import duckdb
import numpy as np

import rabbet as rb
import rabbet.stream as rdb
from benchmarks.race import Contender, race, scaled
from benchmarks.report import Line, comparison
from benchmarks.streams.contest import workspace

RECORDS = 10_000_000

# `level` is 0 in a tenth of the records, where a division by it is NULL.
PLAN = f"""
    DECLARE x INTEGER, level INTEGER, y DOUBLE STREAM src, 1/360 BINFILE 'input'
    SELECT x AS x, level AS level, y AS y STREAM plain FROM src
    SELECT x/level AS x, level AS level, y AS y STREAM nulls FROM src
    SELECT x AS x, to_string(level : 8) AS level, y AS y STREAM text FROM src
    SELECT x AS x, {", ".join(f"y+{i}" for i in range(10))} STREAM wide FROM src
"""
SUM = "SELECT sum(x) FROM {}"
GROUPS = "SELECT avg(y), max(x) FROM {} GROUP BY level ORDER BY level"
WORK = [
    ("sum of 1 field of 3", "plain", SUM),
    ("10 groups, all fields", "plain", GROUPS),
    ("filter, with `record_time`", "plain", "SELECT avg(record_time) FROM {} WHERE x > 990"),
    (
        "mean of each second",
        "plain",
        "SELECT max(m) FROM (SELECT avg(y) AS m FROM {} GROUP BY floor(record_time))",
    ),
    ("sum, 10% NULLs", "nulls", SUM),
    ("10 groups of text", "text", GROUPS),
    ("sum of 1 field of 11", "wide", SUM),
]


def sql(scale: float) -> Iterator[Line]:
    def ask(query: str) -> np.ndarray:
        return np.array(con.execute(query).fetchall(), float)

    count = scaled(RECORDS, scale)
    with workspace(), rdb.Engine() as engine, duckdb.connect() as con:
        _write_input(count)
        engine.compile(PLAN)
        engine.run()
        rb.register(con, engine, name="streams")
        for stream in dict.fromkeys(stream for _, stream, _ in WORK):
            con.execute(f"COPY (FROM streams('{stream}')) TO '{stream}.parquet'")
        for threads in (1, 2):
            con.execute(f"SET threads = {threads}")
            for title, stream, query in WORK:
                tables = {"stream": f"streams('{stream}')", "Parquet": f"'{stream}.parquet'"}
                contenders = {
                    name: Contender(partial(ask, query.format(table)), count)
                    for name, table in tables.items()
                }
                times = race(contenders, clock=time.perf_counter_ns)
                work = f"{title}, {count:,} records, threads: {threads}"
                yield from comparison(work, times, "ns/record", {"Parquet": 0.5})


def _write_input(count: int) -> None:
    random = np.random.default_rng(6)
    columns = [random.integers(-1000, 1000, count), random.integers(0, 10, count), random.normal(size=count)]
    np.rec.fromarrays(columns, formats="i4,i4,f8").tofile("input")
