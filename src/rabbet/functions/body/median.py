"""`np.median`, by cpp/numba/median.cpp. Unlike Numba's, it takes lists and gives NumPy's answer for NaN."""

import numpy as np
from numba.core import types

from rabbet._core import Kind
from rabbet.functions.body import copies, values
from rabbet.functions.body.rules import DOUBLE, Emitter, NumbaType, Operation, Policy, Value, rule
from rabbet.functions.types import ListForm, ValueType

_SCRATCH = ValueType(Kind.list, children=(ValueType(Kind.float64),), form=ListForm.writable)


@rule(np.median)
def _median(policy: Policy, items: NumbaType) -> Operation | None:
    if not isinstance(items, types.Array | types.List) or getattr(items, "ndim", 1) != 1:
        return None
    if items.dtype != types.float64 and not isinstance(items.dtype, types.Integer):
        return None
    scratch_type, convert = values.body_type(_SCRATCH), values.converter(items, _SCRATCH, "a value")

    def emit(emitter: Emitter, value: Value) -> Value:
        copy = (
            copies.deep_copy(emitter, _SCRATCH, value) if items == scratch_type else convert(emitter, value)
        )
        scratch = emitter.context.make_array(scratch_type)(emitter.context, emitter.builder, copy)
        median = emitter.call("rabbet_median", DOUBLE, scratch.data, scratch.nitems)
        emitter.release(scratch_type, copy)
        return median

    return Operation(types.float64, (items,), emit)
