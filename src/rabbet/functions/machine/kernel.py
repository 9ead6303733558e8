"""Links a row function with its loops, optimizes the whole, and emits machine code."""

from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils

from rabbet import _core
from rabbet.functions.body.pipeline import IrLibrary
from rabbet.functions.body.rules import I64, POINTER, Emitter, Policy
from rabbet.functions.declaration import Signature
from rabbet.functions.machine import ir_text, libm, loops, prefetch, target
from rabbet.functions.machine.artifact import ENTRY, Artifact
from rabbet.functions.machine.exceptions import KnownException, known_exceptions
from rabbet.functions.machine.row import Row, for_lanes, internalize

# Objects stay on one thread, so their counts need no atomic instructions and can be inlined.
_PLAIN_COUNTING = """
declare void @NRT_MemInfo_call_dtor(ptr)
define void @rabbet.NRT_incref(ptr %object) alwaysinline {
entry: %absent = icmp eq ptr %object, null
  br i1 %absent, label %done, label %count
count: %old = load i64, ptr %object
  %new = add i64 %old, 1
  store i64 %new, ptr %object
  br label %done
done: ret void
}
define void @rabbet.NRT_decref(ptr %object) alwaysinline {
entry: %absent = icmp eq ptr %object, null
  br i1 %absent, label %done, label %count
count: %old = load i64, ptr %object
  %new = sub i64 %old, 1
  store i64 %new, ptr %object
  %last = icmp eq i64 %new, 0
  br i1 %last, label %destroy, label %done
destroy: call void @NRT_MemInfo_call_dtor(ptr %object)
  br label %done
done: ret void
}
"""

_IN_PYTHON_THREAD = f"""
declare i32 @rabbet.entry(ptr, ptr, ptr, i64)
declare i32 @rabbet_run_in_python_thread(ptr, ptr, ptr, ptr, i64)
define i32 @{ENTRY}(ptr %context, ptr %in, ptr %out, i64 %count) {{
  %status = call i32 @rabbet_run_in_python_thread(
    ptr @rabbet.entry, ptr %context, ptr %in, ptr %out, i64 %count)
  ret i32 %status
}}
"""


def build(context: Any, row: Row, names: Sequence[str], signature: Signature, is_portable: bool) -> Artifact:
    """`is_portable` says that nothing unknown to the cache's key went into the row."""
    row_bitcode = row.module.as_bitcode()
    vector_math, scalar_math = libm.routines_used(row.module)
    obstacle = _varying_width(signature)
    lane_row = row if obstacle else for_lanes(row)
    obstacle = obstacle or _effects(lane_row)
    # LLVM's cost model takes branches to be predictable, so it decides only where some work stays scalar.
    is_all_simd = not scalar_math and not ir_text.has_scalar_operations(lane_row.module)
    lanes = target.lanes() if target.lanes() > 1 and is_all_simd else 0
    lanes = libm.bundle_lanes() if vector_math else lanes

    library = IrLibrary("rabbet kernel")
    with context.push_code_library(library):
        library.add_ir_module(
            loops.Loops(context, row, None if obstacle else lane_row, names, signature, lanes).module
        )
        context.post_lowering(None, library)
    module = library.linked_module()
    if lane_row is not row:
        module.link_in(lane_row.module)
    module.link_in(row.module)
    if lanes and not obstacle:
        module.link_in(prefetch.definitions(lanes))
    exceptions = known_exceptions(module)
    module.link_in(ir_text.parse(str(_report_module(context, exceptions))))

    for function in list(module.functions):
        if function.name.startswith("__excinfo_unwrap_args"):  # boxes for Python, which a kernel never does
            function.name = f"rabbet.unused{function.name}"
            _replace(module, function, f"define ptr @{function.name}(ptr) {{ ret ptr null }}")
    internalize(module, ENTRY)
    target.drop_unused(module)
    uses_own_heap = _can_use_own_heap(module)
    if uses_own_heap:
        for function in list(module.functions):
            if function.name in ("NRT_incref", "NRT_decref"):
                function.name, function.linkage = f"rabbet.{function.name}", llvm.Linkage.weak_any
        module.link_in(ir_text.parse(_PLAIN_COUNTING))
    if any(name.startswith("Py") for name in _imports(module)):
        module.get_function(ENTRY).name = "rabbet.entry"
        module.link_in(ir_text.parse(_IN_PYTHON_THREAD))
    internalize(module, ENTRY)
    target.optimize(module, is_final=True)
    module = ir_text.without_calls(module, prefetch.MARKER)

    imports = _imports(module)
    width = 0 if obstacle else ir_text.vector_width(module.get_function(loops.BLOCK))
    return Artifact(
        object_code=target.machine().emit_object(module),
        imports=imports,
        uses_own_heap=uses_own_heap,
        may_run_long="rabbet_interrupt_count" in imports,
        gives_null=signature.result.optional,
        exceptions=tuple(each.rebuilt_from for each in exceptions),
        explanation=_explanation(width, obstacle, vector_math, scalar_math),
        row_bitcode=row_bitcode,
        row_name=row.name,
        is_portable=is_portable and row.is_portable,
        borrowed=row.borrowed,
    )


