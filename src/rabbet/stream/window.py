"""Sliding windows over a stream, as one array."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt


class Window:
    """A contiguous (windows, size, values) array with its origin; `Engine.window` makes it.

    NumPy and DLPack consumers share the array, which outlives the engine:
    `torch.from_dlpack(engine.window("beats", fields=["beats_0"], size=256))`.
    """

    def __init__(self, array: npt.NDArray[Any], stream: str, fields: tuple[str, ...], stride: int) -> None:
        self._array = array
        self.stream = stream
        self.fields = fields
        self.size: int = array.shape[1]
        self.stride = stride

    @property
    def shape(self) -> tuple[int, ...]:
        """(windows, size, values)."""
        return self._array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values."""
        return self._array.dtype

    def to_numpy(self) -> npt.NDArray[Any]:
        """The array itself, not a copy."""
        return self._array

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, key: Any) -> Any:
        return self._array[key]

    def __iter__(self) -> Iterator[npt.NDArray[Any]]:
        return iter(self._array)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return np.array(self._array, dtype=dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def __repr__(self) -> str:
        return (
            f"<Window {self.stream} fields={list(self.fields)} shape={self.shape} "
            f"stride={self.stride} dtype={self.dtype}>"
        )
