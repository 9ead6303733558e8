"""rabbet's exceptions and warnings."""


class CompileError(TypeError):
    """A function cannot be compiled. `details` holds the compiler's full report, where there is one."""

    details: str = ""


class CppCompileError(CompileError):
    """C++ source, or a use of it, cannot be compiled or linked. This has Clang's diagnostic."""


class CppError(Exception):
    """C++ has thrown an exception. This has its `what()`."""


class CacheWarning(UserWarning):
    """Compiled functions cannot be saved, so each process compiles them again."""


class SqlError(Exception):
    """A call on `rb.connect`'s handles has failed. Where DuckDB is the cause, this has its message."""
