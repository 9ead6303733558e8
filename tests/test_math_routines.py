"""The guarantees of docs/math.md, checked on the entry points of each vector width."""

import ctypes
import itertools
import math
import random
import sys
from fractions import Fraction
from math import e, inf, nan, pi

import numpy as np
import pytest

from rabbet._core import MATH_BUNDLE_REGISTERS, math_routines

ODD = ["sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh", "cbrt", "erf"]
EVEN = ["cos", "cosh"]
ASYMMETRIC = ["acos", "acosh", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erfc"]
BINARY = ["atan2", "pow", "hypot"]
NAMES = ODD + EVEN + ASYMMETRIC + BINARY

SMALLEST = math.ulp(0.0)
EXTREMES = [0.0, SMALLEST, sys.float_info.min, 0.5, 1.0, 2.0, 3.0, 1e22, 1e300, sys.float_info.max, inf]
EXTREMES += [-x for x in EXTREMES] + [nan]


def load(name, lanes, entry="single"):
    [(arity, exact, single)] = [row[1:4] for row in math_routines(lanes) if row[0] == name]
    signature = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * arity)
    return signature(exact if entry == "exact" else single)


def load_vectorized(name, lanes):
    if not any(row[0] == name and row[4] for row in math_routines(lanes)):
        pytest.skip("scalar libm does not promise this")
    return load(name, lanes)


@pytest.fixture(params=[8, 4, 1])
def lanes(request):
    if request.param > 1 and not any(vector for *_, vector in math_routines(request.param)):
        pytest.skip(f"no vectors of {request.param} doubles on this machine")
    return request.param


def same(a, b):
    """Equal bits, with all NaNs alike."""
    return a.hex() == b.hex()


def around(x, steps=20):
    return [x + step * math.ulp(x) for step in range(-steps, steps + 1)]


def samples(count):
    """Numbers of both signs: everyday ones, and ones of every magnitude."""
    rng = random.Random(1)
    magnitudes = [
        *(rng.uniform(0, high) for high in (1, 10, 800) for _ in range(count)),
        *(2 ** rng.uniform(-reach, min(reach, 1023)) for reach in (60, 1074) for _ in range(count)),
    ]
    return [rng.choice((x, -x)) for x in magnitudes]


def arguments(name):
    values = samples(400)
    if name not in BINARY:
        thresholds = [1, 19.1, 26.5, 27.3, 707, 709.782712893384, 710.4758600739439, 745.1332191019412]
        thresholds += [1020, 1024, 1075, 2.0**40, sys.float_info.min]
        near = [sign * x for threshold in thresholds for x in around(threshold, 3) for sign in (1, -1)]
        return [(x,) for x in values + EXTREMES + near]
    shuffled = random.Random(2).sample(values, len(values))
    whole = [(x, float(n)) for x, n in zip(values, itertools.cycle(range(-99, 100)))]
    return [*zip(values, shuffled, strict=True), *whole, *itertools.product(EXTREMES, repeat=2)]


def test_every_function_is_listed(lanes):
    table = math_routines(lanes)
    assert {name: arity for name, arity, *_ in table} == {
        name: 1 + (name in BINARY) for name in [*NAMES, "gamma", "lgamma"]
    }
    for _, _, exact, single, vector, bundle in table:
        assert bool(vector) == bool(bundle) == (single != exact)
        assert lanes > 1 or not vector


@pytest.mark.parametrize("name", NAMES)
def test_every_lane_of_a_bundle_has_the_bits_of_a_single_call(name, lanes):
    single = load_vectorized(name, lanes)
    [(arity, address)] = [(row[1], row[5]) for row in math_routines(lanes) if row[0] == name]
    bundle = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * (1 + arity))(address)
    width = lanes * MATH_BUNDLE_REGISTERS
    room = np.empty((1 + arity) * width + lanes)
    start = -room.ctypes.data // 8 % lanes  # aligned as a vector
    slots = room[start : start + (1 + arity) * width].reshape(-1, width)
    ordered = arguments(name)  # whole bundles of everyday numbers come first
    for rows in (ordered, random.Random(2).sample(ordered, len(ordered))):
        for first in range(0, len(rows), width):
            batch = (rows[first : first + width] * width)[:width]
            slots[1:] = np.transpose(batch)
            bundle(*(slot.ctypes.data for slot in slots))
            assert [x.hex() for x in slots[0].tolist()] == [single(*args).hex() for args in batch]


