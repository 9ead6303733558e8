"""What a decorator is told: the function or class, its types and its options, checked."""

import inspect
import typing
from annotationlib import Format, get_annotations
from collections import abc
from collections.abc import Sequence
from dataclasses import dataclass
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

from rabbet._core import Form, Kind
from rabbet.errors import CompileError
from rabbet.functions.state_class import StateClass, read_class
from rabbet.functions.types import UnsupportedType, ValueType, aliased, from_annotation, is_alias

MAX_PARAMETERS = 256
MAX_NAME_LENGTH = 1000


class Signature(NamedTuple):
    parameters: tuple[ValueType, ...]
    result: ValueType


class Options(NamedTuple):
    volatile: bool = False
    exact_math: bool = False
    wrapping: bool = False
    commutative: bool = False


@dataclass(frozen=True)
class Declaration:
    """The signatures are those that SQL sees: an aggregate's parameters are one row's values."""

    form: Form
    original: Any  # what was decorated
    function: FunctionType  # that, or a class's update
    name: str
    python_signature: inspect.Signature
    signatures: tuple[Signature, ...]
    options: Options
    state: StateClass | None = None

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(self.python_signature.parameters)

    @property
    def defaults(self) -> tuple[Any, ...]:
        return self.function.__defaults__ or ()


def is_cpp(thing: object) -> bool:
    """Whether it is from `rb.cpp`."""
    return hasattr(thing, "_cpp_")


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a function's name must be a str, not {type(name).__name__}")
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise ValueError(
            f"a function's name must be 1 to {MAX_NAME_LENGTH} printable characters: {name!r:.80}"
        )
    return name


# In these three, `names` are the local names where the decorator is used, for string annotations.


def declare_function(
    function: Any, name: str | None, signatures: Any, names: dict[str, Any], options: Options
) -> Declaration:
    function, name = _named_function("rb.udf", function, name)
    if inspect.isgeneratorfunction(function):
        raise CompileError(
            f"{name}: a scalar function must return one value. For yield, use @rb.table_function"
        )
    reader = _Reader(function, name, names)
    if signatures is None:
        checked = [Signature(reader.parameters(), reader.result())]
    else:
        checked = list(map(reader.listed, _listed(signatures, name, len(reader.signature.parameters))))
    if len({tuple(p.sql.lower() for p in each.parameters) for each in checked}) < len(checked):
        raise CompileError(f"{name}: two signatures take the same SQL types. Remove one")
    return Declaration(Form.scalar, function, function, name, reader.signature, tuple(checked), options)


def declare_aggregate(source: Any, name: str | None, names: dict[str, Any], options: Options) -> Declaration:
    if isinstance(source, type):
        name = checked_name(source.__name__ if name is None else name)
        state = read_class(source, name, names)
        update, finalize = (
            _Reader(state.methods[each], f"{name}.{each}", names, has_self=True)
            for each in ("update", "finalize")
        )
        if len(update.function.__defaults__ or ()) >= len(update.signature.parameters):
            raise CompileError(f"{name}.update: SQL needs at least one argument. Remove the first default")
        signature = Signature(update.parameters(), finalize.result())
        return Declaration(
            Form.aggregate, source, update.function, name, update.signature, (signature,), options, state
        )

    function, name = _named_function("rb.aggregate", source, name)
    reader = _Reader(function, name, names)
    columns = reader.parameters()
    are_columns = all(each.kind is Kind.list and not each.optional for each in columns)
    if not columns or not are_columns or function.__defaults__ or inspect.isgeneratorfunction(function):
        raise CompileError(
            f"{name}: each parameter of an aggregate function is a whole column, and it returns one value. "
            f"Write it as `def {function.__name__}(x: list[float]) -> float`, or as a class"
        )
    signature = Signature(tuple(each.children[0] for each in columns), reader.result())
    return Declaration(Form.collector, function, function, name, reader.signature, (signature,), options)


def declare_table_function(
    generator: Any, name: str | None, names: dict[str, Any], options: Options
) -> Declaration:
    function, name = _named_function("rb.table_function", generator, name)
    if not inspect.isgeneratorfunction(function):
        raise CompileError(f"{name}: a table function must be a generator. Use yield for each row")
    reader = _Reader(function, name, names)
    signature = Signature(reader.parameters(), reader.yielded())
    return Declaration(Form.table, function, function, name, reader.signature, (signature,), options)


