"""A Python class for each C++ class and enumeration."""

import copy
import copyreg
import functools
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numba.extending import typeof_impl

from rabbet import _core
from rabbet.cpp import calls, entities, expressions, names
from rabbet.cpp.expressions import Expression
from rabbet.cpp.library import Library
from rabbet.cpp.names import Name, Role
from rabbet.cpp.shapes import CppType, Kind, Shape
from rabbet.errors import CppCompileError
from rabbet.functions.snapshot import Fingerprinted

_classes: dict[CppType, CppClass] = {}
_constructors: dict[CppClass, _core.CppOperation] = {}


class CppClass(Fingerprinted, type):
    """Its attributes are the static members, whatever the class's own dictionary holds for the objects."""

    _cpp_: Name

    _numba_type_ = entities.Entity._numba_type_
    _fingerprint_ = entities.Entity._fingerprint_

    __call__ = property(_constructors.get)  # runs no Python code

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> CppClass:
        if "_cpp_" not in members:
            raise TypeError(
                f"{name}: a Python class cannot derive from a C++ class. Derive in the C++ source"
            )
        return super().__new__(cls, name, bases, members)

    def __getattribute__(cls, name: str) -> Any:
        if name == "mro" or (name.startswith("_") and name.endswith("_")):
            return super().__getattribute__(name)
        found = names.member(cls._cpp_, name)
        if found.role is not Role.value:
            return entities.entity(found)
        try:
            return entities.reader(found)()
        except CppCompileError as error:
            if "non-static data member" not in error.details:
                raise
            raise AttributeError(f"{found.shown} belongs to an object, not to the class") from None

    def __setattr__(cls, name: str, value: Any) -> None:
        entities.assign(cls._cpp_, name, value)

    def __dir__(cls) -> list[str]:
        return names.public(cls._cpp_)

    def __repr__(cls) -> str:
        return f"<C++ class {cls._cpp_.shown}>"

    def __instancecheck__(cls, value: Any) -> bool:
        return cls.__subclasscheck__(type(value))

    def __subclasscheck__(cls, other: type) -> bool:
        return super().__subclasscheck__(other) or (isinstance(other, CppClass) and _is_base(cls, other))


copyreg.pickle(CppClass, lambda cls: entities.reduced(cls._cpp_))


class _Manual:
    """A class's `__doc__`, which takes a run of Clang."""

    def __get__(self, instance: object, cls: CppClass) -> str:
        return entities.manual(cls._cpp_)


@functools.cache
def _is_base(base: CppClass, derived: CppClass) -> bool:
    first, second = base._cpp_, _pointee(derived._cpp_)
    if first.library_identity != second.library_identity:
        return False
    text = f"std::is_convertible_v<{second.text}*, {first.text}*>"
    question = Expression(text, (text,), tuple(dict.fromkeys([*first.declarations, *second.declarations])))
    return bool(calls.operation(first.library, question)())


def _pointee(name: Name) -> Name:
    assert name.shape is not None
    return names.of_type(name.shape.pointee or name.shape)


class Instance(_core.CppInstance):
    """A C++ object. It is destroyed when nothing refers to it any more."""

    __slots__ = ()
    __array_priority__ = 100  # a NumPy scalar leaves its operators to this
    _cpp_: Name
    _numba_types_: _NumbaTypes

    @property
    def _numba_type_(self) -> Any:
        return self._numba_types_[self._is_const_]

    def __dir__(self) -> list[str]:
        listed = names.attributes(_known(type(self)))
        return [name for name in names.public(_pointee(self._cpp_)) if name in listed]

    def __repr__(self) -> str:
        return f"<C++ {'const ' * self._is_const_}{self._cpp_.shown} at {self._address_:#x}>"

    def __str__(self) -> str:
        text: str | None = _operation(self._cpp_.library, expressions.SHOWN)(self)
        return repr(self) if text is None else text

    def __hash__(self) -> int:
        number = _operation(self._cpp_.library, expressions.HASH)(self)
        if number is None:
            raise TypeError(f"{self._cpp_.shown} has operator== but no std::hash")
        return hash(number)

    def __iter__(self) -> Iterator[Any]:
        library = self._cpp_.library
        cursor = _operation(library, expressions.CURSOR)(self)
        return _items(cursor, _operation(library, expressions.ADVANCE), _operation(library, expressions.ITEM))

    def __eq__(self, other: object) -> Any:
        try:
            return _operation(self._cpp_.library, expressions.binary("=="))(self, other)
        except TypeError:  # also where there is no operator
            is_same_class = isinstance(other, Instance) and type(other) is type(self)
            return self._address_ == other._address_ if is_same_class else NotImplemented  # type: ignore[attr-defined]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("a C++ object becomes an array only as a copy. Return a std::span for a view")
        return np.array(_operation(self._cpp_.library, expressions.TO_ARRAY)(self), dtype)

    def __reduce__(self) -> Any:
        raise TypeError(f"a C++ object cannot be pickled, and this is a {self._cpp_.shown}")


def _items(cursor: Instance, advance: Callable[..., bool], item: Callable[..., Any]) -> Iterator[Any]:
    while advance(cursor):
        yield item(cursor)


