"""rabbet.dask on two worker processes against one."""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

import rabbet as rb
from benchmarks.race import Contender, race, scaled
from benchmarks.report import Line, comparison

ROWS = 8_000_000
FILES = 16


@rb.udf
def collatz_steps(value: int) -> int:
    steps = 0
    while value != 1:
        value = value // 2 if value % 2 == 0 else 3 * value + 1
        steps += 1
    return steps


def workers(scale: float) -> Iterator[Line]:
    import distributed

    import rabbet.dask

    each = scaled(ROWS // FILES, scale)
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    with (
        tempfile.TemporaryDirectory() as folder,
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        for i in range(FILES):
            values = duckdb.sql(
                f"SELECT range::INTEGER AS x FROM range({i * each + 1}, {(i + 1) * each + 1})"
            )
            values.write_parquet(f"{folder}/{i}.parquet")
            Path(folder, f"{i}.bin").write_bytes(values.fetchnumpy()["x"].tobytes())
        plan = """DEFAULT VOLATILE
            DECLARE x INTEGER STREAM src, 1 BINFILE '{recording}'
            SELECT collatz_steps(x) STREAM steps FROM src
            SELECT to_integer(out[0]) AS most STREAM out FROM MAX(steps@(1000,1000)) PERSISTENT"""
        query = "SELECT max(collatz_steps(x)) AS most FROM part"
        jobs = {
            "a query": partial(rabbet.dask.query, query, folder, collatz_steps),
            "a plan": partial(rabbet.dask.run, plan, f"{folder}/*.bin", collatz_steps, stream="out"),
        }

        def compute(job: Callable[[], Any], addresses: list[str]) -> list[int]:
            return client.compute(job(), workers=addresses).result().most.tolist()

        addresses = list(client.nthreads())
        for title, job in jobs.items():
            contenders = {
                name: Contender(partial(compute, job, addresses[:count]), each * FILES)
                for name, count in (("two workers", 2), ("one worker", 1))
            }
            times = race(contenders, clock=time.perf_counter_ns)
            work = f"Collatz in {title} on Dask, {FILES} files, {each * FILES:,} rows"
            yield from comparison(work, times, "ns/row", {"one worker": 1.6})
