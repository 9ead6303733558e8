"""Aggregates beside DuckDB's own and numbduck's, and a table function beside a Python generator."""

import itertools
import re
import time
from collections.abc import Iterator, Mapping
from importlib.util import find_spec

import duckdb
import numpy as np
import pyarrow as pa

import rabbet as rb
from benchmarks import aggregate_bodies as bodies
from benchmarks.queries import database, scan
from benchmarks.race import Contender, race, scaled
from benchmarks.report import Line, comparison

ROWS = 5_000_000
FRAME_ROWS = 1_000_000
GENERATED_ROWS = 10_000_000
FLOWS_PER_PORTFOLIO = 60
ARROW_BATCH_ROWS = 8192


def _add_numbduck(con: duckdb.DuckDBPyConnection, arity: int, **forms: str) -> dict[str, str]:
    """Takes the name of each form's maker and its title, and returns the names in SQL by title."""
    if not find_spec("numbduck"):
        return {}
    from benchmarks import numbduck_aggregates

    for form in forms:
        numbduck_aggregates.register(con, f"numbduck_{form}", getattr(numbduck_aggregates, form)(), arity)
    return {title: f"numbduck_{form}" for form, title in forms.items()}


def _compare(
    con: duckdb.DuckDBPyConnection,
    work: str,
    query: str,
    names: Mapping[str, str],
    targets: Mapping[str, float],
) -> Iterator[Line]:
    """`query` calls the aggregate as `{name}`. The floor has DuckDB's sum in its place."""
    for threads, label in ((1, "one thread"), (2, "two threads")):
        con.execute(f"SET threads = {threads}")
        contenders = {title: scan(con, query.replace("{name}", name)) for title, name in names.items()}
        contenders["floor"] = scan(con, re.sub(r"\{name}\((\w+)[^)]*", r"sum(\1", query), checked=False)
        times = race(contenders, clock=time.perf_counter_ns)
        yield from comparison(f"{work}, {label}", times, "ns/row", targets)


def _grouped(scale: float, groups: list[int]) -> duckdb.DuckDBPyConnection:
    """The column `k{n}` has n values at full scale, in random order."""
    random, rows = np.random.default_rng(0), scaled(ROWS, scale)
    keys = {f"k{n}": random.integers(0, n if n <= 1000 else scaled(n, scale), rows) for n in groups}
    return database({"x": random.normal(100, 15, rows)} | keys)


def _by(groups: int) -> tuple[str, str]:
    query = "SELECT {name}(x) AS value FROM {table}"
    return (f"{groups:,} groups", f"{query} GROUP BY k{groups}") if groups > 1 else ("one group", query)


def median(scale: float) -> Iterator[Line]:
    with _grouped(scale, [1000, 1_000_000]) as con:
        rb.register(con, rb.aggregate(bodies.median), name="ours")
        names = {"rabbet": "ours", "built-in": "median"} | _add_numbduck(con, 1, median="numbduck")
        for groups in (1, 1000, 1_000_000):
            targets = {"built-in": 1.5, "numbduck": 3} if groups == 1000 else {"built-in": 1, "numbduck": 1}
            title, query = _by(groups)
            yield from _compare(con, f"median, {title}", query, names, targets)


def variance(scale: float) -> Iterator[Line]:
    with _grouped(scale, [1000]) as con:
        rb.register(con, rb.aggregate(bodies.Variance, commutative=True), name="ours")
        rb.register(con, rb.aggregate(bodies.Variance), name="in_order")
        names = {"rabbet, commutative": "ours", "rabbet, in order": "in_order", "built-in": "var_pop"}
        names |= _add_numbduck(con, 1, variance="numbduck", variance_in_place="numbduck, state in place")
        for groups in (1, 1000):
            title, query = _by(groups)
            yield from _compare(con, f"variance, {title}", query, names, {"built-in": 1, "numbduck": 2})


def rate_of_return(scale: float) -> Iterator[Line]:
    random, shape = (
        np.random.default_rng(0),
        (scaled(ROWS // 5 // FLOWS_PER_PORTFOLIO, scale), FLOWS_PER_PORTFOLIO),
    )
    years, amount = np.sort(random.uniform(0, 10, shape)), random.uniform(100, 300, shape)
    years[:, 0], amount[:, 0] = 0, -amount.sum(axis=1) * random.uniform(0.4, 1.1, shape[0])
    by_date = np.argsort(years, axis=None, kind="stable")
    columns = {"portfolio": by_date // shape[1], "years": years.flat[by_date], "amount": amount.flat[by_date]}
    with database(columns) as con:
        rb.register(con, rb.aggregate(bodies.rate_of_return), name="ours")
        names = {"rabbet": "ours"} | _add_numbduck(con, 2, rate_of_return="numbduck")
        query = "SELECT {name}(years, amount) AS value FROM {table} GROUP BY portfolio"
        yield from _compare(con, f"rate of return, {shape[0]:,} portfolios", query, names, {"numbduck": 2})


def frames(scale: float) -> Iterator[Line]:
    query = "SELECT {name}(x) OVER (ORDER BY i ROWS 99 PRECEDING) AS value FROM {table}"
    rows = scaled(FRAME_ROWS, scale)
    with database({"i": np.arange(rows), "x": np.random.default_rng(0).normal(100, 15, rows)}) as con:
        for work, source, built_in in (
            ("variance", bodies.Variance, "var_pop"),
            ("median", bodies.median, "median"),
        ):
            rb.register(con, rb.aggregate(source), name="ours")
            names = {"rabbet": "ours", "built-in": built_in}
            yield from _compare(con, f"{work} over a 100-row frame", query, names, {"built-in": 0.5})


def generator(scale: float) -> Iterator[Line]:
    rows, schema = scaled(GENERATED_ROWS, scale), pa.schema({"step": pa.int64(), "level": pa.float64()})
    totals = "SELECT sum(step), sum(level) FROM {}"

    def batches(count: int) -> Iterator[pa.RecordBatch]:
        readings = bodies.logistic_map(count)
        while len(batch := np.fromiter(itertools.islice(readings, ARROW_BATCH_ROWS), "i8, f8")):
            yield pa.record_batch([batch["f0"], batch["f1"]], schema=schema)

    def through_arrow(count: int) -> list[tuple]:
        con.register("readings", pa.RecordBatchReader.from_batches(schema, batches(count)))
        return con.execute(totals.format("readings")).fetchall()

    with duckdb.connect(config={"threads": 1}) as con:
        con.execute("SET enable_progress_bar = false")
        rb.register(con, rb.table_function(bodies.logistic_map))
        contenders = {
            "rabbet": Contender(lambda: con.execute(totals.format(f"logistic_map({rows})")).fetchall(), rows),
            "Python generator, Arrow batches": Contender(lambda: through_arrow(rows), rows),
        }
        times = race(contenders, clock=time.perf_counter_ns)
    yield from comparison(
        f"a generator of {rows:,} rows", times, "ns/row", {"Python generator, Arrow batches": 20}
    )
