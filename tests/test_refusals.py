"""What a body cannot do gets an error that names the line and says what would work."""

import pickle
import types

import numpy as np
import pytest
from differential import define, refusal

import rabbet as rb

SPECIAL = types.ModuleType("scipy.special")
SPECIAL.erf = np.frompyfunc(abs, 1, 1)
NAMES = {"special": SPECIAL, "erf": SPECIAL.erf, "MIXED": [1, "a"]}


@pytest.mark.parametrize(
    ("body", "line", "advice"),
    [
        ("any(i > 1 for i in range(n))", 2, "Write a list comprehension"),
        ("try:\n    n = 1 // n\nexcept ZeroDivisionError:\n    pass\nn", 4, "Write 'except Exception:'"),
        ("try:\n    n = 1 // n\nexcept (KeyError, OSError):\n    pass\nn", 4, "Write 'except Exception:'"),
        ("try:\n    n = 1 // n\nexcept Exception as e:\n    pass\nn", 4, "without 'as'"),
        ("m = n\ndel m\nn", 3, "Leave it out"),
        ("len(list(zip([1], [n], strict=True)))", 2, "Compare the lengths"),
        ("special.erf(n)", 2, "Write the formula with math"),
        ("erf(n)", 2, "Write the formula with math"),
        ("MIXED[n]", 2, "keep each type in a list of its own"),
        ("np.timedelta64(n, 'D').weeks", 2, "durations have .days"),
        ("len(range(n / 2))", 2, "Use int() or round()"),
        ("for i in range(n):\n    if i:\n        n += last\n    last = i\nn", 4, "Give it a value"),
        ("def inner():\n    if n:\n        m = 1\n    return m\ninner()", 2, "Give it a value"),
    ],
)
def test_the_message(body, line, advice):
    message = refusal("(n: int) -> int", body, **NAMES)
    assert message.startswith(f"body, line {line}: ")
    assert advice in message


class RangeError(ValueError):
    def __init__(self, low, high):
        super().__init__(f"{low} to {high}")


class ShownError(RangeError):
    def __init__(self, low, high):
        self.low = low

    def __str__(self):
        return str(self.low)


@pytest.mark.parametrize(
    ("raised", "kind", "message"),
    [
        ("E(f'bad {x}')", ValueError, "bad 0.1"),
        ("E(1, 2)", RangeError, "1 to 2"),
        ("E(x, 2)", RangeError, "(0.1, 2)"),
        ("E(x, 2)", ShownError, "(0.1, 2)"),
    ],
)
def test_an_exception_keeps_its_class_and_its_values(raised, kind, message):
    with pytest.raises(kind) as caught:
        rb.udf(define("(x: float) -> float", f"if x:\n    raise {raised}\nx", E=kind))(0.1)
    assert str(caught.value) == message


class Prices:
    @staticmethod
    @rb.udf
    def double(x: float) -> float:
        return 2 * x


def test_a_function_in_a_class_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(Prices.double)) is Prices.double
