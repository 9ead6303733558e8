"""Branches, loops, comprehensions and handlers, in random and chosen bodies, against CPython."""

import random
import textwrap

import numba
import pytest
from differential import check_bodies, define, outcome, refusal

import rabbet as rb


@numba.njit
def checked(n):
    if n % 4 == 3:
        raise KeyError("three")
    return n + 1


@numba.njit
def counting(n):
    for i in range(3):
        yield checked(n + i)


NAMES = {"checked": checked, "counting": counting}


def expression(draw, depth=2):
    if depth == 0 or draw.random() < 0.25:
        return draw.choice("aabbcn12")
    x, y, z = (expression(draw, depth - 1) for _ in range(3))
    name = draw.choice("aci")
    return draw.choice(
        [
            f"({x} + {y}) % 7",
            f"6 // ({x} % 3)",
            f"checked({x})",
            f"({x} if {y} % 2 else {z})",
            f"({x} or {y})",
            f"(0 < {x} < {y}) + 0",
            f"sum([{name} + {x} for {name} in range(3)])",
            f"len([{x} for {name} in range(3) if ({name} + {y}) % 2])",
        ]
    ).join("()")


def statements(draw, depth, in_loop=False):
    def inner(in_loop=in_loop):
        return textwrap.indent(statements(draw, depth - 1, in_loop), "    ")

    def one():
        value, name = expression(draw), draw.choice("abc")
        simple = [lambda: f"{name} = {value}", lambda: f"a, b = b, {value}", lambda: f"{name} += 1"]
        exits = [f"return {value}", "raise ValueError('no')", *(["break", "continue"] * in_loop)]
        simple.append(lambda: f"if {expression(draw, 1)} % 3 == 1:\n    {draw.choice(exits)}")
        compound = [
            lambda: f"if {value} % 2:\n{inner()}\nelse:\n{inner()}",
            lambda: f"for {name} in range({value} % 3):\n{inner(True)}",
            lambda: f"for {name} in counting({value}):\n{inner(True)}",
            lambda: f"while fuel:\n    fuel -= 1\n{inner(True)}",
            *[lambda: f"try:\n{inner()}\nexcept Exception:\n{inner()}"] * 3,
            lambda: f"try:\n{inner()}\nexcept Exception:\n{inner()}\nelse:\n{inner()}",
        ]
        return draw.choice(compound if depth and draw.random() < 0.7 else simple)()

    return "\n".join(one() for _ in range(draw.randint(1, 2)))


@pytest.mark.parametrize("seed", [*range(6), 56, 138])
def test_a_random_body(seed):
    draw = random.Random(seed)
    body = (
        f"a, b, c, fuel = n, 1, 2, 3\n{statements(draw, 2)}\n{statements(draw, 1)}\na + 100 * b + 10_000 * c"
    )
    compiled = rb.udf(define("(n: int) -> int", body, **NAMES))
    plain = define("(n: int) -> int", body, checked=checked.py_func, counting=counting.py_func)
    assert [outcome(compiled, n) for n in range(8)] == [outcome(plain, n) for n in range(8)], body


def test_chosen_bodies():
    caught = "try:\n    checked(n)\nexcept Exception:\n    "
    bodies = [
        f"{caught}n += 4\nm = len(str(n) + 'a') + len(str(n))\nchecked(n) + m",
        f"a = 1\n{caught}a += 10\na = a * len(str(a)) + len(str(n))\na",
        f"{caught}b = 5\nm = len(str(n) + 'a') + len(str(n))\nb if n == 3 else m",
        f"{caught}raise IndexError('other')\n0",
        f"{caught}return 6 // (n - 3)\n0",
        "r = 7\ntry:\n    [6 // r for r in range(n, 3)]\nexcept Exception:\n    pass\nr",
        "len([6 // (i - n) for i in range(3) if i % 2 or n])",
        "len({i: 6 // (i - n) for i in range(3) if i != 2})",
        "d = 0\ntry:\n    try:\n        checked(n)\n    finally:\n        d += 1\n"
        "except Exception:\n    d += 10\nd",
        "def inner(k):\n    try:\n        return 6 // k\n    except Exception:\n        return -1\n"
        "inner(n) + 1",
    ]
    check_bodies("n: int", "int", bodies, [(0,), (1,), (3,)], **NAMES)


def test_a_caller_sees_exceptions_after_one_that_it_handled():
    inverse = rb.udf(define("(n: int) -> float", "1 / n"))

    @numba.njit
    def caller(n):
        try:
            total = inverse(n)
        except Exception:
            total = 0.0
        return total + inverse(n) + len(str(n) + "a")

    with pytest.raises(ZeroDivisionError):
        caller(0)


def test_what_a_handler_cannot_do():
    assert "Raise a new one" in refusal(
        "(n: int) -> int", "try:\n    n = 1 // n\nexcept Exception:\n    raise\nn"
    )
    nested = "def inner():\n    return 1 // n\ntry:\n    return inner()\nexcept Exception:\n    return 0"
    assert "line 5: a nested function cannot be called inside 'try'" in refusal("(n: int) -> int", nested)
    with pytest.raises(RuntimeError, match="passed through 'finally'"):
        rb.udf(define("(n: int) -> int", "try:\n    n = 1 // n\nfinally:\n    n += 1\nn"))(0)
