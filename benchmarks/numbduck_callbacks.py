"""numbduck's contenders for a function of four columns: a tight loop over raw data, and validity by words.

numbduck 0.0.4 does not bind `duckdb_vector_ensure_validity_writable`, so its callbacks cannot return NULL.
Over data with NULLs there are therefore two contenders. "numbduck" keeps to the bindings: it returns a
sentinel, which SQL turns into NULL. "numbduck + ctypes" binds the missing function itself.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import _duckdb
import duckdb
import numpy as np
from numba import carray, cfunc, njit
from numbduck import ducklib

from benchmarks.numbduck_host import CALLBACK, column, pointer, register, values

SENTINEL = -1
ALL_VALID = ~np.uint64(0)

_ensure_validity_writable = ctypes.CFUNCTYPE(None, ctypes.c_ssize_t)(
    ("duckdb_vector_ensure_validity_writable", ctypes.CDLL(_duckdb.__file__))
)
# DuckDB holds only the addresses of these.
_callbacks = []


def register_all(con: duckdb.DuckDBPyConnection, body: Callable[..., Any]) -> dict[str, str]:
    """Register the contenders that suit the table `data`, and return their queries."""
    *names, _ = body.__annotations__
    kinds = list(body.__annotations__.values())

    def query(name: str, mark_nulls: Callable[..., None]) -> str:
        _callbacks.append(_callback(body, kinds, mark_nulls))
        register(con, name, kinds, _callbacks[-1])
        return f"SELECT {name}({', '.join(names)}) AS value FROM {{table}}"

    if not con.execute(f"FROM data WHERE {' OR '.join(f'{n} IS NULL' for n in names)} LIMIT 1").fetchall():
        return {"numbduck": query("numbduck_udf", _ignore_nulls)}
    with_sentinels = query("numbduck_udf", _write_sentinels)
    return {
        "numbduck": f"SELECT nullif(value, {SENTINEL}) AS value FROM ({with_sentinels})",
        "numbduck + ctypes": query("numbduck_ctypes_udf", _write_validity),
    }


def _callback(body, kinds, mark_nulls):
    row = njit(body, error_model="numpy", inline="always")
    type_a, type_b, type_c, type_d, result_type = (np.dtype(kind).type for kind in kinds)

    @cfunc(CALLBACK, error_model="numpy")
    def callback(info, chunk, output):
        rows = np.intp(ducklib.duckdb_data_chunk_get_size(chunk))
        a, b = column(chunk, 0, rows, type_a), column(chunk, 1, rows, type_b)
        c, d = column(chunk, 2, rows, type_c), column(chunk, 3, rows, type_d)
        results = values(output, rows, result_type)
        for i in range(rows):
            results[i] = row(a[i], b[i], c[i], d[i])
        mark_nulls(chunk, output, results)

    return callback


@njit
def _and_validity(chunk, valid):
    for index in range(4):
        address = ducklib.duckdb_vector_get_validity(ducklib.duckdb_data_chunk_get_vector(chunk, index))
        if address:
            words = carray(pointer(address), len(valid), np.uint64)
            for word in range(len(valid)):
                valid[word] &= words[word]


@njit
def _ignore_nulls(chunk, output, results):
    pass


@njit
def _write_sentinels(chunk, output, results):
    valid = np.full((len(results) + 63) // 64, ALL_VALID)
    _and_validity(chunk, valid)
    for word in range(len(valid)):
        bits, block = valid[word], results[word * 64 : word * 64 + 64]
        for bit in range(len(block)):
            block[bit] = block[bit] if bits >> np.uint64(bit) & np.uint64(1) else SENTINEL


@njit
def _write_validity(chunk, output, results):
    _ensure_validity_writable(output)
    address = ducklib.duckdb_vector_get_validity(output)
    _and_validity(chunk, carray(pointer(address), (len(results) + 63) // 64, np.uint64))
