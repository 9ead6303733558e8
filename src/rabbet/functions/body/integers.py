"""Integers that never wrap in silence.

Results are int64, or uint64 where an operand is one. The checks are comparisons and bit tests, which stay
SIMD where LLVM's overflow intrinsics would not.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from rabbet.functions.body.rules import DOUBLE, I1, I64, Emitter, NumbaType, Operation, Policy, Value, rule

_WIDE = ir.IntType(128)


def is_integer(*candidates: NumbaType) -> bool:
    return all(isinstance(candidate, types.Integer | types.Boolean) for candidate in candidates)


def is_real(*candidates: NumbaType) -> bool:
    return all(is_integer(each) or isinstance(each, types.Float) for each in candidates)


def bounds(type_: NumbaType) -> tuple[int, int]:
    if isinstance(type_, types.Literal):
        return int(type_.literal_value), int(type_.literal_value)
    return (0, 1) if isinstance(type_, types.Boolean) else (type_.minval, type_.maxval)


def _contains(type_: NumbaType, *numbers: int) -> bool:
    return all(type_.minval <= number <= type_.maxval for number in numbers)


def _is_signed(type_: NumbaType) -> bool:
    return bounds(type_)[0] < 0


def _compare(emitter: Emitter, signed: bool, comparison: str, a: Value, b: Value | int) -> Value:
    compare = emitter.builder.icmp_signed if signed else emitter.builder.icmp_unsigned
    return compare(comparison, a, a.type(b) if isinstance(b, int) else b)


def _resize(emitter: Emitter, value: Value, signed: bool, target: Any) -> Value:
    if value.type.width > target.width:
        return emitter.builder.trunc(value, target)
    return (emitter.builder.sext if signed else emitter.builder.zext)(value, target)


def _overflow_if(emitter: Emitter, condition: Value, what: str, target: NumbaType) -> None:
    if not emitter.policy.wrapping:
        emitter.fail_if(condition, OverflowError, f"{what} does not fit {target}")


def _narrow(emitter: Emitter, value: Value, low: int, high: int, target: NumbaType, what: str) -> Value:
    """`value`, which lies from `low` to `high`, as a `target`."""
    if low < target.minval:
        _overflow_if(emitter, _compare(emitter, True, "<", value, target.minval), what, target)
    if high > target.maxval:
        _overflow_if(emitter, _compare(emitter, low < 0, ">", value, target.maxval), what, target)
    return _resize(emitter, value, low < 0, ir.IntType(target.bitwidth))


def fit(emitter: Emitter, value: Value, source: NumbaType, target: NumbaType, what: str) -> Value:
    """An integer or a bool as another integer type. `what` names it in the error."""
    return _narrow(emitter, value, *bounds(source), target, what)


def from_float(emitter: Emitter, value: Value, target: NumbaType, what: str) -> Value:
    """A whole float as an integer. NaN and too large a value raise, with `wrapping` too."""
    builder = emitter.builder
    value = builder.fpext(value, DOUBLE)
    emitter.fail_if(
        builder.fcmp_unordered("uno", value, value), ValueError, "cannot convert float NaN to integer"
    )
    is_low = builder.fcmp_ordered("<", value, DOUBLE(float(target.minval)))
    is_high = builder.fcmp_ordered(">=", value, DOUBLE(float(target.maxval + 1)))
    emitter.fail_if(builder.or_(is_low, is_high), OverflowError, f"{what} does not fit {target}")
    return (builder.fptosi if target.signed else builder.fptoui)(value, ir.IntType(target.bitwidth))


def rounded(emitter: Emitter, value: Value, mode: str) -> Value:
    return emitter.call(f"llvm.{mode}.{value.type.intrinsic_name}", value.type, value)


def result_type(*operands: NumbaType) -> NumbaType:
    return types.uint64 if any(types.unliteral(each) == types.uint64 for each in operands) else types.int64


def _operation(result: NumbaType, operands: tuple[NumbaType, ...], emit: Callable[..., Value]) -> Operation:
    return Operation(result, [types.unliteral(operand) for operand in operands], emit)


def _add_overflows(emitter: Emitter, signed: bool, a: Value, b: Value, total: Value) -> Value:
    builder = emitter.builder
    if not signed:
        return builder.icmp_unsigned("<", total, a)
    return builder.icmp_signed("<", builder.and_(builder.xor(a, total), builder.xor(b, total)), I64(0))


def _subtract_overflows(emitter: Emitter, signed: bool, a: Value, b: Value, difference: Value) -> Value:
    return _add_overflows(emitter, signed, difference, b, a)


def _as_double(builder: Any, value: Value, signed: bool) -> Value:
    """Puts each half into the fraction of a power of two: AVX2 would convert signed integers one by one."""
    bias = 2**63 if signed else 0
    high = builder.or_(builder.lshr(builder.xor(value, I64(-bias)), I64(32)), I64((1023 + 84) << 52))
    low = builder.or_(builder.and_(value, I64(2**32 - 1)), I64((1023 + 52) << 52))
    shifted = builder.fsub(builder.bitcast(high, DOUBLE), DOUBLE(float(2**84 + 2**52 + bias)))
    return builder.fadd(shifted, builder.bitcast(low, DOUBLE))


def _multiply_overflows(emitter: Emitter, signed: bool, a: Value, b: Value, product: Value) -> Value:
    builder = emitter.builder
    if isinstance(a, ir.Constant):
        a, b = b, a
    if isinstance(b, ir.Constant) and b.constant > 0:
        type_ = types.int64 if signed else types.uint64
        is_low = _compare(emitter, signed, "<", a, -(-type_.minval // b.constant))
        return builder.or_(is_low, _compare(emitter, signed, ">", a, type_.maxval // b.constant))
    intrinsic = f"llvm.{'s' if signed else 'u'}mul.with.overflow.i64"
    flag = builder.extract_value(emitter.call(intrinsic, ir.LiteralStructType([I64, I1]), a, b), 1)
    # A wrapped product is at least 2**64 from the true one, and rounding moves them less than 2**14.
    x, y, wrapped = (_as_double(builder, each, signed) for each in (a, b, product))
    distance = rounded(emitter, builder.fsub(builder.fmul(x, y), wrapped), "fabs")
    return builder.select(emitter.in_lanes(), builder.fcmp_ordered(">", distance, DOUBLE(2.0**62)), flag)


def _register_arithmetic(
    symbol: str, name: str, instruction: str, overflows: Callable[..., Value] | None
) -> None:
    function = getattr(operator, f"__{name}__")

    @rule(function, getattr(operator, f"i{name}"), udf_only=True)
    def arithmetic(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
        if not is_integer(left, right) or (
            overflows is None and types.unliteral(left) == types.unliteral(right)
        ):
            return None
        corners = [function(a, b) for a in bounds(left) for b in bounds(right)]
        result = result_type(left, right)
        if name == "mul" and not _contains(result, *corners) and _contains(types.uint64, *corners):
            result = types.uint64
        what = f"the result of {symbol}"
        is_mixed = not policy.wrapping and not _contains(result, *bounds(left), *bounds(right))

        def emit(emitter: Emitter, a: Value, b: Value) -> Value:
            width = _WIDE if is_mixed else I64
            a, b = (
                width(bounds(type_)[0])
                if isinstance(type_, types.Literal)
                else _resize(emitter, value, _is_signed(type_), width)
                for value, type_ in ((a, left), (b, right))
            )
            value = getattr(emitter.builder, instruction)(a, b)
            if is_mixed:
                return _narrow(emitter, value, -(2**127), 2**127 - 1, result, what)
            if overflows is not None and not _contains(result, *corners):
                _overflow_if(emitter, overflows(emitter, result.signed, a, b, value), what, result)
            return value

        return _operation(result, (left, right), emit)


_register_arithmetic("+", "add", "add", _add_overflows)
_register_arithmetic("-", "sub", "sub", _subtract_overflows)
_register_arithmetic("*", "mul", "mul", _multiply_overflows)
_register_arithmetic("&", "and", "and_", None)
_register_arithmetic("|", "or", "or_", None)
_register_arithmetic("^", "xor", "xor", None)


def _register_comparison(function: Any, symbol: str) -> None:
    @rule(function, udf_only=True)
    def mixed_comparison(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
        """Numba would compare a uint64 and a signed integer as floats."""
        if not is_integer(left, right) or result_type(left, right).signed:
            return None
        is_mixed = _is_signed(left) or _is_signed(right)

        def emit(emitter: Emitter, a: Value, b: Value) -> Value:
            width = _WIDE if is_mixed else I64
            a, b = _resize(emitter, a, _is_signed(left), width), _resize(emitter, b, _is_signed(right), width)
            return _compare(emitter, is_mixed, symbol, a, b)

        return _operation(types.boolean, (left, right), emit)


for _name, _symbol in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _register_comparison(getattr(operator, _name), _symbol)


def _register_division(keys: tuple[Any, ...], parts: tuple[int, ...]) -> None:
    @rule(*keys, udf_only=True)
    def division(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
        if not is_integer(left, right):
            return None
        type_ = result_type(left, right)
        result = type_ if len(parts) == 1 else types.UniTuple(type_, 2)

        def emit(emitter: Emitter, a: Value, b: Value) -> Value:
            builder = emitter.builder
            a, b = fit(emitter, a, left, type_, "the dividend"), fit(emitter, b, right, type_, "the divisor")
            emitter.fail_if(builder.icmp_signed("==", b, I64(0)), ZeroDivisionError, "division by zero")
            if type_.signed:
                # The processor traps on this one pair. Dividing by 1 instead gives the wrapped answer.
                traps = builder.and_(
                    _compare(emitter, True, "==", a, type_.minval), _compare(emitter, True, "==", b, -1)
                )
                if 0 in parts:
                    _overflow_if(emitter, traps, "the result of //", type_)
                b = builder.select(traps, I64(1), b)
                quotient, rest = builder.sdiv(a, b), builder.srem(a, b)
                is_below = builder.and_(
                    _compare(emitter, True, "!=", rest, 0),
                    _compare(emitter, True, "<", builder.xor(rest, b), 0),
                )
                both = (
                    builder.sub(quotient, builder.zext(is_below, I64)),
                    builder.select(is_below, builder.add(rest, b), rest),
                )
            else:
                both = builder.udiv(a, b), builder.urem(a, b)
            return both[parts[0]] if len(parts) == 1 else emitter.context.make_tuple(builder, result, both)

        return _operation(result, (left, right), emit)


_register_division((operator.floordiv, operator.ifloordiv), (0,))
_register_division((operator.mod, operator.imod), (1,))
_register_division((divmod,), (0, 1))


def _shift(left: NumbaType, right: NumbaType, is_left: bool) -> Operation | None:
    if not is_integer(left, right):
        return None
    result = result_type(left)
    if is_left and not _is_signed(left) and not isinstance(left, types.Literal | types.Boolean):
        result = types.uint64

    def emit(emitter: Emitter, a: Value, count: Value) -> Value:
        builder = emitter.builder
        a, count = _resize(emitter, a, _is_signed(left), I64), _resize(emitter, count, _is_signed(right), I64)
        if _is_signed(right):
            emitter.fail_if(_compare(emitter, True, "<", count, 0), ValueError, "negative shift count")
        is_far = _compare(emitter, False, ">", count, 63)
        count = builder.select(is_far, I64(63), count)
        shift_right = builder.ashr if result.signed else builder.lshr
        if not is_left:
            return (
                shift_right(a, count)
                if result.signed
                else builder.select(is_far, I64(0), shift_right(a, count))
            )
        value = builder.select(is_far, I64(0), builder.shl(a, count))
        _overflow_if(
            emitter, builder.icmp_signed("!=", shift_right(value, count), a), "the result of <<", result
        )
        return value

    return _operation(result, (left, right), emit)


@rule(operator.lshift, operator.ilshift, udf_only=True)
def _shift_left(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    return _shift(left, right, True)


@rule(operator.rshift, operator.irshift, udf_only=True)
def _shift_right(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    return _shift(left, right, False)


@rule(operator.pow, operator.ipow, pow, udf_only=True)
def _power(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
    """A negative literal exponent gives a float, by the rule for floats."""
    if not is_integer(left, right) or bounds(right)[1] < 0:
        return None
    result = result_type(left)

    def multiply(emitter: Emitter, a: Value, b: Value) -> Value:
        product = emitter.builder.mul(a, b)
        _overflow_if(
            emitter, _multiply_overflows(emitter, result.signed, a, b, product), "the result of **", result
        )
        return product

    def unrolled(emitter: Emitter, base: Value, exponent: int) -> Value:
        if exponent < 2:
            return base if exponent else I64(1)
        half = unrolled(emitter, base, exponent // 2)
        square = multiply(emitter, half, half)
        return multiply(emitter, square, base) if exponent % 2 else square

    def emit(emitter: Emitter, base: Value, exponent: Value) -> Value:
        builder = emitter.builder
        base = _resize(emitter, base, _is_signed(left), I64)
        if isinstance(right, types.Literal):
            return unrolled(emitter, base, bounds(right)[0])
        exponent = _resize(emitter, exponent, _is_signed(right), I64)
        if _is_signed(right):
            message = "an integer to a negative power is not an integer. Make the base a float"
            emitter.fail_if(_compare(emitter, True, "<", exponent, 0), ValueError, message)
        # From the exponent's highest bit down, so that no step exceeds the result.
        value = cgutils.alloca_once(builder, I64)
        builder.store(I64(1), value)
        bits = builder.sub(I64(64), builder.ctlz(exponent, I1(0)))
        with cgutils.for_range(builder, bits) as loop:
            bit = builder.trunc(
                builder.lshr(exponent, builder.sub(builder.sub(bits, I64(1)), loop.index)), I1
            )
            square = multiply(emitter, builder.load(value), builder.load(value))
            builder.store(multiply(emitter, square, builder.select(bit, base, I64(1))), value)
        return builder.load(value)

    return _operation(result, (left, right), emit)


@rule(operator.neg, udf_only=True)
def _negate(policy: Policy, operand: NumbaType) -> Operation | None:
    if not is_integer(operand):
        return None

    def emit(emitter: Emitter, value: Value) -> Value:
        value = _resize(emitter, value, _is_signed(operand), I64)
        comparison = "==" if _is_signed(operand) else ">"
        _overflow_if(
            emitter, _compare(emitter, False, comparison, value, 2**63), "the result of -", types.int64
        )
        return emitter.builder.neg(value)

    return _operation(types.int64, (operand,), emit)


@rule(abs, udf_only=True)
def _absolute(policy: Policy, operand: NumbaType) -> Operation | None:
    if not is_integer(operand) or not _is_signed(operand):
        return None

    def emit(emitter: Emitter, value: Value) -> Value:
        builder = emitter.builder
        value = builder.sext(value, I64)
        _overflow_if(emitter, _compare(emitter, False, "==", value, 2**63), "the result of abs", types.int64)
        return builder.select(_compare(emitter, True, "<", value, 0), builder.neg(value), value)

    return _operation(types.int64, (operand,), emit)


def _register_extreme(function: Any, beats: Any) -> None:
    @rule(function, udf_only=True)
    def extreme(policy: Policy, first: NumbaType, second: NumbaType, *others: NumbaType) -> Operation | None:
        """Numba would give a float for a uint64 and a signed integer."""
        operands = (first, second, *others)
        if not is_integer(*operands) or result_type(*operands).signed:
            return None

        def emit(emitter: Emitter, *values: Value) -> Value:
            best, *rest = (
                _resize(emitter, v, _is_signed(t), _WIDE) for v, t in zip(values, operands, strict=True)
            )
            for value in rest:
                best = emitter.builder.select(_compare(emitter, True, beats, value, best), value, best)
            return _narrow(
                emitter, best, -(2**63), 2**64 - 1, types.uint64, f"the result of {function.__name__}"
            )

        return _operation(types.uint64, operands, emit)


_register_extreme(min, "<")
_register_extreme(max, ">")


def _register_to_integer(key: Any, mode: str, target: NumbaType = None) -> None:
    @rule(key, udf_only=True)
    def to_integer(policy: Policy, operand: NumbaType) -> Operation | None:
        if is_integer(operand):
            result = target or result_type(operand)
            return _operation(
                result, (operand,), lambda e, value: fit(e, value, operand, result, "the value")
            )
        if isinstance(operand, types.Float):
            result = target or types.int64
            return Operation(
                result,
                (operand,),
                lambda e, value: from_float(e, rounded(e, value, mode), result, "the float"),
            )
        return None


for _key, _mode in {
    int: "trunc",
    math.trunc: "trunc",
    math.floor: "floor",
    math.ceil: "ceil",
    round: "rint",
}.items():
    _register_to_integer(_key, _mode)
for _target in types.integer_domain:
    _register_to_integer(_target, "trunc", _target)
