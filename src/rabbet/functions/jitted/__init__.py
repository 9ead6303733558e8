"""rabbet inside a user's own `@njit` code.

Importing this hooks into Numba's lowering and cache. The hooks act only on code that uses a `RabbetType`,
directly or through its callees; all other code compiles as it would without them.
"""

from rabbet.functions.jitted import caching, cleanup, parallel, ufuncs
from rabbet.functions.jitted.function_type import FunctionType
from rabbet.functions.jitted.marker import RabbetType

__all__ = ["FunctionType", "RabbetType"]

caching.install()
cleanup.install()
parallel.install()
ufuncs.install()
