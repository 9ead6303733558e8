"""Integer arithmetic against Python's, in single calls and in SIMD lanes."""

import math
import operator

import numba
import numpy as np
import pytest

import rabbet as rb

LIMITS = {
    int: (-(2**63), 2**63 - 1),
    np.uint64: (0, 2**64 - 1),
    np.int8: (-128, 127),
    np.uint32: (0, 2**32 - 1),
}
EDGES = [
    0,
    1,
    2,
    3,
    7,
    62,
    63,
    64,
    65,
    127,
    128,
    2**31,
    2**32 - 1,
    3037000499,
    3037000500,
    2**53 + 1,
    2**62,
    2**63 - 1,
    2**63,
    2**64 - 1,
]


def edges(kind):
    low, high = LIMITS[kind]
    return sorted({value for edge in EDGES for value in (edge, -edge) if low <= value <= high})


def outcome(function, *arguments, result=None):
    try:
        value = function(*arguments)
    except (ArithmeticError, ValueError) as error:
        return type(error)
    return value if result is None or LIMITS[result][0] <= value <= LIMITS[result][1] else OverflowError


def compiled(expression, *types, **options):
    function = eval(f"lambda {', '.join('abc'[: len(types) - 1])}: {expression}", {"math": math, "np": np})
    return rb.udf(function, name="f", signatures=[(types[:-1], types[-1])], **options)


def in_lanes(function, *values):
    """The result in the middle of a long array of harmless rows."""
    kinds = function.declaration.signatures[0].parameters
    columns = [np.ones(100, kind.dtype) for kind in kinds]
    for column, value in zip(columns, values, strict=True):
        column[37] = value
    return function(*columns)[37].item()


def shift_left(a, b):
    return a << min(b, 100)


def power(a, b):
    if b < 0:
        raise ValueError
    return a ** (b if b < 100 else 100 + b % 2)


@pytest.mark.parametrize(
    ("expression", "reference", "left", "right", "result"),
    [
        *[
            (f"a {symbol} b", reference, *kinds)
            for symbol, reference in [("+", operator.add), ("-", operator.sub), ("*", operator.mul)]
            for kinds in [
                (int, int, int),
                (np.uint64,) * 3,
                (np.uint64, int, np.uint64),
                (np.int8, np.uint32, int),
            ]
        ],
        ("a * b", operator.mul, np.uint32, np.uint32, np.uint64),
        ("a - b", operator.sub, np.uint32, np.uint32, int),
        ("a + b", operator.add, np.int8, np.int8, np.int8),
        ("a // b", operator.floordiv, int, int, int),
        ("a % b", operator.mod, int, int, int),
        ("divmod(a, b)[0]", operator.floordiv, np.uint64, np.uint64, np.uint64),
        ("a << b", shift_left, int, int, int),
        ("a << b", shift_left, np.uint64, int, np.uint64),
        ("a << b", shift_left, np.uint32, np.int8, np.uint64),
        ("a >> b", operator.rshift, int, int, int),
        ("a >> b", operator.rshift, np.uint64, int, np.uint64),
        ("a ** b", power, int, int, int),
        ("a & b", operator.and_, np.uint64, int, np.uint64),
        ("a ^ b", operator.xor, np.uint64, int, np.uint64),
        ("a | b", operator.or_, np.int8, np.uint32, int),
        ("a < b", operator.lt, np.uint64, int, int),
        ("a == b", operator.eq, int, np.uint64, int),
        ("max(a, b)", max, np.uint64, int, np.uint64),
        ("sum((a, b))", operator.add, int, int, int),
        ("a if a > 5 else b", lambda a, b: a if a > 5 else b, np.uint64, int, np.uint64),
    ],
)
def test_binary_operations_are_exact_or_raise(expression, reference, left, right, result):
    function = compiled(expression, left, right, result)
    for a in edges(left):
        for b in edges(right):
            expected = outcome(reference, a, b, result=result)
            assert outcome(function, a, b) == expected, (a, b)
            assert outcome(in_lanes, function, a, b) == expected, (a, b)


