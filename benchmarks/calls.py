"""One call at a time, from Python and from an @njit loop, against the same body under plain @njit."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import starmap
from typing import Any

import numba

import rabbet as rb
from benchmarks import bodies
from benchmarks.numeric import columns
from benchmarks.race import Contender, race, scaled
from benchmarks.report import Line, comparison

PYTHON_CALLS = 100_000
JITTED_CALLS = 2_000_000
BODIES = {"haversine": bodies.haversine, "integer arithmetic": bodies.order_total}


def _python_loop(function: Callable[..., Any], rows: list[tuple[Any, ...]]) -> Any:
    return sum(starmap(function, rows))


def _jitted_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    @numba.njit
    def loop(a, b, c, d):
        total = 0
        for i in range(len(a)):
            total += function(a[i], b[i], c[i], d[i])
        return total

    return loop


def run(scale: float) -> Iterator[Line]:
    for title, body in BODIES.items():
        functions = {"rabbet": rb.udf(body), "@njit": numba.njit(body)}

        calls = scaled(PYTHON_CALLS, scale)
        rows = list(zip(*(column.tolist() for column in columns(body, calls).values()), strict=True))
        times = race(
            {name: Contender(partial(_python_loop, f, rows), calls) for name, f in functions.items()}
        )
        yield from comparison(f"{title}, called from Python", times, "ns/call", {})

        calls = scaled(JITTED_CALLS, scale)
        arrays = columns(body, calls).values()
        times = race(
            {name: Contender(partial(_jitted_loop(f), *arrays), calls) for name, f in functions.items()}
        )
        yield from comparison(f"{title}, called in an @njit loop", times, "ns/call", {})
