"""What the decorator is told: the function, its types and its options, checked."""

import inspect
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

from rabbet.errors import CompileError
from rabbet.functions.types import UnsupportedType, ValueType, from_annotation

MAX_PARAMETERS = 256
MAX_NAME_LENGTH = 1000


class Signature(NamedTuple):
    parameters: tuple[ValueType, ...]
    result: ValueType


@dataclass(frozen=True)
class Declaration:
    function: FunctionType
    name: str
    python_signature: inspect.Signature
    signatures: tuple[Signature, ...]
    volatile: bool
    exact_math: bool
    wrapping: bool

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(self.python_signature.parameters)

    @property
    def defaults(self) -> tuple[Any, ...]:
        return self.function.__defaults__ or ()


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a function's name must be a str, not {type(name).__name__}")
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise ValueError(
            f"a function's name must be 1 to {MAX_NAME_LENGTH} printable characters: {name!r:.80}"
        )
    return name


def declare(
    function: Any, name: str | None, signatures: Any, names: dict[str, Any], **options: bool
) -> Declaration:
    """`names` are the local names where the function is decorated, for its string annotations."""
    function = getattr(function, "py_func", function)  # under @njit
    if not isinstance(function, FunctionType):
        raise CompileError(f"rb.udf takes a Python function, not {function!r:.80}. Options go by keyword")
    name = checked_name(function.__name__ if name is None else name)
    if function.__code__.co_flags & (
        inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
    ):
        raise CompileError(f"{name}: a scalar function must return one value, without yield or async")
    python_signature = inspect.signature(function, follow_wrapped=False)
    parameters = python_signature.parameters
    if len(parameters) > MAX_PARAMETERS:
        raise CompileError(f"{name}: a function takes at most {MAX_PARAMETERS} parameters. Pass a list")
    for parameter in parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            raise CompileError(
                f"{name}: parameter '{parameter.name}' is {parameter.kind.description}, but SQL passes a "
                "fixed number of arguments by position. Use plain parameters, or a list"
            )

    places = [*(f"parameter '{parameter}'" for parameter in parameters), "the result"]
    if signatures is None:
        rows = [_annotations(function, name, [*parameters, "return"], places)]
    else:
        rows = _listed(signatures, name, len(parameters))
    checked = []
    for row in rows:
        *inputs, result = (
            _value_type(function, annotation, names, f"{name}: {place}")
            for annotation, place in zip(row, places, strict=True)
        )
        checked.append(Signature(tuple(inputs), result))
    if len({tuple(p.sql.lower() for p in each.parameters) for each in checked}) < len(checked):
        raise CompileError(f"{name}: two signatures take the same SQL types. Remove one")
    return Declaration(function, name, python_signature, tuple(checked), **options)


def _annotations(function: FunctionType, name: str, keys: list[str], places: list[str]) -> list[Any]:
    for key, place in zip(keys, places, strict=True):
        if key not in function.__annotations__:
            example = "-> float" if key == "return" else f"{key}: float"
            raise CompileError(
                f"{name}: {place} has no annotation. Add one, as in `{example}`, or pass signatures="
            )
    return [function.__annotations__[key] for key in keys]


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


def _value_type(function: FunctionType, annotation: Any, names: dict[str, Any], place: str) -> ValueType:
    holder = SimpleNamespace(__annotations__={"it": annotation})
    try:
        resolved = typing.get_type_hints(holder, function.__globals__, names)["it"]
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise CompileError(f"{place} has an annotation that cannot be read: {error}") from None
    try:
        return from_annotation(resolved, names)
    except UnsupportedType as error:
        raise CompileError(f"{place} {error}") from None
