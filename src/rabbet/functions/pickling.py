"""Functions that travel to another process as declarations, never as machine code.

One that can be imported goes by name. Any other goes by value, whichever pickler was asked, with the callees
and the present values of the globals that it uses.

This rebuilds Numba's dispatchers from their private state, and mends its cloudpickle.
Checked against Numba 0.68.
"""

import contextlib
import hashlib
import io
import operator
import pickle
import sys
import threading
from collections import OrderedDict
from types import ModuleType
from typing import Any

import numba.cloudpickle
from numba.core.registry import CPUDispatcher

from rabbet.functions.declaration import Declaration
from rabbet.functions.snapshot import Declared, imported

_MOST_REMEMBERED = 64

_remembered: OrderedDict[bytes, Declared] = OrderedDict()  # by the digest of its pickle, latest last
_remembering = threading.Lock()


def reduce(function: Declared) -> str | tuple[Any, ...]:
    cloudpickle = _cloudpickle()
    if name := _importable_name(function, cloudpickle):
        return name

    # A function may reach itself, so each is made blank first and filled in later.
    class Pickler(cloudpickle.Pickler):  # type: ignore[misc, name-defined]
        def reducer_override(self, thing: Any) -> Any:
            if (found := imported(thing)) is not thing:
                return operator.getitem, ((found,), 0)
            if not isinstance(thing, Declared) and type(thing) is not CPUDispatcher:
                return super().reducer_override(thing)
            if name := _importable_name(thing, cloudpickle):
                return name
            if isinstance(thing, Declared):
                return _blank, (type(thing),), thing.declaration, None, None, _declare
            # Numba's own pickle would give a process the copy that it got first, with that one's globals.
            return _blank, (CPUDispatcher,), thing._reduce_states(), None, None, _declare_callee

    stream = io.BytesIO()
    try:
        Pickler(stream).dump(function)
    except (NameError, TypeError, ValueError, pickle.PicklingError) as error:
        raise pickle.PicklingError(
            f"{function.declaration.name} uses something that cannot be pickled: {error}"
        ) from error
    return load, (stream.getvalue(),)


def load(content: bytes) -> Declared:
    """A worker gets the same pickle with each task. It gives the same object, which compiles only once."""
    digest = hashlib.sha256(content).digest()
    with _remembering:
        if digest in _remembered:
            _remembered.move_to_end(digest)
            return _remembered[digest]
    function = pickle.loads(content)  # may import, so without the lock
    with _remembering:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.popitem(last=False)
        return _remembered.setdefault(digest, function)


def _cloudpickle() -> ModuleType:
    """Numba's copy, unless the program has told the package itself to send some modules by value."""
    package = sys.modules.get("cloudpickle")
    found: ModuleType = package if package and package.list_registry_pickle_by_value() else numba.cloudpickle
    return found


def _importable_name(thing: Any, cloudpickle: ModuleType) -> str | None:
    home, name = str(thing.__module__), getattr(thing, "__qualname__", "")
    by_value = ("__main__", "__mp_main__", *cloudpickle.list_registry_pickle_by_value())
    if any(f"{home}.".startswith(f"{each}.") for each in by_value):
        return None
    found: object = sys.modules.get(home)
    for part in name.split("."):
        found = getattr(found, part, None)
    return name if found is thing else None


def _blank(class_: Any) -> Any:
    return class_.__new__(class_)


def _declare(blank: Any, declaration: Declaration) -> None:
    blank.__init__(declaration)


def _declare_callee(blank: Any, states: dict[str, Any]) -> None:
    blank.__init__(states["py_func"], states["locals"], states["targetoptions"])
    for signature in states["sigs"]:
        blank.compile(signature)
    blank._can_compile = states["can_compile"]


def _mend_class_pickles() -> None:
    """Numba's copy pickles the function behind a class's annotations, which then cannot be loaded.

    It pickles the class of each exception that compiled code raises, too.
    """
    original = numba.cloudpickle.cloudpickle._class_getstate

    def class_state(class_: type) -> Any:
        members, slots = original(class_)
        if members.pop("__annotate_func__", None):
            with contextlib.suppress(NameError):
                members["__annotations__"] = class_.__annotations__
        return members, slots

    numba.cloudpickle.cloudpickle._class_getstate = class_state


_mend_class_pickles()
