"""Point lookups and a scan through numbduck's bindings, with the least work that a program could do."""

import numpy as np
from numba import njit
from numbduck import ducklib

from benchmarks.numbduck_host import column


def prepare(connection: int, sql: str) -> int:
    text, statement = np.frombuffer(sql.encode() + b"\0", np.uint8), np.zeros(1, np.int64)
    if ducklib.duckdb_prepare(connection, text.ctypes.data, statement.ctypes.data) != ducklib.DuckDBSuccess:
        raise RuntimeError(f"numbduck could not prepare {sql}")
    return int(statement[0])


@njit(inline="always")
def _execute(statement, result):
    if ducklib.duckdb_execute_prepared(statement, result.ctypes.data) != ducklib.DuckDBSuccess:
        raise RuntimeError("the query has failed")
    return result[0], result[1], result[2], result[3], result[4], result[5]


@njit(nogil=True)
def look_up(statement, keys):
    """The sum of the product of two columns, over one query for each key."""
    result, chunk, total = np.zeros(6, np.int64), np.zeros(1, np.int64), 0.0
    for key in keys:
        ducklib.duckdb_bind_int64(statement, 1, key)
        chunk[0] = ducklib.duckdb_fetch_chunk(_execute(statement, result))
        total += column(chunk[0], 0, 1, np.float64)[0] * column(chunk[0], 1, 1, np.float64)[0]
        ducklib.duckdb_destroy_data_chunk(chunk.ctypes.data)
        ducklib.duckdb_destroy_result(result.ctypes.data)
    return total + result[0] * chunk[0]  # both are zero now, and must live until here


@njit(nogil=True)
def scan(statement):
    """The same sum over all rows of one query. numbduck binds no streaming call."""
    result, chunk, total = np.zeros(6, np.int64), np.zeros(1, np.int64), 0.0
    fields = _execute(statement, result)
    chunk[0] = ducklib.duckdb_fetch_chunk(fields)
    while chunk[0]:
        rows = ducklib.duckdb_data_chunk_get_size(chunk[0])
        a, b = column(chunk[0], 0, rows, np.float64), column(chunk[0], 1, rows, np.float64)
        for row in range(rows):
            total += a[row] * b[row]
        ducklib.duckdb_destroy_data_chunk(chunk.ctypes.data)
        chunk[0] = ducklib.duckdb_fetch_chunk(fields)
    ducklib.duckdb_destroy_result(result.ctypes.data)
    return total + result[0] * chunk[0]  # both are zero now, and must live until here
