"""The C++ core. Addresses are plain integers."""

import enum
from collections import abc
from typing import Any, Self

import duckdb
import numpy.typing as npt

from rabbet.functions.types import ValueType

class Kind(enum.Enum):
    boolean = 0
    int8 = 1
    int16 = 2
    int32 = 3
    int64 = 4
    uint8 = 5
    uint16 = 6
    uint32 = 7
    uint64 = 8
    float32 = 9
    float64 = 10
    text = 11
    bytes = 12
    date = 13
    timestamp = 14
    interval = 15
    list = 16
    record = 17

    @property
    def width(self) -> int:
        """Bytes per row in a column."""

def sql_type(value_type: ValueType, /) -> str: ...
def kernel_symbols() -> dict[str, int]: ...
def numba_symbols() -> dict[str, int]: ...
def query_symbols() -> dict[str, int]: ...
def cpp_symbols() -> dict[str, int]: ...
def heap_symbols() -> dict[str, int]:
    """Stand-ins for Numba's allocator."""

MATH_BUNDLE_REGISTERS: int

def math_routines(lanes: int, /) -> list[tuple[str, int, int, int, int, int]]:
    """Each libm function's name and arity, and its exact, single, vector and bundle routine (0 for none)."""

class Role(enum.Enum):
    """What an array holds of its column."""

    data = 0
    mask = 1
    objects = 2
    elements = 3

class Form(enum.Enum):
    """The kind of a kernel. A collector is an aggregate whose entry is a scalar kernel's, over lists."""

    scalar = 0
    collector = 1
    aggregate = 2
    table = 3

_Operands = abc.Sequence[tuple[tuple[int, ...], Role, npt.NDArray[Any]]]

class Caller:
    """A kernel. `value_types` are the parameters', then the result's; `code` keeps `entry` loaded."""

    def __init__(
        self,
        form: Form,
        name: str,
        parameter_names: abc.Sequence[str],
        value_types: abc.Sequence[ValueType],
        entry: int,
        code: object,
        state_size: int,
        owns_memory: bool,
        is_volatile: bool,
        may_run_long: bool,
        make_exception: abc.Callable[[str, str, int], BaseException],
    ) -> None: ...
    def call(self, arguments: tuple[object, ...], /) -> Any:
        """Take each argument as one value."""

    def kernel(self) -> object:
        """A capsule for the stream engine, valid while this object lives."""

    def try_call(self, arguments: tuple[object, ...], /) -> Any:
        """Call on single values or plain numeric arrays; NotImplemented for other arguments."""

    def map(self, operands: _Operands, /) -> None:
        """Broadcast the operands and fill the result's. A path is a column's index, then its children's."""

    def reduce(self, operands: _Operands, /) -> Any:
        """Broadcast the operands, and aggregate their rows."""

class Rows:
    """One run of a table kernel."""

    def __init__(self, caller: Caller, arguments: tuple[object, ...], /) -> None: ...
    def __iter__(self) -> Rows: ...
    def __next__(self) -> Any: ...

def release_retired_code() -> None:
    """Drop the `code` of kernels that nothing uses any more."""

class Callable:
    """Tries its caller, if it has one, and then the subclass's `_call_slowly`."""

    def _set_caller(self, caller: Caller | None, /) -> None: ...
    def __call__(self, *arguments: Any, **keywords: Any) -> Any: ...

