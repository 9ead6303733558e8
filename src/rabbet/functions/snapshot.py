"""Reads everything that a function depends on, once: for the compiler, and for the cache's key.

Each function is copied with private globals and closure cells. `@njit` callees are compiled again from such
copies, because what they compiled earlier may hold older globals and checks no indices.
"""

import builtins
import datetime
import dis
import enum
import hashlib
import sys
import types
import typing
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

from rabbet.functions.body import mappings, pipeline
from rabbet.functions.body.rules import Policy
from rabbet.functions.declaration import Declaration
from rabbet.functions.types import is_record_class

# The cache's key holds the versions of these, so a name says all about a thing from them.
_LIBRARIES = sys.stdlib_module_names | {"numpy", "numba"}
_PLAIN_TYPES = (type(None), type(...), bool, int, float, complex, str, bytes, slice)
_KEPT_CALLEE_OPTIONS = ("error_model",)


class Declared:
    """What a snapshot needs to know of what the decorators make."""

    declaration: Declaration


class Fingerprinted:
    """A constant that says itself what tells it from others, as the names of C++ do."""

    __slots__ = ()

    @property
    def _fingerprint_(self) -> object:
        raise NotImplementedError


@dataclass
class _Use:
    """How code uses a name: the attributes that it reads, and whether it also takes the value itself."""

    attributes: dict[str, _Use] = field(default_factory=dict)
    is_bare: bool = False


def is_library(module_name: object) -> bool:
    return isinstance(module_name, str) and module_name.partition(".")[0] in _LIBRARIES


def imported(value: Any) -> Any:
    """A global as code would get it. One from `lazy import` is a stand-in until code first reads it."""
    if sys.version_info >= (3, 15) and isinstance(value, types.LazyImportType):
        return value.resolve()
    return value


