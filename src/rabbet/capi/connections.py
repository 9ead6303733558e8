"""From a connection of Python's duckdb package to the C API."""

import duckdb

from rabbet import _core


def extract_connection_ptr(conn: duckdb.DuckDBPyConnection) -> int:
    """The `duckdb_connection` inside a Python connection. No query runs on it.

    It is borrowed: valid until `conn` is closed or collected, and never to be disconnected.
    Raises RuntimeError if `conn` is closed, or if this DuckDB does not look as rabbet expects.
    """
    _check_type(conn)
    if handle := _core.connection_handle(conn, duckdb.__version__):
        return handle
    raise RuntimeError("extract_connection_ptr needs an open connection, and this one is closed")


def complete_open_result(conn: duckdb.DuckDBPyConnection) -> None:
    """Discard the unread rows of the connection's last Python query, so that a C query can run on it.

    DuckDB 2.0 refuses a C query until then. On 1.x this does nothing: the C query itself discards them.
    """
    _check_type(conn)
    if not duckdb.__version__.startswith("1."):
        conn.complete()


def _check_type(conn: object) -> None:
    # Not isinstance, which believes a proxy or a mock: their memory is not a connection's.
    if not issubclass(type(conn), duckdb.DuckDBPyConnection):
        raise TypeError(f"expected a connection from duckdb.connect(), not {type(conn).__name__}")