@pytest.mark.parametrize("name", NAMES)
def test_exact_has_the_bits_of_the_math_module(name):
    exact = load(name, 1, "exact")
    for args in arguments(name):
        try:
            expected = getattr(math, name)(*args)
        except ValueError, OverflowError:
            assert not math.isfinite(exact(*args)), args
        else:
            # CPython's hypot changes between versions where the result is subnormal.
            subnormal_hypot = name == "hypot" and expected < sys.float_info.min
            assert same(exact(*args), expected) or subnormal_hypot, args


@pytest.mark.parametrize("name", NAMES)
def test_close_to_exact_with_the_same_zeros_infinities_and_nans(name, lanes):
    single, exact = load(name, lanes), load(name, lanes, "exact")
    for args in arguments(name):
        actual, expected = single(*args), exact(*args)
        if expected == 0 or not math.isfinite(expected):
            assert same(actual, expected), args
        else:
            assert abs(actual - expected) <= 5 * math.ulp(expected), args


def exact_powers():
    """Every (x, y, x**y) over some odd bases whose result a double holds, fractional y included."""
    for base in [*range(3, 100, 2), 999, 9741, 208063, 94906265]:
        powers = list(itertools.takewhile(lambda p: p < 2**53, (base**n for n in itertools.count())))
        for root, (n, power) in itertools.product((1, 2, 4, 8, 16, 32), enumerate(powers)):
            if root < len(powers):
                yield powers[root], n / root, power
                yield powers[root] / 2**root, n / root, power / 2**n
            yield -base, n, (-base) ** n


def triples():
    rng = random.Random(3)
    large = [(rng.randrange(2**25, 2**26), rng.randrange(2**25)) for _ in range(1000)]
    for m, n in [*itertools.combinations(range(40, 0, -1), 2), *large]:
        for scale in (1, 2.0**-1000, 2.0**900):
            yield (m * m - n * n) * scale, 2 * m * n * scale, (m * m + n * n) * scale


def axes_and_diagonals():
    for x, sign in itertools.product([abs(x) for x in samples(100)], (1.0, -1.0)):
        yield from [(sign * 0, x, sign * 0), (sign * 0, -x, sign * pi), (sign * x, 0, sign * pi / 2)]
        yield from [(sign * x, x, sign * pi / 4), (sign * x, -x, sign * 3 * pi / 4)]


# The arguments, then the result.
EXACT_RESULTS = {
    "sin": [(pi / 2, 1), (3 * pi / 2, -1)],
    "cos": [(0, 1), (pi, -1), (2 * pi, 1), (1e-9, 1)],
    "asin": [(1, pi / 2), (-1, -pi / 2)],
    "acos": [(1, 0), (0, pi / 2), (-0.0, pi / 2), (-1, pi)],
    "atan": [(1, pi / 4), (-1, -pi / 4), (1e300, pi / 2), (inf, pi / 2), (-inf, -pi / 2)],
    "cosh": [(0, 1)],
    "tanh": [(20, 1), (-1e9, -1), (inf, 1)],
    "acosh": [(1, 0)],
    "exp": [(0, 1), (1e-20, 1), (-1e-20, 1), (1, e)],
    "exp2": [(k, 2.0**k) for k in range(-1074, 1024)],
    "expm1": [(-40, -1), (-1e9, -1)],
    "log": [(1, 0), (e, 1)],
    "log2": [(2.0**k, k) for k in range(-1074, 1024)],
    "log10": [(float(f"1e{k}"), k) for k in range(-307, 309)],
    "erf": [(6, 1), (-30, -1)],
    "erfc": [(0, 1), (-6, 2), (30, 0)],
    "atan2": list(axes_and_diagonals()),
    "hypot": [*triples(), *((x, 0, abs(x)) for x in samples(100))],
    "pow": [
        *exact_powers(),
        *((2, k, 2.0**k) for k in range(-1074, 1024)),
        *((10, k, float(Fraction(10) ** k)) for k in range(-22, 23)),
        *((x, 1, x) for x in samples(100)),
        *((x, 0, 1) for x in EXTREMES),
        *((1, y, 1) for y in EXTREMES),
        *((k * k, 0.5, k) for k in range(0, 94906265, 99991)),
    ],
}


