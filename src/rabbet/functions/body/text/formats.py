"""`format(x, spec)` and `f"{x:spec}"` for a constant specification. cpp/numba/formats.cpp does the work."""

import re

from numba.core import errors, types

from rabbet.functions.body.diagnosis import cannot
from rabbet.functions.body.integers import is_integer, is_real
from rabbet.functions.body.rules import DOUBLE, I64, Emitter, NumbaType, Operation, Policy, Value, rule
from rabbet.functions.body.text.calls import END, STR, Text, kind_of, make, name_of

_SPECIFICATION = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ])?(?P<zero>0)?(?P<width>\d{1,9})?(?P<separator>[,_])?"
    r"(?:\.(?P<precision>\d{1,3}))?(?P<style>[bdeEfFgGosxX%])?",
    re.DOTALL | re.ASCII,
)
_BASES = {"b": 2, "o": 8, "x": 16, "X": 16}


@rule(format)
def _format(policy: Policy, operand: NumbaType, specification: NumbaType) -> Operation | None:
    if not isinstance(specification, types.StringLiteral):
        raise cannot("a format specification must be a constant", "Use round(), rjust() or zfill()")
    text, plain = specification.literal_value, types.unliteral(operand)
    is_text = kind_of(plain) == STR
    if not (is_text or is_real(plain)):
        raise cannot(
            f"only numbers and str take a format specification, not {name_of(plain)}", "Format its parts"
        )
    if not text:
        return Operation(STR, (plain, specification), lambda e, value, _: e.apply(str, (value, plain))[0])

    match = _SPECIFICATION.fullmatch(text)
    parts = match.groupdict("") if match else {}
    if parts:
        parts["fill"] = parts["fill"] or parts["zero"] or " "
        parts["align"] = parts["align"] or ("<" if is_text else "=" if parts["zero"] else ">")
    if (
        not parts
        or (parts["separator"] and parts["fill"] + parts["align"] == "0=")
        or (isinstance(plain, types.Float) and parts["precision"] and not parts["style"])
    ):
        raise cannot(f"the format specification {text!r} is not supported", "See the manual's page on text")
    try:
        format("" if is_text else 0 if is_integer(plain) else 0.0, text.replace(parts["width"] or "\0", "1"))
    except ValueError as error:
        raise errors.TypingError(str(error)) from None

    def emit(emitter: Emitter, value: Value, _: Value) -> Value:
        bare = emitter.retain(STR, value) if is_text else _digits(emitter, value, plain, parts)
        settings = (
            *(ord(parts[name] or "\0") for name in ("fill", "align")),
            int(parts["width"] or 0),
            int(parts["precision"] or END) if is_text else END,
            0 if is_text else ord(parts["sign"] or "-"),
            ord(parts["separator"] or "\0"),
            4 if parts["style"] in _BASES else 3,
        )
        made = make(
            emitter.holding(STR, bare), "lay_out", STR, Text.of(emitter, STR, bare), *map(I64, settings)
        )
        emitter.release(STR, bare)
        return made

    return Operation(STR, (plain, specification), emit)


def _digits(emitter: Emitter, value: Value, type_: NumbaType, parts: dict[str, str]) -> Value:
    style = parts["style"]
    if is_integer(type_) and style in ("", "d", *_BASES):
        wide = types.uint64 if type_ == types.uint64 else types.int64
        base, is_upper = I64(_BASES.get(style, 10)), I64(int(style == "X"))
        return make(emitter, f"format_{wide}", STR, emitter.cast(value, type_, wide), base, is_upper)
    if not style:
        return emitter.apply(str, (value, type_))[0]
    number, _ = emitter.apply(float, (value, type_))
    precision = I64(int(parts["precision"] or 6))
    return make(
        emitter, "format_real", STR, emitter.builder.fpext(number, DOUBLE), I64(ord(style)), precision
    )
