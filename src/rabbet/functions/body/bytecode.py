"""Corrects how Numba reads bytecode, while rabbet compiles. Checked against Numba 0.68."""

import contextlib
from collections.abc import Iterator
from typing import Any

from numba.core import ir
from numba.core.interpreter import Interpreter

_TESTS_OF_TRUTH = ("POP_JUMP_IF_TRUE", "POP_JUMP_IF_FALSE", "UNARY_NOT")


@contextlib.contextmanager
def read_exactly() -> Iterator[None]:
    """Needs the compiler lock."""
    outer, Interpreter.op_TO_BOOL = Interpreter.op_TO_BOOL, _to_bool
    try:
        yield
    finally:
        Interpreter.op_TO_BOOL = outer


def _to_bool(reader: Any, instruction: Any, val: str, res: str) -> None:
    """Numba skips this instruction, which is all that Python makes of `not not x`."""
    value, following = reader.get(val), reader.bytecode[instruction.next]
    while following.opname == "NOP":
        following = reader.bytecode[following.next]
    if following.opname not in _TESTS_OF_TRUTH:
        truth = reader.store(ir.Global("bool", bool, reader.loc), f"{res}.bool")
        value = ir.Expr.call(truth, (value,), (), reader.loc)
    reader.store(value, res)
