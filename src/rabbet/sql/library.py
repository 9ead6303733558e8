"""Binds the core to the DuckDB that Python has loaded."""

import inspect

import duckdb

from rabbet import _core


def load() -> None:
    """For all but `rabbet.capi`. Raises RuntimeError before DuckDB 1.5."""
    _core.load_duckdb(_wheel_path(), duckdb.__version__)


def load_c_api() -> str:
    """For `rabbet.capi`. Returns the path of the library that holds the C API."""
    return _core.load_duckdb_library(_wheel_path(), duckdb.__version__)


def _wheel_path() -> str:
    """The extension module is `_duckdb` from 1.4 on, and `duckdb.duckdb` before."""
    return inspect.getfile(duckdb.DuckDBPyConnection)
