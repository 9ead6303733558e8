"""Variables in a body: unbound ones, None, and NamedTuples of one class with different fields."""

import itertools
from typing import NamedTuple

import numba
import numpy as np
import pytest
from differential import cases, check_bodies, define, is_vectorized, refusal

import rabbet as rb


class Point(NamedTuple):
    x: float
    y: float | None = None
    label: str = "here"


@numba.njit
def last_below(n):
    for i in range(n):
        last = i
    return last


def test_a_variable_without_a_value_raises():
    bodies = [
        "if n > 0:\n    a = 5\na",
        "if n > 0:\n    b = [n, 2]\nb[0]",
        "if n > 0:\n    c = str(n)\nlen(c)",
        "for d in range(n):\n    pass\nd",
        "while n > 1:\n    e = np.ones(n)\n    n -= 1\nlen(e)",
        "if n > 0:\n    f = 1\nf += 1\nf",
        "if n > 0:\n    g = n\ng if n > 0 else -1",
        "try:\n    h = 6 // n\nexcept Exception:\n    pass\nh",
        "if n > 0:\n    j = n\ntry:\n    return j\nexcept Exception:\n    return -1",
        "if n > 0:\n    k = None\n1 if k is None else 2",
        "for m in range(n):\n    pass\nsum([m for m in range(3)])",
    ]
    check_bodies("n: int", "int", bodies, [(0,), (1,), (3,)])


def test_a_callee_or_a_comprehension_that_reads_no_value_raises():
    with pytest.raises(UnboundLocalError, match="local variable 'last'"):
        rb.udf(define("(n: int) -> int", "last_below(n)", last_below=last_below))(0)
    scaled = rb.udf(define("(n: int) -> int", "if n > 0:\n    k = n\nsum([k * i for i in range(3)])"))
    assert scaled(2) == 6
    with pytest.raises(NameError, match="'k'"):
        scaled(0)


def test_a_variable_that_may_lack_a_value_keeps_simd():
    function = rb.udf(define("(x: float) -> float", "if x > 0:\n    y = x\nelif x < 0:\n    y = -x\ny"))
    assert ": vectorized" in function.explain()
    with pytest.raises(UnboundLocalError):
        function(np.arange(-70.0, 70.0))


def test_none_in_tests_of_truth_identity_and_equality():
    bodies = cases("""
        b is True; b is False; b is not True; False is not b; i is True; b is (i == 1); b is (b or None)
        isinstance(i, int); isinstance(i, float); isinstance(x, (int, float)); isinstance(s, str)
        isinstance(b, bool); isinstance(b, int); isinstance(i == 1, int); 3 if isinstance(x, float) else 4
        i or 7; (i or 7) + 1; i and 7; x or 2.5; b or i; 1 if i else 2; 1 if b else 2; not x; bool(i)
        i == 1; 1 != i; i == x; i != x; i == None; None != x; b == True; (i, x) == (1, None)
        (i, s) != (None, "a"); Point(1, x) == Point(1, i); i in (0, 1); i in (1, None); i not in [1, 2]
        1 in (i, x); None in [i, 1]; i in range(2); x in np.ones(2); i in {1, len(str(s))}; i in {1: 2}
        [i, 1].count(None); [i, 1].index(1); (x, i).index(None); len(str(i) + f"{x}{b}"); i + 1; i < 1
    """)
    rows = zip(
        [None, 0, 1, None, 1, 0],
        [None, 0.0, None, 1.0, 1.0, 2.5],
        itertools.cycle([None, True, False]),
        itertools.cycle([None, "a"]),
    )
    parameters = "i: int | None, x: float | None, b: bool | None, s: str | None"
    check_bodies(parameters, "float | None", bodies, list(rows), Point=Point)


def test_tests_of_none_keep_simd():
    body = "(i or 7) + (b is True) + (i == 3) + (i in (1, 2)) + isinstance(i, int)"
    assert is_vectorized("(i: int | None, b: bool | None) -> int", body)


def test_named_tuples_take_defaults_and_mix_their_field_types():
    bodies = [
        "Point(n)",
        "Point(label='there', x=n)",
        "Point(n, label=str(n))",
        "Point(1, 2.5, 'a') if n else Point(0.5, None, str(n))",
        "p = Point(0, 0)\nfor i in range(n):\n    p = Point(p.x + 0.5, None, p.label + '!')\np",
        "q = None\nif n:\n    q = Point(n)\nif n > 1:\n    q = Point(0.5, 1)\nq",
        "[Point(1), Point(2.5, 3)][n % 2]",
        "ps = [Point(1)]\nps.append(Point(0.5, 2))\nps.extend([Point(n, n)])\nps[n]",
        "((Point(1), 1) if n else (Point(0.5, 1), 2))[0]",
    ]
    check_bodies("n: int", "Point | None", bodies, [(0,), (1,), (2,)], Point=Point)
    assert "Point() missing a required argument: 'x'" in refusal("() -> float", "Point(y=1).y", Point=Point)
