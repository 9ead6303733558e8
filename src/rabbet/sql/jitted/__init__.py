"""The safe API inside `@njit` code: Numba's types for its handles, and calls into the same C++ objects."""

from numba.core import registry
from numba.core.compiler_lock import global_compiler_lock

from rabbet.functions.machine import loader
from rabbet.sql.jitted import iteration, lookups  # noqa: F401 (they register themselves)
from rabbet.sql.jitted.handle_types import AppenderType, ConnectionType, IndexType, RowsType, StatementType
from rabbet.sql.jitted.methods import APPENDER_NAMES, NO_COLUMNS, ConnectType

__all__ = [
    "APPENDER_NAMES",
    "NO_COLUMNS",
    "AppenderType",
    "ConnectType",
    "ConnectionType",
    "IndexType",
    "RowsType",
    "StatementType",
]

loader.publish_symbols()

# Numba looks for new types before it compiles, but reading `rb.connect` may import this in the midst of that.
if global_compiler_lock.is_locked():
    registry.cpu_target.typing_context.refresh()
    registry.cpu_target.target_context.refresh()
