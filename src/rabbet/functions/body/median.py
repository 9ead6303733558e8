"""`np.median`, by cpp/numba/median.cpp. Unlike Numba's, it takes lists and gives NumPy's answer for NaN."""

import numpy as np
from numba.core import cgutils, types

from rabbet._core import Kind
from rabbet.functions.body import values
from rabbet.functions.body.rules import DOUBLE, Emitter, NumbaType, Operation, Policy, Value, rule
from rabbet.functions.types import ValueType

_FLOATS = ValueType(Kind.list, children=(ValueType(Kind.float64),))


@rule(np.median)
def _median(policy: Policy, items: NumbaType) -> Operation | None:
    if not isinstance(items, types.Array | types.List) or getattr(items, "ndim", 1) != 1:
        return None
    if items.dtype != types.float64 and not isinstance(items.dtype, types.Integer):
        return None
    array_type, convert = values.body_type(_FLOATS), values.converter(items, _FLOATS, "a value")

    def emit(emitter: Emitter, value: Value) -> Value:
        builder, floats = emitter.builder, convert(emitter, value)
        array = emitter.context.make_array(array_type)(emitter.context, builder, floats)
        result = cgutils.alloca_once(builder, DOUBLE)
        has_result = emitter.test("rabbet_median", array.data, array.nitems, result)
        emitter.release(array_type, floats)
        emitter.fail_if(builder.not_(has_result), MemoryError, "cannot allocate room for a median")
        return builder.load(result)

    return Operation(types.float64, (items,), emit)
