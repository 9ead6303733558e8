"""PUSH and TABLEFILE sources."""

import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

import rabbet.stream as rdb
from benchmarks.race import Contender, check_agreement, race, scaled
from benchmarks.report import Line, figure, verdict
from benchmarks.resident import in_new_process
from benchmarks.streams.contest import peer, workspace

VALUES = 10_000_000
BLOCK = 4096
SAMPLES = 20_000
MOST_SLOWDOWN = 1.5

DOUBLING = "DECLARE a INTEGER STREAM src, 1/1000 {source}\nSELECT a*2 STREAM out FROM src {kept}"
FIR = """DECLARE a INTEGER STREAM src, 1/1000 {source}
    DECLARE h INTEGER[25] STREAM taps, 1/1000 TEXTFILE 'taps' {repeat}
    SELECT src[_]*taps[_] STREAM terms FROM src@(1,25)+taps VOLATILE
    SELECT * STREAM out FROM SUMC(terms) {kept}
"""
PLANS = {"`a*2`": DOUBLING, "25-tap FIR": "DEFAULT VOLATILE\n" + FIR}
FILE = "BINFILE 'input'"


def _write_inputs(count: int) -> np.ndarray:
    Path("taps").write_text(" ".join(map(str, range(25))))
    values = np.random.default_rng(4).integers(-1000, 1000, count, np.int32)
    values.tofile("input")
    return values


def _against(work: str, times: dict[str, float], unit: str) -> Iterator[Line]:
    """The last contender is the yardstick for all before it."""
    *subjects, (name, yardstick) = times.items()
    yield Line(work, name, f"{figure(yardstick)} {unit}")
    for subject, own in subjects:
        met = verdict(own <= MOST_SLOWDOWN * yardstick)
        yield Line("", subject, f"{figure(own)} {unit}", f"{figure(own / yardstick)}x", "at most 1.5x", met)


def _push_blocks(engine: rdb.Engine, rql: str, rounds: list[list[Any]]) -> rdb.Engine:
    engine.compile(rql)
    for blocks in rounds:
        for block in blocks:
            engine.push("src", block)
        engine.run()
    engine.end("src")
    return engine


def _rounds(values: Any, pushes_per_run: int) -> list[list[Any]]:
    blocks = [values[first : first + BLOCK] for first in range(0, len(values), BLOCK)]
    return [blocks[first : first + pushes_per_run] for first in range(0, len(blocks), pushes_per_run)]


def _run(engine: rdb.Engine, rql: str) -> rdb.Engine:
    engine.compile(rql)
    engine.run()
    return engine


def _run_in_blocks(engine: rdb.Engine, rql: str) -> rdb.Engine:
    engine.compile(rql)
    while engine.run(BLOCK):
        pass
    return engine


def _closing(start: Callable[[], rdb.Engine]) -> None:
    start().close()


def pushes(scale: float) -> Iterator[Line]:
    count = scaled(VALUES, scale)
    with workspace():
        values = _write_inputs(count)
        ways = {
            "PUSH, NumPy": _rounds(values, 1),
            "PUSH, Arrow": _rounds(pa.array(values), 1),
            "PUSH, NumPy, 32 to a run": _rounds(values, 32),
        }
        for title, plan in PLANS.items():
            for place, kept in [("disk", "PERSISTENT"), ("VOLATILE", f"RETENTION {count} VOLATILE")]:
                rql = partial(plan.format, kept=kept, repeat="REPEAT")
                runs = {
                    name: partial(_push_blocks, rdb.Engine(), rql(source="PUSH"), rounds)
                    for name, rounds in ways.items()
                }
                runs["BINFILE, a run for each block"] = partial(
                    _run_in_blocks, rdb.Engine(), rql(source=FILE)
                )
                runs["BINFILE"] = partial(_run, rdb.Engine(), rql(source=FILE))
                check_agreement({name: run().to_numpy("out") for name, run in runs.items()}, tolerance=0)
                times = race(
                    {
                        name: Contender(partial(_closing, run), count, checked=False)
                        for name, run in runs.items()
                    }
                )
                yield from _against(f"{title}, {place}, {count:,} values", times, "ns/value")


def _durations(actions: dict[str, Callable[[int], Any]], samples: list[int]) -> dict[str, list[int]]:
    """The contenders take turns, a thousand samples at a time."""
    durations: dict[str, list[int]] = {name: [] for name in actions}
    for first in range(0, len(samples), 1000):
        for name, action in actions.items():
            for sample in samples[first : first + 1000]:
                start = time.perf_counter_ns()
                action(sample)
                durations[name].append(time.perf_counter_ns() - start)
    return durations


