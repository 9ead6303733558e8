"""Python's side of the type table: annotations, and NumPy's forms of each type."""

import datetime
import enum
import types
import typing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import numpy.typing as npt

from rabbet import _core
from rabbet._core import Kind

Array = npt.NDArray[Any]

MAX_DEPTH = 16
MICROSECONDS_PER_DAY = 86_400_000_000

NUMBER_DTYPES: dict[Kind, np.dtype[Any]] = {
    kind: np.dtype("bool" if kind is Kind.boolean else kind.name)
    for kind in Kind
    if kind.value <= Kind.float64.value
}
TIME_DTYPES: dict[Kind, np.dtype[Any]] = {
    Kind.date: np.dtype("M8[D]"),
    Kind.timestamp: np.dtype("M8[us]"),
    Kind.interval: np.dtype("m8[us]"),
}
INTERVAL_LAYOUT = np.dtype([("months", "i4"), ("days", "i4"), ("microseconds", "i8")])

PYTHON_KINDS: dict[type, Kind] = {
    bool: Kind.boolean,
    int: Kind.int64,
    float: Kind.float64,
    str: Kind.text,
    bytes: Kind.bytes,
    datetime.datetime: Kind.timestamp,
    datetime.date: Kind.date,
    datetime.timedelta: Kind.interval,
}
_KINDS = PYTHON_KINDS | {dtype.type: kind for kind, dtype in NUMBER_DTYPES.items()}
_NAMES = {kind: f"np.{kind.name}" for kind in NUMBER_DTYPES} | {
    kind: python_type.__name__ for python_type, kind in PYTHON_KINDS.items()
}

_SUPPORTED = (
    "bool, int, float, np.int8 to np.uint64, np.float32, str, bytes, datetime.date, datetime.datetime, "
    "datetime.timedelta, list[T], a NamedTuple class, or T | None"
)


class UnsupportedType(Exception):
    """The message continues a sentence about the annotated thing."""


class ListForm(enum.Enum):
    """How a body holds a list."""

    view = enum.auto()  # of numbers, a read-only array
    writable = enum.auto()  # of numbers, an array of its own
    growing = enum.auto()  # always a list


@dataclass(frozen=True)
class ValueType:
    """The type of a parameter, a result, an element or a field."""

    kind: Kind
    optional: bool = False
    children: tuple[ValueType, ...] = ()
    record_class: Any = None
    form: ListForm = ListForm.view

    @property
    def field_names(self) -> tuple[str, ...]:
        return self.record_class._fields if self.record_class else ()

    @property
    def sql(self) -> str:
        return _core.sql_type(self)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """NumPy's type for a number or a time."""
        return NUMBER_DTYPES.get(self.kind, TIME_DTYPES.get(self.kind))

    @property
    def is_fixed_width(self) -> bool:
        if self.kind is Kind.record:
            return all(field.is_fixed_width for field in self.children)
        return self.dtype is not None

    @property
    def is_number_list(self) -> bool:
        """Whether a body sees it as an array."""
        return (
            self.kind is Kind.list
            and self.form is not ListForm.growing
            and self.children[0].kind in NUMBER_DTYPES
            and not self.children[0].optional
        )

    def with_optional(self, optional: bool) -> ValueType:
        return replace(self, optional=optional)

    def growing(self) -> ValueType:
        """With lists that can grow, at every depth."""
        form = ListForm.growing if self.kind is Kind.list else self.form
        return replace(self, children=tuple(child.growing() for child in self.children), form=form)

    def __str__(self) -> str:
        if self.kind is Kind.list:
            name = f"list[{self.children[0]}]"
        elif self.kind is Kind.record:
            fields = ", ".join(f"{n}: {t}" for n, t in zip(self.field_names, self.children, strict=True))
            name = f"{self.record_class.__name__}({fields})"
        else:
            name = _NAMES[self.kind]
        return f"{name} | None" if self.optional else name

    def to_column_layout(self, values: Any, place: str) -> Array:
        """Numbers or times as a contiguous array of this type's rows. Raises rather than change a value."""
        converted = self.convert(np.asarray(values), place)
        if self.kind is Kind.interval:
            rows = np.zeros(converted.shape, INTERVAL_LAYOUT)
            rows["microseconds"] = converted.view(np.int64)
            return rows
        if self.kind is Kind.date:
            return ValueType(Kind.int32).to_column_layout(converted.view(np.int64), f"{place}, in days,")
        return np.asarray(converted.view(np.int64) if self.kind is Kind.timestamp else converted, order="C")

    def convert(self, source: Array, place: str) -> Array:
        """`source` as `dtype`, rounded only where that is a float."""
        target = self.dtype
        assert target is not None
        if source.dtype == target:
            return source
        accepted = {"b": "b", "M": "M", "m": "m"}.get(target.kind, "biuf")
        has_months = source.dtype.kind == "m" and np.datetime_data(source.dtype)[0] in "YM"
        if source.size and (source.dtype.kind not in accepted or has_months):
            raise TypeError(f"{place} must be {self}, and {source.dtype} is not")
        with np.errstate(all="ignore"):
            converted = source.astype(target)
            if not source.size:
                return converted
            if target.kind == "f":
                changed = np.isinf(converted) & np.isfinite(source)
            elif target.kind in "Mm":
                changed = converted.astype(source.dtype) != source
            else:
                changed = converted != source
        if changed.any():
            value = source[changed].flat[0]
            is_inexact = target.kind in "Mm" or (source.dtype.kind == "f" and not float(value).is_integer())
            raise (ValueError if is_inexact else OverflowError)(f"{place} must be {self}, and {value} is not")
        return converted


