"""An index's operators: `index[key]`, `in`, `len` and `get`."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, imputils, registry, types, typing
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from rabbet.functions.body.rules import I32, I64, POINTER, Emitter, NumbaType, Operation, Value
from rabbet.functions.machine.columns import COLUMN
from rabbet.sql.jitted import runtime
from rabbet.sql.jitted.handle_types import IndexType, object_of, row_value_type
from rabbet.sql.jitted.methods import Rule, method


def _operator(function: Any, arity: int) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        def generic(template: Any, arguments: Any, keywords: Any) -> Any:
            if keywords or len(arguments) != arity or not isinstance(arguments[0], IndexType):
                return None
            arguments = tuple(map(types.unliteral, arguments))
            return typing.signature(rule(*arguments).result, *arguments)

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
            result = runtime.lower(context, builder, rule(*signature.args), arguments)
            return imputils.impl_ret_new_ref(context, builder, signature.return_type, result)

        infer_global(function)(type("Template", (AbstractTemplate,), {"generic": generic}))
        lower_builtin(function, IndexType, *[types.Any] * (arity - 1))(lower)
        return rule

    return register


class _Search:
    """Finds the row of a key of one Numba type."""

    def __init__(self, index: IndexType, key: NumbaType) -> None:
        self._index = index
        is_optional = key == types.none or isinstance(key, types.Optional)
        self._key = runtime.Argument(key, "the key", index.key_type.with_optional(is_optional))

    def find(self, emitter: Emitter, index: Value, key: Value, must_exist: bool = False) -> Value:
        """The row, or -1."""
        builder, own = emitter.builder, object_of(emitter, self._index, index)

        def look_up(emitter: Emitter, column: Value) -> Value:
            row = emitter.call("rabbet_sql_find", I64, own, column)
            if must_exist:
                with builder.if_then(builder.icmp_signed("<", row, I64(0)), likely=False):
                    runtime.check(emitter, emitter.call("rabbet_sql_miss", I32, own, column))
            return row

        if not self._key.type.is_fixed_width:
            return runtime.with_frame(
                emitter, [self._key], [key], lambda inner, _, columns: look_up(inner, columns[0])
            )
        data = builder.bitcast(cgutils.alloca_once(builder, ir.ArrayType(I64, 2)), POINTER)
        column = cgutils.alloca_once_value(builder, builder.insert_value(COLUMN(None), data, 0))
        if self._key.type.optional:
            builder.store(
                cgutils.alloca_once_value(builder, I64(-1)), cgutils.gep_inbounds(builder, column, 0, 1)
            )
        return look_up(self._key.write(emitter, column, key), column)

    def read(self, emitter: Emitter, index: Value, row: Value) -> Value:
        _, columns = runtime.members(emitter, object_of(emitter, self._index, index), I64, POINTER)
        return runtime.read_row(emitter, self._index.row, emitter.builder.load(columns), row, first=1)


@_operator(len, 1)
def _length(index: IndexType) -> Operation:
    def emit(emitter: Emitter, handle: Value) -> Value:
        return emitter.builder.load(runtime.members(emitter, object_of(emitter, index, handle), I64)[0])

    return Operation(types.intp, (index,), emit)


@_operator(operator.contains, 2)
def _contains(index: IndexType, key: NumbaType) -> Operation:
    search = _Search(index, key)

    def emit(emitter: Emitter, handle: Value, value: Value) -> Value:
        return emitter.builder.icmp_signed(">=", search.find(emitter, handle, value), I64(0))

    return Operation(types.boolean, (index, key), emit)


@_operator(operator.getitem, 2)
def _getitem(index: IndexType, key: NumbaType) -> Operation:
    search = _Search(index, key)

    def emit(emitter: Emitter, handle: Value, value: Value) -> Value:
        return search.read(emitter, handle, search.find(emitter, handle, value, must_exist=True))

    return Operation(row_value_type(index.row), (index, key), emit)


@method("get", IndexType)
def _get(index: IndexType, key: NumbaType, default: NumbaType = None) -> Operation:
    search, row_type = _Search(index, key), row_value_type(index.row)
    result = registry.cpu_target.typing_context.unify_pairs(row_type, default)
    if result is None:
        raise errors.TypingError(f"the default must be None or like a row, {index.row}, and {default} is not")

    def emit(emitter: Emitter, handle: Value, value: Value, otherwise: Value) -> Value:
        context, builder = emitter.context, emitter.builder
        row = search.find(emitter, handle, value)
        return emitter.choose(
            builder.icmp_signed(">=", row, I64(0)),
            lambda: context.cast(builder, search.read(emitter, handle, row), row_type, result),
            lambda: emitter.retain(result, context.cast(builder, otherwise, default, result)),
        )

    return Operation(result, (index, key, default), emit)


@lower_builtin("static_getitem", types.Optional, types.Literal)  # type: ignore[untyped-decorator]
def _lower_optional_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    """`row[0]` after `get` or `first`, which Numba types but cannot lower."""
    optional, position = signature.args
    if not isinstance(optional.type, types.BaseTuple):
        raise NotImplementedError  # which leaves it to Numba
    row = context.cast(builder, arguments[0], optional, optional.type)
    item = context.get_function(
        "static_getitem", typing.signature(signature.return_type, optional.type, position)
    )
    return item(builder, (row, arguments[1]))
