"""Which new C++ objects can lie on the stack, where LLVM can keep them in registers.

An object is shared by all variables that refer to it, as in Python. So it gets a fixed place only where
nothing can tell: it needs no destructor, only C++ ever sees it, and whenever its place is filled again, no
variable that may refer to the earlier object is still used. This reads Numba's IR, as of 0.68.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from numba.core import analysis, ir

from rabbet.cpp.jitted import members, thunks
from rabbet.cpp.jitted.value_types import Holding, ObjectType
from rabbet.cpp.library import Thunk
from rabbet.cpp.shapes import CppType, Kind
from rabbet.functions.body.rules import required

_LARGEST = 4096  # bytes

Graph = dict[str, set[str]]


@dataclass(frozen=True, eq=False)
class _Site:
    """A statement that makes an object."""

    statement: Any
    type: CppType
    operands: frozenset[str]
    live_after: frozenset[str]


@dataclass(frozen=True, eq=False)
class Place:
    type: CppType


def places(function: Any, typemap: Any, calltypes: Any) -> dict[int, Place]:
    """By the id of each statement that has one."""
    if function.func_id.is_generator:
        return {}
    flow = _Flow(typemap, calltypes)
    for statement, live_after in _statements(function.blocks):
        flow.add(statement, live_after)
    # A variable that always has one address stays in registers, so its objects try to share a place.
    groups = defaultdict(list)
    for site in flow.sites:
        if not _reach(flow.referred_to_by, [site.statement.target.name]) & flow.escaping:
            groups[site.type, min(_reach(flow.merged_with, [site.statement.target.name]))].append(site)
    found: dict[int, Place] = {}
    for group in groups.values():
        for sites in (
            [group] if flow.can_share(group) else ([each] for each in group if flow.can_share([each]))
        ):
            found |= dict.fromkeys((id(site.statement) for site in sites), Place(sites[0].type))
    return found


class _Flow:
    def __init__(self, typemap: Any, calltypes: Any) -> None:
        self._typemap, self._calltypes = typemap, calltypes
        self.referred_to_by: Graph = defaultdict(set)
        self.merged_with: Graph = defaultdict(set)
        self.escaping: set[str] = set()
        self.sites: list[_Site] = []

    def add(self, statement: Any, live_after: frozenset[str]) -> None:
        is_assignment = isinstance(statement, ir.Assign)
        source = statement.value if is_assignment else statement
        target = statement.target.name if is_assignment else None
        operands = frozenset(each.name for each in _variables(source))
        is_followed = target is not None and isinstance(required(self._typemap[target]), Holding)
        thunk = self._thunk(source)
        if isinstance(source, ir.Var) and target is not None and is_followed:
            self.merged_with[source.name].add(target)
            self.merged_with[target].add(source.name)
        elif thunk is None:
            is_followed = isinstance(self._typemap.get(target), members.MethodType) and self._binds(source)
        elif thunk.unit.shares_objects or thunk.needs_heap:
            self.escaping |= operands
        elif thunks.gives_target(thunk, self._calltypes.get(source)):
            operands = frozenset([source.lhs.name]) if hasattr(source, "lhs") else operands
        else:
            if target is not None and _fits(thunk):
                self.sites.append(_Site(statement, thunk.result.type, operands, live_after - {target}))
            if not thunk.result.may_borrow:
                return
            is_followed &= not _has_destructor(thunk)  # it may run after the last use
        if target is None or not is_followed:
            self.escaping |= operands
            return
        for operand in operands:
            self.referred_to_by[operand].add(target)

    def can_share(self, sites: list[_Site]) -> bool:
        """An object without pointers is made elsewhere first, so it may replace its own argument."""
        users = _reach(self.referred_to_by, [site.statement.target.name for site in sites])
        return not any(
            users & site.live_after or (site.type.holds_pointers and users & site.operands) for site in sites
        )

    def _binds(self, source: Any) -> bool:
        is_lookup = isinstance(source, ir.Expr) and source.op in ("getattr", "getitem", "static_getitem")
        return is_lookup and isinstance(required(self._typemap[source.value.name]), Holding)

    def _thunk(self, source: Any) -> Thunk | None:
        if isinstance(source, ir.Expr) and source.op == "getattr":
            owner = required(self._typemap[source.value.name])
            is_object = isinstance(owner, ObjectType)
            return members.reading(owner, members.find(owner, source.attr)) if is_object else None
        return getattr(self._calltypes.get(source), "thunk", None)


def _variables(source: Any) -> Iterable[Any]:
    return (
        [source] if isinstance(source, ir.Var) else source.list_vars() if isinstance(source, ir.Inst) else []
    )


def _has_destructor(thunk: Thunk) -> bool:
    made = (each for each in thunk.result.within() if each.kind is Kind.object and each.is_new)
    return not all(each.type.needs_no_destructor for each in made)


def _fits(thunk: Thunk) -> bool:
    """A view on the stack has room for one owner."""
    result = thunk.result
    if result.kind is not Kind.object or not result.is_new or not result.type.needs_no_destructor:
        return False
    lenders = sum(shape.lenders for shape in thunk.arguments)
    return result.type.size <= _LARGEST and (lenders <= 1 or not result.type.holds_pointers)


def _statements(blocks: dict[int, Any]) -> Iterator[tuple[Any, frozenset[str]]]:
    """Each with the variables that are used after it."""
    graph, uses = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks)
    live_at_start = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap)
    for label, block in blocks.items():
        live = frozenset[str]().union(*(live_at_start[each] for each, _ in graph.successors(label)))
        for statement in reversed(block.body):
            yield statement, live
            is_assignment = isinstance(statement, ir.Assign)
            live -= {statement.target.name} if is_assignment else set()
            live |= {each.name for each in _variables(statement.value if is_assignment else statement)}


def _reach(graph: Graph, starts: list[str]) -> set[str]:
    found, pending = set(starts), list(starts)
    while pending:
        new = graph[pending.pop()] - found
        found |= new
        pending += new
    return found
