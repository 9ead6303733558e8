"""One whole query inside @njit, through the bindings that the argument names."""

import sys

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

if sys.argv[1] == "numbduck":
    from numbduck import duckdb_utils, ducklib
else:
    from rabbet import capi as duckdb_utils
    from rabbet import capi as ducklib


@intrinsic
def doubles(typing_context, address):
    def lower(context, builder, signature, arguments):
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.float64)(types.intp), lower


@njit(cache=True)
def first_cell(sql):
    database, connection = duckdb_utils.create_duckdb_database(), duckdb_utils.create_duckdb_connection()
    result, chunk = duckdb_utils.create_duckdb_result(), duckdb_utils.create_duckdb_data_chunk()
    ducklib.duckdb_open(0, database.ctypes.data)
    ducklib.duckdb_connect(database[0], connection.ctypes.data)
    ducklib.duckdb_query(connection[0], sql.ctypes.data, result.ctypes.data)
    chunk[0] = ducklib.duckdb_fetch_chunk((result[0], result[1], result[2], result[3], result[4], result[5]))
    cell = doubles(ducklib.duckdb_vector_get_data(ducklib.duckdb_data_chunk_get_vector(chunk[0], 0)))[0]
    ducklib.duckdb_destroy_data_chunk(chunk.ctypes.data)
    ducklib.duckdb_destroy_result(result.ctypes.data)
    ducklib.duckdb_disconnect(connection.ctypes.data)
    ducklib.duckdb_close(database.ctypes.data)
    return cell


print(first_cell(np.frombuffer(b"SELECT sum(i / 8) FROM range(1000) AS t(i)\0", np.uint8)), flush=True)
