"""Keeps `cache=True` callers from going stale.

Numba looks only at the caller's own file, though the caller holds the code of every function that it calls.
So a caller that uses rabbet is stored with a digest of all that it reaches, and compiled again when that
differs.

This wraps private methods of Numba's cache. Checked against Numba 0.68.
"""

import functools
import inspect
import sys
import warnings
from dataclasses import dataclass
from typing import Any

from numba.core import caching, errors
from numba.core.codegen import CodeLibrary

from rabbet._core import Form
from rabbet.functions import cache
from rabbet.functions.declaration import Declaration, Options
from rabbet.functions.definition import Definition
from rabbet.functions.jitted import marker
from rabbet.functions.snapshot import Snapshot

_RELOAD_HOOKS = 7  # their place in CompileResult._reduce()


@dataclass(frozen=True)
class Inlined:
    """Says that code holds the function with this digest. It travels among Numba's reload hooks."""

    digest: str

    def __call__(self) -> None:
        pass


class _Stamp(Inlined):
    """The digest of the cached caller itself."""


def _reach(function: Any) -> tuple[_Stamp | None, set[Inlined]]:
    """A caller's stamp, or None if it reaches something opaque; and the functions that it calls."""
    called = set()

    def define(declaration: Declaration) -> Definition:
        definition = Definition(declaration)
        called.add(Inlined(definition.snapshot.digest))
        return definition

    declaration = Declaration(
        Form.scalar, function, function, function.__name__, inspect.Signature(), (), Options()
    )
    snapshot = Snapshot(declaration, define)
    return _Stamp(cache.key(snapshot.digest)) if snapshot.is_complete else None, called


def _stamped(function: Any, compiled: Any) -> Any:
    """None, after a warning, where a later process could not tell whether the code is stale."""
    hooks = marker.reload_hooks(compiled.library)
    stamp, called = _reach(function)
    passed = (compiled.signature.return_type, *compiled.signature.args)
    if not all(each.is_portable for type_ in passed for each in marker.rabbet_types(type_)):
        reason = "it takes or returns a rabbet function"
    elif stamp is None:
        reason = "it uses a global that rabbet cannot check for changes, such as a jitclass or an @overload"
    elif any(isinstance(hook, Inlined) and hook not in called for hook in hooks):
        reason = "it holds a rabbet function that its globals do not lead to, or not any more"
    else:
        return compiled._replace(reload_init=[*compiled.reload_init, *hooks, stamp])
    code = function.__code__
    message = f'Cannot cache compiled function "{function.__name__}" as {reason}'
    warnings.warn_explicit(message, errors.NumbaWarning, code.co_filename, code.co_firstlineno)
    return None


def install() -> None:
    save, rebuild = caching.Cache._save_overload, caching.CompileResultCacheImpl.rebuild

    @functools.wraps(save)
    def save_overload(store: Any, signature: Any, data: Any) -> None:
        is_function = isinstance(store, caching.FunctionCache)
        library = getattr(data, "library", data)
        if not store._enabled or not isinstance(library, CodeLibrary) or not marker.is_marked(library):
            save(store, signature, data)
        # A gufunc's loop would be stored without hooks, so it is left out; it is quick to build again.
        elif is_function and (stamped := _stamped(store._py_func, data)) is not None:
            save(store, signature, stamped)

    @functools.wraps(rebuild)
    def rebuild_if_fresh(implementation: Any, context: Any, payload: Any) -> Any:
        hooks = payload[_RELOAD_HOOKS] or ()
        if marker.prepare_process not in hooks:
            return rebuild(implementation, context, payload)
        # Reading the payload may be what imported this file, so the calling method is too early to wrap.
        stamp, _ = _reach(sys._getframe(1).f_locals["self"]._py_func)
        if stamp not in hooks:
            return None
        compiled = rebuild(implementation, context, payload)
        marker.mark(compiled.library, (hook for hook in hooks if hook != stamp))
        return compiled

    caching.Cache._save_overload = save_overload
    caching.CompileResultCacheImpl.rebuild = rebuild_if_fresh
