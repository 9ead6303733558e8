"""Calls over arrays: describes each argument to the core, which then loops over them."""

import math
import operator
from typing import Any

import numpy as np

from rabbet._core import Kind, Role
from rabbet.functions.definition import Overload
from rabbet.functions.sources import as_array, objects
from rabbet.functions.types import INTERVAL_LAYOUT, MICROSECONDS_PER_DAY, NUMBER_DTYPES, Array, ValueType

Path = tuple[int, ...]
Operand = tuple[Path, Role, Array]

_LIST_LAYOUT = np.dtype([("offset", "i8"), ("length", "i8")])


def apply(overload: Overload, arguments: tuple[Any, ...]) -> Any:
    """Broadcast over the arguments that hold many values."""
    parameters, result_type = overload.signature
    batches = [_as_batch(value, type_) for value, type_ in zip(arguments, parameters, strict=True)]
    if all(batch is None for batch in batches):
        return overload.caller.call(tuple(map(_plain, arguments)))
    operands, shape, skips_rows = _operands(overload, arguments, batches)
    output = _Output(result_type, (len(parameters),), shape, result_type.optional or skips_rows)
    overload.caller.map(operands + output.operands)
    return output.finish()[()]


def reduce(overload: Overload, arguments: tuple[Any, ...]) -> Any:
    """Broadcast the arguments, and aggregate all their rows."""
    batches = [
        objects(value, (len(value),))
        if isinstance(value, list) and type_.kind is Kind.list and _nesting(value) != _list_depth(type_)
        else _as_batch(value, type_)
        for value, type_ in zip(arguments, overload.signature.parameters, strict=True)
    ]
    return overload.caller.reduce(_operands(overload, arguments, batches)[0])


def _operands(
    overload: Overload, arguments: tuple[Any, ...], batches: list[Array | None]
) -> tuple[list[Operand], tuple[int, ...], bool]:
    """Also the rows' shape, and whether some may be NULL for a parameter that is not optional."""
    parameters = overload.signature.parameters
    rows = [
        _single(_plain(value), type_) if batch is None else batch
        for value, type_, batch in zip(arguments, parameters, batches, strict=True)
    ]
    shape = np.broadcast_shapes(*map(_row_shape, rows, parameters, strict=True))
    skipped = None
    for array, type_ in zip(rows, parameters, strict=True):
        if not type_.optional and (mask := _nulls(array, type_)) is not None:
            skipped = mask if skipped is None else skipped | mask

    operands: list[Operand] = []
    for index, (name, type_) in enumerate(zip(overload.parameter_names, parameters, strict=True)):
        place = f"{overload.name}(): argument '{name}'"
        operands += _describe(rows[index], type_, (index,), place, skipped)
    return operands, shape, skipped is not None


def _plain(value: Any) -> Any:
    if value is np.ma.masked:
        return None
    return as_array(value) if hasattr(value, "__array__") and not isinstance(value, np.generic) else value


def _list_depth(type_: ValueType) -> int:
    return 1 + _list_depth(type_.children[0]) if type_.kind is Kind.list else 0


def _row_shape(array: Array, type_: ValueType) -> tuple[int, ...]:
    """The last axes of a typed array are the lists of a list parameter."""
    return array.shape if array.dtype == object else array.shape[: array.ndim - _list_depth(type_)]


def _nesting(value: Any) -> int | None:
    """How many lists deep a value is; None where it holds nothing to tell by."""
    if not isinstance(value, list | np.ndarray):
        return None if value is None else 0
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.ndim
    inner = next((depth for depth in map(_nesting, value) if depth is not None), None)
    return None if inner is None else inner + 1


def _as_batch(value: Any, type_: ValueType) -> Array | None:
    """An array of many values of the type, or None where `value` is one."""
    depth = _list_depth(type_)
    if value is np.ma.masked or isinstance(value, np.generic):
        return None
    if not hasattr(value, "__array__"):
        if depth or not isinstance(
            value, list | range if type_.kind is Kind.record else list | tuple | range
        ):
            return None
        return objects(list(value), (len(value),)) if type_.kind is Kind.record else np.array(value, object)
    array = as_array(value)
    if array.dtype == object:
        nesting = _nesting(array) if depth and array.ndim else None
        if nesting is not None and array.ndim <= nesting <= depth:
            return None
        if array.ndim > 1 and nesting == array.ndim:  # its last axes are the lists
            return objects(array.reshape(-1, *array.shape[-depth:]).tolist(), array.shape[:-depth])
        return array
    return None if depth and array.ndim <= depth else array


def _single(value: Any, type_: ValueType) -> Array:
    """One value as an array without row axes."""
    if isinstance(value, np.generic | np.ndarray) and value.dtype != object:
        if value.ndim == _list_depth(type_):
            return np.asanyarray(value)
    elif isinstance(value, int | float) and type_.kind in NUMBER_DTYPES:
        return np.asarray(value)
    return objects([value], ())


