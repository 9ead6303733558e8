"""Resident memory of aggregates' states and of a table function."""

import contextlib
from collections.abc import Iterator

import duckdb

import rabbet as rb
from benchmarks import aggregate_bodies
from benchmarks.race import check_agreement, scaled
from benchmarks.report import Line, figure, verdict
from benchmarks.resident import FLAT, MIB, in_new_process, peak_during, resident

VALUES = 20_000_000
GROUPS = 1_000_000
QUERIES = 1000
GENERATED_ROWS = 100_000_000


def counted(x: list[float]) -> int:
    return len(x)


class Kept:
    values: list[float]

    def update(self, x: float) -> None:
        if x < 0:
            raise ValueError("negative")
        self.values.append(x)

    def combine(self, other) -> None:
        self.values += other.values

    def finalize(self) -> int:
        return len(self.values)


def run(scale: float) -> Iterator[Line]:
    values, groups = scaled(VALUES, scale), scaled(GROUPS, scale)
    for form, name in (("short form", "counted"), ("class", "Kept")):
        ratio = in_new_process(_extra_bytes, name, values, 1000) / (8 * values)
        work = f"list states, {form}"
        measured = f"{ratio:.2f}x the values' bytes"
        yield Line(work, f"{values:,} values in 1,000 groups", measured, target="2x", met=verdict(ratio <= 2))
        each = in_new_process(_extra_bytes, name, groups, groups) / groups
        yield Line("", f"{groups:,} groups of one value", f"{figure(each)} bytes a group", target="stated")

    queries, rows = scaled(QUERIES, scale), scaled(GENERATED_ROWS, scale)
    for work, what, growth in (
        (
            f"{queries:,} queries with failures, LIMIT and EXCLUDE",
            "RSS growth",
            in_new_process(_growth, queries),
        ),
        (
            f"a generator of {rows:,} rows",
            "peak RSS, over that for 1% of the rows",
            in_new_process(_generator_growth, rows),
        ),
    ):
        yield Line(work, what, f"{growth / MIB:+.1f} MiB", target="flat", met=verdict(growth <= FLAT))


def _database() -> duckdb.DuckDBPyConnection:
    con = duckdb.connect(config={"threads": 1})
    con.execute("SET enable_progress_bar = false")
    rb.register(
        con, rb.aggregate(counted), rb.aggregate(Kept), rb.table_function(aggregate_bodies.logistic_map)
    )
    return con


def _extra_bytes(name: str, rows: int, groups: int) -> int:
    """Over the peak of the same query with `count`."""
    con = _database()
    query = f"SELECT sum(n)::BIGINT FROM (SELECT {{}}(i) AS n FROM range({rows}) t(i) GROUP BY i % {groups})"
    (floor, wanted), (peak, got) = (peak_during(con, query.format(each)) for each in ("count", name))
    check_agreement({"count": wanted, name: got})
    return peak - floor


def _growth(count: int) -> int:
    con = _database()
    queries = [
        "SELECT Kept(i), counted(i) FROM range(20000) t(i) GROUP BY i LIMIT 5",
        "SELECT Kept(19990 - i) FROM range(20000) t(i) GROUP BY i % 3000",
        "SELECT Kept(i) OVER (ROWS 50 PRECEDING EXCLUDE CURRENT ROW) FROM range(3000) t(i)",
        "SELECT counted(i) OVER (ROWS 50 PRECEDING EXCLUDE CURRENT ROW) FROM range(3000) t(i)",
    ]
    sizes = []
    for total in (10 * len(queries), count):
        for number in range(total):
            with contextlib.suppress(duckdb.InvalidInputException):
                con.execute(queries[number % len(queries)]).fetchall()
        sizes.append(resident())
    return sizes[1] - sizes[0]


def _generator_growth(rows: int) -> int:
    con = _database()
    few, many = (
        peak_during(con, f"SELECT sum(level) FROM logistic_map({n})")[0] for n in (rows // 100, rows)
    )
    return many - few
