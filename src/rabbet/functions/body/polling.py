"""Which loops must look for Ctrl-C. Those that memory or a constant bounds need not, and so can be SIMD."""

import operator
from typing import Any

from numba.core import analysis, ir, ir_utils, types
from numba.core.unsafe import eh

from rabbet.functions.body import catching

_SHORT_LOOP = 1 << 20
_SHORT_OUTER_LOOP = 64


def long_loops(function: Any, typemap: Any) -> set[int]:
    """The labels of their first blocks."""
    graph = analysis.compute_cfg_from_blocks(function.blocks)
    return {loop.header for loop in graph.loops().values() if _may_run_long(function, typemap, graph, loop)}


def _definition(function: Any, variable: Any) -> Any:
    return ir_utils.guard(ir_utils.get_definition, function, variable)


def _may_run_long(function: Any, typemap: Any, graph: Any, loop: Any) -> bool:
    step = next(function.blocks[loop.header].find_exprs("iternext"), None)
    if step is None:
        return True
    is_innermost = not graph.loops().keys() & (loop.body - {loop.header})
    iterator = typemap[step.value.name]
    if not isinstance(iterator, types.RangeIteratorType):
        return not is_innermost or not _is_in_memory(iterator)
    call = _definition(function, getattr(_definition(function, step.value), "value", ""))
    limits = [typemap[argument.name] for argument in getattr(call, "args", ())]
    if limits and all(isinstance(each, types.IntegerLiteral) for each in limits):
        longest = max(abs(each.literal_value) for each in limits)
        if longest < _SHORT_LOOP:
            return not is_innermost and longest > _SHORT_OUTER_LOOP
    if is_innermost and limits and all(_is_length(function, typemap, each) for each in call.args):
        return False
    return not (is_innermost and _fills_sequence(function, typemap, graph, loop, step))


def _is_length(function: Any, typemap: Any, variable: Any) -> bool:
    """Whether it is a small constant, the length of something in memory, or a sum or difference of such."""
    type_, made = typemap[variable.name], _definition(function, variable)
    if isinstance(type_, types.IntegerLiteral):
        return bool(abs(type_.literal_value) < _SHORT_LOOP)
    if getattr(made, "op", "") == "binop" and made.fn in (operator.add, operator.sub):
        return _is_length(function, typemap, made.lhs) and _is_length(function, typemap, made.rhs)
    is_len = getattr(made, "op", "") == "call" and getattr(typemap[made.func.name], "typing_key", None) is len
    return is_len and all(isinstance(typemap[each.name], types.Array | types.List) for each in made.args)


def _is_in_memory(iterator: Any) -> bool:
    if isinstance(iterator, types.EnumerateType):
        return _is_in_memory(iterator.source_type)
    if isinstance(iterator, types.ZipType):
        return any(map(_is_in_memory, iterator.source_types))
    return not isinstance(iterator, types.Generator | types.RangeIteratorType)


def _fills_sequence(function: Any, typemap: Any, graph: Any, loop: Any, step: Any) -> bool:
    """Whether each round stores at the loop's own counter, so that the index check ends it."""

    def is_counter(variable: Any) -> bool:
        made = _definition(function, variable)
        if getattr(made, "op", "") == "build_tuple":
            return any(map(is_counter, made.items))
        return getattr(made, "op", "") == "pair_first" and _definition(function, made.value) is step

    if any(catching.calls(function.blocks[label], eh.exception_check) for label in loop.body):
        return False
    ends = [label for label, _ in graph.predecessors(loop.header) if label in loop.body]
    in_every_round = loop.body.intersection(*(graph.dominators()[label] for label in ends))
    return any(
        isinstance(typemap[store.target.name], types.Array | types.List) and is_counter(store.index)
        for label in in_every_round
        for store in function.blocks[label].find_insts(ir.SetItem)
    )
