"""The decorator, and the object that it makes."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, overload

from rabbet import _core
from rabbet.functions import arrays
from rabbet.functions.declaration import Declaration, declare
from rabbet.functions.definition import Definition
from rabbet.functions.resolution import choose, type_of_value
from rabbet.functions.snapshot import Declared

Signatures = Sequence[tuple[Sequence[Any], Any]]


class Function(_core.Callable, Declared):
    """A compiled scalar function, made by `rb.udf`.

    Call it on single values, on NumPy arrays or from `@njit`; `rb.register` makes it callable from SQL.
    """

    def __init__(self, declaration: Declaration) -> None:
        super().__init__()
        functools.update_wrapper(self, declaration.function, updated=())
        self.declaration = declaration
        self._definition: Definition | None = None

    @property
    def name(self) -> str:
        """The name that SQL calls it by."""
        return self.declaration.name

    def explain(self) -> str:
        """Say for each signature whether its loop is vectorized and, if not, why.

        >>> inc = udf(lambda x: x + 1, name="inc", signatures=[((int,), int)])
        >>> print(inc.explain())  # doctest: +ELLIPSIS
        inc(BIGINT) -> BIGINT: vectorized...
        """
        return "\n".join(each.explanation for each in self.definition().full_overloads)

    def definition(self, *, reread: bool = False) -> Definition:
        """The compiled function. Globals are read the first time, and with `reread`."""
        definition = self._definition
        if definition is None or reread:
            fresh = Definition(self.declaration)
            if definition is None or not fresh.is_same_as(definition):
                overloads = fresh.full_overloads
                self._set_caller(overloads[0].caller if len(overloads) == 1 else None)
                self._definition = definition = fresh
        return definition

    @property
    def _numba_type_(self) -> Any:
        return self.definition()._numba_type_

    def _call_slowly(self, /, *arguments: Any, **keywords: Any) -> Any:
        declaration = self.declaration
        if keywords or len(arguments) != len(declaration.python_signature.parameters):
            try:
                bound = declaration.python_signature.bind(*arguments, **keywords)
            except TypeError as error:
                raise TypeError(f"{self.name}(): {error}") from None
            bound.apply_defaults()
            arguments = bound.args
        overloads = self.definition().full_overloads
        chosen = overloads[0]
        if len(overloads) > 1:
            chosen = overloads[choose(declaration, tuple(map(type_of_value, arguments)))]
        result = chosen.caller.try_call(arguments)
        return arrays.apply(chosen, arguments) if result is NotImplemented else result

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name where it has one, as functions are. Numba pickles the closure of a `cache=True` caller."""
        name = self.declaration.function.__qualname__
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (Function, (self.declaration,))

    def __repr__(self) -> str:
        names = self.declaration.parameter_names
        shown = (
            f"({', '.join(f'{n}: {t}' for n, t in zip(names, parameters, strict=True))}) -> {result}"
            for parameters, result in self.declaration.signatures
        )
        return f"<rabbet function {self.name}{' or '.join(shown)}>"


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
    volatile: SQL runs it for every row and never folds it, as random numbers need.
    exact_math: use scalar libm, which gives the same bits as the `math` module.
    wrapping: integers wrap instead of raising OverflowError, as hashes need.
    signatures: an overload set in place of annotations, such as `[((int,), int), ((float,), float)]`.
    """
    names = dict(sys._getframe(1).f_locals)

    def decorate(function: Callable[..., Any]) -> Function:
        options = {"volatile": volatile, "exact_math": exact_math, "wrapping": wrapping}
        return Function(declare(function, name, signatures, names, **options))

    return decorate if function is None else decorate(function)
