"""`rb.udf` functions inside Numba: their type, and calls that inline the row function."""

import inspect
import weakref
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba.core import cgutils, errors, imputils, types, typing
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox
from numba.np.numpy_support import as_dtype

from rabbet._core import Kind
from rabbet.functions.body import values
from rabbet.functions.body.pipeline import IrLibrary
from rabbet.functions.body.rules import Emitter, NumbaType, Policy, Value, required
from rabbet.functions.definition import Definition, Overload
from rabbet.functions.machine import ir_text, loader, loops
from rabbet.functions.resolution import Given, choose, kind_of_dtype
from rabbet.functions.types import ValueType


class FunctionType(types.Callable, types.Dummy):  # type: ignore[misc]
    """One definition of one function. A call site passes it as the receiver, to tell lowering which."""

    def __init__(self, definition: Definition) -> None:
        self._definition = weakref.ref(definition)  # Numba keeps types in caches that never forget
        super().__init__(f"rabbet function {definition.declaration.name} at {id(definition):#x}")

    @property
    def key(self) -> object:
        return self._definition

    @property
    def definition(self) -> Definition:
        definition = self._definition()
        if definition is None:
            raise errors.TypingError(f"{self.name} has been redefined")
        return definition

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        declaration = self.definition.declaration
        frozen = inspect.signature(self.definition.snapshot.function)
        try:
            given = frozen.bind(*arguments, **dict(keywords)).arguments
            folded = tuple(
                types.unliteral(given[name]) if name in given else types.Omitted(parameter.default)
                for name, parameter in frozen.parameters.items()
            )
            result = _Call(self.definition, folded).result
        except TypeError as error:
            raise errors.TypingError(f"{declaration.name}(): {error}") from None
        return typing.signature(values.body_type(result), *folded, recvr=self).replace(pysig=frozen)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> object:
        return FunctionType


register_model(FunctionType)(models.OpaqueModel)


@unbox(FunctionType)  # type: ignore[untyped-decorator]
def _unbox(type_: FunctionType, value: Value, unboxing: Any) -> Any:
    return NativeValue(unboxing.context.get_dummy_value())


def _given(type_: NumbaType) -> Given:
    type_ = required(type_)
    if isinstance(type_, types.UnicodeType | types.Bytes | types.BaseNamedTuple):
        return {types.UnicodeType: Kind.text, types.Bytes: Kind.bytes}.get(type(type_), Kind.record), False
    if isinstance(type_, types.Array | types.List | types.ListType | types.UniTuple):
        return _given(type_.dtype)[0], True
    if isinstance(type_, types.Number | types.Boolean | types.NPDatetime | types.NPTimedelta):
        return kind_of_dtype(np.dtype(as_dtype(type_))), False
    return None, False


class _Call:
    """A call with these argument types. None for a parameter that is not optional gives None."""

    def __init__(self, definition: Definition, arguments: tuple[NumbaType, ...]) -> None:
        declaration, overloads = definition.declaration, definition.full_overloads
        self.overload = overloads[
            choose(declaration, tuple(map(_given, arguments))) if len(overloads) > 1 else 0
        ]
        parameters, result = self.overload.signature
        self.passed: list[ValueType] = [
            parameter.with_optional(
                parameter.optional or given == types.none or isinstance(given, types.Optional)
            )
            for given, parameter in zip(arguments, parameters, strict=True)
        ]
        self.converters = [
            values.converter(given, passed, f"argument '{name}' of {declaration.name}")
            for given, passed, name in zip(arguments, self.passed, declaration.parameter_names, strict=True)
        ]
        self.result = result.with_optional(result.optional or tuple(self.passed) != parameters)

    def emit(self, emitter: Emitter, given: list[Value]) -> Value:
        context, builder, signature = emitter.context, emitter.builder, self.overload.signature
        converted = [convert(emitter, value) for convert, value in zip(self.converters, given, strict=True)]
        arguments, is_complete = list(converted), cgutils.true_bit
        for index, (passed, parameter) in enumerate(zip(self.passed, signature.parameters, strict=True)):
            if passed != parameter:
                is_present, arguments[index] = values.is_present(
                    emitter, values.body_type(passed), converted[index]
                )
                is_complete = builder.and_(is_complete, is_present)

        def call() -> Value:
            value = loops.call_row(emitter, self.overload.artifact.row_name, signature, arguments)
            return context.cast(
                builder, value, values.body_type(signature.result), values.body_type(self.result)
            )

        def skip() -> Value:
            for passed, value in zip(self.passed, converted, strict=True):
                emitter.release(values.body_type(passed), value)
            return context.make_optional_none(builder, required(values.body_type(self.result)))

        return call() if is_complete is cgutils.true_bit else emitter.choose(is_complete, call, skip)


# Numba never unloads a caller, so what its code points to must stay.
_kept_for_callers: list[object] = []


def _library(overload: Overload, is_for_kernel: bool) -> Any:
    artifact = overload.artifact
    library = IrLibrary(overload.name)
    library.add_llvm_module(llvm.parse_bitcode(artifact.row_bitcode))
    library._reload_init.add(loader.publish_for_cached_caller)
    if not artifact.is_portable and not is_for_kernel:
        _kept_for_callers.append(artifact.borrowed)
        # Numba will not cache a caller that has such a global.
        marker = f"numba.dynamic.globals.{artifact.row_name}"
        keep = f'@llvm.used = appending global [1 x ptr] [ptr @{marker}], section "llvm.metadata"'
        library.add_llvm_module(ir_text.parse(f"@{marker} = weak global i8 0\n{keep}"))
    return library


@lower_builtin(FunctionType, FunctionType, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    function, *given = signature.args
    call = _Call(function.definition, tuple(given))
    context.add_linking_libs([_library(call.overload, isinstance(context.active_code_library, IrLibrary))])
    value = call.emit(Emitter(context, builder, Policy()), list(arguments[1:]))
    return imputils.impl_ret_new_ref(context, builder, signature.return_type, value)
