"""What the objects that the decorators make have in common."""

import functools
from typing import Any

from rabbet import _core
from rabbet.functions import pickling
from rabbet.functions.declaration import Declaration
from rabbet.functions.definition import Definition
from rabbet.functions.display import function_html
from rabbet.functions.snapshot import Declared


class Compiled(_core.Callable, Declared):
    """A subclass takes its calls in `_call_slowly`."""

    _noun: str

    def __init__(self, declaration: Declaration) -> None:
        super().__init__()
        functools.update_wrapper(self, declaration.original, updated=())
        self.__signature__ = declaration.python_signature
        self.declaration = declaration
        self._definition: Definition | None = None

    @property
    def name(self) -> str:
        """The name that SQL calls it by."""
        return self.declaration.name

    def explain(self) -> str:
        """Say for each signature whether its loop is vectorized and, if not, why.

        >>> import rabbet as rb
        >>> inc = rb.udf(lambda x: x + 1, name="inc", signatures=[((int,), int)])
        >>> print(inc.explain())  # doctest: +ELLIPSIS
        inc(BIGINT) -> BIGINT: vectorized...
        """
        return "\n".join(each.explanation for each in self.definition().full_overloads)

    def definition(self, *, reread: bool = False) -> Definition:
        """The compiled code. Globals are read the first time, and with `reread`."""
        definition = self._definition
        if definition is None or reread:
            fresh = Definition(self.declaration)
            if definition is None or not fresh.is_same_as(definition):
                overloads = fresh.full_overloads
                is_direct = len(overloads) == 1 and self.declaration.form is _core.Form.scalar
                self._set_caller(overloads[0].caller if is_direct else None)
                self._definition = definition = fresh
        return definition

    @property
    def _numba_type_(self) -> Any:
        return self.definition()._numba_type_

    def _positional(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        signature = self.declaration.python_signature
        if not keywords and len(arguments) == len(signature.parameters):
            return arguments
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.name}(): {error}") from None
        bound.apply_defaults()
        return bound.args

    def __reduce__(self) -> str | tuple[Any, ...]:
        return pickling.reduce(self)

    def _repr_html_(self) -> str:
        return function_html(self._noun, self.declaration)

    def __repr__(self) -> str:
        names = self.declaration.parameter_names
        shown = (
            f"({', '.join(f'{n}: {t}' for n, t in zip(names, parameters, strict=True))}) -> {result}"
            for parameters, result in self.declaration.signatures
        )
        return f"<rabbet {self._noun} {self.name}{' or '.join(shown)}>"
