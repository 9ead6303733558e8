"""Loads machine code into this process, such that it can be unloaded again."""

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import llvmlite.binding as llvm
from numba.core import environment, registry

from rabbet import _core
from rabbet.functions.machine import libm, target
from rabbet.functions.machine.artifact import ENTRY, Artifact
from rabbet.functions.machine.row import ENVIRONMENT_SYMBOL

_numbers = itertools.count()
_holding_cpp: list[object] = []  # never unloaded: a C++ variable may point into it
_shared_environment = environment.Environment({})


@functools.cache
def publish_symbols() -> None:
    """Make rabbet's runtime known to all code that LLVM loads, Numba's too."""
    symbols = _core.kernel_symbols() | _core.numba_symbols() | _core.query_symbols() | _core.cpp_symbols()
    symbols |= libm.symbols()
    for name, address in (symbols | {ENVIRONMENT_SYMBOL: id(_shared_environment)}).items():
        llvm.add_symbol(name, address)


@functools.cache
def _jit() -> Any:
    jit = llvm.create_lljit_compiler(target.machine(), use_jit_link=True, suppress_errors=True)
    jit._owned = True  # never disposed: DuckDB's threads may be in a kernel while the interpreter exits
    return jit


def load(artifact: Artifact) -> tuple[int, object]:
    """The kernel's address, and the object that keeps it loaded. Needs Numba's compiler lock."""
    publish_symbols()
    _core.release_retired_code()
    for prerequisite in artifact.prerequisites:
        prerequisite()
    own = _core.heap_symbols() if artifact.uses_own_heap else {}
    code = link(artifact.object_code, artifact.imports, own, [ENTRY])
    if artifact.prerequisites:
        _holding_cpp.append(code)
    return code[ENTRY], code


def link(object_code: bytes, imports: Iterable[str], own: Mapping[str, int], exports: Iterable[str]) -> Any:
    """What keeps the code loaded, and has the address of each export. `own` go before all other symbols."""
    library = llvm.JITLibraryBuilder().add_object_img(object_code).add_current_process()
    for name in imports:
        if address := own.get(name) or _address_of(name):
            library.import_symbol(name, address)
    for name in exports:
        library.export_symbol(name)
    return library.link(_jit(), f"rabbet {next(_numbers)}")


def _address_of(name: str) -> int | None:
    address: int | None = llvm.address_of_symbol(name)
    if address is None:
        # Numba publishes part of its runtime only when it first compiles.
        context = registry.cpu_target.target_context
        context.refresh()
        address = llvm.address_of_symbol(name) or context.codegen()._engine.get_global_value_address(name)
    return address
