"""What a name in C++ stands for. Python's attributes and Numba's both go through this."""

import dataclasses
import difflib
import enum
import functools
import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass
from subprocess import CompletedProcess
from typing import Any

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from rabbet.cpp import expressions, forms, shapes
from rabbet.cpp.expressions import Expression
from rabbet.cpp.library import Library, libraries
from rabbet.cpp.shapes import CppType, Kind, Shape
from rabbet.cpp.source import Precompiled, Source
from rabbet.errors import CppCompileError

MAX_TEMPLATE_TEXT = 10_000


class Role(enum.StrEnum):
    namespace = "namespace"
    type = "class"
    function = "function"
    template = "template"
    value = "value"


@dataclass(frozen=True)
class Name:
    library_identity: str
    role: Role
    shown: str
    text: str  # in C++; for a member of an object, what follows the dot
    declarations: tuple[str, ...] = ()
    shape: Shape | None = None  # of a type
    is_member: bool = False
    is_of_pointer: bool = False  # a member of a smart pointer itself
    manual: str = dataclasses.field(default="", compare=False)

    @property
    def library(self) -> Library:
        return libraries[self.library_identity]

    @property
    def _place(self) -> str:
        return f"{'$own' if self.is_of_pointer else '$self'}.{self.text}" if self.is_member else self.text

    def reading(self) -> Expression:
        return Expression(self.shown, (self._place,), self.declarations, has_operands=True)

    def writing(self) -> Expression:
        return expressions.assignment(self.shown, self._place, f"${self.is_member:d}", self.declarations)

    def calling(self) -> Expression:
        """Raises TypeError for what cannot be called."""
        shown = f"{self.shown}($rest)"
        if self.role is Role.function:
            owner = "std::remove_cvref_t<decltype(a0.self())>::" if self.is_member else ""
            declared = [line.partition("  // ")[0] for line in self.manual.splitlines()]
            return Expression(
                shown,
                (f"{self._place}($rest)",),
                self.declarations,
                address=f"&{owner}{self.text}",
                named_parameters=min(filter(None, map(_named_parameters, declared)), default=None),
                may_change_self=self.is_member
                and not all(re.search(r"\) const\b[^)]*$", line) for line in declared),
            )
        if self.role is Role.namespace:
            raise TypeError(f"{self.shown or 'a library'} is a namespace, which cannot be called")
        # A template without its arguments deduces them.
        pattern = f"{self.text}($rest)"
        if self.shape is not None and self.shape.kind is Kind.number:
            pattern = f"rabbet_::implicit<{self.text}>($rest)"
        elif self.shape is not None and self.shape.kind is Kind.enumeration:
            pattern = f"{self.text}(rabbet_::implicit<std::underlying_type_t<{self.text}>>($rest))"
        return Expression(shown, (pattern,), self.declarations, writer="Constructed")


def _named_parameters(declaration: str) -> int:
    """Zero unless `...` follows them."""
    before, dots, _ = declaration.rpartition(", ...")
    depth, count, mark = 0, 1, ""
    for mark in reversed(re.findall(r"[<(,)>]", before)):
        depth += (mark in ")>") - (mark in "(<")
        if depth < 0:
            break
        count += mark == "," and depth == 0
    return count if dots and mark == "(" else 0


def global_scope(library: Library) -> Name:
    return Name(library.identity, Role.namespace, "", "")


def of_type(shape: Shape) -> Name:
    """Of a class or an enumeration."""
    known = shape.type
    shape = Shape(shape.kind, cpp_type=known)
    return Name(known.library, Role.type, known.name, known.spelling, known.declarations, shape)


@dataclass(frozen=True)
class Entry:
    """What Clang's code completion says of a name. It does not tell a namespace from a type."""

    name: str
    role: Role
    is_public: bool
    type_name: str  # of a value
    lines: tuple[str, ...]


@functools.cache
def entries(scope: Name) -> dict[str, Entry]:
    """By Python's name, which has an underscore after a keyword."""
    if scope.shape is not None and scope.shape.cpp_type is None:
        return {}
    return _complete(scope.library.precompiled, scope)


