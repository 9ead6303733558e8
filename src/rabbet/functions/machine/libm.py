"""Sends a module's libm calls to rabbet's routines, and tells the vectorizer of their vector forms.

This happens before any optimization. LLVM knows nothing of the new names, so it never folds a call with
another library's arithmetic, and a value has the same bits as a constant, in a lane and in scalar code.
"""

import functools
import re
from typing import Any

from rabbet import _core
from rabbet.functions.machine import ir_text, target

# These keep their names through linking, since attributes refer to them by name.
VARIANT_PREFIX = "rabbet.variant."

_INSTRUCTIONS = {"sqrt", "floor", "ceil", "trunc", "fabs", "rint", "round", "copysign"}
_PURE = "nounwind willreturn nosync nofree memory(none)"


def exact_name(function: str) -> str:
    return f"rabbet_exact_{function}"


def _routine_name(form: str, function: str) -> str:
    return f"rabbet_{form}{target.lanes()}_{function}"


@functools.cache
def _routines() -> dict[str, tuple[int, int, int, int]]:
    return {name: tuple(rest) for name, *rest in _core.math_routines(target.lanes())}  # type: ignore[misc]


def symbols() -> dict[str, int]:
    found = {}
    for name, (_, exact, single, vector) in _routines().items():
        found[exact_name(name)] = exact
        if vector:
            found |= {_routine_name("single", name): single, _routine_name("vector", name): vector}
    return found


def routines_used(module: Any) -> tuple[list[str], list[str]]:
    """The functions that a module computes with vector routines, and those that it computes with scalar ones."""
    names = {function.name for function in module.functions if function.is_declaration}
    vector = [name for name in _routines() if _routine_name("single", name) in names]
    scalar = [name for name in _routines() if exact_name(name) in names]
    return sorted(vector), sorted(scalar)


def redirect(module: Any, is_exact: bool) -> None:
    definitions: dict[str, str] = {}
    for function in list(module.functions):
        if not function.is_declaration:
            continue
        old_name = function.name
        match = re.fullmatch(r"llvm\.(\w+)\.f(64|32)|(?:numba_)?(\w+)", old_name)
        if match is None:
            continue
        name, is_single = match[1] or match[3], match[2] == "32"
        if name not in _routines() and name.endswith("f"):
            name, is_single = name[:-1], True
        type_ = "float" if is_single else "double"
        if name in _INSTRUCTIONS and not match[1]:
            function.name = f"rabbet.math.{old_name}"
            intrinsic = f"llvm.{name}.f{32 if is_single else 64}"
            definitions |= _wrapper(function.name, type_, intrinsic, type_, 2 if name == "copysign" else 1)
        elif name in _routines():
            function.name = f"rabbet.math.{old_name}"
            arity, _, _, vector = _routines()[name]
            is_vector = bool(vector) and not is_exact
            routine = _routine_name("single", name) if is_vector else exact_name(name)
            definitions |= _wrapper(function.name, type_, routine, "double", arity)
            if is_vector:
                definitions |= _vector_forms(name, arity)
    if definitions:
        kept = [f"ptr @{name}" for name in definitions if name.startswith(VARIANT_PREFIX)]
        used = f'@llvm.compiler.used = appending global [{len(kept)} x ptr] [{", ".join(kept)}], section "llvm.metadata"'
        module.link_in(ir_text.parse("\n".join([*definitions.values(), used if kept else ""])))


def _listed(type_: str, prefix: str, arity: int) -> str:
    return ", ".join(f"{type_} %{prefix}{index}" for index in range(arity))


def _wrapper(name: str, type_: str, routine: str, routine_type: str, arity: int) -> dict[str, str]:
    """float32 goes through the double routine, which rounds it correctly in nearly all cases."""
    widen, narrow = ("bitcast", "bitcast") if type_ == routine_type else ("fpext", "fptrunc")
    lines = [f"define {type_} @{name}({_listed(type_, 'x', arity)}) alwaysinline {_PURE} {{"]
    lines += [f"%y{index} = {widen} {type_} %x{index} to {routine_type}" for index in range(arity)]
    lines += [
        f"%z = call {routine_type} @{routine}({_listed(routine_type, 'y', arity)})",
        f"%r = {narrow} {routine_type} %z to {type_}",
        f"ret {type_} %r }}",
    ]
    declaration = f"declare {routine_type} @{routine}({_listed(routine_type, 'x', arity)}) {_PURE}"
    return {name: "\n".join(lines), routine: declaration}


def _vector_forms(function: str, arity: int) -> dict[str, str]:
    """Masked forms: an idle lane gets a harmless value, so that it never sends the routine down a slow path."""
    lanes = target.lanes()
    single, vector, full = (
        _routine_name("single", function),
        _routine_name("vector", function),
        f"<{lanes} x double>",
    )
    harmless = f"splat (double {1.5 if function == 'acosh' else 0.625})"
    definitions, mappings = {}, []
    for width in (lanes, lanes // 2):  # the vectorizer prefers half width in some callers' loops
        name, type_ = f"{VARIANT_PREFIX}{vector}.{width}", f"<{width} x double>"
        spread = ", ".join(f"i32 {index % width}" for index in range(lanes))
        gather = ", ".join(f"i32 {index}" for index in range(width))
        lines = [
            f"define linkonce_odr {type_} @{name}({_listed(type_, 'x', arity)}, <{width} x i1> %mask) alwaysinline {_PURE} {{",
            f"entry: %any = call i1 @llvm.vector.reduce.or.v{width}i1(<{width} x i1> %mask)",
            "br i1 %any, label %busy, label %idle",
            f"idle: ret {type_} zeroinitializer",
            "busy:",
        ]
        for i in range(arity):
            lines += [
                f"%y{i} = select <{width} x i1> %mask, {type_} %x{i}, {type_} {harmless}",
                f"%z{i} = shufflevector {type_} %y{i}, {type_} poison, <{lanes} x i32> <{spread}>",
            ]
        lines += [
            f"%all = call {full} @{vector}({_listed(full, 'z', arity)})",
            f"%r = shufflevector {full} %all, {full} poison, <{width} x i32> <{gather}>",
            f"ret {type_} %r }}",
        ]
        definitions[name] = "\n".join(lines)
        mappings.append(f"_ZGV_LLVM_M{width}{'v' * arity}_{single}({name})")
    definitions[vector] = f"declare {full} @{vector}({_listed(full, 'x', arity)}) {_PURE}"
    definitions[single] = (
        f"declare double @{single}({_listed('double', 'x', arity)}) {_PURE} "
        f'"vector-function-abi-variant"="{",".join(mappings)}"'
    )
    return definitions
