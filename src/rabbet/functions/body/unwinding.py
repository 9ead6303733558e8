"""Frees a function's objects when an exception leaves it, and the message of one that it catches.

Numba does neither. This notes what lowering does without changing it, and edits the LLVM function afterwards,
so the decision to edit can wait until the callees are known. It rests on Numba's private `Lower` and calling
convention. Checked against Numba 0.68.
"""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir as llvm
from numba.core import callconv, cgutils, types
from numba.core.unsafe import eh

from rabbet.functions.body import catching
from rabbet.functions.body.rules import HAS_MESSAGE, I32, I64, POINTER, Emitter, NumbaType, Policy, Value

_NORMAL_RETURNS = (callconv.RETCODE_OK, callconv.RETCODE_NONE, callconv.RETCODE_STOPIT)
_PICKLED_HAS_MESSAGE = pickle.SHORT_BINUNICODE + bytes([len(HAS_MESSAGE)]) + HAS_MESSAGE.encode()


class Change(NamedTuple):
    """A variable takes a reference, or gives it up (`value` is None), at a position in an LLVM block."""

    name: str
    type: NumbaType
    value: Value
    block: Any
    position: int


@contextmanager
def noting_variables(lowerer: Any) -> Iterator[list[Change]]:
    changes: list[Change] = []
    store, delete = lowerer.storevar, lowerer.delvar

    def note(name: str, value: Value) -> None:
        block = lowerer.builder.block
        changes.append(Change(name, lowerer.typeof(name), value, block, len(block.instructions)))

    def storevar(value: Value, name: str, argidx: int | None = None) -> None:
        store(value, name, argidx)
        note(name, value)

    def delvar(name: str) -> None:
        delete(name)
        note(name, None)

    lowerer.storevar, lowerer.delvar = storevar, delvar
    try:
        yield changes
    finally:
        del lowerer.storevar, lowerer.delvar


def release_on_errors(lowerer: Any, changes: list[Change]) -> None:
    if not lowerer.context.enable_nrt:
        catching.settle_state(lowerer)
        return
    builder, models = lowerer.builder, lowerer.context.data_model_manager
    changes = [change for change in changes if models[change.type].contains_nrt_meminfo()]
    variable_types = {change.name: change.type for change in changes}
    slots = _slots(lowerer, changes)
    _edit_exception_stores(lowerer)
    catching.settle_state(lowerer)

    # A block for each set of variables: with one for all, increments and decrements would not pair off.
    exits = defaultdict(list)
    for block, held in _held_at_ends(lowerer.function, changes).items():
        last = block.terminator
        if held and isinstance(last, llvm.Ret) and last.return_value not in _NORMAL_RETURNS:
            exits[tuple(sorted(held))].append(block)
    for names, blocks in exits.items():
        unwind = builder.append_basic_block("unwind")
        builder.position_at_end(unwind)
        code = builder.phi(I32)
        for name in names:
            lowerer.decref(variable_types[name], builder.load(slots[name]))
        if lowerer.generator_info is not None:  # its saved state is gone, so it must not resume
            builder.store(I32(-1), lowerer.genlower.resume_index_ptr)
        builder.ret(code)
        for block in blocks:
            code.add_incoming(block.terminator.return_value, block)
            builder.position_at_end(block)
            builder.remove(block.terminator)
            builder.branch(unwind)


def _slots(lowerer: Any, changes: list[Change]) -> dict[str, Value]:
    """Each variable's place on the stack, which is zero while it holds nothing. Numba gives some none."""
    builder, slots = lowerer.builder, dict(lowerer.varmap)
    for change in reversed(changes):  # so that the earlier positions stay true
        if change.name in lowerer._blk_local_varmap:
            value_type = lowerer._blk_local_varmap[change.name].type
            if change.name not in slots:
                slots[change.name] = cgutils.alloca_once(builder, value_type)
            builder.position_before(change.block.instructions[change.position])
            builder.store(value_type(None) if change.value is None else change.value, slots[change.name])
    return slots


def _held_at_ends(function: Any, changes: list[Change]) -> dict[Any, set[str]]:
    """The variables that may hold a reference at the end of each block."""
    holds: dict[Any, dict[str, bool]] = defaultdict(dict)
    for change in changes:
        holds[change.block][change.name] = change.value is not None
    held = {block: {name for name, does in holds[block].items() if does} for block in function.blocks}
    pending = list(function.blocks)
    while pending:
        block = pending.pop()
        for following in _successors(block.terminator):
            if arriving := held[block] - holds[following].keys() - held[following]:
                held[following] |= arriving
                pending.append(following)
    return held


def _successors(terminator: Any) -> list[Any]:
    if isinstance(terminator, llvm.SwitchInstr):
        return [terminator.default, *(block for _, block in terminator.cases)]
    return [each for each in getattr(terminator, "operands", ()) if isinstance(each, llvm.Block)]


def _edit_exception_stores(lowerer: Any) -> None:
    builder, convention = lowerer.builder, lowerer.call_conv
    destination = convention._get_excinfo_argument(lowerer.function)
    stores = [
        each
        for block in lowerer.function.blocks
        for each in block.instructions
        if isinstance(each, llvm.StoreInstr) and each.operands[1] is destination
    ]
    has_try = any(catching.calls(block, eh.exception_check) for block in lowerer.blocks.values())
    for store in stores:
        # It lets Numba's pruning assume that nothing is released from here on.
        store.metadata.pop("numba_exception_output", None)
        raised = store.operands[0]
        if has_try and isinstance(raised, llvm.SelectInstr):  # from a callee, and valid if `cond`
            builder.position_after(store)
            is_caught = builder.and_(raised.cond, convention.check_try_status(builder).in_try)
            discard(lowerer.context, builder, builder.select(is_caught, raised, raised.type(None)))


def discard(context: Any, builder: Any, exception: Value) -> None:
    """Frees an exception whose message a body made. It leaves null, and others, whose layout is unknown."""
    function_type = llvm.FunctionType(llvm.VoidType(), [callconv.excinfo_ptr_t])
    function = cgutils.get_or_insert_function(builder.module, function_type, "rabbet.discard")
    if function.is_declaration:
        function.linkage = "internal"
        _define_discard(Emitter(context, llvm.IRBuilder(function.append_basic_block()), Policy()))
    builder.call(function, [exception])


def _define_discard(emitter: Emitter) -> None:
    context, builder = emitter.context, emitter.builder
    (exception,) = builder.function.args

    def member(index: int) -> Value:
        return builder.extract_value(builder.load(exception), index)

    def return_if(condition: Value) -> None:
        with builder.if_then(condition):
            builder.ret_void()

    return_if(cgutils.is_null(builder, exception))
    return_if(builder.icmp_signed("<=", member(callconv.ALLOC_FLAG_IDX), I32(0)))
    pickled = member(callconv.PICKLE_BUF_IDX), builder.sext(member(callconv.PICKLE_BUFSZ_IDX), I64)
    sought = context.insert_const_bytes(builder.module, _PICKLED_HAS_MESSAGE, "rabbet.has_message")
    found = emitter.call("memmem", POINTER, *pickled, sought, I64(len(_PICKLED_HAS_MESSAGE)))
    return_if(cgutils.is_null(builder, found))
    arguments = member(callconv.HASH_BUF_IDX)
    message = builder.bitcast(arguments, context.get_value_type(types.unicode_type).as_pointer())
    emitter.release(types.unicode_type, builder.load(message))
    context.nrt.free(builder, arguments)
    context.nrt.free(builder, builder.bitcast(exception, POINTER))
    builder.ret_void()
