"""Turns what Clang made of a thunk into a Unit: all that the cache keeps of it."""

import functools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from subprocess import CompletedProcess
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from rabbet.cpp import compiler, module_text
from rabbet.cpp.forms import CALL, DESCRIPTION, ENTRY
from rabbet.cpp.shapes import Kind
from rabbet.functions.machine import ir_text, row, target

EMIT = ("-emit-llvm", "-c", "-o", "-")
INITIALIZE = "rabbet_initialize"

_MOST_INLINED_INSTRUCTIONS = 3000
_LARGE_TEXT = 100_000  # from here on, a pass that only drops unused code pays
# A linker would add these. With rabbet's, variables are destroyed when the process ends.
_OF_PROCESS = {"__dso_handle": "rabbet_cpp_module", "atexit": "rabbet_cpp_at_exit"}
_NARROWING = re.compile(
    rf"^{compiler.GENERATED}:(\d+):(\d+): warning: implicit conversion .*"
    r"'(?:const |volatile )*([^']+)'\)?(?: changes.*| may.*)? \[-W",
    re.MULTILINE,
)
_DTYPES = {
    "char": "int8",
    "signed char": "int8",
    "short": "int16",
    "int": "int32",
    "wchar_t": "int32",
    "unsigned char": "uint8",
    "unsigned short": "uint16",
    "unsigned int": "uint32",
    "char8_t": "uint8",
    "char16_t": "uint16",
    "char32_t": "uint32",
    "bool": "bool",
    "float": "float32",
    "long": "int64",
    "long long": "int64",
    "unsigned long": "uint64",
    "unsigned long long": "uint64",
}
# These take any number, and narrow it where no warning shows.
_CONVERTING_TEMPLATE = re.compile(r"_ZNSt(?:8optional|4pair|5tuple)I\w+?E(?:C[12]|aS)I")
# The user's template has deduced the class that stands in for a parameter's own type.
_DEDUCED_STAND_IN = re.compile(r"_Z(?!NK?(?:6rabbet5thunk|St)).*6rabbet5thunk(?:3Any|.*8AnyWhole)")


@dataclass(frozen=True)
class Node:
    """As in cpp/clang/prelude/results.hpp."""

    kind: Kind
    detail: int
    size: int
    alignment: int
    name: str
    identity: str
    holds_pointers: bool
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Storage:
    """Variables, and a function INITIALIZE that constructs them. Some constants and functions count too."""

    bitcode: bytes
    variables: tuple[str, ...]
    imports: tuple[str, ...]


@dataclass(frozen=True)
class Unit:
    result: Node
    questions: tuple[Node, ...] = ()
    bitcode: bytes = b""
    imports: tuple[str, ...] = ()
    storage: Storage | None = None  # for the variables that the source alone does not define
    limits: tuple[tuple[int, str], ...] = ()  # a holder, and the dtypes that its number must fit
    wishes: tuple[str, ...] = ()  # the members of forms.Attempt that it had better be compiled with
    binds_temporary: bool = False  # to a reference
    deduces_stand_in: bool = False  # for such a temporary
    shares_objects: bool = False
    may_capture: bool = False  # an argument's address


def read_description(done: CompletedProcess[bytes]) -> Unit | str:
    """Like the next two, it returns Clang's report if that has errors."""
    if done.returncode != 0:
        return done.stderr.decode(errors="replace")
    module = llvm.parse_bitcode(done.stdout)
    return Unit(_described(module, module.get_global_variable(DESCRIPTION), {}))


def read_storage(done: CompletedProcess[bytes]) -> Storage | str | None:
    if done.returncode != 0:
        return done.stderr.decode(errors="replace")
    return _storage(str(llvm.parse_bitcode(done.stdout)), None)


def read_thunk(
    code: str, known: Collection[str], answered: Collection[int], done: CompletedProcess[bytes]
) -> Unit | str:
    """`known` are the source's own variables."""
    report = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        return report
    module, constants = llvm.parse_bitcode(done.stdout), dict[str, str]()
    result = _described(module, module.get_global_variable(DESCRIPTION), constants)
    asked = [each for each in module.global_variables if each.name.startswith("_ZN6rabbet5thunk8question")]
    questions = tuple(_described(module, each, constants) for each in asked)
    if any(each.detail not in answered for each in questions):
        return Unit(result, questions)
    text = str(module)
    call = "".join(body for name, body in module_text.functions(text).items() if CALL in name)
    callees, limits = module_text.names_in(call), _limits(code, report)

    module, optimized = _finished(
        text, ENTRY, (), "\n".join([*constants.values(), _limits_definition(limits)])
    )
    imports = row.imports(module)
    if any(map(module_text.UNSTABLE.match, imports)):
        return (
            f"{compiler.GENERATED}:1:1: error: a global lambda with a static variable must be declared inline"
        )
    if optimized.count("\n  ") < _MOST_INLINED_INSTRUCTIONS:
        module.get_function(ENTRY).add_function_attribute("alwaysinline")
    return Unit(
        result,
        questions,
        module.as_bitcode(),
        imports,
        _storage(text, known, imports),
        tuple((holder, " and ".join(dtypes)) for holder, dtypes in limits.items()),
        tuple(_wishes(call, callees)),
        binds_temporary=module_text.binds_temporary(call),
        deduces_stand_in=any(re.match(r"_Z(?!NK?6rabbet5thunk).*9Converted", name) for name in callees),
        shares_objects=any(name.endswith("6sharedEv") for name in callees),
        may_capture=module_text.may_store_pointers(optimized),
    )


