"""Sends a module's libm calls to rabbet's routines, and tells the vectorizer of their vector forms.

This happens before any optimization. LLVM knows nothing of the new names, so it never folds a call with
another library's arithmetic, and a value has the same bits as a constant, in a lane and in scalar code.
"""

import functools
import re
from typing import Any, NamedTuple

from rabbet import _core
from rabbet.functions.body.rules import exact_name
from rabbet.functions.machine import ir_text, target

# These keep their names through linking, since attributes refer to them by name.
VARIANT_PREFIX = "rabbet.variant."

_INSTRUCTIONS = {"sqrt", "floor", "ceil", "trunc", "fabs", "rint", "round", "copysign"}
_RETURNS = "nounwind willreturn nosync nofree"
_PURE = f"{_RETURNS} memory(none)"


class _Routine(NamedTuple):
    """Mirrors cpp/math/routines.hpp."""

    arity: int
    exact: int
    single: int
    vector: int
    bundle: int


def bundle_lanes() -> int:
    """The vector width at which the routines are quickest."""
    return target.lanes() * _core.MATH_BUNDLE_REGISTERS


def _routine_name(form: str, function: str) -> str:
    return f"rabbet_{form}{target.lanes()}_{function}"


@functools.cache
def _routines() -> dict[str, _Routine]:
    return {row[0]: _Routine(*row[1:]) for row in _core.math_routines(target.lanes())}


def symbols() -> dict[str, int]:
    found = {}
    for name, routine in _routines().items():
        found[exact_name(name)] = routine.exact
        if routine.vector:
            found |= {
                _routine_name(form, name): getattr(routine, form) for form in ("single", "vector", "bundle")
            }
    return found


def routines_used(module: Any) -> tuple[list[str], list[str]]:
    """The functions that a module computes with vector routines, and those with scalar ones."""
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
            arity = _routines()[name].arity
            is_vector = bool(_routines()[name].vector) and not is_exact
            routine = _routine_name("single", name) if is_vector else exact_name(name)
            definitions |= _wrapper(function.name, type_, routine, "double", arity)
            if is_vector:
                definitions |= _vector_forms(name, arity)
    if definitions:
        kept = [f"ptr @{name}" for name in definitions if name.startswith(VARIANT_PREFIX)]
        array = f"[{len(kept)} x ptr] [{', '.join(kept)}]"
        used = f'@llvm.compiler.used = appending global {array}, section "llvm.metadata"'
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
    single, vector, bundle = (_routine_name(form, function) for form in ("single", "vector", "bundle"))
    lanes, full = target.lanes(), f"<{target.lanes()} x double>"
    # The vectorizer prefers half width in some callers' loops.
    calls = {width: _vector_call(vector, width, arity) for width in (lanes, lanes // 2)}
    calls[bundle_lanes()] = _bundle_call(bundle, arity)
    definitions, mappings = {}, []
    for width, (slots, call) in calls.items():
        name = f"{VARIANT_PREFIX}{vector}.{width}"
        definitions[name] = _masked_form(name, function, width, slots, call)
        mappings.append(f"_ZGV_LLVM_M{width}{'v' * arity}_{single}({name})")
    definitions[vector] = f"declare {full} @{vector}({_listed(full, 'x', arity)}) {_PURE}"
    definitions[bundle] = (
        f"declare void @{bundle}(ptr writeonly, {_listed('ptr readonly', 'x', arity)}) "
        f"{_RETURNS} memory(argmem: readwrite)"
    )
    definitions[single] = (
        f"declare double @{single}({_listed('double', 'x', arity)}) {_PURE} "
        f'"vector-function-abi-variant"="{",".join(mappings)}"'
    )
    return definitions


def _masked_form(name: str, function: str, width: int, slots: list[str], call: list[str]) -> str:
    """An idle lane gets a harmless value, so that it never sends the routine down a slow path.

    `call` computes %r from %y0 and so on, and `slots` are the stack slots that it needs.
    """
    arity, type_, mask = _routines()[function].arity, f"<{width} x double>", f"<{width} x i1> %mask"
    harmless = f"splat (double {1.5 if function == 'acosh' else 0.625})"
    lines = [
        f"define linkonce_odr {type_} @{name}({_listed(type_, 'x', arity)}, {mask}) alwaysinline {_PURE} {{",
        *(f"%{slot} = alloca {type_}, align 64" for slot in slots),
        f"%any = call i1 @llvm.vector.reduce.or.v{width}i1({mask})",
        "br i1 %any, label %busy, label %idle",
        f"idle: ret {type_} zeroinitializer",
        "busy:",
        *(f"%y{i} = select {mask}, {type_} %x{i}, {type_} {harmless}" for i in range(arity)),
        *call,
        f"ret {type_} %r }}",
    ]
    return "\n".join(lines)


def _vector_call(routine: str, width: int, arity: int) -> tuple[list[str], list[str]]:
    lanes = target.lanes()
    type_, full = f"<{width} x double>", f"<{lanes} x double>"
    spread = ", ".join(f"i32 {index % width}" for index in range(lanes))
    gather = ", ".join(f"i32 {index}" for index in range(width))
    return [], [
        *(
            f"%z{i} = shufflevector {type_} %y{i}, {type_} poison, <{lanes} x i32> <{spread}>"
            for i in range(arity)
        ),
        f"%all = call {full} @{routine}({_listed(full, 'z', arity)})",
        f"%r = shufflevector {full} %all, {full} poison, <{width} x i32> <{gather}>",
    ]


def _bundle_call(routine: str, arity: int) -> tuple[list[str], list[str]]:
    type_ = f"<{bundle_lanes()} x double>"
    return ["all", *(f"z{i}" for i in range(arity))], [
        *(f"store {type_} %y{i}, ptr %z{i}, align 64" for i in range(arity)),
        f"call void @{routine}(ptr %all, {_listed('ptr', 'z', arity)})",
        f"%r = load {type_}, ptr %all, align 64",
    ]
