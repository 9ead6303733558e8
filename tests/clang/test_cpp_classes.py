"""Objects: members, operators, pointers, and that each is destroyed exactly once."""

import copy
import gc

import numba
import numpy as np
import pytest

import rabbet as rb

lib = rb.cpp(r"""
#include <list>
#include <map>
long alive = 0;
struct Counted {
    long id;
    explicit Counted(long id = 0) : id(id) { if (id < 0) throw std::invalid_argument("negative"); ++alive; }
    Counted(const Counted& other) : id(other.id) { ++alive; }
    ~Counted() { --alive; id = -1; }
    void fail() const { throw std::runtime_error("failed"); }
};
struct Box {
    Counted inner{7};
    std::vector<double> values{1, 2};
    Counted& content() { return inner; }
    std::span<double> view() { return values; }
};
Counted copied(Counted x) { x.id += 1; return x; }
void changed(Counted& x) { x.id += 10; }
long id_of(const Counted* x) { return x ? x->id : -1; }
Counted* pointer(Counted& x, bool yes) { return yes ? &x : nullptr; }
std::unique_ptr<Counted> unique(long id) { return id ? std::make_unique<Counted>(id) : nullptr; }
long consume(std::unique_ptr<Counted> x) { return x->id; }
std::shared_ptr<Counted> shared(long id) { return std::make_shared<Counted>(id); }
std::shared_ptr<Counted> kept;
void keep(std::shared_ptr<Counted> x) { kept = x; }

template <class T> struct Ring {
    explicit Ring(long n) : items(n) {}
    void push(T x) { items[count++ % items.size()] = x; }
    T mean() const { T sum{}; for (T x : items) sum += x; return sum / items.size(); }
    template <class U> U as() const { return mean(); }
    static long limit() { return 9; }
    static inline long made = 0;
    long count = 0;
    std::vector<T> items;
};
struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
    double twice() const { return 2 * area(); }
};
struct Named { std::string name = "thing"; };
struct Square : Named, Shape {
    double side;
    Square(double side) : side(side) {}
    double area() const override { return side * side; }
};
std::unique_ptr<Shape> make_shape(double side) { return std::make_unique<Square>(side); }
double area_of(const Shape& shape) { return shape.area(); }
bool is_square(const Shape& shape) { return dynamic_cast<const Square*>(&shape); }

struct Vec {
    double x, y;
    Vec operator+(Vec other) const { return {x + other.x, y + other.y}; }
    Vec operator-() const { return {-x, -y}; }
    Vec& operator*=(double factor) { x *= factor; y *= factor; return *this; }
    auto operator<=>(const Vec&) const = default;
    double& operator[](int i) { return i ? y : x; }
    double operator()(double t) const { return x + t * y; }
    explicit operator bool() const { return x != 0; }
    explicit operator double() const { return x + y; }
};
Vec operator*(double factor, Vec v) { return v *= factor; }
std::ostream& operator<<(std::ostream& out, Vec v) { return out << v.x << '|' << v.y; }
const Vec origin{0, 0};
struct Small { short value = 0; unsigned bits : 3 = 0; };
struct alignas(128) Wide { bool is_aligned() const { return std::uintptr_t(this) % 128 == 0; } };
std::list<int> listed() { return {1, 2, 3}; }
std::map<std::string, int> ages() { return {{"a", 1}, {"b", 2}}; }
class Secret { int hidden = 1; void whisper() {} };
""")


@pytest.fixture(autouse=True)
def nothing_leaks():
    before = lib.alive
    yield
    gc.collect()
    assert lib.alive == before


def test_a_class_template(run, numbers):
    def calls(xs):
        ring = lib.Ring["double"](4)
        for x in xs:
            ring.push(x)
        ring.count += 10
        lib.Ring[np.float64].made = 3
        return ring.mean(), ring.count, getattr_as(ring), ring.limit(), lib.Ring[float].limit(), ring.made

    getattr_as = numba.njit(lambda ring: ring.as_["int"]())
    assert run(calls, numbers) == (4.5, 16, 4, 9, 9, 3)


def test_inheritance(run):
    def calls():
        square, shape = lib.Square(3), lib.make_shape(2)
        return square.twice(), square.name, lib.area_of(square), shape.area(), lib.is_square(shape)

    assert run(calls) == (18, "thing", 9, 4, True)


def test_python_sees_the_bases():
    assert isinstance(lib.Square(1), lib.Shape)
    assert not isinstance(lib.Named(), lib.Shape)
    with pytest.raises(TypeError, match="cannot derive from a C"):
        type("Derived", (lib.Named,), {})


def test_operators(run):
    def calls(a):
        b = same = 2 * (a + -lib.Vec(0, 1))
        b *= 2
        b[0] += 1
        return same.x, b[1], b(2), a < b, a == a, a != b, bool(a), not lib.origin, same is b, float(a)

    assert run(calls, lib.Vec(1, 2)) == (5, 4, 13, True, True, True, True, True, True, 3)


