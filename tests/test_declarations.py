"""What users see when a function cannot be compiled."""

import collections
import datetime as dt
import inspect
import typing

import numpy as np
import pytest

import rabbet as rb


class Tree(typing.NamedTuple):
    children: list[Tree]


Bare = collections.namedtuple("Bare", "a b")


def plain(x):
    return x


def define(source, **options):
    names = {"np": np, "dt": dt, "Tree": Tree, "Bare": Bare, "plain": plain}
    exec(source, names)
    return rb.udf(names["f"], **options)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "def f(x: int, y) -> int: ...",
            "f: parameter 'y' has no annotation. Add one, as in `y: float`",
        ),
        ("def f(x: int): ...", "f: the result has no annotation. Add one, as in `-> float`"),
        (
            "def f(x: complex) -> int: ...",
            "f: parameter 'x' has the unsupported type complex. Use bool, int, float,",
        ),
        ("def f(x: list) -> int: ...", "f: parameter 'x' has the unsupported type list. Use"),
        ("def f(x: int | str) -> int: ...", "f: parameter 'x' has the unsupported type int | str."),
        ("def f() -> list[dict[str, int]]: ...", "f: the result has the unsupported type dict[str, int]."),
        ("def f() -> None: ...", "f: the result has the unsupported type NoneType."),
        (
            "def f(x: 'Missing') -> int: ...",
            "f: parameter 'x' has an annotation that cannot be read: name 'Missing'",
        ),
        ("def f(x: Bare) -> int: ...", "f: parameter 'x' has the type Bare, which needs annotated fields."),
        ("def f(x: Tree) -> int: ...", "f: parameter 'x' nests lists and NamedTuples more than 16 deep"),
        (
            "def f(*xs: int) -> int: ...",
            "f: parameter 'xs' is variadic positional, but SQL passes a fixed number",
        ),
        ("def f() -> int: yield 1", "f: a scalar function must return one value"),
        (
            f"def f({', '.join(f'x{i}: int' for i in range(257))}) -> int: ...",
            "f: a function takes at most 256 parameters",
        ),
    ],
)
def test_bad_declarations_are_refused_at_decoration(source, message):
    with pytest.raises(rb.CompileError) as raised:
        define(source)
    assert str(raised.value).startswith(message)


@pytest.mark.parametrize("signatures", [[], ((int,), int), [(int, int)], [((int, int), int)], "int(int)"])
def test_malformed_signatures(signatures):
    with pytest.raises(rb.CompileError, match=r"f: signatures must list .* as in \[\(\(float,\), float\)\]"):
        define("def f(x): ...", signatures=signatures)


def test_signatures_must_differ_in_sql():
    with pytest.raises(rb.CompileError, match="two signatures take the same SQL types"):
        define("def f(x): ...", signatures=[((int,), int), ((int | None,), float)])


@pytest.mark.parametrize(
    ("line", "reason", "advice"),
    [
        ("return plain(x)", "plain is a plain Python function", "Decorate it with @rb.udf or @numba.njit"),
        ("return missing + x", "the name missing is not defined", "Define it before the first call"),
        ("return 'a'", "the result must be float, but is str", "change the annotation"),
        ("return x + 'a'", "there is no compiled form of add(float64, str)", "nopython mode"),
        ("return np.polyfit(v, v, 1)[0]", "numpy.polyfit", "nopython mode"),
        ("return x.size", "Unknown attribute 'size' of type float64", "nopython mode"),
        ("v.sort(); return x", "a list argument or a global array is read-only", "Change a .copy() of it"),
        ("import math; return x", "IMPORT_NAME", "nopython mode"),
    ],
)
def test_a_body_that_does_not_compile_gets_a_short_error(con, line, reason, advice):
    function = define(f"def f(x: float, v: list[float]) -> float:\n    x += 1\n    {line}")
    with pytest.raises(rb.CompileError) as raised:
        rb.register(con, function)
    first, *_, last = str(raised.value).splitlines()
    assert first.startswith("f, line 3: ") and reason in first
    assert advice in last
    assert raised.value.details


def test_the_error_shows_the_source_line_in_the_callee():
    @rb.udf
    def inner(x: float) -> float:
        return x.upper()

    @rb.udf
    def outer(x: float) -> float:
        return inner(x)

    with pytest.raises(
        rb.CompileError, match=r"inner, line \d+: Unknown attribute 'upper'.*\n    return x.upper\(\)\n"
    ):
        outer(1)


def test_functions_that_call_each_other_are_refused():
    @rb.udf
    def ping(n: int) -> int:
        return pong(n)

    @rb.udf
    def pong(n: int) -> int:
        return ping(n)

    with pytest.raises(rb.CompileError, match="ping and pong call each other"):
        ping(1)


def test_other_spellings_of_annotations():
    class Local(typing.NamedTuple):
        a: "int"  # noqa: UP037

    @rb.udf(name="g")
    def f(p: "Local", q: typing.Optional[typing.List[np.float64]], r: typing.Annotated[int, "m"]) -> "int":  # noqa: UP006, UP037, UP045
        """Adds."""
        return p.a + r

    assert f(Local(1), None, 2) == 3
    assert repr(f) == "<rabbet function g(p: Local(a: int), q: list[float] | None, r: int) -> int>"
    assert (f.__name__, f.__doc__, list(inspect.signature(f).parameters)) == ("f", "Adds.", ["p", "q", "r"])


def test_the_limits_are_usable(ask):
    names = [f"x{i}" for i in range(256)]
    wide = define(f"def f({', '.join(f'{n}: float' for n in names)}) -> float: return {' + '.join(names)}")
    assert ask(f"SELECT f({', '.join(['range'] * 256)}) FROM range(3)", wide) == [0, 256, 512]
    annotation, value = int, 7
    for _ in range(16):
        annotation, value = list[annotation], [value]
    assert ask(
        f"SELECT f({value})", define("def f(x): return x", signatures=[((annotation,), annotation)])
    ) == [value]


def test_importing_rabbet_loads_nothing_heavy(script):
    source = """
        import subprocess, sys
        check = "import rabbet, sys; print({'numba', 'llvmlite', 'duckdb', 'numpy'} & set(sys.modules))"
        subprocess.run([sys.executable, "-c", check], check=True)
    """
    assert script(source) == "set()"
