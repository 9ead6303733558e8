"""Binds the core to the DuckDB that Python has loaded."""

import inspect

import duckdb

from rabbet import _core


def load() -> None:
    """For all but `rabbet.capi`. Raises RuntimeError before DuckDB 1.5."""
    _core.load_duckdb(inspect.getfile(duckdb.DuckDBPyConnection), duckdb.__version__)


def load_c_api() -> str:
    """For `rabbet.capi`. Returns the path of the library that holds the C API."""
    return _core.load_duckdb_library(inspect.getfile(duckdb.DuckDBPyConnection), duckdb.__version__)
