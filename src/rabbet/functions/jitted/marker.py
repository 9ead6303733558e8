"""Tells the code that uses rabbet from all other code.

The mark is an entry among a library's reload hooks, since Numba hands those on to whatever links the library
and stores them in its cache. They are private to Numba. Checked against Numba 0.68.
"""

from collections.abc import Callable, Iterable
from typing import Any

from numba.core import types

from rabbet.functions.body.rules import NumbaType
from rabbet.functions.machine import loader

ReloadHook = Callable[[], None]


class RabbetType(types.Type):  # type: ignore[misc]
    """In code that holds one of these, and in its callers, exceptions neither leak objects nor get lost."""

    is_portable = False  # whether it means the same in another process


def rabbet_types(type_: NumbaType) -> list[RabbetType]:
    """Those that it is or holds."""
    if isinstance(type_, types.BaseTuple):
        return [found for item in type_ for found in rabbet_types(item)]
    if isinstance(type_, types.Optional):
        return rabbet_types(type_.type)
    if isinstance(type_, types.List | types.ListType):
        return rabbet_types(type_.dtype)
    return [type_] if isinstance(type_, RabbetType) else []


def prepare_process() -> None:
    """Numba stores this by name with a cached caller, so loading that also imports this package."""
    loader.publish_symbols()


def reload_hooks(library: Any) -> set[ReloadHook]:
    return set(library._reload_init)


def mark(library: Any, hooks: Iterable[ReloadHook] = ()) -> None:
    library._reload_init.update((prepare_process, *hooks))


def is_marked(library: Any) -> bool:
    """Numba hands the hooks on only when it finishes a library, so this looks at what it will link, too."""
    linked = getattr(library, "_linking_libraries", ())
    return any(prepare_process in each._reload_init for each in (library, *linked))


def mark_if_user(lowerer: Any) -> bool:
    """Ask after lowering: only then are all callees known, such as overloads and jitclass methods."""
    is_user = is_marked(lowerer.library) or any(map(rabbet_types, lowerer.fndesc.typemap.values()))
    if is_user:
        mark(lowerer.library)
    return is_user
