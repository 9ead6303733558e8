"""The processor that code is made for. It is Numba's, so NUMBA_CPU_NAME and NUMBA_CPU_FEATURES apply."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from numba.core import registry

_INNER_LOOP_OPTIONS = {
    "force-ordered-reductions": ("true", "false"),
    "prefer-predicate-over-epilogue": ("predicate-else-scalar-epilogue", "scalar-epilogue"),
}


@functools.cache
def identity() -> tuple[str, str, str]:
    """The triple, the CPU's name and its features."""
    triple, name, features = registry.cpu_target.target_context.codegen().magic_tuple()
    return triple, name, features


@functools.cache
def lanes() -> int:
    """How many doubles the vector math takes at once; 1 where there is none."""
    features = set(identity()[2].split(","))
    if {"+avx512f", "+avx512dq"} <= features:
        return 8
    return 4 if {"+avx2", "+fma"} <= features else 1


@functools.cache
def machine() -> Any:
    triple, name, features = identity()
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu=name, features=features, opt=3, reloc="pic", codemodel="small"
    )


@contextlib.contextmanager
def _disposing(passes: Any) -> Iterator[Any]:
    """llvmlite 0.49 never frees a pass manager: the first of its bases hides the other's `_dispose`."""
    try:
        yield passes
    finally:
        llvm.newpassmanagers.NewPassManager._dispose(passes)
        passes.detach()


def optimize(module: Any, *, is_final: bool) -> None:
    """Before the final run loops keep their shape, so that the vectorizer sees them as they were written."""
    options = llvm.create_pipeline_tuning_options(3 if is_final else 2)
    options.loop_vectorization = options.loop_unrolling = options.loop_interleaving = is_final
    options.slp_vectorization = False
    with (
        llvm.create_pass_builder(machine(), options) as builder,
        _disposing(builder.getModulePassManager()) as passes,
    ):
        if is_final:  # the vectorizer calls wrappers of the math routines
            passes.add_always_inliner_pass()
            passes.add_instruction_combine_pass()
        else:
            passes.add_refprune_pass()
            passes.add_simplify_cfg_pass()
            passes.add_post_order_function_attributes_pass()  # reference counting hid that it has no effects
        passes.run(module, builder)


@contextlib.contextmanager
def vectorizing_inner_loops() -> Iterator[None]:
    """For code that calls vector math.

    A loop that sums floats then works out its terms in SIMD, and adds them in their order. A loop's last
    rounds take one masked call instead of many single ones.

    LLVM's options are the process's, so this needs Numba's compiler lock.
    """
    for name, (value, _) in _INNER_LOOP_OPTIONS.items():
        llvm.set_option("rabbet", f"--{name}={value}")
    try:
        yield
    finally:
        for name, (_, default) in _INNER_LOOP_OPTIONS.items():
            llvm.set_option("rabbet", f"--{name}={default}")


def drop_unused(module: Any) -> None:
    options = llvm.create_pipeline_tuning_options(0)
    with (
        llvm.create_pass_builder(machine(), options) as builder,
        _disposing(llvm.create_new_module_pass_manager()) as passes,
    ):
        passes.add_global_dead_code_eliminate_pass()
        passes.run(module, builder)
