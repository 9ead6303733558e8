"""Resident memory over many text results and over many redefinitions."""

import gc
import time
from collections.abc import Iterator
from typing import Any

import duckdb

import rabbet as rb
from benchmarks.race import check_agreement, scaled
from benchmarks.report import Line, figure, verdict
from benchmarks.resident import FLAT, MIB, in_new_process, peak_during, resident

ROWS = 100_000_000
REDEFINITIONS = 1000
WARM_UP_DEFINITIONS = 10


def label(number: int) -> str:
    """Text that is too long for DuckDB to store inline."""
    return "customer number " + str(number)


def text_results(scale: float) -> Iterator[Line]:
    rows = scaled(ROWS, scale)
    few, many = in_new_process(_peaks, [max(1, rows // 100), rows])
    yield Line(
        f"text results, {rows:,} rows in one query",
        "peak RSS, over that for 1% of the rows",
        f"{(many - few) / MIB:+.1f} MiB on {few / MIB:.0f} MiB",
        target=f"flat (within {FLAT // MIB} MiB)",
        met=verdict(many - few <= FLAT),
    )


def redefinitions(scale: float) -> Iterator[Line]:
    count = scaled(REDEFINITIONS, scale)
    growth, seconds = in_new_process(_redefine, count)
    work = f"{count:,} redefinitions with distinct bodies"
    yield Line(work, "RSS growth", f"{figure(growth / count / 1024)} KiB each", target="stated")
    yield Line("", "mean CPU time to compile, register and call", f"{figure(seconds / count * 1000)} ms each")


def _peaks(row_counts: list[int]) -> list[int]:
    """The peak RSS during one query of each size."""
    con = duckdb.connect(config={"threads": 1})
    con.execute("SET enable_progress_bar = false")
    rb.register(con, rb.udf(label))
    peaks = []
    for rows in row_counts:
        peak, total = peak_during(con, f"SELECT sum(strlen(label(i))) FROM range({rows}) AS t(i)")
        peaks.append(peak)
        further_digits = sum(max(0, rows - 10**power) for power in range(1, len(str(rows))))
        check_agreement({"arithmetic": rows * len(label(0)) + further_digits, "rabbet": total})
    return peaks


def _redefine(count: int) -> tuple[int, float]:
    """The growth of RSS, and the CPU seconds taken, over that many new bodies for one name."""
    con = duckdb.connect(config={"threads": 1})

    def define(version: int) -> None:
        namespace: dict[str, Any] = {"__name__": __name__}
        exec(f"def edited(x: float) -> float:\n    return 2 * x + {version}", namespace)
        rb.register(con, rb.udf(namespace["edited"]))
        check_agreement({"Python": 2.0 + version, "rabbet": con.execute("SELECT edited(1)").fetchall()[0][0]})

    for version in range(-WARM_UP_DEFINITIONS, 0):
        define(version)
    gc.collect()
    before, start = resident(), time.process_time()
    for version in range(count):
        define(version)
    seconds = time.process_time() - start
    gc.collect()
    return resident() - before, seconds
