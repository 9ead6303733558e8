"""Whole queries inside @njit: one value, chunked reading with NULLs, a prepared statement, and errors."""

from ctypes import string_at

import numpy as np
from memory import c_text, view
from numba import njit
from numbduck import duckdb_utils, ducklib


@njit
def fetch(result):
    return ducklib.duckdb_fetch_chunk((result[0], result[1], result[2], result[3], result[4], result[5]))


@njit
def totals(result):
    """The chunks, rows, NULLs and sum of a BIGINT column. Destroys the result."""
    chunk = duckdb_utils.create_duckdb_data_chunk()
    chunks = rows = nulls = total = 0
    while True:
        chunk[0] = fetch(result)
        if chunk[0] == 0:
            break
        size = np.intp(ducklib.duckdb_data_chunk_get_size(chunk[0]))
        vector = ducklib.duckdb_data_chunk_get_vector(chunk[0], 0)
        validity = ducklib.duckdb_vector_get_validity(vector)
        values = view(ducklib.duckdb_vector_get_data(vector), size, np.int64)
        for row in range(size):
            if ducklib.duckdb_validity_row_is_valid(validity, row):
                total += values[row]
            else:
                nulls += 1
        chunks, rows = chunks + 1, rows + size
        ducklib.duckdb_destroy_data_chunk(chunk.ctypes.data)
    ducklib.duckdb_destroy_result(result.ctypes.data)
    return chunks, rows, nulls, total


@njit
def whole_query(sql):
    database, connection = duckdb_utils.create_duckdb_database(), duckdb_utils.create_duckdb_connection()
    result = duckdb_utils.create_duckdb_result()
    assert ducklib.duckdb_open(0, database.ctypes.data) == ducklib.DuckDBSuccess
    assert ducklib.duckdb_connect(database[0], connection.ctypes.data) == ducklib.DuckDBSuccess
    assert ducklib.duckdb_query(connection[0], sql, result.ctypes.data) == ducklib.DuckDBSuccess
    assert ducklib.duckdb_column_type(result.ctypes.data, 0) == ducklib.DUCKDB_TYPE_BIGINT
    answer = totals(result)
    ducklib.duckdb_disconnect(connection.ctypes.data)
    ducklib.duckdb_close(database.ctypes.data)
    return answer, database[0], connection[0]


print(whole_query(c_text("SELECT 42::BIGINT")))  # ((1, 1, 0, 42), 0, 0)
print(whole_query(c_text("SELECT nullif(i % 5, 0) FROM range(5000) t(i)"))[0])  # (3, 5000, 1000, 10000)

database, connection = duckdb_utils.create_duckdb_database(), duckdb_utils.create_duckdb_connection()
statement, result = duckdb_utils.create_duckdb_prepared_statement(), duckdb_utils.create_duckdb_result()
ducklib.duckdb_open(0, database.ctypes.data)
ducklib.duckdb_connect(database[0], connection.ctypes.data)


@njit(nogil=True)
def lookups(statement, keys, word):
    result, total = duckdb_utils.create_duckdb_result(), 0
    for key in keys:
        ducklib.duckdb_bind_int64(statement, 1, key)
        ducklib.duckdb_bind_interval(statement, 2, (0, key, 0))
        ducklib.duckdb_bind_decimal(statement, 3, (9, 2, 250, 0))
        ducklib.duckdb_bind_varchar(statement, 4, word)
        assert ducklib.duckdb_execute_prepared(statement, result.ctypes.data) == ducklib.DuckDBSuccess
        total += totals(result)[3]
    return total


sql = "SELECT ($1::BIGINT * 1000 + day($2::INTERVAL) + $3::DOUBLE * 4 + length($4::VARCHAR))::BIGINT"
print(ducklib.duckdb_prepare(connection[0], c_text(sql), statement.ctypes.data))  # 0
print(ducklib.duckdb_nparams(statement[0]))  # 4
print(lookups(statement[0], np.array([1, 2, 4]), c_text("Zürich")))  # 7055
print(ducklib.duckdb_bind_null(statement[0], 5) == ducklib.DuckDBError)  # True
ducklib.duckdb_destroy_prepare(statement.ctypes.data)


@njit
def failure(connection, sql, result):
    state = ducklib.duckdb_query(connection, sql, result)
    return state, ducklib.duckdb_result_error_type(result), ducklib.duckdb_result_error(result)


state, kind, message = failure(connection[0], c_text("FROM nowhere"), result.ctypes.data)
print(state, kind, string_at(message)[:38])  # 1 13 b'Catalog Error: Table with name nowhere'
ducklib.duckdb_destroy_result(result.ctypes.data)
print(ducklib.duckdb_prepare(connection[0], c_text("SELEC 1"), statement.ctypes.data))  # 1
print(string_at(ducklib.duckdb_prepare_error(statement[0]))[:12])  # b'Parser Error'
ducklib.duckdb_destroy_prepare(statement.ctypes.data)

ducklib.duckdb_query(connection[0], c_text("SELECT 1 AS a, 2 AS b"), result.ctypes.data)
print(string_at(ducklib.duckdb_column_name(result.ctypes.data, 1)))  # b'b'
print(ducklib.duckdb_result_return_type(tuple(result)), ducklib.duckdb_row_count(result.ctypes.data))  # 3 1
ducklib.duckdb_destroy_result(result.ctypes.data)
ducklib.duckdb_disconnect(connection.ctypes.data)
print(ducklib.duckdb_close(database.ctypes.data))  # None
