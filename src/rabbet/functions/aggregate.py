"""`rb.aggregate`, and the object that it makes."""

import sys
from collections.abc import Callable
from typing import Any, overload

from rabbet.functions import arrays
from rabbet.functions.compiled import Compiled
from rabbet.functions.declaration import Options, declare_aggregate, is_cpp


class Aggregate(Compiled):
    """A compiled aggregate, made by `rb.aggregate`.

    Call it on arrays to aggregate all their rows; `rb.register` makes it callable from SQL.
    """

    _noun = "aggregate"

    def _call_slowly(self, /, *arguments: Any, **keywords: Any) -> Any:
        return arrays.reduce(self.definition().full_overloads[0], self._positional(arguments, keywords))


@overload
def aggregate(
    source: Callable[..., Any],
    /,
    *,
    name: str | None = None,
    commutative: bool = False,
    exact_math: bool = False,
    wrapping: bool = False,
) -> Aggregate: ...
@overload
def aggregate(
    *, name: str | None = None, commutative: bool = False, exact_math: bool = False, wrapping: bool = False
) -> Callable[[Callable[..., Any]], Aggregate]: ...
def aggregate(
    source: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    commutative: bool = False,
    exact_math: bool = False,
    wrapping: bool = False,
) -> Aggregate | Callable[[Callable[..., Any]], Aggregate]:
    """Make an aggregate of a function over whole columns, or of a class with update, combine and finalize.

    >>> @aggregate
    ... def extent(x: list[float]) -> float | None:
    ...     return x.max() - x.min() if len(x) else None
    >>> extent([3, 9, 4])
    6.0

    name: its name in SQL, if not its own.
    commutative: the order of the rows does not matter, so they may be spread over SIMD lanes.
    exact_math, wrapping: as for `rb.udf`.
    """
    names = dict(sys._getframe(1).f_locals)
    options = Options(commutative=commutative, exact_math=exact_math, wrapping=wrapping)

    def decorate(source: Callable[..., Any]) -> Aggregate:
        if is_cpp(source):
            from rabbet.cpp import kernels

            return Aggregate(kernels.declare_aggregate(source, name, options))
        return Aggregate(declare_aggregate(source, name, names, options))

    return decorate if source is None else decorate(source)
