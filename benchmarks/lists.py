"""Functions over lists of 64 floats inside DuckDB."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from benchmarks.queries import Case, compare
from benchmarks.race import scaled
from benchmarks.report import Line

ROWS = 250_000
LENGTH = 64
TARGETS = {"Python UDF": 10, "Arrow UDF": 2}


def cosine(xs: list[float], ys: list[float]) -> float:
    product = xx = yy = 0.0
    for i in range(len(xs)):
        product += xs[i] * ys[i]
        xx += xs[i] * xs[i]
        yy += ys[i] * ys[i]
    return product / math.sqrt(xx * yy)


def max_drawdown(prices: list[float]) -> float:
    peak, deepest = prices[0], 0.0
    for price in prices:
        peak = max(peak, price)
        deepest = max(deepest, peak - price)
    return deepest


def _matrix(lists: pa.ChunkedArray) -> np.ndarray:
    """The lists as rows, without a copy. Only the Arrow UDFs rely on the lists' equal lengths."""
    (chunk,) = lists.chunks
    return chunk.flatten().to_numpy().reshape(-1, LENGTH)


def _cosine_arrow(xs, ys):
    a, b = _matrix(xs), _matrix(ys)
    return pa.array(np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b)))


def _max_drawdown_arrow(prices):
    matrix = _matrix(prices)
    return pa.array((np.maximum.accumulate(matrix, axis=1) - matrix).max(axis=1))


CASES = [
    Case(
        f"cosine similarity, lists of {LENGTH}",
        cosine,
        TARGETS,
        sql="list_cosine_similarity(xs, ys)",
        arrow={"Arrow UDF": _cosine_arrow},
    ),
    Case(
        f"maximum drawdown, lists of {LENGTH}",
        max_drawdown,
        TARGETS,
        arrow={"Arrow UDF": _max_drawdown_arrow},
    ),
]


def run(scale: float) -> Iterator[Line]:
    rows = scaled(ROWS, scale)
    random = np.random.default_rng(0)
    offsets = np.arange(rows + 1) * LENGTH
    columns = {
        name: pa.ListArray.from_arrays(offsets, random.uniform(50, 150, rows * LENGTH))
        for name in ("xs", "ys", "prices")
    }
    for case in CASES:
        yield from compare(case, columns)
