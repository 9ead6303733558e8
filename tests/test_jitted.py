"""Calls of `rb.udf` functions from a user's own compiled code."""

import datetime
import gc
import math
import re
import textwrap
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba import njit
from numba.core.errors import TypingError
from numba.experimental import jitclass
from numba.typed import List

import rabbet as rb
from rabbet.functions.machine import target


class Point(NamedTuple):
    x: float
    label: str


class Swapped(NamedTuple):
    label: str
    x: int


@rb.udf
def affine(x: float, scale: float = 2, shift: float | None = None) -> float:
    return x * scale + (0.0 if shift is None else shift)


@rb.udf
def quotient(a: int, b: int) -> int:
    return a // b


@rb.udf(signatures=[((int, int), int), ((float, float), float)])
def times(a, b=2):
    return a * b


@rb.udf
def total(items: list[int]) -> int:
    return items.sum()


@rb.udf
def stamp(text: str, data: bytes, day: datetime.date) -> Point:
    return Point((day - np.datetime64("2000-01-01")) / np.timedelta64(1, "D") + len(data), text + "é")


@rb.udf
def spread(point: Point) -> list[str] | None:
    return [point.label] * int(point.x) if point.x else None


@rb.udf
def wave(x: float) -> float:
    return math.sin(x) * x + math.exp(-x * x) * 0.1 + 0.3


def test_keywords_defaults_and_overloads():
    @njit
    def call(x, scale=5):
        floats = affine(x), affine(x, 3), affine(shift=1, x=x), affine(*(x, scale))
        return floats, times(3), times(1.5), times(np.int8(3), b=np.float32(0.5))

    floats, *products = call(1.5)
    assert floats == (3.0, 4.5, 4.0, 7.5)
    assert [(type(each), each) for each in products] == [(int, 6), (float, 3.0), (float, 1.5)]


def test_none_gives_none_unless_the_parameter_takes_it():
    @njit
    def call(is_given):
        value = 4 if is_given else None
        return quotient(value, 1 if is_given else 0), affine(1, 1, value), quotient(None, 0)

    assert call(True) == (4, 5.0, None)
    assert call(False) == (None, 1.0, None)


def test_text_bytes_dates_and_records():
    @njit
    def call(day):
        point = stamp("caf", b"ab", day)
        return point, spread(point), spread(Swapped("s", 2)), spread((0, "plain"))

    assert call(np.datetime64("2000-01-02")) == (Point(3.0, "café"), ["café"] * 3, ["s", "s"], None)


def test_every_sequence_passes_as_a_list():
    @njit
    def call(array, small, typed):
        arrays = total(array), total(array[::-2]), total(small), total(array * 1.0)
        return arrays, total(typed), total([1, 2]), total((1, 2.0)), total(range(5))

    assert call(np.arange(5), np.int8([100, 100]), List([7, 8])) == ((10, 6, 200, 10), 15, 3, 3, 10)


def test_exceptions_reach_python_or_an_except_clause():
    divide = njit(lambda a, b: quotient(a, b))
    with pytest.raises(ZeroDivisionError):
        divide(1.0, 0)
    with pytest.raises(ValueError, match="argument 'a' of quotient must be int, but has a fraction"):
        divide(1.5, 1)

    @njit
    def caught(a, b):
        try:
            return quotient(a, b)
        except Exception:
            return -1

    assert [caught(6.0, 2), caught(6.0, 0), caught(6.5, 2), caught(-(2.0**63), -1)] == [3, -1, -1, -1]


@pytest.mark.parametrize(
    ("caller", "message"),
    [
        (lambda: affine("1"), "argument 'x' of affine must be float, but is str"),
        (lambda: affine(1, size=2), "affine(): got an unexpected keyword argument 'size'"),
        (lambda: times("a", 1), "times() takes (int, int) or (float, float), and these arguments fit none"),
        (lambda: affine(np.ones(2)), "must be float, but is an array. Compiled code does not broadcast"),
    ],
)
def test_bad_calls(caller, message):
    with pytest.raises(TypingError, match=re.escape(message)):
        njit(caller)()


def test_kinds_of_caller():
    @jitclass([("x", numba.float64)])
    class Box:
        def __init__(self, x):
            self.x = x

        def doubled(self):
            return affine(self.x)

    def enclose(function):
        return njit(lambda x: function(x), nogil=True)

    inlined = njit(lambda x: affine(x), inline="always")
    apply = njit(lambda function, x: function(x))
    assert enclose(affine)(2.0) == enclose(inlined)(2.0) == apply(affine, 2.0) == Box(2.0).doubled() == 4.0
    assert apply(times, 2.0) == 4.0
    assert numba.cfunc("float64(float64)")(lambda x: affine(x)).ctypes(2.0) == 4.0


