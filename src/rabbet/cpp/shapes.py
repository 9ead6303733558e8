"""The types of a thunk's values: which kind of cpp/clang/wire.hpp each is, and which C++ class."""

import enum
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MAX_DEPTH = 16


class Kind(enum.IntEnum):
    nothing = 1
    number = enum.auto()
    enumeration = enum.auto()
    text = enum.auto()
    bytes = enum.auto()
    array = enum.auto()
    list = enum.auto()
    tuple = enum.auto()
    optional = enum.auto()
    object = enum.auto()
    callback = enum.auto()


class Trait(enum.IntFlag):
    """Mirrors cpp/clang/prelude/results.hpp."""

    is_const = 1
    is_new = 2
    needs_no_destructor = 4
    is_trivially_copyable = 8


@dataclass(frozen=True)
class CppType:
    """A class or an enumeration of one library. After `declarations`, C++ knows it as `spelling`."""

    library: str
    identity: str
    name: str = field(compare=False)
    spelling: str = field(compare=False)
    declarations: tuple[str, ...] = field(compare=False, repr=False)
    size: int = field(compare=False)
    alignment: int = field(compare=False)
    needs_no_destructor: bool = field(compare=False)
    is_trivially_copyable: bool = field(compare=False)
    holds_pointers: bool = field(compare=False)
    part: Shape | None = field(compare=False)  # an enumeration's number, or a smart pointer's pointee


@dataclass(frozen=True)
class Shape:
    kind: Kind
    parts: tuple[Shape, ...] = ()
    dtype: str = ""  # of a number
    cpp_type: CppType | None = None
    is_const: bool = False  # of an array or an object
    function: Any = None  # a callback's Numba type
    is_new: bool = field(default=False, compare=False)  # a result that owns its array or its object

    @property
    def type(self) -> CppType:
        assert self.cpp_type is not None
        return self.cpp_type

    @property
    def words(self) -> int:
        if self.kind in (Kind.tuple, Kind.optional):
            return (self.kind is Kind.optional) + sum(part.words for part in self.parts)
        if self.kind is Kind.number:
            return -(-np.dtype(self.dtype).itemsize // 8)
        return _WORDS[self.kind]

    @property
    def pointee(self) -> Shape | None:
        """Of a smart pointer."""
        return self.type.part if self.kind is Kind.object else None

    @property
    def lenders(self) -> int:
        """As an argument: how many pieces of memory a result may point into."""
        if self.kind in (Kind.tuple, Kind.optional):
            return (self.kind is Kind.tuple) + sum(part.lenders for part in self.parts)
        return self.kind in (Kind.text, Kind.bytes, Kind.array, Kind.list, Kind.object)

    @property
    def may_borrow(self) -> bool:
        """As a result: whether it may point into an argument."""
        if self.kind in (Kind.object, Kind.array):
            return not self.is_new or (self.kind is Kind.object and self.type.holds_pointers)
        return any(part.may_borrow for part in self.parts)

    def within(self) -> list[Shape]:
        """Itself and all its parts."""
        return [self, *(each for part in self.parts for each in part.within())]

    def __str__(self) -> str:
        parts, const = ", ".join(map(str, self.parts)), "const " if self.is_const else ""
        if self.cpp_type is not None:
            return const + self.cpp_type.name
        return {
            Kind.nothing: "None",
            Kind.number: {"int64": "int", "float64": "float", "complex128": "complex"}.get(
                self.dtype, self.dtype
            ),
            Kind.text: "str",
            Kind.array: f"{const}array of {self.parts[0].dtype}" if self.parts else "",
            Kind.optional: f"{parts} | None",
            Kind.callback: "function",
        }.get(self.kind, f"{self.kind.name}[{parts}]" if parts else self.kind.name)


_WORDS = {
    **dict.fromkeys((Kind.nothing, Kind.callback), 0),
    **dict.fromkeys((Kind.bytes, Kind.array, Kind.list), 3),
    Kind.enumeration: 1,
    Kind.object: 2,
    Kind.text: 6,
}

NOTHING, TEXT, BYTES = Shape(Kind.nothing), Shape(Kind.text), Shape(Kind.bytes)

NUMBER_SPELLINGS = {
    "bool": "bool",
    **{f"{sign}int{bits}": f"std::{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float32": "float",
    "float64": "double",
    "complex64": "std::complex<float>",
    "complex128": "std::complex<double>",
}


def number(dtype: Any) -> Shape:
    """Raises TypeError for one that C++ lacks."""
    name = np.dtype(dtype).name
    if name not in NUMBER_SPELLINGS:
        raise TypeError(f"C++ has no type for {name}")
    return Shape(Kind.number, dtype=name)


def array(dtype: Any, is_const: bool) -> Shape:
    return Shape(Kind.array, (number(dtype),), is_const=is_const)
