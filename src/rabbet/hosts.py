"""`rb.register`, which hands functions to the kind of host that it is given, and loads no other."""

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
    engines = sys.modules.get("rabbet.stream.engine")
    if engines is not None and isinstance(host, engines.Engine):
        from rabbet.stream import functions

        functions.register(host, *things, name=name, override=override)
    else:
        from rabbet.sql import register as sql

        sql.register(host, *things, name=name, override=override)
