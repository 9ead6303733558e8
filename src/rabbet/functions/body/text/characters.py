"""Lengths, single characters, slices and iteration, as views without allocation."""

import operator
from dataclasses import replace
from typing import Any

from numba.core import cgutils, imputils, registry, types
from numba.extending import lower_builtin, models, register_model

from rabbet.functions.body.integers import is_integer
from rabbet.functions.body.rules import I32, I64, Emitter, NumbaType, Operation, Policy, Value, rule
from rabbet.functions.body.text.calls import END, STR, Text, as_index, kind_of, make


@rule(len)
def _length(policy: Policy, text: NumbaType) -> Operation | None:
    kind = kind_of(text)
    return kind and Operation(types.int64, (kind,), lambda e, value: Text.of(e, kind, value).length)


@rule(ord)
def _code_point(policy: Policy, operand: NumbaType) -> Operation | None:
    kind = kind_of(operand)

    def emit(emitter: Emitter, value: Value) -> Value:
        text = Text.of(emitter, kind, value)
        emitter.fail_if(emitter.builder.not_(text.has_length(1)), TypeError, "ord() expected a character")
        return emitter.builder.zext(text.point(I64(0)), I64)

    return kind and Operation(types.int64, (kind,), emit)


@rule(chr)
def _from_code_point(policy: Policy, operand: NumbaType) -> Operation | None:
    def emit(emitter: Emitter, value: Value) -> Value:
        point = as_index(emitter, operand, value)
        is_outside = emitter.builder.icmp_unsigned(">", point, I64(0x10FFFF))
        emitter.fail_if(is_outside, ValueError, "chr() arg not in range(0x110000)")
        return make(emitter, "chr", STR, point)

    return Operation(STR, (operand,), emit) if is_integer(operand) else None


def _character(text: Text, index: Value) -> Value:
    """A code point's low bytes come first, so the same address serves for its least width."""
    builder, point = text.emitter.builder, text.point(index)

    def is_below(limit: int) -> Value:
        return builder.icmp_unsigned("<", point, I32(limit))

    width = builder.select(is_below(0x100), I32(1), builder.select(is_below(0x10000), I32(2), I32(4)))
    view = replace(text.window(index, I64(1)), width=width, is_ascii=builder.zext(is_below(0x80), I32))
    return view.retained()


def _from_start(text: Text, index: Value) -> Value:
    builder = text.emitter.builder
    return builder.select(builder.icmp_signed("<", index, I64(0)), builder.add(index, text.length), index)


@rule(operator.getitem)
def _item(policy: Policy, container: NumbaType, index: NumbaType) -> Operation | None:
    kind = kind_of(container)
    if kind is None or not is_integer(index):
        return None

    def emit(emitter: Emitter, value: Value, given: Value) -> Value:
        text = Text.of(emitter, kind, value)
        position = _from_start(text, as_index(emitter, index, given))
        message = "string index out of range" if kind == STR else "index out of range"
        emitter.fail_if(emitter.builder.icmp_unsigned(">=", position, text.length), IndexError, message)
        return _character(text, position) if kind == STR else emitter.builder.zext(text.point(position), I64)

    return Operation(STR if kind == STR else types.int64, (kind, index), emit)


def _substring(text: Text, bounds: Any) -> Value:
    emitter, builder = text.emitter, text.emitter.builder

    def clamped(index: Value, least: Value) -> Value:
        within = emitter.call("llvm.smin.i64", I64, _from_start(text, index), text.length)
        return emitter.call("llvm.smax.i64", I64, within, least)

    start = clamped(bounds.start, I64(0))
    part = text.window(start, builder.sub(clamped(bounds.stop, start), start))
    return emitter.choose(
        cgutils.is_true(builder, text.is_ascii),
        part.retained,
        lambda: make(emitter, "settled", text.kind, part),
    )


