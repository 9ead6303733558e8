"""Functions that several test files register, so that each compiles once; and ways to run a plan."""

import math
import random
from pathlib import Path

import numpy as np

import rabbet as rb


@rb.udf
def wave(x: float, scale: float = 1.0) -> float:
    return math.sin(x) * scale


@rb.udf
def share(total: int, parts: int) -> int:
    return total // parts


@rb.udf
def label(text: str, times: int | None) -> str | None:
    return None if text == "none" else text * (1 if times is None else times)


@rb.aggregate
class digest:
    """Its result depends on every value, and on their order."""

    value: int = 0
    power: int = 1

    def update(self, x: int, offset: int = 0) -> None:
        if x == 666:
            raise ValueError("not that one")
        self.value = (self.value * 31 + x + offset) % 1_000_003
        self.power = self.power * 31 % 1_000_003

    def combine(self, other) -> None:
        self.value = (self.value * other.power + other.value) % 1_000_003
        self.power = self.power * other.power % 1_000_003

    def finalize(self) -> int:
        return self.value


def digest_of(values, offset=0):
    result = 0
    for value in values:
        result = result if value is None else (result * 31 + value + offset) % 1_000_003
    return result


def source(name, values, type_="INTEGER", interval="1"):
    """A stream with one field, which has the stream's name in lower case."""
    Path(f"{name}.txt").write_text(" ".join("NULL" if value is None else str(value) for value in values))
    return f"DECLARE {name.lower()} {type_} STREAM {name}, {interval} TEXTFILE '{name}.txt'\n"


def numbers(count, nulls=0.0, seed=1):
    generator = np.random.default_rng(seed)
    values = generator.integers(0, 500, count).tolist()
    return [None if generator.random() < nulls else value for value in values]


def records(engine, stream="out"):
    return [record[0] if len(record) == 1 else tuple(record) for record in engine.rows(stream)]


def run_in_pieces(engine, seed=0):
    generator = random.Random(seed)
    while engine.run(generator.choice([1, 1, 2, 3, 50, 700])):
        pass


def out(engine, rql):
    """The records of `out`, which must not depend on how the run is cut."""
    engine.compile(rql)
    run_in_pieces(engine)
    in_pieces = records(engine)
    engine.compile(rql)
    engine.run()
    assert records(engine) == in_pieces
    return in_pieces
