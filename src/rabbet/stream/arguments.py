"""Users' arguments, as the extension takes them."""

import contextlib
import operator
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from rabbet.stream import _core
from rabbet.stream.errors import ConfigError

StrPath = str | os.PathLike[str]

LARGEST = 2**63 - 1

_DENSE_TYPES = {np.dtype(choice.name): choice for choice in _core.DenseType}


def int64(number: int) -> int:
    """Clamps; a number beyond 64 bits is just as far out of range as the largest."""
    return max(-LARGEST, min(operator.index(number), LARGEST))


def path_bytes(path: StrPath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"the path {path!r} holds a zero byte")
    return encoded


def field_names(fields: str | Iterable[str]) -> tuple[str, ...]:
    return (fields,) if isinstance(fields, str) else tuple(fields)


def dense_type(dtype: npt.DTypeLike) -> _core.DenseType:
    with contextlib.suppress(TypeError, KeyError):
        if dtype is not None:  # which NumPy takes for float64
            return _DENSE_TYPES[np.dtype(dtype)]
    raise ValueError(f"dtype must be 'float32', 'float64', 'int32' or 'int64', not {dtype!r}")


def service_locks(lock_dir: StrPath, config: StrPath) -> tuple[_core.ServiceLocks, bool]:
    """Where to look for a running service, and whether that place is a guess."""
    settings = _read_config(config) if os.fspath(config) else {}
    configured = _setting(settings, "paths", "lock_dir", str) or ""
    lenient = _setting(settings, "embedded", "lenient_lock_dirs", list)
    for path in filter(None, [os.fspath(lock_dir), configured]):
        _check_absolute(path, "the lock directory")
    for path in lenient or []:
        _check_absolute(path, "each of embedded.lenient_lock_dirs")
    directory = path_bytes(lock_dir) or path_bytes(configured)
    lenient_paths = None if lenient is None else [path_bytes(path) for path in lenient]
    return _core.ServiceLocks(directory, lenient_paths), not directory


def _read_config(path: StrPath) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ConfigError(f"cannot read the configuration {os.fspath(path)!r}: {error}") from error


def _setting(settings: dict[str, Any], table: str, key: str, kind: type) -> Any:
    entries = settings.get(table, {})
    if not isinstance(entries, dict) or not isinstance(entries.get(key), kind | None):
        raise ConfigError(f"in the configuration, {table}.{key} must be a {kind.__name__}")
    return entries.get(key)


def _check_absolute(path: object, what: str) -> None:
    if not isinstance(path, str) or not os.path.isabs(path):
        raise ConfigError(f"{what} must be an absolute path, not {path!r}")
