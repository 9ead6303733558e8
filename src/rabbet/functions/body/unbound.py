"""Raises UnboundLocalError for a variable that has no value on the path taken, which Numba reads as zeros.

Each variable that may be so gets a flag. It edits Numba's private IR. Checked against Numba 0.68.
"""

import dis
from collections.abc import Iterator
from types import CodeType
from typing import Any

from numba.core import analysis, ir, ir_utils, types

from rabbet.functions.body.rules import Emitter, NumbaType, Operation, Policy, Value, rule


def require_bound(is_bound: bool, name: str) -> None:
    """Stands, in Numba's IR, before a statement that reads the variable."""


@rule(require_bound)
def _require_bound(policy: Policy, flag: NumbaType, name: NumbaType) -> Operation:
    message = f"cannot access local variable '{name.literal_value}' where it is not associated with a value"

    def emit(emitter: Emitter, is_bound: Value, _: Value) -> Value:
        emitter.fail_if(emitter.builder.not_(is_bound), UnboundLocalError, message)
        return emitter.context.get_dummy_value()

    return Operation(types.none, (types.boolean, name), emit)


def guard_variables(function: Any) -> None:
    """Needs the IR before it is in SSA form."""
    doubts = _doubtful_reads(function)
    if not doubts:
        return
    entry = function.blocks[min(function.blocks)]
    names = sorted({name for each in doubts.values() for name in each})
    flags = {name: entry.scope.redefine("$is_bound", entry.loc) for name in names}
    for block in function.blocks.values():
        statements, block.body = block.body, []
        for statement in statements:
            location = statement.loc
            for name in doubts.get(id(statement), ()):
                block.body += _check(entry.scope, flags[name], _spelling(name), location)
            block.body.append(statement)
            if isinstance(statement, ir.Assign) and statement.target.name in flags:
                block.body.append(ir.Assign(ir.Const(True, location), flags[statement.target.name], location))
    entry.body[:0] = [ir.Assign(ir.Const(False, entry.loc), flag, entry.loc) for flag in flags.values()]
    ir_utils.fixup_var_define_in_scope(function.blocks)
    function._definitions = ir_utils.build_definitions(function.blocks)


def _check(scope: Any, flag: Any, name: str, location: Any) -> list[Any]:
    callee, label, result = (scope.redefine("$require_bound", location) for _ in range(3))
    return [
        ir.Assign(ir.Global("require_bound", require_bound, location), callee, location),
        ir.Assign(ir.Const(name, location), label, location),
        ir.Assign(ir.Expr.call(callee, [flag, label], (), location), result, location),
    ]


def _spelling(name: str) -> str:
    """Numba numbers a variable's versions: x, x.1, x.2."""
    return name.partition(".")[0]


def _doubtful_reads(function: Any) -> dict[int, list[str]]:
    """By the id of a statement, the variables that it reads and that some path to it does not set."""
    code = function.func_id.code
    own = {*code.co_varnames, *code.co_cellvars}
    checked_lines = _lines_checked_by_python(code)
    doubts = {}
    for label, unset in _unset_on_entry(function.blocks, own).items():
        for statement in function.blocks[label].body:
            names = [
                name
                for name in sorted(unset.intersection(_reads(statement)))
                if statement.loc.line in checked_lines.get(_spelling(name), [statement.loc.line])
            ]
            if names:
                doubts[id(statement)] = names
            if isinstance(statement, ir.Assign):
                unset.discard(statement.target.name)
    return doubts


def _reads(statement: Any) -> Iterator[str]:
    source = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(source, ir.Var):
        yield source.name
    elif isinstance(source, ir.Inst):
        yield from (variable.name for variable in source.list_vars())


def _unset_on_entry(blocks: dict[int, Any], own: set[str]) -> dict[int, set[str]]:
    graph, assigned = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks).defmap
    unset: dict[int, set[str]] = {label: set() for label in blocks}
    unset[min(blocks)] = {name for names in assigned.values() for name in names if _spelling(name) in own}
    pending = [min(blocks)]
    while pending:
        label = pending.pop()
        for following, _ in graph.successors(label):
            if arriving := unset[label] - assigned[label] - unset[following]:
                unset[following] |= arriving
                pending.append(following)
    return unset


def _lines_checked_by_python(code: CodeType) -> dict[str, list[int | None]]:
    """For the variables that a comprehension saves and restores: that is no read."""
    instructions = list(dis.get_instructions(code))
    lines: dict[str, list[int | None]] = {
        each.argval: [] for each in instructions if each.opname == "LOAD_FAST_AND_CLEAR"
    }
    for each in instructions:
        if each.opname == "LOAD_FAST_CHECK" and each.argval in lines and each.positions:
            lines[each.argval].append(each.positions.lineno)
    return lines
