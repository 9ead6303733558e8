"""Where Numba has no extension point for what C++ needs. Each hook leaves other code as it was.

This wraps private methods. Checked against Numba 0.68.
"""

from typing import Any

from llvmlite import ir
from numba.core import errors, lowering, typed_passes, typeinfer
from numba.core.ir import Assign, Return
from numba.core.typing.context import BaseContext

from rabbet.cpp.effects import is_cpp, wrap
from rabbet.cpp.jitted import members, placement
from rabbet.cpp.jitted.lifetimes import Lifetimes
from rabbet.cpp.jitted.value_types import FROM_CLANG, ObjectType
from rabbet.errors import CppCompileError
from rabbet.functions.body.rules import I8, POINTER, required


class CppTypingError(errors.TypingError, CppCompileError):  # type: ignore[misc]
    pass


def install() -> None:
    wrap(BaseContext, "resolve_setattr", _resolve_setattr)
    wrap(typeinfer.TypeInferer, "propagate", _propagate)
    wrap(lowering.Lower, "lower_inst", _lower_statement)
    wrap(typed_passes, "raise_on_unsupported_feature", _check_features)


def _resolve_setattr(original: Any, context: Any, target: Any, attribute: str, value: Any) -> Any:
    """Numba would convert the value to the member's type, without a check."""
    if isinstance(required(target), ObjectType | members.NameType):
        return members.assignment(target, attribute, value)
    return original(context, target, attribute, value)


def _propagate(original: Any, inferer: Any, *arguments: Any, **keywords: Any) -> Any:
    """Clang's refusal is an rb.CppCompileError here too."""
    try:
        return original(inferer, *arguments, **keywords)
    except errors.TypingError as error:
        if FROM_CLANG not in str(error) or isinstance(error, CppTypingError):
            raise
        raise CppTypingError(str(error)[str(error).index(FROM_CLANG) :]) from None


def _lower_statement(original: Any, lowerer: Any, statement: Any) -> None:
    if not hasattr(lowerer, "cpp_objects"):
        lowerer.cpp_objects = _Objects(lowerer) if any(map(is_cpp, lowerer.fndesc.typemap.values())) else None
    if lowerer.cpp_objects is None:
        original(lowerer, statement)
    else:
        lowerer.cpp_objects.lower(original, statement)


class _Objects:
    """Where the objects of one function lie, and how long they stay."""

    def __init__(self, lowerer: Any) -> None:
        self._lowerer, self._slots = lowerer, dict[placement.Place, Any]()
        self._places = placement.places(lowerer.func_ir, lowerer.fndesc.typemap, lowerer.fndesc.calltypes)
        self._lifetimes = Lifetimes(lowerer, self._places)

    def lower(self, original: Any, statement: Any) -> None:
        """Leaves the place of a new object where thunks.emit finds it."""
        builder = self._lowerer.builder
        if place := self._places.get(id(statement)):
            if place not in self._slots:
                with builder.goto_entry_block():
                    self._slots[place] = builder.alloca(ir.ArrayType(I8, place.type.size))
                self._slots[place].align = place.type.alignment
            builder.place_for_result = builder.bitcast(self._slots[place], POINTER)
        if isinstance(statement, Return):
            self._lifetimes.end()
        original(self._lowerer, statement)
        if isinstance(statement, Assign):
            self._lifetimes.assigned(statement)


def _check_features(original: Any, function: Any, typemap: Any) -> None:
    """Numba keeps the attribute `view` for NumPy, so it is hidden from that check."""
    reads = (each for block in function.blocks.values() for each in block.find_exprs("getattr"))
    hidden = [each for each in reads if each.attr == "view" and is_cpp(typemap[each.value.name])]
    for each in hidden:
        each.attr = "hidden"
    try:
        original(function, typemap)
    finally:
        for each in hidden:
            each.attr = "view"
