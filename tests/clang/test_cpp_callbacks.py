"""Compiled Python functions as C++ callables."""

import numba
import numpy as np
import pytest

import rabbet as rb

lib = rb.cpp(r"""
template <class Less> void sort(std::span<double> x, Less less) { std::sort(x.begin(), x.end(), less); }
template <class F> auto both(F f) { return std::pair(f(2), f(0.5)); }
double by_function(const std::function<double(double, double)>& f) { return f(3, 4); }
int by_pointer(int (*f)(int), int x) { return f(x); }
std::string on_text(std::function<std::string(std::string_view)> f) { return f("süß"); }
struct Point { double x; };
template <class F> double on_object(F f) { Point point{1}; f(point); return point.x; }
std::function<double(double, double)> stored;
void store(std::function<double(double, double)> f) { stored = f; }
long alive = 0;
struct Guard { Guard() { ++alive; } ~Guard() { --alive; } };
template <class F> void guarded(F f) { Guard guard; f(1); }
""")


@numba.njit
def is_greater(a, b):
    return a > b


@numba.njit
def doubled(x):
    return x + x


@rb.udf
def ratio(a: float, b: float) -> float:
    return a / b


@numba.njit
def refuse(x):
    raise KeyError("no " + str(x))


@numba.njit
def move(point):
    point.x += 1


def test_a_comparator(run, numbers):
    run(lambda x: lib.sort(x, is_greater), numbers)
    assert numbers.tolist() == [6, 5, 4, 3, 2, 1]


def test_a_template_inlines_it():
    sort = numba.njit(lambda x: lib.sort(x, is_greater))
    sort(np.zeros(2))
    calls = [line for line in sort.inspect_llvm(sort.signatures[0]).splitlines() if " call " in line]
    assert calls
    assert not [line for line in calls if "is_greater" in line or "rabbet.thunk" in line.partition("(")[0]]


def test_each_kind_of_parameter(run):
    def calls():
        return (
            lib.both(doubled),
            lib.by_function(ratio),
            lib.by_pointer(doubled, 4),
            lib.on_text(doubled),
            lib.on_object(move),
        )

    assert run(calls) == ((4, 1.0), 0.75, 8, "süßsüß", 2.0)


def test_its_result_must_fit():
    with pytest.raises(OverflowError):
        lib.by_pointer(doubled, 2**30)


def test_cpp_may_keep_it():
    lib.store(numba.njit(lambda a, b: a - b))
    assert lib.stored(5, 1) == 4


def test_its_exception_passes_through_cpp(run):
    with pytest.raises(KeyError, match="no 1"):
        run(lambda: lib.guarded(refuse))
    assert lib.alive == 0


def test_a_plain_function_is_refused():
    with pytest.raises(TypeError, match=r"Decorate it with @numba.njit or @rb.udf"):
        lib.by_pointer(lambda x: x, 1)
