"""Turns what Clang made of a thunk into a Unit: all that the cache keeps of it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from subprocess import CompletedProcess
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from rabbet.cpp import compiler, module_text, system
from rabbet.cpp.forms import CALL, DESCRIPTION, ENTRY
from rabbet.cpp.shapes import Kind
from rabbet.functions.machine import ir_text, row, target

EMIT = ("-emit-llvm", "-c", "-o", "-")
INITIALIZE = "rabbet_initialize"

_MOST_INLINED_INSTRUCTIONS = 3000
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
    """Variables, and a function INITIALIZE that constructs them."""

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
    limits: tuple[tuple[int, str], ...] = ()  # a holder, and the dtype that its number must fit
    converts_unchecked: bool = False
    shares_objects: bool = False


def read_description(done: CompletedProcess[bytes]) -> Unit | str:
    """Like the next two, it returns Clang's report if that has errors."""
    if done.returncode != 0:
        return done.stderr.decode(errors="replace")
    module = llvm.parse_bitcode(done.stdout)
    return Unit(_described(module, module.get_global_variable(DESCRIPTION), {}))


def read_storage(done: CompletedProcess[bytes]) -> Storage | str | None:
    if done.returncode != 0:
        return done.stderr.decode(errors="replace")
    return _storage(llvm.parse_bitcode(done.stdout), None)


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
    calls = [each for each in module.functions if CALL in each.name and not each.is_declaration]
    callees = [name for each in calls for name in module_text.names_in(each)]
    limits = _limits(code, report)
    storage = _storage(module, known)

    module = _reduced(module, ENTRY, ())
    module.link_in(ir_text.parse("\n".join([*constants.values(), _limits_definition(limits)])))
    row.internalize(module, ENTRY)
    target.optimize(module, is_final=False)
    entry = module.get_function(ENTRY)
    if sum(len(list(block.instructions)) for block in entry.blocks) < _MOST_INLINED_INSTRUCTIONS:
        entry.add_function_attribute("alwaysinline")
    return Unit(
        result,
        questions,
        module.as_bitcode(),
        row.imports(module),
        storage,
        tuple(limits.items()),
        converts_unchecked=any(map(_CONVERTING_TEMPLATE.match, callees)),
        shares_objects=any(name.endswith("6sharedEv") for name in callees),
    )


def _described(module: Any, description: Any, constants: dict[str, str]) -> Node:
    """Adds the definition of each `holds_pointers` to `constants`."""
    variables = module_text.by_name(module)

    def node(rows: Iterator[list[Any]]) -> Node:
        kind, detail, size, alignment, function, sample, flag, count = next(rows)
        name, holds_pointers = "", False
        if sample is not None:
            pretty = ir_text.constant_bytes(variables[function]).decode(errors="replace")
            name = pretty.partition("[T = ")[2].removesuffix("]\0")
            holds_pointers = module_text.holds_pointers(variables[sample].global_value_type)
            constants[flag] = f'@"{flag}" = constant i8 {holds_pointers:d}'
        parts = tuple(node(rows) for _ in range(count))
        return Node(Kind(kind), detail, size, alignment, name, sample or "", holds_pointers, parts)

    return node(iter(module_text.nodes(description)))


def _limits(code: str, report: str) -> dict[int, str]:
    """A warning lies within the form of the argument that it is about."""
    lines, limits = code.splitlines(), {}
    for line, column, type_name in _NARROWING.findall(report):
        text = lines[int(line) - 1].encode()
        holders = [each for each in re.finditer(rb"\ba(\d+)\.", text) if each.start() < int(column)]
        if holders and type_name in _DTYPES:
            limits[int(holders[-1][1])] = _DTYPES[type_name]
    return limits


def _limits_definition(limits: dict[int, str]) -> str:
    def limit(dtype: str | None) -> tuple[int, int, int]:
        if dtype is None or dtype == "float32":
            return 2 if dtype else 0, 0, 0
        return (1, 0, 1) if dtype == "bool" else (1, np.iinfo(dtype).min, np.iinfo(dtype).max)

    words = [word for index in range(max(limits, default=-1) + 1) for word in limit(limits.get(index))]
    rest = "[4096 x i64]"
    listed = f"[{len(words)} x i64] [{', '.join(f'i64 {word}' for word in words)}]"
    return (
        f"@rabbet_limits = constant {{ [{len(words)} x i64], {rest} }} {{ {listed}, {rest} zeroinitializer }}"
    )


def _storage(module: Any, known: Collection[str] | None) -> Storage | None:
    """The variables that are not `known`; without that, all of them and all that runs before main."""
    variables = [name for name in module_text.variables(module) if known is None or name not in known]
    steps = []
    for name in module_text.constructors(module):
        steps += module_text.names_in(module.get_function(name)) if name.startswith("_GLOBAL__") else [name]
    if known is not None:
        steps = [
            name for name in steps if set(module_text.names_in(module.get_function(name))) & {*variables}
        ]
    if not variables and not steps:
        return None
    module = module.clone()
    values = module_text.by_name(module)
    for name in {*steps, *variables}:
        values[name].linkage = llvm.Linkage.external
    declarations = [f'declare void @"{name}"()' for name in dict.fromkeys(steps)]
    calls = [f'call void @"{name}"()' for name in steps]
    module.link_in(ir_text.parse("\n".join([*declarations, _INITIALIZE.replace("STEPS", "\n".join(calls))])))
    module = _reduced(module, INITIALIZE, variables)
    target.optimize(module, is_final=False)
    return Storage(module.as_bitcode(), tuple(variables), row.imports(module))


_INITIALIZE = f"define void @{INITIALIZE}() {{\nSTEPS\nret void }}"


def _reduced(module: Any, entry: str, own: Collection[str]) -> Any:
    """Only what the entry needs, and its `own` variables."""
    default = module_text.default_target(module.get_function(ENTRY))
    for value in (*module.functions, *module.global_variables):
        if value.linkage == llvm.Linkage.appending:
            value.name = "rabbet.unused"
        if value.is_declaration and value.name in _OF_PROCESS:
            value.name = _OF_PROCESS[value.name]
        is_kept = value.name == entry or value.name in own or value.is_declaration
        # A function of the source is available_externally only so that Clang emits it on demand.
        is_external = value.linkage == llvm.Linkage.available_externally and (
            not value.is_function or system.is_standard(value.name)
        )
        if not is_kept and not is_external and value.linkage != llvm.Linkage.private:
            value.linkage = llvm.Linkage.internal
    target.drop_unused(module)
    text = str(module)
    if module_text.has_assembly(text):
        compiler.check_assembly(text)
    return module_text.portable(module, text, default, own)
