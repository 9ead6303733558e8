"""Types and lowers a call of a C function in `@njit` and `@cfunc` code. It becomes a plain C call."""

import functools
from typing import Any

from numba.core import cgutils, errors, types, typing
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

from rabbet.capi import abi, keywords
from rabbet.capi.abi import Value
from rabbet.capi.symbols import Requirement, llvm_name
from rabbet.capi.table import PROTOTYPES, Layout, Prototype

NumbaType = Any
_POINTERS = (types.RawPointer, types.CPointer, types.ArrayCTypes)


def _scalar_type(scalar: str) -> NumbaType:
    return types.int8 if scalar == "bool" else getattr(types, scalar)


@functools.cache
def numba_type(layout: Layout) -> NumbaType:
    fields = [_scalar_type(scalar) for scalar in layout.scalars]
    if layout.is_tuple:
        return types.Tuple(fields)
    return fields[0] if fields else types.void


def signature(prototype: Prototype) -> Any:
    return typing.signature(numba_type(prototype.shape.result), *map(numba_type, prototype.shape.parameters))


def _fits_scalar(given: NumbaType, scalar: str) -> bool:
    if isinstance(given, types.Optional):
        given = given.type
    if isinstance(given, _POINTERS):
        return scalar == "intp"
    return isinstance(given, types.Integer | types.Float | types.Boolean | types.IntEnumMember)


def _fits(given: NumbaType, layout: Layout) -> bool:
    if not layout.is_tuple:
        return _fits_scalar(given, layout.scalars[0])
    is_tuple_of_its_size = isinstance(given, types.BaseTuple) and len(given) == len(layout.scalars)
    return is_tuple_of_its_size and all(map(_fits_scalar, given, layout.scalars, strict=True))


class BindingType(types.Callable, types.Dummy):  # type: ignore[misc]
    """One C function. A call site passes it as the receiver, to tell lowering which."""

    def __init__(self, function_name: str) -> None:
        self.function_name = function_name
        super().__init__(f"rabbet.capi.{function_name}")

    @property
    def prototype(self) -> Prototype:
        return PROTOTYPES[self.function_name]

    def get_call_type(self, context: Any, arguments: Any, named: Any) -> Any:
        prototype = self.prototype
        Requirement(self.function_name)()
        try:
            given = [types.unliteral(each) for each in keywords.in_order(prototype, arguments, dict(named))]
        except TypeError as error:
            raise errors.TypingError(str(error)) from None
        for name, layout, type_ in zip(prototype.parameters, prototype.shape.parameters, given, strict=True):
            if not _fits(type_, layout):
                wanted = "an address" if layout.scalars == ("intp",) else numba_type(layout)
                raise errors.TypingError(f"{self.function_name}: {name} must be {wanted}, not {type_}")
        call = typing.signature(numba_type(prototype.shape.result), *given, recvr=self)
        return call.replace(pysig=keywords.python_signature(prototype, dict(named)))

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [signature(self.prototype)], False

    def get_impl_key(self, signature: Any) -> object:
        return BindingType


register_model(BindingType)(models.OpaqueModel)


@unbox(BindingType)  # type: ignore[untyped-decorator]
def _unbox(type_: BindingType, value: Value, unboxing: Any) -> Any:
    return NativeValue(unboxing.context.get_dummy_value())


def _scalar(context: Any, builder: Any, value: Value, given: NumbaType, scalar: str) -> Value:
    if isinstance(given, types.Optional):
        value, given = context.cast(builder, value, given, given.type), given.type
    if isinstance(given, types.ArrayCTypes):
        value = context.cast(builder, value, given, types.voidptr)
    if isinstance(given, _POINTERS):
        return builder.ptrtoint(value, abi.WORD)
    return context.cast(builder, value, given, _scalar_type(scalar))


def _scalars(context: Any, builder: Any, value: Value, given: NumbaType, layout: Layout) -> list[Value]:
    values, field_types = (
        (cgutils.unpack_tuple(builder, value), given) if layout.is_tuple else ([value], [given])
    )
    fields = zip(values, field_types, layout.scalars, strict=True)
    return [_scalar(context, builder, *field) for field in fields]


@lower_builtin(BindingType, BindingType, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _lower_call(context: Any, builder: Any, call_signature: Any, values: Any) -> Value:
    binding, *given = call_signature.args
    shape = binding.prototype.shape
    Requirement(binding.function_name).add_to(context.active_code_library)

    call = abi.Call(shape, builder.module.triple)
    arguments = [
        _scalars(context, builder, *argument)
        for argument in zip(values[1:], given, shape.parameters, strict=True)
    ]
    results = call.emit(builder, call.declare(builder.module, llvm_name(binding.prototype)), arguments)
    if shape.result.is_tuple:
        return context.make_tuple(builder, call_signature.return_type, results)
    return results[0] if results else context.get_dummy_value()
