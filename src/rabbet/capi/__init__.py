"""DuckDB's C API under its own names, for `@njit`, `@cfunc` and plain Python. This layer is C: its caller
owns every handle, and a wrong address crashes.

>>> from rabbet import capi
>>> value = capi.create_duckdb_value()
>>> value[0] = capi.duckdb_create_interval((1, 2, 3))
>>> capi.duckdb_get_interval(value[0])
(1, 2, 3)
>>> capi.duckdb_destroy_value(value.ctypes.data)

Handles and pointers are integers. A struct by value is a tuple in field order, and a one-field struct
its field.
"""

from typing import TYPE_CHECKING, Any

from rabbet import duckdb_library
from rabbet.capi import binding, lifetimes, symbols, table
from rabbet.capi.buffers import (
    allocate_buffer,
    create_duckdb_connection,
    create_duckdb_data_chunk,
    create_duckdb_database,
    create_duckdb_prepared_statement,
    create_duckdb_result,
    create_duckdb_value,
    create_duckdb_vector,
)
from rabbet.capi.connections import complete_open_result, extract_connection_ptr
from rabbet.capi.porting import (
    DUCKDBPY_CONNECTION_OFFSET,
    PYBIND11_HELD_OBJECT_OFFSET,
    DuckdbResultTypeClass,
    duckdb_bignum_ty,
    duckdb_bit_ty,
    duckdb_blob_ty,
    duckdb_decimal_ty,
    duckdb_hugeint_ty,
    duckdb_interval_ty,
    duckdb_lib,
    duckdb_result_ty,
    duckdb_state_ty,
    duckdb_uhugeint_ty,
    find_duckdb_shared_lib,
    jit_options,
    libraries_coordinated,
    load_duckdb,
    loaded_library_version,
    signatures,
)

__all__ = [
    "DUCKDBPY_CONNECTION_OFFSET",
    "PYBIND11_HELD_OBJECT_OFFSET",
    "DuckdbResultTypeClass",
    "allocate_buffer",
    "complete_open_result",
    "create_duckdb_connection",
    "create_duckdb_data_chunk",
    "create_duckdb_database",
    "create_duckdb_prepared_statement",
    "create_duckdb_result",
    "create_duckdb_value",
    "create_duckdb_vector",
    "duckdb_bignum_ty",
    "duckdb_bit_ty",
    "duckdb_blob_ty",
    "duckdb_decimal_ty",
    "duckdb_hugeint_ty",
    "duckdb_interval_ty",
    "duckdb_lib",
    "duckdb_result_ty",
    "duckdb_state_ty",
    "duckdb_uhugeint_ty",
    "extract_connection_ptr",
    "find_duckdb_shared_lib",
    "jit_options",
    "libraries_coordinated",
    "load_duckdb",
    "loaded_library_version",
    "signatures",
]

duckdb_library.load_c_api()
lifetimes.install()
symbols.install()

_from_table = table.CONSTANTS | {name: binding.Binding(name) for name in table.PROTOTYPES}
globals().update(_from_table)
__all__ += _from_table

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
