"""A scalar function that can fail, and a set of two overloads, on a Python connection."""

import duckdb
import numpy as np
from memory import c_text, view
from numba import cfunc, types
from numbduck import ducklib
from numbduck.pybridge import extract_connection_ptr

CALLBACK = types.void(types.intp, types.intp, types.intp)


def halving(dtype):
    @cfunc(CALLBACK)
    def callback(info, chunk, output):
        rows = ducklib.duckdb_data_chunk_get_size(chunk)
        vector = ducklib.duckdb_data_chunk_get_vector(chunk, 0)
        values = view(ducklib.duckdb_vector_get_data(vector), rows, dtype)
        results = view(ducklib.duckdb_vector_get_data(output), rows, dtype)
        for row in range(len(values)):
            if values[row] < 0:
                ducklib.duckdb_scalar_function_set_error(
                    info, ducklib.duckdb_scalar_function_get_extra_info(info)
                )
                return
            results[row] = values[row] / 2

    return callback


def function(name, type_id, callback):
    handle, logical_type = (
        ducklib.duckdb_create_scalar_function(),
        ducklib.duckdb_create_logical_type(type_id),
    )
    ducklib.duckdb_scalar_function_set_name(handle, c_text(name))
    ducklib.duckdb_scalar_function_add_parameter(handle, logical_type)
    ducklib.duckdb_scalar_function_set_return_type(handle, logical_type)
    ducklib.duckdb_scalar_function_set_extra_info(handle, c_text("below zero"), 0)
    ducklib.duckdb_scalar_function_set_function(handle, callback.address)
    return handle


con = duckdb.connect()
connection = extract_connection_ptr(con)
of_floats, of_integers = halving(np.float64), halving(np.int64)

single = function("half", ducklib.DUCKDB_TYPE_DOUBLE, of_floats)
print(ducklib.duckdb_register_scalar_function(connection, single))  # 0
print(con.execute("SELECT sum(half(i)), half(NULL) FROM range(5000) t(i)").fetchall())  # [(6248750.0, None)]
try:
    con.execute("SELECT half(-1)").fetchall()
except duckdb.Error as error:
    print("below zero" in str(error))  # True

overloads = ducklib.duckdb_create_scalar_function_set(c_text("halved"))
for type_id, callback in (ducklib.DUCKDB_TYPE_DOUBLE, of_floats), (ducklib.DUCKDB_TYPE_BIGINT, of_integers):
    ducklib.duckdb_add_scalar_function_to_set(overloads, function("halved", type_id, callback))
print(ducklib.duckdb_register_scalar_function_set(connection, overloads))  # 0
print(con.execute("SELECT halved(5::BIGINT), halved(5::DOUBLE)").fetchall())  # [(2, 2.5)]
