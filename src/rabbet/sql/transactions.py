"""Makes appenders write their rows before the `duckdb` package begins or ends a transaction.

DuckDB calls no hook at a time when a query could still run, so this wraps the package's own functions.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

import duckdb

from rabbet import _core

_CONTROL = ("begin", "commit", "rollback")
_RUNNING_SQL = ("execute", "executemany", "sql", "query", "from_query")
# A match inside a string only has rows written early.
_CONTROL_STATEMENT = re.compile(
    r"(?:^|;)(?:\s|--[^\n]*|/\*.*?\*/)*+(begin|start|commit|end|rollback|abort)\b", re.IGNORECASE | re.DOTALL
)


@functools.cache
def follow() -> None:
    """From now on, for all connections."""
    for name in (*_CONTROL, *_RUNNING_SQL):
        before = functools.partial(_flush_for, name if name in _CONTROL else None)
        _precede(duckdb.DuckDBPyConnection, name, before)
        _precede(duckdb, name, functools.partial(_with_default_connection, before))


def _precede(scope: object, name: str, before: Callable[..., None]) -> None:
    """The wrapper has no Python frame, since DuckDB looks for tables among its caller's variables."""
    setattr(scope, name, _core.preceded(getattr(scope, name), before, name, isinstance(scope, type)))


def _with_default_connection(before: Callable[..., None], /, *arguments: Any, **keywords: Any) -> None:
    before(keywords.get("connection") or duckdb.default_connection(), *arguments, **keywords)


def _flush_for(
    statement: str | None, connection: object = None, /, query: Any = None, *_: Any, **__: Any
) -> None:
    if not _core.has_waiting_rows(connection):
        return
    text = statement or (query.query if isinstance(query, duckdb.Statement) else query)
    if isinstance(text, str) and (control := _CONTROL_STATEMENT.search(text)):
        _core.flush_before(connection, control[1])
