"""The class of an aggregate, checked: its fields, their initial values and its methods."""

import dataclasses
import dis
import inspect
import itertools
import typing
from annotationlib import Format
from types import FunctionType
from typing import Any

from rabbet._core import Kind
from rabbet.errors import CompileError
from rabbet.functions.types import UnsupportedType, ValueType, from_annotation

MAX_FIELDS = 256

_EXAMPLES = {
    "update": "def update(self, x: float) -> None",
    "combine": "def combine(self, other) -> None",
    "finalize": "def finalize(self) -> float",
}


@dataclasses.dataclass(frozen=True, eq=False)
class StateClass:
    fields: dict[str, ValueType]
    initial: dict[str, object]
    methods: dict[str, FunctionType]


def read_class(cls: type, name: str, names: dict[str, Any]) -> StateClass:
    """`names` are the local names where the class is decorated, for its string annotations."""
    try:
        hints = typing.get_type_hints(cls, localns=names | {cls.__name__: cls})
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise CompileError(f"{name}: a field has an annotation that cannot be read: {error}") from None
    if len(hints) > MAX_FIELDS:
        raise CompileError(f"{name}: a class has at most {MAX_FIELDS} fields. Use a list")
    members = {key: value for base in reversed(cls.__mro__[:-1]) for key, value in vars(base).items()}
    if "__post_init__" in members or ("__init__" in members and not dataclasses.is_dataclass(cls)):
        raise CompileError(
            f"{name}: an aggregate has no __init__. Give each field its initial value in the class, as in "
            "`n: int = 0`"
        )
    methods = _methods(name, {k: v for k, v in members.items() if k not in hints and not k.endswith("__")})
    for method_name, method in methods.items():
        for unknown in sorted(_attributes_of_self(method) - hints.keys() - methods.keys()):
            raise CompileError(
                f"{name}: {method_name} uses self.{unknown}, which is not a field. Declare it in the class, "
                f"as in `{unknown}: float = 0.0`"
            )
    fields = {key: _field_type(f"{name}: field '{key}'", hint, names) for key, hint in hints.items()}
    members |= getattr(cls, "__dataclass_fields__", {})
    initial = {
        key: _initial_value(f"{name}: field '{key}'", type_, members.get(key, dataclasses.MISSING))
        for key, type_ in fields.items()
    }
    return StateClass(fields, initial, methods)


def _methods(name: str, members: dict[str, Any]) -> dict[str, FunctionType]:
    for key, member in members.items():
        if isinstance(member, property | staticmethod | classmethod) or (
            callable(member) and not isinstance(member, FunctionType)
        ):
            raise CompileError(f"{name}: {key} must be a plain method, without a decorator")
        if not isinstance(member, FunctionType):
            shown = f"{key}: {type(member).__name__} = {member!r:.40}"
            raise CompileError(f"{name}: field '{key}' has no annotation. Add one, as in `{shown}`")
    for key, example in _EXAMPLES.items():
        if key not in members:
            raise CompileError(f"{name}: the method {key} is missing. Add `{example}`")
        # `other` may be annotated with the class, whose name is not bound yet.
        signature = inspect.signature(members[key], annotation_format=Format.FORWARDREF)
        count, wanted = len(signature.parameters), example.count(",") + 1
        if (
            count < wanted
            or (count > wanted and key != "update")
            or inspect.isgeneratorfunction(members[key])
        ):
            raise CompileError(f"{name}: the method {key} has a wrong signature. Write it as `{example}`")
    return members


def _attributes_of_self(method: FunctionType) -> set[str]:
    receiver = method.__code__.co_varnames[:1]
    instructions = (each for each in dis.get_instructions(method) if each.opname != "COPY")  # as in +=
    return {
        following.argval
        for current, following in itertools.pairwise(instructions)
        if ("LOAD_FAST" in current.opname or current.opname == "LOAD_DEREF")
        # One instruction may stand for two, and the second leaves the top of the stack.
        and (current.argval[1:] if isinstance(current.argval, tuple) else (current.argval,)) == receiver
        and following.opname.endswith("_ATTR")
    }


def _field_type(place: str, annotation: Any, names: dict[str, Any]) -> ValueType:
    try:
        return from_annotation(annotation, names).growing()
    except UnsupportedType as error:
        raise CompileError(f"{place} {error}") from None


def _initial_value(place: str, type_: ValueType, given: object) -> object:
    if isinstance(given, dataclasses.Field):
        given = given.default if given.default_factory is dataclasses.MISSING else given.default_factory()
    if given is not dataclasses.MISSING:
        return given
    if type_.optional:
        return None
    if type_.kind is Kind.list:
        return []
    raise CompileError(f"{place} has no initial value. Give it one, as in `n: int = 0`")
