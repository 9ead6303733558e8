"""Corrects the state by which Numba's code knows that it is inside a `try`.

Numba counts entries and exits, but counts an exit twice where a handler rejoins the code after it. From there
on it ignores what callees raise. This makes the count a flag, by editing the LLVM function. Checked against
Numba 0.68.
"""

from typing import Any

from llvmlite import ir as llvm
from numba.core import ir, ir_utils
from numba.core.unsafe import eh

from rabbet.functions.body.diagnosis import cannot


def calls(block: Any, marker: Any) -> bool:
    return any(
        isinstance(each.value, ir.Global) and each.value.value is marker
        for each in block.find_insts(ir.Assign)
    )


def settle_state(lowerer: Any) -> None:
    guarded = [
        lowerer.blkmap[label] for label, block in lowerer.blocks.items() if calls(block, eh.exception_check)
    ]
    if not guarded:
        return
    builder, state = lowerer.builder, lowerer.call_conv._get_try_state(lowerer.builder)
    flag = state.type.pointee
    for block in lowerer.function.blocks:
        for each in block.instructions:
            if isinstance(each, llvm.StoreInstr) and each.operands[1] is state:
                count = each.operands[0]
                each.replace_usage(
                    count, flag(int(getattr(count, "opname", "") == "add" or block in guarded))
                )
    for block in guarded:
        builder.position_at_start(block)
        builder.store(flag(1), state)


def refuse_nested_calls(function: Any) -> None:
    """Numba inlines a nested function without the checks that take its exceptions to a handler."""
    for block in (each for each in function.blocks.values() if calls(each, eh.exception_check)):
        for call in block.find_exprs("call"):
            if (
                getattr(ir_utils.guard(ir_utils.get_definition, function, call.func), "op", "")
                == "make_function"
            ):
                raise cannot(
                    "a nested function cannot be called inside 'try'",
                    "Move the 'try' into it, or define it outside, with @numba.njit",
                    call.loc,
                )
