"""Gives callers the unwinding that bodies have.

This wraps a private method. Checked against Numba 0.67 and 0.68.
"""

import functools
from typing import Any

from numba.core import lowering

from rabbet.functions.body import unwinding
from rabbet.functions.body.pipeline import IrLibrary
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
