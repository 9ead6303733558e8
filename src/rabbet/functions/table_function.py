"""`rb.table_function`, and the object that it makes."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, overload

from rabbet import _core
from rabbet.functions.compiled import Compiled
from rabbet.functions.declaration import Options, declare_table_function

Generator = Callable[..., Any]


class TableFunction(Compiled):
    """A compiled generator of rows, made by `rb.table_function`.

    Call it to iterate over its rows; `rb.register` makes it a table in SQL.
    """

    _noun = "table function"

    def _call_slowly(self, /, *arguments: Any, **keywords: Any) -> Iterator[Any]:
        return _core.Rows(self.definition().full_overloads[0].caller, self._positional(arguments, keywords))


@overload
def table_function(
    generator: Generator, /, *, name: str | None = None, exact_math: bool = False, wrapping: bool = False
) -> TableFunction: ...
@overload
def table_function(
    *, name: str | None = None, exact_math: bool = False, wrapping: bool = False
) -> Callable[[Generator], TableFunction]: ...
def table_function(
    generator: Generator | None = None,
    /,
    *,
    name: str | None = None,
    exact_math: bool = False,
    wrapping: bool = False,
) -> TableFunction | Callable[[Generator], TableFunction]:
    """Make a table of an annotated generator. The fields of a NamedTuple that it yields are the columns.

    >>> from collections.abc import Iterator
    >>> @table_function
    ... def squares(count: int) -> Iterator[int]:
    ...     for i in range(count):
    ...         yield i * i
    >>> list(squares(4))
    [0, 1, 4, 9]

    name: its name in SQL, if not its own.
    exact_math, wrapping: as for `rb.udf`.
    """
    names = dict(sys._getframe(1).f_locals)
    options = Options(exact_math=exact_math, wrapping=wrapping)

    def decorate(generator: Generator) -> TableFunction:
        return TableFunction(declare_table_function(generator, name, names, options))

    return decorate if generator is None else decorate(generator)
