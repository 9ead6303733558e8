"""How C++ calls an `@njit` or `@rb.udf` function: see cpp/clang/prelude/callbacks.hpp."""

import functools
from typing import Any, NoReturn

import numba
from llvmlite import ir
from numba.core import callconv, cgutils, registry, types
from numba.extending import intrinsic

from rabbet.cpp.jitted import thunks, words
from rabbet.cpp.jitted.value_types import numba_type, shape_of
from rabbet.cpp.library import Callback, Thunk
from rabbet.cpp.shapes import Shape
from rabbet.functions.body.rules import I32, I64, POINTER, Emitter, Policy, Value
from rabbet.functions.jitted import marker, raising
from rabbet.functions.machine import steps

_kept: list[object] = []  # C++ may hold a function's address for good


def _signature(function: Any, arguments: Shape) -> Any:
    context = registry.cpu_target.typing_context
    context.refresh()
    signature = function.get_call_type(context, tuple(map(numba_type, arguments.parts)), {})
    if signature is None:
        raise TypeError(
            f"C++ calls {function} with {', '.join(map(str, arguments.parts))}, which it does not take"
        )
    return signature


def result_of(function: Any, arguments: Shape) -> Shape:
    return shape_of(_signature(function, arguments).return_type, is_nested=True)


def define(library: Any, callback: Callback, name: str) -> None:
    context = registry.cpu_target.target_context.subtarget(enable_nrt=True)
    with context.push_code_library(library):
        module = context.create_module("rabbet callback")
        step = steps.define_step(context, module, functools.partial(_call, callback))
        step.linkage = "internal"
        emitter = steps.start_function(context, module, name, ir.FunctionType(I32, [POINTER] * 4))
        builder = emitter.builder
        builder.function.attributes.add("alwaysinline")
        arguments, result, owners, exception = builder.function.args
        status = steps.call_step(emitter, step, arguments, result, builder.ptrtoint(owners, I64))
        with cgutils.if_unlikely(builder, status.is_error):
            raised = builder.select(status.is_user_exc, status.excinfoptr, callconv.excinfo_ptr_t(None))
            builder.store(raised, builder.bitcast(exception, raised.type.as_pointer()))
            builder.ret(I32(1))
        builder.ret(I32(0))
        library.add_ir_module(module)
        context.post_lowering(None, library)
    _kept.append(getattr(callback.function, "definition", None) or callback.function.dispatcher)


def _call(callback: Callback, emitter: Emitter, arguments: Value, result: Value, owners: Value) -> None:
    """The arguments stay C++'s to release."""
    context, builder = emitter.context, emitter.builder
    signature, given = _signature(callback.function, callback.arguments), numba_type(callback.arguments)
    items = words.unpack(emitter, callback.arguments, builder.bitcast(arguments, I64.as_pointer()))
    passed = [
        emitter.cast(builder.extract_value(items, index), given[index], wanted)
        if index < len(given)
        else context.get_dummy_value()
        for index, wanted in enumerate(signature.args)
    ]
    receiver = [context.get_dummy_value()] if signature.recvr else []
    value = context.get_function(callback.function, signature)(builder, [*receiver, *passed])
    returned = signature.return_type
    held = words.pack(emitter, callback.result, returned, value, builder.bitcast(result, I64.as_pointer()))
    owned = [
        owner for each in [(returned, value), *held] for _, owner in context.nrt.get_meminfos(builder, *each)
    ]
    for index, owner in enumerate(owned):
        builder.store(owner, builder.gep(builder.inttoptr(owners, owner.type.as_pointer()), [I64(index)]))


def load(thunk: Thunk) -> int:
    """For a call from plain Python."""
    linked, name = thunks.linked(thunk)
    context = registry.cpu_target.target_context
    context.refresh()
    library = context.codegen().create_library("rabbet C++")
    module = context.create_module("rabbet C++")
    emitter = steps.start_function(context, module, f"{name}.entry", ir.FunctionType(I32, [POINTER] * 4))
    emitter.builder.ret(emitter.call(name, I32, *emitter.builder.function.args))
    library.add_ir_module(module)
    library.add_linking_library(linked)
    library.finalize()
    _kept.append(library)
    address: int = library.get_pointer_to_function(f"{name}.entry")
    return address


@intrinsic  # type: ignore[untyped-decorator]
def _raise_at(typing_context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        marker.mark(context.active_code_library)
        with builder.if_then(cgutils.true_bit):
            raising.return_exception(
                Emitter(context, builder, Policy()), builder.inttoptr(arguments[0], callconv.excinfo_ptr_t)
            )
        return context.get_dummy_value()

    return types.none(address), emit


_raise = numba.njit(lambda address: _raise_at(address))


def raise_again(address: int) -> NoReturn:
    """In Python, the exception that Numba has left at this address."""
    _raise(address)
    raise AssertionError("unreachable")
