"""What `rb.register` makes tables of: an engine, a Storage, or the path of a store."""

import os

from rabbet.stream import _core
from rabbet.stream.arguments import StrPath, path_bytes
from rabbet.stream.engine import Engine
from rabbet.stream.errors import NoSuchStream
from rabbet.stream.storage import Storage


def results_of(thing: object) -> _core.Results | None:
    if isinstance(thing, Engine):
        return _core.Results.of_engine(thing._engine)
    if isinstance(thing, Storage):
        return _core.Results.of_storage(thing._storage)
    return results_in(thing) if isinstance(thing, str | os.PathLike) else None


def results_in(directory: StrPath) -> _core.Results:
    path = path_bytes(directory)
    if not os.path.isdir(path):
        raise NoSuchStream(f"there is no storage directory {os.fspath(directory)!r}")
    return _core.Results.of_directory(path)
