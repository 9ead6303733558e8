"""Floats: powers, roots and logarithms that agree with Python where Numba's do not, or are missing."""

import math
import operator
import sys
from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba.core import types

from rabbet.functions.body.integers import is_real, rounded
from rabbet.functions.body.rules import (
    DOUBLE,
    I64,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    exact_name,
    rule,
)

UNKNOWN_TO_NUMBA: list[object] = [math.cbrt]


def _power(policy: Policy, left: NumbaType, right: NumbaType, raises_on_zero: bool) -> Operation | None:
    """Numba multiplies in a loop for an integer exponent, which is neither accurate nor SIMD."""
    if not is_real(left, right):
        return None
    is_single = left == types.float32 and (right == types.float32 or isinstance(right, types.Literal))
    result = types.float32 if is_single else types.float64

    def emit(emitter: Emitter, base: Value, exponent: Value) -> Value:
        builder = emitter.builder
        known = right.literal_value if isinstance(right, types.Literal) else None
        known = exponent.constant if isinstance(exponent, ir.Constant) else known
        zero, infinity = base.type(0.0), base.type(math.inf)
        if raises_on_zero:
            is_pole = builder.and_(
                builder.fcmp_ordered("==", base, zero), builder.fcmp_ordered("<", exponent, zero)
            )
            emitter.fail_if(is_pole, ZeroDivisionError, "zero to a negative power")
        if not policy.exact_math:
            if known in (2, 3, 4):
                square = builder.fmul(base, base)
                return square if known == 2 else builder.fmul(square, base if known == 3 else square)
            if known == -1:
                return builder.fdiv(base.type(1.0), base)
            if known == 0.5:  # pow gives 0 for -0 and infinity for -infinity
                root = rounded(emitter, rounded(emitter, base, "sqrt"), "fabs")
                return builder.select(builder.fcmp_ordered("==", base, base.type(-math.inf)), infinity, root)
        return emitter.call("powf" if is_single else "pow", base.type, base, exponent)

    return Operation(result, (result, result), emit)


@rule(operator.pow, operator.ipow, pow, udf_only=True)
def _power_operator(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    return _power(policy, left, right, raises_on_zero=True)


@rule(math.pow, udf_only=True)
def _power_function(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    return _power(policy, left, right, raises_on_zero=False)


@rule(math.cbrt, np.cbrt)
def _cube_root(policy: Policy, operand: NumbaType) -> Operation | None:
    if not is_real(operand):
        return None
    name, result = ("cbrtf", operand) if operand == types.float32 else ("cbrt", types.float64)
    return Operation(result, (result,), lambda emitter, value: emitter.call(name, value.type, value))


@rule(math.hypot)
def _hypot(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    if not is_real(left, right) or left == right == types.float32:
        return None
    return Operation(types.float64, (types.float64,) * 2, lambda e, x, y: e.call("hypot", DOUBLE, x, y))


def _fused(emitter: Emitter, *values: Value) -> Value:
    return emitter.call("llvm.fma.f64", DOUBLE, *values)


def _has_sign(emitter: Emitter, value: Value) -> Value:
    return emitter.builder.icmp_signed("<", emitter.builder.bitcast(value, I64), I64(0))


def _size_within(low: float, high: float) -> Callable[..., Value]:
    def emit(emitter: Emitter, value: Value) -> Value:
        builder, size = emitter.builder, rounded(emitter, value, "fabs")
        return builder.and_(
            builder.fcmp_ordered(">=", size, DOUBLE(low)), builder.fcmp_ordered("<", size, DOUBLE(high))
        )

    return emit


def _number_that(comparison: str) -> Callable[..., Value]:
    def emit(emitter: Emitter, x: Value, y: Value) -> Value:
        builder = emitter.builder
        wins = builder.or_(builder.fcmp_ordered(comparison, x, y), builder.fcmp_unordered("uno", y, y))
        return builder.select(wins, x, y)

    return emit


def _register_of_doubles(name: str, result: NumbaType, count: int, emit: Callable[..., Value]) -> None:
    if function := getattr(math, name, None):  # most are from Python 3.15
        UNKNOWN_TO_NUMBA.append(function)

        @rule(function)
        def of_doubles(policy: Policy, *operands: NumbaType) -> Operation | None:
            fits = len(operands) == count and is_real(*operands)
            return Operation(result, (types.float64,) * count, emit) if fits else None


_register_of_doubles("fma", types.float64, 3, _fused)
_register_of_doubles("fmax", types.float64, 2, _number_that(">"))
_register_of_doubles("fmin", types.float64, 2, _number_that("<"))
_register_of_doubles("signbit", types.boolean, 1, _has_sign)
_register_of_doubles("isnormal", types.boolean, 1, _size_within(sys.float_info.min, math.inf))
_register_of_doubles("issubnormal", types.boolean, 1, _size_within(math.ulp(0), sys.float_info.min))


@rule(math.log)
def _logarithm_to_base(policy: Policy, operand: NumbaType, base: NumbaType) -> Operation | None:
    """Scalar, because users take the floor of `log(1000, 10)` and expect what Python gives."""
    if not is_real(operand, base):
        return None

    def emit(emitter: Emitter, *values: Value) -> Value:
        logarithms = [(emitter.call(exact_name("log"), DOUBLE, value), types.float64) for value in values]
        return emitter.apply(operator.truediv, *logarithms)[0]

    return Operation(types.float64, (types.float64,) * 2, emit)