@pytest.mark.parametrize("name", EXACT_RESULTS)
def test_exact_results(name, lanes):
    function = load(name, lanes)
    for *args, expected in EXACT_RESULTS[name]:
        assert same(function(*args), float(expected)), args


def test_cube_roots_of_cubes(lanes):
    cbrt = load_vectorized("cbrt", lanes)
    for k in [*range(-2000, 2000), *range(2000, 208064, 97)]:
        assert cbrt(k**3) == k


def test_squares_and_square_roots_match_the_operators(lanes):
    power = load_vectorized("pow", lanes)
    for x in samples(400):
        assert power(abs(x), 0.5) == math.sqrt(abs(x)), x
        assert power(x, 2) == x * x or not 1e-130 < abs(x) < 1e130, x


@pytest.mark.parametrize(("name", "base"), [("log2", 2), ("log10", 10)])
def test_digit_counts_match_the_math_module(name, base, lanes):
    log = load(name, lanes)
    for k in range(1, 64):
        for x in [base**k - 1, base**k + 1, *around(float(base**k), 50)]:
            expected = getattr(math, name)(float(x))
            assert (math.floor(log(x)), math.ceil(log(x))) == (math.floor(expected), math.ceil(expected)), x


def test_powers_of_ten_match_the_literal_or_the_math_module(lanes):
    power = load("pow", lanes)
    for k in range(-323, 309):
        assert power(10, k) in (float(f"1e{k}"), math.pow(10, k)), k


@pytest.mark.parametrize("name", [*sorted(set(ODD) - {"cbrt", "erf"}), "expm1", "log1p"])
def test_tiny_arguments_come_back_unchanged(name, lanes):
    function = load(name, lanes)
    limit = 2.0**-28 if name in ODD else 2.0**-55
    for x in [0.0, -0.0, SMALLEST, *(x for x in samples(1000) if abs(x) < limit)]:
        if same(getattr(math, name)(x), x):
            assert same(function(x), x)


@pytest.mark.parametrize("name", ODD + EVEN)
def test_symmetry(name, lanes):
    function = load(name, lanes)
    for x in samples(400):
        assert same(function(-x), -function(x) if name in ODD else function(x)), x


BOUNDS = {
    "sin": (-1, 1),
    "cos": (-1, 1),
    "tanh": (-1, 1),
    "erf": (-1, 1),
    "erfc": (0, 2),
    "cosh": (1, inf),
    "expm1": (-1, inf),
    "asin": (-pi / 2, pi / 2),
    "atan": (-pi / 2, pi / 2),
    "acos": (0, pi),
}


@pytest.mark.parametrize("name", BOUNDS)
def test_bounds(name, lanes):
    function = load(name, lanes)
    low, high = BOUNDS[name]
    peaks = [k * pi / 2 + step * 1e-9 for k in range(20) for step in range(-40, 41)]
    plateaus = [x / 50 for x in range(2000)] + [1.01**k for k in range(3400, 4000)]
    for x in [*peaks, *plateaus, *around(1.0), *samples(200)]:
        for y in (function(x), function(-x)):
            assert low <= y <= high or (name in ("asin", "acos") and abs(x) > 1), x


def test_bounds_of_two_arguments(lanes):
    atan2, hypot = load("atan2", lanes), load("hypot", lanes)
    for x, y in itertools.product(samples(20), repeat=2):
        assert abs(atan2(y, x)) <= pi
        assert same(atan2(-y, x), -atan2(y, x))
        assert hypot(x, y) == hypot(y, -x) >= max(abs(x), abs(y))
