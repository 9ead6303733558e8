"""Compiled kernels and C++ on disk, one file each, named by a hash of everything that went into them."""

import contextlib
import functools
import hashlib
import os
import pickle
import platform
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

from rabbet import _core
from rabbet.errors import CacheWarning
from rabbet.functions.machine import target

MAX_BYTES = 256 << 20
_SUFFIX = ".kernel"
_CHECKSUM_SIZE = 32

_unwritable: set[Path] = set()


def key(*parts: object) -> str:
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    settings = [item for item in settings if item[0] not in ("NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS")]
    return hashlib.sha256(repr((_toolchain(), settings, parts)).encode()).hexdigest()


def read(key: str) -> Any:
    """None also where the file is damaged or unreadable."""
    folder = _folder()
    if folder is None:
        return None
    path = folder / (key + _SUFFIX)
    try:
        content = path.read_bytes()
    except OSError:
        return None
    payload = content[_CHECKSUM_SIZE:]
    if content[:_CHECKSUM_SIZE] != _checksum(key, payload):
        return None
    return pickle.loads(payload)


def write(key: str, value: object) -> None:
    """Readers see a whole file or none."""
    folder = _folder()
    if folder is None:
        return
    payload = pickle.dumps(value)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _trim(folder)
        descriptor, draft = tempfile.mkstemp(suffix=_SUFFIX, dir=folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, payload) + payload)
            os.replace(draft, folder / (key + _SUFFIX))
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        if folder not in _unwritable:
            _unwritable.add(folder)
            warnings.warn(
                f"rabbet cannot save compiled functions in {folder} ({error.strerror}), so each process "
                "compiles them again. Set RABBET_CACHE_DIR to a writable folder, or RABBET_CACHE=0",
                CacheWarning,
                stacklevel=1,
            )


def describe() -> str:
    """Where it is, and how full."""
    folder = _folder()
    if folder is None:
        return "off"
    sizes = []
    for path in folder.glob("*" + _SUFFIX):
        with contextlib.suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
    return f"{folder} (kernels: {len(sizes):,}; {sum(sizes) / 2**20:.1f} of {MAX_BYTES >> 20} MiB)"


def _folder() -> Path | None:
    if os.environ.get("RABBET_CACHE", "").lower() in ("0", "false", "no", "off"):
        return None
    shared = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    try:
        return Path(os.environ.get("RABBET_CACHE_DIR") or f"{shared}/rabbet").expanduser()
    except RuntimeError:  # a user without a home, as in a container
        return None


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


@functools.cache
def _toolchain() -> str:
    """All that shapes the code besides the function: libraries, the CPU, and rabbet's own files."""
    libraries = (sys.version, platform.libc_ver(), np.__version__, numba.__version__, llvmlite.__version__)
    digest = hashlib.sha256(repr((libraries, target.identity())).encode())
    for path in [*sorted(Path(__file__).parents[1].rglob("*.py")), Path(_core.__file__)]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


@functools.cache
def _trim(folder: Path) -> None:
    """Once in a process, remove the files that were used longest ago, down to MAX_BYTES."""
    files = []
    for path in folder.glob("*" + _SUFFIX):
        with contextlib.suppress(FileNotFoundError):  # another process may be trimming too
            status = path.stat()
            files.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
