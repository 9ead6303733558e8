"""Streams as PyTorch tensors. Importing this module imports torch."""

from collections.abc import Iterable, Iterator

try:
    import torch
    from torch.utils.data import IterableDataset, get_worker_info
except ModuleNotFoundError as error:
    raise ImportError("rabbet.stream.torch needs PyTorch: pip install torch") from error

from rabbet.stream.arguments import field_names
from rabbet.stream.engine import Engine
from rabbet.stream.window import Window

__all__ = ["StreamDataset", "as_tensor"]

_DTYPES = {torch.float32: "float32", torch.float64: "float64", torch.int32: "int32", torch.int64: "int64"}
_NO_WORKERS = "an engine cannot be shared with a DataLoader's workers; use num_workers=0"


def as_tensor(window: Window, *, device: str | torch.device = "cpu") -> torch.Tensor:
    """The window as a tensor, which shares its memory on the CPU and is a copy on any other device."""
    _check_device(window.dtype.name, device)
    return torch.from_dlpack(window).to(device)


class StreamDataset(IterableDataset[torch.Tensor]):
    """A stream's windows, as (window, values) tensors. Each iteration reads the stream anew.

    dataset = StreamDataset(engine, "beats", fields=["beats_0"], window=256, stride=128)
    for batch in DataLoader(dataset, batch_size=32): ...
    """

    def __init__(
        self,
        engine: Engine,
        stream: str,
        *,
        fields: Iterable[str],
        window: int,
        stride: int = 1,
        dtype: torch.dtype = torch.float32,
        device: str | torch.device = "cpu",
    ) -> None:
        if dtype not in _DTYPES:
            raise ValueError(f"dtype must be one of {', '.join(map(str, _DTYPES))}, not {dtype!r}")
        if window < 1 or stride < 1:
            raise ValueError("window and stride must be at least 1")
        _check_device(_DTYPES[dtype], device)
        self.engine = engine
        self.stream = stream
        self.fields = field_names(fields)
        self.window = window
        self.stride = stride
        self.dtype = dtype
        self.device = device

    def __iter__(self) -> Iterator[torch.Tensor]:
        _check_not_in_worker()
        windows = self.engine.window(
            self.stream, fields=self.fields, size=self.window, stride=self.stride, dtype=_DTYPES[self.dtype]
        )
        tensor = as_tensor(windows, device=self.device)
        # Iterating over the tensor itself would make all its views at once.
        return (tensor[index] for index in range(len(tensor)))

    def __len__(self) -> int:
        _check_not_in_worker()
        retained = self.engine.record_count(self.stream) - self.engine.retained_from(self.stream)
        return max(0, 1 + (retained - self.window) // self.stride)

    def __getstate__(self) -> object:
        # Workers that are not forked get their dataset by pickle.
        raise ValueError(_NO_WORKERS)


def _check_not_in_worker() -> None:
    if get_worker_info() is not None:
        raise ValueError(_NO_WORKERS)


def _check_device(dtype: str, device: str | torch.device) -> None:
    if dtype == "float64" and torch.device(device).type == "mps":
        raise ValueError("MPS has no float64; use float32")