@pytest.mark.parametrize(
    ("expression", "kind", "result"),
    [
        ("-a", int, int),
        ("-a", np.uint64, int),
        ("abs(a)", int, int),
        ("abs(a)", np.int8, int),
        ("a * 3", int, int),
        ("a * -3", int, int),
        ("a * 3", np.uint64, np.uint64),
        ("a + 1", np.uint64, np.uint64),
        ("a - 1", np.uint64, np.uint64),
        ("a ** 3", int, int),
        ("a // -1", int, int),
        ("a + (a > 0)", int, int),
        ("math.floor(a)", int, int),
        ("int(a)", np.uint64, np.uint64),
        ("a", int, np.int8),
        ("a", np.uint64, int),
    ],
)
def test_unary_operations_are_exact_or_raise(expression, kind, result):
    function = compiled(expression, kind, result)
    for a in edges(kind):
        expected = outcome(function.__wrapped__, a, result=result)
        assert (outcome(function, a), outcome(in_lanes, function, a)) == (expected, expected), a


@pytest.mark.parametrize("name", ["int", "round", "math.floor", "math.ceil", "math.trunc"])
def test_float_to_integer_raises_as_python_does(name):
    function = compiled(f"{name}(a)", float, int)
    assert ": vectorized" in function.explain()
    for a in [0.5, 1.5, -2.5, -0.0, 1e18, 2.0**63, -(2.0**63), -1e19, math.inf, -math.inf, math.nan]:
        expected = outcome(function.__wrapped__, a, result=int)
        assert (outcome(function, a), outcome(in_lanes, function, a)) == (expected, expected), a


def test_explicit_casts_are_checked():
    function = compiled("np.uint8(a)", int, int)
    assert function(255) == 255
    with pytest.raises(OverflowError, match="the value does not fit uint8"):
        function(256)


def test_a_float_result_for_int_must_be_whole():
    half = compiled("a / 2", int, int)
    assert half(4) == 2
    with pytest.raises(ValueError, match="the result must be int, but has a fraction"):
        half(3)


def test_each_return_converts_on_its_own():
    function = compiled("a", int, int)
    assert function(2**53 + 1) == 2**53 + 1

    @rb.udf
    def mixed(a: int) -> int:
        if a < 0:
            return 0.0
        return a

    assert (mixed(-1), mixed(2**53 + 1)) == (0, 2**53 + 1)


def test_checked_arithmetic_stays_vectorized():
    assert ": vectorized" in compiled("a * b + a - (b << 2)", int, int, int).explain()


def test_wrapping_computes_hashes():
    @rb.udf(wrapping=True)
    def fnv(data: bytes) -> np.uint64:
        state = 14695981039346656037
        for byte in data:
            state = (state ^ byte) * 1099511628211
        return state

    @rb.udf(wrapping=True)
    def mix(x: np.uint64) -> np.uint64:
        x = (x ^ (x >> 30)) * 0x3F58476D1CE4E5B9
        return x ^ (x >> 27)

    assert fnv(b"foobar") == 0x85944171F73967E8
    x = ((2**64 - 5) ^ ((2**64 - 5) >> 30)) * 0x3F58476D1CE4E5B9 % 2**64
    assert mix(2**64 - 5) == x ^ (x >> 27)
    assert compiled("a + 1", int, np.int8, wrapping=True)(127) == -128


def test_njit_callees_and_array_operations_keep_their_own_rules():
    twice = numba.njit(lambda a: a * 2)

    @rb.udf
    def through_callee(a: int) -> int:
        return twice(a)

    @rb.udf
    def through_array(values: list[int]) -> list[int]:
        return values * 2

    assert through_callee(2**62) == -(2**63)
    assert through_array([2**62]) == [-(2**63)]


def test_nested_functions_are_checked():
    @rb.udf
    def outer(values: list[int]) -> int:
        return sorted([v for v in values], key=lambda v: v * v)[0]  # noqa: C416

    assert outer([3, -2, 5]) == -2
    with pytest.raises(OverflowError):
        outer([2**40, 1])
