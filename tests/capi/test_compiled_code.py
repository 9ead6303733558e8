"""Callbacks, the lifetime of buffers, and Numba's cache."""

import textwrap
from pathlib import Path

import duckdb

# The scripts import programs/memory.py. Without the thread cache, glibc overwrites all memory that is freed.
STRICT = {
    "PYTHONPATH": str(Path(__file__).with_name("programs")),
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
}


def test_table_and_scalar_callbacks_give_nulls(script):
    source = """
        from memory import c_text, view
        from numba import cfunc, njit, types
        from rabbet import capi

        ADDRESS, NAME, REFUSAL = types.intp, c_text("n"), c_text("too few")
        BIGINT = capi.duckdb_create_logical_type(capi.DUCKDB_TYPE_BIGINT)

        @njit
        def set_null(vector, row):
            capi.duckdb_vector_ensure_validity_writable(vector)
            capi.duckdb_validity_set_row_validity(capi.duckdb_vector_get_validity(vector), row, False)

        @cfunc(types.void(ADDRESS))
        def free(address):
            capi.duckdb_free(address)

        FREE = free.address

        @cfunc(types.void(ADDRESS))
        def bind(info):
            value = capi.create_duckdb_value()
            value[0] = capi.duckdb_bind_get_parameter(info, 0)
            count = capi.duckdb_get_int64(value[0])
            capi.duckdb_destroy_value(value.ctypes.data)
            if count < 0:
                capi.duckdb_bind_set_error(info, REFUSAL)
            capi.duckdb_bind_add_result_column(info, NAME, BIGINT)
            capi.duckdb_bind_set_bind_data(info, count, 0)

        @cfunc(types.void(ADDRESS))
        def start(info):
            left = capi.duckdb_malloc(8)
            view(left, 1, np.int64)[0] = capi.duckdb_init_get_bind_data(info)
            capi.duckdb_init_set_init_data(info, left, FREE)

        @cfunc(types.void(types.voidptr, types.voidptr))
        def produce(info, chunk):
            left = view(capi.duckdb_function_get_init_data(info), 1, np.int64)
            rows = min(left[0], 2048)
            vector = capi.duckdb_data_chunk_get_vector(chunk, 0)
            values = view(capi.duckdb_vector_get_data(vector), rows, np.int64)
            for row in range(rows):
                values[row] = left[0] - row
                if values[row] % 1000 == 0:
                    set_null(vector, row)
            left[0] -= rows
            capi.duckdb_data_chunk_set_size(chunk, rows)

        @cfunc(types.void(ADDRESS, ADDRESS, ADDRESS))
        def nothing(info, chunk, output):
            for row in range(capi.duckdb_data_chunk_get_size(chunk)):
                set_null(output, row)

        con = duckdb.connect()
        table = capi.duckdb_create_table_function()
        capi.duckdb_table_function_set_name(table, c_text("countdown"))
        capi.duckdb_table_function_add_parameter(table, BIGINT)
        capi.duckdb_table_function_set_bind(table, bind.address)
        capi.duckdb_table_function_set_init(table, start.address)
        capi.duckdb_table_function_set_function(table, produce.address)
        assert capi.duckdb_register_table_function(capi.extract_connection_ptr(con), table) == 0
        scalar = capi.duckdb_create_scalar_function()
        capi.duckdb_scalar_function_set_name(scalar, c_text("lost"))
        capi.duckdb_scalar_function_add_parameter(scalar, BIGINT)
        capi.duckdb_scalar_function_set_return_type(scalar, BIGINT)
        capi.duckdb_scalar_function_set_function(scalar, nothing.address)
        assert capi.duckdb_register_scalar_function(capi.extract_connection_ptr(con), scalar) == 0

        print(con.sql("SELECT count(*), count(n), max(n), count(lost(n)) FROM countdown(5000)").fetchall())
        try:
            con.execute("FROM countdown(-1)")
        except duckdb.BinderException as error:
            print("too few" in str(error))
    """
    assert script(source, **STRICT) == "[(5000, 4995, 4999, 0)]\nTrue"


def test_a_buffer_outlives_the_calls_that_use_its_address(script):
    source = """
        from numba import njit
        from rabbet import capi

        @njit
        def address_of(array):
            return array.ctypes.data

        @njit
        def rows(connection, text):
            result = capi.create_duckdb_result().ctypes.data
            sql = text.copy()
            capi.duckdb_query(connection, query=address_of(sql) + 1, out_result=result)
            count = capi.duckdb_row_count(result)
            capi.duckdb_destroy_result(*(result,))
            return count

        con = duckdb.connect()
        print(rows(capi.extract_connection_ptr(con), np.frombuffer(b"?FROM range(7)\\0", np.uint8)))

        from numba.core.runtime import rtsys
        print(rtsys.get_allocation_stats().mi_alloc == rtsys.get_allocation_stats().mi_free)
    """
    assert script(source, NUMBA_NRT_STATS="1", **STRICT) == "7\nTrue"


PLAIN = """
    from numba import cfunc, njit
    from rabbet import capi

    @njit(cache=True)
    def days(day):
        return capi.duckdb_to_date((1970, 1, day)) + capi.create_duckdb_value()[0]

    @njit(cache=True, nogil=True)
    def caller(day):
        return days(day)

    @cfunc("int64(int64)", cache=True)
    def callback(day):
        return capi.duckdb_from_date(day)[2]
"""
WITH_UDF = """
    import rabbet as rb
    from numba import njit
    from rabbet import capi

    @rb.udf
    def month(days: int) -> int:
        return capi.duckdb_from_date(days)[1]

    @njit(cache=True)
    def caller(day):
        return month(capi.duckdb_to_date((2024, 3, day)))
"""


def test_cached_code_runs_in_a_new_process_unless_its_duckdb_lacks_a_function(script, tmp_path):
    (tmp_path / "plain.py").write_text(textwrap.dedent(PLAIN))
    (tmp_path / "mixed.py").write_text(textwrap.dedent(WITH_UDF))
    first = """
        import plain
        print(plain.days(3), plain.callback.ctypes(4))
        import mixed
        print(mixed.month(31), mixed.caller(1))
    """
    assert script(first) == "2 5\n2 3"
    again = """
        import plain
        print(plain.caller(3), plain.callback.ctypes(4))
        import mixed
        print(mixed.month(31), mixed.caller(1))
        print(len(plain.days.stats.cache_hits), plain.callback.cache_hits, len(mixed.caller.stats.cache_hits))
    """
    assert script(again) == "2 5\n2 3\n1 1 1"
    # plain.caller was compiled against a cached plain.days, and must still know what that calls.
    downgraded = """
        from numba.core.errors import TypingError
        from rabbet import _core

        find = _core.duckdb_symbol
        _core.duckdb_symbol = lambda name: 0 if name == "duckdb_to_date" else find(name)
        import plain
        try:
            plain.caller(3)
        except TypingError as error:
            print(error)
    """
    assert script(downgraded) == f"duckdb_to_date needs a newer DuckDB than {duckdb.__version__}"
