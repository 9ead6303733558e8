"""The methods of str and bytes: one table of their parameters, and of how each result comes back."""

import functools
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from enum import Enum

from llvmlite import ir
from numba.core import cgutils, errors, types

from rabbet.functions.body.integers import is_integer
from rabbet.functions.body.rules import (
    I1,
    I32,
    I64,
    POINTER,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    rule,
)
from rabbet.functions.body.text import calls, lists
from rabbet.functions.body.text.calls import BYTES, END, STR, Complaint, Text, complaint, kind_of
from rabbet.functions.body.text.operators import one_byte


class Takes(Enum):
    """What a parameter accepts, in the words of an error message."""

    TEXT = "{0}"
    NEEDLE = "{0} (or for bytes, an int)"
    AFFIXES = "{0} or a tuple of {0}"
    ITEMS = "a list or a tuple of {0}"
    INTEGER = "an int"


@dataclass(frozen=True)
class Parameter:
    name: str
    takes: Takes
    default: Value = None  # what C++ gets for None or for no argument; a parameter without one is required


@dataclass(frozen=True)
class Call:
    emitter: Emitter
    name: str
    text: Text
    arguments: list[Value]
    complain: Complaint | None


@dataclass(frozen=True)
class Result:
    type_for: Callable[[NumbaType], NumbaType]
    emit: Callable[[Call], Value]


def _accepts(kind: NumbaType, parameter: Parameter, given: NumbaType) -> bool:
    if given == types.none:
        return parameter.default is not None
    match parameter.takes:
        case Takes.INTEGER:
            return is_integer(given)
        case Takes.ITEMS:
            return lists.is_iterable_of(kind, given)
        case Takes.AFFIXES if isinstance(given, types.BaseTuple):
            return lists.is_iterable_of(kind, given)
        case Takes.NEEDLE if is_integer(given):
            return bool(kind == BYTES)
    return bool(kind_of(given) == kind)


def _passed(text: Text, parameter: Parameter, type_: NumbaType, value: Value, held: ExitStack) -> list[Value]:
    """What C++ takes for one argument."""
    emitter, kind = text.emitter, text.kind
    if type_ == types.none:
        return [parameter.default]
    if parameter.takes is Takes.ITEMS:
        return held.enter_context(lists.borrowed(emitter, kind, type_, value))
    if parameter.takes is Takes.INTEGER:
        return [calls.as_index(emitter, type_, value)]
    if isinstance(type_, types.BaseTuple):
        return list(lists.members(emitter, kind, type_, value))
    return [one_byte(emitter, type_, value) if is_integer(type_) else Text.of(emitter, kind, value)]


def _new_text(call: Call, kind: NumbaType = None) -> Value:
    return calls.make(
        call.emitter, call.name, kind or call.text.kind, call.text, *call.arguments, complain=call.complain
    )


def _three_texts(call: Call) -> Value:
    emitter, kind = call.emitter, call.text.kind
    array = ir.ArrayType(emitter.context.get_value_type(STR), 3)
    made = calls.attempt(emitter, call.name, array, call.text, *call.arguments, complain=call.complain)
    parts = [
        Text.unpacked(emitter, kind, each).value() for each in cgutils.unpack_tuple(emitter.builder, made)
    ]
    return cgutils.pack_array(emitter.builder, parts)


def _pieces(call: Call) -> Value:
    def fill(items: Value, room: Value) -> Value:
        return calls.attempt(call.emitter, call.name, I64, items, room, call.text, *call.arguments)

    if call.complain is not None and isinstance(separator := call.arguments[0], Text):
        call.complain(call.emitter, separator.has_length(0))  # before there is a list to lose
    return lists.filled(call.emitter, call.text.kind, fill)


def _number(call: Call) -> Value:
    found = calls.ask(call.emitter, call.name.replace("index", "find"), I64, call.text, *call.arguments)
    if call.complain is not None:
        call.complain(call.emitter, call.emitter.builder.icmp_signed("<", found, I64(0)))
    return found


def _has_any_affix(call: Call) -> Value:
    *affixes, start, stop = call.arguments
    matches = (calls.holds(call.emitter, call.name, call.text, each, start, stop) for each in affixes)
    return functools.reduce(call.emitter.builder.or_, matches, I1(0))


def _predicate(call: Call) -> Value:
    """For one ASCII character, a bit of a constant has the answer."""
    emitter, builder, text = call.emitter, call.emitter.builder, call.text
    samples = [chr(point) if text.kind == STR else bytes([point]) for point in range(128)]
    answers = [getattr(sample, call.name)() for sample in samples]
    low, high = (
        I64(sum(answer << bit for bit, answer in enumerate(answers[at : at + 64]))) for at in (0, 64)
    )
    point = emitter.choose(text.has_length(1), lambda: text.point(I64(0)), lambda: I32(128))

    def look_up() -> Value:
        word = builder.select(builder.icmp_unsigned("<", point, I32(64)), low, high)
        return builder.trunc(builder.lshr(word, builder.zext(builder.and_(point, I32(63)), I64)), I1)

    is_ascii = builder.icmp_unsigned("<", point, I32(128))
    return emitter.choose(is_ascii, look_up, lambda: calls.holds(emitter, call.name, text))