class ForeignType(ValueType):
    """An aggregate's field that is an object of another language, which makes and copies it."""

    body_type: Any
    prerequisites: tuple[Any, ...]  # see machine/artifact.py

    def __init__(self) -> None:
        super().__init__(Kind.record)

    @property
    def is_fixed_width(self) -> bool:
        return False

    def make(self, emitter: Any, source: Any = None) -> Any:
        """Emits a new one, or a copy of `source`."""
        raise NotImplementedError


def is_record_class(candidate: object) -> bool:
    return isinstance(candidate, type) and issubclass(candidate, tuple) and hasattr(candidate, "_fields")


def from_annotation(annotation: Any, names: dict[str, Any], depth: int = 0) -> ValueType:
    """`names` resolves the string annotations of NamedTuple classes that are not global."""
    if depth > MAX_DEPTH:
        raise UnsupportedType(f"nests lists and NamedTuples more than {MAX_DEPTH} deep")
    if is_alias(annotation):
        return from_annotation(aliased(annotation), names, depth + 1)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return from_annotation(arguments[0], names, depth)
    if origin is types.UnionType and len(arguments) == 2 and types.NoneType in arguments:
        inner = arguments[1 - arguments.index(types.NoneType)]
        return from_annotation(inner, names, depth).with_optional(True)
    if origin is list and len(arguments) == 1:
        return ValueType(Kind.list, children=(from_annotation(arguments[0], names, depth + 1),))
    if is_record_class(annotation):
        return _record_type(annotation, names, depth)
    if isinstance(annotation, type) and annotation in _KINDS:
        return ValueType(_KINDS[annotation])
    shown = annotation.__name__ if type(annotation) is type else repr(annotation)
    raise UnsupportedType(f"has the unsupported type {shown}. Use {_SUPPORTED}")


def is_alias(annotation: Any) -> bool:
    return isinstance(typing.get_origin(annotation) or annotation, typing.TypeAliasType)


def aliased(annotation: Any) -> Any:
    """What the name of a `type` statement stands for, with the arguments that it is given."""
    alias = typing.get_origin(annotation) or annotation
    given = dict(zip(alias.__type_params__, typing.get_args(annotation), strict=False))
    try:
        value = alias.__value__
        if isinstance(value, typing.TypeVar):
            return given.get(value, value)
        if given and (open_parameters := getattr(value, "__parameters__", ())):
            return value[tuple(given.get(each, each) for each in open_parameters)]
    except (NameError, AttributeError, TypeError) as error:
        raise UnsupportedType(f"has the type {alias}, which cannot be read: {error}") from None
    return value


def _record_type(record_class: Any, names: dict[str, Any], depth: int) -> ValueType:
    name, fields = record_class.__name__, record_class._fields
    try:
        hints = typing.get_type_hints(record_class, localns=names)
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise UnsupportedType(f"has the type {name}, whose annotations cannot be read: {error}") from None
    if not fields or any(field not in hints for field in fields):
        raise UnsupportedType(f"has the type {name}, which needs annotated fields. Use typing.NamedTuple")
    if len({field.lower() for field in fields}) < len(fields):
        raise UnsupportedType(f"has the type {name}, whose fields SQL cannot tell apart: it ignores case")
    children = tuple(from_annotation(hints[field], names, depth + 1) for field in fields)
    return ValueType(Kind.record, children=children, record_class=record_class)
