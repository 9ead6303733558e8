"""The programs that the start-up benchmarks time. Two register haversine and print this query's result."""

QUERY = "SELECT sum(haversine(i / 20, i / 10, 47.4, 8.5)) FROM range(1000) AS t(i)"
