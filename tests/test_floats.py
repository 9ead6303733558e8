"""Floats through whole kernels: equal bits everywhere, and agreement with Python."""

import math

import numba
import numpy as np
import pytest

import rabbet as rb
from rabbet.functions.machine import target

UNARY = """sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    exp exp2 expm1 log log2 log10 log1p cbrt erf erfc"""
SPECIAL = [0.0, -0.0, 1.0, -1.0, 8.0, 1000.0, 1e-310, 1e22, 1e308, 710.0, math.inf, -math.inf, math.nan]
needs_vector_math = pytest.mark.skipif(target.lanes() == 1, reason="this CPU has no vector math")


def compiled(expression, kind=float, **options):
    function = eval(f"lambda x, y: {expression}", {"math": math, "np": np})
    return rb.udf(function, name="f", signatures=[((kind, kind), kind)], **options)


def sample(seed):
    random = np.random.default_rng(seed)
    values = [
        SPECIAL * 3,
        random.uniform(-1, 1, 300),
        random.uniform(-30, 30, 300),
        random.lognormal(0, 20, 100),
    ]
    return random.permutation(np.concatenate(values))


def bits(values):
    values = np.asarray(values, float)
    return np.where(np.isnan(values), np.nan, values).view(np.int64).tolist()


def python_values(function, xs, ys):
    """Where Python has a value: the rows, and the values."""
    found = {}
    for row, pair in enumerate(zip(xs.tolist(), ys.tolist(), strict=True)):
        try:
            value = function.__wrapped__(*pair)
        except ValueError, OverflowError, ZeroDivisionError:
            continue
        if isinstance(value, float):
            found[row] = value
    return list(found), list(found.values())


EXPRESSIONS = [
    *(f"math.{name}(x)" for name in UNARY.split()),
    "math.atan2(x, y)",
    "math.pow(x, y)",
    "math.hypot(x, y)",
]


@needs_vector_math
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_vector_math_is_close_to_python_and_the_same_in_every_lane(expression):
    function, xs, ys = compiled(expression), sample(1), sample(2)
    assert ": vectorized" in function.explain()
    results = function(xs, ys)
    assert bits(results) == bits([function(x, y) for x, y in zip(xs, ys, strict=True)])
    assert bits(results[5:]) == bits(function(xs[5:], ys[5:]))
    rows, expected = python_values(function, xs, ys)
    np.testing.assert_allclose(results[rows], expected, rtol=1.2e-15, atol=1e-322)


def test_exact_math_gives_the_bits_of_python():
    xs, ys = sample(3), sample(4)
    for expression in [
        *EXPRESSIONS,
        "math.lgamma(x)",
        "math.gamma(x)",
        "x ** 2",
        "x ** 3",
        "abs(x) ** 0.5",
        "math.log(x, y)",
    ]:
        function = compiled(expression, exact_math=True)
        rows, expected = python_values(function, xs, ys)
        assert bits(function(xs[rows], ys[rows])) == bits(expected), expression


def test_equal_inputs_give_equal_bits_in_every_host(con):
    function = compiled(
        "math.sin(x) * math.exp(y) + math.log(abs(x)) if x > y else x ** 3 * math.tanh(y) + y"
    )
    xs, ys = np.random.default_rng(5).uniform(-9, 9, (2, 5000))
    expected = function(xs, ys)
    rb.register(con, function)
    con.register("t", {"i": np.arange(5000), "x": xs, "y": ys})

    def column(query):
        return con.sql(query).fetchnumpy()["v"]

    assert bits(column("SELECT f(x, y) v FROM t ORDER BY i")) == bits(expected)
    assert bits(column("SELECT f(x, y) v FROM t WHERE i % 7 = 3 ORDER BY i")) == bits(expected[3::7])
    assert bits(column("SELECT f(if(i % 2, NULL, x), y) v FROM t ORDER BY i")[::2]) == bits(expected[::2])
    for i in range(20):
        assert con.sql(f"SELECT f('{xs[i]}', '{ys[i]}')").fetchall() == [(expected[i],)]
    x, y = float(xs[0]), float(ys[0])
    assert numba.njit(lambda: function(x, y))() == expected[0]