def _strided(text: Text, bounds: Any) -> Value:
    emitter, builder = text.emitter, text.emitter.builder
    emitter.fail_if(cgutils.is_null(builder, bounds.step), ValueError, "slice step cannot be zero")
    return make(emitter, "stride", text.kind, text, bounds.start, bounds.stop, bounds.step)


@rule(operator.getitem)
def _slice(policy: Policy, container: NumbaType, index: NumbaType) -> Operation | None:
    kind = kind_of(container)
    if kind is None or not isinstance(index, types.SliceType):
        return None

    def emit(emitter: Emitter, value: Value, given: Value) -> Value:
        bounds = emitter.context.make_helper(emitter.builder, index, given)
        return (_strided if index.has_step else _substring)(Text.of(emitter, kind, value), bounds)

    return Operation(kind, (kind, index), emit)


class CharacterIterator(types.SimpleIteratorType):  # type: ignore[misc]
    """A type of its own, so that Numba's `enumerate` and `zip` step through views too."""


_CHARACTERS = CharacterIterator("iter(str)", STR)


@register_model(CharacterIterator)
class _CharacterIteratorModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, type_: NumbaType) -> None:
        super().__init__(manager, type_, [("index", types.EphemeralPointer(types.int64)), ("text", STR)])


@lower_builtin("iternext", CharacterIterator)  # type: ignore[untyped-decorator]
@imputils.iternext_impl(imputils.RefType.NEW)  # type: ignore[untyped-decorator]
def _next_character(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    iterator = context.make_helper(builder, _CHARACTERS, arguments[0])
    text, index = (
        Text.of(Emitter(context, builder, Policy()), STR, iterator.text),
        builder.load(iterator.index),
    )
    has_more = builder.icmp_signed("<", index, text.length)
    result.set_valid(has_more)
    with builder.if_then(has_more):
        result.yield_(_character(text, index))
        builder.store(builder.add(index, I64(1)), iterator.index)


def _new_iterator(emitter: Emitter, value: Value) -> Value:
    iterator = emitter.context.make_helper(emitter.builder, _CHARACTERS)
    iterator.index = cgutils.alloca_once(emitter.builder, I64, zfill=True)
    iterator.text = emitter.retain(STR, value)
    return iterator._getvalue()


@rule("getiter", iter)
def _iterate(policy: Policy, text: NumbaType) -> Operation | None:
    return Operation(_CHARACTERS, (STR,), _new_iterator) if kind_of(text) == STR else None


@rule(reversed)
def _iterate_backwards(policy: Policy, text: NumbaType) -> Operation | None:
    def emit(emitter: Emitter, value: Value) -> Value:
        backwards = make(emitter, "stride", STR, Text.of(emitter, STR, value), I64(END), I64(-END), I64(-1))
        iterator = _new_iterator(emitter, backwards)
        emitter.release(STR, backwards)
        return iterator

    return Operation(_CHARACTERS, (STR,), emit) if kind_of(text) == STR else None


def _register_consumer(function: Any) -> None:
    @rule(function)
    def consume(policy: Policy, *arguments: NumbaType) -> Operation | None:
        """Hands Numba's function an iterator in place of each str."""
        if STR not in map(kind_of, arguments):
            return None
        passed = [_CHARACTERS if kind_of(each) == STR else each for each in arguments]
        typing = registry.cpu_target.typing_context
        signature = typing.resolve_function_type(typing.resolve_value_type(function), passed, {})

        def emit(emitter: Emitter, *given: Value) -> Value:
            pairs = [
                (
                    _new_iterator(emitter, value) if type_ == _CHARACTERS else emitter.retain(type_, value),
                    type_,
                )
                for value, type_ in zip(given, passed, strict=True)
            ]
            result = emitter.apply(function, *pairs)[0]
            for value, type_ in pairs:
                emitter.release(type_, value)
            return result

        parameters = [STR if kind_of(each) == STR else each for each in arguments]
        return signature and Operation(signature.return_type, parameters, emit)


for _function in (enumerate, zip, list):
    _register_consumer(_function)
