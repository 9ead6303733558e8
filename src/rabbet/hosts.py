"""`rb.register`, which hands functions to the kind of host that it is given, and loads no other."""

import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import duckdb

    from rabbet._core import ConnectionHandle
    from rabbet.stream.engine import Engine


def register(
    host: duckdb.DuckDBPyConnection | ConnectionHandle | Engine,
    *things: Any,
    name: str | None = None,
    override: bool = False,
) -> None:
    """Make functions callable from SQL, or from the plans that a stream engine compiles from now on.

    >>> import duckdb, rabbet as rb
    >>> con = duckdb.connect()
    >>> rb.register(con, rb.udf(lambda x: x + 1, signatures=[((int,), int)]), name="inc")
    >>> con.sql("SELECT inc(1)").fetchall()
    [(2,)]

    In SQL they serve every connection to the host's database, until it closes. Globals are read again now. A
    name that was registered before is replaced.

    `rb.register(con, engine, name="ecg")` makes the streams of an engine tables, as in `FROM ecg('beats')`. A
    Storage, or the path of a storage directory, can stand in the engine's place.

    name: the name in SQL or RQL, for a single function.
    override: allow replacing one of the host's own functions.
    """
    if name is not None and len(things) != 1:
        raise ValueError(f"name= goes with exactly one function, not {len(things)}")
    engines = sys.modules.get("rabbet.stream.engine")
    if engines is not None and isinstance(host, engines.Engine):
        from rabbet.stream import functions

        functions.register(host, *things, name=name, override=override)
        return
    from rabbet.sql import register as sql

    connection = sql.connection_of(host)
    tables = [each for each in map(_tables_of, things) if each is not None]
    if not tables:
        sql.register_functions(connection, things, name, override)
    elif name is None:
        raise ValueError(
            "streams need a call of their own with name=, as in rb.register(con, engine, name='ecg')"
        )
    else:
        sql.register_tables(connection, tables[0], name, override)


def _tables_of(thing: object) -> object | None:
    """A capsule of the streams that it stands for, if any."""
    if "rabbet.stream._core" not in sys.modules and not isinstance(thing, str | os.PathLike):
        return None
    from rabbet.stream.catalogs import results_of

    results = results_of(thing)
    return None if results is None else results.tables()