class CFunction:
    """Calls a C function without the GIL, once it is bound; until then the subclass's `_call_slowly`."""

    @property
    def _is_bound(self) -> bool: ...
    def _bind(
        self, name: str, function: int, thunk: int, parameters: abc.Sequence[tuple[str, str]], result: str, /
    ) -> None:
        """A parameter is its name and its slots' codes; `result` is codes too."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any: ...

class Standing(enum.Enum):
    not_ours = 0
    same_signatures = 1
    other_signatures = 2
    aggregate = 3

python_object_header: int
connection_offset: int

def load_duckdb_library(path: str, version: str, /) -> str:
    """Enough for `duckdb_symbol` and `connection_handle`. Returns the path of the library in use."""

def duckdb_symbol(name: str, /) -> int:
    """0 where the library has none."""

def connection_handle(connection: object, version: str, /) -> int:
    """0 for a closed connection."""

def load_duckdb(path: str, version: str, /) -> None: ...
def standing(connection: object, key: str, callers: abc.Sequence[Caller], /) -> Standing: ...
def register_overloads(connection: object, name: str, key: str, callers: abc.Sequence[Caller], /) -> None: ...
def tables_standing(connection: object, key: str, tables: object, /) -> Standing: ...
def register_tables(connection: object, name: str, key: str, tables: object, /) -> None: ...

class ArgumentWriter:
    """Writes values of these types for a query. One that `are_lent` marks is (elements, validity words)."""

    def __init__(
        self,
        description: str,
        value_types: abc.Sequence[ValueType],
        places: abc.Sequence[str],
        are_lent: abc.Sequence[bool],
        /,
    ) -> None: ...

class RowReader:
    """Reads the last columns of `description` as a tuple, a NamedTuple, or for None as one value."""

    def __init__(self, description: str, value_types: abc.Sequence[ValueType], shape: object, /) -> None: ...

class Handle:
    """Shares one C++ object of the safe API."""

    @staticmethod
    def at(address: int, /) -> Handle:
        """A copy of the std::shared_ptr there."""

    def _slot(self) -> int:
        """The address of its own std::shared_ptr."""

_Values = tuple[object, ...]

def borrow_connection(connection: object, idle: object, is_borrowed: bool, /) -> Handle: ...
def close_appenders() -> None: ...
def has_waiting_rows(connection: object, /) -> bool: ...
def flush_before(connection: object, sql: str, /) -> None: ...
def preceded(function: object, before: object, name: str, is_method: bool, /) -> object: ...

class ConnectionHandle(Handle):
    def __init__(self, handle: Handle, /) -> None: ...
    def _owner(self) -> duckdb.DuckDBPyConnection: ...
    def _cursor(self) -> Handle: ...
    def _close(self) -> None: ...
    def _prepare(self, sql: str, /) -> Handle: ...
    def _execute(self, sql: str, writer: ArgumentWriter, values: _Values, /) -> int: ...
    def _appender(self, writer: ArgumentWriter, names: _Values, /) -> Handle: ...
    def _index(self, sql: str, reader: RowReader, writer: ArgumentWriter, values: _Values, /) -> Handle: ...

class StatementHandle(Handle):
    def __init__(self, handle: Handle, /) -> None: ...
    def _close(self) -> None: ...
    def _execute(self, writer: ArgumentWriter, values: _Values, /) -> int: ...
    def _one(self, reader: RowReader, writer: ArgumentWriter, values: _Values, /) -> Any: ...
    def _first(self, reader: RowReader, writer: ArgumentWriter, values: _Values, /) -> Any: ...
    def _stream(self, reader: RowReader, writer: ArgumentWriter, values: _Values, /) -> Handle: ...

class CursorHandle(Handle):
    def __init__(self, handle: Handle, reader: RowReader, by_chunk: bool, /) -> None: ...
    def _close(self) -> None: ...
    def __next__(self) -> Any: ...

class AppenderHandle(Handle):
    def __init__(self, handle: Handle, /) -> None: ...
    def _row(self, writer: ArgumentWriter, values: _Values, /) -> None: ...
    def _columns(self, writer: ArgumentWriter, values: _Values, /) -> None: ...
    def _flush(self) -> None: ...
    def _close(self) -> None: ...

class IndexHandle(Handle):
    def __init__(self, handle: Handle, key_writer: ArgumentWriter, reader: RowReader, /) -> None: ...
    def __len__(self) -> int: ...
    def __contains__(self, key: object, /) -> bool: ...
    def __getitem__(self, key: object, /) -> Any: ...
    def _get(self, key: object, default: object, /) -> Any: ...

class CppInstance:
    """A C++ object, which only C++ makes."""

    _address_: int
    _is_const_: bool

class CppOperation:
    """One C++ expression as a callable, which binds as a method does."""

    def __new__(
        cls, resolve: abc.Callable[..., tuple[Any, ...]], bind: abc.Callable[..., Any] = ..., /
    ) -> Self:
        """`resolve(*arguments)` describes the thunk for arguments of new shapes.

        `bind(operation, instance)` makes a method that is not called at once.
        """
    def __call__(self, *arguments: Any) -> Any: ...

def construct_variables(function: int, /) -> str | None:
    """Calls a C++ function without parameters, and returns the message of what it throws."""

def demangled(name: str, /) -> str: ...
def use_numba_allocator(allocate: int, destroy: int, /) -> None: ...

class ScanError(Exception):
    """DuckDB cannot read the file."""

def scan_file(sql: str, file: int, /) -> object:
    """A capsule of an Arrow stream. In `sql`, $1 is a path to the open file. Needs `load_duckdb`."""

def query_file(sql: str, file: int, /) -> list[list[str | None]]:
    """The same, but all rows at once. Each column must be VARCHAR."""
