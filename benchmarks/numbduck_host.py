"""Reading a DuckDB vector and registering a scalar callback through numbduck's bindings."""

from collections.abc import Sequence

import duckdb
import numpy as np
from numba import carray, njit, types
from numba.extending import intrinsic
from numbduck import ducklib
from numbduck.pybridge import extract_connection_ptr

# A callback's arguments: the call's info, the input chunk and the output vector.
CALLBACK = types.void(types.intp, types.intp, types.intp)
TYPE_IDS = {float: ducklib.DUCKDB_TYPE_DOUBLE, int: ducklib.DUCKDB_TYPE_BIGINT}


@intrinsic
def pointer(typing_context, address):
    def lower(context, builder, signature, arguments):
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.intp), lower


@njit(inline="always")
def values(vector, rows, dtype):
    return carray(pointer(ducklib.duckdb_vector_get_data(vector)), rows, dtype)


@njit(inline="always")
def column(chunk, index, rows, dtype):
    return values(ducklib.duckdb_data_chunk_get_vector(chunk, index), rows, dtype)


def register(con: duckdb.DuckDBPyConnection, name: str, kinds: Sequence[type], callback) -> None:
    """Register a cfunc; `kinds` are its parameters' types, then its result's. The caller keeps it alive."""
    function = ducklib.duckdb_create_scalar_function()
    text = np.frombuffer(name.encode() + b"\0", np.uint8)
    ducklib.duckdb_scalar_function_set_name(function, text.ctypes.data)
    *parameters, result = logical_types = [ducklib.duckdb_create_logical_type(TYPE_IDS[k]) for k in kinds]
    for parameter in parameters:
        ducklib.duckdb_scalar_function_add_parameter(function, parameter)
    ducklib.duckdb_scalar_function_set_return_type(function, result)
    ducklib.duckdb_scalar_function_set_function(function, callback.address)
    state = ducklib.duckdb_register_scalar_function(extract_connection_ptr(con), function)

    handle = np.array([function], np.intp)
    ducklib.duckdb_destroy_scalar_function(handle.ctypes.data)
    for logical_type in logical_types:
        handle[0] = logical_type
        ducklib.duckdb_destroy_logical_type(handle.ctypes.data)
    if state != ducklib.DuckDBSuccess:
        raise RuntimeError(f"numbduck could not register {name}")
