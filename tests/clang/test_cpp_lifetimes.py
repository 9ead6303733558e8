"""What C++ points into stays alive, and Numba's passes leave C++'s effects alone."""

import weakref

import numba
import numpy as np
import pytest

import rabbet as rb

lib = rb.cpp(r"""
#include <atomic>
std::atomic<long> guards = 0;
long alive() { return guards; }
struct Guard { Guard() { ++guards; } ~Guard() { --guards; } };
const std::vector<int>& same(const std::vector<int>& x) { return x; }
const std::string& name_in(const std::pair<std::string, long>& x) { return x.first; }
struct Parser {
    std::string_view text;
    std::span<const double> numbers;
    std::vector<int> marks;
    void read(std::span<const double> x) { numbers = x; }
};
struct Name { std::string text; Name(const std::string& text) : text(text) {} };
std::span<const char> letters(const Name& name) { return name.text; }
struct Plain { const char* unit = "m"; };
Plain either(const Plain& first, const Plain&) { return first; }
std::span<const double> remembered;
void remember(std::span<const double> x) { remembered = x; }
struct Queue {
    long count = 0;
    std::vector<long> items{0, 0, 0, 0};
    explicit operator bool() const { return count > 0; }
    Queue& operator<<(long x) { count += x; return *this; }
};
""")


def scribble():
    """Takes whatever memory has just been freed."""
    return [lib.Queue() for _ in range(9)], [np.full(size, -1.0) for size in range(1, 200)]


def test_a_result_keeps_the_copies_that_were_made_for_its_call():
    vector, parser = lib.same([1, 2, 3]), lib.Parser("long text, " * 3)
    letters = lib.letters("long text, " * 3)
    scribble()
    assert (vector[0], parser.text, letters.tobytes()) == (1, "long text, " * 3, b"long text, " * 3)
    assert lib.name_in(("long text, " * 3, 1)) == "long text, " * 3


def test_an_object_keeps_the_array_that_it_has_stored_last():
    parser, numbers = lib.Parser(), np.arange(300.0)
    parser.read(numbers[::2])
    scribble()
    assert parser.numbers[:2].tolist() == [0, 2]
    parser.read(numbers)
    watched = weakref.ref(numbers)
    del numbers
    assert watched() is not None
    parser.read(np.ones(1))
    assert watched() is None


def test_a_loop_keeps_nothing_that_it_cannot_point_into():
    total = lib.Plain()
    for _ in range(20_000):  # this would take hours
        total = lib.either(total, lib.Plain())
    assert total.unit == "m"


def test_a_variable_holds_its_object_as_in_python():
    def calls(fails):
        first, second, _third = lib.Guard(), lib.Guard(), lib.Guard()
        counts = [lib.alive()]
        first = second = None  # noqa: F841
        counts.append(lib.alive())
        numbers = np.full(100, 7.0)
        lib.remember(numbers)
        if fails:
            raise KeyError
        counts.append(np.full(100, -1.0).argmin() + int(lib.remembered[50]))
        return counts

    jitted = numba.njit(calls)
    assert jitted(False) == [3, 1, 7]
    with pytest.raises(KeyError):
        jitted(True)
    assert lib.alive() == 0


def test_a_global_object_is_no_constant():
    queue = lib.Queue(3)

    @numba.njit
    def drain():
        def one():  # Numba removes dead code once it has inlined this
            return 1

        rounds, local = 0, lib.Queue()
        while queue and rounds < 9:
            queue.count -= 1
            local.items[rounds % 4] = one()
            local << 1
            rounds += 1
        return local.count, local.items[2]

    assert drain() == (3, 1)
