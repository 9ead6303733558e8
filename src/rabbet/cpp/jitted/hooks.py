"""Where Numba has no extension point for what C++ needs. Each hook leaves other code as it was.

This wraps private methods. Checked against Numba 0.67 and 0.68.
"""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import errors, lowering, typed_passes, typeinfer
from numba.core.typing.context import BaseContext
from numba.parfors import parfor_lowering

from rabbet.cpp.jitted import members, placement
from rabbet.cpp.jitted.value_types import FROM_CLANG, Holding, ObjectType
from rabbet.errors import CppCompileError
from rabbet.functions.body.rules import I8, POINTER, required


class CppTypingError(errors.TypingError, CppCompileError):  # type: ignore[misc]
    pass


def _wrap(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(lambda *given, **named: hook(original, *given, **named)))


def install() -> None:
    _wrap(BaseContext, "resolve_setattr", _resolve_setattr)
    _wrap(typeinfer.TypeInferer, "propagate", _propagate)
    _wrap(lowering.Lower, "lower_assign", _lower_assign)
    _wrap(parfor_lowering, "_hoist_internal", _hoist)
    _wrap(typed_passes, "raise_on_unsupported_feature", _check_features)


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


def _lower_assign(original: Any, lowerer: Any, type_: Any, statement: Any) -> Any:
    """Leaves the place of a new object where thunks.emit finds it."""
    if isinstance(required(type_), ObjectType):
        if not hasattr(lowerer, "cpp_places"):
            described = lowerer.fndesc
            lowerer.cpp_places = placement.places(lowerer.func_ir, described.typemap, described.calltypes), {}
        places, slots = lowerer.cpp_places
        if place := places.get(id(statement)):
            if place not in slots:
                with lowerer.builder.goto_entry_block():
                    slots[place] = lowerer.builder.alloca(ir.ArrayType(I8, place.type.size))
                slots[place].align = place.type.alignment
            lowerer.builder.place_for_result = lowerer.builder.bitcast(slots[place], POINTER)
    return original(lowerer, type_, statement)


def _hoist(original: Any, statement: Any, *others: Any) -> Any:
    """Numba takes an attribute or an operator to be pure, and would move it out of a prange loop."""
    _, _, _, not_hoisted, typemap, _ = others
    if any(_is_cpp(typemap[each.name]) for each in statement.list_vars()):
        not_hoisted.append((statement, "not pure"))
        return False
    return original(statement, *others)


def _check_features(original: Any, function: Any, typemap: Any) -> None:
    """Numba keeps the attribute `view` for NumPy, so it is hidden from that check."""
    reads = (each for block in function.blocks.values() for each in block.find_exprs("getattr"))
    hidden = [each for each in reads if each.attr == "view" and _is_cpp(typemap[each.value.name])]
    for each in hidden:
        each.attr = "hidden"
    try:
        original(function, typemap)
    finally:
        for each in hidden:
            each.attr = "view"


def _is_cpp(type_: Any) -> bool:
    return isinstance(required(type_), Holding | members.NameType)
