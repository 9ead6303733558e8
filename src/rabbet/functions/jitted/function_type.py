"""The Numba type of an `rb.udf` function."""

import inspect
import weakref
from typing import Any

from numba.core import errors, imputils, types, typing
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

from rabbet.functions.body import values
from rabbet.functions.body.rules import Value
from rabbet.functions.definition import Definition
from rabbet.functions.jitted.calls import Call
from rabbet.functions.jitted.marker import RabbetType


class FunctionType(RabbetType, types.Callable, types.Dummy):  # type: ignore[misc]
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
        except TypeError as error:
            raise errors.TypingError(f"{declaration.name}(): {error}") from None
        folded = tuple(
            types.unliteral(given[name]) if name in given else types.Omitted(parameter.default)
            for name, parameter in frozen.parameters.items()
        )
        result = values.body_type(Call(self.definition, folded).result)
        return typing.signature(result, *folded, recvr=self).replace(pysig=frozen)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> object:
        return FunctionType


register_model(FunctionType)(models.OpaqueModel)


@unbox(FunctionType)  # type: ignore[untyped-decorator]
def _unbox(type_: FunctionType, value: Value, unboxing: Any) -> Any:
    return NativeValue(unboxing.context.get_dummy_value())


@lower_builtin(FunctionType, FunctionType, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    function, *given = signature.args
    value = Call(function.definition, tuple(given)).emit(context, builder, arguments[1:])
    return imputils.impl_ret_new_ref(context, builder, signature.return_type, value)
