"""Corrects how Numba reads a body's bytecode. It subclasses private classes. Checked against Numba 0.68.

Numba infers `try` blocks from the order of the code, but Python moves handlers to the end, splits a block's
entries in the exception table, and has entries for comprehensions too. Here the table alone decides.
"""

import contextlib
import dis
import functools
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Any

from numba.core import byteflow, interpreter, ir
from numba.core.bytecode import _FIXED_OFFSET
from numba.core.unsafe import eh

from rabbet.functions.body.diagnosis import cannot

_TRY, _WITH = byteflow.BlockKind("TRY"), byteflow.BlockKind("WITH")
_TESTS_OF_TRUTH = ("POP_JUMP_IF_TRUE", "POP_JUMP_IF_FALSE", "UNARY_NOT")
_BRANCHES_THAT_RAISE = ("POP_JUMP_IF_TRUE", "POP_JUMP_IF_FALSE", "FOR_ITER")
_NEVER_RAISE = frozenset(
    """COPY END_FOR LOAD_COMMON_CONSTANT LOAD_CONST LOAD_DEREF LOAD_FAST LOAD_FAST_BORROW LOAD_FAST_LOAD_FAST
    LOAD_FAST_BORROW_LOAD_FAST_BORROW LOAD_GLOBAL LOAD_SMALL_INT NOP NOT_TAKEN POP_EXCEPT POP_ITER POP_TOP
    PUSH_EXC_INFO PUSH_NULL SWAP TO_BOOL""".split()  # noqa: SIM905
)

TryBlock = dict[str, Any]


@contextlib.contextmanager
def read_exactly() -> Iterator[None]:
    """Needs the compiler lock."""
    outer = interpreter.Interpreter, interpreter.Flow, byteflow.State, byteflow.TraceRunner
    interpreter.Interpreter, interpreter.Flow, byteflow.State, byteflow.TraceRunner = (
        _Reader,
        _Flow,
        _State,
        _Runner,
    )
    try:
        yield
    finally:
        interpreter.Interpreter, interpreter.Flow, byteflow.State, byteflow.TraceRunner = outer
        _try_blocks.cache_clear()
        _needless_saves.cache_clear()


def _entries(code: Any) -> dict[int, Any]:
    return {offset: entry for entry in code.exception_entries for offset in range(entry.start, entry.end, 2)}


def _names(instruction: dis.Instruction) -> tuple[str, ...]:
    return instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)


@functools.cache
def _try_blocks(bytecode: Any) -> dict[int, TryBlock]:
    """Where each instruction's exceptions go, by Numba's offsets. Handlers that only tidy up are skipped."""
    code = dis.Bytecode(bytecode.func_id.code)
    names = {each.offset: each.opname for each in code}
    entries = _entries(code)

    @functools.cache
    def catcher(target: int, depth: int, pushes_offset: bool) -> TryBlock | None:
        block = {
            "kind": _TRY,
            "end": target + _FIXED_OFFSET,
            "stack_depth": depth,
            "push_lasti": pushes_offset,
        }
        if names[target] == "PUSH_EXC_INFO" and names[target + 2] != "WITH_EXCEPT_START":
            return block
        outer = at(target)
        # A comprehension gives its variables their earlier values, which matters if the function goes on.
        return block if outer and names[target] == "SWAP" else outer

    def at(offset: int) -> TryBlock | None:
        entry = entries.get(offset)
        return entry and catcher(entry.target, entry.depth, entry.lasti)

    return {offset + _FIXED_OFFSET: block for offset in entries if (block := at(offset))}


class _State(byteflow.State):  # type: ignore[misc]
    def try_block_at(self, offset: int) -> TryBlock | None:
        return _try_blocks(self._bytecode).get(offset)

    def fork(self, pc: int, *arguments: Any, **keywords: Any) -> None:
        super().fork(pc, *arguments, **keywords)
        edge = self._outedges.pop()
        blocks = [each for each in edge.blockstack if each["kind"] != _TRY]
        if all(each["kind"] != _WITH for each in blocks) and (block := self.try_block_at(pc)):
            blocks.append(block)
        self._outedges.append(edge._replace(blockstack=tuple(blocks)))


class _Runner(byteflow.TraceRunner):  # type: ignore[misc]
    def dispatch(self, state: Any) -> None:
        name = state.get_inst().opname
        super().dispatch(state)
        if name in _BRANCHES_THAT_RAISE and state.has_active_try():
            self._adjust_except_stack(state)

    def op_FORMAT_WITH_SPEC(self, state: Any, instruction: Any) -> None:
        self._call(state, instruction, 2)

    def op_CONVERT_VALUE(self, state: Any, instruction: Any) -> None:
        self._call(state, instruction, 1)

    def _call(self, state: Any, instruction: Any, count: int) -> None:
        arguments, result = [state.pop() for _ in range(count)][::-1], state.make_temp()
        state.append(instruction, arguments=arguments, result=result)
        state.push(result)


class _Flow(byteflow.Flow):  # type: ignore[misc]
    def _run_handle_exception(self, runner: Any, state: Any) -> bool:
        """Steps to the next instruction. True if the basic block ends before it."""
        name, block = state.get_inst().opname, state.get_top_block("TRY")
        state.advance_pc()
        is_edge = not state.in_with() and state.try_block_at(state._pc) is not block
        if is_edge or (block and (name not in _NEVER_RAISE or self._is_implicit_new_block(state))):
            state.split_new_block()
            if block:
                runner._adjust_except_stack(state)
            return True
        return False


