"""Each scan's own random state. Numba's is the thread's, but scans take turns and change threads.

This uses Numba's private `randomimpl`. Checked against Numba 0.68.
"""

from collections.abc import Iterable

from numba.core import cgutils
from numba.cpython import randomimpl

from rabbet.functions.body.rules import I32, I64, Emitter, Value
from rabbet.functions.machine.row import Row, imports

STATE = randomimpl.rnd_state_t


def sources_of(rows: Iterable[Row]) -> list[str]:
    """Numba's names for the states that the rows draw from."""
    imported = {name for row in rows for name in imports(row.module)}
    return [source for source in ("np", "py") if f"numba_get_{source}_random_state" in imported]


def seed(emitter: Emitter, source: str, own: Value) -> None:
    """Fills `own` with numbers from the thread's state."""
    context, builder = emitter.context, emitter.builder
    shared = randomimpl.get_state_ptr(context, builder, source)
    _copy(emitter, own, shared)
    with cgutils.for_range(builder, I64(randomimpl.N)) as loop:
        word = builder.gep(randomimpl.get_array_ptr(builder, own), [I32(0), loop.index])
        builder.store(randomimpl.get_next_int32(context, builder, shared), word)
    builder.store(I32(randomimpl.N), randomimpl.get_index_ptr(builder, own))
    builder.store(I32(0), randomimpl.get_has_gauss_ptr(builder, own))


def swap(emitter: Emitter, source: str, own: Value) -> None:
    shared = randomimpl.get_state_ptr(emitter.context, emitter.builder, source)
    spare = cgutils.alloca_once(emitter.builder, STATE)
    for target, origin in ((spare, shared), (shared, own), (own, spare)):
        _copy(emitter, target, origin)


def _copy(emitter: Emitter, target: Value, origin: Value) -> None:
    cgutils.raw_memcpy(emitter.builder, target, origin, I64(1), emitter.context.get_abi_sizeof(STATE))
