"""Names and members in compiled code: attributes, template arguments and calls."""

from typing import Any

from numba.core import errors, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, signature
from numba.extending import (
    NativeValue,
    box,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.numpy_support import as_dtype

from rabbet.cpp import entities, expressions, names
from rabbet.cpp.effects import CppValued
from rabbet.cpp.jitted import thunks
from rabbet.cpp.jitted.value_types import (
    Holding,
    ObjectType,
    ReferenceModel,
    in_typing,
    numba_type,
    thunk_for,
)
from rabbet.cpp.library import Thunk
from rabbet.cpp.names import Name, Role
from rabbet.cpp.shapes import Shape
from rabbet.functions.body.rules import Emitter, NumbaType, Policy, Value, required
from rabbet.functions.jitted import RabbetType


class _Called(types.Callable):  # type: ignore[misc]
    """A call site passes it as the receiver, to tell lowering which."""

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        if keywords:
            raise errors.TypingError("C++ takes its arguments by position")
        plain = [each if isinstance(each, types.LiteralList) else types.unliteral(each) for each in arguments]
        return thunks.signature(_call(self, plain), plain, receiver=self)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> object:
        return _Called


class NameType(RabbetType, CppValued, _Called, types.Dummy):  # type: ignore[misc]
    """A namespace, a class, a function or a template."""

    is_portable = True

    def __init__(self, name: Name) -> None:
        self.cpp_name = name
        super().__init__(f"C++ {name.role} {name.shown}")

    @property
    def key(self) -> object:
        return self.cpp_name

    @property
    def mangling_args(self) -> tuple[str, object]:
        return "NameType", (self.cpp_name.library_identity, self.cpp_name.text)


class MethodType(Holding, _Called):
    """An object with one of its methods."""

    def __init__(self, shape: Shape, name: Name) -> None:
        self.cpp_name = name
        super().__init__(shape, f"C++ method {name.shown}")

    @property
    def key(self) -> object:
        return self.shape, self.cpp_name


register_model(NameType)(models.OpaqueModel)
register_model(MethodType)(ReferenceModel)
unbox(NameType)(lambda type_, value, unboxing: NativeValue(unboxing.context.get_dummy_value()))
box(NameType)(
    lambda type_, _, boxing: boxing.pyapi.unserialize(
        boxing.pyapi.serialize_object(entities.entity(type_.cpp_name))
    )
)

# An object can be called too.
types.Callable.register(ObjectType)
for _method in ("get_call_type", "get_call_signatures", "get_impl_key"):
    setattr(ObjectType, _method, getattr(_Called, _method))


def _object_of(owner: NumbaType) -> list[NumbaType]:
    """As the first argument, if there is one."""
    return [] if isinstance(owner, NameType) else [ObjectType(owner.shape)]


@in_typing
def _call(callee: NumbaType, arguments: list[NumbaType]) -> Thunk:
    if isinstance(callee, ObjectType):
        return thunk_for(callee.library, expressions.CALL, [callee, *arguments])
    return thunk_for(callee.cpp_name.library, callee.cpp_name.calling(), [*_object_of(callee), *arguments])


def _lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    callee, *given = signature.args
    passed = [*_object_of(callee), *given]
    return thunks.emit(
        context, builder, _call(callee, given), passed, arguments[len(arguments) - len(passed) :]
    )


lower_builtin(_Called, RabbetType, types.VarArg(types.Any))(_lower_call)


@in_typing
def find(owner: NumbaType, attribute: str) -> Name:
    if isinstance(owner, NameType):
        return names.member(owner.cpp_name, attribute)
    return names.attribute(owner.shape.type, attribute)


def reading(owner: NumbaType, name: Name) -> Thunk | None:
    """None unless it is a value."""
    return thunk_for(name.library, name.reading(), _object_of(owner)) if name.role is Role.value else None


def _type_of(owner: NumbaType, name: Name) -> NumbaType:
    if thunk := reading(owner, name):
        return numba_type(thunk.result)
    return NameType(name) if isinstance(owner, NameType) else MethodType(owner.shape, name)


def _value_of(context: Any, builder: Any, owner: NumbaType, value: Value, name: Name) -> Value:
    passed = _object_of(owner)
    if thunk := reading(owner, name):
        return thunks.emit(context, builder, thunk, passed, [value][: len(passed)])
    return Emitter(context, builder, Policy()).retain(owner, value)


def _resolve_attribute(template: Any, owner: NumbaType, attribute: str) -> NumbaType:
    return None if attribute.startswith("__") else _type_of(owner, find(owner, attribute))


def _lower_attribute(context: Any, builder: Any, owner: NumbaType, value: Value, attribute: str) -> Value:
    return _value_of(context, builder, owner, value, find(owner, attribute))


def assignment(target: NumbaType, attribute: str, value: NumbaType) -> Any:
    """The value keeps its type, for C++ to convert it."""
    owner = required(target)
    name = find(owner, attribute)
    if name.role is not Role.value:
        raise errors.TypingError(f"{name.shown} is a {name.role}, which cannot be assigned to")
    return thunks.signature(
        thunk_for(name.library, name.writing(), [*_object_of(owner), value]), [target, value]
    )


def _lower_assignment(context: Any, builder: Any, signature: Any, arguments: Any, attribute: str) -> None:
    owner, value = signature.args
    passed = [*_object_of(owner), value]
    thunks.emit(
        context, builder, assignment(owner, attribute, value).thunk, passed, arguments[-len(passed) :]
    )


for _owner in (NameType, ObjectType):
    infer_getattr(
        type("Attributes", (AttributeTemplate,), {"key": _owner, "generic_resolve": _resolve_attribute})
    )
    lower_getattr_generic(_owner)(_lower_attribute)
    lower_setattr_generic(_owner)(_lower_assignment)


def _template_argument(given: Any) -> Any:
    """A constant subscript comes as it is, and another as its type."""
    if isinstance(given, tuple | types.BaseTuple):
        return tuple(map(_template_argument, given))
    if isinstance(given, types.Literal | types.Omitted):
        return given.literal_value if isinstance(given, types.Literal) else given.value
    if isinstance(given, types.NumberClass):
        return as_dtype(given.instance_type)
    if isinstance(given, NameType | types.Function):
        return given.cpp_name if isinstance(given, NameType) else given.typing_key
    if isinstance(given, types.Type):
        raise errors.TypingError(f"a template's argument must be a constant, but this is some {given}")
    return given


def _instance(template: NumbaType, arguments: Any) -> Name:
    made: Name = in_typing(names.instance)(template.cpp_name, _template_argument(arguments))
    return made


def _resolve_instance(typing: Any, arguments: Any, keywords: Any) -> Any:
    template, given = arguments
    if isinstance(template, NameType | MethodType):
        return signature(_type_of(template, _instance(template, given)), *arguments)
    return None


def _lower_instance(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    template, given = signature.args
    return _value_of(context, builder, template, arguments[0], _instance(template, given))


for _key in (expressions.python_operator("getitem"), "static_getitem"):
    _members = {"key": _key, "generic": _resolve_instance, "prefer_literal": True}
    thunks.register(type("Instance", (AbstractTemplate,), _members))
    lower_builtin(_key, NameType, types.Any)(_lower_instance)
    lower_builtin(_key, MethodType, types.Any)(_lower_instance)