class Enumerator(Fingerprinted, int):
    """The value of a C++ enumeration."""

    __slots__ = ()
    _cpp_: Name
    _numba_types_: _NumbaTypes

    @property
    def _numba_type_(self) -> Any:
        return self._numba_types_[False]

    @property
    def _fingerprint_(self) -> object:
        return self._cpp_.library_identity, self._cpp_.text, int(self)

    def __repr__(self) -> str:
        return f"{self._cpp_.shown}({int(self)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (int(self),)


class _NumbaTypes(dict[bool, Any]):
    """Those of one class, by whether the value is constant. Numba asks at each call."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape

    def __missing__(self, is_const: bool) -> Any:
        from rabbet.cpp.jitted import numba_type

        return self.setdefault(is_const, numba_type(copy.replace(self._shape, is_const=is_const)))


# Numba has answers of its own for a class and for an int.
for _class in (CppClass, Enumerator):
    typeof_impl.register(_class)(lambda value, context: value._numba_type_)


def _known(cls: Any) -> CppType:
    known: CppType = cls._cpp_.shape.type
    return known


@functools.cache
def _operation(library: Library, expression: Expression) -> _core.CppOperation:
    return calls.operation(library, expression)


def _reflected(operation: _core.CppOperation) -> Callable[[Any, Any], Any]:
    return lambda right, left: operation(left, right)


def _in_place(operation: _core.CppOperation) -> Callable[[Any, Any], Any]:
    def apply(target: Any, operand: Any) -> Any:
        try:
            operation(target, operand)
        except CppCompileError:
            return NotImplemented
        return target

    return apply


def _operators(library: Library) -> dict[str, Any]:
    """Each class has operations of its own, so that a call has few thunks to choose from."""
    made = functools.partial(calls.operation, library)
    members: dict[str, Any] = {
        "__call__": made(expressions.CALL),
        "__getitem__": made(expressions.GET_ITEM),
        "__setitem__": made(expressions.SET_ITEM),
        "__len__": made(expressions.LENGTH),
        "__contains__": made(expressions.CONTAINS),
        "__bool__": made(expressions.TRUTH),
        "__copy__": made(expressions.COPY),
        **{f"__{type_.__name__}__": made(each) for type_, each in expressions.CONVERSIONS.items()},
    }
    for name, symbol in expressions.ARITHMETIC.items():
        members[f"__{name}__"] = made(expressions.binary(symbol))
        members[f"__r{name}__"] = _reflected(members[f"__{name}__"])
        members[f"__i{name}__"] = _in_place(made(expressions.in_place(symbol)))
    for name, symbol in expressions.COMPARISONS.items():
        members |= {} if name in ("eq", "ne") else {f"__{name}__": made(expressions.binary(symbol))}
    return members | {
        f"__{name}__": made(expressions.unary(symbol)) for name, symbol in expressions.UNARY.items()
    }


class _Method(functools.partial[Any]):
    """A method with its object. It still takes template arguments."""

    def __new__(cls, name: Name, operation: _core.CppOperation, instance: Instance) -> Self:
        made = super().__new__(cls, operation, instance)
        vars(made).update(_name=name, __name__=name.text, __doc__=name.manual)
        return made

    def __getitem__(self, arguments: Any) -> Any:
        return _method(names.instance(vars(self)["_name"], arguments)).__get__(*self.args)

    __iter__ = None  # or Python would count through the subscripts

    def __repr__(self) -> str:
        return f"<C++ method {vars(self)['_name'].shown}>"


@functools.cache
def _method(name: Name) -> Any:
    return _core.CppOperation(calls.resolver(name.library, name.calling()), functools.partial(_Method, name))


def _add_members(cls: CppClass) -> None:
    """At the first attribute, since that takes a run of Clang. Without the two hooks, calls are quicker."""
    for name, found in names.attributes(_known(cls)).items():
        if found.role is Role.function:
            member = _method(found)
        else:
            member = property(entities.reader(found), entities.writer(found), doc=found.manual)
        type.__setattr__(cls, name, member)
    for hook in {"__getattr__", "__setattr__"} & set(vars(cls)):
        type.__delattr__(cls, hook)


def _first_get(instance: Instance, name: str) -> Any:
    if name.startswith("_") and name.endswith("_"):
        raise AttributeError(name)
    _add_members(type(instance))  # type: ignore[arg-type]
    return getattr(instance, name)


def _first_set(instance: Instance, name: str, value: Any) -> None:
    _add_members(type(instance))  # type: ignore[arg-type]
    setattr(instance, name, value)


def python_class(shape: Shape) -> CppClass:
    known = shape.type
    if known not in _classes:
        name = names.of_type(shape)
        members = {"_cpp_": name, "_numba_types_": _NumbaTypes(shape), "__slots__": (), "__doc__": _Manual()}
        # cloudpickle asks copyreg only about a class that it finds in a module.
        place = f"{known.spelling}_{known.library}"
        members |= {"__module__": __name__, "__qualname__": place}
        if shape.kind is Kind.object:
            members |= _operators(name.library) | {"__getattr__": _first_get, "__setattr__": _first_set}
        base = Instance if shape.kind is Kind.object else Enumerator
        made = CppClass(known.name, (base,), members)
        _constructors[made] = calls.operation(name.library, name.calling())
        globals()[place] = _classes.setdefault(known, made)
    return _classes[known]
