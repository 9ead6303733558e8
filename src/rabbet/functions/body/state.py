"""`self` in an aggregate's methods: the address of a state, whose fields lie there as a body's values."""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, lower_setattr_generic, models, register_model

from rabbet._core import Kind
from rabbet.functions.body import copies, values
from rabbet.functions.body.rules import I64, POINTER, Emitter, NumbaType, Policy, Value
from rabbet.functions.types import ForeignType, ValueType


@dataclass(frozen=True, eq=False)
class Members:
    """What a class has. `methods` are dispatchers."""

    name: str
    fields: Mapping[str, ValueType]
    initial: Mapping[str, object]
    methods: Mapping[str, Any]
    identity: str = field(default_factory=lambda: uuid.uuid4().hex)


class StateType(types.Type):  # type: ignore[misc]
    def __init__(self, members: Members, is_read_only: bool = False) -> None:
        self.members, self.is_read_only = members, is_read_only
        super().__init__(members.name)

    @property
    def key(self) -> object:
        return self.members.identity, self.is_read_only

    @property
    def mangling_args(self) -> tuple[str, object]:
        return "state", self.key

    @property
    def owns_memory(self) -> bool:
        return not all(each.is_fixed_width for each in self.members.fields.values())

    @property
    def may_hold_views(self) -> bool:
        """Whether a field could point into an argument's column. Lists are copied as they are stored."""
        return any(map(_has_text, self.members.fields.values()))

    def layout(self, context: Any) -> Any:
        """It starts with cpp/kernel/aggregate.hpp's State."""
        fields = (context.get_data_type(values.body_type(each)) for each in self.members.fields.values())
        return ir.LiteralStructType([I64, *fields])

    def setter(self, name: str, source: NumbaType) -> values.Converter:
        if name not in self.members.fields:
            raise errors.TypingError(f"{self.members.name} has no field '{name}'")
        if self.is_read_only:
            raise errors.TypingError(f"combine may change only self, but sets '{name}' of the other state")
        return values.converter(source, self.members.fields[name], f"field '{name}'")


def _has_text(type_: ValueType) -> bool:
    return type_.kind in (Kind.text, Kind.bytes) or any(map(_has_text, type_.children))


class State:
    """A state in generated code. Without an address, a new one on the stack."""

    def __init__(self, emitter: Emitter, type_: StateType, address: Value = None) -> None:
        self.emitter, self._builder, self._members = emitter, emitter.builder, type_.members
        layout = type_.layout(emitter.context)
        address = cgutils.alloca_once(self._builder, layout) if address is None else address
        self.address = self._builder.bitcast(address, POINTER)
        self._struct = self._builder.bitcast(address, layout.as_pointer())

    def _place(self, name: str) -> tuple[NumbaType, Value]:
        position = 1 + list(self._members.fields).index(name)
        address = cgutils.gep_inbounds(self._builder, self._struct, 0, position)
        return values.body_type(self._members.fields[name]), address

    def load(self, name: str) -> Value:
        """Borrowed."""
        return self.emitter.context.unpack_value(self._builder, *self._place(name))

    def store(self, name: str, value: Value) -> None:
        """Takes over the value, and forgets what was there."""
        type_, address = self._place(name)
        self.emitter.context.pack_value(self._builder, type_, value, address)

    def is_blank(self) -> Value:
        return cgutils.is_null(self._builder, self._builder.load(self._owner))

    def set_owner(self, owner: Value) -> None:
        self._builder.store(owner, self._owner)

    @property
    def _owner(self) -> Value:
        return cgutils.gep_inbounds(self._builder, self._struct, 0, 0)

    def initialize(self) -> None:
        for name, type_ in self._members.fields.items():
            if isinstance(type_, ForeignType):
                self.store(name, type_.make(self.emitter))
                continue
            given = types.Omitted(self._members.initial[name])
            self.store(name, values.converter(given, type_, f"field '{name}'")(self.emitter, None))

    def copy_from(self, source: State) -> None:
        for name, type_ in self._members.fields.items():
            self.store(name, copies.deep_copy(self.emitter, type_, source.load(name)))

    def assign(self, source: State) -> None:
        """Byte for byte."""
        if source is not self:
            self._builder.store(self._builder.load(source._struct), self._struct)

    def holding(self) -> Emitter:
        """An emitter whose failures release the fields."""
        emitter = self.emitter
        for name, type_ in self._members.fields.items():
            emitter = emitter.holding(values.body_type(type_), self.load(name))
        return emitter

    def release(self) -> None:
        for name, type_ in self._members.fields.items():
            self.emitter.release(values.body_type(type_), self.load(name))

    def parts(self) -> list[Value]:
        """The address of each number that the fields consist of."""
        return [part for name in self._members.fields for part in self._numbers_at(self._place(name)[1])]

    def _numbers_at(self, address: Value) -> Iterator[Value]:
        if not isinstance(address.type.pointee, ir.Aggregate):
            yield address
            return
        for index in range(len(address.type.pointee)):
            yield from self._numbers_at(cgutils.gep_inbounds(self._builder, address, 0, index))


class _MethodType(types.BoundFunction):  # type: ignore[misc]
    """Its template's key is the method's dispatcher."""

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return (
            types.Dispatcher(self.typing_key)
            .get_call_type(context, (self.this, *arguments), keywords)
            .as_method()
        )

    def get_impl_key(self, signature: Any) -> object:
        return types.Dispatcher(self.typing_key).get_impl_key(signature)


register_model(StateType)(models.OpaqueModel)
register_model(_MethodType)(models.OpaqueModel)


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = StateType

    def generic_resolve(self, state: StateType, name: str) -> NumbaType:
        members = state.members
        if name in members.methods:
            return _MethodType(
                type("Template", (AbstractTemplate,), {"key": staticmethod(members.methods[name])}), state
            )
        if name not in members.fields:
            raise errors.TypingError(f"{members.name} has no field '{name}'")
        return values.body_type(members.fields[name])


@lower_getattr_generic(StateType)  # type: ignore[untyped-decorator]
def _get_field(context: Any, builder: Any, type_: StateType, address: Value, name: str) -> Value:
    emitter = Emitter(context, builder, Policy())
    return emitter.retain(
        values.body_type(type_.members.fields[name]), State(emitter, type_, address).load(name)
    )


@lower_setattr_generic(StateType)  # type: ignore[untyped-decorator]
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    emitter, (type_, source) = Emitter(context, builder, Policy()), signature.args
    state = State(emitter, type_, arguments[0])
    value, old = type_.setter(name, source)(emitter, arguments[1]), state.load(name)
    state.store(name, value)
    emitter.release(values.body_type(type_.members.fields[name]), old)
