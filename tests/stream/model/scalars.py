"""RQL's scalar rules on Python's exact numbers. NULL is None."""

import math
import operator
import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

RANKS = ["BYTE", "INTEGER", "UINT", "RATIONAL", "FLOAT", "DOUBLE", "STRING"]
FLOATS = ("FLOAT", "DOUBLE")
RANGES = {"BYTE": range(256), "INTEGER": range(-(2**31), 2**31), "UINT": range(2**32)}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

# The points met so far on which the manual lists a difference from RetractorDB.
disputed = set()


class Type(NamedTuple):
    name: str
    width: int = 0  # of a STRING


def highest(*types):
    return max(types, key=lambda type: (RANKS.index(type.name), type.width))


def single(number):
    with np.errstate(over="ignore"):
        return float(np.float32(number))


def continued_fraction(number):
    best, terms, rest = None, [], abs(number)
    while len(terms) < 12:
        terms.append(math.floor(rest))
        value = Fraction(terms[-1])
        for term in reversed(terms[:-1]):
            value = term + 1 / value
        if max(value.numerator, value.denominator) >= 2**31:
            break
        best = value
        if rest - terms[-1] < 1e-6:
            break
        rest = 1 / (rest - terms[-1])
    return -best if best and number < 0 else best


def parse_prefix(text, type):
    if type == "INTEGER":
        match = re.match(r"-?\d+", text)
        return convert(int(match[0]), type) if match else None
    match = re.match(r"-?(inf|nan)|-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text)
    return convert(float(match[0]), type) if match else None


def convert(value, type):
    """`type` is a name. A string is not cut."""
    if value is None:
        return None
    if isinstance(value, str):
        return value if type == "STRING" else parse_prefix(value, type)
    if type == "STRING":
        if math.isnan(value):
            disputed.add("to_string of NaN")
        if isinstance(value, Fraction):
            return f"{value.numerator}/{value.denominator}"
        return f"{value:.6f}" if isinstance(value, float) else str(value)
    if type == "DOUBLE":
        return float(value)
    if type == "FLOAT":
        if isinstance(value, Fraction):
            return single(single(value.numerator) / single(value.denominator))
        return single(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if type != "RATIONAL":
        return int(value) if int(value) in RANGES[type] else None
    if isinstance(value, float) and value == -(2**31):
        disputed.add("a RATIONAL rounded to -2^31")
    if isinstance(value, float) and not value.is_integer():
        return continued_fraction(value)
    value = Fraction(value)
    return value if value.numerator in RANGES["INTEGER"] and value.denominator < 2**31 else None


def store(value, type):
    value = convert(value, type.name)
    return value[: type.width] if isinstance(value, str) else value


def operands(type, *values):
    """Whole numbers are computed with and compared as they are."""
    return values if type in RANGES else tuple(convert(value, type) for value in values)


def arithmetic(symbol, type, left, right):
    left, right = operands(type, left, right)
    if left is None or right is None or (symbol == "/" and right == 0):
        return None
    if symbol == "^":
        return power(type, left, right)
    return convert(OPERATORS[symbol](Fraction(left) if type in RANGES else left, right), type)


def power(type, base, exponent):
    if type not in FLOATS and exponent >= 0 and exponent == int(exponent):
        # Only -1, 0 and 1 survive 64 multiplications, and for them only the parity counts.
        return convert(Fraction(base) ** int(min(exponent, 64 + exponent % 2)), type)
    try:
        result = math.pow(base, exponent)
    except ValueError, OverflowError:
        return None
    return convert(result, type) if math.isfinite(result) else None


def compare(symbol, type, left, right):
    left, right = operands(type, left, right)
    return None if left is None or right is None else COMPARISONS[symbol](left, right)


def negate(type, value):
    if value is None:
        return None
    return RANGES[type][-1] - value if type in ("BYTE", "UINT") else convert(-value, type)


def whole(rounding):
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


def logarithm(function):
    return lambda x: function(x) if x > 0 else -math.inf if x == 0 else math.nan


# These give their argument's type.
ROUNDINGS = {
    "Floor": whole(math.floor),
    "Ceil": whole(math.ceil),
    "trunc": whole(math.trunc),
    "round": whole(lambda x: math.floor(abs(Fraction(x)) + Fraction(1, 2))),
}
IRRATIONALS = {
    "Sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "tan": lambda x: math.tan(x) if math.isfinite(x) else math.nan,
    "log": logarithm(math.log),
    "log2": logarithm(math.log2),
}
CONVERSIONS = {"to_integer": "INTEGER", "to_float": "FLOAT", "to_double": "DOUBLE", "to_string": "STRING"}


def finite_result(function, value):
    try:
        result = function(value)
    except ValueError, OverflowError:
        return None
    return result if math.isfinite(result) else None


def call(function, type, value):
    """`type` is the name of the result's."""
    if function == "isnull":
        return int(value is None)
    if function == "null2zero":
        if value is None and type == "STRING":
            disputed.add("null2zero of a string")
        return convert(0, type) if value is None else value
    if value is None:
        return None
    if function in CONVERSIONS:
        return convert(value, type)
    if function in ("sin", "cos", "exp"):
        return finite_result(getattr(math, function), float(value))
    if function in ("IsZero", "IsNonZero"):
        return int((value == 0) == (function == "IsZero"))
    if function in ("Abs", "Length"):
        return convert(abs(value), type) if function == "Abs" else len(value)
    return convert((ROUNDINGS | IRRATIONALS)[function](float(value)), type)


def reduced_type(type):
    return type if type.name in FLOATS else Type("RATIONAL")


def reduce(reducer, type, values):
    """`type` is the name of the result's."""
    values = [convert(value, type) for value in values if value is not None]
    if not values or None in values:
        return None
    if reducer in ("MIN", "MAX"):
        if not all(map(math.isfinite, values)):
            disputed.add("MIN or MAX of NaN or infinity")
        numbers = [value for value in values if not math.isnan(value)]
        return {"MIN": min, "MAX": max}[reducer](
            numbers, key=lambda value: (value, math.copysign(1, value)), default=math.nan
        )
    total = convert(0, type)
    for value in values:
        total = arithmetic("+", type, total, value)
    return total if reducer == "SUMC" else arithmetic("/", type, total, len(values))
