"""What depends on the version of Python: its bytecode, annotations, imports and arithmetic."""

import math
import pickle
import random
import sys
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numba
import numpy as np
import pytest
from differential import cases, check_bodies, define, is_vectorized

import rabbet as rb

since_3_15 = pytest.mark.skipif(sys.version_info < (3, 15), reason="needs Python 3.15")

type Metres = Annotated[float, "m"]
type Maybe[T] = T | None
type Path = list[Maybe[Metres]]
type Legs = Iterator[Metres]
type Endless = Endless | None
type Broken = Missing  # noqa: F821


@numba.njit
def is_set(n):
    return not not n  # noqa: SIM208


def test_what_the_compiler_of_python_rewrites():
    bodies = [
        *cases("""
            not not n; (not not n) + 1; not not not n; not not [n]; not not str(n); not not n < 2
            (not not n) and 7; (not not n) or 7; not (n and 2); [not not i for i in range(n, 5)][0]
            -1 * n + 255 + 256; len("" + "abc"[1:]); n in {0, 3}; n not in [1, 3]
        """),
        "def inner(k):\n    return not not k\ninner(n)",
        "def typed(k: int) -> int:\n    return k + 1\ntyped(n)",
        "a = 5\nb = [a * 2 for a in range(n)]\na + len(b)",
        "c = 0.5\nd = [len(c) for c in ('x', 'yz')]\nint(4 * c) + d[1]",
        "e = sum([n for n in range(3)])\nn + e",
        "f = [[g + n for g in range(g)] for g in range(3)]\nf[2][1]",
        "h = 0\nfor i in range(3):\n    h += sum([i for i in range(n)]) + i\nh",
        "p, q = n, 1\np, q = q, p + q\np, p = p, q\np",
        "t = [SHADOWED for SHADOWED in range(3)]\nSHADOWED + t[2]",
        "match n:\n    case 0 | 1:\n        return 4\n    case u if u > 2:\n        return u\n9",
    ]
    check_bodies("n: int", "int", bodies, [(0,), (1,), (3,)], SHADOWED=40)
    assert rb.udf(define("(n: int) -> int", "is_set(n)", is_set=is_set))(3) == 1


def test_sum_is_compensated():
    plain = define("(xs: list[float], start: float) -> float", "sum(xs, start) + sum((xs[0], 1, -xs[0]))")
    compiled, draw = rb.udf(plain), random.Random(0)
    lists = [[0.1] * 10, [1.0, 1e100, 1.0, -1e100], [1.0, math.inf], [1.0, 1e308, 1e308], [-0.0]]
    lists += [[draw.uniform(-1, 1) * 10 ** draw.randint(0, 20) for _ in range(30)] for _ in range(200)]
    assert [compiled(xs, 0.25) for xs in lists] == [plain(xs, 0.25) for xs in lists]


def test_newer_math_functions():
    bodies = ["math.fma(0.1, 10, -1) + fma(2.0, 0.5, 0)"]
    if sys.version_info >= (3, 15):
        bodies += cases("""
            str(math.fmax(x, y)) == str(x); str(math.fmin(x, y)) == str(y); math.signbit(x)
            math.isnormal(x); math.issubnormal(x); math.integer.gcd(12, 18)
        """)
    values = [-0.0, 1.5, -2.0, 5e-324, sys.float_info.min, math.inf, math.nan]
    rows = [(x, y) for x in values for y in values]
    check_bodies("x: float, y: float", "float", bodies, rows, fma=math.fma)
    assert is_vectorized("(x: float) -> float", "math.fma(x, x, 1)")


def test_type_statements(con):
    @rb.udf
    def longest(path: Path) -> Maybe[Metres]:
        return path[0]

    @rb.table_function
    def legs(first: Metres) -> Legs:
        yield first

    assert repr(longest) == "<rabbet function longest(path: list[float | None]) -> float | None>"
    assert list(legs(2)) == [2.0]
    read = numba.njit(lambda db: db.prepare("SELECT 1, [2]", (Metres, Path)).one()[0])
    assert read(rb.connect(con)) == 1
    for alias, message in (Endless, "more than 16 deep"), (Broken, "Broken, which cannot be read: name"):
        with pytest.raises(rb.CompileError, match=message):
            rb.udf(lambda x: 1, signatures=[((alias,), int)])


def test_annotations_may_name_what_comes_later():
    class Outer(NamedTuple):
        inner: Inner

    class Inner(NamedTuple):
        n: int

    @rb.aggregate
    class total:
        sum: int = 0

        def update(self: total, row: Outer) -> None:
            self.sum += row.inner.n

        def combine(self, other: total) -> None:
            self.sum += other.sum

        def finalize(self) -> int:
            return self.sum

    assert pickle.loads(pickle.dumps(total))([Outer(Inner(1)), Outer(Inner(2))]) == 3


def test_an_exception_class_with_annotations():
    class Refused(ValueError):
        code: int = 3

    with pytest.raises(Refused):
        rb.udf(define("(n: int) -> int", "if n:\n    raise Refused('no')\n0", Refused=Refused))(1)


@pytest.mark.parametrize("annotation", ["Missing", "list[Missing]", "np.missing", "Missing | None"])
def test_an_annotation_that_cannot_be_evaluated(annotation):
    with pytest.raises(
        rb.CompileError, match=r"parameter 'x' has an annotation that cannot be read: .*issing"
    ):
        rb.udf(define(f"(x: {annotation}) -> int", "1"))


@since_3_15
def test_lazy_imports(script, tmp_path):
    source = """
        import pickle, sys
        sys.path.insert(0, FOLDER)
        lazy import math
        lazy import rates
        lazy from datetime import date
        lazy from rates import RATE, twice

        @rb.udf
        def f(x: float, day: date, other: "date") -> float:
            return math.sqrt(twice(x)) + RATE + rates.floor(rates.RATE) + day.day

        print(pickle.loads(pickle.dumps(f))(8, date.min, date.min))
    """.replace("FOLDER", repr(str(tmp_path)))
    direct = source.replace("pickle.loads(pickle.dumps(f))", "f")
    module = "import numba\nlazy from math import e, floor\ntwice = numba.njit(lambda x: x * floor(e))"
    for rate, program in (1.5, source), (1.5, direct), (2.5, direct):
        (tmp_path / "rates.py").write_text(f"{module}\nRATE = {rate}")
        assert float(script(program)) == 5 + rate + np.floor(rate)
