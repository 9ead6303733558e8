"""Floats: powers, roots and logarithms that agree with Python where Numba's do not."""

import math
import operator

import numpy as np
from llvmlite import ir
from numba.core import types

from rabbet.functions.body.integers import is_integer, rounded
from rabbet.functions.body.rules import (
    DOUBLE,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    rule,
)
from rabbet.functions.machine.libm import exact_name


def _is_real(*candidates: NumbaType) -> bool:
    return all(is_integer(each) or isinstance(each, types.Float) for each in candidates)


def _power(policy: Policy, left: NumbaType, right: NumbaType, raises_on_zero: bool) -> Operation | None:
    """Numba multiplies in a loop for an integer exponent, which is neither accurate nor SIMD."""
    if not _is_real(left, right):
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
            emitter.fail_if(is_pole, ZeroDivisionError, "0.0 cannot be raised to a negative power")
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
    if not _is_real(operand):
        return None
    name, result = ("cbrtf", operand) if operand == types.float32 else ("cbrt", types.float64)
    return Operation(result, (result,), lambda emitter, value: emitter.call(name, value.type, value))


@rule(math.hypot)
def _hypot(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    if not _is_real(left, right) or left == right == types.float32:
        return None
    return Operation(types.float64, (types.float64,) * 2, lambda e, x, y: e.call("hypot", DOUBLE, x, y))


@rule(math.log)
def _logarithm_to_base(policy: Policy, operand: NumbaType, base: NumbaType) -> Operation | None:
    """Scalar, because users take the floor of `log(1000, 10)` and expect what Python gives."""
    if not _is_real(operand, base):
        return None

    def emit(emitter: Emitter, *values: Value) -> Value:
        logarithms = [(emitter.call(exact_name("log"), DOUBLE, value), types.float64) for value in values]
        return emitter.apply(operator.truediv, *logarithms)[0]

    return Operation(types.float64, (types.float64,) * 2, emit)
