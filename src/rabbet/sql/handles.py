"""What a connection hands out: statements, their rows, appenders and indexes.

Each shares one C++ object with the compiled code that it is passed to, and frees it with its last user.
"""

import atexit
from typing import Any, Self

from rabbet import _core
from rabbet.functions.types import ValueType
from rabbet.sql import arguments, jitted
from rabbet.sql.rows import RowType, reader

atexit.register(_core.close_appenders)


class Closing:
    """`close`, and `with` in plain Python."""

    __slots__ = ()
    _close: Any

    def close(self) -> None:
        """Free it now. Closing again does nothing, and any other use raises SqlError."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Rows(_core.CursorHandle, Closing):
    """An iterator over a running query, from `Statement.rows` or `Statement.chunks`."""

    def __init__(self, handle: _core.Handle, row: RowType, by_chunk: bool) -> None:
        super().__init__(handle, reader(row), by_chunk)
        self._numba_type_ = jitted.RowsType(row, by_chunk)

    def __iter__(self) -> Self:
        return self


class Statement(_core.StatementHandle, Closing):
    """A prepared statement, from `Connection.prepare`. Each call takes its parameters, and sees current data.

    >>> import rabbet as rb
    >>> squares = rb.connect().prepare("SELECT i, i * i FROM range($1) AS t(i)", (int, int))
    >>> squares.one(1), squares.first(0), list(squares.rows(3))
    ((0, 0), None, [(0, 0), (1, 1), (2, 4)])
    """

    def __init__(self, handle: _core.Handle, row: RowType | None) -> None:
        super().__init__(handle)
        self._row_type = row
        self._row_reader = None if row is None else reader(row)
        self._numba_type_ = jitted.StatementType(row)

    @property
    def _reader(self) -> _core.RowReader:
        if self._row_reader is None:
            raise TypeError(jitted.NO_COLUMNS)
        return self._row_reader

    def execute(self, *parameters: Any) -> int:
        """Run it for its effect, and return the number of rows that it has changed."""
        return self._execute(*arguments.parameters(parameters))

    def one(self, *parameters: Any) -> Any:
        """The only row. Raises SqlError for none, or for more."""
        return self._one(self._reader, *arguments.parameters(parameters))

    def first(self, *parameters: Any) -> Any:
        """The first row, or None."""
        return self._first(self._reader, *arguments.parameters(parameters))

    def rows(self, *parameters: Any) -> Rows:
        """Iterate over the rows while the query runs."""
        return self._iterate(parameters, False)

    def chunks(self, *parameters: Any) -> Rows:
        """Iterate over up to 2,048 rows at a time, in the shape of a row that holds whole columns.

        A column of numbers or times is a read-only array, which stays valid as long as it is kept. Any other
        column, and an optional one, is a list.
        """
        return self._iterate(parameters, True)

    def _iterate(self, parameters: tuple[Any, ...], by_chunk: bool) -> Rows:
        handle = self._stream(self._reader, *arguments.parameters(parameters))
        assert self._row_type is not None
        return Rows(handle, self._row_type, by_chunk)


class Appender(_core.AppenderHandle, Closing):
    """Inserts rows in batches, from `Connection.appender`. Closing or dropping it writes the rest.

    >>> import numpy as np, rabbet as rb
    >>> db = rb.connect()
    >>> _ = db.execute("CREATE TABLE t (id BIGINT, score DOUBLE)")
    >>> with db.appender("t") as out:
    ...     out.row(0, None)
    ...     out.columns(np.array([1, 2]), np.array([0.5, 1.5]))
    >>> db.prepare("SELECT count(*), sum(score) FROM t", (int, float)).one()
    (3, 2.0)
    """

    _numba_type_ = jitted.AppenderType()

    def row(self, *values: Any) -> None:
        """Add one row. If a value does not fit its column, this raises SqlError and adds nothing."""
        self._row(*arguments.values(values))

    def columns(self, *columns: Any) -> None:
        """Add rows from one array or list for each column. If a value does not fit, it adds none."""
        for index, column in enumerate(columns, 1):
            is_array = hasattr(column, "__array__") and getattr(column, "ndim", 1) > 0
            if not is_array and not isinstance(column, list | tuple | range):
                raise TypeError(f"column {index} must be an array or a list, not {column!r:.80}")
        self._columns(*arguments.columns(tuple(list(c) if isinstance(c, tuple) else c for c in columns)))

    def flush(self) -> None:
        """Write the rows so far, so that queries see them."""
        self._flush()


class Index(_core.IndexHandle):
    """A snapshot of a query's rows by key, from `Connection.index`. Threads share it without a lock.

    >>> import rabbet as rb
    >>> index = rb.connect().index("SELECT i, i / 2 FROM range(10) AS t(i)", key=int, returns=float)
    >>> index[7], 10 in index, index.get(10, -1.0), len(index)
    (3.5, False, -1.0, 10)
    """

    __iter__ = None  # or Python would try the keys 0, 1, 2 and so on

    def __init__(self, handle: _core.Handle, key: ValueType, row: RowType) -> None:
        super().__init__(handle, arguments.writer((key,), "key"), reader(row, key))
        self._numba_type_ = jitted.IndexType(key, row)

    def get(self, key: Any, default: Any = None) -> Any:
        """The row for this key, or else `default`."""
        return self._get(key, default)
