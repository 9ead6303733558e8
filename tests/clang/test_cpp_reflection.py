import doctest
import importlib
import pydoc
import rlcompleter

import numpy as np
import pytest

import rabbet as rb

lib = rb.cpp(r"""
namespace geo {
/// The area of a circle.
double area(double radius) { return 3 * radius * radius; }
int area(int side) { return side * side; }
template <class A, class B> auto add(A a, B b) { return a + b; }
template <class T> struct Box { T content; };
struct Point {
    int tag;
    double x;
    static inline int made = 0;
    static constexpr int dimensions = 1;
    double norm() const { return x; }
  private:
    int hidden;
};
Point* nearest(std::span<const double>) { return nullptr; }
constexpr short limit = 3;
}
""")


def test_dir_lists_what_the_source_declares():
    assert dir(lib) == ["geo"]
    assert dir(lib.geo) == ["Box", "Point", "add", "area", "limit", "nearest"]
    assert dir(lib.geo.Point) == dir(lib.geo.Point()) == ["dimensions", "made", "norm", "tag", "x"]


def test_tab_completion():
    completer = rlcompleter.Completer({"lib": lib, "point": lib.geo.Point()})
    assert [each.rstrip("()") for each in completer.attr_matches("lib.geo.a")] == [
        "lib.geo.add",
        "lib.geo.area",
    ]
    assert [each.rstrip("()") for each in completer.attr_matches("point.n")] == ["point.norm"]


@pytest.mark.parametrize(
    ("thing", "line"),
    [
        (lambda: lib.geo, "int area(int side)"),
        (lambda: lib.geo.area, "double area(double radius)  // The area of a circle."),
        (lambda: lib.geo.Point, "double norm() const"),
        (lambda: lib.geo.Point(), "double norm() const"),
        (lambda: lib.geo.Point().norm, "double norm() const"),
        (lambda: rb.cpp, "include_dirs: where"),
    ],
)
def test_help(thing, line):
    assert line in pydoc.render_doc(thing(), renderer=pydoc.plaintext)


def test_resolve():
    geo = lib.geo
    assert (geo.add.resolve(float, int), geo.add.resolve(np.int8, np.int8)) == (float, np.int32)
    assert (geo.area.resolve(np.int32), geo.add.resolve(str, str)) == (np.int32, str)
    assert geo.nearest.resolve(np.typing.NDArray[np.float64]) == geo.Point | None


def test_reflect():
    things = lib.geo, lib.geo.Point, lib.geo.area, lib.geo.add, lib.geo.Box, lib.geo.Point(), lib.geo.limit
    kinds = ["namespace", "class", "function", "template", "template", "value", "value"]
    assert [rb.reflect(each).kind for each in things] == kinds
    point, box = rb.reflect(lib.geo.Point), rb.reflect(lib.geo.Box[np.float32](1))
    assert (point.cpp_type, point.size) == ("geo::Point", 24)
    assert list(point.data_members.items()) == [("tag", "int"), ("x", "double")]
    assert (box.cpp_type, box.size, box.data_members) == ("geo::Box<float>", 4, {"content": "float"})


@pytest.mark.parametrize("name", ["rabbet.cpp", "rabbet.cpp.entities", "rabbet.cpp.reflection"])
def test_docstrings(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert (failed, attempted > 0) == (0, True)
