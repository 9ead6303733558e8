"""`round(x, digits)` as Python's, which rounds the number itself and not its product with a power of ten."""

import math
from collections.abc import Sequence

from llvmlite import ir
from numba.core import cgutils, types

from rabbet.functions.body.integers import bounds, is_integer, is_real, result_type, rounded
from rabbet.functions.body.rules import DOUBLE, I1, I64, Emitter, NumbaType, Operation, Policy, Value, rule

_MOST_EXACT_DIGITS = 22  # 1e22 is the last power of ten that a double holds exactly
_MOST_INTEGER_DIGITS = 19  # in a power of ten that 64 bits hold
_ENOUGH_DIGITS = 1000


@rule(round, udf_only=True, keywords=("number", "ndigits"))
def _round_to_digits(policy: Policy, operand: NumbaType, digits: NumbaType) -> Operation | None:
    if not is_real(operand) or not is_integer(digits):
        return None
    result = result_type(operand) if is_integer(operand) else operand
    fewest, most = bounds(digits)

    def emit(emitter: Emitter, value: Value, count: Value) -> Value:
        builder = emitter.builder
        if fewest == most:
            count = I64(max(-_ENOUGH_DIGITS, min(most, _ENOUGH_DIGITS)))
        elif fewest == 0:
            count = emitter.call("llvm.umin.i64", I64, count, I64(_ENOUGH_DIGITS))
        if is_integer(operand):
            return value if fewest >= 0 else _round_integer(emitter, value, count, result)
        value = builder.fpext(value, DOUBLE)
        if max(-fewest, most) <= _MOST_EXACT_DIGITS:
            value = _round_by_scale(emitter, value, count)
        else:
            value = emitter.choose(
                builder.icmp_unsigned("<=", _magnitude(emitter, count), I64(_MOST_EXACT_DIGITS)),
                lambda: _round_by_scale(emitter, value, count),
                lambda: _round_by_spelling(emitter, value, count),
            )
        return emitter.cast(value, types.float64, result)

    return Operation(result, (result, result_type(digits)), emit)


def _magnitude(emitter: Emitter, number: Value) -> Value:
    builder = emitter.builder
    return builder.select(builder.icmp_signed("<", number, I64(0)), builder.neg(number), number)


def _look_up(emitter: Emitter, table: Sequence[Value], index: Value) -> Value:
    module, name = emitter.builder.module, f"rabbet.powers_of_ten.{table[0].type}"
    array = module.globals.get(name)
    if array is None:
        array = cgutils.global_constant(module, name, ir.Constant.literal_array(table))
    return emitter.builder.load(emitter.builder.gep(array, [I64(0), index], inbounds=True))


def _round_by_scale(emitter: Emitter, value: Value, digits: Value) -> Value:
    builder = emitter.builder
    powers = [DOUBLE(float(10**each)) for each in range(_MOST_EXACT_DIGITS + 1)]
    scale = _look_up(emitter, powers, _magnitude(emitter, digits))
    size, is_negative = rounded(emitter, value, "fabs"), builder.icmp_signed("<", digits, I64(0))
    scaled = builder.select(is_negative, builder.fdiv(size, scale), builder.fmul(size, scale))
    lost = builder.select(
        is_negative,
        emitter.call("llvm.fma.f64", DOUBLE, builder.fneg(scaled), scale, size),
        emitter.call("llvm.fma.f64", DOUBLE, size, scale, builder.fneg(scaled)),
    )
    nearest = rounded(emitter, scaled, "rint")
    offset = builder.fsub(scaled, nearest)
    # The sign of what scaling has lost decides what only looks like a tie.
    for tie, comparison in ((0.5, ">"), (-0.5, "<")):
        is_beyond = builder.and_(
            builder.fcmp_ordered("==", offset, DOUBLE(tie)),
            builder.fcmp_ordered(comparison, lost, DOUBLE(0.0)),
        )
        nearest = builder.select(is_beyond, builder.fadd(nearest, DOUBLE(2 * tie)), nearest)
    size = builder.select(is_negative, builder.fmul(nearest, scale), builder.fdiv(nearest, scale))
    result = emitter.call("llvm.copysign.f64", DOUBLE, size, value)
    return builder.select(builder.fcmp_ordered("<", scaled, DOUBLE(2.0**53)), result, value)


def _round_by_spelling(emitter: Emitter, value: Value, digits: Value) -> Value:
    result = emitter.call("rabbet_round_to_digits", DOUBLE, value, digits)
    was_infinite, is_infinite = (
        emitter.builder.fcmp_ordered("==", rounded(emitter, each, "fabs"), DOUBLE(math.inf))
        for each in (value, result)
    )
    overflows = emitter.builder.xor(was_infinite, is_infinite)
    emitter.fail_if(overflows, OverflowError, "rounded value too large to represent")
    return result


def _round_integer(emitter: Emitter, value: Value, digits: Value, type_: NumbaType) -> Value:
    builder = emitter.builder
    dropped = _magnitude(emitter, emitter.call("llvm.smin.i64", I64, digits, I64(0)))
    vanishes = builder.icmp_unsigned(">", dropped, I64(_MOST_INTEGER_DIGITS))
    powers = [I64(10**each) for each in range(_MOST_INTEGER_DIGITS + 1)]
    scale = _look_up(emitter, powers, builder.select(vanishes, I64(0), dropped))
    value = builder.select(vanishes, I64(0), value)
    size = _magnitude(emitter, value) if type_.signed else value
    quotient, below = builder.udiv(size, scale), builder.urem(size, scale)
    above = builder.sub(scale, below)
    is_odd_tie = builder.and_(builder.icmp_unsigned("==", below, above), builder.trunc(quotient, I1))
    goes_up = builder.or_(builder.icmp_unsigned(">", below, above), is_odd_tie)
    if (
        not emitter.policy.wrapping
    ):  # no multiple of ten is the lowest integer, so one limit serves both signs
        overflows = builder.icmp_unsigned(">", size, builder.sub(I64(type_.maxval), above))
        emitter.fail_if(
            builder.and_(goes_up, overflows), OverflowError, f"the result of round does not fit {type_}"
        )
    size = builder.select(goes_up, builder.add(size, above), builder.sub(size, below))
    if not type_.signed:
        return size
    return builder.select(builder.icmp_signed("<", value, I64(0)), builder.neg(size), size)
