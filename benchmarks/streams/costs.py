"""Single slots, reading results, wide windows, and memory."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import rabbet.stream as rdb
from benchmarks.race import Contender, race, scaled
from benchmarks.report import Line, comparison, figure, verdict
from benchmarks.resident import in_new_process
from benchmarks.streams.contest import Work, contest, peer, workspace

VALUES = 10_000_000
STEPS = 20_000
LONG_RUN = 100_000_000
MEMORY_LIMIT = 100  # MB

SOURCE = "DECLARE a INTEGER STREAM src, 1/1000 BINFILE 'input'\n"
DOUBLING = SOURCE + "SELECT a*2 STREAM out FROM src "
FEEDBACK = f"""VAR level = 0\n{SOURCE}
    SELECT (a+7*?level)/8 STREAM out FROM src {{kept}}
    RULE follow ON out WHEN out[0] != ?level DO SET ?level = out[0]
"""


def _write_input(count: int) -> None:
    np.random.default_rng(4).integers(-1000, 1000, count, np.int32).tofile("input")


def _started(engine: Any, rql: str, slots: int = 0) -> Any:
    engine.compile(rql, until_eof=False)
    engine.run(slots)
    return engine


def _within_twice(work: str, times: dict[str, float], unit: str) -> Iterator[Line]:
    (subject, own), (name, other) = times.items()
    yield Line(work, subject, f"{figure(own)} {unit}")
    yield Line(
        "", name, f"{figure(other)} {unit}", f"{figure(other / own)}x", "0.5x", verdict(own <= 2 * other)
    )


def steps(scale: float) -> Iterator[Line]:
    def take_steps(engine: Any, rql: str) -> int:
        step = _started(engine, rql).step
        for _ in range(STEPS):
            step()
        return engine.record("out", -1)[0]

    count = scaled(VALUES // 10, scale)
    with workspace():
        _write_input(count)
        for place, clause in [("disk", ""), ("VOLATILE", "VOLATILE")]:
            contenders = {
                name: Contender(partial(take_steps, module.Engine(), DOUBLING + clause), STEPS)
                for name, module in [("rabbet", rdb), ("RetractorDB", peer())]
            }
            yield from comparison(f"`step()`, {place}", race(contenders), "ns/slot", {"RetractorDB": 2})
        yield from contest(Work("VAR feedback", FEEDBACK, count, STEPS, {"RetractorDB": 2}))


def exports(scale: float) -> Iterator[Line]:
    def read_rows(engine: Any) -> int:
        return sum(record[0] for record in engine.rows("out", count=STEPS))

    def copy_windows(values: np.ndarray, size: int, stride: int) -> np.ndarray:
        return sliding_window_view(values[:, 0], size)[::stride, :, None].copy()

    count = max(scaled(VALUES, scale), STEPS)
    with workspace():
        _write_input(count)
        for place, clause in [("disk", ""), ("VOLATILE", "RETENTION {} VOLATILE")]:
            engine = _started(rdb.Engine(), DOUBLING + clause.format(count), count)
            doubles, singles = engine.to_numpy("out"), engine.to_numpy("out", dtype="float32")
            pairs = {"`to_numpy`": (partial(engine.to_numpy, "out"), doubles.copy)}
            for size, stride in [(256, 256), (256, 64)]:
                pairs[f"`window` of {size} every {stride}"] = (
                    partial(engine.window, "out", fields=["out_0"], size=size, stride=stride),
                    partial(copy_windows, singles, size, stride),
                )
            for title, (ours, theirs) in pairs.items():
                times = race({"rabbet": Contender(ours, count), "NumPy copy": Contender(theirs, count)})
                yield from _within_twice(f"{title}, {place}, {count:,} values", times, "ns/value")
            engines = {
                "rabbet": engine,
                "RetractorDB": _started(peer().Engine(), DOUBLING + clause.format(STEPS), STEPS),
            }
            times = race({name: Contender(partial(read_rows, each), STEPS) for name, each in engines.items()})
            yield from comparison(f"`rows`, {place}", times, "ns/record", {"RetractorDB": 2})


def widths(scale: float) -> Iterator[Line]:
    count = scaled(VALUES, scale)
    with workspace():
        _write_input(count)
        for query in [
            "SUMC(a : {}) STREAM out FROM src",
            "MAX(a : {}) STREAM out FROM src",
            "* STREAM out FROM AVG(src@(1,{}))",
        ]:
            contenders = {}
            for width in (30_000, 30):
                rql = f"DEFAULT VOLATILE\n{SOURCE}SELECT {query.format(width)} RETENTION {count}"
                contenders[f"width {width:,}"] = Contender(
                    partial(_started, rdb.Engine(), rql, count), count, checked=False
                )
            reducer = next(part for part in query.split(" STREAM out FROM ") if "{}" in part).format("w")
            yield from _within_twice(f"sliding `{reducer}`, VOLATILE", race(contenders), "ns/slot")


def _growth(rql: str, slots: int) -> list[float]:
    """Megabytes of peak memory above the interpreter's, after 1% of the slots and after all."""

    def peak() -> float:
        return int(re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6

    before = peak()
    engine = _started(rdb.Engine(), rql, slots // 100)
    early = peak()
    engine.run(slots - slots // 100)
    return [early - before, peak() - before]


def memory(scale: float) -> Iterator[Line]:
    slots = scaled(LONG_RUN, scale)
    with workspace():
        _write_input(slots)
        for place, clause in [("disk", ""), ("VOLATILE", "VOLATILE")]:
            # Division by zero makes some records NULL.
            rql = f"{SOURCE}SELECT to_integer(AVG(a : 30))/a STREAM out FROM src {clause}"
            early, late = in_new_process(_growth, rql, slots)
            yield Line(
                f"{slots:,} records, {place}",
                "peak RSS above the interpreter's",
                f"{late:.1f} MB ({early:.1f} MB after 1%)",
                target=f"flat, under {MEMORY_LIMIT} MB",
                met=verdict(late < min(MEMORY_LIMIT, early + 8)),
            )
