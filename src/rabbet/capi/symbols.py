"""Finds DuckDB's functions, for Python and for LLVM.

Compiled code calls a function by name and never by address, so Numba can cache it. It carries a hook, which
Numba runs before it loads that code into another process. Those hooks are private to Numba. Checked against
Numba 0.68.
"""

import functools
from dataclasses import dataclass
from typing import Any

import duckdb
import llvmlite.binding as llvm
from numba.core import compiler, errors

from rabbet import _core
from rabbet.capi.table import PROTOTYPES, Prototype


def _find(prototype: Prototype) -> int:
    return _core.duckdb_symbol(prototype.name)


def address(prototype: Prototype) -> int:
    if found := _find(prototype):
        return found
    raise NotImplementedError(f"{prototype.name} needs a newer DuckDB than {duckdb.__version__}")


def llvm_name(prototype: Prototype) -> str:
    """Not DuckDB's own name, which other code in the same module may declare with other types."""
    return f"rabbet_{prototype.name}"


@dataclass(frozen=True)
class Requirement:
    """Says that compiled code calls the function `name`. Unpickling it imports this package."""

    name: str

    def __call__(self) -> None:
        try:
            address(PROTOTYPES[self.name])
        except NotImplementedError as error:
            raise errors.TypingError(str(error)) from None

    def add_to(self, library: Any) -> None:
        library._reload_init.add(self)


def install() -> None:
    for prototype in PROTOTYPES.values():
        if found := _find(prototype):
            llvm.add_symbol(llvm_name(prototype), found)

    # Numba hands a callee's hooks on to its callers, but not if the callee came from the cache.
    rebuild = compiler.CompileResult._rebuild

    @functools.wraps(rebuild)
    def rebuild_with_requirements(*payload: Any) -> Any:
        compiled = rebuild(*payload)
        for hook in compiled.reload_init or ():
            if isinstance(hook, Requirement):
                hook.add_to(compiled.library)
        return compiled

    compiler.CompileResult._rebuild = staticmethod(rebuild_with_requirements)
