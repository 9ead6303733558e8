"""Reduces what users push to the few kinds that the extension reads. No value of an array is read here."""

import array
import numbers
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import numpy.typing as npt

from rabbet.stream import _core

_SCALARS = frozenset([float, int, bool, str, bytes, type(None), np.float64, np.float32, np.int64, np.int32])
_HOST_DEVICES = (1, 3, 11)  # DLPack's CPU, and the pinned memory of CUDA and of ROCm


@dataclass
class _Columns:
    names: list[str]
    column_at: Callable[[int], object]  # only those that the stream has are asked for


@dataclass
class _Refusal:
    """Stands for a value that no field can hold. The extension raises the error, and names the column."""

    problem: str


def push(engine: _core.Engine, stream: str, data: Any) -> None:
    kind = type(data)
    if (
        (kind is np.ndarray and data.dtype.char in "dfilh")
        or kind in _SCALARS
        or (kind in (tuple, list) and data and type(data[0]) in _SCALARS)
    ):
        engine.push_rows(stream, data)
    elif _is_arrow(data) and not _is_from_pandas(data):
        engine.push_arrow(stream, data)
    elif columns := _pandas_row(data, engine, stream) or _columns_of(data):
        engine.push_columns(stream, columns.names, lambda index: _grid(columns.column_at(index)))
    else:
        engine.push_rows(stream, _grid(data))


def scalar(value: Any) -> object:
    """For the extension: None, a number or text of a built-in type, or else a _Refusal."""
    if value is np.ma.masked or (_pandas() and value is _pandas().NA):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _Refusal("it is a date, a time or a duration; convert it to a number")
    if isinstance(value, np.bool_ | numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | Decimal):
        try:
            return float(value)
        except (OverflowError, ValueError) as error:
            return _Refusal(str(error))
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.generic):
        return scalar(value[()] if isinstance(value, np.ndarray) else value.item())
    if isinstance(value, _Refusal | str | bytes):
        return value
    return _Refusal(f"it is a {type(value).__name__}, not a number or text")


def items(value: Any) -> Sequence[object] | None:
    """For the extension: the values of a row, or None for anything else."""
    is_sequence = (
        hasattr(value, "__len__") and hasattr(value, "__getitem__") and getattr(value, "ndim", 1) > 0
    )
    # A pandas row has names, which its order must not override.
    return tuple(value) if is_sequence and not _is_named(value) and not _is_from_pandas(value) else None


def _pandas() -> Any:
    """Whoever has its objects has imported it."""
    return sys.modules.get("pandas")


def _is_from_pandas(data: object) -> bool:
    """pandas needs pyarrow to give out Arrow, and would convert the columns that nobody asks for."""
    pandas = _pandas()
    return pandas is not None and isinstance(
        data, (pandas.DataFrame, pandas.Series, pandas.Index, pandas.api.extensions.ExtensionArray)
    )


def _pandas_row(data: Any, engine: _core.Engine, stream: str) -> _Columns | None:
    """A frame gives its rows as series too. Their labels name fields, which those of a column do not."""
    if not (_is_from_pandas(data) and isinstance(data, _pandas().Series) and data.index.dtype.kind == "O"):
        return None
    names = list(map(str, data.index))
    if _core.ColumnNames(names).count_mentioned(engine.pushed_fields(stream)) == 0:
        return None
    values = data.to_numpy(object, na_value=None)
    return _Columns(names, lambda index: [[values[index]]])


def _is_arrow(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def _is_named(row: object) -> bool:
    return isinstance(row, Mapping | np.void) or (isinstance(row, tuple) and hasattr(row, "_fields"))


def _as_mapping(row: Any) -> Mapping[Any, object]:
    if isinstance(row, np.void):
        return {name: row[name] for name in row.dtype.names or ()}
    return row if isinstance(row, Mapping) else row._asdict() if _is_named(row) else {}


def _columns_of(data: Any) -> _Columns | None:
    if type(data) in (list, tuple):
        return _columns_of_rows(data) if data and _is_named(data[0]) else None
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if _is_named(data):
        mapping = _as_mapping(data)
        return _Columns(list(map(str, mapping)), list(mapping.values()).__getitem__)
    if _is_from_pandas(data) and data.ndim == 2:
        return _Columns(list(map(str, data.columns)), lambda index: data.iloc[:, index])
    return None


def _columns_of_rows(rows: Sequence[object]) -> _Columns:
    mappings = [row if type(row) is dict else _as_mapping(row) for row in rows]
    keys = list(mappings[0])
    missing = _Refusal("the row has no value of that name")
    return _Columns(
        list(map(str, keys)), lambda index: [(row.get(keys[index], missing),) for row in mappings]
    )


def _grid(data: Any) -> object:
    if type(data) in _SCALARS or isinstance(data, list | tuple):
        return data
    if isinstance(data, np.ndarray):
        return _array(data)
    if _is_from_pandas(data) and data.ndim == 1:
        return _series(data if hasattr(data, "iloc") else _pandas().Series(data))
    if _is_arrow(data):
        return data
    if hasattr(data, "__dlpack__"):
        return _tensor(data)
    if isinstance(data, array.array | memoryview) or (hasattr(data, "__array__") and not np.isscalar(data)):
        return _array(np.asanyarray(data))
    return data


def _array(values: npt.NDArray[Any]) -> object:
    dtype = values.dtype
    if dtype.kind in "mMcV":
        return _Refusal(f"an array of {dtype} holds neither real numbers nor text")
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        return values.tolist()
    if np.ma.is_masked(values):
        return _core.Masked(np.asarray(values), np.ma.getmaskarray(values))
    return np.asarray(values)


def _series(series: Any) -> object:
    """What pandas calls missing is NULL, and that includes NaN."""
    if getattr(series.dtype, "storage", None) == "pyarrow":
        return series
    if isinstance(series.dtype, np.dtype) and series.dtype.char in "?dfilh":
        values = series.to_numpy().reshape(-1, 1)
        missing = np.isnan(values)
        return _core.Masked(values, missing) if missing.any() else values
    # An integer or a boolean that may be missing would otherwise come out as an object.
    dtype = getattr(series.dtype, "numpy_dtype", None)
    values = series.to_numpy() if dtype is None else series.to_numpy(dtype, na_value=0)
    return _array(np.ma.array(values, mask=series.isna().to_numpy()).reshape(-1, 1))


def _tensor(tensor: Any) -> object:
    if tensor.__dlpack_device__()[0] not in _HOST_DEVICES:
        return _Refusal("the tensor is not in the CPU's memory; copy it there first, as with .cpu()")
    if hasattr(tensor, "resolve_neg"):  # PyTorch would give out a lazily negated tensor with the wrong sign
        tensor = tensor.resolve_neg()
    try:
        return _array(np.from_dlpack(tensor))
    except (BufferError, RuntimeError) as error:
        return _Refusal(f"the tensor cannot be read: {error}")
