"""Gives callers the unwinding that bodies have, and frees what a raised message leaves behind.

This wraps private methods. Checked against Numba 0.68.
"""

import functools
from typing import Any

from numba.core import cgutils, lowering, pythonapi

from rabbet.functions.body import unwinding
from rabbet.functions.body.pipeline import IrLibrary
from rabbet.functions.body.rules import POINTER, Emitter, Policy
from rabbet.functions.jitted import marker


def install() -> None:
    original = lowering.Lower.lower_function_body

    @functools.wraps(original)
    def lower_function_body(lowerer: Any) -> Any:
        if isinstance(lowerer.library, IrLibrary):  # a body sees to itself
            return original(lowerer)
        with unwinding.noting_variables(lowerer) as changes:
            entry = original(lowerer)
        if marker.mark_if_user(lowerer):
            unwinding.release_on_errors(lowerer, changes)
        return entry

    lowering.Lower.lower_function_body = lower_function_body
    _free_raised_arguments()


def _free_raised_arguments() -> None:
    """Numba turns an exception's run-time arguments into Python objects, and keeps a reference to each."""
    original = pythonapi.PythonAPI.build_dynamic_excinfo_struct

    @functools.wraps(original)
    def build_dynamic_excinfo_struct(python: Any, pickled: Any, arguments: Any) -> Any:
        exception = original(python, pickled, arguments)
        libraries = python.context._codelib_stack
        if libraries and marker.is_marked(libraries[-1]):
            emitter = Emitter(python.context, python.builder, Policy())
            with cgutils.for_range(python.builder, python.tuple_size(arguments)) as loop:
                python.decref(emitter.call("PyTuple_GetItem", POINTER, arguments, loop.index))
            python.decref(arguments)
            python.decref(pickled)
        return exception

    pythonapi.PythonAPI.build_dynamic_excinfo_struct = build_dynamic_excinfo_struct
