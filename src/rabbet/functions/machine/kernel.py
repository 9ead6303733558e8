"""Links row functions with their loops, optimizes the whole, and emits machine code."""

import contextlib
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils

from rabbet import _core
from rabbet.functions.body.rules import I64, POINTER, Emitter, Policy
from rabbet.functions.machine import ir_text, libm, prefetch, steps, target
from rabbet.functions.machine.artifact import ENTRY, Artifact
from rabbet.functions.machine.blocks import BLOCK
from rabbet.functions.machine.exceptions import KnownException, known_exceptions
from rabbet.functions.machine.row import Row, imports, internalize
from rabbet.functions.machine.vectorizing import Plan

# `print` wraps an array for as long as it takes to show it.
_BOXING = "NRT_adapt_ndarray_to_python_acqref"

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


def build(
    context: Any, module: Any, rows: Sequence[Row], plan: Plan, gives_null: bool, is_portable: bool
) -> Artifact:
    """`module` holds the loops. With `is_portable`, the cache's key covers all that went into the rows."""
    row_bitcode = rows[0].module.as_bitcode()
    if plan.row is not None and plan.row is not rows[0]:
        module.link_in(plan.row.module)
    for row in rows:
        module.link_in(row.module)
    if plan.lanes:
        module.link_in(prefetch.definitions(plan.lanes))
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
    if any(name.startswith("Py") for name in imports(module)):
        module.get_function(ENTRY).name = "rabbet.entry"
        module.link_in(ir_text.parse(_IN_PYTHON_THREAD))
    internalize(module, ENTRY)
    has_inner_math = plan.row is None and any(libm.VARIANT_PREFIX in each.name for each in module.functions)
    with target.vectorizing_inner_loops() if has_inner_math else contextlib.nullcontext():
        target.optimize(module, is_final=True)
    module = ir_text.without_calls(module, prefetch.MARKER)

    imported = imports(module)
    return Artifact(
        object_code=target.machine().emit_object(module),
        imports=imported,
        uses_own_heap=uses_own_heap,
        may_run_long="rabbet_interrupt_count" in imported,
        gives_null=gives_null,
        exceptions=tuple(each.rebuilt_from for each in exceptions),
        explanation=plan.explanation(
            0 if plan.row is None else ir_text.vector_width(module.get_function(BLOCK))
        ),
        row_bitcode=row_bitcode,
        row_name=rows[0].name,
        is_portable=is_portable and all(row.is_portable for row in rows),
        borrowed=tuple(row.borrowed for row in rows),
    )


def _replace(module: Any, function: Any, definition: str) -> None:
    function.linkage = llvm.Linkage.weak_any
    module.link_in(ir_text.parse(definition))


def _can_use_own_heap(module: Any) -> bool:
    """Not where Python could keep or make an object, or code that was compiled for Numba's allocator."""
    known = {*_core.heap_symbols(), _BOXING}
    return not any(
        name.startswith(("NRT_", ".numba.unresolved")) and name not in known for name in imports(module)
    ) and not any("objmode_dispatcher" in variable.name for variable in module.global_variables)


def _report_module(context: Any, exceptions: list[KnownException]) -> Any:
    """Defines steps.REPORT over a table of cpp/numba/symbols.cpp's KnownException."""
    module = context.create_module("rabbet exceptions")
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [POINTER, POINTER]), steps.REPORT)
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