def test_python_protocols():
    first = lib.Vec(1, 2)
    second = copy.copy(first)
    second.x = 3
    assert (str(first), str(second), first == "other") == ("1|2", "3|2", False)
    assert np.array(lib.Box().values).tolist() == [1, 2]


def test_iteration_and_subscripts(run):
    def calls():
        values, total = lib.Box().values, 0
        for each in lib.listed():
            total += each
        for name, age in lib.ages():
            total += len(name) * age
        for value in values:
            if len(values) < 40:
                values.push_back(value)
        return total, len(values), values[-1], "b" in lib.ages(), lib.ages()["b"]

    assert run(calls) == (9, 40, 2.0, True, 2)
    with pytest.raises(IndexError):
        run(lambda: lib.Box().values[2])


def test_a_member_is_checked_as_an_argument_is(run):
    def write(small, value, bits):
        small.value = value
        small.bits = bits
        return small.value, small.bits

    assert run(write, lib.Small(), -5, 7) == (-5, 7)
    with pytest.raises(OverflowError):
        run(write, lib.Small(), 2**15, 0)
    small = lib.Small(0, 5)
    with pytest.raises(OverflowError, match="bit-field"):
        run(write, small, 0, 8)
    assert small.bits == 5
    with pytest.raises(OverflowError):
        run(lambda value: lib.Small(value).value, 2**15)


def test_a_constant_object_stays_constant(run):
    def write():
        lib.origin.x = 1.0

    with pytest.raises(rb.CppCompileError, match="const"):
        run(write)


def test_alignment(run):
    assert (
        run(lambda: [lib.Wide().is_aligned() and wide.is_aligned() for wide in [lib.Wide(), lib.Wide()]])
        == [True] * 2
    )


def test_values_references_and_pointers(run):
    def calls(given):
        made = lib.copied(given)
        lib.changed(given)
        lib.pointer(made, True).id += 100
        return made, given.id, lib.id_of(made), lib.id_of(None), lib.pointer(made, False)

    given = lib.Counted(1)
    made, *others = run(calls, given)
    assert (made.id, given.id, others) == (102, 11, [11, 102, -1, None])


def test_smart_pointers(run):
    def calls():
        unique, shared = lib.unique(1), lib.shared(2)
        lib.changed(unique)
        lib.keep(shared)
        return lib.id_of(shared), shared.use_count(), lib.consume(unique), unique, lib.unique(0)

    *found, emptied, null = run(calls)
    assert (found, null, lib.kept.id) == ([2, 2, 11], None, 2)
    with pytest.raises(ValueError, match="empty"):
        _ = emptied.id
    run(lambda: lib.keep(lib.Counted(5)))
    assert lib.kept.id == 5
    lib.keep(None)


def test_a_reference_keeps_its_owner(run):
    before = lib.alive
    content, member, view = run(lambda: (lib.Box().content(), lib.Box().inner, lib.Box().view()))
    assert (lib.alive - before, content.id, member.id, view.tolist()) == (3, 7, 7, [1, 2])


def test_an_exception_destroys_live_objects(run):
    def calls(n):
        first, others = lib.Counted(1), [lib.Counted(i) for i in range(n)]
        lib.Counted(-n)
        first.fail()
        return len(others)

    for n, message in [(3, "negative"), (0, "failed")]:
        with pytest.raises(rb.CppError, match=message):
            run(calls, n)


def test_try_in_compiled_code():
    @numba.njit
    def calls():
        try:
            lib.Counted(1).fail()
        except Exception:
            return 1
        return 0

    assert calls() == 1


def test_objects_on_the_stack_are_shared_as_python_shares_them():
    def calls(n):
        current = earlier = lib.Vec(1, 1)
        kept = [lib.Vec(0, 0)]
        for i in range(n):
            earlier = current
            current = current + earlier
            other = lib.Vec(i, 0)
            if i % 2:
                kept.append(other)
            alias = current
            alias.y += 1
        return current.x, current.y, earlier.x, [each.x for each in kept]

    assert numba.njit(calls)(5) == calls(5) == (32, 63, 16, [0, 1, 3])


def test_a_global_object_in_compiled_code():
    vector = lib.Vec(1, 2)

    @numba.njit
    def grow():
        vector.x += 1
        return vector

    assert (grow().x, grow().x, vector.x) == (2, 3, 3)


def test_private_and_misspelt_members(run):
    with pytest.raises(rb.CppCompileError, match=r"'hidden' is a private member(.|\n)*<source>:\d+"):
        run(lambda: lib.Secret().hidden)
    with pytest.raises((AttributeError, numba.TypingError), match=r"has no (attribute )?'sides'"):
        run(lambda: lib.Square(1).sides)
