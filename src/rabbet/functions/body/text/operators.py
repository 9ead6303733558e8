"""Truth, comparison, `in`, `+` and `*`."""

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numba.core import cgutils, errors, types

from rabbet.functions.body import values
from rabbet.functions.body.integers import is_integer
from rabbet.functions.body.rules import (
    I1,
    I8,
    I32,
    I64,
    POINTER,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    required,
    rule,
)
from rabbet.functions.body.text.calls import (
    BYTES,
    END,
    Text,
    as_index,
    ask,
    kind_of,
    make,
    name_of,
    refusal,
    slot,
)

_MOST_INLINE_CHARACTERS = 64
_ORDERINGS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="}


def _parameter(type_: NumbaType) -> NumbaType:
    return kind_of(type_) or type_


def _unwrapped(emitter: Emitter, type_: NumbaType, value: Value) -> tuple[Value, Text | None]:
    """Whether a value is not None, and the text that it then is."""
    if type_ == types.none:
        return I1(0), None
    is_present, content, inner = I1(1), value, required(type_)
    if inner != type_:
        is_present, content = values.is_present(emitter, type_, value)
    kind = kind_of(inner)
    return is_present, Text.of(emitter, kind, emitter.context.cast(emitter.builder, content, inner, kind))


def _register_truth(function: Any, comparison: str) -> None:
    @rule(function, sees_optional=True)
    def truth(policy: Policy, operand: NumbaType) -> Operation | None:
        def emit(emitter: Emitter, value: Value) -> Value:
            is_present, text = _unwrapped(emitter, _parameter(operand), value)
            assert text is not None
            length = emitter.builder.select(is_present, text.length, I64(0))
            return emitter.builder.icmp_signed(comparison, length, I64(0))

        return kind_of(required(operand)) and Operation(types.boolean, (_parameter(operand),), emit)


for _function, _comparison in {bool: "!=", operator.truth: "!=", operator.not_: "=="}.items():
    _register_truth(_function, _comparison)


def _compare(left: Text, right: Text, comparison: str) -> Value:
    emitter, builder = left.emitter, left.emitter.builder
    return emitter.choose(
        builder.and_(left.has_length(1), right.has_length(1)),
        lambda: builder.icmp_unsigned(comparison, left.point(I64(0)), right.point(I64(0))),
        lambda: builder.icmp_signed(comparison, ask(emitter, "compare", I64, left, right), I64(0)),
    )


def _are_equal(emitter: Emitter, first: tuple[NumbaType, Value], second: tuple[NumbaType, Value]) -> Value:
    builder = emitter.builder
    (has_left, left), (has_right, right) = _unwrapped(emitter, *first), _unwrapped(emitter, *second)
    has_neither = builder.not_(builder.or_(has_left, has_right))
    if left is None or right is None or left.kind != right.kind:
        return has_neither
    may_be = builder.and_(
        builder.and_(has_left, has_right), builder.icmp_signed("==", left.length, right.length)
    )
    return emitter.choose(may_be, lambda: _compare(left, right, "=="), lambda: has_neither)


def _can_equate(*operands: NumbaType) -> bool:
    kinds = [kind_of(required(each)) for each in operands if each != types.none]
    return bool(kinds) and None not in kinds


