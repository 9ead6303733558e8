"""`rb.register` for DuckDB connections."""

import contextlib
import string
import threading
from collections.abc import Iterator

import duckdb

from rabbet import _core
from rabbet.functions.declaration import checked_name
from rabbet.functions.function import Function
from rabbet.sql import library

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # as DuckDB compares names
_registering = threading.Lock()


def register(
    host: duckdb.DuckDBPyConnection, *things: Function, name: str | None = None, override: bool = False
) -> None:
    """Make functions callable from SQL, on every connection to the host's database, until it closes.

    >>> import duckdb, rabbet as rb
    >>> con = duckdb.connect()
    >>> rb.register(con, rb.udf(lambda x: x + 1, signatures=[((int,), int)]), name="inc")
    >>> con.sql("SELECT inc(1)").fetchall()
    [(2,)]

    Globals are read again now. A name that was registered before is replaced.

    name: the name in SQL, for a single function.
    override: allow replacing one of DuckDB's own scalar functions.
    """
    if not isinstance(host, duckdb.DuckDBPyConnection):
        raise TypeError(f"rb.register takes a connection from duckdb.connect() first, not {host!r:.80}")
    for thing in things:
        if not isinstance(thing, Function):
            raise TypeError(f"rb.register takes functions decorated with @rb.udf, not {thing!r:.80}")
    if name is not None and len(things) != 1:
        raise ValueError(f"name= goes with exactly one function, not {len(things)}")
    names = [thing.name if name is None else checked_name(name) for thing in things]
    keys = [each.translate(_ASCII_LOWER) for each in names]
    if len(set(keys)) < len(keys):
        repeated = next(each for each, key in zip(names, keys, strict=True) if keys.count(key) > 1)
        raise ValueError(f"two of these functions are named {repeated}. Give one another name")
    library.load()

    with _own_connection(host) as connection:
        callers = [[each.caller for each in thing.definition(reread=True).overloads] for thing in things]
        with _registering:
            standings = [_core.standing(connection, *pair) for pair in zip(keys, callers, strict=True)]
            new = {
                key
                for key, standing in zip(keys, standings, strict=True)
                if standing is _core.Standing.not_ours
            }
            taken = _taken_names(connection, new, override) if new else set()
            for each, key, overloads, standing in zip(names, keys, callers, standings, strict=True):
                is_in_the_way = key in taken or standing is _core.Standing.other_signatures
                with _without_entry(connection, each) if is_in_the_way else contextlib.nullcontext():
                    _core.register_overloads(connection, each, key, overloads)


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


def _taken_names(connection: duckdb.DuckDBPyConnection, keys: set[str], override: bool) -> set[str]:
    """The keys that name a scalar function which may be replaced. Raises for any other clash."""
    rows = connection.execute(
        "SELECT DISTINCT function_name, function_type, database_name, schema_name "
        "FROM system.main.duckdb_functions() WHERE function_type IN ('scalar', 'aggregate', 'macro', 'window')"
    ).fetchall()
    taken = set()
    for name, function_type, database, schema in rows:
        key = name.translate(_ASCII_LOWER)
        if key not in keys or (database != "system" and schema != "main"):
            continue
        if database != "system":
            raise ValueError(
                f"the {function_type} {database}.{name} would hide this function. Drop it, or pass name="
            )
        if function_type != "scalar" or schema != "main":
            raise ValueError(f"{name} is a built-in {function_type}, which cannot be replaced. Pass name=")
        if not override:
            raise ValueError(
                f"DuckDB already has a function {name}. Pass name=, or override=True to replace it"
            )
        taken.add(key)
    return taken


@contextlib.contextmanager
def _without_entry(connection: duckdb.DuckDBPyConnection, name: str) -> Iterator[None]:
    """A transaction in which `name` has no overloads, so that others see the old ones or the new ones.

    The C API can only add overloads. The Python API drops all of a name's, once it has added one itself;
    that one takes a type that no call has.
    """
    connection.create_function(
        name, lambda _: False, [duckdb.struct_type({"rabbet placeholder": "BIT"})], "BOOLEAN"
    )
    connection.begin()
    connection.remove_function(name)
    yield
    connection.commit()
