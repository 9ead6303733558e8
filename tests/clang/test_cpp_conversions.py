"""Text, arrays and the standard containers."""

import gc
import weakref

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rabbet as rb

lib = rb.cpp(r"""
#include <numeric>
std::string twice(const std::string& text) { return text + text; }
std::string_view tail(std::string_view text) { return text.substr(1); }
long length(const char* text) { return text ? std::strlen(text) : -1; }
const char* maybe(bool yes) { return yes ? "é" : nullptr; }
std::string broken() { return "\xff"; }

double sum(std::span<const double> x) { return std::accumulate(x.begin(), x.end(), 0.0); }
void negate(std::span<double> x) { for (double& each : x) each = -each; }
double at(const double* x, long i) { return x[i]; }
void set(double* x, long i, double value) { x[i] = value; }
template <class T> T last(std::span<const T> x) { return x.back(); }
std::span<double> rest(std::span<double> x) { return x.subspan(1); }
void append(std::vector<double>& x) { x.push_back(1); }
void increment(long& x) { ++x; }
long count(const std::vector<std::string>& texts) { return texts.size(); }
long bytes(std::span<const unsigned char> x) { return x.size(); }

std::vector<int> range(int n) { std::vector<int> x(n); std::iota(x.begin(), x.end(), 0); return x; }
std::vector<std::string> words() { return {"a", "ö"}; }
std::vector<std::vector<double>> rows() { return {{1}, {2, 3}}; }
std::vector<bool> flags() { return {true, false}; }
std::array<double, 2> swapped(std::array<double, 2> x) { return {x[1], x[0]}; }
std::pair<int, std::string> entry(std::pair<std::string, int> x) { return {x.second, x.first}; }
std::tuple<double, bool, std::optional<long>> triple(std::tuple<int, int, int> x) {
    return {std::get<2>(x), true, std::nullopt};
}
std::optional<std::string> echo(std::optional<std::string> x) { return x; }
std::complex<double> turn(std::complex<double> z) { return z * std::complex<double>(0, 1); }
""")


def test_text_is_unicode():
    def calls(text):
        return lib.twice(text), lib.tail("-" + text), lib.echo(text)

    jitted = numba.njit(calls)

    @given(st.text())
    def check(text):
        assert calls(text) == jitted(text) == (text * 2, text, text)

    check()


def test_c_strings(run):
    assert run(lambda: (lib.length("né"), lib.length(None), lib.maybe(True), lib.maybe(False))) == (
        3,
        -1,
        "é",
        None,
    )
    with pytest.raises(ValueError, match="NUL"):
        run(lambda text: lib.length(text), "a\0b")
    with pytest.raises(ValueError, match="not UTF-8"):
        run(lambda: lib.broken())


def test_arrays_pass_without_a_copy(run, numbers):
    def calls(x):
        lib.negate(x)
        lib.set(x, 0, 10.0)
        lib.rest(x)[0] = 20.0
        return lib.sum(x), lib.at(x, 2), lib.last(x)

    assert run(calls, numbers) == (12.0, -3.0, -6.0)
    assert numbers.tolist() == [10, 20, -3, -4, -5, -6]


@pytest.mark.parametrize("kind", ["strided", "transposed", "read-only"])
def test_an_unusual_array_is_read_rightly_and_never_written(run, numbers, kind):
    given = {"strided": numbers[::-2], "transposed": numbers.reshape(2, 3).T, "read-only": numbers}[kind]
    given.flags.writeable = kind != "read-only"
    assert run(lambda x: (lib.sum(x), lib.at(x, 1)), given) == (given.sum(), given.flat[1])
    with pytest.raises(rb.CppCompileError, match="passes only as constant data"):
        run(lambda x: lib.negate(x), given)
    assert numbers.tolist() == [1, 2, 3, 4, 5, 6]


def test_arrays_of_another_type_are_never_misread(numbers):
    assert lib.sum(numbers.astype(">f8")) == lib.sum(numbers.astype(np.int16)) == lib.sum([1, 20.0]) == 21
    with pytest.raises(rb.CppCompileError):
        lib.negate(numbers.astype(np.float32))
    with pytest.raises(TypeError, match="mask"):
        lib.sum(np.ma.array(numbers, mask=True))


def test_a_write_is_never_lost_in_a_copy(numbers):
    with pytest.raises(rb.CppCompileError):
        lib.append(numbers)
    with pytest.raises(rb.CppCompileError):
        lib.increment(1)
    vector = lib.std.vector[float]()
    lib.append(vector)
    assert list(vector) == [1]


def test_a_view_keeps_its_owner(run):
    view = run(lambda: lib.rest(np.arange(100.0)))
    gc.collect()
    _ = [np.zeros(100) for _ in range(20)]
    assert view.tolist() == list(range(1, 100))

    owner = np.ones(3)
    watched, view = weakref.ref(owner), run(lambda x: lib.rest(x), owner)
    del owner
    assert watched() is not None
    del view
    assert watched() is None


def test_containers(run):
    def calls():
        made = lib.range(3), lib.words(), lib.rows(), lib.flags(), lib.swapped((1, 2))
        passed = lib.count(["a", "b"]), lib.bytes(b"abc"), lib.entry(("é", 1)), lib.triple((1, 2, 3))
        return made, passed, lib.echo(None), lib.turn(2)

    (range_, words, rows, flags, swapped), *others = run(calls)
    assert (range_.dtype, range_.tolist(), words, flags) == (np.int32, [0, 1, 2], ["a", "ö"], [True, False])
    assert ([each.tolist() for each in rows], swapped.tolist()) == ([[1], [2, 3]], [2, 1])
    assert others == [(2, 3, (1, "é"), (3.0, True, None)), None, 2j]


def test_a_value_that_may_be_none():
    @numba.njit
    def echo(is_there):
        return lib.echo("a" if is_there else None)

    assert (echo(True), echo(False)) == ("a", None)


def test_nesting_has_a_limit():
    nested = []
    for _ in range(1000):
        nested = [nested]
    with pytest.raises(TypeError, match="more than 16 deep"):
        lib.count(nested)