def _named_function(decorator: str, function: Any, name: str | None) -> tuple[FunctionType, str]:
    function = getattr(function, "py_func", function)  # under @njit
    if not isinstance(function, FunctionType):
        raise CompileError(
            f"{decorator} takes a Python function, not {function!r:.80}. Options go by keyword"
        )
    return function, checked_name(function.__name__ if name is None else name)


class _Reader:
    """Checks a function's parameters, and reads its annotations. `name` starts the errors."""

    def __init__(
        self, function: FunctionType, name: str, names: dict[str, Any], has_self: bool = False
    ) -> None:
        self.function, self._name, self._names = function, name, names
        if function.__code__.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            raise CompileError(f"{name}: an async function cannot be compiled. Remove async")
        self._annotations = get_annotations(function, format=Format.FORWARDREF)
        signature = inspect.signature(function, follow_wrapped=False, annotation_format=Format.FORWARDREF)
        parameters = list(signature.parameters.values())[has_self:]
        if len(parameters) > MAX_PARAMETERS:
            raise CompileError(f"{name}: a function takes at most {MAX_PARAMETERS} parameters. Pass a list")
        for parameter in parameters:
            if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                raise CompileError(
                    f"{name}: parameter '{parameter.name}' is {parameter.kind.description}, but SQL passes a "
                    "fixed number of arguments by position. Use plain parameters, or a list"
                )
        self.signature = signature.replace(parameters=parameters)

    def parameters(self) -> tuple[ValueType, ...]:
        return tuple(
            self._type(key, self._annotation(key, f"{key}: float")) for key in self.signature.parameters
        )

    def result(self) -> ValueType:
        return self._type("return", self._annotation("return", "-> float"))

    def yielded(self) -> ValueType:
        annotation = self._resolved("return", self._annotation("return", "-> Iterator[float]"))
        if typing.get_origin(annotation) not in (
            abc.Iterator,
            abc.Iterable,
            abc.Generator,
        ) or not typing.get_args(annotation):
            raise CompileError(
                f"{self._place('return')} must be annotated as Iterator[T], where T is a NamedTuple class "
                "or the type of a single column"
            )
        return self._type("return", typing.get_args(annotation)[0])

    def listed(self, annotations: list[Any]) -> Signature:
        *parameters, result = map(
            self._type, [*self.signature.parameters, "return"], annotations, strict=True
        )
        return Signature(tuple(parameters), result)

    def _place(self, key: str) -> str:
        return f"{self._name}: " + ("the result" if key == "return" else f"parameter '{key}'")

    def _annotation(self, key: str, example: str) -> Any:
        if key not in self._annotations:
            raise CompileError(f"{self._place(key)} has no annotation. Add one, as in `{example}`")
        return self._annotations[key]

    def _resolved(self, key: str, annotation: Any) -> Any:
        holder = SimpleNamespace(__annotations__={"it": annotation})
        try:
            found = typing.get_type_hints(holder, self.function.__globals__, self._names)["it"]
            return aliased(found) if is_alias(found) else found
        except UnsupportedType as error:
            raise CompileError(f"{self._place(key)} {error}") from None
        except (NameError, AttributeError, SyntaxError, TypeError) as error:
            raise CompileError(f"{self._place(key)} has an annotation that cannot be read: {error}") from None

    def _type(self, key: str, annotation: Any) -> ValueType:
        try:
            return from_annotation(self._resolved(key, annotation), self._names)
        except UnsupportedType as error:
            raise CompileError(f"{self._place(key)} {error}") from None


def _listed(signatures: Any, name: str, arity: int) -> list[list[Any]]:
    def is_sequence(value: Any, length: int) -> bool:
        return isinstance(value, Sequence) and not isinstance(value, str) and len(value) == length

    if (
        not isinstance(signatures, Sequence)
        or not signatures
        or not all(is_sequence(each, 2) and is_sequence(each[0], arity) for each in signatures)
    ):
        example = ((float,) * arity, float)
        shown = repr([example]).replace("<class 'float'>", "float")
        raise CompileError(
            f"{name}: signatures must list (parameter types, result type) pairs, as in {shown}"
        )
    return [[*parameters, result] for parameters, result in signatures]
