"""Print the largest error of each math function, in ulp against mpmath: the table in docs/math.md.

python tools/math_error.py [--samples N] [function ...]
"""

import argparse
import ctypes
import math
import random
from collections.abc import Callable, Iterator

import mpmath

from rabbet._core import math_routines

Draw = Callable[[random.Random], float]


def uniform(low: float, high: float) -> Draw:
    return lambda rng: rng.uniform(low, high)


def binades(low: int, high: int, *, signed: bool = True, offset: float = 0) -> Draw:
    """Magnitudes from 2**low to 2**high, each binade equally likely."""
    signs = (1, -1) if signed else (1,)
    return lambda rng: offset + rng.choice(signs) * math.ldexp(rng.uniform(1, 2), rng.randrange(low, high))


def whole(low: int, high: int) -> Draw:
    return lambda rng: float(rng.randint(low, high))


def right_angles(rng: random.Random) -> float:
    """Next to the zeros and poles of the trigonometric functions."""
    return round(2 ** rng.uniform(0, 40)) * math.pi / 2


ANY = binades(-1074, 1024)
POSITIVE = binades(-1074, 1024, signed=False)
NEAR_ZERO = binades(-60, 0)
BELOW_ONE = binades(-53, -1, signed=False, offset=-1)
ANGLES = [uniform(-7, 7), binades(-30, 41), right_angles, ANY]
UNIT = [uniform(-1, 1), uniform(0.4, 0.6), NEAR_ZERO, BELOW_ONE]
REALS = [uniform(-1, 1), uniform(-20, 20), binades(-60, 60), ANY]
EXPONENTS = [uniform(-1, 1), uniform(-20, 20), NEAR_ZERO, uniform(-1075, 1024)]
LOGARITHMS = [uniform(0.5, 2), uniform(0, 1000), binades(-52, -1, offset=1), POSITIVE]
POINTS = [(draw, draw) for draw in REALS]

# Typical ranges first, then wide ones. A pair draws two arguments.
RANGES: dict[str, list[Draw] | list[tuple[Draw, Draw]]] = {
    **dict.fromkeys(["sin", "cos", "tan"], ANGLES),
    **dict.fromkeys(["asin", "acos", "atanh"], UNIT),
    **dict.fromkeys(["atan", "tanh", "asinh", "cbrt", "erf"], REALS),
    **dict.fromkeys(["sinh", "cosh", "exp", "exp2", "expm1"], EXPONENTS),
    **dict.fromkeys(["log", "log2", "log10"], LOGARITHMS),
    **dict.fromkeys(["atan2", "hypot"], POINTS),
    "acosh": [uniform(1, 2), uniform(1, 1000), binades(-52, 0, signed=False, offset=1), POSITIVE],
    "log1p": [uniform(-1, 1), uniform(0, 1000), NEAR_ZERO, POSITIVE],
    "erfc": [uniform(-1, 1), uniform(-6, 6), NEAR_ZERO, uniform(0, 28)],
    "pow": [
        (uniform(0, 100), uniform(-5, 5)),
        (uniform(-10, 10), whole(-100, 100)),
        (uniform(0.5, 2), uniform(-2000, 2000)),
        (POSITIVE, uniform(-1, 1)),
    ],
}

REFERENCES = {
    "exp2": lambda x: mpmath.power(2, x),
    "log2": lambda x: mpmath.log(x, 2),
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "pow": mpmath.power,
}
WIDTHS = {"AVX-512": 8, "AVX2": 4, "scalar": 1}


def arguments(name: str, samples: int) -> Iterator[list[float]]:
    rng = random.Random(name)
    for draws in RANGES[name]:
        for _ in range(samples):
            yield [draw(rng) for draw in draws] if isinstance(draws, tuple) else [draws(rng)]


def implementations(name: str) -> dict[str, Callable[..., float]]:
    """The function at each width that this machine has. `single` has the bits of the vector routine."""
    found: dict[str, Callable[..., float]] = {}
    for label, lanes in WIDTHS.items():
        [(_, arity, _, single, vector, _)] = [row for row in math_routines(lanes) if row[0] == name]
        if vector or lanes == 1:
            found[label] = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * arity)(single)
    return found


def largest_errors(name: str, samples: int) -> dict[str, float]:
    functions = implementations(name)
    reference = REFERENCES.get(name) or getattr(mpmath, name)
    largest = dict.fromkeys(functions, 0.0)
    for args in arguments(name, samples):
        if not math.isfinite(functions["scalar"](*args)):
            continue
        truth = reference(*map(mpmath.mpf, args))
        ulp = math.ulp(float(truth))
        for label, function in functions.items():
            error = float(abs(function(*args) - truth) / ulp)
            largest[label] = max(largest[label], math.inf if math.isnan(error) else error)
    return largest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=10_000, help="for each of a function's four ranges")
    parser.add_argument("functions", nargs="*", default=[row[0] for row in math_routines(1)])
    options = parser.parse_args()
    if unknown := set(options.functions) - set(RANGES):
        parser.error(f"no function named {', '.join(sorted(unknown))}; there are {', '.join(RANGES)}")

    mpmath.mp.prec = 100
    print("| function |", " | ".join(WIDTHS), "|")
    print("|---|" + "---:|" * len(WIDTHS))
    for name in options.functions:
        errors = largest_errors(name, options.samples)
        cells = [f"{errors[label]:.2f}" if label in errors else "-" for label in WIDTHS]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
