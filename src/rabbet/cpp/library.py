"""One call of `rb.cpp`: its types, its thunks and its variables.

A library stays for the rest of the process, since C++ objects and Numba's code may point into it.
"""

import collections
import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

from rabbet.cpp import compiler, forms, units
from rabbet.cpp.expressions import Expression
from rabbet.cpp.linker import Linker
from rabbet.cpp.shapes import CppType, Kind, Shape, Trait, number
from rabbet.cpp.source import Precompiled, Source
from rabbet.errors import CppCompileError, CppError
from rabbet.functions.machine import artifact

MAX_ARGUMENTS = 256
_MOST_ATTEMPTS = 14

# Status, of cpp/clang/wire.hpp.
FAILURES: dict[int, type[Exception]] = {1: CppError, 2: OverflowError, 3: ValueError, 4: IndexError}
RAISED_BY_CALLBACK, _FIRST_UNFIT = 5, 6

libraries: dict[str, Library] = {}
_copies = collections.Counter[str]()


@dataclass(frozen=True)
class Callback:
    """One signature that C++ calls a function with."""

    key: int
    function: Any  # its Numba type
    arguments: Shape
    result: Shape


@dataclass(frozen=True, eq=False)
class Thunk:
    library: Library
    shown: str
    arguments: tuple[Shape, ...]
    result: Shape
    unit: units.Unit
    callbacks: tuple[Callback, ...]
    unfit: dict[int, tuple[type[Exception], str]]  # by status
    needs_heap: bool  # see forms.Code

    @property
    def prerequisite(self) -> Prerequisite:
        return Prerequisite(self.library.identity, self.unit.storage, self.unit.imports)


@dataclass(frozen=True)
class Prerequisite(artifact.Prerequisite):
    """Makes ready what a thunk's code refers to. It is stored with cached code that holds the thunk."""

    library: str
    storage: units.Storage | None
    imports: tuple[str, ...]

    def __call__(self) -> None:
        libraries[self.library].linker.prepare(self.storage, self.imports)


