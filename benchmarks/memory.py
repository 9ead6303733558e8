"""Resident memory over many text results and over many redefinitions."""

import gc
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import duckdb

import rabbet as rb
from benchmarks.race import check_agreement, scaled
from benchmarks.report import Line, figure, verdict

ROWS = 100_000_000
REDEFINITIONS = 1000
WARM_UP_DEFINITIONS = 10
MIB = 2**20
# Allocator noise stays below this; a leak of one byte a row is twelve times as much.
FLAT = 8 * MIB


def label(number: int) -> str:
    """Text that is too long for DuckDB to store inline."""
    return "customer number " + str(number)


def text_results(scale: float) -> Iterator[Line]:
    rows = scaled(ROWS, scale)
    few, many = _in_new_process(_peaks, [max(1, rows // 100), rows])
    yield Line(
        f"text results, {rows:,} rows in one query",
        "peak RSS, over that for 1% of the rows",
        f"{(many - few) / MIB:+.1f} MiB on {few / MIB:.0f} MiB",
        target=f"flat (within {FLAT // MIB} MiB)",
        met=verdict(many - few <= FLAT),
    )


def redefinitions(scale: float) -> Iterator[Line]:
    count = scaled(REDEFINITIONS, scale)
    growth, seconds = _in_new_process(_redefine, count)
    work = f"{count:,} redefinitions with distinct bodies"
    yield Line(work, "RSS growth", f"{figure(growth / count / 1024)} KiB each", target="stated")
    yield Line("", "mean CPU time to compile, register and call", f"{figure(seconds / count * 1000)} ms each")


def _in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Memory that earlier benchmarks freed would absorb growth, so each measurement gets its own process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _peaks(row_counts: list[int]) -> list[int]:
    """The peak RSS during one query of each size, sampled while it runs."""
    con = duckdb.connect(config={"threads": 1})
    con.execute("SET enable_progress_bar = false")
    rb.register(con, rb.udf(label))
    peaks = []
    with ThreadPoolExecutor(1) as pool:
        for rows in row_counts:
            statement = f"SELECT sum(strlen(label(i))) FROM range({rows}) AS t(i)"
            query = pool.submit(lambda text: con.execute(text).fetchall()[0][0], statement)
            samples = []
            while wait([query], timeout=0.01).not_done:
                samples.append(_resident())
            peaks.append(max([*samples, _resident()]))
            further_digits = sum(max(0, rows - 10**power) for power in range(1, len(str(rows))))
            check_agreement({"arithmetic": rows * len(label(0)) + further_digits, "rabbet": query.result()})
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
    before, start = _resident(), time.process_time()
    for version in range(count):
        define(version)
    seconds = time.process_time() - start
    gc.collect()
    return _resident() - before, seconds