def _replace(module: Any, function: Any, definition: str) -> None:
    function.linkage = llvm.Linkage.weak_any
    module.link_in(ir_text.parse(definition))


def _imports(module: Any) -> tuple[str, ...]:
    values = (*module.functions, *module.global_variables)
    return tuple(each.name for each in values if each.is_declaration and not each.name.startswith("llvm."))


def _can_use_own_heap(module: Any) -> bool:
    """Not where an object could reach Python, or code that was compiled for Numba's allocator."""
    own = _core.heap_symbols()
    return not any(
        name.startswith(("NRT_", "Py", "_Py", ".numba.unresolved")) and name not in own
        for name in _imports(module)
    )


def _report_module(context: Any, exceptions: list[KnownException]) -> Any:
    """Defines loops.REPORT over a table of cpp/numba/symbols.cpp's KnownException."""
    module = context.create_module("rabbet exceptions")
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [POINTER, POINTER]), loops.REPORT)
    emitter = Emitter(context, ir.IRBuilder(function.append_basic_block()), Policy())

    def stored(content: bytes | str | None) -> Any:
        if content is None:
            return POINTER(None)
        data = (
            content if isinstance(content, bytes) else content.replace("\0", "\\0").encode(errors="replace")
        )
        array = cgutils.make_bytearray(data + b"\0")
        return cgutils.global_constant(module, module.get_unique_name("rabbet.text"), array).bitcast(POINTER)

    entry_type = ir.LiteralStructType([POINTER, I64, POINTER, POINTER])
    entries = [
        entry_type([stored(e.raised_as), I64(len(e.raised_as)), stored(e.category), stored(e.message)])
        for e in exceptions
    ]
    table = cgutils.global_constant(
        module, "rabbet.exceptions", ir.ArrayType(entry_type, len(entries))(entries)
    )
    emitter.call("rabbet_report_exception", ir.VoidType(), *function.args, table, I64(len(entries)))
    emitter.builder.ret_void()
    return module


def _varying_width(signature: Signature) -> str | None:
    for verb, type_ in [*(("takes", each) for each in signature.parameters), ("returns", signature.result)]:
        if not type_.is_fixed_width:
            return f"it {verb} {type_}, whose size differs from row to row"
    return None


def _effects(row: Row) -> str | None:
    if row.has_no_effects:
        return None
    imports = _imports(row.module)
    reasons = {
        "rabbet_is_stack_low": "it is recursive",
        "rabbet_interrupt_count": "it has a loop whose length is not a small constant",
        "numba_get_": "it draws random numbers",
        "NRT_MemInfo_alloc": "it builds text, a list or an array",
        "NRT_MemInfo_new": "it builds text, a list or an array",
    }
    found = (reason for prefix, reason in reasons.items() if any(name.startswith(prefix) for name in imports))
    return next(found, "it calls code that may have side effects")


def _explanation(width: int, obstacle: str | None, vector_math: list[str], scalar_math: list[str]) -> str:
    if width:
        text = f"vectorized, {width} rows at a time"
    elif obstacle is None and scalar_math:
        text = "not vectorized, because it calls scalar math"
    else:
        fallback = "LLVM found no quicker SIMD form of it; inner loops and integer division often have none"
        text = f"not vectorized, because {obstacle or fallback}"
    for label, names in (("vector math", vector_math), ("scalar math", scalar_math)):
        text += f"; {label}: {', '.join(names)}" if names else ""
    return text