@pytest.mark.parametrize(
    ("expression", "x", "y", "expected"),
    [
        ("math.log10(x)", 1000, 0, 3.0),
        ("math.log(x, y)", 243, 3, math.log(243, 3)),
        ("x ** y", 10, -3, 0.001),
        ("x ** -3", 10, 0, 0.001),
        ("x ** int(y)", 3, 33, 3.0**33),
        ("x ** 0.5", -0.0, 0, 0.0),
        ("x ** 0.5", -math.inf, 0, math.inf),
        ("2 ** -1", 0, 0, 0.5),
        ("math.sqrt(x)", -1, 0, math.nan),
        ("math.sin(x)", -0.0, 0, -0.0),
        ("math.hypot(x, y)", 3, 4, 5.0),
        ("np.arctan2(x, y)", 0, -1, math.pi),
        ("x % y", -7.5, 2, 0.5),
        ("x // y", -7.5, 2, -4.0),
    ],
)
def test_values_that_users_count_on(expression, x, y, expected):
    function = compiled(expression)
    assert bits([function(x, y), function(np.full(70, x), y)[69]]) == bits([expected] * 2)


@pytest.mark.parametrize("expression", ["x / y", "x // y", "x % y", "y ** -1", "y ** -x"])
def test_division_by_zero_raises(expression):
    with pytest.raises(ZeroDivisionError):
        compiled(expression)(1.0, np.arange(100.0))


def test_float32():
    function = compiled("math.sin(x) * y", np.float32)
    xs = np.linspace(-5, 5, 200, dtype=np.float32)
    assert function(xs, np.float32(1)).dtype == np.float32
    np.testing.assert_allclose(function(xs, 1), np.sin(xs.astype(float)), rtol=1e-7)
    with pytest.raises(OverflowError, match="the result does not fit float32"):
        compiled("x * 1e300", np.float32)(1, 0)


def test_each_function_keeps_its_own_math():
    exact = compiled("math.tan(x)", exact_math=True)

    @rb.udf
    def outer(x: float) -> float:
        return exact(x, 0.0)

    xs = np.linspace(-9, 9, 999)
    assert outer(xs).tolist() == [math.tan(x) for x in xs]


@needs_vector_math
def test_avx2_alone(script):
    features = (
        target.identity()[2]
        .replace("+avx512", "-avx512")
        .replace("+evex512", "-evex512")
        .replace("+avx10", "-avx10")
    )
    source = """
        import math

        @rb.udf
        def f(x: float, flag: bool) -> float | None:
            return math.atan2(math.sin(x), math.exp(x)) if flag else None

        xs = np.linspace(-9, 9, 999)
        assert f(xs, True).tolist() == [f(x, True) for x in xs]
        print(f.explain())
    """
    assert "vectorized, 16 rows at a time" in script(
        source, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=features
    )
    assert "scalar math: atan2, exp, sin" in script(source, NUMBA_CPU_NAME="generic")


def test_without_libmvec_its_functions_are_exact_and_scalar(script, tmp_path):
    (tmp_path / "libmvec.so.1").touch()  # the loader finds this first, and gives up
    source = """
        import math

        def plain(x: float) -> float:
            return math.atan2(math.tanh(x), math.erf(x)) + math.log10(x)

        f, xs = rb.udf(plain), np.linspace(0.1, 9, 999)
        assert f(xs).tolist() == [f(x) for x in xs] == [plain(x) for x in xs]
        print(f.explain())
    """
    explained = script(source, LD_LIBRARY_PATH=str(tmp_path))
    assert "scalar math: atan2, erf, log10, tanh" in explained


def test_a_sum_of_vector_math_over_a_list_keeps_its_order_and_bits():
    @rb.udf
    def term(x: float) -> float:
        return math.exp(x)

    @rb.udf
    def total(xs: list[float]) -> float:
        result = 0.0
        for i in range(len(xs)):
            result += math.exp(xs[i])
        return result

    for size in (0, 1, 7, 8, 9, 61, 200):
        xs = np.random.default_rng(size).uniform(-30, 30, size)
        assert total(xs) == np.cumsum([0.0, *term(xs)])[-1]
