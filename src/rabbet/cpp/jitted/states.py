"""A C++ object as an aggregate's state."""

from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import AbstractTemplate, signature
from numba.extending import lower_builtin, typeof_impl

from rabbet.cpp import expressions
from rabbet.cpp.jitted import thunks
from rabbet.cpp.jitted.value_types import ObjectType
from rabbet.cpp.objects import CppClass
from rabbet.cpp.shapes import Shape
from rabbet.functions.body.rules import I64, Emitter, NumbaType, Policy, Value
from rabbet.functions.body.state import State, StateType
from rabbet.functions.snapshot import Fingerprinted
from rabbet.functions.types import ForeignType


class HeapState(ForeignType):
    """The one field of a state whose class has a destructor, pointers or a wide alignment."""

    def __init__(self, cls: CppClass) -> None:
        super().__init__()
        self._class, name = cls, cls._cpp_
        assert name.shape is not None
        self._making = name.library.thunk(name.calling(), [])
        self._copying = name.library.thunk(expressions.COPY, [name.shape])
        self.body_type = ObjectType(name.shape)
        self.prerequisites = (self._making.prerequisite, self._copying.prerequisite)

    def make(self, emitter: Emitter, source: Value = None) -> Value:
        emitter.call("rabbet_sweep_heap_in_the_end", ir.VoidType())
        given = [] if source is None else [source]
        thunk = self._making if source is None else self._copying
        return thunks.emit(emitter.context, emitter.builder, thunk, [self.body_type] * len(given), given)

    def __reduce__(self) -> tuple[Any, ...]:
        return HeapState, (self._class,)

    def __str__(self) -> str:
        return str(self.body_type)


@dataclass(frozen=True)
class object_in(Fingerprinted):
    """In a body, `object_in(cls, is_inline)(self)` is the C++ object that a state is or holds."""

    cls: CppClass
    is_inline: bool
    is_const: bool = False

    @property
    def shape(self) -> Shape:
        assert self.cls._cpp_.shape is not None
        return replace(self.cls._cpp_.shape, is_const=self.is_const)

    @property
    def _fingerprint_(self) -> object:
        return self.shape.type.library, self.shape.type.identity, self.shape.is_const, self.is_inline


@typeof_impl.register(object_in)  # type: ignore[untyped-decorator]
def _typeof(getter: object_in, context: Any) -> NumbaType:
    def generic(template: Any, arguments: Any, keywords: Any) -> Any:
        return signature(ObjectType(getter.shape), *arguments)

    return types.Function(type("ObjectIn", (AbstractTemplate,), {"key": object_in, "generic": generic}))


@lower_builtin(object_in, StateType)  # type: ignore[untyped-decorator]
def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    emitter, (type_,) = Emitter(context, builder, Policy()), signature.args
    state, made = State(emitter, type_, arguments[0]), context.make_helper(builder, signature.return_type)
    if type_.owns_memory:
        made.address = builder.extract_value(state.load("object"), 1)
    else:
        made.address = builder.gep(state.address, [I64(8)], inbounds=True)
    return made._getvalue()
