"""rabbet's own Numba pipeline. Functions that Numba compiles for anyone else are untouched by it.

This file and lowering.py subclass Numba's private compiler classes. Checked against Numba 0.68.
"""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from types import CodeType, FunctionType
from typing import Any

from numba.core import codegen, compiler, config, ir, ir_utils, registry, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.dispatcher import Dispatcher

from rabbet.functions.body import bytecode, catching, unbound
from rabbet.functions.body.diagnosis import cannot
from rabbet.functions.body.rules import Policy

# Numba would otherwise take some of these from whichever function it is compiling at the time.
_OPTIONS = {
    "nopython": True,
    "boundscheck": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "python",
    "fastmath": False,
    "forceinline": False,
    "debug": False,
    "_nrt": True,
}


class IrLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Links LLVM IR and leaves it as it is: rabbet optimizes it later, with the math in place."""

    def __init__(self, name: str) -> None:
        super().__init__(registry.cpu_target.target_context.codegen(), name)

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def linked_module(self) -> Any:
        self._ensure_finalized()
        return self._final_module


def generated_module(context: Any, define: Callable[[Any, Any], None]) -> Any:
    """What `define(context, module)` writes, linked with all of Numba's code that it calls."""
    library = IrLibrary("rabbet")
    with context.push_code_library(library):
        module = context.create_module("rabbet")
        define(context, module)
        library.add_ir_module(module)
        context.post_lowering(None, library)
    return library.linked_module()


def take_generator(context: Any, type_: Any) -> Any:
    """The code that resumes a generator. The context forgets it, as it would otherwise keep it for good."""
    resume = context.get_generator_impl(type_)
    del context._generators[type_]
    return resume


_checked_subroutines: dict[object, object] = {}


@contextlib.contextmanager
def checked_indices() -> Iterator[None]:
    """Numba's own library code, such as `np.take`, checks its indices too. Needs the compiler lock.

    What it compiles meanwhile is kept apart from what it compiles for others.
    """
    context = registry.cpu_target.target_context
    outer = config.BOUNDSCHECK, context.cached_internal_func
    config.BOUNDSCHECK, context.cached_internal_func = 1, _checked_subroutines
    try:
        yield
    finally:
        config.BOUNDSCHECK, context.cached_internal_func = outer


def dispatcher(
    function: FunctionType,
    policy: Policy,
    options: dict[str, Any] | None = None,
    local_types: dict[str, Any] | None = None,
    signatures: Sequence[Any] = (),
) -> Any:
    """Like `njit(function)`, but only other code of this pipeline can call it."""
    options = _OPTIONS | (options or {})
    policy = replace(policy, is_generator=inspect.isgeneratorfunction(function))
    made = _Dispatcher(
        function, local_types or {}, options, type("Pipeline", (_Pipeline,), {"policy": policy})
    )
    made.fixed_signatures = list(signatures)
    return made


class _Dispatcher(registry.CPUDispatcher):  # type: ignore[misc]
    fixed_signatures: list[Any]

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        signatures, self.fixed_signatures = self.fixed_signatures, []
        for signature in signatures:
            self.compile(signature)
        if signatures:
            self.disable_compile()
        if inspect.isgeneratorfunction(self.py_func):  # its type holds those of its arguments
            arguments = tuple(map(types.unliteral, arguments))
        return super().get_call_template(arguments, keywords)


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    policy: Policy

    def __init__(self, *arguments: Any) -> None:
        from rabbet.functions.body.inference import BodyTyping

        super().__init__(registry.cpu_target.typing_context, *arguments[1:])
        state = self.state
        if (
            state.flags.force_pyobject
        ):  # a `with objmode` block, which Numba compiles by its function's pipeline
            return
        state.metadata["policy"] = self.policy
        state.typingctx = BodyTyping(state.typingctx, self.policy)
        state.library = IrLibrary("rabbet body")

    def define_pipelines(self) -> list[Any]:
        if self.state.flags.force_pyobject:
            return [compiler.DefaultPassBuilder.define_objectmode_pipeline(self.state)]
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_GuardVariables, untyped_passes.InlineClosureLikes)
        passes.add_pass_after(_PrepareBody, untyped_passes.MakeFunctionToJitFunction)
        own = {
            untyped_passes.TranslateByteCode: _ReadBody,
            untyped_passes.InlineClosureLikes: _InlineNested,
            typed_passes.NativeLowering: _LowerBody,
        }
        passes.passes = [(own.get(each, each), name) for each, name in passes.passes]
        passes.finalize()
        return [passes]


@register_pass(mutates_CFG=True, analysis_only=False)
class _LowerBody(typed_passes.BaseNativeLowering):  # type: ignore[misc]
    _name = "rabbet_lower_body"

    def run_pass(self, state: Any) -> Any:
        # There is no machine code, but a dispatcher wants some built-in function to know each signature by.
        state.targetctx = state.targetctx.subtarget()
        state.targetctx.get_executable = lambda *_: object().__sizeof__
        return super().run_pass(state)

    @property
    def lowering_class(self) -> Any:
        from rabbet.functions.body.lowering import BodyLower

        return BodyLower


@register_pass(mutates_CFG=True, analysis_only=False)
class _ReadBody(untyped_passes.TranslateByteCode):  # type: ignore[misc]
    _name = "rabbet_read_body"

    def run_pass(self, state: Any) -> Any:
        _refuse_generators_in(state.func_id.code)
        with bytecode.read_exactly():
            return super().run_pass(state)


@register_pass(mutates_CFG=True, analysis_only=False)
class _InlineNested(untyped_passes.InlineClosureLikes):  # type: ignore[misc]
    _name = "rabbet_inline_nested"

    def run_pass(self, state: Any) -> Any:
        catching.refuse_nested_calls(state.func_ir)
        with bytecode.read_exactly():
            return super().run_pass(state)


def _refuse_generators_in(code: CodeType) -> None:
    for nested in (each for each in code.co_consts if isinstance(each, CodeType)):
        if nested.co_flags & inspect.CO_GENERATOR:
            raise cannot(
                "generator expressions and nested generators are not supported",
                "Write a list comprehension, as in any([x > 0 for x in xs]), or a loop",
                ir.Loc(nested.co_filename, nested.co_firstlineno),
            )
        _refuse_generators_in(nested)


@register_pass(mutates_CFG=False, analysis_only=False)
class _GuardVariables(FunctionPass):  # type: ignore[misc]
    _name = "rabbet_guard_variables"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        unbound.guard_variables(state.func_ir)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _PrepareBody(FunctionPass):  # type: ignore[misc]
    """Brings nested functions under the policy, and converts each value that leaves the body on its own."""

    _name = "rabbet_prepare_body"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        from rabbet.functions.body import boundary

        policy, function = state.metadata["policy"], state.func_ir
        for block in function.blocks.values():
            for statement in block.find_insts(ir.Assign):
                nested = statement.value.value if isinstance(statement.value, ir.Global) else None
                if isinstance(nested, Dispatcher) and not isinstance(nested, _Dispatcher):
                    statement.value.value = dispatcher(nested.py_func, replace(policy, result=None))
            if policy.is_udf:
                boundary.mark_values(function, block, has_result=policy.result is not None)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True
