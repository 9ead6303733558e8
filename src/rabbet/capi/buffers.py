"""Zeroed memory for the handles and results that DuckDB writes. Pass `buffer.ctypes.data` as the address."""

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt
from numba.core import cgutils, types
from numba.extending import lower_builtin, register_jitable, type_callable
from numba.np.arrayobj import populate_array

from rabbet.capi.abi import WORD
from rabbet.capi.table import layout

Buffer = npt.NDArray[np.int64]
_BUFFER_TYPE = types.int64[::1]


@register_jitable  # type: ignore[untyped-decorator]
def allocate_buffer(sz: int) -> Buffer:
    """`sz` zeroed words, for any output of a C function."""
    return np.zeros(sz, np.int64)


def _creator(c_type: str) -> Callable[[], Buffer]:
    """Compiled code allocates directly: compiling `np.zeros` would take longer than the rest of a query."""
    size = layout(c_type).size

    def create() -> Buffer:
        return np.zeros(size // 8, np.int64)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        owner = context.nrt.meminfo_alloc(builder, WORD(size))
        data = builder.bitcast(context.nrt.meminfo_data(builder, owner), WORD.as_pointer())
        cgutils.memset(builder, data, WORD(size), 0)
        array = context.make_array(_BUFFER_TYPE)(context, builder)
        populate_array(array, data, shape=[WORD(size // 8)], strides=[WORD(8)], itemsize=8, meminfo=owner)
        return array._getvalue()

    create.__name__ = create.__qualname__ = f"create_{c_type}"
    create.__doc__ = f"Zeroed room for a `{c_type}`: an int64 array of length {size // 8}."
    type_callable(create)(lambda context: lambda: _BUFFER_TYPE)
    lower_builtin(create)(lower)
    return create


create_duckdb_database = _creator("duckdb_database")
create_duckdb_connection = _creator("duckdb_connection")
create_duckdb_prepared_statement = _creator("duckdb_prepared_statement")
create_duckdb_data_chunk = _creator("duckdb_data_chunk")
create_duckdb_value = _creator("duckdb_value")
create_duckdb_vector = _creator("duckdb_vector")
create_duckdb_result = _creator("duckdb_result")