def _register(
    names: str,
    result: Result,
    *parameters: Parameter,
    complain: Complaint | None = None,
    by_name: bool = False,
) -> None:
    for name in names.split():
        keys = [(type(kind), name) for kind, python in ((STR, str), (BYTES, bytes)) if hasattr(python, name)]
        keywords = tuple(parameter.name for parameter in parameters if by_name)
        rule(*keys, keywords=keywords)(_method(name, result, parameters, complain))


def _method(
    name: str, result: Result, parameters: Sequence[Parameter], complain: Complaint | None
) -> Callable[..., Operation | None]:
    def resolve(policy: Policy, receiver: NumbaType, *arguments: NumbaType) -> Operation | None:
        kind = kind_of(receiver)
        if kind is None:
            return None
        least = sum(parameter.default is None for parameter in parameters)
        if not least <= len(arguments) <= len(parameters):
            raise errors.TypingError(f"{name}() takes ({', '.join(each.name for each in parameters)})")
        given = [kind_of(each) or each for each in arguments]
        for parameter, type_ in zip(parameters, given, strict=False):
            if not _accepts(kind, parameter, type_):
                wanted = parameter.takes.value.format(calls.name_of(kind))
                raise calls.refusal(f"argument '{parameter.name}' of {name}()", wanted, type_)

        def emit(emitter: Emitter, value: Value, *values: Value) -> Value:
            text = Text.of(emitter, kind, value)
            with ExitStack() as held:
                passed = [
                    each
                    for argument in zip(parameters, given, values, strict=False)
                    for each in _passed(text, *argument, held)
                ]
                passed += [parameter.default for parameter in parameters[len(values) :]]
                return result.emit(Call(emitter, name, text, passed, complain))

        return Operation(result.type_for(kind), (kind, *given), emit)

    return resolve


_TEXT = Result(lambda kind: kind, _new_text)
_STR = Result(lambda _: STR, lambda call: _new_text(call, STR))
_THREE_TEXTS = Result(lambda kind: types.UniTuple(kind, 3), _three_texts)
_PIECES = Result(types.List, _pieces)
_NUMBER = Result(lambda _: types.int64, _number)
_ANY_AFFIX = Result(lambda _: types.boolean, _has_any_affix)
_PREDICATE = Result(lambda _: types.boolean, _predicate)

_NULL = POINTER(None)
_RANGE = Parameter("start", Takes.INTEGER, I64(0)), Parameter("end", Takes.INTEGER, I64(END))
_SOUGHT = Parameter("sub", Takes.NEEDLE), *_RANGE
_WIDTH = Parameter("width", Takes.INTEGER)
_SPLITTING = Parameter("sep", Takes.TEXT, _NULL), Parameter("maxsplit", Takes.INTEGER, I64(-1))
_REPLACING = Parameter("old", Takes.TEXT), Parameter("new", Takes.TEXT)
_NO_SEPARATOR = complaint(ValueError, "empty separator")
_BAD_FILL = complaint(TypeError, "The fill character must be exactly one character long")

_register("lower upper casefold capitalize title swapcase", _TEXT)
_register("isalpha isalnum isdecimal isdigit isnumeric isspace isprintable", _PREDICATE)
_register("islower isupper istitle isidentifier isascii", _PREDICATE)
_register("find rfind count", _NUMBER, *_SOUGHT)
_register("index rindex", _NUMBER, *_SOUGHT, complain=complaint(ValueError, "substring not found"))
_register("startswith endswith", _ANY_AFFIX, Parameter("affix", Takes.AFFIXES), *_RANGE)
_register("strip lstrip rstrip", _TEXT, Parameter("chars", Takes.TEXT, _NULL))
_register("removeprefix removesuffix", _TEXT, Parameter("affix", Takes.TEXT))
_register("replace", _TEXT, *_REPLACING, Parameter("count", Takes.INTEGER, I64(-1)), by_name=True)
_register("ljust rjust center", _TEXT, _WIDTH, Parameter("fillchar", Takes.TEXT, _NULL), complain=_BAD_FILL)
_register("zfill", _TEXT, _WIDTH)
_register("expandtabs", _TEXT, Parameter("tabsize", Takes.INTEGER, I64(8)), by_name=True)
_register("join", _TEXT, Parameter("iterable", Takes.ITEMS))
_register("partition rpartition", _THREE_TEXTS, Parameter("sep", Takes.TEXT), complain=_NO_SEPARATOR)
_register("split rsplit", _PIECES, *_SPLITTING, complain=_NO_SEPARATOR, by_name=True)
_register("splitlines", _PIECES, Parameter("keepends", Takes.INTEGER, I64(0)), by_name=True)
_register("hex", _STR)
