"""Decides whether a row function gets a block loop, and says why not."""

from collections.abc import Iterable
from dataclasses import dataclass

from rabbet.functions.machine import ir_text, libm, target
from rabbet.functions.machine.row import Row, for_lanes, imports
from rabbet.functions.types import ValueType

_REASONS = {
    "rabbet_is_stack_low": "it is recursive",
    "rabbet_interrupt_count": "it has a loop whose length is not a small constant",
    "numba_get_": "it draws random numbers",
    "NRT_MemInfo_alloc": "it builds text, a list or an array",
    "NRT_MemInfo_new": "it builds text, a list or an array",
}


@dataclass(frozen=True)
class Plan:
    row: Row | None  # the form for the block loop, if there is to be one
    lanes: int  # the vector width to ask of LLVM, or 0 for its own choice
    obstacle: str | None
    vector_math: list[str]
    scalar_math: list[str]

    def explanation(self, width: int) -> str:
        """`width` is that of the finished loop, or 0."""
        if width:
            text = f"vectorized, {width} rows at a time"
        elif self.obstacle is None and self.scalar_math:
            text = "not vectorized, because it calls scalar math"
        else:
            fallback = (
                "LLVM found no quicker SIMD form of it; inner loops and integer division often have none"
            )
            text = f"not vectorized, because {self.obstacle or fallback}"
        for label, names in (("vector math", self.vector_math), ("scalar math", self.scalar_math)):
            text += f"; {label}: {', '.join(names)}" if names else ""
        return text


def plan(row: Row, obstacle: str | None) -> Plan:
    """`obstacle` is one that the caller knows of."""
    vector_math, scalar_math = libm.routines_used(row.module)
    lane_row = row if obstacle else for_lanes(row)
    obstacle = obstacle or _effects(lane_row)
    if obstacle:
        return Plan(None, 0, obstacle, vector_math, scalar_math)
    # LLVM's cost model takes branches to be predictable, so it decides only where some work stays scalar.
    is_all_simd = not scalar_math and not ir_text.has_scalar_operations(lane_row.module)
    lanes = target.lanes() if target.lanes() > 1 and is_all_simd else 0
    return Plan(lane_row, libm.bundle_lanes() if vector_math else lanes, None, vector_math, scalar_math)


def varying_width(verb: str, types: Iterable[ValueType]) -> str | None:
    varying = (type_ for type_ in types if not type_.is_fixed_width)
    return next((f"it {verb} {type_}, whose size differs from row to row" for type_ in varying), None)


def _effects(row: Row) -> str | None:
    if row.has_no_effects:
        return None
    names = imports(row.module)
    found = (reason for prefix, reason in _REASONS.items() if any(name.startswith(prefix) for name in names))
    return next(found, "it calls code that may have side effects")
