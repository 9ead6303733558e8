"""In a correlated subquery without rows, an aggregate gives what it gives for no rows anywhere else."""

import datetime
from typing import NamedTuple

import duckdb
import pytest

import rabbet as rb

IS_VERSION_1 = duckdb.__version__.startswith("1.")


@rb.aggregate
class tally:
    n: int = 0

    def update(self, x: int) -> None:
        self.n += 1

    def combine(self, other) -> None:
        self.n += other.n

    def finalize(self) -> int:
        return self.n


class Digest(NamedTuple):
    label: str
    values: list[int]
    day: datetime.date | None


@rb.aggregate
def digest(xs: list[int]) -> Digest:
    return Digest(f"a group of {len(xs)} rows", xs, None)


@rb.aggregate
def only_one(xs: list[int]) -> int | None:
    return None if len(xs) > 1 else xs.sum()


@pytest.fixture(autouse=True)
def tables(con):
    con.execute("CREATE TABLE a AS FROM (VALUES (1), (2), (3), (3), (NULL)) v(k)")
    con.execute("CREATE TABLE b AS FROM (VALUES (1, 5), (1, 6), (2, 7), (4, NULL), (NULL, 8)) v(k, x)")


QUERIES = [
    "SELECT k, (SELECT F(x) FROM b WHERE b.k = a.k) FROM a",
    "SELECT k, (SELECT F(x) FROM b WHERE b.k IS NOT DISTINCT FROM a.k) FROM a",
    "SELECT k, (SELECT [max(x), F(x) + 1, count(*), F(DISTINCT k), F(x)] FROM b WHERE b.k < a.k) FROM a",
    "SELECT k, (SELECT F(x ORDER BY x) FILTER (x > 5) FROM b WHERE b.k = a.k) FROM a",
    "SELECT k FROM a WHERE (SELECT F(x) FROM b WHERE b.k = a.k) = 0",
    "SELECT k FROM a WHERE 0 IN (SELECT F(x) FROM b WHERE b.k = a.k)",
    "SELECT k FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.k = a.k HAVING F(x) < 2)",
    "SELECT k, (SELECT F(x) FROM b WHERE b.k = a.k GROUP BY b.k) FROM a",
    "SELECT k, (SELECT F(x) IN (SELECT k - 1 FROM b WHERE k < 3) FROM b WHERE b.k = a.k) FROM a",
    "SELECT k, (SELECT sum(F(x)) OVER () FROM b WHERE b.k = a.k) FROM a",
    "SELECT k, (SELECT max((SELECT F(x) FROM b WHERE b.k = c.k + a.k)) FROM a c) FROM a",
    "SELECT k, n FROM a, LATERAL (SELECT F(x) AS n FROM b WHERE b.k = a.k)",
    "SELECT k, n FROM a LEFT JOIN (SELECT k, F(x) AS n FROM b GROUP BY k) USING (k)",
    "SELECT k, n FROM a LEFT JOIN (SELECT F(x) AS n FROM b) ON k = n",
]


def test_each_shape_matches_count(con):
    rb.register(con, tally)
    for query in QUERIES:
        got, wanted = (
            con.execute(query.replace("F(", f"{name}(") + " ORDER BY ALL").fetchall()
            for name in ("tally", "count")
        )
        assert got == wanted, query


def test_a_result_of_any_type(ask):
    query = "SELECT (SELECT digest(x) FROM b WHERE b.k = a.k) FROM a WHERE k > 1 ORDER BY k"
    one, none = ({"label": f"a group of {len(xs)} rows", "values": xs, "day": None} for xs in ([7], []))
    assert ask(query, digest) == [one, none, none]


def test_a_null_for_some_rows_is_not_taken_for_no_rows(ask):
    query = "SELECT (SELECT only_one(x) FROM b WHERE b.k = a.k) FROM a ORDER BY k"
    if IS_VERSION_1:
        with pytest.raises(duckdb.Error, match="cannot tell a NULL of only_one from its result for no rows"):
            ask(query, only_one)
    else:
        assert ask(query, only_one) == [None, 7, 0, 0, 0]


def test_a_further_subquery(ask):
    query = "SELECT (SELECT (SELECT max(c.x) FROM b c WHERE c.k > {}) FROM {}) FROM a ORDER BY k".format
    named = query("n", "(SELECT tally(x) AS n FROM b WHERE b.k = a.k)")
    direct = query("tally(b.x)", "b WHERE b.k = a.k")
    assert ask(named, tally) == [None, 7, 7, 7, 7]
    if IS_VERSION_1:
        with pytest.raises(duckdb.Error, match="to a further subquery"):
            ask(direct, tally)
    else:
        assert ask(direct, tally) == [None, 7, 7, 7, 7]
