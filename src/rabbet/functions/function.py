"""`rb.udf`, and the object that it makes."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, overload

from rabbet.functions import arrays
from rabbet.functions.compiled import Compiled
from rabbet.functions.declaration import Options, declare_function, is_cpp
from rabbet.functions.resolution import choose, type_of_value

Signatures = Sequence[tuple[Sequence[Any], Any]]


class Function(Compiled):
    """A compiled scalar function, made by `rb.udf`.

    Call it on single values, on NumPy arrays or from `@njit`; `rb.register` makes it callable from SQL.
    """

    _noun = "function"

    def _call_slowly(self, /, *arguments: Any, **keywords: Any) -> Any:
        arguments = self._positional(arguments, keywords)
        overloads = self.definition().full_overloads
        chosen = overloads[0]
        if len(overloads) > 1:
            chosen = overloads[choose(self.declaration, tuple(map(type_of_value, arguments)))]
        result = chosen.caller.try_call(arguments)
        return arrays.apply(chosen, arguments) if result is NotImplemented else result


@overload
def udf(
    function: Callable[..., Any],
    /,
    *,
    name: str | None = None,
    volatile: bool = False,
    exact_math: bool = False,
    wrapping: bool = False,
    signatures: Signatures | None = None,
) -> Function: ...
@overload
def udf(
    *,
    name: str | None = None,
    volatile: bool = False,
    exact_math: bool = False,
    wrapping: bool = False,
    signatures: Signatures | None = None,
) -> Callable[[Callable[..., Any]], Function]: ...
def udf(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    volatile: bool = False,
    exact_math: bool = False,
    wrapping: bool = False,
    signatures: Signatures | None = None,
) -> Function | Callable[[Callable[..., Any]], Function]:
    """Turn an annotated function into a kernel for SQL, NumPy arrays and `@njit`. It compiles at first use.

    >>> @udf
    ... def celsius(fahrenheit: float) -> float:
    ...     return (fahrenheit - 32) / 1.8
    >>> celsius(212)
    100.0

    name: its name in SQL, if not the function's own.
    volatile: SQL runs it for every row and never folds it. Drawing random numbers implies it.
    exact_math: use scalar libm, which gives the same bits as the `math` module.
    wrapping: integers wrap instead of raising OverflowError, as hashes need.
    signatures: an overload set in place of annotations, such as `[((int,), int), ((float,), float)]`.
    """
    names = dict(sys._getframe(1).f_locals)
    options = Options(volatile=volatile, exact_math=exact_math, wrapping=wrapping)

    def decorate(function: Callable[..., Any]) -> Function:
        if is_cpp(function):
            from rabbet.cpp import kernels

            return Function(kernels.declare_function(function, name, signatures, names, options))
        return Function(declare_function(function, name, signatures, names, options))

    return decorate if function is None else decorate(function)
