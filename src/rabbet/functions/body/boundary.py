"""Edits Numba's IR where a value takes a declared type: at `return`, at `yield` and in a field."""

from typing import Any

from numba.core import ir

from rabbet.functions.body.inference import as_result, as_row


def mark_values(function: Any, block: Any, has_result: bool) -> None:
    for statement in list(block.body):
        if isinstance(statement, ir.SetAttr):
            _type_display(block, statement.value)
        elif has_result and isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Yield):
            statement.value.value = _marked(block, statement, as_row, statement.value.value)
        elif has_result and isinstance(statement, ir.Return) and not function.func_id.is_generator:
            cast = _definition(block, statement.value)
            _type_display(
                block, cast.value.value if cast and getattr(cast.value, "op", "") == "cast" else None
            )
            converted = ir.Expr.cast(_marked(block, statement, as_result, statement.value), statement.loc)
            statement.value = _insert(block, statement, converted)


def _definition(block: Any, variable: Any) -> Any:
    return next((each for each in block.find_insts(ir.Assign) if each.target is variable), None)


def _type_display(block: Any, variable: Any) -> None:
    """Numba cannot type `[]` or `[1, None]`, but a tuple converts to any list."""
    statement = _definition(block, variable)
    if statement and variable.is_temp and getattr(statement.value, "op", "") == "build_list":
        statement.value = ir.Expr.build_tuple(statement.value.items, statement.loc)


def _marked(block: Any, before: Any, marker: Any, variable: Any) -> Any:
    _type_display(block, variable)
    callee = _insert(block, before, ir.Global(marker.__name__, marker, before.loc))
    return _insert(block, before, ir.Expr.call(callee, [variable], (), before.loc))


def _insert(block: Any, before: Any, value: Any) -> Any:
    variable = block.scope.make_temp(before.loc)
    position = next(index for index, each in enumerate(block.body) if each is before)
    block.body.insert(position, ir.Assign(value, variable, before.loc))
    return variable
