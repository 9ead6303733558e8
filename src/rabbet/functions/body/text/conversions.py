"""To text and back: `str`, `repr`, `int`, `float`, `encode` and `decode`."""

import codecs
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import cgutils, errors, ir, registry, types

from rabbet.functions.body import values
from rabbet.functions.body.integers import is_integer
from rabbet.functions.body.rules import (
    DOUBLE,
    HAS_MESSAGE,
    I64,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    rule,
)
from rabbet.functions.body.text import calls
from rabbet.functions.body.text.calls import BYTES, STR, Complaint, Text, kind_of, make

# How much of "Thh:mm:ss.nnnnnnnnn" each unit shows.
_CLOCK_SIZES = {"D": 0, "h": 3, "m": 6, "s": 9, "ms": 13, "us": 16, "ns": 19}
_MOST_QUOTED = 200

# Borrows a value and returns an owned str.
Shower = Callable[[Emitter, Value], Value]


def _constant(emitter: Emitter, content: str) -> Value:
    return Text.constant(emitter, content).value()


def _shower(function: Any, type_: NumbaType) -> Shower | None:
    if type_ == types.none:
        return lambda emitter, _: _constant(emitter, "None")
    if isinstance(type_, types.Optional):
        return _optional_shower(function, type_)
    if type_ == STR and function is str:
        return lambda emitter, value: emitter.retain(STR, value)
    if type_ in (STR, BYTES):
        return lambda emitter, value: make(emitter, "repr", STR, Text.of(emitter, type_, value))
    if isinstance(type_, types.Boolean):
        return lambda e, value: e.builder.select(value, _constant(e, "True"), _constant(e, "False"))
    if isinstance(type_, types.Integer | types.Float):
        wide = type_ if isinstance(type_, types.Float) or type_ == types.uint64 else types.int64
        return lambda e, value: make(e, f"show_{wide}", STR, e.context.cast(e.builder, value, type_, wide))
    if isinstance(type_, types.NPDatetime) and type_.unit in _CLOCK_SIZES and function is str:
        per_day = I64(int(np.timedelta64(1, "D") // np.timedelta64(1, type_.unit)))
        return lambda e, value: make(e, "show_time", STR, value, per_day, I64(_CLOCK_SIZES[type_.unit]))
    return None


def _optional_shower(function: Any, type_: NumbaType) -> Shower | None:
    inner = types.unliteral(type_.type)
    show = _shower(function, inner)
    if show is None:
        return None

    def emit(emitter: Emitter, value: Value) -> Value:
        is_present, content = values.is_present(emitter, type_, value)
        return emitter.choose(
            is_present,
            lambda: show(emitter, emitter.context.cast(emitter.builder, content, type_.type, inner)),
            lambda: _constant(emitter, "None"),
        )

    return emit


def _register_display(function: Any, methods: tuple[str, ...]) -> None:
    @rule(function, sees_optional=True)
    def display(policy: Policy, operand: NumbaType) -> Operation | None:
        """Numba would give "<object type:...>" for a type that has none of the methods."""
        plain = types.unliteral(operand)
        if show := _shower(function, plain):
            return Operation(STR, (plain,), show)
        if any(registry.cpu_target.typing_context.resolve_getattr(plain, name) for name in methods):
            return None
        wanted = "a number, str, bytes or None" + (", or a date" if function is str else "")
        raise calls.refusal(f"argument 'object' of {function.__name__}()", wanted, plain)


_register_display(str, ("__str__", "__repr__"))
_register_display(repr, ("__repr__",))


def _quoting(message: str, text: Text) -> Complaint:
    """A ValueError that ends in the text, since a user must find the row."""

    def complain(emitter: Emitter, is_refused: Value) -> None:
        builder = emitter.builder
        if getattr(builder, "_in_try_block", False):  # Numba cannot catch a message that is made at run time
            emitter.fail_if(is_refused, ValueError, message)
            return
        with builder.if_then(is_refused, likely=False):
            start = text.window(I64(0), emitter.call("llvm.smin.i64", I64, text.length, I64(_MOST_QUOTED)))
            quoted = make(emitter, "repr", STR, start)
            parts = Text.constant(emitter, f"{message}: "), Text.of(emitter, STR, quoted)
            whole = make(emitter, "concatenate", STR, *parts)
            emitter.release(STR, quoted)
            emitter.context.call_conv.return_dynamic_user_exc(
                builder, ValueError, (whole,), (STR,), loc=ir.Loc(HAS_MESSAGE, 1), func_name="text"
            )

    return complain


@rule(int, keywords=("x", "base"))
def _parse_integer(policy: Policy, operand: NumbaType, base: NumbaType = None) -> Operation | None:
    kind = kind_of(operand)
    if kind is None or not (base is None or is_integer(base)):
        return None
    known = 10 if base is None else getattr(base, "literal_value", None)
    message = "invalid literal for int()" + ("" if known is None else f" with base {known}")

    def emit(emitter: Emitter, value: Value, given: Value = None) -> Value:
        builder, text = emitter.builder, Text.of(emitter, kind, value)
        radix = I64(10) if base is None else calls.as_index(emitter, base, given)
        is_bad = builder.or_(
            builder.icmp_unsigned(">", radix, I64(36)), builder.icmp_signed("==", radix, I64(1))
        )
        emitter.fail_if(is_bad, ValueError, "int() base must be >= 2 and <= 36, or 0")
        parsed = calls.attempt(
            emitter, "int", llvm.ArrayType(I64, 2), text, radix, complain=_quoting(message, text)
        )
        number, is_too_large = cgutils.unpack_tuple(builder, parsed)
        emitter.fail_if(
            cgutils.is_true(builder, is_too_large), OverflowError, "the number does not fit int64"
        )
        return number

    return Operation(types.int64, (kind,) if base is None else (kind, base), emit)


@rule(float)
def _parse_real(policy: Policy, operand: NumbaType) -> Operation | None:
    kind = kind_of(operand)
    if isinstance(operand, types.StringLiteral):
        try:
            known = DOUBLE(float(operand.literal_value))  # `float("inf")` must not keep a loop scalar
            return Operation(types.float64, (operand,), lambda *_: known)
        except ValueError:
            pass

    def emit(emitter: Emitter, value: Value) -> Value:
        text = Text.of(emitter, kind, value)
        return calls.attempt(
            emitter, "float", DOUBLE, text, complain=_quoting("could not convert string to float", text)
        )

    return kind and Operation(types.float64, (kind,), emit)


def _is_utf8(encoding: NumbaType) -> bool:
    try:
        return (
            isinstance(encoding, types.StringLiteral)
            and codecs.lookup(encoding.literal_value).name == "utf-8"
        )
    except LookupError:
        return False


def _register_codec(name: str, source: NumbaType, result: NumbaType, message: str) -> None:
    @rule((type(source), name), keywords=("encoding",))
    def convert(policy: Policy, text: NumbaType, *options: NumbaType) -> Operation | None:
        if len(options) > 1 or not all(map(_is_utf8, options)):
            raise errors.TypingError(f'{name}() takes no argument but the constant "utf-8"')

        def emit(emitter: Emitter, value: Value, *_: Value) -> Value:
            complain = calls.complaint(UnicodeError, message)
            return make(emitter, name, result, Text.of(emitter, source, value), complain=complain)

        return Operation(result, (source, *options), emit)


_register_codec("encode", STR, BYTES, "the text holds a lone surrogate, which UTF-8 cannot express")
_register_codec("decode", BYTES, STR, "the bytes are not valid UTF-8")