class Snapshot:
    """`digest` tells snapshots apart, as long as `is_complete`: nothing was met that cannot be looked into.

    `define` makes what stands for another `rb.udf` function; that has a `snapshot` too.
    """

    def __init__(self, declaration: Declaration, define: Callable[[Declaration], Any]) -> None:
        self.is_complete = True
        self.values: list[object] = []  # compiled code may hold their addresses
        self._declaration = declaration
        self._define = define
        self._hash = hashlib.sha256()
        self._callees: dict[int, tuple[int, Any]] = {}
        self._self_references: list[Callable[[Any], None]] = []
        self._note(declaration.form.name, declaration.options)
        for parameters, result in declaration.signatures:
            self._note(*map(str, parameters), str(result))
        state = declaration.state
        self.methods = {name: self._copy(name, each) for name, each in state.methods.items()} if state else {}
        self.function = self.methods.get("update") or self._copy("", declaration.function)
        self.initial = {name: self._freeze(value) for name, value in state.initial.items()} if state else {}
        self._note(*(f"{name}: {type_}" for name, type_ in (state.fields if state else {}).items()))
        self.digest = self._hash.hexdigest()

    def bind_recursion(self, body: Any) -> None:
        """Make the function's own name stand for `body`."""
        for bind in self._self_references:
            bind(body)

    def _note(self, *facts: object) -> None:
        self._hash.update(repr(facts).encode("utf-8", "surrogatepass"))

    def _copy(self, name: str, function: FunctionType) -> FunctionType:
        self._note(name)
        copy = _blank_copy(function)
        self._fill(copy, function)
        return copy

    def _fill(self, copy: FunctionType, function: FunctionType) -> None:
        self._note_code(function.__code__)
        copy.__defaults__ = self._freeze(function.__defaults__)
        copy.__kwdefaults__ = {k: self._freeze(v) for k, v in (function.__kwdefaults__ or {}).items()} or None
        global_uses, free_uses = _uses(function.__code__)
        for name, use in global_uses.items():
            if name in function.__globals__:
                self._capture(name, imported(function.__globals__[name]), use, copy.__globals__)
            elif name in vars(builtins):
                self._capture(name, getattr(builtins, name), use, {})
        cells = zip(
            function.__code__.co_freevars, function.__closure__ or (), copy.__closure__ or (), strict=True
        )
        for name, cell, private in cells:
            if cell != CellType():
                self._capture(name, cell.cell_contents, free_uses.get(name, _Use()), private)

    def _capture(self, name: str, value: Any, use: _Use, home: dict[str, Any] | CellType) -> None:
        def bind(frozen: Any) -> None:
            if isinstance(home, dict):
                home[name] = frozen
            else:
                home.cell_contents = frozen

        self._note(name)
        if isinstance(value, Declared) and value.declaration is self._declaration:
            self._note("itself")
            self._self_references.append(bind)
        else:
            bind(self._freeze_module(value, use) if isinstance(value, ModuleType) else self._freeze(value))

    def _note_code(self, code: CodeType) -> None:
        self._note(code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, code.co_freevars)
        self._note(code.co_cellvars, code.co_argcount, code.co_kwonlyargcount, code.co_flags)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._note_code(constant)
            else:
                self._freeze(constant)

    def _freeze_module(self, module: ModuleType, use: _Use) -> ModuleType:
        self._note(module.__name__)
        self.is_complete &= not use.is_bare
        if is_library(module.__name__) and _is_installed(module):
            self._note_attributes(module, use)
            return module
        copy = ModuleType(module.__name__)
        vars(copy).update(vars(module))
        for name, inner in use.attributes.items():
            if hasattr(module, name):
                self._capture(name, getattr(module, name), inner, vars(copy))
        return copy

    def _note_attributes(self, module: ModuleType, use: _Use) -> None:
        """A library's version does not settle those such as `time.timezone`, or those that a program sets."""
        for name, inner in use.attributes.items():
            value = getattr(module, name, None)
            home = getattr(value, "__module__", None) or type(value).__module__
            if callable(value) and is_library(home):
                self._note(name, home, getattr(value, "__name__", None))
            else:
                self._capture(name, value, inner, {})

    def _freeze(self, value: Any) -> Any:
        if isinstance(value, datetime.timedelta):
            value = np.timedelta64(value, "us")
        elif isinstance(value, datetime.date) and getattr(value, "tzinfo", None) is None:
            value = np.datetime64(value)
        if type(value) is dict:
            self._note(dict)
            table = mappings.constant(dict(self._freeze(list(value.items()))))
            self.is_complete &= table is not None
            return value if table is None else table
        if isinstance(value, set | frozenset):
            value = sorted(value, key=repr)
        if isinstance(value, tuple | list):
            self._note(len(value))
            items = [self._freeze(item) for item in value]
            return self._freeze(type(value))._make(items) if hasattr(value, "_fields") else tuple(items)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject and not np.ma.isMA(value):
            value = value.copy("A")
            self._note(type(value), value.dtype, value.shape, value.strides)
            self._hash.update(
                np.ascontiguousarray(value.T if value.flags.f_contiguous else value)
                .reshape(-1)
                .view(np.uint8)
                .data
            )
        elif type(value) in _PLAIN_TYPES or value is type(None):
            self._note(type(value), value, np.signbit(value) if type(value) is float else None)
        elif isinstance(value, Declared):
            value = self._define(value.declaration)
            self._note(value.snapshot.digest)
            self.is_complete &= value.snapshot.is_complete
        elif isinstance(value, Dispatcher):
            return self._freeze_callee(value)
        else:
            self._note_identity(value)
        self.values.append(value)
        return value

    def _note_identity(self, value: Any) -> None:
        if isinstance(value, Fingerprinted):
            self._note(value._fingerprint_)
        elif isinstance(value, enum.Enum):
            self._note(value.name)
            self._note_identity(type(value))
        elif isinstance(value, enum.EnumType):
            self._note(issubclass(value, int), value.__name__)
            self._freeze([(name, member.value) for name, member in dict[str, Any](value.__members__).items()])
        elif is_record_class(value):
            self._note(value.__name__, value._fields, get_annotations(value, format=Format.FORWARDREF))
            self._freeze(value.__new__.__defaults__)
        elif isinstance(value, np.dtype | numba.types.Number | numba.types.Boolean | numba.types.UnicodeType):
            self._note(value)
        elif typing.get_origin(value):  # such as `float | None`, for a query's column
            self._note(typing.get_origin(value))
            self._freeze(typing.get_args(value))
        elif getattr(value, "__module__", None) == "rabbet.sql.connection":
            self._note(getattr(value, "__name__", None))
        elif _is_library_name(value) or _is_c_api_function(value):
            self._note(value.__module__, value.__name__)
        else:
            self.is_complete = False

    def _freeze_callee(self, original: Any) -> Any:
        if id(original) not in self._callees:
            function = _blank_copy(original.py_func)
            function.__defaults__ = self._freeze(
                original.py_func.__defaults__
            )  # the dispatcher reads them at once
            options = {k: v for k, v in original.targetoptions.items() if k in _KEPT_CALLEE_OPTIONS}
            signatures = [] if original._can_compile else original.nopython_signatures
            self._note(options, original.locals, signatures, original.targetoptions.get("forceobj"))
            callee = pipeline.dispatcher(function, Policy(), options, original.locals, signatures)
            self._callees[id(original)] = len(self._callees), callee
            self.values.append(callee)
            self._fill(function, original.py_func)
        number, callee = self._callees[id(original)]
        self._note("callee", number)
        return callee


def _is_installed(module: ModuleType) -> bool:
    """False for a user's own file that has the name of one in the standard library."""
    file = getattr(module, "__file__", None)
    return not file or module.__name__.startswith(("numpy", "numba")) or file.startswith(sys.base_prefix)


def _is_library_name(value: Any) -> bool:
    home = getattr(value, "__module__", None)
    name = getattr(value, "__name__", None)
    if not is_library(home) or not isinstance(name, str):
        return False
    module = sys.modules.get(str(home))
    return module is not None and _is_installed(module) and getattr(module, name, None) is value


def _is_c_api_function(value: Any) -> bool:
    return callable(value) and str(getattr(value, "__module__", None)).startswith("rabbet.capi")


def _blank_copy(function: FunctionType) -> FunctionType:
    names = {"__name__": function.__module__ or "__main__", "__builtins__": builtins}
    cells = tuple(CellType() for _ in function.__closure__ or ())
    return FunctionType(function.__code__, names, function.__name__, None, cells)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _uses(code: CodeType) -> tuple[dict[str, _Use], dict[str, _Use]]:
    """The uses of globals and of closure values, also by nested functions."""
    roots: dict[str, dict[str, _Use]] = {"LOAD_GLOBAL": {}, "LOAD_DEREF": {}}
    current: _Use | None = None
    for instruction in _instructions(code):
        if current is not None and instruction.opname == "LOAD_ATTR":
            current = current.attributes.setdefault(instruction.argval, _Use())
            continue
        if current is not None:
            current.is_bare = True
        uses = roots.get(instruction.opname)
        current = None if uses is None else uses.setdefault(instruction.argval, _Use())
    return roots["LOAD_GLOBAL"], roots["LOAD_DEREF"]