class Library:
    """Each has variables of its own, also where the source is the same."""

    def __init__(self, source: Source) -> None:
        with global_compiler_lock:
            self.source, self.precompiled = source, Precompiled(source)
            self._types: dict[str, CppType] = {}
            self._thunks: dict[tuple[Expression, tuple[Shape, ...]], Thunk | CppCompileError] = {}
            key = hashlib.sha256(repr((self.precompiled.key, source)).encode()).hexdigest()[:20]
            self.identity = f"{key}_{_copies[key]}"
            _copies[key] += 1
            self.linker = Linker(self.identity, source)
            code = f'extern "C" void {forms.ENTRY}() {{}}'
            storage = self.precompiled.compile(units.EMIT, code, units.read_storage)
            if isinstance(storage, str):
                raise compiler.error("the C++ source does not compile:", storage)
            self._variables = frozenset(storage.variables if storage else ())
            self.linker.prepare(storage, ())
            libraries[self.identity] = self

    def describe(self, shown: str, writer: str, declarations: Sequence[str]) -> Shape:
        """The shape that a class of cpp/clang/prelude/results.hpp writes."""
        with global_compiler_lock:
            code = "\n".join([*declarations, forms.described(writer)])
            unit = self.precompiled.compile(units.EMIT, code, units.read_description)
            if isinstance(unit, str):
                raise compiler.error(f"{shown} does not compile:", unit)
            return self._shape(unit.result, writer, tuple(declarations))

    def thunk(self, expression: Expression, arguments: Sequence[Shape]) -> Thunk:
        """Raises CppCompileError."""
        key = expression, tuple(arguments)
        with global_compiler_lock:
            if key not in self._thunks:
                self._thunks[key] = self._compile(*key)
        found = self._thunks[key]
        if isinstance(found, CppCompileError):
            again = CppCompileError(*found.args)
            again.details = found.details
            raise again
        return found

    def _compile(self, expression: Expression, arguments: tuple[Shape, ...]) -> Thunk | CppCompileError:
        shown = _shown(expression, arguments)
        self.require_own(shown, arguments)
        attempt, callbacks, first_report = forms.Attempt(), dict[int, Callback](), None
        fallback: Thunk | None = None  # compiled, but its result may refer to a temporary
        outcomes: dict[str, units.Unit | str] = {}
        for _ in range(_MOST_ATTEMPTS):
            code = forms.call(
                expression, arguments, attempt, {k: each.result for k, each in callbacks.items()}
            )
            if code.text not in outcomes:
                read = functools.partial(units.read_thunk, code.text, self._variables, callbacks)
                outcomes[code.text] = self.precompiled.compile(units.EMIT, code.text, read)
            unit = outcomes[code.text]
            if isinstance(unit, str):
                first_report = first_report or unit
                if not attempt.is_thorough:
                    attempt = replace(attempt, is_thorough=True)
                elif attempt.guess == "double" and any(each.kind is Kind.callback for each in arguments):
                    attempt = replace(attempt, guess="rabbet_::Anything")
                else:
                    return fallback or compiler.error(
                        f"{shown} does not compile:{_hint(arguments)}", first_report
                    )
            elif not unit.bitcode:
                first_report = None
                callbacks |= {each.detail: self._callback(each, arguments) for each in unit.questions}
            elif (mended := replace(attempt, **dict.fromkeys(unit.wishes, True))) != attempt:  # type: ignore[arg-type]
                attempt = mended
            elif fallback and unit.deduces_stand_in:
                return fallback
            else:
                thunk = self._finish(shown, expression, arguments, code, unit, callbacks)
                if (
                    fallback
                    or expression.has_operands
                    or not (unit.binds_temporary and thunk.result.may_borrow)
                ):
                    return thunk
                attempt, fallback = replace(attempt, keeps_conversions=True), thunk
        return CppCompileError(f"{shown}: the types of a function's calls keep depending on its results")

    def require_own(self, shown: str, shapes: Sequence[Shape]) -> None:
        if len(shapes) > MAX_ARGUMENTS:
            raise CppCompileError(f"a C++ call takes at most {MAX_ARGUMENTS} arguments. Pass an array")
        for shape in (each for argument in shapes for each in argument.within()):
            if shape.cpp_type is not None and shape.cpp_type.library != self.identity:
                raise CppCompileError(
                    f"{shown}: this {shape.cpp_type.name} is from another call of rb.cpp, where the type may "
                    "differ. Make it again with this library"
                )

    def _callback(self, question: units.Node, arguments: Sequence[Shape]) -> Callback:
        from rabbet.cpp.jitted.callbacks import result_of

        function, given = arguments[question.size].function, self._shape(question.parts[0], None, ())
        result = result_of(function, given)
        self.require_own("the result of a function passed to C++", [result])
        return Callback(question.detail, function, given, result)

    def _finish(
        self,
        shown: str,
        expression: Expression,
        arguments: tuple[Shape, ...],
        code: forms.Code,
        unit: units.Unit,
        callbacks: dict[int, Callback],
    ) -> Thunk:
        name = f"{forms.CALL}_{_digest(code.recipe)}"
        declarations = (
            *forms.declarations(arguments, *expression.declarations),
            code.recipe.replace(forms.CALL, name),
        )
        writer = None if callbacks else code.result.replace(forms.CALL, name)
        result = self._shape(unit.result, writer, declarations)
        if any("rabbet::thunk::Callback" in each.cpp_type.name for each in result.within() if each.cpp_type):
            raise CppCompileError(f"{shown}: its result holds the function's own type. Store a std::function")
        unfit: dict[int, tuple[type[Exception], str]] = {}
        for holder, dtype in unit.limits:
            place = f"{shown}: argument {code.arguments[holder] + 1 - expression.has_self}"
            unfit[_FIRST_UNFIT + 2 * holder] = OverflowError, f"{place} does not fit {dtype}"
            unfit[_FIRST_UNFIT + 2 * holder + 1] = ValueError, f"{place} must be {dtype}, but has a fraction"
        self.linker.prepare(unit.storage, unit.imports)
        used = tuple(each for each in callbacks.values() if f"{forms.CALLBACK}{each.key}" in unit.imports)
        return Thunk(self, shown, arguments, result, unit, used, unfit, code.needs_heap)

    def _shape(self, node: units.Node, writer: str | None, declarations: tuple[str, ...]) -> Shape:
        """Many types have no name that source may use, so a type is spelled as a part of its `writer`."""
        if node.kind is Kind.number:
            return number("bool" if node.detail == ord("b") else f"{chr(node.detail)}{node.size}")
        parts = tuple(
            self._shape(part, writer and f"rabbet_::Part<{writer}, {index}>", declarations)
            for index, part in enumerate(node.parts)
        )
        traits = Trait(node.detail)
        shape = Shape(node.kind, parts, is_const=Trait.is_const in traits, is_new=Trait.is_new in traits)
        if not node.identity:
            return shape
        if node.identity not in self._types:
            spelling = f"rabbet_type_{_digest(node.identity)}"
            meaning = f"{writer}::Type" if writer else node.name.replace("(anonymous namespace)::", "")
            self._types[node.identity] = CppType(
                self.identity,
                node.identity,
                node.name,
                spelling,
                (*(declarations if writer else ()), f"using {spelling} = {meaning};"),
                node.size,
                node.alignment,
                Trait.needs_no_destructor in traits,
                Trait.is_trivially_copyable in traits,
                node.holds_pointers,
                parts[0] if parts else None,
            )
        return replace(shape, parts=(), cpp_type=self._types[node.identity])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _shown(expression: Expression, arguments: Sequence[Shape]) -> str:
    names = list(map(str, arguments))
    text = expression.shown.replace("$rest", ", ".join(names[expression.has_self :])).replace("$self", "$0")
    for index, name in enumerate(names[:3]):
        text = text.replace(f"${index}", name)
    return text


def _hint(arguments: Sequence[Shape]) -> str:
    if any(each.kind is Kind.array and each.is_const for each in arguments):
        return "\n(An array that is read-only, strided or not in C order passes only as constant data.)"
    return ""
