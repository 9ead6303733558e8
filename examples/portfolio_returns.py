"""Each portfolio's internal rate of return from its dated cash flows, which a table function simulates."""

import datetime as dt
import math
from collections.abc import Iterator
from typing import NamedTuple

import duckdb
import numpy as np

import rabbet as rb


class Flow(NamedTuple):
    portfolio: int
    day: dt.date
    amount: float


@rb.table_function
def savings_plans(count: int, start: dt.date, seed: int) -> Iterator[Flow]:
    """Deposits at uneven intervals into a fund that moves at random, and then the sale of it all."""
    np.random.seed(seed)
    for portfolio in range(count):
        day, value = start, 0.0
        for _ in range(np.random.randint(12, 120)):
            deposit, days = np.random.uniform(100, 1000), np.random.randint(10, 50)
            yield Flow(portfolio, day, -deposit)
            day += np.timedelta64(days, "D")
            value = (value + deposit) * math.exp(np.random.normal(days / 7000, math.sqrt(days) / 130))
        yield Flow(portfolio, day, value)


@rb.aggregate
def irr(day: list[dt.date], amount: list[float]) -> float | None:
    """The yearly rate at which the flows are worth nothing in all; NULL if Newton's method finds none."""
    if not amount or amount.min() >= 0 or amount.max() <= 0:
        return None
    years = np.array([(each - day[0]).days / 365 for each in day])
    years -= years.max()  # valued at the last date, a savings plan has only one turning point
    growth = 0.0  # log(1 + rate), which no step can take out of range
    for _ in range(100):
        values = amount * np.exp(-growth * years)
        slope = (values * years).sum()
        if slope == 0:
            return None
        step = min(max(values.sum() / slope, -1.0), 1.0)
        growth += step
        if abs(step) < 1e-12:
            return math.expm1(growth)
    return None


# The independent check: bisection on the rate itself, in plain SQL.
BY_BISECTION = """
    WITH RECURSIVE search(portfolio, round, low, high) AS (
        SELECT DISTINCT portfolio, 0, -0.99::DOUBLE, 9::DOUBLE FROM flows
        UNION ALL
        SELECT portfolio, round + 1, if(worth > 0, middle, low), if(worth > 0, high, middle)
        FROM (
            SELECT search.*, (low + high) / 2 AS middle,
                   sum(amount / pow(1 + (low + high) / 2, (day - DATE '2015-01-01') / 365)) AS worth
            FROM search JOIN flows USING (portfolio) WHERE round < 40 GROUP BY ALL
        )
    )
    SELECT portfolio, low FROM search WHERE round = 40
"""


def main(count: int = 2000) -> None:
    con = duckdb.connect()
    con.execute("SET enable_progress_bar = false")
    rb.register(con, savings_plans, irr)
    con.execute("CREATE TABLE flows AS FROM savings_plans(?, DATE '2015-01-01', 1)", [count])
    rates = dict(con.execute("SELECT portfolio, irr(day, amount) FROM flows GROUP BY portfolio").fetchall())

    for portfolio, rate in con.execute(BY_BISECTION).fetchall():
        if not math.isclose(rates[portfolio], rate, abs_tol=1e-9):
            raise SystemExit(f"Mismatch in portfolio {portfolio}: {rates[portfolio]} against {rate}")
    print(f"The rates of {len(rates):,} portfolios agree with bisection in SQL. The best:")
    for portfolio in sorted(rates, key=rates.get, reverse=True)[:5]:
        print(f"portfolio {portfolio:5}  {rates[portfolio]:6.1%} a year")


if __name__ == "__main__":
    main()
