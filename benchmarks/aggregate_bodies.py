"""The aggregates and the generator that are raced, as plain Python which every contender compiles."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


def median(x: list[float]) -> float:
    return np.median(x)


class Variance:
    n: int = 0
    mean: float = 0.0
    m2: float = 0.0

    def update(self, x: float) -> None:
        self.n += 1
        step = x - self.mean
        self.mean += step / self.n
        self.m2 += step * (x - self.mean)

    def combine(self, other) -> None:
        if other.n:
            n, step = self.n + other.n, other.mean - self.mean
            self.m2 += other.m2 + step * step * self.n * other.n / n
            self.mean += step * other.n / n
            self.n = n

    def finalize(self) -> float:
        return self.m2 / self.n


def rate_of_return(years: list[float], amount: list[float]) -> float:
    """Newton's method on log(1 + rate)."""
    growth = 0.0
    for _ in range(100):
        worth = slope = 0.0
        for i in range(len(years)):
            value = amount[i] * math.exp(-growth * years[i])
            worth += value
            slope += value * years[i]
        growth += worth / slope
        if abs(worth / slope) < 1e-10:
            break
    return math.expm1(growth)


class Reading(NamedTuple):
    step: int
    level: float


def logistic_map(count: int) -> Iterator[Reading]:
    level = 0.5
    for step in range(count):
        level = 3.9 * level * (1 - level)
        yield step, level
