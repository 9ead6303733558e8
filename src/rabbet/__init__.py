"""Write a function once; it runs as inlined SIMD code in DuckDB, in Numba and over NumPy arrays.

>>> import duckdb, rabbet as rb
>>> @rb.udf
... def double(x: float) -> float:
...     return 2 * x
>>> con = duckdb.connect()
>>> rb.register(con, double)
>>> con.sql("SELECT double(21)").fetchall()
[(42.0,)]
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rabbet.errors import CacheWarning, CompileError, CppCompileError, CppError, SqlError

if TYPE_CHECKING:
    from rabbet.cpp import cpp
    from rabbet.cpp.reflection import Reflection, reflect
    from rabbet.functions.aggregate import Aggregate, aggregate
    from rabbet.functions.function import Function, udf
    from rabbet.functions.table_function import TableFunction, table_function
    from rabbet.hosts import register
    from rabbet.sql.connection import Connection, connect
    from rabbet.sql.handles import Appender, Index, Rows, Statement

__all__ = [
    "Aggregate",
    "Appender",
    "CacheWarning",
    "CompileError",
    "Connection",
    "CppCompileError",
    "CppError",
    "Function",
    "Index",
    "Reflection",
    "Rows",
    "SqlError",
    "Statement",
    "TableFunction",
    "aggregate",
    "connect",
    "cpp",
    "reflect",
    "register",
    "table_function",
    "udf",
]

# Importing rabbet loads nothing heavy; each name brings in what it needs.
_HOMES = {
    "Function": "rabbet.functions.function",
    "udf": "rabbet.functions.function",
    "Aggregate": "rabbet.functions.aggregate",
    "aggregate": "rabbet.functions.aggregate",
    "TableFunction": "rabbet.functions.table_function",
    "table_function": "rabbet.functions.table_function",
    **dict.fromkeys(("Reflection", "reflect"), "rabbet.cpp.reflection"),
    "register": "rabbet.hosts",
    **dict.fromkeys(("Connection", "connect"), "rabbet.sql.connection"),
    **dict.fromkeys(("Appender", "Index", "Rows", "Statement"), "rabbet.sql.handles"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("capi", "cpp"):
            return import_module(f"rabbet.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'rabbet' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(_HOMES[name]), name)
        return value


def __dir__() -> list[str]:
    return __all__
