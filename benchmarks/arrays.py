"""A function over NumPy arrays, against numba.vectorize."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numba
import numpy as np

import rabbet as rb
from benchmarks import bodies
from benchmarks.numeric import columns
from benchmarks.race import Contender, race, scaled
from benchmarks.report import Line, comparison

ELEMENTS = 2_000_000
TARGETS = {"numba.vectorize": 2}


def _repeat(function: Callable[..., Any], arguments: Sequence[np.ndarray], calls: int) -> np.ndarray:
    for _ in range(calls - 1):
        function(*arguments)
    return function(*arguments)


def _contenders(body: Callable[..., float], kind: type) -> dict[str, Callable[..., Any]]:
    arity, element = body.__code__.co_argcount, numba.from_dtype(np.dtype(kind))
    return {
        "rabbet": rb.udf(body, signatures=[((kind,) * arity, kind)]),
        # The bare ufunc, which skips the dispatch of Numba's wrapper.
        "numba.vectorize": numba.vectorize([element(*[element] * arity)])(body).ufunc,
    }


def run(scale: float) -> Iterator[Line]:
    elements = scaled(ELEMENTS, scale)
    side = math.isqrt(elements)
    haversine, wave = _contenders(bodies.haversine, float), _contenders(bodies.damped_wave, np.float32)
    lat1, lon1, lat2, lon2 = points = list(columns(bodies.haversine, elements).values())
    singles = [column.astype(np.float32) for column in columns(bodies.damped_wave, elements).values()]
    outer = [lat1[:side, None], lon1[:side, None], lat2[:side], lon2[:side]]
    cases = [
        ("haversine over arrays", haversine, points, TARGETS),
        ("haversine over small arrays", haversine, [column[:1000] for column in points], TARGETS),
        ("haversine over tiny arrays", haversine, [column[:10] for column in points], TARGETS),
        ("haversine over strided arrays", haversine, list(np.column_stack(points).T), TARGETS),
        ("haversine, a column broadcast with a row", haversine, outer, TARGETS),
        ("damped wave over float32 arrays", wave, singles, TARGETS),
    ]
    for title, functions, arguments, targets in cases:
        size = np.broadcast(*arguments).size
        calls = max(1, elements // 10 // size)
        contenders = {
            name: Contender(partial(_repeat, function, arguments, calls), size * calls)
            for name, function in functions.items()
        }
        times = race(contenders, tolerance=1e-4 if arguments[0].dtype == np.float32 else 1e-9)
        yield from comparison(f"{title}, {size:,} elements", times, "ns/element", targets)
