"""`rb.cpp`: C++ source whose functions and classes can be used from Python, from `@njit` and from SQL."""

import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

Path = str | os.PathLike[str]


def cpp(
    source: str,
    *,
    include_dirs: Sequence[Path] = (),
    libraries: Sequence[Path] = (),
    library_dirs: Sequence[Path] = (),
    flags: Sequence[str] = (),
) -> Any:
    """Compile C++20 source, and return its global namespace. Each call is compiled at its first use.

    >>> import rabbet as rb
    >>> lib = rb.cpp("namespace geo { template <class T> T square(T x) { return x * x; } }")
    >>> lib.geo.square(3), lib.geo.square(1.5)
    (9, 2.25)

    include_dirs: where `#include` looks.
    libraries: shared libraries that define what the source only declares, as "z" for libz.so or as paths.
    library_dirs: where those are looked for first.
    flags: more options for Clang, such as "-DNDEBUG".
    """
    from rabbet.cpp.entities import global_namespace
    from rabbet.cpp.library import Library
    from rabbet.cpp.source import Source

    return global_namespace(Library(Source.checked(source, include_dirs, libraries, library_dirs, flags)))


class _Package(ModuleType):
    """`rb.cpp` is both this package and the function."""

    __call__ = staticmethod(cpp)
    __wrapped__ = staticmethod(cpp)


sys.modules[__name__].__class__ = _Package
__doc__ = str(cpp.__doc__)
