"""Brings an exception out of a `@vectorize` or `@guvectorize` function that uses rabbet.

Numba drops it, and leaves a wrong element, where compiled code calls the ufunc and where its target is
"parallel". This wraps two private functions. Checked against Numba 0.68.
"""

import functools
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.np import npyimpl
from numba.np.ufunc import parallel

from rabbet.functions.body.rules import POINTER, Value
from rabbet.functions.jitted import marker

# NumPy's loop: arguments, dimensions, steps, and a `data` pointer that Numba passes on and leaves unused.
_LOOP = ir.FunctionType(ir.VoidType(), [POINTER] * 4)
_PYTHON_ERROR_SIZE = 3  # class, value and traceback


def install() -> None:
    generate, build = npyimpl._Kernel.generate, parallel.build_gufunc_kernel

    @functools.wraps(generate)
    def generate_element(kernel: Any, *arguments: Value) -> Value:
        result = generate(kernel, *arguments)
        if marker.is_marked(kernel.cres.library):
            _check_last_call(kernel.context.call_conv, kernel.builder, kernel.cres.fndesc.llvm_func_name)
        return result

    @functools.wraps(build)
    def build_gufunc_kernel(library: Any, context: Any, share: Any, *arguments: Any) -> Any:
        if not marker.is_marked(library) or "numba_parfor_gufunc" in share.name:  # parallel.py sees to those
            return build(library, context, share, *arguments)
        whole = build(library, context, _wrapped(context, share, _run_share), *arguments)
        return _wrapped(context, whole, _run_whole)

    npyimpl._Kernel.generate = generate_element
    parallel.build_gufunc_kernel = build_gufunc_kernel


def _check_last_call(convention: Any, builder: Any, name: str) -> None:
    *_, call = (
        each
        for block in builder.function.blocks
        for each in block.instructions
        if isinstance(each, ir.CallInstr) and each.callee.name == name
    )
    status = convention._get_return_status(builder, call, builder.load(call.args[1]))
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)


def _wrapped(context: Any, loop: Any, run: Any) -> Any:
    """A loop that holds the GIL and a thread state, and lets `run` call the given one."""
    name = f"rabbet.{loop.name}"
    library = context.codegen().create_library(name)
    module = library.create_ir_module(name)
    builder = ir.IRBuilder(ir.Function(module, _LOOP, name).append_basic_block())
    inner, python = ir.Function(module, _LOOP, loop.name), context.get_python_api(builder)
    *arguments, data = builder.function.args
    gil = python.gil_ensure()
    run(python, data, lambda passed: builder.call(inner, [*arguments, builder.bitcast(passed, POINTER)]))
    python.gil_release(gil)
    builder.ret_void()
    library.add_ir_module(module)
    library.add_linking_library(loop.library)
    return loop._replace(library=library, name=name)


def _parts(python: Any, error: Value) -> list[Value]:
    first = python.builder.bitcast(error, python.pyobjptr)
    return [cgutils.gep(python.builder, first, index) for index in range(_PYTHON_ERROR_SIZE)]


def _run_share(python: Any, error: Value, call: Any) -> None:
    """Moves the exception out of a worker's short-lived thread state to `error`, which the GIL guards."""
    builder, state = python.builder, python.save_thread()
    call(error)
    python.restore_thread(state)
    parts = _parts(python, error)
    with builder.if_then(cgutils.is_null(builder, builder.load(parts[0]))):
        python.err_fetch(*parts)
    python.err_clear()


def _run_whole(python: Any, _: Value, call: Any) -> None:
    builder = python.builder
    error = cgutils.alloca_once(builder, ir.ArrayType(python.pyobj, _PYTHON_ERROR_SIZE))
    call(error)
    parts = [builder.load(each) for each in _parts(python, error)]
    with builder.if_then(cgutils.is_not_null(builder, parts[0])):
        python.err_restore(*parts)
