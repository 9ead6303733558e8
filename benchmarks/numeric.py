"""Numeric functions inside DuckDB: formulas, branching rules, checked integers, and a second thread."""

import inspect
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np
import pyarrow as pa

import rabbet as rb
from benchmarks import bodies
from benchmarks.queries import Case, call, compare, database, scan, select
from benchmarks.race import race, scaled
from benchmarks.report import Line, comparison

ROWS = 10_000_000
# Every column is uniform over its range, in the type of the range's ends.
RANGES = {
    **dict.fromkeys(("lat1", "lat2"), (-90.0, 90.0)),
    **dict.fromkeys(("lon1", "lon2"), (-180.0, 180.0)),
    **dict.fromkeys(("spot", "strike"), (50.0, 150.0)),
    **dict.fromkeys(("x", "y"), (-10.0, 10.0)),
    **dict.fromkeys(("amount", "distance"), (0.0, 1000.0)),
    **dict.fromkeys(("shipping", "discount"), (0, 2000)),
    "years": (0.1, 5.0),
    "volatility": (0.1, 0.6),
    "exponent": (2.0, 4.0),
    "t": (0.0, 10.0),
    "decay": (0.0, 1.0),
    "frequency": (1.0, 20.0),
    "hour": (0, 24),
    "recent": (0, 12),
    "cents": (1, 100_000),
    "quantity": (1, 100),
}


def columns(body: Callable[..., Any], rows: int) -> dict[str, np.ndarray]:
    """A random column for each of the body's parameters."""
    random = np.random.default_rng(0)
    draw = {float: random.uniform, int: random.integers}
    return {
        name: draw[type(RANGES[name][0])](*RANGES[name], rows) for name in inspect.signature(body).parameters
    }


def _arrow(body: Callable[..., Any]) -> dict[str, Callable[..., pa.Array]]:
    """The body as an Arrow UDF. It runs over whole arrays, with NumPy in the place of `math`."""
    over_arrays = FunctionType(body.__code__, {**body.__globals__, "math": np})

    def function(*arrays):
        return pa.array(over_arrays(*(array.to_numpy() for array in arrays)))

    function.__signature__ = inspect.signature(over_arrays)
    return {"Arrow UDF": function}


def _fraud_score_over_arrays(amount, distance, hour, recent):
    size = (amount > 500) * 15 + (amount > 900) * 25
    night = ((hour < 6) | (hour > 22)) * (10 + (amount > 200) * 15)
    return size + night + np.maximum(((distance > 300) & (recent > 5)) * 30, (recent > 8) * 20)


def _formula(title: str, body: Callable[..., float], sql: str) -> Case:
    return Case(title, body, {"SQL": 5}, sql, _arrow(body))


HAVERSINE = Case(
    "haversine",
    bodies.haversine,
    targets={"numbduck": 4},
    # Of pow(s, 2) and s * s, DuckDB runs the product sooner: it computes the repeated sine once.
    sql="""12742 * asin(sqrt(
        sin(radians(lat2 - lat1) / 2) * sin(radians(lat2 - lat1) / 2)
        + cos(radians(lat1)) * cos(radians(lat2))
        * sin(radians(lon2 - lon1) / 2) * sin(radians(lon2 - lon1) / 2)))""",
    arrow=_arrow(bodies.haversine),
    numbduck=True,
)
_SPREAD = "(volatility * sqrt(years))"
_D = f"((ln(spot / strike) + 0.03 * years) / {_SPREAD} + {_SPREAD} / 2)"
FORMULAS = [
    _formula(
        "bearing (sin, cos, atan2)",
        bodies.bearing,
        """degrees(atan2(
            sin(radians(lon2 - lon1)) * cos(radians(lat2)),
            cos(radians(lat1)) * sin(radians(lat2))
            - sin(radians(lat1)) * cos(radians(lat2)) * cos(radians(lon2 - lon1))))""",
    ),
    _formula(
        "Black-Scholes (log, exp, sqrt)",
        bodies.call_price,
        f"""spot / (1 + exp(-1.702 * {_D}))
            - strike * exp(-0.03 * years) / (1 + exp(-1.702 * ({_D} - {_SPREAD})))""",
    ),
    _formula("softplus (log, exp)", bodies.softplus, "ln(1 + exp(x))"),
    _formula("path loss (pow, hypot)", bodies.path_loss, "pow(sqrt(x * x + y * y), exponent)"),
    _formula("damped wave (exp, cos)", bodies.damped_wave, "exp(-decay * t) * cos(frequency * t)"),
]
FRAUD = Case(
    "fraud rules",
    bodies.fraud_score,
    targets={"numbduck": 1},
    sql="""CASE WHEN amount > 900 THEN 40 WHEN amount > 500 THEN 15 ELSE 0 END
        + CASE WHEN hour < 6 OR hour > 22 THEN if(amount > 200, 25, 10) ELSE 0 END
        + CASE WHEN distance > 300 AND recent > 5 THEN 30 WHEN recent > 8 THEN 20 ELSE 0 END""",
    arrow=_arrow(_fraud_score_over_arrays),
    numbduck=True,
)
FRAUD_WITH_NULLS = replace(
    FRAUD,
    title="fraud rules, 10% NULLs in each column",
    targets={"numbduck": 2},
    sql=f"CASE WHEN amount + distance + hour + recent IS NOT NULL THEN {FRAUD.sql} END",
)
INTEGERS = Case(
    "integer arithmetic (numbduck and Arrow do not check overflow)",
    bodies.order_total,
    targets={},
    sql="cents * quantity + shipping - discount",
    arrow=_arrow(bodies.order_total),
    numbduck=True,
)


def _compare(case: Case, scale: float) -> Iterator[Line]:
    return compare(case, columns(case.body, scaled(ROWS, scale)))


def haversine(scale: float) -> Iterator[Line]:
    yield from _compare(HAVERSINE, scale)


def formulas(scale: float) -> Iterator[Line]:
    for case in FORMULAS:
        yield from _compare(case, scale / 2)


def fraud(scale: float) -> Iterator[Line]:
    data = columns(FRAUD.body, scaled(ROWS, scale))
    yield from compare(FRAUD, data)
    random = np.random.default_rng(1)
    holed = {name: pa.array(values, mask=random.random(len(values)) < 0.1) for name, values in data.items()}
    yield from compare(FRAUD_WITH_NULLS, holed)


def integers(scale: float) -> Iterator[Line]:
    yield from _compare(INTEGERS, scale)


def threads(scale: float) -> Iterator[Line]:
    rows = scaled(ROWS, scale)
    data = columns(bodies.haversine, rows)
    function, query = rb.udf(bodies.haversine), select(call("haversine", bodies.haversine))
    with database(data, threads=2) as two, database(data, threads=1) as one:
        rb.register(two, function)
        rb.register(one, function)
        contenders = {"rabbet, two threads": scan(two, query), "rabbet, one thread": scan(one, query)}
        times = race(contenders, clock=time.perf_counter_ns)
    yield from comparison(f"haversine, {rows:,} rows", times, "ns/row", {"rabbet, one thread": 1.7})
