"""rb.cpp beside cppyy, and beside the whole loop in C++ at `clang -O3` for this processor."""

import ctypes
import functools
import importlib
import importlib.util
import math
import subprocess
import tempfile
import time
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import duckdb
import numba
import numpy as np

import rabbet as rb
from benchmarks.cpp import loops
from benchmarks.race import Contender, race, scaled
from benchmarks.report import Line, comparison
from rabbet.cpp import compiler

WITHIN = 0.834  # 1.2x the time of C++


def _folders() -> list[Path]:
    eigen = metadata.distribution("cmeel-eigen").locate_file("cmeel.prefix/include/eigen3")
    return [loops.FOLDER, loops.FOLDER.parents[1] / "examples", Path(eigen)]


@functools.cache
def _native() -> ctypes.CDLL:
    """rabbet's own Clang compiles it. Neither side fuses a product with a sum, so that the answers agree."""
    options = ["-std=c++20", "-O3", "-march=native", "-ffp-contract=off", "-DNDEBUG", "-fPIC", "-c"]
    options += ["-fno-math-errno", "-fno-semantic-interposition", *(f"-I{each}" for each in _folders())]
    with tempfile.TemporaryDirectory() as folder:
        code, library = Path(folder, "native.o"), Path(folder, "native.so")
        subprocess.run(
            [*compiler.find().command, *options, loops.FOLDER / "native.cpp", "-o", code], check=True
        )
        subprocess.run(["g++", "-shared", code, "-o", library], check=True)
        return ctypes.CDLL(library)


def _whole(name: str, array: np.ndarray, *others: int) -> functools.partial:
    function = getattr(_native(), name)
    function.restype = ctypes.c_double
    return functools.partial(function, array.ctypes.data_as(ctypes.c_void_p), *map(ctypes.c_long, others))


@functools.cache
def _libraries() -> dict:
    found = {"rabbet": rb.cpp('#include "cases.hpp"', include_dirs=[loops.FOLDER])}
    if importlib.util.find_spec("cppyy"):
        cppyy = importlib.import_module("cppyy")
        importlib.import_module("cppyy.numba_ext")
        cppyy.cppdef((loops.FOLDER / "cases.hpp").read_text().replace("#pragma once", ""))
        found["cppyy"] = cppyy.gbl
    return found


def paper(scale: float) -> Iterator[Line]:
    """There is nothing to scale."""
    numba.njit(lambda x: x + 1)(1)
    jitted = {name: loops.jitted(lib) for name, lib in _libraries().items()}
    for case in jitted["rabbet"]:
        times = {name: 1e3 * loops.seconds_to_compile(*each[case]) for name, each in jitted.items()}
        yield from comparison(f"{case}: compiling", times, "ms", {})
        runs = {name: each[case] for name, each in jitted.items()}
        runs["C++"] = _whole(case, loops.GRID, *loops.GRID.shape), ()
        rows = loops.ROUNDS * loops.GRID.size
        times = race(
            {name: Contender(functools.partial(loops.repeated, *each), rows) for name, each in runs.items()}
        )
        # C++ itself is the bound where it is not 8x cppyy.
        is_bound = times.get("cppyy", 0) < 8 * times["C++"]
        targets = {"C++": 0.91} if is_bound and case != "data_member" else {"C++": WITHIN}
        targets |= {} if is_bound else {"cppyy": 8}
        yield from comparison(f"{case}: running", times, "ns/element", targets)


def python_calls(scale: float) -> Iterator[Line]:
    """There is nothing to scale."""
    runs = {name: loops.interpreted(lib) for name, lib in _libraries().items()}
    for case in runs["rabbet"]:
        times = race({name: Contender(each[case], loops.PYTHON_CALLS) for name, each in runs.items()})
        yield from comparison(f"{case}, from Python", times, "ns/call", {"cppyy": 1})


