"""What the loops of every kind of kernel are made of: steps, calls of row functions, and the entry.

A step is a function of Numba's calling convention that returns nothing, so that it can raise.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils, imputils, types

from rabbet.functions.body.rules import I32, I64, POINTER, Emitter, Policy, Value
from rabbet.functions.machine.artifact import ENTRY
from rabbet.functions.machine.columns import Column
from rabbet.functions.types import ValueType

REPORT = "rabbet.report"  # void (Context*, ExceptionInfo*), defined once the exceptions are known
OK, FAILED = I32(0), I32(1)
_STEP_TYPES = (types.voidptr, types.voidptr, types.int64)


def start_function(context: Any, module: Any, name: str, function_type: Any) -> Emitter:
    function = ir.Function(module, function_type, name)
    return Emitter(context, ir.IRBuilder(function.append_basic_block()), Policy())


def start_entry(context: Any, module: Any) -> Emitter:
    """Its arguments are those of Kernel::Entry."""
    return start_function(context, module, ENTRY, ir.FunctionType(I32, [POINTER, POINTER, POINTER, I64]))


def define_step(context: Any, module: Any, emit: Callable[[Emitter, Value, Value, Value], None]) -> Any:
    """`emit` gets the step's two pointers and its integer."""
    convention = context.call_conv
    function_type = convention.get_function_type(types.none, _STEP_TYPES)
    emitter = start_function(context, module, module.get_unique_name("rabbet.step"), function_type)
    function = emitter.builder.function
    function.attributes.add("alwaysinline")
    emit(emitter, *convention.get_arguments(function))
    convention.return_native_none(emitter.builder)
    return function


def call_step(emitter: Emitter, step: Any, first: Value, second: Value, number: Value) -> Any:
    """Returns Numba's status."""
    builder = emitter.builder
    given = [builder.bitcast(first, POINTER), builder.bitcast(second, POINTER), number]
    return emitter.context.call_conv.call_function(builder, step, types.none, _STEP_TYPES, given)[0]


def pass_error_on(emitter: Emitter, status: Any) -> None:
    with cgutils.if_unlikely(emitter.builder, status.is_error):
        emitter.release_held()
        emitter.context.call_conv.return_status_propagate(emitter.builder, status)


def report_error(emitter: Emitter, status: Any, *, sweep: bool) -> None:
    """For the entry, which ends if the status is an error."""
    builder = emitter.builder
    with cgutils.if_unlikely(builder, status.is_error):
        raised = builder.select(status.is_user_exc, status.excinfoptr, callconv.excinfo_ptr_t(None))
        emitter.call(REPORT, ir.VoidType(), builder.function.args[0], raised)
        leave_entry(emitter, FAILED, sweep=sweep)


def leave_entry(emitter: Emitter, status: Value, *, sweep: bool) -> None:
    """`sweep` frees all that is left in the current heap."""
    if sweep:
        emitter.call("rabbet_sweep_heap", ir.VoidType())
    emitter.builder.ret(status)


def declare_row(context: Any, module: Any, name: str, signature: Any) -> Any:
    function_type = context.call_conv.get_function_type(signature.return_type, signature.args)
    return cgutils.get_or_insert_function(module, function_type, name)


def call_row(emitter: Emitter, name: str, signature: Any, arguments: Sequence[Value]) -> Value:
    """Takes over the arguments, and passes an exception on. `signature` is Numba's."""
    context, builder = emitter.context, emitter.builder
    function = declare_row(context, builder.module, name, signature)
    status, result = context.call_conv.call_function(
        builder, function, signature.return_type, signature.args, arguments
    )
    for type_, argument in zip(signature.args, arguments, strict=True):
        emitter.release(type_, argument)
    pass_error_on(emitter, status)
    return imputils.fix_returning_optional(context, builder, signature, status, result)


def argument_columns(
    emitter: Emitter, table: Value, names: Sequence[str], parameters: Sequence[ValueType]
) -> list[Column]:
    """`table` is a `const Column* const*`."""
    return [
        Column(emitter, word(emitter, table, index), type_, f"argument '{name}'")
        for index, (name, type_) in enumerate(zip(names, parameters, strict=True))
    ]


def word(emitter: Emitter, address: Value, index: int | Value, type_: Any = POINTER) -> Value:
    """An item of an array of pointers, or a member of a struct whose members all have that size."""
    builder = emitter.builder
    position = I64(index) if isinstance(index, int) else index
    return builder.load(builder.gep(builder.bitcast(address, type_.as_pointer()), [position]))
