"""round(x, digits) gives the bits that Python gives."""

import itertools
import math

import numpy as np
import pytest
from differential import check_bodies, define, is_vectorized, outcome

import rabbet as rb

EDGES = [0.0, 5e-324, 2.5e-323, 1e-310, 0.5, 2.675, 2.0**53, 5e22, 5e23, 1.7e308, math.inf, math.nan]


def near_ties(digits):
    """Numbers halfway between two results, their neighbours, and some of each size."""
    random = np.random.default_rng(digits % 1000)
    wholes = [*range(30), *(int(2**size) for size in random.uniform(5, 56, 150))]
    ties = np.array([float(f"{whole}5e{-digits - 1}") for whole in wholes])
    sizes = [
        EDGES,
        ties,
        np.nextafter(ties, 0),
        np.nextafter(ties, math.inf),
        10 ** random.uniform(-323, 308, 40),
    ]
    return [sign * size for size in np.concatenate(sizes).tolist() for sign in (1, -1)]


def check(function, digits):
    for x in near_ties(digits):
        assert repr(outcome(function, x, digits)) == repr(outcome(round, x, digits)), (x, digits)


@pytest.mark.parametrize("digits", [-23, -22, -2, 0, 2, 5, 15, 23])
def test_constant_digits(digits):
    function = rb.udf(define("(x: float, n: int) -> float", f"round(x, {digits})"))
    assert (": vectorized" in function.explain()) == (abs(digits) <= 22)
    check(function, digits)
    xs = near_ties(digits) + [n / scale for n in range(-3000, 3000) for scale in (1e3, 1e6)]
    assert repr(function(np.array(xs), 0).tolist()) == repr([round(x, digits) for x in xs])


def test_digits_known_only_at_run_time():
    function = rb.udf(define("(x: float, n: int) -> float", "round(x, n)"))
    for digits in [*range(-30, 31), -309, -308, -307, -100, 100, 308, 322, 323, 324, -(2**63), 2**63 - 1]:
        check(function, digits)
    assert outcome(function, 1.7e308, -308) is OverflowError


def test_integers_stay_exact():
    sizes = [0, 5, 15, 25, 149, 151, 250, 2**60 + 1, 5 * 10**18, 5 * 10**18 + 1, 2**63 - 4, 2**63 - 1]
    values = [*sizes, *(-size for size in sizes), -(2**63)]
    rows = list(itertools.product(values, [3, 0, -1, -2, -17, -18, -19, -20, -400]))
    check_bodies("x: int, n: int", "int", ["round(x, n)", "round(x, -2)", "round(x > 0, ndigits=n)"], rows)


def test_other_types():
    unsigned = rb.udf(define("(x: np.uint64, n: np.int8) -> np.uint64", "round(x, n)"))
    assert [unsigned(2**64 - 2, -1), unsigned(15 * 10**18 - 1, -19)] == [2**64 - 6, 10**19]
    assert outcome(unsigned, 2**64 - 1, -1) is OverflowError
    single = rb.udf(define("(x: np.float32, n: np.uint64) -> np.float32", "round(x, n)"))
    assert [single(0.35, 1), single(0.35, 2**64 - 1)] == [np.float32(0.3), np.float32(0.35)]
    assert is_vectorized("(x: np.float32) -> np.float32", "round(x, -1)")
