"""Runs each shape of query with rabbet's aggregates and with DuckDB's, and prints those that differ."""

import duckdb
from aggregates import PAIRS

import rabbet as rb

TABLE = """
    CREATE TABLE {name} AS
    SELECT range AS i, range % 7 AS k, range // 50 AS peer, range % 3 AS j,
           CASE WHEN hash(range) % 10 > 0 AND range % 7 <> 3 THEN (hash(range, 1) % 500)::BIGINT END AS x,
           repeat('é', (x % 3) * 5) || x AS s
    FROM range({rows})
"""
# `big` spans two row groups, so that threads share it.
TABLES = {"t": 2500, "small": 300, "big": 130_000}

# In these, F is the aggregate and C its column. The rows have no order that a result may rely on.
UNORDERED = [
    "SELECT F(C) FROM big",
    "SELECT k, F(C) FROM big GROUP BY k",
    "SELECT i % 40000, F(C) FROM big WHERE i % 40 = 0 GROUP BY 1",
    "SELECT k::VARCHAR, F(C), F(C) FILTER (j = 1) FROM t GROUP BY 1",
    "SELECT F(C) FROM t WHERE x > 1000 + i",
    "SELECT k, F(C) FROM t WHERE x > 1000 + i GROUP BY k",
    "SELECT F(C) FROM t WHERE k = 3",
    "SELECT F(DISTINCT C) FROM big",
    "SELECT k, F(DISTINCT C), F(C) FROM t GROUP BY k",
    "SELECT F(C) FILTER (j = 1), F(C) FILTER (false) FROM t",
    "SELECT k, j, F(C) FROM t GROUP BY ROLLUP (k, j)",
    "SELECT k, j, F(C) FROM t GROUP BY CUBE (k, j)",
    "SELECT k, j, F(C) FROM t GROUP BY GROUPING SETS ((k), (j), ())",
    "SELECT i, F(C) OVER () FROM t QUALIFY i % 1000 = 0",
    "SELECT i, F(C) OVER (PARTITION BY k) FROM big QUALIFY i < 9 AND SHORT",
    "SELECT i, F(C) OVER (PARTITION BY peer) FROM t",
    "SELECT i, F(C) FILTER (j = 1) OVER (PARTITION BY peer) FROM t",
    "SELECT i, F(DISTINCT C) OVER (PARTITION BY peer) FROM t",
    "SELECT i, F(DISTINCT C) OVER (ROWS UNBOUNDED PRECEDING) FROM small",
    "SELECT i, F(DISTINCT C) OVER (ORDER BY i ROWS 20 PRECEDING) FROM t",
    "SELECT i, F(C) OVER (ORDER BY peer RANGE BETWEEN 1 PRECEDING AND CURRENT ROW) FROM small",
    "SELECT i, F(C) OVER (ORDER BY peer GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM small",
    "SELECT i, F(C) OVER (ORDER BY peer GROUPS 1 PRECEDING EXCLUDE GROUP) FROM small",
    "SELECT i, F(C) OVER (ORDER BY peer GROUPS 1 PRECEDING EXCLUDE TIES) FROM small",
    "SELECT i, F(C) OVER (ORDER BY i ROWS BETWEEN 3 PRECEDING AND 30 FOLLOWING EXCLUDE CURRENT ROW) FROM t",
    "SELECT F(C) FROM (SELECT 5::BIGINT AS x, 'a text that is long' AS s FROM t)",
    "SELECT k, F(C) FROM (SELECT k, 5::BIGINT AS x, 'short' AS s FROM t) GROUP BY k",
    "SELECT F(C) FROM (SELECT NULL::BIGINT AS x, NULL::VARCHAR AS s FROM t)",
    "SELECT F(C) OVER () FROM (SELECT 5::BIGINT AS x, 'short' AS s FROM small) LIMIT 2",
    "SELECT i, (SELECT F(C) FROM small WHERE small.peer = t.i) FROM t WHERE i < 20",
    "SELECT * FROM (SELECT k, j, C FROM t) PIVOT (F(C) FOR j IN (0, 1, 2) GROUP BY k)",
    "PIVOT t ON j USING F(C) GROUP BY k",
    "SELECT i, F(C) FROM t GROUP BY i ORDER BY i LIMIT 5",
    "WITH RECURSIVE r(n, v) AS (SELECT 0, (SELECT F(C) FROM small) UNION ALL "
    "SELECT n + 1, (SELECT F(C) FROM small WHERE k = n) FROM r WHERE n < 6) FROM r",
]
ORDERED = [
    "SELECT F(C ORDER BY i DESC) FROM big",
    "SELECT k, F(C ORDER BY i DESC) FROM t GROUP BY k",
    "SELECT i // 2, F(C ORDER BY i DESC) FILTER (j > 0) FROM t GROUP BY 1",
    "SELECT k, F(DISTINCT C ORDER BY C) FROM t GROUP BY k",
    "SELECT i, F(C) OVER (ORDER BY i ROWS BETWEEN 40 PRECEDING AND 3 FOLLOWING) FROM t",
    "SELECT i, F(C) OVER (PARTITION BY k ORDER BY i ROWS BETWEEN 5 FOLLOWING AND 9 FOLLOWING) FROM t",
    "SELECT i, F(C) OVER (ORDER BY i) FROM small",
    "SELECT i, F(C) OVER (ROWS UNBOUNDED PRECEDING) FROM small",
    "SELECT i, F(C) FILTER (j = 1) OVER (ROWS UNBOUNDED PRECEDING) FROM small",
    "SELECT i, F(C) OVER (ORDER BY i ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM small",
    "SELECT i, F(C) OVER (PARTITION BY k ORDER BY i "
    "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM small",
    "SELECT i, F(C ORDER BY i DESC) OVER (PARTITION BY peer) FROM t",
    "SELECT i, F(C ORDER BY i DESC) OVER (ORDER BY i ROWS 6 PRECEDING) FROM small",
]


def without_order(value):
    if isinstance(value, str):
        value = value.split(",")
    return sorted(value, key=str) if isinstance(value, list) else value


def answer(con, shape, name, column, is_ordered):
    # A result as long as its partition, in each of that partition's rows, would take too long.
    is_short = str(name not in ("kept", "list", "joined", "string_agg"))
    query = shape.replace("SHORT", is_short).replace("F(", f"{name}(").replace("(C", f"({column}")
    query = query.replace(" C)", f" {column})").replace(" C ", f" {column} ")
    rows = con.execute(query).fetchall()
    return sorted((row if is_ordered else tuple(map(without_order, row)) for row in rows), key=str)


def compare(settings):
    con = duckdb.connect()
    for name, rows in TABLES.items():
        con.execute(TABLE.format(name=name, rows=rows))
    for setting in settings:
        con.execute(f"SET {setting}")
    for ours, built_in, column in PAIRS:
        rb.register(con, ours)
        for shape in UNORDERED + ORDERED:
            got, wanted = (
                answer(con, shape, name, column, shape in ORDERED) for name in (ours.name, built_in)
            )
            if got != wanted:
                print(f"{ours.name} differs in {shape}")
    print(f"{len(PAIRS) * len(UNORDERED + ORDERED)} compared")
