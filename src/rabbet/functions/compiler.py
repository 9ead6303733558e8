"""Compiles one overload: the bodies by Numba, then their row functions, then the kernel."""

import functools
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from numba.core import registry, types

from rabbet._core import Form, Kind
from rabbet.errors import CompileError
from rabbet.functions.body import inference, pipeline  # noqa: F401 (inference brings the rules)
from rabbet.functions.body.diagnosis import compile_error
from rabbet.functions.body.rules import Policy
from rabbet.functions.body.state import Members, StateType
from rabbet.functions.declaration import Declaration, Signature
from rabbet.functions.machine import adapters, folds, kernel, loader, loops, randomness, scans, vectorizing
from rabbet.functions.machine.artifact import Artifact, Prerequisite
from rabbet.functions.machine.row import Row
from rabbet.functions.snapshot import Snapshot, is_library
from rabbet.functions.types import ForeignType, ListForm, ValueType


def compile_overload(
    declaration: Declaration, snapshot: Snapshot, signature: Signature, arity: int
) -> Artifact:
    """Takes the first `arity` parameters, and the defaults for the rest. Needs Numba's compiler lock."""
    loader.publish_symbols()
    compilation = _Compilation(declaration, snapshot, arity)
    if declaration.form is Form.aggregate:
        return compilation.aggregate(signature)
    if declaration.form is Form.table:
        return compilation.table(signature)
    if declaration.form is Form.collector:
        columns = (
            ValueType(Kind.list, children=(each,), form=ListForm.writable) for each in signature.parameters
        )
        signature = Signature(tuple(columns), signature.result)
    return compilation.scalar(signature)


