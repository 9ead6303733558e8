"""`rb.connect`, and the connection that it gives."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any

import duckdb

from rabbet import _core, duckdb_library
from rabbet.errors import SqlError
from rabbet.sql import arguments, jitted, transactions
from rabbet.sql.handles import Appender, Closing, Index, Statement
from rabbet.sql.rows import key_type, reader, row_type

duckdb_library.load()


class Connection(_core.ConnectionHandle, Closing):
    """A connection to DuckDB, from `rb.connect`. Every method works in plain Python and in `@njit` code.

    Threads may share it, and then take turns; `cursor` gives each its own. Closing it closes what it has
    handed out, but for indexes. A borrowed DuckDB connection stays open.
    """

    _numba_type_ = jitted.ConnectionType()

    @property
    def duckdb(self) -> duckdb.DuckDBPyConnection:
        """The DuckDB connection that it works on. For plain Python only."""
        transactions.follow()
        return self._owner()

    def execute(self, sql: str, *parameters: Any) -> int:
        """Run a statement, or without parameters several, and return the number of rows changed.

        This connection's appenders write their rows first.
        """
        return self._execute(_text(sql), *arguments.parameters(parameters))

    def prepare(self, sql: str, returns: Any = None) -> Statement:
        """Prepare one statement.

        returns: a tuple of the columns' types, a NamedTuple class, or the type of the only column. Without
        it, the statement can only `execute`.
        """
        row = None if returns is None else row_type(returns)
        return Statement(self._prepare(_text(sql)), row)

    def appender(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        schema: str | None = None,
        catalog: str | None = None,
    ) -> Appender:
        """Add rows to a table. Each name is taken as it is written, and needs no quotes.

        columns: those that the rows hold, in their order. The others get their defaults.
        """
        names = (table, columns, schema, catalog)
        if table is None or (isinstance(columns, list | tuple) and None in columns):
            raise TypeError("the names of a table and of its columns must be str, not None")
        return Appender(self._appender(arguments.writer(jitted.APPENDER_NAMES, "argument"), names))

    def index(self, sql: str, key: Any, returns: Any, parameters: Sequence[Any] = ()) -> Index:
        """Run a query now, and keep its rows by their first column, which must be unique.

        key: the type of the first column.
        returns: the types of the others, as for `prepare`.
        """
        if not isinstance(parameters, tuple | list):
            raise TypeError(f"parameters must be a tuple, not {parameters!r:.80}")
        key, row = key_type(key), row_type(returns)
        handle = self._index(_text(sql), reader(row, key), *arguments.parameters(tuple(parameters)))
        return Index(handle, key, row)

    def cursor(self) -> Connection:
        """Another connection to the same database, with its own transactions. It closes when this does."""
        return Connection(self._cursor())


def connect(
    database: duckdb.DuckDBPyConnection | str | os.PathLike[str] = ":memory:", read_only: bool = False
) -> Connection:
    """Borrow a DuckDB connection, or open a file or a database in memory. `@njit` code can open one too.

    >>> import numba, rabbet as rb
    >>> @numba.njit
    ... def total(db, limit):
    ...     return db.prepare("SELECT sum(i) FROM range($1) AS t(i)", int).one(limit)
    >>> total(rb.connect(), 5)
    10

    A borrowed connection shares its transaction, settings and temporary tables, and is kept alive.
    """
    if isinstance(database, duckdb.DuckDBPyConnection):
        if read_only:
            raise ValueError("read_only goes with a file, not with a connection that is open already")
        transactions.follow()
        return Connection(_handle(database, is_borrowed=True))
    if not isinstance(database, str | os.PathLike):
        raise TypeError(
            f"rb.connect takes a path or a connection from duckdb.connect(), not {database!r:.80}"
        )
    return Connection(opened(os.fspath(database), read_only))


connect._numba_type_ = jitted.ConnectType()  # type: ignore[attr-defined]


def opened(path: str, read_only: bool) -> _core.Handle:
    """Through the duckdb package, which shares one instance among all connections to a file."""
    if "\0" in path:
        raise SqlError("a path cannot hold a NUL character")
    try:
        return _handle(duckdb.connect(path, read_only=read_only), is_borrowed=False)
    except duckdb.Error as error:
        raise SqlError(str(error)) from None


def cursor_of(connection: duckdb.DuckDBPyConnection) -> _core.Handle:
    return _handle(connection.cursor(), is_borrowed=False)


def _handle(connection: duckdb.DuckDBPyConnection, is_borrowed: bool) -> _core.Handle:
    try:
        idle = connection.cursor()
    except duckdb.ConnectionException:
        raise SqlError("the connection is closed") from None
    with contextlib.closing(idle):
        return _core.borrow_connection(connection, idle, is_borrowed)


def _text(sql: object) -> str:
    if not isinstance(sql, str):
        raise TypeError(f"the SQL must be a str, not {sql!r:.80}")
    sql.encode()  # raises for a lone surrogate
    return sql
