"""The handles' methods, and `rb.connect`. Each is a function from its arguments' types to an Operation."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numba
from numba.core import cgutils, errors, imputils, types, typing
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model

from rabbet._core import Kind
from rabbet.functions.body.rules import I32, I64, POINTER, Emitter, NumbaType, Operation, Value, required
from rabbet.functions.jitted import RabbetType
from rabbet.functions.types import ValueType
from rabbet.sql.jitted import runtime
from rabbet.sql.jitted.annotations import annotation_of
from rabbet.sql.jitted.handle_types import (
    AppenderType,
    ConnectionType,
    HandleType,
    IndexType,
    RowsType,
    StatementType,
    new_handle,
    object_of,
    row_value_type,
)
from rabbet.sql.jitted.runtime import Argument
from rabbet.sql.rows import RowType, key_type, row_type

_TEXT = ValueType(Kind.text)
APPENDER_NAMES = (_TEXT, ValueType(Kind.list, True, (_TEXT,)), *[_TEXT.with_optional(True)] * 2)
NO_COLUMNS = "to read rows, give prepare() the types of the columns"

Rule = Callable[..., Operation]
_templates: dict[tuple[type, str], type] = {}


def _folded(python_signature: inspect.Signature, arguments: Any, keywords: Any) -> tuple[NumbaType, ...]:
    """One type for each parameter, and for `*parameters` a tuple."""
    try:
        given = python_signature.bind(*arguments, **dict(keywords)).arguments
    except TypeError as error:
        raise errors.TypingError(str(error)) from None
    return tuple(
        types.StarArgTuple(tuple(map(types.unliteral, given.get(name, ()))))
        if parameter.kind is parameter.VAR_POSITIONAL
        else types.unliteral(given[name])
        if name in given
        else numba.typeof(parameter.default)
        for name, parameter in python_signature.parameters.items()
    )


def _called(rule: Rule, receiver: NumbaType, folded: Sequence[NumbaType]) -> Operation:
    *fixed, last = (receiver, *folded)
    try:
        return rule(*fixed, *last) if rule.__code__.co_flags & inspect.CO_VARARGS else rule(*fixed, last)
    except TypeError as error:
        raise errors.TypingError(str(error)) from None


def _typed(rule: Rule, receiver: NumbaType, arguments: Any, keywords: Any) -> Any:
    python_signature = inspect.Signature(list(inspect.signature(rule).parameters.values())[1:])
    folded = _folded(python_signature, arguments, keywords)
    result = _called(rule, receiver, folded).result
    return typing.signature(result, *folded, recvr=receiver).replace(pysig=python_signature)


def _register_lowering(key: object, receiver_class: type, rule: Rule) -> None:
    @lower_builtin(key, receiver_class, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
        operation = _called(rule, signature.args[0], signature.args[1:])
        if rule.__code__.co_flags & inspect.CO_VARARGS:
            arguments = (
                *arguments[:-1],
                *cgutils.unpack_tuple(builder, arguments[-1], len(signature.args[-1])),
            )
        result = runtime.lower(context, builder, operation, arguments)
        return imputils.impl_ret_new_ref(context, builder, operation.result, result)


def method(name: str, *receiver_classes: type) -> Callable[[Rule], Rule]:
    """The rule's parameters are the method's. A default stands for itself, and the rule gets its type."""

    def register(rule: Rule) -> Rule:
        def generic(template: Any, arguments: Any, keywords: Any) -> Any:
            return _typed(rule, template.this, arguments, keywords)

        for each in receiver_classes:
            _templates[each, name] = type(
                name, (AbstractTemplate,), {"key": (each, name), "generic": generic}
            )
            _register_lowering((each, name), each, rule)
        return rule

    return register


@infer_getattr
class _Methods(AttributeTemplate):  # type: ignore[misc]
    key = HandleType

    def generic_resolve(self, receiver: HandleType, name: str) -> NumbaType:
        template = _templates.get((type(receiver), name))
        return template and types.BoundFunction(template, receiver)


def _entry(
    name: str,
    result: NumbaType,
    parameters: Sequence[NumbaType],
    arguments: Sequence[Argument],
    description: str = "",
    pick: Callable[..., Sequence[Value]] | None = None,
) -> Operation:
    """A call of the receiver's entry with a frame. `pick` finds the frame's values, if not the first ones."""
    receiver = parameters[0]
    is_method = isinstance(receiver, HandleType)

    def call(emitter: Emitter, handle: Value, frame: Value) -> Value:
        builder = emitter.builder
        columns = POINTER(None)
        if description:
            columns = runtime.signature(emitter, description)
            emitter.fail_if(cgutils.is_null(builder, columns), MemoryError, "no memory for the columns")
        own = object_of(emitter, receiver, handle) if is_method else POINTER(None)
        symbol = f"rabbet_sql_{receiver.noun}_{name}" if is_method else f"rabbet_sql_{name}"
        if isinstance(result, HandleType):
            made = new_handle(emitter, result)
            runtime.check(
                emitter.holding(result, made._getvalue()),
                emitter.call(symbol, I32, own, frame, columns, made.slot),
            )
            return made._getvalue()
        count = cgutils.alloca_once(builder, I64)
        runtime.check(emitter, emitter.call(symbol, I32, own, frame, columns, count))
        return emitter.context.get_dummy_value() if result == types.none else builder.load(count)

    def emit(emitter: Emitter, handle: Value, *given: Value) -> Value:
        passed = pick(emitter, *given) if pick else given[: len(arguments)]
        return runtime.with_frame(
            emitter, arguments, passed, lambda inner, frame, _: call(inner, handle, frame)
        )

    return Operation(result, parameters, emit)


def _numbered(noun: str, sources: Sequence[NumbaType]) -> list[Argument]:
    return [Argument(source, f"{noun} {index}") for index, source in enumerate(sources, 1)]


def _sql(source: NumbaType) -> Argument:
    return Argument(source, "the SQL", _TEXT)


class ConnectType(RabbetType, types.Callable, types.Dummy):  # type: ignore[misc]
    """`rb.connect`. A call site passes it as the receiver."""

    def __init__(self) -> None:
        super().__init__("rabbet.connect")

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return _typed(_connect, self, arguments, keywords)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> object:
        return ConnectType


def _connect(
    function: ConnectType, database: NumbaType = ":memory:", read_only: NumbaType = False
) -> Operation:
    arguments = (
        Argument(database, "the path", _TEXT),
        Argument(read_only, "read_only", ValueType(Kind.boolean)),
    )
    return _entry("connect", ConnectionType(), (function, database, read_only), arguments)


register_model(ConnectType)(models.OpaqueModel)
_register_lowering(ConnectType, ConnectType, _connect)


@method("close", ConnectionType, StatementType, AppenderType, RowsType)
def _close(handle: HandleType) -> Operation:
    return _entry("close", types.none, (handle,), ())


@method("cursor", ConnectionType)
def _cursor(db: ConnectionType) -> Operation:
    return _entry("cursor", db, (db,), ())


@method("execute", ConnectionType)
def _execute(db: ConnectionType, sql: NumbaType, *parameters: NumbaType) -> Operation:
    return _entry(
        "execute", types.int64, (db, sql, *parameters), [_sql(sql), *_numbered("parameter", parameters)]
    )


@method("prepare", ConnectionType)
def _prepare(db: ConnectionType, sql: NumbaType, returns: NumbaType = None) -> Operation:
    row = None if returns == types.none else row_type(annotation_of(returns))
    return _entry("prepare", StatementType(row), (db, sql, returns), [_sql(sql)])


@method("appender", ConnectionType)
def _appender(
    db: ConnectionType,
    table: NumbaType,
    columns: NumbaType = None,
    schema: NumbaType = None,
    catalog: NumbaType = None,
) -> Operation:
    names = {"table": table, "columns": columns, "schema": schema, "catalog": catalog}
    arguments = [
        Argument(source, what, target)
        for (what, source), target in zip(names.items(), APPENDER_NAMES, strict=True)
    ]
    return _entry("appender", AppenderType(), (db, *names.values()), arguments)


@method("index", ConnectionType)
def _index(
    db: ConnectionType, sql: NumbaType, key: NumbaType, returns: NumbaType, parameters: NumbaType = ()
) -> Operation:
    if not isinstance(parameters, types.BaseTuple):
        raise errors.TypingError(f"parameters must be a tuple, not {parameters}")
    index = IndexType(key_type(annotation_of(key)), row_type(annotation_of(returns)))

    def pick(emitter: Emitter, *given: Value) -> list[Value]:
        return [given[0], *cgutils.unpack_tuple(emitter.builder, given[-1], len(parameters))]

    arguments = [_sql(sql), *_numbered("parameter", parameters)]
    description = index.row.description(index.key_type)
    return _entry("index", index, (db, sql, key, returns, parameters), arguments, description, pick)


@method("execute", StatementType)
def _execute_statement(statement: StatementType, *parameters: NumbaType) -> Operation:
    return _entry("execute", types.int64, (statement, *parameters), _numbered("parameter", parameters))


def _query(
    name: str, statement: StatementType, parameters: Sequence[NumbaType], by_chunk: bool = False
) -> Operation:
    """Its result is a cursor."""
    if statement.row is None:
        raise errors.TypingError(NO_COLUMNS)
    cursor, arguments = RowsType(statement.row, by_chunk), _numbered("parameter", parameters)
    return _entry(name, cursor, (statement, *parameters), arguments, statement.row.description())


def _single_row(name: str, statement: StatementType, parameters: Sequence[NumbaType]) -> Operation:
    query = _query(name, statement, parameters)
    row: RowType = query.result.row
    value_type = row_value_type(row)
    result = value_type if name == "one" else types.Optional(required(value_type))

    def emit(emitter: Emitter, *given: Value) -> Value:
        context, builder = emitter.context, emitter.builder
        cursor = query.emit(emitter, *given)
        emitter = emitter.holding(query.result, cursor)
        _, end, columns = map(builder.load, runtime.cursor_members(emitter, query.result, cursor))

        def read() -> Value:
            return context.cast(builder, runtime.read_row(emitter, row, columns, I64(0)), value_type, result)

        def none() -> Value:
            return context.make_optional_none(builder, result.type)

        value = read() if name == "one" else emitter.choose(cgutils.is_not_null(builder, end), read, none)
        emitter.release(query.result, cursor)
        return value

    return Operation(result, query.parameters, emit)


@method("one", StatementType)
def _one(statement: StatementType, *parameters: NumbaType) -> Operation:
    return _single_row("one", statement, parameters)


@method("first", StatementType)
def _first(statement: StatementType, *parameters: NumbaType) -> Operation:
    return _single_row("first", statement, parameters)


@method("rows", StatementType)
def _rows(statement: StatementType, *parameters: NumbaType) -> Operation:
    return _query("stream", statement, parameters)


@method("chunks", StatementType)
def _chunks(statement: StatementType, *parameters: NumbaType) -> Operation:
    return _query("stream", statement, parameters, by_chunk=True)


@method("row", AppenderType)
def _row(appender: AppenderType, *values: NumbaType) -> Operation:
    return _entry("row", types.none, (appender, *values), _numbered("value", values))


@method("columns", AppenderType)
def _columns(appender: AppenderType, *columns: NumbaType) -> Operation:
    arguments = _numbered("column", columns)
    for index, (argument, source) in enumerate(zip(arguments, columns, strict=True), 1):
        if argument.type.kind is not Kind.list or argument.type.optional:
            raise errors.TypingError(f"column {index} must be an array or a list, not {source}")
    return _entry("columns", types.none, (appender, *columns), arguments)


@method("flush", AppenderType)
def _flush(appender: AppenderType) -> Operation:
    return _entry("flush", types.none, (appender,), ())