class _Compilation:
    def __init__(self, declaration: Declaration, snapshot: Snapshot, arity: int) -> None:
        self._declaration, self._snapshot, self._arity = declaration, snapshot, arity
        self._names = declaration.parameter_names[:arity]
        self._context = registry.cpu_target.target_context.subtarget(enable_nrt=True)
        self._dispatchers: list[Any] = []

    def scalar(self, signature: Signature) -> Artifact:
        body = self._dispatcher(self._snapshot.function, signature.result)
        self._snapshot.bind_recursion(body)
        call = self._call(body, (), signature.parameters)
        result = _with_nulls_of(call, signature.result)
        row = self._row(functools.partial(adapters.returning, call, result))
        outer = Signature(signature.parameters[: self._arity], result)
        obstacle = vectorizing.varying_width("takes", outer.parameters)
        plan = vectorizing.plan(row, obstacle or vectorizing.varying_width("returns", [result]))
        define = functools.partial(loops.define, row=row, plan=plan, names=self._names, signature=outer)
        is_random = self._declaration.form is Form.scalar and bool(randomness.sources_of([row]))
        return replace(self._build(define, [row], plan, result), is_random=is_random)

    def aggregate(self, signature: Signature) -> Artifact:
        declaration, snapshot = self._declaration, self._snapshot
        assert declaration.state is not None
        bodies = {name: self._dispatcher(method) for name, method in snapshot.methods.items()}
        members = Members(declaration.name, declaration.state.fields, snapshot.initial, bodies)
        state = StateType(members)
        calls = {
            "update": self._call(bodies["update"], (state,), signature.parameters),
            "combine": self._call(bodies["combine"], (state, StateType(members, is_read_only=True))),
        }
        for name, call in calls.items():
            if call.returned != types.none:
                raise CompileError(
                    f"{declaration.name}: {name} must not return a value. Change self in place"
                )
        finalize = self._call(self._dispatcher(snapshot.methods["finalize"], signature.result), (state,))
        result = _with_nulls_of(finalize, signature.result)
        methods = folds.Methods(
            self._row(functools.partial(adapters.returning, calls["update"], None)),
            self._row(functools.partial(adapters.returning, calls["combine"], None)),
            self._row(functools.partial(adapters.returning, finalize, result)),
        )
        outer = Signature(signature.parameters[: self._arity], result)
        obstacle = (
            vectorizing.varying_width("takes", outer.parameters)
            or vectorizing.varying_width("keeps", members.fields.values())
            or (None if declaration.options.commutative else "it is not declared commutative=True")
        )
        plan = vectorizing.plan(methods.update, obstacle)
        artifact = self._build(
            folds.Folds(state, methods, plan, self._names, outer).define, methods, plan, result
        )
        if state.owns_memory:
            self._require_own_heap(artifact, "an aggregate with text or list fields")
        size = self._context.get_abi_sizeof(state.layout(self._context))
        return replace(artifact, state_size=size, owns_memory=state.owns_memory)

    def table(self, signature: Signature) -> Artifact:
        result = signature.result.with_optional(True)
        call = self._call(self._dispatcher(self._snapshot.function, result), (), signature.parameters)
        rows = [self._row(functools.partial(each, call)) for each in (adapters.starting, adapters.resuming)]
        generator = scans.Generator(
            rows[0], rows[1], self._context.get_data_type(call.returned), randomness.sources_of(rows)
        )
        outer = Signature(signature.parameters[: self._arity], result)
        plan = vectorizing.plan(generator.resume, "a generator makes one row at a time")
        define = functools.partial(scans.define, generator=generator, names=self._names, signature=outer)
        artifact = self._build(define, rows, plan, result)
        self._require_own_heap(artifact, "a table function")
        size = self._context.get_abi_sizeof(generator.layout)
        return replace(artifact, state_size=size, is_random=bool(generator.random_sources))

    def _dispatcher(self, function: Any, result: ValueType | None = None) -> Any:
        options = self._declaration.options
        self._dispatchers.append(
            pipeline.dispatcher(function, Policy(True, options.wrapping, options.exact_math, result=result))
        )
        return self._dispatchers[-1]

    def _call(
        self, body: Any, receivers: tuple[Any, ...], parameters: Sequence[ValueType] = ()
    ) -> adapters.Call:
        return self._explained(
            lambda: adapters.Call(body, receivers, parameters[: self._arity], parameters[self._arity :])
        )

    def _row(self, adapter: adapters.Adapter) -> Row:
        # Code that other code inlines needs a name that stands for that code alone.
        name, is_exact = f"rabbet.row.{uuid.uuid4().hex}", self._declaration.options.exact_math
        return self._explained(lambda: adapters.row_of(self._context, name, adapter, is_exact))

    def _build(
        self,
        define: Callable[[Any, Any], None],
        rows: Sequence[Row],
        plan: vectorizing.Plan,
        result: ValueType,
    ) -> Artifact:
        snapshot = self._snapshot
        callees = [
            each for each in snapshot.values if hasattr(each, "overloads") and hasattr(each, "py_func")
        ]
        is_portable = snapshot.is_complete and all(map(_uses_only_libraries, [*self._dispatchers, *callees]))
        module = self._explained(lambda: pipeline.generated_module(self._context, define))
        artifact = kernel.build(self._context, module, rows, plan, result.optional, is_portable)
        artifact = replace(artifact, prerequisites=self._prerequisites())
        return (
            artifact
            if artifact.is_portable
            else replace(artifact, borrowed=(artifact.borrowed, snapshot.values))
        )

    def _prerequisites(self) -> tuple[Prerequisite, ...]:
        bodies = [compiled for each in self._dispatchers for compiled in each.overloads.values()]
        hooks = {hook for body in bodies for hook in body.library._reload_init}
        state = self._declaration.state
        for type_ in state.fields.values() if state else ():
            hooks |= set(type_.prerequisites if isinstance(type_, ForeignType) else ())
        return tuple(hook for hook in hooks if isinstance(hook, Prerequisite))

    def _explained[T](self, work: Callable[[], T]) -> T:
        try:
            return work()
        except Exception as error:  # Numba has many ways to say no
            raise compile_error(self._declaration.name, error) from None

    def _require_own_heap(self, artifact: Artifact, what: str) -> None:
        """Objects of Numba's heap would leak whenever a query ends early."""
        if not artifact.uses_own_heap:
            raise CompileError(
                f"{self._declaration.name}: {what} cannot use objmode. Move that part out of it"
            )


def _with_nulls_of(call: adapters.Call, result: ValueType) -> ValueType:
    return result.with_optional(result.optional or isinstance(call.returned, types.Optional))


def _uses_only_libraries(dispatcher: Any) -> bool:
    """False where the code rests on what the cache's key cannot see: a user's `@overload`, here or below."""
    for compiled in dispatcher.overloads.values():
        for type_ in compiled.fndesc.typemap.values():
            definition = getattr(type_, "definition", None)
            if definition is not None and not all(
                each.artifact.is_portable for each in definition.full_overloads
            ):
                return False
            for template in getattr(type_, "templates", None) or [getattr(type_, "template", None)]:
                source = getattr(template, "_overload_func", None)
                tried = getattr(template, "_impl_cache", None)  # a method's template has none
                is_used = source is not None and (tried is None or any(made for made, _ in tried.values()))
                if is_used and not is_library(getattr(source, "__module__", None)):
                    return False
    return True
