"""The shared libraries that C++ code runs on: the system's, and the user's."""

import ctypes
import ctypes.util
import functools
import os
import re
from collections.abc import Iterable, Sequence

import llvmlite.binding as llvm

from rabbet.errors import CppCompileError


@functools.cache
def standard_library() -> ctypes.CDLL:
    """libstdc++ leads to the C library too. Code generation adds calls into libgcc_s."""
    llvm.load_library_permanently("libgcc_s.so.1")
    return ctypes.CDLL("libstdc++.so.6")


def is_standard(symbol: str) -> bool:
    """Whether it is a function of namespace std, and libstdc++ has it."""
    return re.match(r"_ZN?K?S", symbol) is not None and find(symbol, [standard_library()]) is not None


def find(symbol: str, places: Iterable[ctypes.CDLL]) -> int | None:
    for place in places:
        try:
            return ctypes.addressof(ctypes.c_char.in_dll(place, symbol))
        except ValueError:
            continue
    return None


_builds: dict[str, list[int]] = {}


def _fresh_name(path: str) -> str:
    """The loader knows a library by its name, so one that has been built again gets another spelling."""
    builds, inode = _builds.setdefault(path, []), os.stat(path).st_ino
    builds += [] if inode in builds else [inode]
    return os.path.join(os.path.dirname(path), *["."] * builds.index(inode), os.path.basename(path))


def open_library(name: str, folders: Sequence[str]) -> ctypes.CDLL:
    is_file = os.sep in name or re.search(r"\.so(\.|$)", name)
    file = name if is_file else f"lib{name}.so"
    found = next((path for each in folders if os.path.exists(path := os.path.join(each, file))), None)
    found = found or (name if os.sep in name and os.path.exists(name) else None)
    try:
        return ctypes.CDLL(
            (found and _fresh_name(found)) or (None if is_file else ctypes.util.find_library(name)) or file
        )
    except OSError as error:
        raise CppCompileError(
            f"the library {name} cannot be loaded: {error}. It must be a shared library, in library_dirs or "
            "where the system looks"
        ) from None