def _complete(precompiled: Precompiled, scope: Name) -> dict[str, Entry]:
    before = "\n".join([*scope.declarations, "void rabbet_list() {", f"{scope.text}::"])
    place = f"-code-completion-at=-:{len(before.splitlines())}:{len(scope.text.encode()) + 3}"
    options = ("-fsyntax-only", "-Xclang", "-code-completion-brief-comments", "-Xclang", place)
    with global_compiler_lock:
        return precompiled.compile(options, before + "\n", _read_entries)


_COMPLETION = re.compile(r"^COMPLETION: (\w+)(?: \(([\w,]+)\))? : (.*?)(?: : (.*))?$", re.MULTILINE)


def _read_entries(done: CompletedProcess[bytes]) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for name, tags, text, comment in _COMPLETION.findall(done.stdout.decode(errors="replace")):
        if (
            "Hidden" in tags
            or name in ("Pattern", "template", "operator")
            or name.startswith(("rabbet", "NRT_"))
        ):
            continue
        result, rest = re.fullmatch(r"(?:\[#(.*?)#\])?(.*)", text).groups()  # type: ignore[union-attr]
        role = Role.template if rest.startswith(f"{name}<") else Role.type
        if result is not None:
            role = Role.function if "(" in rest else Role.value
        line = re.sub(r"[<\[{]#|#[>\]}]", "", f"{result or ''} {rest}".strip()) + (
            comment and f"  // {comment}"
        )
        entry = Entry(name, role, "Inaccessible" not in tags, result or "", (line,))
        name += "_" * keyword.iskeyword(name)
        earlier = found.get(name)
        if earlier is not None and earlier.role is role:
            lines = tuple(dict.fromkeys([*earlier.lines, line]))
            entry = Entry(entry.name, role, earlier.is_public or entry.is_public, entry.type_name, lines)
        if earlier is None or earlier.role is role or result is not None:  # a function hides a class
            found[name] = entry
    return found


def _entry(scope: Name, name: str, others: Sequence[str] = ()) -> Entry:
    listed = entries(scope)
    if name not in listed:
        close = difflib.get_close_matches(name, [*listed, *others], 1, 0.75)
        raise AttributeError(
            f"{scope.shown or 'the C++ source'} has no '{name}'"
            + (f". Did you mean '{close[0]}'?" if close else "")
        )
    return listed[name]


@functools.cache
def member(scope: Name, name: str) -> Name:
    """`scope::name`. Raises AttributeError, or CppCompileError."""
    if scope.role not in (Role.namespace, Role.type):
        raise AttributeError(f"the {scope.role} {scope.shown} has no '{name}'")
    entry = _entry(scope, name)
    shown = f"{scope.shown}::{entry.name}".removeprefix("::")
    found = Name(
        scope.library_identity,
        entry.role,
        shown,
        f"{scope.text}::{entry.name}",
        scope.declarations,
        manual="\n".join(entry.lines),
    )
    if entry.role is not Role.type:
        return found
    try:
        return as_type(found)
    except CppCompileError as error:
        if scope.role is Role.type or "namespace name" not in error.details:
            raise
        return dataclasses.replace(found, role=Role.namespace)


def as_type(name: Name) -> Name:
    shape = name.library.describe(name.shown, f"rabbet_::Named<{name.text}>", name.declarations)
    return of_type(shape) if shape.cpp_type else dataclasses.replace(name, role=Role.type, shape=shape)


@functools.cache
def attributes(known: CppType) -> dict[str, Name]:
    """What follows a dot after an object. A smart pointer has its pointee's, and then its own."""
    found: dict[str, Name] = {}
    shapes_ = [Shape(Kind.object, cpp_type=known), *([known.part] if known.part else [])]
    for scope in map(of_type, shapes_):
        is_of_pointer = known.part is not None and scope.shape == shapes_[0]
        for name, entry in entries(scope).items():
            if entry.role in (Role.function, Role.value):
                found[name] = Name(
                    known.library,
                    entry.role,
                    f"{scope.shown}::{entry.name}",
                    entry.name,
                    is_member=True,
                    is_of_pointer=is_of_pointer,
                    manual="\n".join(entry.lines),
                )
    return found


