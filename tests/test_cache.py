"""The disk cache is used, is never stale, and survives damage."""

import enum
import errno
import os
import subprocess
import sys
import time
import types
import warnings

import numba
import numpy as np
import pytest

import rabbet as rb
from rabbet.functions import cache, compiler
from rabbet.functions.machine import target


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RABBET_CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


@pytest.fixture
def compiles(folder, monkeypatch):
    """The names of the functions compiled so far."""
    names, compile_overload = [], compiler.compile_overload

    def counting(declaration, *rest):
        names.append(declaration.name)
        return compile_overload(declaration, *rest)

    monkeypatch.setattr(compiler, "compile_overload", counting)
    return names


def run(expression, result=float, options=None, **names):
    function = eval(f"lambda x: {expression}", {"np": np, **names})
    return rb.udf(function, name="f", signatures=[((int,), result)], **options or {})(1)


def module(**values):
    made = types.ModuleType("settings")
    vars(made).update(values)
    return made


def callee(n):
    return numba.njit(eval("lambda x: x + N", {"N": n}))


def udf_callee(n):
    return rb.udf(lambda x: x + n, signatures=[((int,), int)])


@pytest.mark.parametrize(
    ("expression", "make"),
    [
        ("G", lambda n: n),
        ("G", lambda n: np.float32(n)),
        ("G[1][0]", lambda n: (0, [n])),
        ("G[1]", lambda n: np.array([0, n])),
        ("G[0, 1]", lambda n: np.asfortranarray([[0, n], [0, 0]])),
        ("len(G)", lambda n: "x" * n),
        ("G.RATE", lambda n: module(RATE=n)),
        ("G.inner.RATE", lambda n: module(inner=module(RATE=n))),
        ("G.A.value", lambda n: enum.Enum("E", {"A": n})),
        ("[G for _ in range(1)][0]", lambda n: n),
        ("G(x) - 1", callee),
        ("G(x) - 1", lambda n: numba.njit(lambda x, n=n: x + n)),
        ("G.g(x) - 1", lambda n: module(g=callee(n))),
        ("G(x) - 1", udf_callee),
    ],
)
def test_equal_values_hit_and_changed_ones_miss(compiles, expression, make):
    assert [run(expression, G=make(n)) for n in (2, 3, 2, 3)] == [2, 3, 2, 3]
    assert compiles.count("f") == 2


def test_bodies_types_and_options_miss(compiles):
    assert [run("x + 1"), run("x + 2"), run("x - 2"), run("x + 1.0"), run("x + 1", int)] == [2, 3, -1, 2, 2]
    assert [np.signbit(run("G", G=zero)) for zero in (0.0, -0.0)] == [False, True]
    assert run("x << 63", int, {"wrapping": True}) == -(2**63)
    with pytest.raises(OverflowError):
        run("x << 63", int)
    run("x + 1", options={"exact_math": True})
    assert len(compiles) == 10


def test_a_callee_that_was_compiled_with_older_globals_is_not_used(compiles):
    function = callee(1)
    assert function(1) == 2
    function.py_func.__globals__["N"] = 5
    assert run("G(x)", G=function) == 6


def test_what_cannot_be_looked_into_is_not_cached(compiles, folder):
    for n in (2, 3):
        table = np.full(200_000, n)
        assert run("G(x)", G=numba.extending.register_jitable(eval(f"lambda x: {n}"))) == n
        assert run("G(x)", G=numba.cfunc("int64(int64)")(eval(f"lambda x: {n}"))) == n
        assert run("G[x]", G=table) == n
        assert run("(G, x)[0].N", G=module(N=n)) == n
    assert not folder.exists()


def test_a_changed_attribute_of_a_library_misses(compiles, monkeypatch):
    for seconds in (0, 3600, 3600):
        monkeypatch.setattr(time, "timezone", seconds)
        assert run("G.timezone", G=time) == seconds
    assert len(compiles) == 2


def test_a_large_global_array_is_a_constant_too():
    table = np.ones(200_000)
    function = rb.udf(lambda i: table[i], signatures=[((int,), float)])
    assert function(5) == 1
    table[5] = 2
    assert function(5) == 1


