"""Compares rabbet.capi with numbduck, as a black box. Only `make test-numbduck` runs this."""

import importlib
import inspect
from types import ModuleType

import duckdb
import numba
import numpy as np
import porting
import pytest
from numba.core.dispatcher import Dispatcher

from rabbet import capi
from rabbet.capi import keywords

ducklib = pytest.importorskip("numbduck.ducklib")
MODULES = [importlib.import_module(f"numbduck.{n}") for n in ("ducklib", "duckdb_utils", "pybridge", "utils")]
PROGRAMS = [*porting.WITHOUT_NUMBOX, "with_numbox"]


def is_its_own(name, value):
    """Not a module, nor something that numbduck merely imports from another package."""
    if name.startswith("_") or isinstance(value, ModuleType) or getattr(numba.types, name, None) is value:
        return False
    return not inspect.isfunction(value) or value.__module__.startswith("numbduck")


PUBLIC = {name: value for each in MODULES for name, value in vars(each).items() if is_its_own(name, value)}
BINDINGS = {name: value for name, value in vars(ducklib).items() if isinstance(value, Dispatcher)}


def test_every_public_name_exists():
    assert len(PUBLIC) > 250
    assert sorted(set(PUBLIC) - set(capi.__all__)) == []


def test_constants_and_types_are_equal():
    plain = {name: value for name, value in PUBLIC.items() if isinstance(value, int | numba.types.Type)}
    assert {name: getattr(capi, name) for name in plain} == plain
    assert capi.jit_options == ducklib.jit_options


def test_bindings_have_the_same_signatures():
    theirs = {name: binding.nopython_signatures for name, binding in BINDINGS.items()}
    assert {name: [capi.signatures[name]] for name in theirs} == theirs


def test_bindings_take_the_same_keywords():
    for name, binding in BINDINGS.items():
        names = tuple(inspect.signature(binding.py_func).parameters)
        named = {each: each for each in reversed(names)}
        assert keywords.in_order(getattr(capi, name).prototype, (), named) == names


@pytest.mark.parametrize("name", [name for name in PUBLIC if name.startswith("create_")])
def test_buffers_are_equal(name):
    assert repr(getattr(capi, name)()) == repr(PUBLIC[name]())
    assert numba.typeof(getattr(capi, name)()) == numba.typeof(PUBLIC[name]())


def test_the_other_functions_agree():
    con = duckdb.connect()
    assert capi.extract_connection_ptr(conn=con) == PUBLIC["extract_connection_ptr"](conn=con)
    assert repr(capi.allocate_buffer(sz=3)) == repr(PUBLIC["allocate_buffer"](sz=3))
    for name in ("find_duckdb_shared_lib", "loaded_library_version", "libraries_coordinated"):
        assert getattr(capi, name)() == PUBLIC[name]()
    assert capi.load_duckdb()._handle == capi.duckdb_lib._handle == ducklib.duckdb_lib._handle


def outcome(module, kind, value):
    try:
        return repr(getattr(module, f"duckdb_get_{kind}")(getattr(module, f"duckdb_create_{kind}")(value)))
    except (TypeError, OverflowError) as error:
        return type(error)


@pytest.mark.parametrize(
    "kind", ["bool", "int8", "uint8", "int32", "uint32", "int64", "uint64", "float", "double", "hugeint"]
)
def test_python_arguments_convert_alike(kind):
    numbers = [0, 2, -1, 256, 300, 2**32 + 5, 2**63, 2**64, 1.7, True]
    scalars = [np.True_, np.int8(-3), np.uint64(9), np.float32(2.5)]
    others = [None, "1", (1, 2), (1, -2), (-1, 2), (1.5, 2), (1, 2, 3), [1, 2], np.array([1, 2])]
    values = numbers + scalars + others
    assert [outcome(capi, kind, v) for v in values] == [outcome(ducklib, kind, v) for v in values]


def test_programs_print_the_same_on_both(tmp_path_factory):
    theirs = porting.printed(PROGRAMS, tmp_path_factory.mktemp("original"))
    ours = porting.printed(PROGRAMS, tmp_path_factory.mktemp("ported"), porting.ported)
    assert ours == theirs == {name: porting.promised(name) for name in PROGRAMS}
