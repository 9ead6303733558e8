"""Multi-rate signal plans in RQL, run in logical time, with results as records, arrays and tensors.

>>> import pathlib, tempfile
>>> import rabbet.stream as rdb
>>> with tempfile.TemporaryDirectory() as folder, rdb.Engine() as engine:
...     _ = pathlib.Path(folder, "x.txt").write_text("1 2 3")
...     engine.compile(f'''
...         DECLARE x INTEGER STREAM samples, 1/10 TEXTFILE '{folder}/x.txt'
...         SELECT x*2 STREAM doubled FROM samples''')
...     engine.run(), [record[0] for record in engine.rows("doubled")]
(3, [2, 4, 6])
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rabbet.stream.errors import (
    CompileError,
    ConfigError,
    CorruptDescriptor,
    DataError,
    FunctionError,
    InternalError,
    IOError,
    NoSuchStream,
    PlanError,
    PushError,
    RetractorDBError,
    RQLSyntaxError,
    StorageError,
)

if TYPE_CHECKING:
    from rabbet.stream._core import Descriptor, Field, FieldType, Record
    from rabbet.stream.engine import Engine
    from rabbet.stream.storage import Storage, load_descriptor
    from rabbet.stream.window import Window

__all__ = [
    "CompileError",
    "ConfigError",
    "CorruptDescriptor",
    "DataError",
    "Descriptor",
    "Engine",
    "Field",
    "FieldType",
    "FunctionError",
    "IOError",
    "InternalError",
    "NoSuchStream",
    "PlanError",
    "PushError",
    "RQLSyntaxError",
    "Record",
    "RetractorDBError",
    "Storage",
    "StorageError",
    "Window",
    "load_descriptor",
]

# The extension and NumPy load on first use.
_HOMES = {
    "Descriptor": "_core",
    "Engine": "engine",
    "Field": "_core",
    "FieldType": "_core",
    "Record": "_core",
    "Storage": "storage",
    "Window": "window",
    "load_descriptor": "storage",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return __all__
