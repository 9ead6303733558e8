"""`rabbet info`."""

import argparse
import platform
from importlib import metadata

from rabbet.cpp import compiler
from rabbet.functions import cache
from rabbet.functions.machine import target
from rabbet.stream import _core
from rabbet.tabular import text_table

_PACKAGES = ("duckdb", "numba", "llvmlite", "numpy", "pyarrow", "matplotlib")
_LEVELS = {8: "AVX-512", 4: "AVX2", 1: "no vector math"}


def info(_: argparse.Namespace) -> None:
    rows = [
        ("python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"),
        *((package, _version(package)) for package in _PACKAGES),
        ("cpu", target.identity()[1]),
        ("simd", f"{_LEVELS[target.lanes()]} in functions, {_core.instruction_set()} in stream plans"),
        ("compiler", compiler.describe()),
        ("cache", cache.describe()),
    ]
    print(text_table(("rabbet", _version("rabbet")), rows))


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"
