"""C++ inside `@njit` code and `@rb.udf` bodies: its Numba types, and thunks linked into the caller."""

from numba.core import registry
from numba.core.compiler_lock import global_compiler_lock

from rabbet.cpp.jitted import hooks, operators  # noqa: F401 (the operators register themselves)
from rabbet.cpp.jitted.members import NameType
from rabbet.cpp.jitted.value_types import numba_type

__all__ = ["NameType", "numba_type"]

hooks.install()

# Numba looks for new types before it compiles, but reading a global may import this in the midst of that.
if global_compiler_lock.is_locked():
    registry.cpu_target.typing_context.refresh()
    registry.cpu_target.target_context.refresh()
