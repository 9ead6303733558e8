"""Python's objects for the namespaces, functions and templates of C++."""

import functools
import typing
from typing import Any

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from rabbet import _core
from rabbet.cpp import calls, effects, names, shapes
from rabbet.cpp.library import Library, libraries
from rabbet.cpp.names import Name, Role
from rabbet.cpp.shapes import Kind, Shape
from rabbet.cpp.source import Source
from rabbet.functions.snapshot import Fingerprinted

effects.install()


class Entity(Fingerprinted):
    """Every other attribute is left to C++."""

    _cpp_: Name

    @property
    def _numba_type_(self) -> Any:
        from rabbet.cpp.jitted import NameType

        return NameType(self._cpp_)

    @property
    def _fingerprint_(self) -> object:
        return self._cpp_.library_identity, self._cpp_.text

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self._cpp_)

    def __repr__(self) -> str:
        return f"<C++ {self._cpp_.role} {self._cpp_.shown}>" if self._cpp_.shown else "<C++ library>"


class Namespace(Entity):
    def __init__(self, name: Name) -> None:
        vars(self)["_cpp_"] = name

    def __getattr__(self, name: str) -> Any:
        found = member(self._cpp_, name)
        if found.role is Role.value:
            return reader(found)()
        vars(self)[name] = made = entity(found)
        return made

    def __setattr__(self, name: str, value: Any) -> None:
        assign(self._cpp_, name, value)

    def __dir__(self) -> list[str]:
        return names.public(self._cpp_)

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        return manual(self._cpp_)


class Callable(Entity, _core.CppOperation):
    """A function with all its overloads, a template, or another name for a number's type."""

    def __new__(cls, name: Name) -> Callable:
        made = super().__new__(cls, calls.resolver(name.library, name.calling()))
        made._cpp_, made.__doc__ = name, name.manual
        return made

    def __get__(self, instance: object, owner: object = None) -> Callable:
        return self

    def __getitem__(self, arguments: Any) -> Any:
        found = names.instance(self._cpp_, arguments)
        return reader(found)() if found.role is Role.value else entity(found)

    __iter__ = None  # or Python would count through the subscripts

    def resolve(self, *argument_types: Any) -> Any:
        """The type of the result, for the overload that the compiler picks for arguments of these types.

        >>> import rabbet as rb
        >>> rb.cpp("auto add(auto a, auto b) { return a + b; }").add.resolve(float, int)
        <class 'float'>
        """
        given = list(map(shape_of_annotation, argument_types))
        return annotation(self._cpp_.library.thunk(self._cpp_.calling(), given).result)


def global_namespace(library: Library) -> Any:
    return entity(names.global_scope(library))


@functools.cache
def entity(name: Name) -> Any:
    from rabbet.cpp.objects import python_class

    if name.shape is not None and name.shape.cpp_type is not None:
        return python_class(name.shape)
    return Namespace(name) if name.role is Role.namespace else Callable(name)


def member(scope: Name, name: str) -> Name:
    """Python's tools probe for names such as `_repr_html_`, which must not start Clang."""
    if name.startswith("_") and name.endswith("_"):
        raise AttributeError(name)
    return names.member(scope, name)


@functools.cache
def reader(name: Name) -> _core.CppOperation:
    return calls.operation(name.library, name.reading())


@functools.cache
def writer(name: Name) -> _core.CppOperation:
    return calls.operation(name.library, name.writing())


def assign(scope: Name, name: str, value: Any) -> None:
    found = member(scope, name)
    if found.role is not Role.value:
        raise AttributeError(f"{found.shown} is a {found.role}, which cannot be assigned to")
    writer(found)(value)


def manual(scope: Name) -> str:
    listed = names.entries(scope)
    lines = [line for name in names.public(scope) for line in listed[name].lines]
    return "\n    ".join([f"The C++ {scope.role} {scope.shown or '::'} has:", *lines])


def shape_of_annotation(given: Any) -> Shape:
    """`np.typing.NDArray[T]` stands for an array."""
    name, origin, parts = getattr(given, "_cpp_", None), typing.get_origin(given), typing.get_args(given)
    if isinstance(name, Name) and name.shape is not None:
        return name.shape
    if origin is np.typing.NDArray:
        return shapes.array(parts[0], is_const=False)
    if origin in (list, tuple):
        return Shape(Kind[origin.__name__], tuple(map(shape_of_annotation, parts)))
    if given in (None, str, bytes):
        return {None: shapes.NOTHING, str: shapes.TEXT, bytes: shapes.BYTES}[given]
    if not isinstance(given, type | np.dtype):
        raise TypeError(
            f"expected a type, such as float, np.int32, list[str] or a C++ class, not {given!r:.80}"
        )
    return shapes.number(given)


def annotation(shape: Shape) -> Any:
    parts = tuple(map(annotation, shape.parts))
    if shape.cpp_type is not None:
        return entity(names.of_type(shape))
    if shape.kind is Kind.number:
        plain = {"bool": bool, "int64": int, "float64": float, "complex128": complex}
        return plain.get(shape.dtype, np.dtype(shape.dtype).type)
    if shape.kind is Kind.array:
        return np.typing.NDArray[np.dtype(shape.parts[0].dtype).type]  # type: ignore[misc]
    if shape.kind is Kind.optional:
        return parts[0] | None
    if shape.kind in (Kind.list, Kind.tuple):
        return typing.cast(Any, list if shape.kind is Kind.list else tuple)[parts]
    return str if shape.kind is Kind.text else None


def reduced(name: Name) -> tuple[Any, ...]:
    """Another process compiles the source again, once, for its own processor."""
    is_type = name.shape is not None
    place = name.role, name.shown, name.text, name.declarations, name.manual, is_type
    return _revived, (name.library.source, name.library_identity, *place)


_from_elsewhere: dict[tuple[Source, str], Library] = {}


def _revived(
    source: Source,
    identity: str,
    role: Role,
    shown: str,
    text: str,
    declarations: tuple[str, ...],
    manual: str,
    is_type: bool,
) -> Any:
    with global_compiler_lock:
        library = libraries.get(identity) or _from_elsewhere.get((source, identity))
        if library is None:
            library = _from_elsewhere[source, identity] = Library(source)
    name = Name(library.identity, role, shown, text, declarations, manual=manual)
    return entity(names.as_type(name) if is_type else name)
