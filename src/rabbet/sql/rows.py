"""The types that a query's rows are read as, and how the core is told of types."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rabbet import _core
from rabbet._core import Kind
from rabbet.functions.types import NUMBER_DTYPES, UnsupportedType, ValueType, from_annotation, is_record_class

# The type of None itself, and of the elements of a list that holds nothing else.
NOTHING = ValueType(Kind.record, optional=True)


@dataclass(frozen=True)
class RowType:
    """`shape` is `tuple`, a NamedTuple class, or None for one column that comes as it is."""

    columns: tuple[ValueType, ...]
    shape: Any

    @property
    def names(self) -> tuple[str, ...]:
        return getattr(self.shape, "_fields", ("",) * len(self.columns))

    def description(self, key: ValueType | None = None) -> str:
        if key is None:
            return describe(self.columns, self.names)
        return describe((key, *self.columns), ("", *self.names))

    def __str__(self) -> str:
        columns = ", ".join(map(str, self.columns))
        return columns if self.shape is None else f"{self.shape.__name__}({columns})"


def row_type(returns: Any) -> RowType:
    """Raises TypeError for anything but a type, a tuple of types or a NamedTuple class."""
    try:
        if is_record_class(returns):
            return RowType(from_annotation(returns, {}).children, returns)
        if isinstance(returns, tuple | list):
            return RowType(tuple(from_annotation(each, {}) for each in returns), tuple)
        return RowType((from_annotation(returns, {}),), None)
    except UnsupportedType as error:
        raise TypeError(f"a column {error}") from None


def key_type(annotation: Any) -> ValueType:
    """The widest type of its family, since a key is only compared."""
    try:
        key = from_annotation(annotation, {})
    except UnsupportedType as error:
        raise TypeError(f"the key {error}") from None
    if key.optional or key.children:
        raise TypeError(f"the key must be a number, str, bytes, date, datetime or timedelta, not {key}")
    if key.kind not in NUMBER_DTYPES or key.kind in (Kind.boolean, Kind.uint64):
        return key
    return ValueType(Kind.float64 if NUMBER_DTYPES[key.kind].kind == "f" else Kind.int64)


def describe(columns: Sequence[ValueType], names: Sequence[str] = ()) -> str:
    """What `Signature::named` of cpp/duck/sql/signature.hpp takes."""

    def words(type_: ValueType, name: str, children: Sequence[ValueType], names: Sequence[str]) -> str:
        own = f"{type_.kind.value} {type_.optional:d} {name or '-'} {len(children)}"
        named = zip(children, names or [""] * len(children), strict=True)
        return " ".join(
            [own, *(words(each, field, each.children, each.field_names) for each, field in named)]
        )

    return words(ValueType(Kind.record), "", columns, names)


@functools.lru_cache(maxsize=256)
def reader(row: RowType, key: ValueType | None = None) -> _core.RowReader:
    return _core.RowReader(row.description(key), row.columns, row.shape)