def _latency(work: str, rql: Callable[..., str], samples: list[int]) -> Iterator[Line]:
    def round_trip(sample: int) -> Any:
        ours.push("src", sample)
        ours.run()
        return ours.record("out", -1)[0]

    ours, theirs = rdb.Engine(), peer().Engine()
    ours.compile(rql(source="PUSH", repeat="REPEAT"))
    theirs.compile(rql(source=FILE, repeat=""), until_eof=False)
    warm_up = 100
    ours.push("src", samples[:warm_up])
    theirs.run(ours.run())
    actions = {"push, run, read": round_trip, "RetractorDB `step()`": lambda _: theirs.step()}
    durations = _durations(actions, samples[warm_up:])
    if list(ours.record("out", -1)) != list(theirs.record("out", -1)):
        raise AssertionError(f"{work}: rabbet and RetractorDB give different records")
    for statistic, percent in [("median", 50), ("99th percentile", 99)]:
        (subject, own), (name, other) = (
            (name, np.percentile(each, percent)) for name, each in durations.items()
        )
        yield Line(f"{work}, {statistic}", subject, f"{figure(own)} ns")
        yield Line(
            "", name, f"{figure(other)} ns", f"{figure(other / own)}x", "2x", verdict(other >= 2 * own)
        )


def latency(scale: float) -> Iterator[Line]:
    with workspace():
        samples = _write_inputs(max(scaled(SAMPLES, scale), 1000)).tolist()
        for title, plan in PLANS.items():
            for place, kept in [("disk", "PERSISTENT"), ("VOLATILE", "VOLATILE")]:
                yield from _latency(f"{title}, {place}", partial(plan.format, kept=kept), samples)


TABLE = """DECLARE x DOUBLE, n INTEGER, z DOUBLE STREAM src, 1/1000 TABLEFILE '{name}'
    SELECT x+n+z STREAM out FROM src {kept} VOLATILE"""


def _write_table(con: duckdb.DuckDBPyConnection, name: str, count: int) -> None:
    """Readings with four decimals, whole numbers with some NULLs, and doubles with all their digits."""
    con.execute(f"""COPY (SELECT (hash(range) % 1000000) / 1e4 AS x,
        nullif(hash(range, 1) % 1000, 0)::INT AS n,
        hash(range, 2) / 2 ** 64 AS z FROM range({count})) TO '{name}'""")


def _answer(con: duckdb.DuckDBPyConnection, query: str) -> Any:
    return con.execute(query).fetchall()[0][0]


def tables(scale: float) -> Iterator[Line]:
    con = duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})
    with workspace():
        for name, count in [
            ("table.csv", scaled(VALUES // 5, scale)),
            ("table.parquet", scaled(VALUES, scale)),
        ]:
            _write_table(con, name, count)
            total = f"SELECT sum(x + n + z) FROM '{name}'"
            results = _run(rdb.Engine(), TABLE.format(name=name, kept=f"RETENTION {count}")).to_numpy("out")
            check_agreement({"rabbet": np.nansum(results), "DuckDB": _answer(con, total)})
            ours = partial(_run, rdb.Engine(), TABLE.format(name=name, kept=""))
            contenders = {
                "TABLEFILE": Contender(partial(_closing, ours), count, checked=False),
                "DuckDB, `sum`": Contender(partial(_answer, con, total), count, checked=False),
            }
            yield from _against(f"{name}, {count:,} rows", race(contenders), "ns/row")


def _peak() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def _growth(rql: str, count: int) -> list[float]:
    """Megabytes of peak memory above the interpreter's, after a tenth of the records and after all."""
    before, peaks = _peak(), []
    engine = rdb.Engine()
    engine.compile(rql)
    for _ in range(10):
        for _ in range(count // 10 // BLOCK):
            if "PUSH" in rql:
                engine.push("src", np.ones(BLOCK, np.int32))
            engine.run(BLOCK)
        peaks.append(_peak() - before)
    return [peaks[0], peaks[-1]]


def memory(scale: float) -> Iterator[Line]:
    count = scaled(VALUES, scale)
    with workspace():
        works = {"PUSH": (DOUBLING.format(source="PUSH", kept="VOLATILE"), 10 * count)}
        for name in ("table.csv", "table.parquet"):
            _write_table(duckdb.connect(), name, count)
            works[name] = (TABLE.format(name=name, kept=""), count)
        for name, (rql, records) in works.items():
            early, late = in_new_process(_growth, rql, records)
            measured = f"{late:.1f} MB ({early:.1f} MB after 10%)"
            work = f"{name}, {records:,} records"
            yield Line(
                work, "peak RSS above the interpreter's", measured, "", "flat", verdict(late < early + 8)
            )
