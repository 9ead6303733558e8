"""A call from compiled code: an adapter converts the arguments and runs the row function. Both inline."""

import uuid
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, errors, imputils, registry, types, typing
from numba.np.numpy_support import as_dtype

from rabbet._core import Kind
from rabbet.functions.body import values
from rabbet.functions.body.pipeline import IrLibrary
from rabbet.functions.body.rules import I32, Emitter, NumbaType, Policy, Value, required
from rabbet.functions.body.text.calls import STR, Text, make
from rabbet.functions.definition import Definition
from rabbet.functions.jitted import caching, marker
from rabbet.functions.jitted.texts import settled
from rabbet.functions.machine import ir_text, steps
from rabbet.functions.resolution import Given, choose, kind_of_dtype
from rabbet.functions.types import ValueType

# Numba never unloads a caller, so what its code points to must stay.
_kept_for_callers: list[object] = []


def _given(type_: NumbaType) -> Given:
    type_ = numba.typeof(type_.value) if isinstance(type_, types.Omitted) else required(type_)
    if isinstance(type_, types.UnicodeType | types.Bytes | types.BaseNamedTuple):
        return {types.UnicodeType: Kind.text, types.Bytes: Kind.bytes}.get(type(type_), Kind.record), False
    if isinstance(type_, types.Array | types.List | types.ListType | types.RangeType):
        return _given(type_.dtype)[0], True
    if isinstance(type_, types.BaseTuple):
        kinds = (kind for kind, _ in map(_given, type_) if kind)
        return max(kinds, key=lambda kind: kind.value, default=None), True
    if isinstance(type_, types.Number | types.Boolean | types.NPDatetime | types.NPTimedelta):
        return kind_of_dtype(np.dtype(as_dtype(type_))), False
    return None, False


def _converter(given: NumbaType, passed: ValueType, what: str) -> values.Converter:
    if isinstance(required(given), types.Array) and passed.kind not in (Kind.list, Kind.bytes):
        raise errors.TypingError(
            f"{what} must be {passed}, but is an array. Compiled code does not broadcast a rabbet function: "
            "loop over the elements, or call it on the array from Python"
        )
    return values.converter(given, passed, what)


def _narrowed(emitter: Emitter, value: Value) -> Value:
    text = Text.of(emitter, STR, value)
    is_narrow = emitter.builder.icmp_signed("==", text.width, I32(1))
    return emitter.choose(is_narrow, text.retained, lambda: make(emitter, "settled", STR, text))


def _for_hashing(convert: values.Converter, passed: ValueType) -> values.Converter:
    """Numba hashes a str's bytes, yet leaves a slice as wide as the text that it was cut from."""
    narrow = values.changing_texts(passed, _narrowed)
    if narrow is None:
        return convert

    def emit(emitter: Emitter, value: Value) -> Value:
        type_, wide = values.body_type(passed), convert(emitter, value)
        result = narrow(emitter.holding(type_, wide), wide)
        emitter.release(type_, wide)
        return result

    return emit


class Call:
    """A call with these argument types. None for a parameter that is not optional gives None."""

    def __init__(self, definition: Definition, arguments: tuple[NumbaType, ...]) -> None:
        declaration, overloads = definition.declaration, definition.full_overloads
        try:
            chosen = choose(declaration, tuple(map(_given, arguments))) if len(overloads) > 1 else 0
        except TypeError as error:
            raise errors.TypingError(str(error)) from None
        self._digest, self._overload, self._given = definition.snapshot.digest, overloads[chosen], arguments
        parameters, result = self._overload.signature
        self._passed = tuple(
            parameter.with_optional(
                parameter.optional or given == types.none or isinstance(given, types.Optional)
            )
            for given, parameter in zip(arguments, parameters, strict=True)
        )
        self._converters = [
            _converter(given, passed, f"argument '{name}' of {declaration.name}")
            for given, passed, name in zip(arguments, self._passed, declaration.parameter_names, strict=True)
        ]
        if any(name.startswith("_numba_hashsecret") for name in self._overload.artifact.imports):
            self._converters = list(map(_for_hashing, self._converters, self._passed, strict=True))
        self.result = result.with_optional(result.optional or self._passed != parameters)

    def emit(self, context: Any, builder: Any, arguments: Sequence[Value]) -> Value:
        """Borrows the arguments, and returns an owned result."""
        name, result_type = f"rabbet.call.{uuid.uuid4().hex}", values.body_type(self.result)
        context.add_linking_libs([self._library(name, isinstance(context.active_code_library, IrLibrary))])
        convention, adapter = context.call_conv, self._declare(context, builder.module, name)
        status, result = convention.call_function(builder, adapter, result_type, self._given, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return imputils.fix_returning_optional(
            context, builder, typing.signature(result_type), status, result
        )

    def _declare(self, context: Any, module: Any, name: str) -> Any:
        function_type = context.call_conv.get_function_type(values.body_type(self.result), self._given)
        return ir.Function(module, function_type, name)

    def _library(self, name: str, is_for_body: bool) -> Any:
        """Apart from the caller's module, whose options, such as `fastmath`, would change the conversions."""
        artifact, library = self._overload.artifact, IrLibrary(self._overload.name)
        context = registry.cpu_target.target_context.subtarget(enable_nrt=True)
        with context.push_code_library(library):
            module = context.create_module("rabbet call")
            self._define(context, self._declare(context, module, name), is_for_body)
            library.add_ir_module(module)
            context.post_lowering(None, library)
        library.add_llvm_module(llvm.parse_bitcode(artifact.row_bitcode))
        marker.mark(library, [caching.Inlined(self._digest), *artifact.prerequisites])
        if not artifact.is_portable and not is_for_body:
            _kept_for_callers.append(artifact.borrowed)
            # Numba will not cache a caller that has such a global.
            library.add_llvm_module(ir_text.parse(f"@numba.dynamic.globals.{name} = weak global i8 0"))
        return library

    def _define(self, context: Any, adapter: Any, is_for_body: bool) -> None:
        adapter.attributes.add("alwaysinline")
        builder, convention = ir.IRBuilder(adapter.append_basic_block()), context.call_conv
        emitter, signature = Emitter(context, builder, Policy()), self._overload.signature
        given = convention.decode_arguments(builder, self._given, adapter)
        arguments, is_complete = [], cgutils.true_bit
        for value, convert, passed, parameter in zip(
            given, self._converters, self._passed, signature.parameters, strict=True
        ):
            value = convert(emitter, value)
            if not is_for_body:
                value = settled(emitter, passed, value)
            emitter = emitter.holding(values.body_type(passed), value)
            if passed != parameter:
                is_present, value = values.is_present(emitter, values.body_type(passed), value)
                is_complete = builder.and_(is_complete, is_present)
            arguments.append(value)
        with builder.if_then(builder.not_(is_complete)):
            emitter.release_held()
            convention.return_native_none(builder)
        returned = values.body_type(signature.result)
        row_signature = typing.signature(returned, *map(values.body_type, signature.parameters))
        emitter = Emitter(context, builder, Policy())  # holds nothing: the call takes the arguments over
        result = steps.call_row(emitter, self._overload.artifact.row_name, row_signature, arguments)
        convention.return_optional_value(builder, types.Optional(required(returned)), returned, result)
