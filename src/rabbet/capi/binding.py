"""The object that stands for one of DuckDB's C functions."""

import functools
import inspect
from typing import Any

import numba
from numba.core import types

from rabbet import _core
from rabbet.capi import jitted, keywords, symbols, thunks
from rabbet.capi.table import PROTOTYPES

REFERENCE = "https://duckdb.org/docs/2.0/clients/c/api.html"


class Binding(_core.CFunction):
    """Callable from Python and from compiled code. Nothing is looked up or compiled before its first use."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.prototype = PROTOTYPES[name]
        self.__name__ = self.__qualname__ = name
        self.__module__ = "rabbet.capi"
        self.__doc__ = f"{self.prototype}\n\n{REFERENCE}#{self.prototype.name}"

    def __repr__(self) -> str:
        return f"<rabbet.capi.{self.__name__}: {jitted.signature(self.prototype)}>"

    def __reduce__(self) -> str:
        return self.__name__

    @property
    def __signature__(self) -> inspect.Signature:
        return keywords.python_signature(self.prototype, ())

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return jitted.BindingType(self.__name__)

    @functools.cached_property
    def as_func(self) -> Any:
        """This function as a first-class function value: those of one signature share a Numba type."""
        parameters = ", ".join(self.prototype.parameters)
        forward = eval(f"lambda {parameters}: _binding({parameters})", {"_binding": self})
        signature = jitted.signature(self.prototype)
        return types.CompileResultWAP(numba.njit(signature, nogil=True)(forward).overloads[signature.args])

    def _call_slowly(self, /, *arguments: object, **named: object) -> Any:
        """The first call, and any with keywords or the wrong number of arguments."""
        ordered = keywords.in_order(self.prototype, arguments, named)
        if not self._is_bound:
            shape = self.prototype.shape
            self._bind(
                self.__name__,
                symbols.address(self.prototype),
                thunks.thunk(shape),
                list(zip(self.prototype.parameters, map(thunks.slot_codes, shape.parameters), strict=True)),
                thunks.slot_codes(shape.result),
            )
        return self(*ordered)
