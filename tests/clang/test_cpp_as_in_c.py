"""What libraries in C's style need, and calls where a careless form of an argument would compile."""

import numpy as np
import pytest

import rabbet as rb

lib = rb.cpp(r"""
#include <cstdio>
long second(int, short x) { return x; }
long second(double, short x) { return x; }
template <class T> long size_of_second(const char*, T x) { return sizeof x; }
const char* chosen(bool) { return "bool"; }
const char* chosen(const std::vector<int>&) { return "vector"; }
void halve(long x, long& half) { half = x / 2; }
long by_value(long x) { return x; }
long long first(const long long* x) { return *x; }
struct Point { double x; short tag; };
double total(std::initializer_list<int> x, Point p) { return *x.begin() + x.size() + p.x + p.tag; }
const Point nowhere{};
const Point* missing() { return &nowhere; }
bool is_missing(const Point* p) { return p == &nowhere; }
int handler() { return 5; }
auto get_handler() { return &handler; }
int call_handler(int (*f)()) { return f == handler ? f() : 0; }
auto one = [] { return 1; };
auto two = [] { return 2; };
auto counter = [] { static int count = 0; return ++count; };
""")


def test_a_number_that_narrows_twice():
    assert lib.second(100_000, 7) == 7
    with pytest.raises(OverflowError, match="argument 2 does not fit int16"):
        lib.second(1, 70_000)


def test_no_stand_in_is_taken_for_the_value():
    assert lib.size_of_second("a", "b") == 32
    assert lib.chosen(np.arange(2)) == "vector"
    with pytest.raises(rb.CppCompileError):
        lib.chosen(lib.Point())


def test_variadic_functions_and_buffers():
    buffer = np.zeros(20, np.uint8)
    count = lib.snprintf(buffer, len(buffer), "%s %s %ld %.1f", "é", b"b", 3, 0.5)
    assert buffer[:count].tobytes().decode() == "é b 3 0.5"
    assert lib.first(np.arange(5, 7)) == 5


def test_an_array_of_one_element_is_an_output_parameter():
    half = np.zeros(1, int)
    lib.halve(8, half)
    assert half[0] == 4
    with pytest.raises(ValueError, match="array of one element"):
        lib.halve(8, half[:0])
    with pytest.raises(rb.CppCompileError):
        lib.by_value(half)


def test_a_tuple_stands_for_braces():
    assert lib.total((10, 20, 30), (0.5, 100)) == 113.5
    with pytest.raises(OverflowError):
        lib.total((10, 20, 30), (0.5, 70_000))


def test_a_constant_or_a_function_has_one_address():
    assert lib.call_handler(lib.get_handler()) == 5
    assert lib.is_missing(lib.missing())


def test_global_lambdas():
    assert (lib.one(), lib.two()) == (1, 2)
    with pytest.raises(rb.CppCompileError, match="must be declared inline"):
        lib.counter()
