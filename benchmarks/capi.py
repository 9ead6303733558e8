"""The cost of one call of DuckDB's C API, from Python and from a jitted loop."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from numba import njit

from benchmarks.race import Contender, race, scaled
from benchmarks.report import Line, comparison


def _loop(bindings: ModuleType) -> Callable[[int, int], int]:
    get_interval = bindings.duckdb_get_interval

    def days(value: int, count: int) -> int:
        total = 0
        for _ in range(count):
            total += get_interval(value)[1]
        return total

    return days


def calls(scale: float) -> Iterator[Line]:
    modules = {"rabbet": import_module("rabbet.capi")}
    if find_spec("numbduck"):
        modules["numbduck"] = import_module("numbduck.ducklib")
    value = modules["rabbet"].duckdb_create_interval((1, 2, 3))
    count = scaled(500_000, scale)
    for caller, prepare in ("Python", _loop), ("@njit", lambda module: njit(_loop(module))):
        loops = {name: partial(prepare(module), value, count) for name, module in modules.items()}
        times = race({name: Contender(loop, count) for name, loop in loops.items()})
        yield from comparison(f"duckdb_get_interval, called from {caller}", times, "ns", {})
