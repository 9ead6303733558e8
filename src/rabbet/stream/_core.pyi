"""The C++ stream engine. Paths are bytes. cpp/stream/engine/engine.hpp describes the calls."""

import enum
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, overload

import numpy as np
import numpy.typing as npt

from rabbet._core import Caller

type _Value = int | float | Fraction | str | None

class FieldType(enum.Enum):
    BYTE = 0
    INTEGER = 1
    UINT = 2
    RATIONAL = 3
    FLOAT = 4
    DOUBLE = 5
    INTPAIR = 6
    IDXPAIR = 7
    STRING = 8
    NULLTYPE = 9
    TYPE = 10
    REF = 11
    RETENTION = 12
    RETMEMORY = 13

class Field:
    @property
    def name(self) -> str: ...
    @property
    def type(self) -> FieldType: ...
    @property
    def length(self) -> int: ...
    @property
    def array_count(self) -> int: ...

class Descriptor:
    @property
    def size_bytes(self) -> int: ...
    @property
    def flat_element_count(self) -> int: ...
    def has_field(self, name: str) -> bool: ...
    def field_index(self, name: str) -> int: ...
    def byte_offset(self, name: str) -> int: ...
    def field_type_name(self, name: str) -> str: ...
    def storage_policy(self) -> tuple[str, int]: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Field]: ...
    @overload
    def __getitem__(self, index: int, /) -> Field: ...
    @overload
    def __getitem__(self, indices: slice, /) -> list[Field]: ...

class Record:
    @property
    def index(self) -> int: ...
    @property
    def descriptor(self) -> Descriptor: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_Value]: ...
    @overload
    def __getitem__(self, index: int, /) -> _Value: ...
    @overload
    def __getitem__(self, indices: slice, /) -> list[_Value]: ...

class BadTokens(enum.Enum):
    error = 0
    null = 1

class Form(enum.Enum):
    scalar = 0
    aggregate = 1
    collector = 2

class Functions:
    def add(self, entries: Sequence[tuple[str, Form, Sequence[Caller]]], override: bool, /) -> None: ...

class Notice(enum.Enum):
    deprecation = 0
    remark = 1

class DenseType(enum.Enum):
    float32 = 0
    float64 = 1
    int32 = 2
    int64 = 3

class ServiceLocks:
    def __init__(self, directory: bytes, lenient: Sequence[bytes] | None) -> None: ...

class Status:
    has_plan: bool
    failed: bool
    end_of_input: bool
    slots_done: int
    time: tuple[int, int]

class StreamStatus:
    descriptor: Descriptor
    declared: bool
    record_count: int
    retained_from: int
    plan: int

class Masked:
    def __init__(self, values: npt.NDArray[Any], mask: npt.NDArray[np.bool_], /) -> None: ...

class ColumnNames:
    def __init__(self, names: Sequence[str], /) -> None: ...
    def count_mentioned(self, descriptor: Descriptor, /) -> int: ...
    def shares(self, descriptor: Descriptor, /) -> list[tuple[int, Field, int]]:
        """Each needed column's index, its field, and the elements in a row of it. Raises ValueError."""

class Engine:
    def __init__(self, directory: bytes, locks: ServiceLocks, /) -> None: ...
    def compile(
        self,
        text: bytes,
        until_eof: bool,
        bad_tokens: BadTokens,
        functions: Functions,
        notify: Callable[[Notice, str], None],
        /,
    ) -> None: ...
    def close(self) -> None: ...
    def push_rows(self, stream: str, data: object, /) -> None: ...
    def push_columns(
        self, stream: str, names: Sequence[str], column_at: Callable[[int], object], /
    ) -> None: ...
    def push_arrow(self, stream: str, data: object, /) -> None: ...
    def pushed_fields(self, stream: str) -> Descriptor: ...
    def end(self, stream: str, /) -> None: ...
    def pending(self, stream: str, /) -> int: ...
    def step(self) -> int | None: ...
    def run(self, slots: int, /) -> int: ...
    def status(self) -> Status: ...
    def stream_status(self, stream: str, /) -> StreamStatus: ...
    def storage_dir(self) -> str: ...
    def streams(self) -> list[str]: ...
    def records(self, stream: str, first: int, count: int, plan: int | None = None) -> list[Record]: ...
    def dense(
        self,
        stream: str,
        fields: Sequence[str] | None,
        dtype: DenseType,
        first: int | None,
        count: int | None,
    ) -> npt.NDArray[Any]: ...
    def windows(
        self, stream: str, fields: Sequence[str] | None, dtype: DenseType, size: int, stride: int
    ) -> npt.NDArray[Any]: ...

class Storage:
    def __init__(
        self, stream: bytes, data_file: bytes, directory: bytes, kind: str, locks: ServiceLocks, /
    ) -> None: ...
    def descriptor(self) -> Descriptor: ...
    def is_declared(self) -> bool: ...
    def is_marked(self) -> bool: ...
    def record_count(self) -> int: ...
    def retained_from(self) -> int: ...
    def records(self, first: int, count: int, /) -> list[Record]: ...
    def closed(self) -> bool: ...
    def close(self) -> None: ...

class Rationals(enum.Enum):
    exact = 0
    double = 1

class Results:
    """Keeps its engine or storage alive."""

    @staticmethod
    def of_engine(engine: Engine, /) -> Results: ...
    @staticmethod
    def of_storage(storage: Storage, /) -> Results: ...
    @staticmethod
    def of_directory(path: bytes, /) -> Results: ...
    def streams(self) -> list[str]: ...
    def summary(self, stream: str, /) -> tuple[int, int, tuple[int, int] | None]:
        """The oldest retained record, the number of records, and the interval where it is known."""
    def batches(
        self,
        stream: str,
        fields: Sequence[str] | None,
        rationals: Rationals,
        first: int | None,
        count: int | None,
    ) -> list[tuple[object, object]]:
        """Capsules of an ArrowSchema and an ArrowArray."""
    def tables(self) -> object:
        """The capsule of cpp/kernel/tables.hpp."""

class StreamOutline:
    name: str
    descriptor: Descriptor
    hidden: bool
    line: int
    interval: tuple[int, int]
    origin: int
    tail: int
    operation: str
    operands: list[int]
    path: str
    repeats: bool
    disposable: bool
    kernels: list[str]

def instruction_set() -> str: ...
def outline_engine(engine: Engine, /) -> tuple[list[StreamOutline], str, list[str]]: ...
def outline_text(text: bytes, functions: Functions, /) -> tuple[list[StreamOutline], str, list[str]]: ...
def load_descriptor(path: bytes, /) -> Descriptor: ...
def log(level: int, message: str, /) -> None:
    """An exception from a handler goes to sys.unraisablehook."""