def test_a_users_overload_of_a_library_function_is_not_cached(script):
    for n in (2, 3):
        source = f"""
            from numba.extending import overload
            overload(np.polyfit)(lambda x: lambda x: {n})
            print(rb.udf(lambda x: np.polyfit(x), signatures=[((int,), int)])(0))
        """
        assert script(source) == str(n)


@pytest.mark.parametrize("change", ["numba", "numpy", "cpu"])
def test_other_libraries_and_processors_miss(compiles, monkeypatch, change):
    run("x")
    with monkeypatch.context() as patch:
        if change == "cpu":
            triple, _, features = target.identity()
            patch.setattr(target, "identity", lambda: (triple, "another", features))
        else:
            patch.setattr(f"{change}.__version__", "0")
        cache._toolchain.cache_clear()
        run("x")
    cache._toolchain.cache_clear()
    run("x")
    assert len(compiles) == 2


PROGRAM = """
    import math, sys, numba

    @rb.udf
    def f(s: str, x: float) -> list[float]:
        if x < 0:
            raise KeyError(s)
        print(s.upper())
        return [math.sin(x), {s: 2.0}[s], np.random.random() * 0]

    con = duckdb.connect()
    rb.register(con, f)
    print(con.sql("SELECT f('é', 0)").fetchall())
    try:
        f("k", -1)
    except KeyError as error:
        print(repr(error))
    print("rabbet.functions.compiler" in sys.modules)
    print(numba.njit(lambda: f("j", 0.0)[1])())
"""


def test_another_process_runs_from_the_cache(script, folder):
    expected = "É\n[([0.0, 2.0, 0.0],)]\nKeyError('k')\n{}\nJ\n2.0"
    assert script(PROGRAM) == expected.format(True)
    assert script(PROGRAM) == expected.format(False)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:999] + b"\xff" * 9 + b[1008:]]
)
def test_a_damaged_file_is_replaced(compiles, folder, damage):
    run("x + 1")
    [path] = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [run("x + 1"), run("x + 1"), len(compiles)] == [2, 2, 2]


def test_processes_share_a_cache(folder):
    source = "import rabbet as rb\n"
    source += "print([rb.udf(lambda x: x + n, signatures=[((int,), int)])(0) for n in range(6)])"
    running = [
        subprocess.Popen([sys.executable, "-W", "error", "-c", source], stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    assert {process.communicate()[0] for process in running} == {b"[0, 1, 2, 3, 4, 5]\n"}
    assert len(list(folder.iterdir())) == 6


@pytest.mark.parametrize("trouble", ["not a folder", "disk full"])
def test_an_unwritable_cache_warns_once(folder, monkeypatch, trouble):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if trouble == "disk full":
        monkeypatch.setattr(os, "replace", full)
    else:
        folder.touch()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [run("x + 1"), run("x + 2")] == [2, 3]
    assert [warning.category for warning in caught] == [rb.CacheWarning]
    assert "Set RABBET_CACHE_DIR to a writable folder, or RABBET_CACHE=0" in str(caught[0].message)
    assert not list(folder.glob("*"))


def test_the_cache_can_be_turned_off(compiles, folder, monkeypatch):
    monkeypatch.setenv("RABBET_CACHE", "0")
    assert [run("x"), run("x"), len(compiles), folder.exists()] == [1, 1, 2, False]


def test_a_user_without_a_home_has_no_cache(compiles, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RABBET_CACHE_DIR", "~rabbet-has-no-such-user/kernels")
    assert [run("x"), run("x"), len(compiles), list(tmp_path.glob("~*"))] == [1, 1, 2, []]


def test_old_files_go_when_the_cache_is_too_large(folder, monkeypatch):
    folder.mkdir()
    for age, name in enumerate(["new.kernel", "old.kernel", "notes.txt"]):
        (folder / name).write_bytes(b"x" * 60)
        os.utime(folder / name, (1e9 - age, 1e9 - age))
    monkeypatch.setattr(cache, "MAX_BYTES", 100)
    run("x")
    assert {"new.kernel", "old.kernel", "notes.txt"} - {path.name for path in folder.iterdir()} == {
        "old.kernel"
    }
