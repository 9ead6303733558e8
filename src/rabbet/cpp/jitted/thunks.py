"""A call of a thunk from compiled code. Its bitcode is linked into the caller, which inlines it."""

import functools
import hashlib
import uuid
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import callconv, cgutils, types
from numba.core.typing.templates import Signature, infer, infer_global

from rabbet.cpp import forms
from rabbet.cpp.jitted import words
from rabbet.cpp.jitted.value_types import numba_type
from rabbet.cpp.library import FAILURES, RAISED_BY_CALLBACK, Thunk
from rabbet.cpp.shapes import Kind
from rabbet.functions.body.pipeline import IrLibrary
from rabbet.functions.body.rules import I32, POINTER, Emitter, NumbaType, Operation, Value
from rabbet.functions.jitted import marker, raising


class ThunkSignature(Signature):  # type: ignore[misc]
    """Tells placement.py what a statement does."""

    thunk: Thunk


def signature(
    thunk: Thunk, arguments: Sequence[NumbaType], receiver: NumbaType = None, result: NumbaType = None
) -> Any:
    made = ThunkSignature(result or numba_type(thunk.result), tuple(arguments), receiver)
    made.thunk = thunk
    return made


def gives_target(thunk: Thunk, signature: Any) -> bool:
    """Whether it is an operator such as +=, whose result in Python is its first operand."""
    return thunk.result.kind is Kind.nothing and signature is not None and signature.return_type != types.none


def register(template: Any) -> None:
    """A typing template, for a function or for an operation that Numba knows by name."""
    infer(template) if isinstance(template.key, str) else infer_global(template.key)(template)


@functools.cache
def linked(thunk: Thunk) -> tuple[Any, str]:
    """The thunk as a library of Numba's, and its name in that."""
    from rabbet.cpp.jitted import callbacks

    unit, library = thunk.unit, IrLibrary("rabbet C++")
    unique = uuid.uuid4().hex if thunk.callbacks else hashlib.sha256(unit.bitcode).hexdigest()[:20]
    name = f"rabbet.thunk.{thunk.library.identity}.{unique}"
    module = llvm.parse_bitcode(unit.bitcode)
    module.get_function(forms.ENTRY).name = name
    thunk.library.linker.own_names(module)
    for callback in thunk.callbacks:
        module.get_function(f"{forms.CALLBACK}{callback.key}").name = f"{name}.{callback.key}"
        callbacks.define(library, callback, f"{name}.{callback.key}")
    library.add_llvm_module(module)
    marker.mark(library, [thunk.prerequisite])
    return library, name


def emit(
    context: Any, builder: Any, thunk: Thunk, argument_types: Sequence[NumbaType], arguments: Sequence[Value]
) -> Value:
    """Borrows the arguments, and returns an owned result."""
    if thunk.unit.shares_objects and isinstance(context.active_code_library, IrLibrary):
        raise TypeError(
            f"{thunk.shown}: an object made in an @rb.udf cannot outlive it. Use std::make_shared"
        )
    library, name = linked(thunk)
    context.add_linking_libs([library])
    place = vars(builder).pop("place_for_result", POINTER(None))
    call = functools.partial(_call, thunk, name, argument_types)
    operation = Operation(numba_type(thunk.result), (types.voidptr, *argument_types), call)
    return raising.as_callee(context, builder, operation, [place, *arguments])[0]


def _call(
    thunk: Thunk,
    name: str,
    argument_types: Sequence[NumbaType],
    emitter: Emitter,
    place: Value,
    *arguments: Value,
) -> Value:
    builder = emitter.builder
    given = words.room(emitter, sum(shape.words for shape in thunk.arguments))
    result, failure = words.room(emitter, thunk.result.words), words.room(emitter, 7)
    held, offset = [], 0
    for shape, type_, value in zip(thunk.arguments, argument_types, arguments, strict=True):
        held += words.pack(emitter, shape, type_, value, builder.gep(given, [I32(offset)]))
        offset += shape.words
    status = emitter.call(name, I32, given, result, place, failure)
    for type_, value in held:
        emitter.release(type_, value)
    for code, (exception, message) in thunk.unfit.items():
        emitter.fail_if(builder.icmp_signed("==", status, I32(code)), exception, message)
    if "rabbet_cpp_describe" in thunk.unit.imports:
        with builder.if_then(cgutils.is_not_null(builder, status), likely=False):
            raising.raise_by(emitter, "rabbet.cpp.raise", _raise, status, builder.bitcast(failure, POINTER))
    return words.unpack(emitter, thunk.result, result)


def _raise(emitter: Emitter, status: Value, failure: Value) -> None:
    context, builder = emitter.context, emitter.builder
    layout = ir.LiteralStructType([context.get_value_type(types.unicode_type), callconv.excinfo_ptr_t])
    message, raised = cgutils.unpack_tuple(
        builder, builder.load(builder.bitcast(failure, layout.as_pointer())), 2
    )
    for code, exception in FAILURES.items():
        with builder.if_then(builder.icmp_signed("==", status, I32(code))):
            raising.return_message(emitter, exception, message)
    with builder.if_then(builder.icmp_signed("==", status, I32(RAISED_BY_CALLBACK))):
        raising.return_exception(emitter, raised)
