"""Lets compiled code spell the types of columns: `float | None`, `list[int]`, `(datetime.date, bytes)`.

Each of these is an error in plain Numba, so no code that compiled before changes its meaning.
"""

import datetime
import operator
import types as python_types
import typing
from typing import Any

from numba.core import errors, types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.core.typing.typeof import typeof_impl
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox
from numba.np.numpy_support import as_dtype

from rabbet.functions.body.rules import NumbaType, Value
from rabbet.functions.types import PYTHON_KINDS
from rabbet.sql.rows import row_type


class AnnotationType(types.Dummy):  # type: ignore[misc]
    """A type, or a tuple of types, that is known when the code compiles."""

    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation
        super().__init__(f"annotation {annotation}")

    @property
    def key(self) -> object:
        return self.annotation


register_model(AnnotationType)(models.OpaqueModel)
unbox(AnnotationType)(lambda type_, value, unboxing: NativeValue(unboxing.context.get_dummy_value()))


def annotation_of(type_: NumbaType) -> Any:
    """The Python object that has this type, if that is a type or a tuple of them. Raises TypingError."""
    if isinstance(type_, types.BaseAnonymousTuple):
        return tuple(map(annotation_of, type_))
    found = _single(type_)
    if found is None:
        raise errors.TypingError(f"expected a type, a tuple of types or a NamedTuple class, not {type_}")
    return found


def _single(type_: NumbaType) -> Any:
    if isinstance(type_, AnnotationType):
        return type_.annotation
    if isinstance(type_, types.NamedTupleClass):
        return type_.instance_class
    if isinstance(type_, types.NumberClass):
        return as_dtype(type_.instance_type).type
    if isinstance(type_, types.Function) and any(type_.typing_key is each for each in PYTHON_KINDS):
        return type_.typing_key
    return None


def _typeof_annotation(value: Any, context: Any) -> NumbaType:
    try:
        row_type(value)
    except TypeError:
        return None
    return AnnotationType(value)


def _register_constants() -> None:
    for class_ in (python_types.UnionType, python_types.GenericAlias, typing.TypeAliasType):
        typeof_impl.register(class_)(_typeof_annotation)

    typeof_tuple = typeof_impl.dispatch(tuple)

    @typeof_impl.register(tuple)  # type: ignore[untyped-decorator]
    def _(value: Any, context: Any) -> NumbaType:
        found = typeof_tuple(value, context)
        return _typeof_annotation(value, context) if found is None else found

    # As functions that take no call, which others remain free to overload.
    for unknown in (bytes, datetime.date, datetime.datetime, datetime.timedelta):
        infer_global(unknown)(type("Template", (AbstractTemplate,), {"generic": lambda *_: None}))


_register_constants()


@infer_global(operator.or_)
class _Optional(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        if len(arguments) != 2 or types.none not in arguments:
            return None
        inner = _single(arguments[1 - arguments.index(types.none)])
        if inner is None or isinstance(inner, tuple):
            return None
        return signature(AnnotationType(inner | None), *arguments)


@infer_global(operator.getitem)
class _List(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        owner, item = arguments
        if not isinstance(owner, types.Function) or owner.typing_key is not list or _single(item) is None:
            return None
        return signature(AnnotationType(python_types.GenericAlias(list, _single(item))), *arguments)


def _lower_annotation(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    return context.get_dummy_value()


for _kind in (AnnotationType, types.NamedTupleClass, types.NumberClass, types.Function):
    lower_builtin(operator.or_, _kind, types.NoneType)(_lower_annotation)
    lower_builtin(operator.or_, types.NoneType, _kind)(_lower_annotation)
    lower_builtin(operator.getitem, types.Function, _kind)(_lower_annotation)
