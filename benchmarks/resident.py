"""Measuring resident memory."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import duckdb

MIB = 2**20
# Allocator noise stays below this.
FLAT = 8 * MIB


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Memory that earlier benchmarks freed would absorb growth, so each measurement gets its own process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def peak_during(con: duckdb.DuckDBPyConnection, statement: str) -> tuple[int, Any]:
    """The peak RSS, sampled while the query runs, and the query's one value."""
    with ThreadPoolExecutor(1) as pool:
        query = pool.submit(lambda: con.execute(statement).fetchall()[0][0])
        samples = []
        while wait([query], timeout=0.002).not_done:
            samples.append(resident())
    return max([*samples, resident()]), query.result()
