"""`rb.register` for DuckDB connections."""

import contextlib
import threading
from collections.abc import Iterator, Sequence

import duckdb

from rabbet import _core, duckdb_library
from rabbet._core import Form, Standing
from rabbet.functions.declaration import checked_name
from rabbet.sql.names import BuiltIns, key_of

_registering = threading.Lock()


def connection_of(host: object) -> duckdb.DuckDBPyConnection:
    if isinstance(host, _core.ConnectionHandle):
        host = host._owner()
    if not isinstance(host, duckdb.DuckDBPyConnection):
        raise TypeError(
            f"rb.register takes a connection from duckdb.connect() or a stream engine first, not {host!r:.80}"
        )
    return host


def register_tables(host: duckdb.DuckDBPyConnection, tables: object, name: str, override: bool) -> None:
    """`tables` is the capsule of cpp/kernel/tables.hpp."""
    name = checked_name(name)
    duckdb_library.load()
    with _own_connection(host) as connection, _registering:
        if _core.tables_standing(connection, key_of(name), tables) is Standing.not_ours:
            BuiltIns(connection, override).replaced_type(name, Form.table)
        with _transaction(connection, dropping=None):
            _core.register_tables(connection, name, key_of(name), tables)


def register_functions(
    host: duckdb.DuckDBPyConnection, given: Sequence[object], name: str | None, override: bool
) -> None:
    from rabbet.functions.compiled import Compiled  # which loads Numba

    things = []
    for thing in given:
        if not isinstance(thing, Compiled):
            raise TypeError(
                f"rb.register takes what @rb.udf, @rb.aggregate or @rb.table_function made, not {thing!r:.80}"
            )
        things.append(thing)
    names = [thing.name if name is None else checked_name(name) for thing in things]
    forms = [thing.declaration.form for thing in things]
    keys = [(key_of(each), form is Form.table) for each, form in zip(names, forms, strict=True)]
    if len(set(keys)) < len(keys):
        repeated = next(each for each, key in zip(names, keys, strict=True) if keys.count(key) > 1)
        raise ValueError(f"two of these functions are named {repeated}. Give one another name")
    duckdb_library.load()

    with _own_connection(host) as connection:
        callers = [[each.caller for each in thing.definition(reread=True).overloads] for thing in things]
        with _registering:
            built_ins = BuiltIns(connection, override)
            entries = list(zip(names, forms, callers, strict=True))
            in_the_way = [_has_scalar_in_the_way(connection, built_ins, *entry) for entry in entries]
            for (each, _, overloads), must_drop in zip(entries, in_the_way, strict=True):
                with _transaction(connection, dropping=each if must_drop else None):
                    _core.register_overloads(connection, each, key_of(each), overloads)


def _has_scalar_in_the_way(
    connection: duckdb.DuckDBPyConnection,
    built_ins: BuiltIns,
    name: str,
    form: Form,
    overloads: list[_core.Caller],
) -> bool:
    """Raises ValueError if the name cannot be had."""
    standing = _core.standing(connection, key_of(name), overloads)
    if standing is Standing.not_ours:
        return built_ins.replaced_type(name, form) == "scalar"
    if standing is Standing.aggregate and form is Form.scalar:
        raise ValueError(
            f"{name} is an aggregate, which DuckDB cannot turn into a scalar function. Pass name="
        )
    return standing is Standing.other_signatures and form is not Form.table


@contextlib.contextmanager
def _own_connection(host: duckdb.DuckDBPyConnection) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that shares no transaction or result with the user's, and does not close with it.

    DuckDB closes a cursor with its parent, but here the parent is dropped at once.
    """
    try:
        connection = host.cursor().cursor()
    except duckdb.ConnectionException:
        raise duckdb.ConnectionException(
            "rb.register needs an open connection, and this one is closed"
        ) from None
    with contextlib.closing(connection):
        yield connection


@contextlib.contextmanager
def _transaction(connection: duckdb.DuckDBPyConnection, dropping: str | None) -> Iterator[None]:
    """Others see a name's old overloads or its new ones. `dropping` is a scalar function to remove first.

    The C API can only add overloads. The Python API drops all of a name's, once it has added one itself;
    that one takes a type that no call has.
    """
    if dropping is not None:
        placeholder = duckdb.struct_type({"rabbet placeholder": "BIT"})
        connection.create_function(dropping, lambda _: False, [placeholder], "BOOLEAN")
    connection.begin()
    if dropping is not None:
        connection.remove_function(dropping)
    yield
    connection.commit()
