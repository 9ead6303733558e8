"""The type of a variable or an element that holds values of two types. casts.py converts them to it."""

from typing import Any

from numba.core import registry, types

from rabbet.functions.body import integers, times
from rabbet.functions.body.rules import NumbaType, Policy, is_tuple


class Unifier:
    """Stands in for Numba's typing context, so that what tuples, lists and Optionals hold comes here too."""

    def __init__(self, context: Any, policy: Policy) -> None:
        self._context = context
        self._policy = policy

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def unify_types(self, *candidates: NumbaType) -> NumbaType:
        return type(self._context).unify_types(self, *candidates)

    def unify_pairs(self, first: NumbaType, second: NumbaType) -> NumbaType:
        """Numba would make a float of a uint64 and a signed integer, and refuse the other two cases."""
        a, b = types.unliteral(first), types.unliteral(second)
        if self._policy.is_udf and integers.is_integer(a, b) and types.uint64 in (a, b):
            return types.uint64
        if type(a) is type(b) and times.has_fixed_unit(a) and times.has_fixed_unit(b):
            return times.finer(a, b)
        if first != second and _record_class(a) is not None and _record_class(a) is _record_class(b):
            fields = [self.unify_pairs(*pair) for pair in zip(first, second, strict=True)]
            return None if None in fields else types.BaseTuple.from_types(fields, a.instance_class)
        return type(self._context).unify_pairs(self, first, second)


def unify(policy: Policy, *candidates: NumbaType) -> NumbaType:
    return Unifier(registry.cpu_target.typing_context, policy).unify_types(*candidates)


def _record_class(type_: NumbaType) -> type | None:
    return getattr(type_, "instance_class", None) if is_tuple(type_) else None
