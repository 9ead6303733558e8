"""Includes and imports point the way that ARCHITECTURE.md says."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Each folder, with those that it may use besides itself. A folder inside it has its own line, or shares this.
INCLUDES = {
    "os": "",
    "kernel": "os",
    "math": "os",
    "numba": "os kernel",
    "clang": "os kernel numba",
    "duck": "os kernel",
    "duck/sql": "os kernel duck",
    "stream/record": "kernel",
    "stream/rql": "stream/record",
    "stream/plan": "kernel stream/record stream/rql",
    "stream/exec": "kernel stream/record stream/rql stream/plan",
    "stream/storage": "os kernel stream/record stream/rql",
    "stream/source": "os kernel stream/record stream/rql stream/storage",
    "stream/engine": "os kernel stream/record stream/plan stream/exec stream/storage stream/source",
}
# Each package, with those that it must not import.
NO_IMPORTS = {
    "functions": "sql stream capi dask command",
    "functions/body": "functions.machine functions.jitted cpp",
    "functions/machine": "functions.jitted cpp",
    "cpp": "sql stream capi dask command",
    "capi": "sql stream cpp dask command",
    "sql": "stream cpp capi dask command",
    "stream": "sql cpp capi dask command",
}


def found_in(folder, files, pattern):
    for path in sorted((ROOT / folder).rglob(files)):
        for match in re.findall(pattern, path.read_text(), re.MULTILINE):
            yield path.relative_to(ROOT / folder).as_posix(), match


def layer_of(path):
    return max((each for each in INCLUDES if path.startswith(f"{each}/")), key=len, default=None)


def test_includes_point_down():
    for path, included in found_in("cpp", "*.?pp", r'^#include "(\w+/.*)"'):
        if layer := layer_of(path):
            assert layer_of(included) in [layer, *INCLUDES[layer].split()], f"{path} includes {included}"


def test_only_one_folder_calls_the_operating_system():
    of_the_compiler = ("cxxabi.h", "immintrin.h")
    for path, header in found_in("cpp", "*.?pp", r"^#include <(.*\.h|csignal)>"):
        assert header in of_the_compiler or path.startswith(("os/", "python/")), f"{path} includes {header}"


@pytest.mark.parametrize("package", NO_IMPORTS)
def test_imports_point_down(package):
    barred = "|".join(NO_IMPORTS[package].split())
    pattern = rf"^ *(?:from rabbet\.|import rabbet\.|from rabbet import )(?:{barred})\b.*"
    assert list(found_in(f"src/rabbet/{package}", "*.py", pattern)) == []
