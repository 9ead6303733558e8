"""Functions pickle with all that they use, and compile where they arrive."""

import copy
import pickle
import threading

import cloudpickle
import numba
import pytest

import rabbet as rb

SCALE = 3

NOTEBOOK = """
from __future__ import annotations
import enum, math, pickle, sys
from collections.abc import Iterator
from typing import NamedTuple
import cloudpickle, numba, numpy as np, rabbet as rb

WEIGHTS = np.array([1.0, 10.0])

class Mode(enum.IntEnum):
    double = 2

class TooSmall(ValueError):
    pass

class Pair(NamedTuple):
    i: np.int16
    value: float

@numba.njit
def triangle(n):
    return 0 if n == 0 else n + triangle(n - 1)

@numba.njit("float64(int64)")
def weight(i):
    return WEIGHTS[i % 2]

@rb.udf(name="fact", wrapping=True)
def factorial(n: int) -> int:
    if n < 0:
        raise TooSmall("below zero")
    return 1 if n == 0 else n * factorial(n - 1)

@rb.udf
def mixed(n: int, offset: float = 0.5) -> float:
    return factorial(n) * weight(n) + triangle(n) * Mode.double + math.floor(offset)

@rb.aggregate
class total:
    sum: np.float32 = 0
    def update(self, n: int) -> None:
        self.sum += factorial(n)
    def combine(self, other) -> None:
        self.sum += other.sum
    def finalize(self) -> float:
        return self.sum

@rb.aggregate
def heaviest(ns: list[int]) -> float:
    return max([weight(n) for n in ns])

@rb.table_function
def pairs(count: int) -> Iterator[Pair]:
    for i in range(count):
        yield Pair(i, weight(i))

things = factorial, mixed, total, heaviest, pairs
for dumps in (pickle.dumps, cloudpickle.dumps):
    with open(f"{FOLDER}/{dumps.__module__}.pickle", "wb") as file:
        file.write(dumps(things))
"""


@rb.udf
def scaled(x: int) -> int:
    return x * SCALE


def closure(step):
    @numba.njit
    def callee(x):
        return x + step[0]

    return rb.udf(lambda x: callee(x), name="plus", signatures=[((int,), int)])


def test_what_a_notebook_defines_runs_in_another_process(script, tmp_path):
    script(f"FOLDER = {str(tmp_path)!r}\nexec({NOTEBOOK!r})")
    printed = script(
        f"""
        import glob, pickle
        for path in glob.glob("{tmp_path}/*.pickle"):
            with open(path, "rb") as file:
                factorial, mixed, *others = pickle.load(file)
            con = duckdb.connect()
            rb.register(con, factorial, mixed, *others)
            query = "SELECT fact(21), mixed(3), total(i), heaviest(i), sum(value) FROM pairs(4)"
            print(con.sql(query).fetchall())
            try:
                factorial(-1)
            except ValueError as error:
                print(repr(error))
        """
    )
    assert (
        printed.splitlines()
        == ["[(-4249290049419214848, 72.0, 10.0, 10.0, 22.0)]", "TooSmall('below zero')"] * 2
    )


@pytest.mark.parametrize("dumps", [pickle.dumps, cloudpickle.dumps])
def test_what_can_be_imported_goes_by_name(dumps):
    assert pickle.loads(dumps(scaled)) is scaled


def test_a_module_that_cloudpickle_sends_by_value(request):
    cloudpickle.register_pickle_by_value(request.module)
    try:
        arrived = pickle.loads(cloudpickle.dumps(scaled))
    finally:
        cloudpickle.unregister_pickle_by_value(request.module)
    assert (arrived is scaled, arrived(2)) == (False, 6)


def test_the_same_pickle_gives_one_object_and_changed_values_another():
    step = [1]
    function = closure(step)
    first = pickle.loads(pickle.dumps(function))
    assert pickle.loads(pickle.dumps(function)) is first
    step[0] = 5
    assert (first(1), copy.deepcopy(function)(1)) == (2, 6)


def test_what_cannot_be_pickled_is_named():
    with pytest.raises(pickle.PicklingError, match=r"plus uses something that cannot be pickled: .*lock"):
        pickle.dumps(closure(threading.Lock()))
