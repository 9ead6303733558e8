import duckdb
import numpy as np
from numba import cfunc, njit
from numbduck import ducklib

from benchmarks import bodies
from benchmarks.first_result import QUERY
from benchmarks.numbduck_host import CALLBACK, column, register, values

haversine = njit(bodies.haversine, error_model="numpy", inline="always")


# A module-level callback, since Numba never finds a closure over a jitted function in its cache.
@cfunc(CALLBACK, error_model="numpy", cache=True)
def callback(info, chunk, output):
    rows = np.intp(ducklib.duckdb_data_chunk_get_size(chunk))
    lat1, lon1 = column(chunk, 0, rows, np.float64), column(chunk, 1, rows, np.float64)
    lat2, lon2 = column(chunk, 2, rows, np.float64), column(chunk, 3, rows, np.float64)
    results = values(output, rows, np.float64)
    for i in range(rows):
        results[i] = haversine(lat1[i], lon1[i], lat2[i], lon2[i])


con = duckdb.connect()
register(con, "haversine", [float] * 5, callback)
print(con.execute(QUERY).fetchall()[0][0], flush=True)
