"""The loops that rabbet and cppyy both run, for a namespace `lib` that holds cases.hpp.

The jitted ones follow the paper by Kundu, Vassilev and Lavrijsen: a call for each element of a 100x100 array.
"""

import time
from pathlib import Path

import numba
import numpy as np

FOLDER = Path(__file__).parent
GRID = np.random.default_rng(6).random((100, 100))
ROUNDS = 200
PYTHON_CALLS = 100_000


def jitted(lib):
    """By name, each loop and its arguments."""
    current_level, bent, shifted = lib.current_level, lib.bent, lib.shifted

    def no_arguments(grid):
        total = 0.0
        for i in range(grid.shape[0]):
            for j in range(grid.shape[1]):
                total += current_level() * grid[i, j]
        return total

    def overloaded(grid):
        total = 0.0
        for i in range(grid.shape[0]):
            for j in range(grid.shape[1]):
                total += bent(grid[i, j])
        return total

    def templated(grid):
        total = 0.0
        for i in range(grid.shape[0]):
            for j in range(grid.shape[1]):
                total += shifted(grid[i, j])
        return total

    def data_member(grid, gain):
        total = 0.0
        for i in range(grid.shape[0]):
            for j in range(grid.shape[1]):
                total += gain.factor * grid[i, j]
        return total

    def method(grid, gain):
        total = 0.0
        for i in range(grid.shape[0]):
            for j in range(grid.shape[1]):
                total += gain.apply(grid[i, j])
        return total

    gain = lib.Gain(1.5)
    loops = dict.fromkeys((no_arguments, overloaded, templated), (GRID,))
    loops |= dict.fromkeys((data_member, method), (GRID, gain))
    return {loop.__name__: (numba.njit(loop), arguments) for loop, arguments in loops.items()}


def repeated(loop, arguments):
    for _ in range(ROUNDS - 1):
        loop(*arguments)
    return loop(*arguments)


def seconds_to_compile(loop, arguments):
    start = time.perf_counter()
    loop(*arguments)
    return time.perf_counter() - start


def interpreted(lib):
    """By name, a function that makes PYTHON_CALLS calls from plain Python."""
    current_level, bent, shifted, make = lib.current_level, lib.bent, lib.shifted, lib.Gain
    gain, numbers = make(1.5), np.linspace(0, 1, PYTHON_CALLS).tolist()
    return {
        "no_arguments": lambda: sum([current_level() for _ in numbers]),
        "overloaded": lambda: sum([bent(x) for x in numbers]),
        "templated": lambda: sum([shifted(x) for x in numbers]),
        "data_member": lambda: sum([gain.factor for _ in numbers]),
        "method": lambda: sum([gain.apply(x) for x in numbers]),
        "constructor": lambda: sum([make(x) is not None for x in numbers]),
        "through_namespace": lambda: sum([lib.bent(x) for x in numbers]),
    }