def test_a_ufunc_raises_from_python_and_from_compiled_code():
    @rb.udf
    def inverse(x: float) -> float:  # first compiled inside @vectorize, whose own division gives infinity
        return 1 / x

    ufunc = numba.vectorize(["float64(float64)"])(lambda x: inverse(x))
    for call in (ufunc, njit(lambda x: ufunc(x)), njit(lambda x: ufunc(x) * 1)):
        assert call(np.array([2.0, 4.0])).tolist() == [0.5, 0.25]
        with pytest.raises(ZeroDivisionError):
            call(np.array([2.0, 0.0]))


@pytest.mark.parametrize("fastmath", [False, True])
def test_the_same_bits_everywhere(con, fastmath):
    @njit(fastmath=fastmath)
    def compute(x, vector, scalar):
        for i in range(len(x)):
            vector[i] = wave(x[i])
        for i in range(len(x)):
            scalar[i] = wave(x[i])
            if x[i] > 1e9:  # keeps this loop scalar
                break
        return wave(0.7), quotient(x[0] * np.inf, 1) if len(x) == 1 else 0

    x = np.random.default_rng(1).uniform(-5, 5, 1003)
    vector, scalar = np.empty_like(x), np.empty_like(x)
    assert compute(x, vector, scalar)[0] == wave(0.7)
    rb.register(con, wave)
    in_sql = con.execute("SELECT wave(unnest(?))", [x.tolist()]).fetchall()
    expected = [wave(each) for each in x.tolist()]
    assert vector.tolist() == scalar.tolist() == wave(x).tolist() == [row[0] for row in in_sql] == expected
    if target.lanes() > 1:
        assert re.search(r"call .*@rabbet_vector\d_sin", compute.inspect_llvm(compute.signatures[0]))


def test_fastmath_keeps_the_checks_of_arguments():
    with pytest.raises(ValueError, match="NaN"):
        njit(lambda a: quotient(a, 1), fastmath=True)(math.nan)


def test_an_old_caller_keeps_the_old_definition(con):
    table = np.arange(200_000.0)  # large enough that code holds its address

    @rb.udf
    def look_up(index: int) -> float:
        return table[index]

    old, apply = njit(lambda index: look_up(index)), njit(lambda function: function(7))
    assert old(7) == apply(look_up) == 7.0
    table = -table
    rb.register(con, look_up)
    gc.collect()
    assert (old(7), njit(old.py_func)(7), apply(look_up)) == (7.0, -7.0, -7.0)


PARALLEL = """
    from numba import njit, prange, threading_layer, vectorize

    @rb.udf
    def checked(x: int) -> int:
        if x < 0:
            raise ValueError(f"bad {x}")
        return x

    indirect = njit(lambda x: checked(x))

    @njit(parallel=True)
    def add(x, y):
        result = 0
        for i in prange(len(x)):
            result += checked(x[i])
        for i in prange(len(y)):
            y[i] = indirect(y[i])
        return result

    @njit
    def caught(x):
        try:
            return add(x, x)
        except Exception:
            return -1

    def outcome(x, y):
        try:
            return add(x.copy(), y.copy())
        except ValueError as error:
            return str(error)

    good = np.arange(1000)
    last, many = np.where(good == 999, -999, good), np.where(good > 400, -good, good)
    print(threading_layer() if outcome(good, good) == 499500 else "wrong")
    print({(outcome(last, good), outcome(good, last), outcome(many, last)) for _ in range(50)})
    ufunc = vectorize(["int64(int64)"], target="parallel")(lambda x: checked(x))
    try:
        ufunc(last)
    except ValueError as error:
        print(error, ufunc(good).sum())
    print(caught(many), caught(good), live())
"""
LIVE = """
    def live():
        from numba.core.runtime import rtsys
        stats = rtsys.get_allocation_stats()
        return stats.alloc - stats.free
"""


@pytest.mark.parametrize(
    ("layer", "pool"), [("workqueue", "workqueue"), ("omp", "omppool"), ("tbb", "tbbpool")]
)
def test_the_earliest_exception_of_a_parallel_loop_reaches_the_caller(script, layer, pool):
    pytest.importorskip(f"numba.np.ufunc.{pool}", exc_type=ImportError)
    printed = script(LIVE + PARALLEL, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS="4", NUMBA_NRT_STATS="1")
    assert printed.splitlines() == [
        layer,
        "{('bad -999', 'bad -999', 'bad -401')}",
        "bad -999 499500",
        "-1 499500 0",
    ]


def test_exceptions_leak_nothing(script):
    program = """
    from numba import njit
    from numba.extending import register_jitable

    @rb.udf
    def pick(text: str, small: list[np.int8], index: int) -> str:
        words = [text + "a", text + "b"]
        if index < -5:
            raise ValueError(words[0])
        return words[index] + text

    @register_jitable
    def between(text, numbers, index):
        return pick(text + "c", numbers, index) + text

    @njit
    def passing(text, numbers, index):
        scratch = np.ones(3)
        return between(text + "d", numbers[::-1], index) + text, scratch

    @njit
    def catching(text, numbers, index):
        failures = 0
        for _ in range(3):
            try:
                pick(text + "e", numbers, index)
            except Exception:
                failures += 1
        return failures

    @njit
    def yielding(text, numbers, index):
        kept = text + "f"
        for each in (0.0, index):
            yield len(pick(kept, numbers, each))

    import sys
    small, large = np.arange(3), np.arange(300)
    for numbers, index in [(small, 2.0), (small, -9.0), (small, 0.5), (large, 0.0)]:
        references = sys.getrefcount(numbers)
        for call in (passing, lambda *arguments: list(yielding(*arguments))):
            try:
                call("x", numbers, index)
            except Exception as error:
                print(type(error).__name__, end=" ")
        print(catching("x", numbers, index), live(), sys.getrefcount(numbers) - references)
    """
    categories = ("IndexError", "ValueError", "ValueError", "OverflowError")
    printed = script(LIVE + program, NUMBA_NRT_STATS="1")
    assert printed.splitlines() == [f"{name} {name} 3 0 0" for name in categories]