class _Reader(interpreter.Interpreter):  # type: ignore[misc]
    def init_first_block(self) -> None:
        super().init_first_block()
        if handlers := [block["end"] for block in _try_blocks(self.bytecode).values()]:
            # A handler is read last, so it would get the last version of each variable.
            self.cfa._backbone = set()
            for name, line in _set_from(self.func_id.code, min(handlers) - _FIXED_OFFSET).items():
                self.current_scope.get_or_define(name, self.loc.with_lineno(line or self.loc.line))

    def op_TO_BOOL(self, instruction: Any, val: str, res: str) -> None:
        """Numba skips this instruction, which is all that Python makes of `not not x`."""
        value, following = self.get(val), self.bytecode[instruction.next]
        while following.opname == "NOP":
            following = self.bytecode[following.next]
        if following.opname not in _TESTS_OF_TRUTH:
            truth = self.store(ir.Global("bool", bool, self.loc), f"{res}.bool")
            value = ir.Expr.call(truth, (value,), (), self.loc)
        self.store(value, res)

    def op_LOAD_FAST_AND_CLEAR(self, instruction: Any, res: str) -> None:
        """A value that only comprehensions hand on to each other would have no type."""
        if instruction.offset - _FIXED_OFFSET in _needless_saves(self.func_id.code):
            self.store(ir.Expr.undef(self.loc), res)
        else:
            super().op_LOAD_FAST_AND_CLEAR(instruction, res)

    def op_FORMAT_WITH_SPEC(self, instruction: Any, arguments: list[str], result: str) -> None:
        self._call(format, arguments, result)

    def op_CONVERT_VALUE(self, instruction: Any, arguments: list[str], result: str) -> None:
        self._call((str, repr, ascii)[instruction.arg - 1], arguments, result)

    def _call(self, function: Any, arguments: list[str], result: str) -> None:
        callee = self.store(ir.Global(function.__name__, function, self.loc), f"{result}.callee")
        self.store(ir.Expr.call(callee, list(map(self.get, arguments)), (), self.loc), result)

    def op_RAISE_VARARGS(self, instruction: Any, exc: str | None) -> None:
        if exc is None:
            raise cannot("a body cannot raise an exception again", "Raise a new one", self.loc)
        super().op_RAISE_VARARGS(instruction, exc)

    def op_RERAISE(self, instruction: Any, exc: str) -> None:
        if self.dfainfo.active_try_block:
            super().op_RERAISE(instruction, exc)
        else:
            message = "an exception has passed through 'finally', where a body cannot keep it"
            self.current_block.append(ir.StaticRaise(RuntimeError, (message,), self.loc))

    def _end_current_block(self) -> None:
        """A block that ends in a branch gets its check before that."""
        block, try_block = self.current_block, self.dfainfo.active_try_block
        last = self.bytecode[self.dfainfo.insts[-1][0]].opname if self.dfainfo.insts else ""
        if not try_block or last not in _BRANCHES_THAT_RAISE:
            super()._end_current_block()
            return
        label = self.current_block_offset + 1  # offsets are even
        self.blocks[label] = ir.Block(block.scope, self.loc)
        self.blocks[label].append(block.body.pop())
        super()._end_current_block()
        block.append(ir.Branch(self.get("$exception_check"), try_block["end"], label, self.loc))

    def _insert_try_block_begin(self) -> None:
        pass

    def _end_try_blocks(self) -> None:
        """Starts each block with whether it is inside a `try`. catching.py lets these marks repeat."""
        for offset, info in self.dfa.infos.items():
            outer = [self.dfa.infos[each].active_try_block for each, _ in self.cfa.graph.predecessors(offset)]
            self.current_block = block = self.blocks[offset]
            statements, block.body = block.body, []
            if any(each and (each["end"] == offset or not info.active_try_block) for each in outer):
                self._insert_try_block_end()
            if info.active_try_block:
                self._inject_call(eh.mark_try_block, "mark_try_block")
            block.body += statements


def _set_from(code: CodeType, start: int) -> dict[str, int | None]:
    """The variables that the code sets from this offset on, but for those of comprehensions, with a line."""
    instructions = list(dis.get_instructions(code))
    saved = {each.argval for each in instructions if each.opname == "LOAD_FAST_AND_CLEAR"}
    return {
        name: each.line_number
        for each in reversed(instructions)
        if each.opname.startswith("STORE_FAST") and each.offset >= start
        for name in _names(each)
        if name not in saved
    }


@functools.cache
def _needless_saves(code: CodeType) -> set[int]:
    """The offsets where a comprehension saves a variable that nothing around it uses."""
    instructions, entries = list(dis.get_instructions(code)), _entries(dis.Bytecode(code))

    @functools.cache
    def restored_from(target: int) -> set[str]:
        rest = (each for each in instructions if each.offset >= target)
        handler = list(itertools.takewhile(lambda each: each.opname != "RERAISE", rest))
        if handler[0].opname != "SWAP":
            return set()
        return bound_at(target).union(*(_names(each) for each in handler if "STORE_FAST" in each.opname))

    def bound_at(offset: int) -> set[str]:
        return restored_from(entries[offset].target) if offset in entries else set()

    saves = [each for each in instructions if each.opname == "LOAD_FAST_AND_CLEAR"]
    loads = [each for each in instructions if "LOAD_FAST" in each.opname and "CLEAR" not in each.opname]
    used = set(code.co_cellvars).union(*(set(_names(each)) - bound_at(each.offset) for each in loads))
    return {each.offset for each in saves if each.argval not in used | bound_at(each.offset)}
