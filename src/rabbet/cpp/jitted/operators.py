"""Operators, subscripts, len() and iteration on C++ objects in compiled code."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from numba.core import errors, imputils, types
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin

from rabbet.cpp import expressions
from rabbet.cpp.expressions import Expression, python_operator
from rabbet.cpp.jitted import thunks
from rabbet.cpp.jitted.value_types import CursorType, ObjectType, thunk_for
from rabbet.functions.body.rules import Emitter, NumbaType, Policy, Value, required

Typing = Callable[[Sequence[NumbaType]], Any]


def _of(expression: Expression) -> Typing:
    def resolve(operands: Sequence[NumbaType]) -> Any:
        library = next(each.library for each in operands if isinstance(each, ObjectType))
        return thunks.signature(thunk_for(library, expression, operands), operands)

    return resolve


def _in_place(symbol: str) -> Typing:
    """Gives its target, or else what the plain operator makes."""

    def resolve(operands: Sequence[NumbaType]) -> Any:
        try:
            if isinstance(operands[0], ObjectType):
                thunk = _of(expressions.in_place(symbol))(operands).thunk
                return thunks.signature(thunk, operands, result=operands[0])
        except errors.TypingError:
            pass
        return _of(expressions.binary(symbol))(operands)

    return resolve


def _define(function: Any, resolve: Typing, arity: int, takes_either_side: bool = False) -> None:
    def generic(template: Any, arguments: Any, keywords: Any) -> Any:
        operands = [types.unliteral(each) for each in arguments]
        objects = [isinstance(required(each), ObjectType) for each in operands[: 1 + takes_either_side]]
        if len(operands) != arity or not any(objects):
            return None
        operands[: len(objects)] = map(required, operands[: len(objects)])
        return resolve(operands)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        thunk = resolve(signature.args).thunk
        value = thunks.emit(context, builder, thunk, signature.args, arguments)
        if thunks.gives_target(thunk, signature):
            return Emitter(context, builder, Policy()).retain(signature.args[0], arguments[0])
        return value

    thunks.register(
        type("Operator", (AbstractTemplate,), {"key": staticmethod(function), "generic": generic})
    )
    lower_builtin(function, ObjectType, *[types.Any] * (arity - 1))(lower)
    if takes_either_side:
        lower_builtin(function, types.Any, ObjectType)(lower)
        lower_builtin(function, ObjectType, ObjectType)(lower)


for _name, _symbol in (expressions.ARITHMETIC | expressions.COMPARISONS).items():
    _define(python_operator(_name), _of(expressions.binary(_symbol)), 2, takes_either_side=True)
for _name, _symbol in expressions.ARITHMETIC.items():
    _define(python_operator(f"i{_name}"), _in_place(_symbol), 2, takes_either_side=True)
for _name, _symbol in expressions.UNARY.items():
    _define(python_operator(_name), _of(expressions.unary(_symbol)), 1)
_define(operator.getitem, _of(expressions.GET_ITEM), 2)
_define(operator.setitem, _of(expressions.SET_ITEM), 3)
_define(operator.contains, _of(expressions.CONTAINS), 2)
_define(operator.not_, _of(expressions.FALSEHOOD), 1)
_define(bool, _of(expressions.TRUTH), 1)
_define(len, _of(expressions.LENGTH), 1)
for _type, _conversion in expressions.CONVERSIONS.items():
    _define(_type, _of(_conversion), 1)


@lower_builtin(operator.is_, ObjectType, ObjectType)  # type: ignore[untyped-decorator]
def _is(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    return builder.icmp_unsigned("==", *(builder.extract_value(each, 1) for each in arguments))


@lower_builtin("getiter", ObjectType)  # type: ignore[untyped-decorator]
def _cursor(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    return thunks.emit(
        context, builder, _of(expressions.CURSOR)(signature.args).thunk, signature.args, arguments
    )


@lower_builtin("iternext", CursorType)  # type: ignore[untyped-decorator]
@imputils.iternext_impl(imputils.RefType.NEW)  # type: ignore[untyped-decorator]
def _next(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    def emit(expression: Expression) -> Value:
        thunk = thunk_for(signature.args[0].library, expression, signature.args)
        return thunks.emit(context, builder, thunk, signature.args, arguments)

    has_item = emit(expressions.ADVANCE)
    result.set_valid(has_item)
    with builder.if_then(has_item, likely=True):
        result.yield_(emit(expressions.ITEM))