def attribute(known: CppType, name: str) -> Name:
    """Raises AttributeError."""
    found = attributes(known)
    if name not in found:
        _entry(of_type(known.part or Shape(Kind.object, cpp_type=known)), name)
        raise AttributeError(f"{name} is a type, which an object does not have. Take it from the class")
    return found[name]


@functools.cache
def _instance(name: Name, shown: str, text: str, declarations: tuple[str, ...]) -> Name:
    prefix = "template " if name.is_member else ""
    made = dataclasses.replace(
        name,
        shown=f"{name.shown}<{shown}>",
        text=f"{prefix}{name.text}<{text}>",
        declarations=tuple(dict.fromkeys([*name.declarations, *declarations])),
    )
    if name.role is Role.function:
        return made
    try:
        return as_type(made)
    except CppCompileError as error:
        if "template argument for template type parameter must be a type" not in error.details:
            raise
        try:
            name.library.thunk(made.reading(), ())
        except CppCompileError:
            raise error from None
        return dataclasses.replace(made, role=Role.value)


def instance(name: Name, arguments: Any) -> Name:
    """`name<arguments>`. Each is C++ text, a Python or NumPy type, a Name, an integer, or an enumerator."""
    if name.role not in (Role.template, Role.function) or name.text.endswith(">"):
        raise TypeError(f"{name.shown or 'a library'} is not a template")
    written = [
        _argument(name, each) for each in (arguments if isinstance(arguments, tuple) else (arguments,))
    ]
    shown, text = (", ".join(each[index] for each in written) for index in (0, 1))  # type: ignore[misc]
    return _instance(name, shown, text, tuple(line for each in written for line in each[2]))


def _argument(template: Name, given: Any) -> tuple[str, str, tuple[str, ...]]:
    """How it is shown, its text, and the declarations that this needs."""
    name = given if isinstance(given, Name) else getattr(given, "_cpp_", None)
    if isinstance(name, Name):
        if name.library_identity != template.library_identity:
            raise TypeError(f"{name.shown} is from another call of rb.cpp than {template.shown}")
        if isinstance(given, int):
            return f"{name.shown}({given:d})", f"{name.text}({given:d})", name.declarations
        if isinstance(given, Name | type) or name.role is not Role.type:
            return name.shown, name.text, name.declarations
    if isinstance(given, str):
        text = _checked_text(given)
    elif isinstance(given, int | np.integer | np.bool_):
        text = str(given).lower()
    elif given is str:
        text = "std::string"
    elif isinstance(given, type | np.dtype):
        text = forms.spelling(shapes.number(given))
    else:
        raise TypeError(f"a template's argument is a type, an integer or C++ text, not {given!r:.80}")
    return text, text, ()


def _checked_text(text: str) -> str:
    """It must not be able to end the list of arguments."""
    depth = 0
    for bracket in re.findall(r"[<(\[\])>]", text):
        depth += 1 if bracket in "<([" else -1
        if depth < 0:
            break
    is_plain = re.fullmatch(r"[\w :,*&+\-.<>()\[\]]+", text, re.ASCII) and not re.search(
        r"<%|%>|<:(?!:)", text
    )
    if depth != 0 or not is_plain or len(text) > MAX_TEMPLATE_TEXT:
        raise ValueError(f"{text!r:.80} is not a C++ type or constant")
    return text


@functools.cache
def public(scope: Name) -> list[str]:
    """For dir(). The global scope leaves out what rabbet's own headers bring."""
    names = [name for name, entry in entries(scope).items() if entry.is_public and not name.startswith("_")]
    if scope.text:
        own = scope.shown.partition("<")[0].rpartition(":")[2] if scope.role is Role.type else None
        return [name for name in names if name != own]
    with global_compiler_lock:
        given = _complete(Precompiled(Source("", flags=scope.library.source.flags)), scope)
    return [name for name in names if given.get(name) != entries(scope)[name]]
