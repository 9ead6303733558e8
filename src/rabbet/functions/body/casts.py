"""The conversions that a body makes without saying so: to a variable's type, a parameter's or an element's.

Numba's own wrap integers, drop fractions and keep a time's count when its unit changes.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from numba.core import types

from rabbet.functions.body import integers, times, values
from rabbet.functions.body.diagnosis import cannot, shown
from rabbet.functions.body.rules import Emitter, NumbaType, Policy, Value, is_tuple, required


class CheckedContext:
    """Stands in for Numba's target context while a body is lowered. Its library code gets the real one."""

    def __init__(self, context: Any, policy: Policy) -> None:
        self.unchecked = context
        self._policy = policy
        self._is_storing = False

    @contextlib.contextmanager
    def storing(self, is_storing: bool = True) -> Iterator[None]:
        """Python keeps an integer that it stores among floats, and rounds only one that it computes with."""
        outer, self._is_storing = self._is_storing, is_storing
        try:
            yield
        finally:
            self._is_storing = outer

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unchecked, name)

    def cast(self, builder: Any, value: Value, source: NumbaType, target: NumbaType) -> Value:
        """As with Numba's, the result stands for the same references as `value`."""
        emitter = Emitter(self, builder, self._policy)
        given, wanted = required(source), required(target)
        if given == wanted or source == types.none or isinstance(wanted, types.Literal):
            return self.unchecked.cast(builder, value, source, target)
        if source != given and target != wanted:
            is_present, content = values.is_present(emitter, source, value)
            return values.optional_from(
                emitter, wanted, is_present, lambda: self.cast(builder, content, given, wanted)
            )
        value = self._convert(emitter, self.unchecked.cast(builder, value, source, given), given, wanted)
        return self.unchecked.cast(builder, value, wanted, target)

    def _convert(self, emitter: Emitter, value: Value, source: NumbaType, target: NumbaType) -> Value:
        builder = emitter.builder
        if is_tuple(source) and is_tuple(target) and len(source) == len(target):
            with self.storing():
                items = [
                    self.cast(builder, builder.extract_value(value, index), *pair)
                    for index, pair in enumerate(zip(source, target, strict=True))
                ]
            return self.unchecked.make_tuple(builder, target, items)
        if times.has_fixed_unit(source) and times.has_fixed_unit(target):
            return times.change_unit(emitter, value, source.unit, target.unit, "a time")
        is_container = isinstance(source, types.List | types.Set) and type(source) is type(target)
        if is_container and source.dtype != target.dtype:
            raise no_room(type(source).__name__.lower(), source.dtype, target.dtype)
        if self._policy.is_udf and isinstance(target, types.Integer):
            if integers.is_integer(source):
                what = "a value for a variable that also holds a uint64"
                return integers.fit(
                    emitter, value, source, target, what if target == types.uint64 else "a value"
                )
            if isinstance(source, types.Float):
                raise cannot("this needs an integer, and gets a float", "Use int() or round()")
        result = self.unchecked.cast(builder, value, source, target)
        if self._is_storing and self._policy.is_udf and target == types.float64 and _may_round(source):
            message = (
                "an integer shares a variable or a list with floats, and no float equals it. Use float()"
            )
            emitter.fail_if(values.has_rounded(emitter, value, source, result), ValueError, message)
        return result


def _may_round(type_: NumbaType) -> bool:
    return isinstance(type_, types.Integer) and max(map(abs, integers.bounds(type_))) > 2**53


def no_room(container: str, held: NumbaType, given: NumbaType) -> Exception:
    return cannot(
        f"a {container} of {shown(held)} cannot hold {shown(given)}",
        "Make it with values of that type, as in [0.0] * n, or convert the value",
    )
