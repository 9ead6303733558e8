"""Which airports are farthest from any other? Measure every pair, with a Python function inside DuckDB."""

import time
from importlib.resources import files
from math import asin, cos, isclose, radians, sin, sqrt

import duckdb

import rabbet as rb


@rb.udf
def haversine(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """The great-circle distance in kilometres."""
    north = sin(radians(lat2 - lat1) / 2)
    east = sin(radians(lon2 - lon1) / 2)
    return 12742 * asin(sqrt(north * north + cos(radians(lat1)) * cos(radians(lat2)) * east * east))


SAME_IN_SQL = """
    CREATE MACRO haversine_sql(lat1, lon1, lat2, lon2) AS 12742 * asin(sqrt(
        sin(radians(lat2 - lat1) / 2) * sin(radians(lat2 - lat1) / 2)
        + cos(radians(lat1)) * cos(radians(lat2))
        * sin(radians(lon2 - lon1) / 2) * sin(radians(lon2 - lon1) / 2)))
"""


def nearest_distances(con: duckdb.DuckDBPyConnection, function: str) -> tuple[dict[str, float], float]:
    """Each airport's distance to its nearest neighbour, and the seconds that the query took."""
    start = time.perf_counter()
    rows = con.sql(f"""
        SELECT a.iata, min({function}(a.lat, a.lon, b.lat, b.lon))
        FROM airports a JOIN airports b ON a.iata <> b.iata
        GROUP BY a.iata
    """).fetchall()
    return dict(rows), time.perf_counter() - start


def main(where: str = "true") -> None:
    """Rank the airports that have an IATA code and meet the SQL condition `where`."""
    con = duckdb.connect()
    con.execute("SET enable_progress_bar = false")
    csv = str(files("airportsdata") / "airports.csv")
    con.execute(f"CREATE TABLE airports AS FROM read_csv(?) WHERE iata <> '' AND ({where})", [csv])
    names = dict(con.sql("SELECT iata, name || ', ' || country FROM airports").fetchall())

    rb.register(con, haversine)
    con.execute(SAME_IN_SQL)
    print(haversine.explain())

    km, seconds = nearest_distances(con, "haversine")
    sql_km, sql_seconds = nearest_distances(con, "haversine_sql")
    for code in names:
        if not isclose(km[code], sql_km[code], rel_tol=1e-9):
            raise SystemExit(f"Mismatch at {code}: rabbet gives {km[code]} km, plain SQL {sql_km[code]} km")

    print(f"\nThe most remote of {len(names):,} airports, by distance to the nearest other one:\n")
    for code in sorted(km, key=km.get, reverse=True)[:10]:
        print(f"{km[code]:7,.0f} km  {code}  {names[code]}")
    print(f"\nBoth queries measured {len(names) * (len(names) - 1):,} pairs, and agree on every airport.")
    print(f"rabbet     {seconds:5.2f} s  ({sql_seconds / seconds:.1f}x as fast)")
    print(f"plain SQL  {sql_seconds:5.2f} s")


if __name__ == "__main__":
    main()
