"""Keeps Numba's passes from dropping, folding or reordering what C++ does.

They take attributes, operators and subscripts to have no effects, and globals never to change. Some run
before any type is known, so these hooks cannot wait for `rabbet.cpp.jitted`. They wrap private functions.
Checked against Numba 0.68.
"""

import copy
import functools
from collections.abc import Callable
from typing import Any

from numba.core import ir, ir_utils, types
from numba.parfors import parfor, parfor_lowering

from rabbet import _core


class CppValued:
    """A Numba type whose operations are C++."""


def is_cpp(type_: Any) -> bool:
    return isinstance(getattr(type_, "type", type_), CppValued)  # also when it is optional


def wrap(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(lambda *given, **named: hook(original, *given, **named)))


def install() -> None:
    wrap(ir_utils, "find_const", _find_constant)
    wrap(ir_utils, "remove_dead_block", _remove_dead)
    wrap(parfor.ParforFusionPass, "run", _fuse)
    wrap(parfor_lowering, "_hoist_internal", _hoist)


def _find_constant(original: Any, function: Any, variable: Any) -> Any:
    """Numba would settle `while queue:` when it compiles."""
    value = original(function, variable)
    ir_utils.require(not isinstance(value, _core.CppInstance))
    return value


def _remove_dead(original: Any, block: Any, lives: set[str], calls: Any, aliases: Any, *others: Any) -> Any:
    """Any array may be a view of C++'s memory, so each write stays. Without types, any value may be C++."""
    typemap = others[-1]
    if typemap is not None and not any(map(is_cpp, typemap.values())):
        return original(block, lives, calls, aliases, *others)
    for statement in block.find_insts(ir.Assign):
        value, name = statement.value, statement.target.name
        operation = value.op if isinstance(value, ir.Expr) else None
        if typemap is None:
            stays = operation in ("binop", "inplace_binop", "getitem", "static_getitem")
        else:
            stays = _may_hold_or_free(statement.target, typemap)
            stays |= operation not in (None, "getattr") and any(
                is_cpp(typemap[each.name]) for each in value.list_vars()
            )
        if stays:
            lives.add(name)
    written = {each.target.name for each in block.find_insts(ir.SetItem)} if typemap is None else {*typemap}
    return original(block, lives, calls, aliases | written, *others)


def _may_hold_or_free(variable: Any, typemap: Any) -> bool:
    """See jitted/lifetimes.py."""
    return not variable.is_temp and (is_cpp(typemap[variable.name]) or typemap[variable.name] == types.none)


def _fuse(original: Any, fusion: Any) -> Any:
    """Numba would join parallel loops, and move statements across them."""
    if any(map(is_cpp, fusion.typemap.values())):
        fusion.options = copy.copy(fusion.options)
        fusion.options.fusion = False
    return original(fusion)


def _hoist(original: Any, statement: Any, *others: Any) -> Any:
    """Numba would move an attribute or an operator out of a parallel loop."""
    _, _, _, not_hoisted, typemap, _ = others
    frees = _may_hold_or_free(statement.target, typemap) and any(map(is_cpp, typemap.values()))
    if frees or any(is_cpp(typemap[each.name]) for each in statement.list_vars()):
        not_hoisted.append((statement, "not pure"))
        return False
    return original(statement, *others)