def test_other_code_compiles_as_without_rabbet(script):
    program = """
    import re, sys
    from numba import njit, prange
    from numba.core.codegen import CPUCodeLibrary

    def plain(x):
        scratch, result = x * 2, 0.0
        for i in prange(len(x)):
            result += scratch[i]
        if result < 0:
            raise ValueError("negative")
        return result

    def opcodes():
        lowered, add = [], CPUCodeLibrary.add_ir_module
        CPUCodeLibrary.add_ir_module = lambda library, module: lowered.append(module) or add(library, module)
        njit(plain, parallel=True)(np.ones(3))
        CPUCodeLibrary.add_ir_module = add
        return [
            sorted((each.opname, *each.metadata) for block in function.blocks for each in block.instructions)
            for module in lowered
            for function in module.functions
            if re.search("plain|parfor_gufunc", function.name)
        ]

    before = opcodes()
    assert "rabbet.functions.jitted" not in sys.modules
    import rabbet.functions.jitted
    print(len(before) > 3, opcodes() == before)
    """
    assert script(program) == "True True"


def test_cached_callers_follow_a_function_in_another_file(script, tmp_path):
    (tmp_path / "callers.py").write_text(
        "import formulas, numba\n"
        "@numba.njit(cache=True)\n"
        "def inner(x): return formulas.chosen(x)\n"
        "@numba.njit(cache=True)\n"
        "def outer(x): return inner(x) + 1\n"
    )

    def run(factor, chosen, *names):
        (tmp_path / "formulas.py").write_text(
            f"import math, rabbet as rb\nFACTOR = {factor}\n"
            "@rb.udf\ndef scaled(x: float) -> float: return FACTOR * math.cos(x)\n"
            "@rb.udf\ndef negated(x: float) -> float: return -math.cos(x)\n"
            f"chosen = {chosen}\n"
        )
        program = f"""
        import callers
        for caller in (getattr(callers, name) for name in {names}):
            print(caller(0.0), "loaded" if caller.stats.cache_hits else "compiled")
        """
        return script(program).splitlines()

    assert run(2, "scaled", "inner") == ["2.0 compiled"]
    assert run(2, "scaled", "inner", "outer") == ["2.0 loaded", "3.0 compiled"]
    assert run(2, "scaled", "outer") == ["3.0 loaded"]
    assert run(5, "scaled", "outer") == ["6.0 compiled"]
    assert run(5, "negated", "outer") == ["0.0 compiled"]


def test_a_caller_that_takes_a_function_is_not_cached(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    with pytest.warns(numba.NumbaWarning, match="as it takes or returns a rabbet function"):
        assert njit(lambda function: function(1), cache=True)(affine) == 2.0


def test_cached_closures_and_gufuncs_follow_their_function(script, tmp_path):
    program = """
    import os, numba
    FACTOR = float(os.environ["FACTOR"])

    def enclose():
        function = rb.udf(lambda x: FACTOR * x, name="scaled", signatures=[((float,), float)])
        return function, numba.njit(lambda x: function(x), cache=True)

    scaled, closure = enclose()

    @numba.guvectorize(["float64[:], float64[:]"], "(n)->()", cache=True)
    def first(x, result):
        result[0] = scaled(x[0])

    print(closure(1.0), first(np.ones(2)), len(closure.stats.cache_hits))
    """
    (tmp_path / "closures.py").write_text("import numpy as np, rabbet as rb\n" + textwrap.dedent(program))
    printed = [script("import closures", FACTOR=factor) for factor in "223"]
    assert printed == ["2.0 2.0 0", "2.0 2.0 1", "3.0 3.0 0"]


def test_a_slice_of_wide_text_hashes_as_its_characters_do():
    @rb.udf
    def alike(text: str, maybe: str | None, points: list[Point]) -> int:
        found = int(hash(text) == hash("ab")) + int(hash(points[0].label) == hash("ab"))
        return found if maybe is None else found + int(hash(maybe) == hash("ab"))

    @njit
    def caller(text):
        points = [Point(0.0, text[1:])]
        return alike(text[1:], text[1:], points), alike(text[1:], None, points)

    assert [caller(text) for text in ("€ab", "😀ab", "éab", "a€b")] == [(3, 2), (3, 2), (3, 2), (0, 0)]
