"""Type inference for bodies: the rules first, then Numba."""

import functools
import inspect
import math
from typing import Any

import numpy as np
from numba.core import errors, types, typing
from numba.core.typing.templates import AbstractTemplate, Signature

from rabbet.functions.body import floats, growing, integers, median, text, times, tuples, values  # noqa: F401 (they register rules)
from rabbet.functions.body.rules import (
    NumbaType,
    Operation,
    Policy,
    find_operation,
    has_rule,
    keywords_of,
    required,
    rule,
)
from rabbet.functions.body.state import StateType


class RuleSignature(Signature):  # type: ignore[misc]
    """Takes a rule's answer from typing to lowering."""

    operation: Operation


class BodyTyping:
    """Stands in for Numba's typing context."""

    def __init__(self, context: Any, policy: Policy) -> None:
        self._context = context
        self._policy = policy

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_value_type(self, value: object) -> NumbaType:
        if value is as_result or value is as_row or value is math.cbrt or value is reversed:
            return _known_to_rules_only(value)
        return self._context.resolve_value_type(value)

    def resolve_getattr(self, owner: NumbaType, name: str) -> NumbaType:
        """A method that has a rule is that rule's alone, whether or not Numba has one."""
        plain = types.unliteral(required(owner))
        key: Any = (type(plain), name)
        if has_rule(key):
            return types.BoundFunction(_template(key), plain)
        found = self._context.resolve_getattr(owner, name)
        if (
            found is None
            and isinstance(owner, types.Module)
            and getattr(owner.pymod, name, None) is math.cbrt
        ):
            return _known_to_rules_only(math.cbrt)
        return found

    def resolve_setattr(self, owner: NumbaType, name: str, value: NumbaType) -> Any:
        """A state's field gets the value as it is, to convert it with checks."""
        if not isinstance(owner, StateType):
            return self._context.resolve_setattr(owner, name, value)
        owner.setter(name, value)
        return typing.signature(types.none, owner, value)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = _rule_key(function)
        receiver = [function.this] if isinstance(function, types.BoundFunction) else []
        names = _names_reached(keywords_of(key), len(arguments), keywords)
        if names or not keywords:
            ordered = [*arguments, *(keywords.get(name, types.none) for name in names[len(arguments) :])]
            operation = find_operation(self._policy, key, receiver + ordered)
            if operation is not None:
                parameters = tuple(operation.parameters[len(receiver) :])
                ruled = RuleSignature(operation.result, parameters, None, _python_signature(names))
                ruled.operation = operation
                return ruled
        given = [required(argument) for argument in arguments]
        if given == list(arguments):
            return self._context.resolve_function_type(function, arguments, keywords)
        # Numba does not narrow an Optional after `is None`, and many of its functions refuse one.
        try:
            signature = self._context.resolve_function_type(function, arguments, keywords)
        except errors.TypingError:
            signature = None
        return signature or self._context.resolve_function_type(function, tuple(given), keywords)

    def unify_pairs(self, first: NumbaType, second: NumbaType) -> NumbaType:
        """Numba would make a float of a uint64 and a signed integer, and refuse times of different units."""
        a, b = (types.unliteral(required(each)) for each in (first, second))
        if self._policy.is_udf and integers.is_integer(a, b) and types.uint64 in (a, b):
            unified = types.uint64
        elif type(a) is type(b) and times.has_fixed_unit(a) and times.has_fixed_unit(b):
            unified = times.finer(a, b)
        else:
            return self._context.unify_pairs(first, second)
        is_optional = isinstance(first, types.Optional) or isinstance(second, types.Optional)
        return types.Optional(unified) if is_optional else unified


@functools.cache
def _known_to_rules_only(function: object) -> NumbaType:
    return types.Function(_template(function))


@functools.cache
def _template(key: Any) -> type:
    """Accepts no call, which leaves them all to the rules."""
    return type("Template", (AbstractTemplate,), {"key": staticmethod(key), "generic": lambda *_: None})


def _names_reached(names: tuple[str, ...], positional: int, keywords: Any) -> tuple[str, ...]:
    """The parameters up to the last that a call names; none if it names one that is not left to fill."""
    if not keywords or not set(keywords) <= set(names[positional:]):
        return ()
    return names[: 1 + max(map(names.index, keywords))]


def _python_signature(names: tuple[str, ...]) -> inspect.Signature | None:
    """Lowering puts keywords in their places by this."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return (
        inspect.Signature([inspect.Parameter(name, kind, default=None) for name in names]) if names else None
    )


def _rule_key(function: Any) -> object:
    if isinstance(function, types.NumberClass):
        time_classes = {types.NPTimedelta: np.timedelta64, types.NPDatetime: np.datetime64}
        return time_classes.get(type(function.instance_type), function.instance_type)
    return getattr(function, "typing_key", None) if isinstance(function, types.Type) else function


def as_result(value: object) -> None:
    """Marks, in Numba's IR, a value on its way out of a body."""


@rule(as_result, sees_optional=True)
def _convert_result(policy: Policy, source: NumbaType) -> Operation | None:
    assert policy.result is not None
    if not source.is_precise():
        return None
    target = policy.result.with_optional(source == types.none or isinstance(source, types.Optional))
    return Operation(values.body_type(target), (source,), values.converter(source, target, "the result"))


def as_row(value: object) -> None:
    """Marks a value that a table function yields."""


@rule(as_row, sees_optional=True)
def _convert_row(policy: Policy, source: NumbaType) -> Operation | None:
    """In a tuple, since Numba cannot yield an Optional."""
    assert policy.result is not None
    if not source.is_precise():
        return None
    convert, row = (
        values.converter(source, policy.result, "the row"),
        types.Tuple([values.body_type(policy.result)]),
    )
    return Operation(
        row, (source,), lambda e, value: e.context.make_tuple(e.builder, row, [convert(e, value)])
    )
