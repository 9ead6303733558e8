"""Works out the types of the values that plain Python passes to a query or an appender."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from rabbet import _core
from rabbet._core import Kind
from rabbet.functions.resolution import kind_of_dtype, one_of_each_class
from rabbet.functions.sources import as_array
from rabbet.functions.types import MAX_DEPTH, NUMBER_DTYPES, PYTHON_KINDS, Array, ValueType
from rabbet.sql.rows import NOTHING, describe

# What the core takes: a writer, and the values that it writes.
Arguments = tuple[_core.ArgumentWriter, tuple[Any, ...]]

_KINDS = PYTHON_KINDS | {bytearray: Kind.bytes, memoryview: Kind.bytes}
_INT64 = range(-(2**63), 2**63)


@functools.lru_cache(maxsize=1024)
def writer(types: tuple[ValueType, ...], noun: str, are_lent: tuple[bool, ...] = ()) -> _core.ArgumentWriter:
    places = [f"{noun} {index + 1}" if noun != "key" else "the key" for index in range(len(types))]
    return _core.ArgumentWriter(describe(types), types, places, are_lent or [False] * len(types))


def passing(noun: str) -> Callable[[tuple[Any, ...]], Arguments]:
    """`noun` names each value in errors."""
    # The classes of single values say all about them, except that an int may need UBIGINT.
    by_classes: dict[tuple[type, ...], _core.ArgumentWriter] = {}

    def arguments(values: tuple[Any, ...]) -> Arguments:
        classes = tuple(map(type, values))
        known = by_classes.get(classes)
        if known is not None and not _has_large_int(values):
            return known, values
        types, prepared, are_lent = [], [], []
        for index, value in enumerate(values, 1):
            type_, passed, is_lent = _argument(value, f"{noun} {index}")
            types.append(type_)
            prepared.append(passed)
            are_lent.append(is_lent)
        made = writer(tuple(types), noun, tuple(are_lent))
        if all(map(_says_all, classes)) and not _has_large_int(values) and len(by_classes) < 1024:
            by_classes[classes] = made
        return made, tuple(prepared)

    return arguments


def _says_all(class_: type) -> bool:
    return (
        class_ in _KINDS
        or class_ is type(None)
        or any(class_ is each.type for each in NUMBER_DTYPES.values())
    )


def _has_large_int(values: tuple[Any, ...]) -> bool:
    for value in values:  # noqa: SIM110 (a generator takes twice as long)
        if type(value) is int and value >= _INT64.stop:
            return True
    return False


def _argument(value: Any, place: str) -> tuple[ValueType, Any, bool]:
    """Its type, its form for the writer, and whether that form lends arrays."""
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        value = as_array(value)
        if value.ndim == 0:
            value = None if np.ma.is_masked(value) else value[()]
        elif value.ndim == 1 and value.dtype.kind in "biufMm":
            element = _type_of_dtype(value.dtype, place)
            return ValueType(Kind.list, children=(element,)), _lent(value, element, place), True
    if isinstance(value, range):
        value = list(value)
    return _common_type([value], place, 0), value, False


def _lent(array: Array, element: ValueType, place: str) -> tuple[Array, Array | None]:
    """The elements in a column's layout, and their validity words. A masked element or NaT is NULL."""
    data, is_null = np.ma.getdata(array, subok=False), np.ma.getmask(array)
    if data.dtype.kind in "Mm":
        is_null = is_null | np.isnat(data)
    words = None
    if np.any(is_null):
        data = np.where(is_null, np.zeros((), data.dtype), data)
        words = np.packbits(~np.pad(is_null, (0, -len(data) % 64)), bitorder="little")
    return np.require(element.to_column_layout(data, place), requirements=["C", "A"]), words


def _type_of_dtype(dtype: np.dtype[Any], place: str) -> ValueType:
    kind = kind_of_dtype(dtype)
    if kind is None or kind is Kind.record or (dtype.kind == "f" and dtype.itemsize > 8):
        raise TypeError(f"{place} has the unsupported type {dtype}")
    return ValueType(kind, optional=True)


def _common_type(values: Sequence[Any], place: str, depth: int) -> ValueType:
    """One type for all. The writer refuses a value that does not fit it."""
    if depth > MAX_DEPTH:
        raise TypeError(f"{place} nests lists and NamedTuples more than {MAX_DEPTH} deep")
    values = list(filter(operator.is_not_none, values))
    if not values:
        return NOTHING
    first = values[0]
    if isinstance(first, tuple) and hasattr(first, "_fields"):
        records = [each for each in values if type(each) is type(first)]
        fields = tuple(_common_type(column, place, depth + 1) for column in zip(*records, strict=True))
        return ValueType(Kind.record, True, fields, type(first))
    if isinstance(first, list | tuple | np.ndarray):
        items = list(itertools.chain.from_iterable(map(_items, values)))
        return ValueType(Kind.list, True, (_common_type(items, place, depth + 1),))
    kinds = {_kind(each, place) for each in one_of_each_class(values)}
    if kinds == {Kind.int64} and max(values) >= _INT64.stop:
        kinds = {Kind.uint64}
    if len(kinds) > 1 and kinds <= NUMBER_DTYPES.keys():
        dtype = np.result_type(*(NUMBER_DTYPES[each] for each in kinds))
        for each in values if dtype.kind == "f" else ():
            if isinstance(each, int | np.integer) and float(each) != int(each):
                raise ValueError(
                    f"{place} mixes kinds of numbers, and {each} is not exact as a float. Use one kind"
                )
        return _type_of_dtype(dtype, place)
    return ValueType(max(kinds, key=lambda kind: kind.value), optional=True)


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, np.ma.MaskedArray):
        return list(value.tolist())
    return value if isinstance(value, list | tuple | np.ndarray) else ()


def _kind(value: Any, place: str) -> Kind:
    if isinstance(value, np.generic):
        return _type_of_dtype(value.dtype, place).kind
    for class_ in type(value).__mro__:
        if class_ in _KINDS:
            return _KINDS[class_]
    raise TypeError(
        f"{place} has the unsupported type {type(value).__name__}. Pass a number, str, bytes, date, "
        "datetime, timedelta, None, a NamedTuple, a list or an array"
    )


parameters = passing("parameter")
values = passing("value")
columns = passing("column")
