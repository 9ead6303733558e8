"""Headers, shared libraries, several libraries at once, and the caches."""

import runpy
import shlex
import subprocess
import sysconfig
from pathlib import Path

import numba
import numpy as np
import pytest

import rabbet as rb
from rabbet.cpp import compiler

EIGEN = Path(sysconfig.get_path("platlib"), "cmeel.prefix", "include", "eigen3")


def test_eigen(numbers):
    lib = rb.cpp(
        """
        #include <Eigen/Core>
        using Eigen::Matrix2d, Eigen::Vector2d;
        auto mapped(std::span<double> x) { return Eigen::Map<Eigen::VectorXd>(x.data(), x.size()); }
        """,
        include_dirs=[EIGEN],
    )

    def calls(x):
        turn, point = lib.Matrix2d(lib.Matrix2d.Zero()), lib.Vector2d(1.0, 2.0)
        turn[0, 1] = -1.0
        turn[1, 0] = 1.0
        for _ in range(3):
            point = turn * point
        return point[0], point[1], lib.mapped(x).sum(), turn

    for call in (calls, numba.njit(calls)):
        *found, turn = call(numbers)
        assert (found, np.array(turn).tolist()) == ([2, -1, 21], [[0, -1], [1, 0]])
    with pytest.raises(rb.CppError, match="assertion failed"):
        turn[2, 0] = 1.0


def test_a_shared_library_in_a_folder_with_an_odd_name(tmp_path):
    folder = tmp_path / "my libs; $(echo) #1"
    folder.mkdir()
    (folder / "tally.hpp").write_text(
        "#include <string>\nextern long total;\n"
        "struct Tally { virtual ~Tally(); virtual std::string add(long x); };"
    )
    (folder / "tally.cpp").write_text(
        '#include "tally.hpp"\n#include <stdexcept>\nlong total = 0;\nTally::~Tally() = default;\n'
        'std::string Tally::add(long x) { if (x < 0) throw std::range_error("below");'
        "return std::to_string(total += x); }"
    )
    subprocess.run(["g++", "-shared", "-fPIC", "tally.cpp", "-o", "libtally.so"], cwd=folder, check=True)
    lib = rb.cpp('#include "tally.hpp"', include_dirs=[folder], libraries=["tally"], library_dirs=[folder])

    add = numba.njit(lambda x: lib.Tally().add(x))
    assert (add(2), lib.Tally().add(3), lib.total) == ("2", "5", 5)
    with pytest.raises(rb.CppError, match="below"):
        add(-1)
    with pytest.raises(rb.CppCompileError, match="the library absent cannot be loaded"):
        rb.cpp("", libraries=["absent"])


def test_two_libraries_may_define_the_same_names(ask):
    source = "long count = {0}; struct Thing {{ long value() {{ return {0} * ++count; }} }};"
    source += "long one() {{ return {0}; }}"
    first, second = rb.cpp(source.format(1)), rb.cpp(source.format(10))
    value = numba.njit(lambda thing: thing.value())
    assert (value(first.Thing()), value(second.Thing()), first.count, second.count) == (2, 110, 2, 11)
    assert numba.njit(lambda: first.Thing().value() + second.Thing().value())() == 123
    assert [ask("SELECT one()", rb.udf(each.one)) for each in (first, second)] == [[1], [10]]
    with pytest.raises(rb.CppCompileError, match=r"from another call of rb.cpp"):
        first.Thing(second.Thing())


PROGRAM = """
    import os, subprocess, sys, numba
    started = []
    sys.addaudithook(lambda event, details: event == "subprocess.Popen" and started.append(details))
    lib = rb.cpp(
        '#include "part.hpp"\\nlong calls = 0; struct Sum { long get() { ++calls; return PART + 10; } };'
        "long sum() { return Sum().get(); }",
        include_dirs=[os.path.dirname(__file__)],
    )

    @numba.njit(cache=True)
    def jitted(sum):
        return sum.get(), lib.Sum()

    found, made = jitted(lib.Sum())
    print(found, made.get(), rb.udf(lib.sum)(), lib.calls, end=" ")
    print("compiled" if "clang" in str(started) else "cached", len(jitted.stats.cache_hits))
"""


def test_the_caches_are_used_and_never_stale(script, tmp_path):
    (tmp_path / "part.hpp").write_text("#define PART 1")
    (tmp_path / "cached.py").write_text("import rabbet as rb\nif True:" + PROGRAM)
    assert script("import cached") == "11 11 11 3 compiled 0"
    assert script("import cached") == "11 11 11 3 cached 1"
    (tmp_path / "part.hpp").write_text("#define PART 2")
    assert script("import cached") == "12 12 12 3 compiled 0"


def test_a_nearer_header_or_a_flag_misses_the_cache(tmp_path):
    def compiled(*flags):
        source = '#include "part.hpp"\n#ifndef FLAG\n#define FLAG 0\n#endif\n'
        source += "long add(short x) { return x + PART + FLAG; }"
        return rb.cpp(source, include_dirs=[tmp_path / "first", tmp_path], flags=flags).add

    (tmp_path / "first").mkdir()
    (tmp_path / "part.hpp").write_text("#define PART 1")
    assert compiled()(0) == 1
    (tmp_path / "first" / "part.hpp").write_text("#define PART 2")
    assert compiled()(0) == 2
    add = compiled("-DFLAG=10", "-O0", "-g", "-w", "-Wall", "-Werror", "-std=c++17", "-fcolor-diagnostics")
    assert add(0) == 12
    with pytest.raises(OverflowError):
        add(70_000)


def test_a_shared_library_that_is_built_again(tmp_path):
    for number in (1, 2):
        command = ["g++", "-shared", "-xc++", "-", "-o", tmp_path / "libbuild.so"]
        subprocess.run(command, input=f"int build() {{ return {number}; }}", text=True, check=True)
        assert rb.cpp("int build();", libraries=["build"], library_dirs=[tmp_path]).build() == number


def test_the_example(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "kalman.py"), run_name="__main__")
    printed = capsys.readouterr().out.splitlines()
    assert [line.rpartition(": ")[2] for line in printed[:2]] == ["5.31 m/s", "0.26 m/s"]


def test_another_compiler_misses_the_cache(tmp_path, monkeypatch):
    source, other = (
        "#ifndef ANSWER\n#define ANSWER 1\n#endif\nint answer() { return ANSWER; }",
        tmp_path / "clang++",
    )
    assert rb.cpp(source).answer() == 1
    other.write_text(f'#!/bin/sh\nexec {shlex.join(compiler.find().command)} -DANSWER=2 "$@"\n')
    other.chmod(0o755)
    monkeypatch.setenv("RABBET_CXX", str(other))
    assert rb.cpp(source).answer() == 2
