"""Raising from generated code that stands in the midst of a user's function."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils, types
from numba.core.ir import Loc

from rabbet.functions.body.rules import HAS_MESSAGE, POINTER, Emitter, NumbaType, Operation, Policy, Value


def as_callee(
    context: Any, builder: Any, operation: Operation, arguments: Sequence[Value], stand_in: Value = None
) -> tuple[Value, Any]:
    """Emits it as a function of its own, so that its failures reach a `try` as those of any callee do.

    Inside a `try` the code goes on after a failure, with `stand_in` or else zeros. Also returns the status.
    """
    convention, parameters = context.call_conv, (*operation.parameters, types.voidptr)
    function, emitter, (*given, place) = _new_function(
        context, builder.module, parameters, builder.module.get_unique_name("rabbet.operation")
    )
    function.attributes.add("alwaysinline")
    result_type = context.get_value_type(operation.result)
    result = operation.emit(emitter, *given)
    emitter.builder.store(result, emitter.builder.bitcast(place, result_type.as_pointer()))
    convention.return_native_none(emitter.builder)

    slot = cgutils.alloca_once_value(builder, result_type(None) if stand_in is None else stand_in)
    passed = (*arguments, builder.bitcast(slot, POINTER))
    status, _ = convention.call_function(builder, function, types.none, parameters, passed)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return builder.load(slot), status


def _new_function(
    context: Any, module: Any, parameters: Sequence[NumbaType], name: str
) -> tuple[Any, Emitter, list[Value]]:
    function = ir.Function(module, context.call_conv.get_function_type(types.none, parameters), name)
    function.linkage = "internal"
    builder = ir.IRBuilder(function.append_basic_block())
    arguments = context.call_conv.decode_arguments(builder, parameters, function)
    return function, Emitter(context, builder, Policy()), list(arguments)


def raise_by(emitter: Emitter, name: str, define: Callable[..., None], code: Value, details: Value) -> None:
    """Leaves with what `define(emitter, code, details)` raises. A module has that once, as `name`."""
    context, builder, parameters = emitter.context, emitter.builder, [types.int32, types.voidptr]
    if name not in builder.module.globals:
        function, inner, given = _new_function(context, builder.module, parameters, name)
        function.attributes.add("noinline")
        define(inner, *given)
        inner.builder.unreachable()
    emitter.release_held()
    convention = context.call_conv
    status, _ = convention.call_function(
        builder, builder.module.globals[name], types.none, parameters, [code, details]
    )
    builder.store(status.excinfoptr, convention._get_excinfo_argument(builder.function))
    builder.ret(status.code)


def return_message(emitter: Emitter, exception: type[BaseException], message: Value) -> None:
    """Takes over the message, a str."""
    # Numba would box it through the function's Environment, which its own subroutines, such as list(),
    # lack. A str needs none.
    context = emitter.context.subtarget()
    context.get_env_manager = lambda *_, **__: None
    type(emitter.context.call_conv)(context).return_dynamic_user_exc(
        emitter.builder, exception, (message,), (types.unicode_type,), Loc(HAS_MESSAGE, 1), "rabbet"
    )


def return_exception(emitter: Emitter, raised: Value) -> None:
    """One that other compiled code has raised. Null stands for one that Python has set."""
    builder = emitter.builder
    builder.store(raised, emitter.context.call_conv._get_excinfo_argument(builder.function))
    builder.ret(
        builder.select(cgutils.is_null(builder, raised), callconv.RETCODE_EXC, callconv.RETCODE_USEREXC)
    )