def libraries(scale: float) -> Iterator[Line]:
    lib = rb.cpp(
        """
        #include "kalman.hpp"
        using Eigen::Matrix3d, Eigen::Vector3d;
        void sort(std::span<double> x, auto is_before) { std::sort(x.begin(), x.end(), is_before); }
        """,
        include_dirs=_folders(),
    )

    @numba.njit
    def kalman(fixes):
        tracker = lib.Tracker()
        for i in range(len(fixes)):
            tracker.predict(1.0)
            tracker.correct(fixes[i, 0], fixes[i, 1])
        return tracker.speed()

    @numba.njit
    def algebra(points):
        turn, total = lib.Matrix3d(lib.Matrix3d.Identity()), lib.Vector3d(0.0, 0.0, 0.0)
        turn[0, 1] = points[0, 0]
        for i in range(len(points)):
            point = lib.Vector3d(points[i, 0], points[i, 1], points[i, 2])
            total = 0.5 * total + turn * point
        return total.norm()

    @numba.njit
    def is_nearer(a, b):
        return abs(a) < abs(b)

    @numba.njit
    def sorting(numbers):
        copy = numbers.copy()
        lib.sort(copy, is_nearer)
        return copy[len(copy) // 2]

    count, random = scaled(500_000, scale), np.random.default_rng(6)
    for title, loop, array in [
        ("Eigen: a Kalman filter's methods", kalman, random.normal(size=(count, 2))),
        ("Eigen: operators on 3x3 and 3x1", algebra, random.normal(size=(count, 3))),
        ("std::sort with a jitted comparator", sorting, random.normal(size=count)),
    ]:
        runs = {"rabbet": functools.partial(loop, array), "C++": _whole(loop.__name__, array, count)}
        times = race({name: Contender(run, count) for name, run in runs.items()})
        yield from comparison(title, times, "ns/row", {"C++": WITHIN})


def _answer(con: duckdb.DuckDBPyConnection, query: str) -> tuple:
    return con.execute(query).fetchall()[0]


def sql(scale: float) -> Iterator[Line]:
    lib = rb.cpp("""
        double wave(double x, double y) { return std::exp(-x) * std::cos(y); }
        double blend(double x, double y) { return x < y ? 0.25 * x + y : x - y; }
        long vowels(std::string_view s) { return std::ranges::count(s, 'a') + std::ranges::count(s, 'e'); }
        struct Spread {
            long n = 0;
            double sum = 0, squares = 0;
            void update(double x) { ++n, sum += x, squares += x * x; }
            void combine(const Spread& other) { n += other.n, sum += other.sum, squares += other.squares; }
            double finalize() const { return squares / n - (sum / n) * (sum / n); }
        };
    """)

    def wave(x: float, y: float) -> float:
        return math.exp(-x) * math.cos(y)

    def blend(x: float, y: float) -> float:
        return 0.25 * x + y if x < y else x - y

    def vowels(text: str) -> int:
        return text.count("a") + text.count("e")

    class Spread:
        n: int = 0
        sum: float = 0.0
        squares: float = 0.0

        def update(self, x: float) -> None:
            self.n += 1
            self.sum += x
            self.squares += x * x

        def combine(self, other) -> None:
            self.n += other.n
            self.sum += other.sum
            self.squares += other.squares

        def finalize(self) -> float:
            return self.squares / self.n - (self.sum / self.n) ** 2

    con, rows = duckdb.connect(config={"threads": 1}), scaled(3_000_000, scale)
    con.execute(
        "CREATE TABLE t AS SELECT i % 1000 k, i % 977 / 300 x, i % 751 / 200 y, md5(i::TEXT) s "
        "FROM range(?) r(i)",
        [rows],
    )
    for body, decorate, query in [
        (wave, rb.udf, "SELECT sum({}(x, y)) FROM t"),
        (blend, rb.udf, "SELECT sum({}(x, y)) FROM t"),
        (vowels, rb.udf, "SELECT sum({}(s)) FROM t"),
        (Spread, rb.aggregate, "SELECT sum(v) FROM (SELECT {}(x) v FROM t GROUP BY k)"),
    ]:
        contenders = {}
        for title, function in {"C++": getattr(lib, body.__name__), "Python": body}.items():
            name = f"{body.__name__}_{len(contenders)}"
            rb.register(con, decorate(function, name=name))
            contenders[title] = Contender(functools.partial(_answer, con, query.format(name)), rows)
        yield from comparison(f"{body.__name__} in SQL", race(contenders), "ns/row", {"Python": 1})


def instantiation(scale: float) -> Iterator[Line]:
    """One small function, for five types that it has not seen. Clang is a process, so this is wall time."""
    lib = rb.cpp("""
        template <class T> T total(std::span<T> x) { T sum{}; for (T v : x) sum += v * v; return sum; }
    """)

    @numba.njit
    def total(x):
        found = 0
        for each in x:
            found += each * each
        return found

    functions, times = {"rabbet": lib.total, "@njit": total}, {"rabbet": [], "@njit": []}
    for dtype in ("f8", "f4", "i8", "i4", "u8", "u4"):
        for name, function in functions.items():
            start = time.perf_counter()
            assert function(np.arange(4, dtype=dtype)) == 14
            times[name].append(1e3 * (time.perf_counter() - start))
    medians = {name: float(np.median(each[1:])) for name, each in times.items()}
    yield from comparison("a new instantiation, to its first result", medians, "ms", {"@njit": 1})
