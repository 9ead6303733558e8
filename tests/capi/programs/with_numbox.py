"""numbox's helpers for texts, addresses and structrefs."""

import duckdb
from numba import njit, types
from numba.experimental import structref
from numbduck import ducklib
from numbduck.duckdb_utils import create_duckdb_result
from numbduck.pybridge import extract_connection_ptr
from numbduck.utils import DuckdbResultTypeClass
from numbox.utils.cstrings import c_string
from numbox.utils.lowlevel import array_data_p, get_str_from_p_as_int, get_unicode_data_p, load_at
from numbox.utils.meminfo import borrow_structref, export_meminfo, release_meminfo

BOX = DuckdbResultTypeClass([("value", types.int64)])


@njit
def first_cell(connection, sql):
    result = create_duckdb_result()
    ducklib.duckdb_query(connection, get_unicode_data_p(sql), array_data_p(result))
    name = get_str_from_p_as_int(ducklib.duckdb_column_name(array_data_p(result), 0))
    chunk = ducklib.duckdb_fetch_chunk((result[0], result[1], result[2], result[3], result[4], result[5]))
    cell = load_at(
        ducklib.duckdb_vector_get_data(ducklib.duckdb_data_chunk_get_vector(chunk, 0)), types.int32
    )
    ducklib.duckdb_destroy_result(array_data_p(result))
    return name, cell, result[5]


@njit
def through_a_value(create):
    box = structref.new(BOX)
    box.value = 7
    address = ducklib.duckdb_get_int64(create(export_meminfo(box)))
    value = borrow_structref(BOX, address).value
    release_meminfo(address)
    return value


con = duckdb.connect()
print(first_cell(extract_connection_ptr(con), "SELECT 42 AS answer"))  # ('answer', 42, 0)
print(through_a_value(ducklib.duckdb_create_int64))  # 7
print(through_a_value(ducklib.duckdb_create_int64.as_func))  # 7
with c_string("SELECT 1") as sql:
    print(ducklib.duckdb_query(extract_connection_ptr(con), sql, 0))  # 0
