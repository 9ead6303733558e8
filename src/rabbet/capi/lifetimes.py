"""Keeps a buffer alive while DuckDB uses its address.

Numba frees an array or a text right after its last use, and an address is only a number. So the last
statement of most programs, `duckdb_close(database.ctypes.data)`, would write to freed memory. This
rewrite adds a use after each C call, of whatever its addresses were computed from. It changes no other code.

Numba's IR is private. Checked against Numba 0.68.
"""

import functools
from collections.abc import Iterator
from typing import Any

from numba.core import ir, ir_utils, rewrites, types
from numba.extending import intrinsic

from rabbet.capi import keywords
from rabbet.capi.jitted import BindingType

_OWNERS = (types.Buffer, types.UnicodeType, types.StructRef)


@intrinsic  # type: ignore[untyped-decorator]
def _use(typing_context: Any, owner: Any) -> Any:
    return types.none(owner), lambda context, *_: context.get_dummy_value()


class KeepOwners(rewrites.Rewrite):  # type: ignore[misc]
    def __init__(self, state: Any) -> None:
        self._state = state
        self._seen: set[int] = set()

    def match(self, func_ir: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        if id(block) in self._seen:
            return False
        self._seen.add(id(block))
        self._block = block
        return any(map(self._is_c_call, block.find_exprs("call")))

    def apply(self) -> Any:
        body = []
        since_yield: dict[str, Any] = {}
        # What a generator keeps across a yield is part of its type, which is settled by now.
        sources = since_yield if self._state.func_ir.is_generator else self._sources
        for statement in self._block.body:
            body.append(statement)
            if not isinstance(statement, ir.Assign):
                continue
            if self._is_c_call(statement.value):
                for owner in self._owners(list(self._addresses(statement.value)), sources):
                    body += self._use_of(owner, statement.loc)
            if isinstance(statement.value, ir.Yield):
                since_yield.clear()
            else:
                since_yield[statement.target.name] = statement.value
        self._block.body = body
        return self._block

    @functools.cached_property
    def _sources(self) -> dict[str, Any]:
        """Only of variables with one definition, so that each owner has a value wherever the call runs."""
        definitions = ir_utils.build_definitions(self._state.func_ir.blocks)
        return {name: values[0] for name, values in definitions.items() if len(values) == 1}

    def _is_c_call(self, value: Any) -> bool:
        is_call = isinstance(value, ir.Expr) and value.op == "call"
        return is_call and isinstance(self._state.typemap.get(value.func.name), BindingType)

    def _addresses(self, call: Any) -> Iterator[Any]:
        if call.vararg is not None:
            yield from call.list_vars()
            return
        prototype = self._state.typemap[call.func.name].prototype
        arguments = keywords.in_order(prototype, call.args, dict(call.kws))
        for argument, layout in zip(arguments, prototype.shape.parameters, strict=True):
            if "intp" in layout.scalars:
                yield argument

    def _owners(self, pending: list[Any], sources: dict[str, Any]) -> Iterator[Any]:
        visited = set()
        while pending:
            variable = pending.pop()
            if variable.name in visited:
                continue
            visited.add(variable.name)
            source = sources.get(variable.name)
            if isinstance(self._state.typemap[variable.name], _OWNERS):
                yield variable
            elif isinstance(source, ir.Var):
                pending.append(source)
            elif isinstance(source, ir.Expr) and not self._is_c_call(source):
                pending += source.list_vars()

    def _use_of(self, owner: Any, place: Any) -> list[Any]:
        typemap, context = self._state.typemap, self._state.typingctx
        function, unused = (self._block.scope.redefine("$keep_alive", place) for _ in range(2))
        typemap[function.name] = context.resolve_value_type(_use)
        typemap[unused.name] = types.none
        call = ir.Expr.call(function, [owner], (), place)
        self._state.calltypes[call] = typemap[function.name].get_call_type(context, [typemap[owner.name]], {})
        return [ir.Assign(ir.Global("_use", _use, place), function, place), ir.Assign(call, unused, place)]


def install() -> None:
    rewrites.register_rewrite("after-inference")(KeepOwners)
