"""Describes a module's exceptions ahead of time, so that a kernel reports them without the interpreter."""

import pickle
from types import FunctionType
from typing import Any, NamedTuple

from llvmlite import ir
from numba import cloudpickle

from rabbet.functions.body.rules import HAS_MESSAGE
from rabbet.functions.machine import ir_text


class KnownException(NamedTuple):
    raised_as: bytes  # Numba's pickle, which the running code points to
    category: str
    message: str | None  # None where it is made at run time
    rebuilt_from: bytes  # see Artifact.exceptions


def known_exceptions(module: Any) -> list[KnownException]:
    pickles = [
        ir_text.constant_bytes(v) for v in module.global_variables if v.name.startswith(".const.pickledata.")
    ]
    known = []
    for content in dict.fromkeys(
        each for each in pickles if each.startswith(pickle.PROTO) and each.endswith(pickle.STOP)
    ):
        match pickle.loads(content):
            case (type() as exception_class, tuple() as arguments, location) if issubclass(
                exception_class, BaseException
            ):
                if location is not None and location[1] == HAS_MESSAGE:
                    message, kept = None, None
                else:
                    kept = tuple("..." if isinstance(each, ir.Value) else each for each in arguments)
                    message = _message(exception_class, kept)
                known.append(
                    KnownException(
                        content, exception_class.__name__, message, cloudpickle.dumps((exception_class, kept))
                    )
                )
    return known


def instantiate(exception_class: type[BaseException], arguments: tuple[object, ...]) -> BaseException:
    """Skips an `__init__` that takes other arguments: all that is left of a `raise` is its message."""
    try:
        return exception_class(*arguments)
    except TypeError:
        if isinstance(exception_class.__str__, FunctionType):  # it may read what `__init__` sets
            members = {"__str__": BaseException.__str__, "__module__": exception_class.__module__}
            exception_class = type(exception_class.__name__, (exception_class,), members)
        return exception_class.__new__(exception_class, *arguments)


def _message(exception_class: type[BaseException], arguments: tuple[object, ...]) -> str:
    try:
        return str(exception_class(*arguments))
    except TypeError:  # the class takes other arguments
        return str(Exception(*arguments))
