"""Other libraries' columns as NumPy arrays. `np.asarray` alone would turn their NULLs into NaN."""

from typing import Any

import numpy as np

from rabbet.functions.types import Array


def as_array(column: Any) -> Array:
    """NULL becomes a masked element, or None in an array of objects."""
    if isinstance(column, np.ndarray):
        return column if np.ma.isMaskedArray(column) else np.asarray(column)
    if type(getattr(column, "dtype", None)).__module__.startswith("pandas"):  # the types that NumPy lacks
        return _from_pandas(column)
    if hasattr(column, "is_null") and hasattr(column, "null_count"):
        return _from_arrow(column)
    return np.asarray(column)


def objects(values: list[Any], shape: tuple[int, ...]) -> Array:
    return np.fromiter(values, object, len(values)).reshape(shape)


def _masked(present: Array, nulls: Array) -> Array:
    if not nulls.any():
        return present
    data = np.zeros(nulls.shape, present.dtype)
    data[~nulls] = present
    return np.ma.MaskedArray(data, nulls)


def _from_pandas(column: Any) -> Array:
    nulls = np.asarray(column.isna())
    if column.dtype.kind in "biuf":
        return _masked(np.asarray(column[~nulls]), nulls)
    values = objects(column.tolist(), nulls.shape)
    values[nulls] = None
    return values


def _from_arrow(column: Any) -> Array:
    """PyArrow's arrays and Polars' series, which name their methods a little differently."""
    is_pyarrow = hasattr(column, "to_pylist")
    type_ = column.type if is_pyarrow else column.dtype
    is_nested = type_.num_fields > 0 if is_pyarrow else type_.is_nested()
    has_zone = getattr(type_, "tz" if is_pyarrow else "time_zone", None) is not None
    if not is_nested and not has_zone:
        present = np.asarray(column.drop_null() if is_pyarrow else column.drop_nulls())
        if present.dtype != object:
            return _masked(present, np.asarray(column.is_null()))
    return objects(column.to_pylist() if is_pyarrow else column.to_list(), (len(column),))
