"""Registered functions in a plan, beside the same ones over arrays; and aggregates over windows."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import rabbet as rb
import rabbet.stream as rdb
from benchmarks.race import Contender, check_agreement, race, scaled
from benchmarks.report import Line, comparison
from benchmarks.streams.contest import workspace

SLOTS = 4_000_000
CHECKED_SLOTS = 5000
GOAL = 1 / 1.2


@rb.udf
def distance(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    across, along = math.radians(lat2 - lat1), math.radians(lon2 - lon1)
    squeeze = math.cos(math.radians(lat1)) * math.cos(math.radians(lat2))
    return 12742 * math.asin(math.sqrt(math.sin(across / 2) ** 2 + squeeze * math.sin(along / 2) ** 2))


@rb.udf
def logistic(x: float) -> float:
    return 1 / (1 + math.exp(-x))


@rb.udf
def line(x: float) -> float:
    return 2 * x + 1


@rb.udf
def clipped(x: int) -> int:
    return max(min(3 * x, 100), -100)


@rb.udf(volatile=True)
def dithered(x: float) -> float:
    return x + np.random.random()


@rb.aggregate
class variance:
    n: int = 0
    mean: float = 0.0
    m2: float = 0.0

    def update(self, x: float) -> None:
        self.n += 1
        change = x - self.mean
        self.mean += change / self.n
        self.m2 += change * (x - self.mean)

    def combine(self, other: Any) -> None:
        n, change = self.n + other.n, other.mean - self.mean
        self.m2 += other.m2 + change * change * self.n * other.n / n
        self.mean += change * other.n / n
        self.n = n

    def finalize(self) -> float:
        return self.m2 / self.n


@rb.aggregate
def middle(x: list[float]) -> float:
    return np.median(x)


def _plan(columns: list[np.ndarray], select: str) -> str:
    """Each column is a stream of its own, so that reading one is a plain copy."""
    lines = ["DEFAULT VOLATILE"]
    for i, column in enumerate(columns):
        column.tofile(f"{i}.bin")
        type_ = "DOUBLE" if column.dtype.kind == "f" else "INTEGER"
        lines.append(f"DECLARE x{i} {type_} STREAM s{i}, 1 BINFILE '{i}.bin'")
    return "\n".join([*lines, select])


def _run(engine: rdb.Engine, rql: str, slots: int) -> rdb.Engine:
    engine.compile(rql)
    engine.run(slots)
    return engine


def _first_records(engine: rdb.Engine, rql: str, slots: int) -> np.ndarray:
    return _run(engine, f"{rql} PERSISTENT", slots).to_numpy("out").ravel()


def scalars(scale: float) -> Iterator[Line]:
    """Storage is set aside by taking off the time of a plan that only reads the same sources."""
    slots = scaled(SLOTS, scale)
    floats = list(np.random.default_rng(1).uniform(-80, 80, (4, slots)))
    softplus = rb.udf(rb.cpp("double softplus(double x) { return std::log1p(std::exp(x)); }").softplus)
    cases = [(distance, floats), *((each, floats[:1]) for each in (logistic, softplus, line, dithered))]
    with workspace(), rdb.Engine() as engine:
        for function, columns in [*cases, (clipped, [floats[0].astype(np.int32)])]:
            rb.register(engine, function)
            fields = ", ".join(f"s{i}.x{i}" for i in range(len(columns)))
            rest = "STREAM out FROM " + "+".join(f"s{i}" for i in range(len(columns)))
            calling, reading = (
                _plan(columns, f"SELECT {each} {rest}") for each in (f"{function.name}({fields})", fields)
            )
            if function is not dithered:
                answers = _first_records(engine, calling, CHECKED_SLOTS)
                check_agreement({"plan": answers, "arrays": function(*columns)[: len(answers)]}, tolerance=0)
            times = race(
                {
                    "calling": Contender(partial(_run, engine, calling, slots), slots, checked=False),
                    "reading": Contender(partial(_run, engine, reading, slots), slots, checked=False),
                    "over arrays": Contender(partial(function, *columns), slots, checked=False),
                }
            )
            shown = {
                "in a plan, less reading": times["calling"] - times["reading"],
                "over arrays": times["over arrays"],
                "in a plan, with reading": times["calling"],
            }
            yield from comparison(
                f"`{function.name}`, {slots:,} rows", shown, "ns/row", {"over arrays": GOAL}
            )


def aggregates(scale: float) -> Iterator[Line]:
    import pandas as pd

    slots = scaled(SLOTS // 4, scale)
    values = np.random.default_rng(2).normal(0, 1, slots)
    with workspace(), rdb.Engine() as engine:
        rb.register(engine, variance, middle)
        for aggregate, width in ((variance, 30), (variance, 3000), (middle, 31)):
            rolling = pd.Series(values).rolling(width)
            rival = partial(rolling.var, ddof=0) if aggregate is variance else rolling.median
            rql = _plan([values], f"SELECT {aggregate.name}(x0 : {width}) STREAM out FROM s0")
            answers = _first_records(engine, rql, CHECKED_SLOTS)
            check_agreement({"plan": answers, "pandas": rival().to_numpy()[width - 1 :][: len(answers)]})
            contenders = {
                "in a plan": Contender(partial(_run, engine, rql, slots), slots, checked=False),
                "pandas' own `rolling`": Contender(rival, slots, checked=False),
            }
            yield from comparison(
                f"`{aggregate.name}(x : {width})`, {slots:,} rows", race(contenders), "ns/row", {}
            )