def _wishes(call: str, callees: list[str]) -> Iterator[str]:
    if any(map(_CONVERTING_TEMPLATE.match, callees)):
        yield from ("checks_first", "is_thorough")
    if any(map(_DEDUCED_STAND_IN.match, callees)):
        yield "is_thorough"
    if module_text.tests_result(call, "7pointerEv"):
        yield "hides_pointers"


def _described(module: Any, description: Any, constants: dict[str, str]) -> Node:
    """Adds the definition of each `holds_pointers` to `constants`."""
    variables = functools.cache(lambda: module_text.by_name(module))

    def node(rows: Iterator[list[Any]]) -> Node:
        kind, detail, size, alignment, function, sample, flag, count = next(rows)
        name, holds_pointers = "", False
        if sample is not None:
            pretty = ir_text.constant_bytes(variables()[function]).decode(errors="replace")
            name = pretty.partition("[T = ")[2].removesuffix("]\0")
            holds_pointers = module_text.holds_pointers(variables()[sample].global_value_type)
            constants[flag] = f'@"{flag}" = linkonce_odr constant i8 {holds_pointers:d}'
        parts = tuple(node(rows) for _ in range(count))
        # An unnamed type's number differs between modules, but its name tells where it is declared.
        identity = re.sub(r"\d+\$_\d+", lambda _: name, sample or "")
        return Node(Kind(kind), detail, size, alignment, name, identity, holds_pointers, parts)

    return node(iter(module_text.nodes(description)))


def _limits(code: str, report: str) -> dict[int, list[str]]:
    """A warning lies within the form of the argument that it is about. A number may narrow twice."""
    lines, limits = code.splitlines(), dict[int, list[str]]()
    for line, column, type_name in _NARROWING.findall(report):
        forms = re.finditer(rb"(?:rabbet_::implicit<[\w ]+>\()?\ba(\d+)\.", lines[int(line) - 1].encode())
        holders = [int(each[1]) for each in forms if each.start() < int(column)]
        if holders and type_name in _DTYPES:
            limits[holders[-1]] = sorted({*limits.get(holders[-1], ()), _DTYPES[type_name]})
    return limits


def _limits_definition(limits: dict[int, list[str]]) -> str:
    """An array of the Limit in cpp/clang/prelude/arguments.hpp."""

    def limit(dtypes: list[str]) -> tuple[int, int, int]:
        whole = [each for each in dtypes if each != "float32"]
        if not whole:
            return 2 if dtypes else 0, 0, 0
        ranges = [(0, 1) if each == "bool" else (np.iinfo(each).min, np.iinfo(each).max) for each in whole]
        return 1, max(each[0] for each in ranges), min(each[1] for each in ranges)

    words = [word for index in range(max(limits, default=-1) + 1) for word in limit(limits.get(index, []))]
    listed = f"[{len(words)} x i64] [{', '.join(f'i64 {word}' for word in words)}]"
    rest = "[4096 x i64]"
    layout = f"{{ [{len(words)} x i64], {rest} }}"
    return f"@rabbet_limits = linkonce_odr constant {layout} {{ {listed}, {rest} zeroinitializer }}"


def _storage(text: str, known: Collection[str] | None, used: Collection[str] = ()) -> Storage | None:
    """The variables that are not `known`; without that, all of them and all that runs before main.

    Most constants are folded away, so they alone call for no storage unless one is still `used`.
    """
    variables = {
        name: changes for name, changes in module_text.variables(text).items() if name not in (known or ())
    }
    if known is not None and not any(changes or name in used for name, changes in variables.items()):
        return None
    bodies, steps = module_text.functions(text), list[str]()
    for name in module_text.constructors(text):
        steps += module_text.names_in(bodies[name]) if name.startswith("_GLOBAL__") else [name]
    if known is not None:
        steps = [name for name in steps if variables.keys() & module_text.names_in(bodies[name])]
    if not variables and not steps:
        return None
    calls = "".join(f'call void @"{name}"()\n' for name in steps)
    module, _ = _finished(
        f"{text}\ndefine void @{INITIALIZE}() {{\n{calls}ret void\n}}\n", INITIALIZE, variables
    )
    if variables.keys() & bodies.keys():
        target.optimize(module, is_final=True)
    return Storage(module.as_bitcode(), tuple(variables), row.imports(module))


def _finished(text: str, entry: str, own: Collection[str], addition: str = "") -> tuple[Any, str]:
    """The optimized module of what the entry needs and of its `own` variables; also as text."""
    module = module_text.portable(text, entry, own)
    module.link_in(ir_text.parse(addition))
    if len(text) > _LARGE_TEXT:
        target.drop_unused(module)
    target.optimize(module, is_final=False)
    for name in _OF_PROCESS.keys() & row.imports(module):
        module_text.by_name(module)[name].name = _OF_PROCESS[name]
    text = str(module)
    if module_text.has_assembly(text):
        compiler.check_assembly(text)
    return module, text
