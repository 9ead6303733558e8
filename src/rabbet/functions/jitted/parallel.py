"""Brings an exception in a `prange` loop to the caller.

Numba raises it on the worker's thread, where it is lost and leaves a wrong result. Here the workers note it
in the parent's frame instead, which they reach through the `data` pointer that Numba passes them and leaves
unused. The earliest share of the loop wins, so the exception does not depend on timing.

This wraps two private functions. Checked against Numba 0.68.
"""

import functools
from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils
from numba.np.ufunc import wrappers
from numba.parfors import parfor_lowering

from rabbet.functions.body import unwinding
from rabbet.functions.body.rules import I32, I64, POINTER, Emitter, Policy, Value
from rabbet.functions.jitted import marker

# A lock; the address of the failed share's bounds, which rises with its indices; its status; its exception.
_FAILURE = ir.LiteralStructType([I32, I64, I32, callconv.excinfo_ptr_t])
_NO_FAILURE = _FAILURE([I32(0), I64(-1), callconv.RETCODE_OK, callconv.excinfo_ptr_t(None)])


def install() -> None:
    run_share, run_loop = wrappers._GufuncWrapper.gen_loop_body, parfor_lowering.call_parallel_gufunc

    @functools.wraps(run_share)
    def gen_loop_body(wrapper: Any, builder: Any, python: Any, function: Any, arguments: Any) -> Any:
        if not wrapper.is_parfors or not marker.is_marked(wrapper.library):
            return run_share(wrapper, builder, python, function, arguments)
        context, signature = wrapper.context, wrapper.signature
        status, _ = context.call_conv.call_function(
            builder, function, signature.return_type, signature.args, arguments
        )
        with cgutils.if_unlikely(builder, status.is_error):
            bounds = context.make_array(signature.args[0])(context, builder, arguments[0]).data
            _note_failure(context, builder, builder.ptrtoint(bounds, I64), status)
        return status.code, status.is_error

    @functools.wraps(run_loop)
    def call_parallel_gufunc(lowerer: Any, compiled: Any, *arguments: Any) -> None:
        run_loop(lowerer, compiled, *arguments)
        if marker.is_marked(compiled.library):
            _raise_failure(lowerer.context, lowerer.builder)

    wrappers._GufuncWrapper.gen_loop_body = gen_loop_body
    parfor_lowering.call_parallel_gufunc = call_parallel_gufunc


def _members(builder: Any, failure: Value) -> list[Value]:
    return [cgutils.gep_inbounds(builder, failure, 0, index) for index in range(len(_FAILURE))]


def _note_failure(context: Any, builder: Any, share: Value, status: Any) -> None:
    lock, *noted = _members(builder, builder.bitcast(builder.function.args[3], _FAILURE.as_pointer()))
    wait, locked = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(wait)
    builder.position_at_end(wait)
    was_locked = cgutils.is_not_null(builder, builder.atomic_rmw("xchg", lock, I32(1), "acquire"))
    builder.cbranch(was_locked, wait, locked)
    builder.position_at_end(locked)
    exception = builder.select(status.is_user_exc, status.excinfoptr, callconv.excinfo_ptr_t(None))
    is_earlier = builder.icmp_unsigned("<", share, builder.load(noted[0]))
    beaten = builder.select(is_earlier, builder.load(noted[2]), exception)
    with builder.if_then(is_earlier):
        for value, member in zip((share, status.code, exception), noted, strict=True):
            builder.store(value, member)
    builder.atomic_rmw("xchg", lock, I32(0), "release")
    unwinding.discard(context, builder, beaten)


def _raise_failure(context: Any, builder: Any) -> None:
    """Gives the launch that Numba has just written a place for a failure, and looks there afterwards."""
    failure = cgutils.alloca_once(builder, _FAILURE)
    launch = next(
        each
        for each in reversed(builder.block.instructions)
        if isinstance(each, ir.CallInstr) and each.callee.name.startswith(".kernel.")
    )
    builder.position_before(launch)
    builder.store(_NO_FAILURE, failure)
    launch.operands[-1] = builder.bitcast(failure, POINTER)
    builder.position_at_end(builder.block)

    code, exception = (builder.load(member) for member in _members(builder, failure)[2:])
    status = context.call_conv._get_return_status(builder, code, exception)
    with cgutils.if_unlikely(builder, status.is_error):
        Emitter(context, builder, Policy()).fail_if(
            builder.not_(status.is_user_exc),  # it went with the worker's thread state
            RuntimeError,
            "Python code raised an exception in a parallel loop",
        )
        context.call_conv.return_status_propagate(builder, status)