def _nulls(array: Array, type_: ValueType) -> Array | None:
    """Which rows are masked, NaT or None. None where the array has no way to say so, or no such row."""
    if array.dtype != object and (type_.kind is Kind.list or array.dtype.names):
        return None
    data, mask = np.ma.getdata(array), np.ma.getmaskarray(array) if np.ma.isMaskedArray(array) else None
    if data.dtype == object:
        missing = np.fromiter(map(operator.is_none, data.flat), bool, data.size).reshape(data.shape)
    elif data.dtype.kind in "Mm":
        missing = np.asarray(np.isnat(data))
    else:
        return mask
    return missing | mask if mask is not None else missing if missing.any() else None


def _describe(array: Array, type_: ValueType, path: Path, place: str, skipped: Array | None) -> list[Operand]:
    """`skipped` marks rows that give NULL whatever this argument holds there."""
    nulls = _nulls(array, type_)
    operands: list[Operand] = [] if nulls is None else [(path, Role.mask, np.asarray(nulls))]
    data = np.ma.getdata(array)
    if data.dtype.names and type_.kind is Kind.record:
        by_name = {name.lower(): name for name in data.dtype.names}
        for index, (name, field) in enumerate(zip(type_.field_names, type_.children, strict=True)):
            if name.lower() not in by_name:
                raise TypeError(f"{place} must be {type_}, and {data.dtype} has no field '{name}'")
            column = array[name if name in data.dtype.names else by_name[name.lower()]]
            operands += _describe(column, field, (*path, index), f"{place}, field '{name}',", skipped)
        return operands
    if data.dtype != object and type_.kind is Kind.list:
        shape = _row_shape(data, type_)
        if not type_.is_number_list or np.ma.is_masked(array):
            lists = array.reshape(math.prod(shape), *data.shape[len(shape) :])
            return [(path, Role.objects, objects(list(lists), shape))]
        entries = np.empty(shape, _LIST_LAYOUT)
        entries["length"] = data.shape[-1]
        entries["offset"] = np.arange(entries.size).reshape(shape) * data.shape[-1]
        elements = np.require(type_.children[0].to_column_layout(data, place), requirements="A")
        return [(path, Role.data, entries), ((*path, 0), Role.elements, elements)]
    if data.dtype == object or type_.dtype is None:
        if skipped is not None:
            operands.append((path, Role.mask, np.asarray(skipped)))
        return [*operands, (path, Role.objects, data.astype(object, copy=False))]
    if type_.kind not in NUMBER_DTYPES or not np.can_cast(data.dtype, type_.dtype):
        for unused in (nulls, skipped):
            if unused is not None:
                data = np.where(unused, np.zeros((), data.dtype), data)
        data = type_.to_column_layout(data, place)
    return [*operands, (path, Role.data, data)]


class _Output:
    """The arrays that receive a result: typed, structured for records of numbers and times, or of objects."""

    def __init__(self, type_: ValueType, path: Path, shape: tuple[int, ...], is_masked: bool) -> None:
        self._type = type_
        self._mask = np.empty(shape, bool) if is_masked else None
        self._fields: list[_Output] = []
        self.operands: list[Operand] = [] if self._mask is None else [(path, Role.mask, self._mask)]
        if type_.kind is Kind.record and all(field.dtype is not None for field in type_.children):
            is_masked = is_masked or any(field.optional for field in type_.children)
            self._fields = [
                _Output(field, (*path, i), shape, is_masked) for i, field in enumerate(type_.children)
            ]
            self.operands = [operand for field in self._fields for operand in field.operands]
            return
        layouts: dict[Kind, Any] = {
            Kind.date: np.int32,
            Kind.timestamp: np.int64,
            Kind.interval: INTERVAL_LAYOUT,
        }
        self._data = np.empty(shape, layouts.get(type_.kind, NUMBER_DTYPES.get(type_.kind, object)))
        self.operands.append((path, Role.objects if type_.dtype is None else Role.data, self._data))

    def finish(self) -> Array:
        if self._fields:
            columns = dict(
                zip(self._type.field_names, (field.finish() for field in self._fields), strict=True)
            )
            first = next(iter(columns.values()))
            dtype = [(name, column.dtype) for name, column in columns.items()]
            records: Array = (np.ma.zeros if np.ma.isMaskedArray(first) else np.empty)(first.shape, dtype)
            for name, column in columns.items():
                records[name] = column
            return records
        data = self._data
        if self._type.kind is Kind.interval:
            data = np.asarray(data["days"].astype(np.int64) * MICROSECONDS_PER_DAY + data["microseconds"])
        if self._type.dtype is not None:
            data = data.astype(self._type.dtype, copy=False)
        return data if self._mask is None else np.ma.MaskedArray(data, self._mask)
