"""A function with its globals fixed: compiled or read from the cache, and loaded."""

import builtins
import functools
import pickle
from dataclasses import dataclass
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

from rabbet import _core
from rabbet.errors import CompileError
from rabbet.functions import cache
from rabbet.functions.declaration import Declaration, Signature
from rabbet.functions.machine import loader
from rabbet.functions.machine.artifact import Artifact
from rabbet.functions.machine.exceptions import instantiate
from rabbet.functions.snapshot import Snapshot


@dataclass(frozen=True)
class Overload:
    """One kernel. Its result is optional also where the body returns None without saying so."""

    name: str
    parameter_names: tuple[str, ...]
    signature: Signature
    artifact: Artifact
    caller: _core.Caller

    @property
    def explanation(self) -> str:
        parameters = ", ".join(parameter.sql for parameter in self.signature.parameters)
        return f"{self.name}({parameters}) -> {self.signature.result.sql}: {self.artifact.explanation}"


class Definition:
    """Takes its snapshot at once, and compiles when asked."""

    def __init__(self, declaration: Declaration, callers: tuple[Declaration, ...] = ()) -> None:
        if any(caller is declaration for caller in callers):
            raise CompileError(
                f"{declaration.name} and {callers[-1].name} call each other. A function may call itself; "
                "for mutual recursion, make both @njit and call one from an @rb.udf"
            )
        self.declaration = declaration
        self.snapshot = Snapshot(declaration, lambda callee: Definition(callee, (*callers, declaration)))
        self._loaded: dict[tuple[Signature, int], Overload] = {}

    def is_same_as(self, other: Definition) -> bool:
        return self.snapshot.is_complete and self.snapshot.digest == other.snapshot.digest

    @functools.cached_property
    def full_overloads(self) -> tuple[Overload, ...]:
        """One for each of the declaration's signatures."""
        arity = len(self.declaration.parameter_names)
        return tuple(self._overload(each, arity) for each in self.declaration.signatures)

    @property
    def overloads(self) -> tuple[Overload, ...]:
        """Those, and the shorter ones that leave out parameters with defaults."""
        overloads = list(self.full_overloads)
        arity = len(self.declaration.parameter_names)
        for shorter in range(arity - len(self.declaration.defaults), arity):
            firsts: dict[tuple[str, ...], Signature] = {}
            for signature in self.declaration.signatures:
                firsts.setdefault(tuple(type_.sql for type_ in signature.parameters[:shorter]), signature)
            overloads += [self._overload(signature, shorter) for signature in firsts.values()]
        return tuple(overloads)

    @property
    def _numba_type_(self) -> Any:
        from rabbet.functions.jitted import FunctionType

        if self.declaration.form is not _core.Form.scalar:
            raise CompileError(
                f"{self.declaration.name} is not an @rb.udf function, so compiled code cannot call it. Move "
                "the shared part into an @rb.udf or @numba.njit function"
            )
        return FunctionType(self)

    def _overload(self, signature: Signature, arity: int) -> Overload:
        with global_compiler_lock:
            if (signature, arity) not in self._loaded:
                self._loaded[signature, arity] = self._load(signature, arity)
            return self._loaded[signature, arity]

    def _load(self, signature: Signature, arity: int) -> Overload:
        declaration = self.declaration
        artifact = self._artifact(signature, arity)
        entry, code = loader.load(artifact)
        names = declaration.parameter_names[:arity]
        signature = Signature(
            signature.parameters[:arity], signature.result.with_optional(artifact.gives_null)
        )
        caller = _core.Caller(
            declaration.form,
            declaration.name,
            names,
            [*signature.parameters, signature.result],
            entry,
            (code, artifact.borrowed),
            artifact.state_size,
            artifact.owns_memory,
            declaration.options.volatile or artifact.is_random,
            artifact.may_run_long,
            functools.partial(_make_exception, artifact.exceptions),
        )
        return Overload(declaration.name, names, signature, artifact, caller)

    def _artifact(self, signature: Signature, arity: int) -> Artifact:
        position = self.declaration.signatures.index(signature)
        key = cache.key(self.snapshot.digest, position, arity)
        artifact: Artifact | None = cache.read(key) if self.snapshot.is_complete else None
        if artifact is None:
            from rabbet.functions.compiler import compile_overload

            artifact = compile_overload(self.declaration, self.snapshot, signature, arity)
            if artifact.is_portable:
                cache.write(key, artifact)
        return artifact


def _make_exception(known: tuple[bytes, ...], category: str, message: str, origin: int) -> BaseException:
    if origin < 0:
        exception_class, arguments = getattr(builtins, category, RuntimeError), None
    else:
        exception_class, arguments = pickle.loads(known[origin])
    return instantiate(exception_class, (message,) if arguments is None else arguments)
