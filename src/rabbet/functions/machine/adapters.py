"""Wraps a compiled body in a row function, whose signature follows from the declared types alone."""

from collections.abc import Callable, Sequence
from typing import Any

from numba.core import types, typing

from rabbet.functions.body import pipeline, values
from rabbet.functions.body.rules import Emitter, NumbaType, Value
from rabbet.functions.machine import row, steps
from rabbet.functions.types import ValueType

# Starts the row function, given its Numba signature, and returns an emitter and its arguments.
Start = Callable[[Any], tuple[Emitter, list[Value]]]
Adapter = Callable[[Start], None]


class Call:
    """Compiles a body. It takes the `receivers`, the `passed` parameters, and defaults for the `omitted`."""

    def __init__(
        self,
        body: Any,
        receivers: Sequence[NumbaType],
        passed: Sequence[ValueType],
        omitted: Sequence[ValueType],
    ) -> None:
        self.parameters = (*receivers, *map(values.body_type, passed))
        self._omitted = omitted
        self._defaults = body.py_func.__defaults__[-len(omitted) :] if omitted else ()
        complete = (*self.parameters, *map(values.body_type, omitted))
        with pipeline.checked_indices():
            body.compile(complete)
        self._compiled = body.overloads[complete]
        self.returned = self._compiled.signature.return_type

    def emit(self, emitter: Emitter, arguments: Sequence[Value]) -> Value:
        context, compiled = emitter.context, self._compiled
        defaults = [
            values.converter(types.Omitted(default), type_, "the default value")(emitter, None)
            for default, type_ in zip(self._defaults, self._omitted, strict=True)
        ]
        context.add_linking_libs([compiled.library])
        value = context.call_internal(
            emitter.builder, compiled.fndesc, compiled.signature, [*arguments, *defaults]
        )
        for type_, default in zip(self._omitted, defaults, strict=True):
            emitter.release(values.body_type(type_), default)
        return value


def row_of(context: Any, name: str, adapter: Adapter, is_exact: bool) -> row.Row:
    signatures = []

    def define(_: Any, module: Any) -> None:
        def start(signature: Any) -> tuple[Emitter, list[Value]]:
            signatures.append(signature)
            convention, parameters = context.call_conv, signature.args
            emitter = steps.start_function(
                context, module, name, convention.get_function_type(signature.return_type, parameters)
            )
            function = emitter.builder.function
            convention.decorate_function(
                function, [f"p{index}" for index in range(len(parameters))], parameters
            )
            return emitter, list(convention.decode_arguments(emitter.builder, parameters, function))

        adapter(start)

    module = pipeline.generated_module(context, define)
    return row.finish(module, name, signatures[0], is_exact)


def returning(call: Call, result: ValueType | None, start: Start) -> None:
    """The body's arguments, to its result or to nothing."""
    wanted = types.none if result is None else values.body_type(result)
    emitter, arguments = start(typing.signature(wanted, *call.parameters))
    context, builder, value = emitter.context, emitter.builder, call.emit(emitter, arguments)
    if isinstance(wanted, types.Optional):
        context.call_conv.return_optional_value(builder, wanted, call.returned, value)
    elif call.returned == wanted:
        context.call_conv.return_value(builder, context.get_return_value(builder, wanted, value))
    else:  # the body only raises
        builder.unreachable()


def starting(call: Call, start: Start) -> None:
    """See scans.Generator."""
    emitter, (state, *arguments) = start(typing.signature(types.none, types.voidptr, *call.parameters))
    builder, generator = emitter.builder, call.emit(emitter, arguments)
    builder.store(builder.load(generator), builder.bitcast(state, generator.type))
    emitter.context.call_conv.return_native_none(builder)


def resuming(call: Call, start: Start) -> None:
    """See scans.Generator."""
    yielded = call.returned.yield_type
    emitter, (state,) = start(typing.signature(types.Optional(yielded), types.voidptr))
    context, builder = emitter.context, emitter.builder
    generator = builder.bitcast(state, context.get_value_type(call.returned))
    status, value = pipeline.take_generator(context, call.returned)(context, builder, None, [generator])
    with builder.if_then(status.is_stop_iteration, likely=False):
        context.call_conv.return_native_none(builder)
    steps.pass_error_on(emitter, status)
    context.call_conv.return_value(builder, context.get_return_value(builder, yielded, value))
