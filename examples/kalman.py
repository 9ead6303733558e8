"""Tracks boats from noisy positions with the Eigen Kalman filter of kalman.hpp: in a jitted loop, and in SQL.

It needs `pip install ".[cpp]" cmeel-eigen`.
"""

import time
from importlib import metadata
from pathlib import Path

import duckdb
import numba
import numpy as np

import rabbet as rb

BOATS, FIXES = 200, 1000
EIGEN = Path(metadata.distribution("cmeel-eigen").locate_file("cmeel.prefix/include/eigen3"))

lib = rb.cpp('#include "kalman.hpp"', include_dirs=[Path(__file__).parent, EIGEN])


@numba.njit
def final_speeds(east, north):
    speeds = np.empty(len(east))
    for boat in range(len(east)):
        tracker = lib.Tracker()
        for second in range(east.shape[1]):
            tracker.predict(1.0 if second else 0.0)
            tracker.correct(east[boat, second], north[boat, second])
        speeds[boat] = tracker.speed()
    return speeds


def timed(work):
    """The first run compiles."""
    work()
    start = time.perf_counter()
    result = work()
    return result, (time.perf_counter() - start) / (BOATS * FIXES) * 1e9


def main():
    random = np.random.default_rng(1)
    velocity = random.normal(0, 5, (2, BOATS, 1)) + random.normal(0, 0.1, (2, BOATS, FIXES)).cumsum(axis=2)
    east, north = velocity.cumsum(axis=2) + random.normal(0, 5, velocity.shape)
    true_speeds = np.hypot(*velocity[:, :, -1])
    unfiltered = np.hypot(east[:, -1] - east[:, -2], north[:, -1] - north[:, -2])

    con = duckdb.connect()
    rb.register(con, rb.aggregate(lib.FinalSpeed, name="final_speed"))
    boat, second = np.indices(east.shape).reshape(2, -1)
    con.register("arrays", {"boat": boat, "time": second, "east": east.ravel(), "north": north.ravel()})
    con.execute("CREATE TABLE fixes AS FROM arrays")
    query = "SELECT final_speed(time, east, north) AS speed FROM fixes GROUP BY boat ORDER BY boat"

    in_loop, loop_time = timed(lambda: final_speeds(east, north))
    in_sql, sql_time = timed(lambda: con.sql(query).fetchnumpy()["speed"])
    np.testing.assert_array_equal(in_sql, in_loop)
    print(
        f"Mean error of the speed from the last two fixes: {np.abs(unfiltered - true_speeds).mean():.2f} m/s"
    )
    print(f"Mean error of the filtered speed: {np.abs(in_loop - true_speeds).mean():.2f} m/s")
    print(f"The loop takes {loop_time:.0f} ns a fix. SQL gives the same speeds in {sql_time:.0f} ns a fix.")


if __name__ == "__main__":
    main()
