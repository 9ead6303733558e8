"""Type inference for bodies: the rules first, then Numba."""

import functools
import inspect
from typing import Any

import numpy as np
from numba.core import errors, types, typing
from numba.core.typing.templates import AbstractTemplate, Signature

from rabbet.errors import CompileError

# The rules for text register first, and so are asked first.
from rabbet.functions.body import text  # noqa: F401  # isort: skip
from rabbet.functions.body import (  # noqa: F401 (they register rules)
    calendar,
    containers,
    counting,
    dates,
    durations,
    floats,
    generators,
    growing,
    mappings,
    median,
    optionals,
    rounding,
    tuples,
    unbound,
    values,
)
from rabbet.functions.body.diagnosis import unsupported_call
from rabbet.functions.body.rules import (
    NumbaType,
    Operation,
    Policy,
    attribute,
    find_operation,
    has_rule,
    keywords_of,
    required,
    rule,
)
from rabbet.functions.body.state import StateType
from rabbet.functions.body.unification import Unifier


class RuleSignature(Signature):  # type: ignore[misc]
    """Takes a rule's answer from typing to lowering."""

    operation: Operation


class BodyTyping(Unifier):
    """Stands in for Numba's typing context."""

    def resolve_value_type(self, value: object) -> NumbaType:
        if any(value is each for each in _UNKNOWN_TO_NUMBA):
            return _known_to_rules_only(value)
        return self._context.resolve_value_type(value)

    def resolve_getattr(self, owner: NumbaType, name: str) -> NumbaType:
        """A method that has a rule is that rule's alone, whether or not Numba has one."""
        plain = types.unliteral(required(owner))
        key: Any = (type(plain), name)
        if has_rule(key):
            return types.BoundFunction(_template(key), plain)
        if operation := find_operation(self._policy, attribute(name), [owner]):
            return operation.result
        found = self._context.resolve_getattr(owner, name)
        if found is None and isinstance(owner, types.Module):
            value = getattr(owner.pymod, name, None)
            if any(value is each for each in _UNKNOWN_TO_NUMBA):
                return _known_to_rules_only(value)
        return found

    def resolve_setattr(self, owner: NumbaType, name: str, value: NumbaType) -> Any:
        """A state's field gets the value as it is, to convert it with checks."""
        if not isinstance(owner, StateType):
            return self._context.resolve_setattr(owner, name, value)
        owner.setter(name, value)
        return typing.signature(types.none, owner, value)

    def resolve_setitem(self, target: NumbaType, index: NumbaType, value: NumbaType) -> Any:
        containers.check_store(required(target), index, value)
        return self._context.resolve_setitem(target, index, value)

    def resolve_delitem(self, target: NumbaType, index: NumbaType) -> Any:
        """Numba's signature forgets what a list started with, and its lowering then fails."""
        signature = self._context.resolve_delitem(target, index)
        return signature and signature.replace(args=(target, signature.args[1]))

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        try:
            return self._resolve_call(function, arguments, keywords)
        except errors.NumbaError, CompileError:
            raise
        except Exception as error:  # Numba asserts much of what it lacks, and then names no line
            raise unsupported_call(_rule_key(function), arguments, keywords) from error

    def _resolve_call(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if isinstance(function, types.NamedTupleClass):
            return _ruled(*tuples.construction(function.instance_class, arguments, keywords))
        key = _rule_key(function)
        receiver = [function.this] if isinstance(function, types.BoundFunction) else []
        if key == (types.DictType, "get") and not function.this.is_precise() and len(arguments) == 2:
            # As in `counts[x] = counts.get(x, 0) + 1`. Numba asks again once the store has typed the dict.
            return typing.signature(types.unliteral(arguments[1]), *arguments)
        containers.check_lookup(key, [*receiver, *arguments])
        names = _names_reached(keywords_of(key), len(arguments), keywords)
        if names or not keywords:
            ordered = [*arguments, *(keywords.get(name, types.none) for name in names[len(arguments) :])]
            operation = find_operation(self._policy, key, receiver + ordered)
            if operation is not None:
                return _ruled(operation, _python_signature(names), is_method=bool(receiver))
        given = [required(argument) for argument in arguments]
        if given == list(arguments):
            return self._context.resolve_function_type(function, arguments, keywords)
        # Numba does not narrow an Optional after `is None`, and many of its functions refuse one.
        try:
            signature = self._context.resolve_function_type(function, arguments, keywords)
        except errors.TypingError:
            signature = None
        return signature or self._context.resolve_function_type(function, tuple(given), keywords)


def _ruled(operation: Operation, python: inspect.Signature | None, is_method: bool = False) -> RuleSignature:
    """Numba widens a method's receiver to the type that the signature gives it."""
    parameters = list(operation.parameters)
    receiver = parameters.pop(0) if is_method else None
    can_widen = isinstance(receiver, types.List | types.Set)
    ruled = RuleSignature(operation.result, tuple(parameters), receiver if can_widen else None, python)
    ruled.operation = operation
    return ruled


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


def as_row(value: object) -> None:
    """Marks a value that a table function yields."""


_UNKNOWN_TO_NUMBA = (
    as_result,
    as_row,
    unbound.require_bound,
    reversed,
    any,
    all,
    format,
    *dates.CLASSES,
    *floats.UNKNOWN_TO_NUMBA,
)


@rule(as_result, sees_optional=True)
def _convert_result(policy: Policy, source: NumbaType) -> Operation | None:
    assert policy.result is not None
    if not source.is_precise():
        return None
    target = policy.result.with_optional(source == types.none or isinstance(source, types.Optional))
    return Operation(values.body_type(target), (source,), values.converter(source, target, "the result"))


@rule(as_row, sees_optional=True)
def _convert_row(policy: Policy, source: NumbaType) -> Operation | None:
    """In a tuple, since Numba cannot yield an Optional."""
    assert policy.result is not None
    if not source.is_precise():
        return None
    convert = values.converter(source, policy.result, "the row")
    row = types.Tuple([values.body_type(policy.result)])
    return Operation(
        row, (source,), lambda e, value: e.context.make_tuple(e.builder, row, [convert(e, value)])
    )
