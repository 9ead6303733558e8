"""Free functions, names and numbers, in Python and in @njit alike."""

import numba
import numpy as np
import pytest

import rabbet as rb

lib = rb.cpp(r"""
#include <numeric>
[[gnu::noinline]] int answer() { return 42; }
const char* kind(int) { return "int"; }
const char* kind(long) { return "long"; }
const char* kind(double) { return "double"; }
const char* kind(bool) { return "bool"; }
const char* kind(const std::string&) { return "string"; }
double scaled(double x, double factor = 10) { return x * factor; }
template <class T> T square(T x) { return x * x; }
template <class T, int n> T power(T x) { if constexpr (n == 0) return 1; else return x * power<T, n - 1>(x); }
template <class T> long size_of() { return sizeof(T); }
template <class T> T same(T x) { return x; }
template <class... T> auto total(T... x) { return (x + ... + 0); }
template <int n> constexpr int twice = 2 * n;

namespace outer::inner { inline int depth() { return 2; } constexpr double half = 0.5; }
namespace alias = outer::inner;
enum Plain { low = -1, high = 7 };
enum class Colour : unsigned char { red, green = 200 };
Colour other(Colour colour) { return colour == Colour::red ? Colour::green : Colour::red; }
long counter = 5;
long bump() { return ++counter; }
int next_id() { static int id = 0; return ++id; }
std::string greeting = "grüß";
thread_local long own = 3;
long bump_own() { return ++own; }

signed char take_int8(signed char x) { return x; }
int take_int(int x) { return x; }
unsigned take_unsigned(const unsigned& x) { return x; }
unsigned long take_size(unsigned long x) { return x; }
long take_long(long x) { return x; }
float take_float(float x) { return x; }
bool take_bool(bool x) { return x; }
int take_optional(std::optional<short> x) { return x.value_or(-1); }
int take_pair(std::pair<short, short> x) { return x.first + x.second; }
long take_shorts(const std::vector<short>& x) { return std::accumulate(x.begin(), x.end(), 0L); }
""")


def test_overloads_defaults_and_templates(run):
    def calls():
        kinds = lib.kind(1), lib.kind(np.int32(1)), lib.kind(1.5), lib.kind(True), lib.kind("a")
        deduced = lib.square(3), lib.square(1.5), lib.total(1, 2.5, 3), lib.total()
        explicit = lib.power["double", 3](2), lib.size_of[np.int16](), lib.square[float](3), lib.twice[4]
        return lib.answer(), kinds, lib.scaled(2), lib.scaled(2, 3), deduced, explicit

    found = run(calls)
    kinds = ("long", "int", "double", "bool", "string")
    assert found == (42, kinds, 20.0, 6.0, (9, 2.25, 6.5, 0), (8.0, 2, 9.0, 8))
    assert list(map(type, found[4])) == [int, float, float, int]


def test_namespaces_constants_and_the_standard_library(run):
    assert run(lambda: (lib.outer.inner.depth(), lib.alias.half, lib.std.gcd(12, 18))) == (2, 0.5, 6)


def test_enumerations(run):
    def calls(colour):
        return lib.other(colour), lib.other(colour) == lib.Colour.green, lib.high, lib.Plain.low + 1

    other, is_green, high, zero = run(calls, lib.Colour.red)
    assert (type(other), other, is_green, high, zero) == (lib.Colour, 200, True, 7, 0)
    with pytest.raises(rb.CppCompileError, match=r"parameter of type 'Colour'|from 'long' to 'Colour'"):
        run(lambda: lib.other(1))


def test_every_caller_sees_the_same_variables():
    @numba.njit
    def jitted(value):
        lib.counter = value
        return lib.bump(), lib.counter, lib.next_id(), lib.greeting

    first = lib.next_id()
    assert jitted(10) == (11, 11, first + 1, "grüß")
    assert (lib.bump(), lib.counter, lib.next_id()) == (12, 12, first + 2)
    lib.greeting = "hello"
    assert jitted(0)[3] == "hello"
    with pytest.raises(rb.CppCompileError, match="const"):
        lib.alias.half = 2.0


def test_each_thread_has_its_own_thread_local():
    from concurrent.futures import ThreadPoolExecutor

    jitted = numba.njit(lambda: lib.bump_own())
    for _ in range(2):
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(lambda: (lib.bump_own(), jitted(), lib.own)).result() == (4, 5, 5)


def test_every_width_arrives_whole(run):
    integers = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
    values = [each(np.iinfo(each).min or np.iinfo(each).max) for each in integers]
    values += [np.float32(0.1), 0.1, np.complex64(1 + 2j), 0.1 - 3j, True]
    assert run(lambda values: lib.same(values), tuple(values)) == tuple(values)


@pytest.mark.parametrize(
    ("name", "fitting", "unfit", "error", "message"),
    [
        ("take_int8", -128, -129, OverflowError, r"take_int8\(int\): argument 1 does not fit int8"),
        ("take_int", 2**31 - 1, 2**31, OverflowError, "does not fit int32"),
        ("take_unsigned", 2**32 - 1, -1, OverflowError, "does not fit uint32"),
        ("take_size", 2**63 - 1, -1, OverflowError, "does not fit uint64"),
        ("take_long", np.uint64(2**63 - 1), np.uint64(2**63), OverflowError, "does not fit int64"),
        ("take_int", 2.0, 2.5, ValueError, "must be int32, but has a fraction"),
        ("take_long", -(2.0**63), 2.0**63, OverflowError, "does not fit int64"),
        ("take_int", 1.0, np.nan, OverflowError, "does not fit int32"),
        ("take_float", np.inf, 1e300, OverflowError, "does not fit float32"),
        ("take_optional", 32767, 32768, OverflowError, "does not fit"),
    ],
)
def test_a_number_that_does_not_fit_is_an_error(name, fitting, unfit, error, message):
    function = getattr(lib, name)
    for call in (function, numba.njit(lambda x: function(x))):
        assert call(fitting) == fitting
        with pytest.raises(error, match=message):
            call(unfit)


def test_numbers_inside_other_values_are_checked_too(run):
    assert run(lambda: (lib.take_pair((1, 2)), lib.take_shorts([1, 2]), lib.take_optional(None))) == (
        3,
        3,
        -1,
    )
    with pytest.raises(OverflowError):
        run(lambda: lib.take_pair((1, 70000)))
    with pytest.raises(OverflowError):
        run(lambda x: lib.take_shorts(x), np.array([1, 70000]))


def test_what_no_cpp_type_holds():
    with pytest.raises(OverflowError, match="more than 64 bits"):
        lib.same(2**64)
    with pytest.raises(TypeError, match=r"C\+\+ cannot take \{\}"):
        lib.same({})
    with pytest.raises(TypeError, match="by position"):
        lib.scaled(x=1)