def _register_equality(function: Any) -> None:
    @rule(function, sees_optional=True)
    def equality(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
        parameters = (_parameter(left), _parameter(right))

        def emit(emitter: Emitter, a: Value, b: Value) -> Value:
            is_equal = _are_equal(emitter, (parameters[0], a), (parameters[1], b))
            return is_equal if function is operator.eq else emitter.builder.not_(is_equal)

        return Operation(types.boolean, parameters, emit) if _can_equate(left, right) else None


_register_equality(operator.eq)
_register_equality(operator.ne)


@rule(operator.eq, operator.ne, operator.is_, operator.is_not)
def _refuse_lookalike(policy: Policy, left: NumbaType, right: NumbaType) -> None:
    """Numba would compare a bytes with a number as an array, and does not keep a text's identity."""
    for text, other in ((left, right), (right, left)):
        if kind_of(text) and isinstance(other, types.Number):
            raise refusal(f"what is compared with a {name_of(text)}", name_of(text), other)
    if kind_of(left) and kind_of(right):
        raise errors.TypingError("'is' cannot compare str or bytes. Use '=='")


def _binary(
    symbol: str, left: NumbaType, right: NumbaType, result: NumbaType, emit: Callable[[Text, Text], Value]
) -> Operation | None:
    """Numba would mix str and bytes."""
    kind = kind_of(left)
    if kind is None or kind_of(right) is None:
        return None
    if kind_of(right) != kind:
        raise refusal(f"the other operand of '{symbol}'", name_of(kind), right)
    return Operation(result, (kind, kind), lambda e, a, b: emit(Text.of(e, kind, a), Text.of(e, kind, b)))


def _register_ordering(function: Any, symbol: str) -> None:
    @rule(function)
    def ordering(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
        return _binary(symbol, left, right, types.boolean, lambda a, b: _compare(a, b, symbol))


for _ordering in _ORDERINGS.items():
    _register_ordering(*_ordering)


def _concatenated(left: Text, right: Text) -> Value:
    return make(left.emitter, "concatenate", left.kind, left, right)


def _appended(left: Text, right: Text) -> Value:
    """`kept += c` without a call, where `claim_after` of cpp/numba/building.cpp would find room."""
    emitter, builder = left.emitter, left.emitter.builder
    end = builder.gep(left.data, [left.length])
    members = builder.bitcast(left.owner, POINTER.as_pointer())  # of a MemInfo
    destructor, used_end, data, size, allocator = (
        builder.gep(members, [I64(index)]) for index in range(1, 6)
    )

    def has_room() -> Value:
        limit = builder.gep(builder.load(data), [builder.ptrtoint(builder.load(size), I64)])
        conditions = [
            cgutils.is_not_null(builder, builder.load(allocator)),  # on a kernel's heap, so on this thread
            cgutils.is_null(builder, builder.load(destructor)),
            builder.icmp_unsigned("==", builder.load(used_end), end),
            builder.icmp_unsigned("<", end, limit),
        ]
        return functools.reduce(builder.and_, conditions)

    def append() -> Value:
        builder.store(builder.load(right.data), end)
        builder.store(builder.gep(end, [I64(1)]), used_end)
        is_ascii = builder.and_(left.is_ascii, right.is_ascii)
        return replace(left, length=builder.add(left.length, I64(1)), is_ascii=is_ascii).retained()

    is_narrow = builder.icmp_signed("==", builder.or_(left.width, right.width), I32(1))
    may_fit = builder.and_(
        builder.and_(is_narrow, right.has_length(1)), cgutils.is_not_null(builder, left.owner)
    )
    return emitter.choose(
        emitter.choose(may_fit, has_room, lambda: I1(0)), append, lambda: _concatenated(left, right)
    )


@rule(operator.add)
def _concatenate(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    return _binary("+", left, right, kind_of(left), _concatenated)


@rule(operator.iadd)
def _append(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    return _binary("+=", left, right, kind_of(left), _appended)


@rule(operator.mul, operator.imul)
def _repeat(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    step = 1 if kind_of(left) else -1
    text, count = (left, right)[::step]
    kind = kind_of(text)
    if kind is None or not is_integer(count):
        return None

    def emit(emitter: Emitter, *given: Value) -> Value:
        value, times = given[::step]
        return make(emitter, "repeat", kind, Text.of(emitter, kind, value), as_index(emitter, count, times))

    return Operation(kind, (kind, count)[::step], emit)


def one_byte(emitter: Emitter, type_: NumbaType, value: Value) -> Text:
    """An integer as the bytes to search for."""
    builder, number, place = emitter.builder, as_index(emitter, type_, value), slot(emitter, I8)
    emitter.fail_if(builder.icmp_unsigned(">", number, I64(255)), ValueError, "byte must be in range(0, 256)")
    builder.store(builder.trunc(number, I8), place)
    return Text.of_bytes(emitter, place, I64(1), POINTER(None))


def _is_within(text: Text, part: Text) -> Value:
    found = ask(text.emitter, "find", I64, text, part, I64(0), I64(END))
    return text.emitter.builder.icmp_signed(">=", found, I64(0))


def _is_within_literal(text: Text, part: Text, literal: str) -> Value:
    builder = text.emitter.builder

    def is_listed() -> Value:
        point = part.point(I64(0))
        matches = (builder.icmp_unsigned("==", point, I32(ord(each))) for each in literal)
        return functools.reduce(builder.or_, matches, I1(0))

    return text.emitter.choose(part.has_length(1), is_listed, lambda: _is_within(text, part))


@rule(operator.contains)
def _contains(policy: Policy, text: NumbaType, part: NumbaType) -> Operation | None:
    if kind_of(text) == BYTES and is_integer(part):
        return Operation(
            types.boolean,
            (BYTES, part),
            lambda e, value, byte: _is_within(Text.of(e, BYTES, value), one_byte(e, part, byte)),
        )
    search: Callable[[Text, Text], Value] = _is_within
    if isinstance(text, types.StringLiteral) and len(text.literal_value) <= _MOST_INLINE_CHARACTERS:
        search = functools.partial(_is_within_literal, literal=text.literal_value)
    return _binary("in", text, part, types.boolean, search)
