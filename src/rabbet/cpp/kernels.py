"""`rb.udf` and `rb.aggregate` of C++: a small Python body calls it, so each is an ordinary kernel."""

import types as python_types
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rabbet.cpp import calls, entities, names
from rabbet.cpp.expressions import Expression
from rabbet.cpp.names import Name, Role
from rabbet.cpp.shapes import Kind, Shape
from rabbet.errors import CompileError, CppCompileError
from rabbet.functions import declaration
from rabbet.functions.declaration import Declaration, Options
from rabbet.functions.state_class import StateClass

_MOST_INLINE_WORDS = 64


def declare_function(
    function: Any, name: str | None, signatures: Any, local_names: Any, options: Options
) -> Declaration:
    found: Name = function._cpp_
    if found.role is not Role.function:
        raise CompileError(f"rb.udf takes a function, but {found.shown or 'a library'} is a {found.role}")
    annotations: list[Any] = []
    if signatures is None:
        advice = "Pass signatures=, as in signatures=[((float,), float)]"
        result, *parameters = _prototype(
            found, f"&{found.text}", f"{found.shown} is overloaded or a template. {advice}"
        )
        annotations = [_annotation(found, each) for each in [*parameters, result]]
    first = signatures[0] if isinstance(signatures, Sequence) and signatures else None
    arity = len(first[0]) if isinstance(first, Sequence) and first and isinstance(first[0], Sequence) else 1
    body = _body(
        found,
        "return target({})",
        len(annotations) - 1 if annotations else arity,
        annotations,
        target=function,
    )
    return declaration.declare_function(body, name, signatures, local_names, options)


def declare_aggregate(cls: Any, name: str | None, options: Options) -> Declaration:
    """A state that is plain bytes lies in the host's rows, as numbers; any other is an object on the heap."""
    found: Name = cls._cpp_
    if found.shape is None or found.shape.kind is not Kind.object:
        raise CompileError(f"rb.aggregate takes a class, but {found.shown or 'a library'} is a {found.role}")
    known = found.shape.type
    for method in ("update", "combine", "finalize"):
        if method not in names.attributes(known):
            raise CompileError(f"{found.shown} has no method {method}. It needs update, combine and finalize")
    refusal = f"{found.shown}::update must be public, and neither overloaded nor a template"
    _, *parameters = _prototype(found, f"&{found.text}::update", refusal)
    result = found.library.thunk(names.attribute(known, "finalize").calling(), [found.shape]).result

    is_inline = known.is_trivially_copyable and not known.holds_pointers and known.alignment <= 8
    fields: dict[str, Any] = {}
    if is_inline and known.size <= 8 * _MOST_INLINE_WORDS:
        text = f"rabbet_::initial_words<{found.text}>()"
        initial = calls.operation(
            found.library, Expression(f"{found.shown}()", (text,), found.declarations)
        )()
        fields = {f"word_{index}": word for index, word in enumerate(initial)}
    from rabbet.cpp.jitted.states import HeapState, object_in

    target = object_in(cls, is_inline=bool(fields))
    other = replace(target, is_const=True)
    annotations = [_annotation(found, each) for each in parameters]
    members = {
        "update": _body(
            found, "target(self).update({})", len(parameters), [*annotations, None], True, target=target
        ),
        "combine": _body(found, "target(self).combine(other({}))", 1, [], True, target=target, other=other),
        "finalize": _body(
            found, "return target(self).finalize({})", 0, [_annotation(found, result)], True, target=target
        ),
        "__annotations__": dict.fromkeys(fields, np.uint64),
    }
    made = declaration.declare_aggregate(type(_short_name(found), (), members | fields), name, {}, options)
    assert made.state is not None
    state = (
        made.state if fields else StateClass({"object": HeapState(cls)}, {"object": cls}, made.state.methods)
    )
    return replace(made, state=state)


def _prototype(found: Name, address: str, refusal: str) -> tuple[Shape, ...]:
    writer = f"rabbet_::Result<decltype(rabbet_::prototype({address}))>"
    try:
        return found.library.describe(found.shown, writer, found.declarations).parts
    except CppCompileError as error:
        made = CompileError(refusal)
        made.details = error.details
        raise made from None


def _annotation(found: Name, shape: Shape) -> Any:
    if shape.kind in (Kind.array, Kind.list):
        return python_types.GenericAlias(list, _annotation(found, shape.parts[0]))
    if shape.kind is Kind.optional:
        return _annotation(found, shape.parts[0]) | None
    if shape.kind is Kind.text or (shape.kind is Kind.number and "complex" not in shape.dtype):
        return entities.annotation(shape)
    raise CompileError(
        f"{found.shown}: SQL has no type for {shape}. Use numbers, text, and std::optional, std::span or "
        "std::vector of those; for a tuple, name a NamedTuple class in signatures="
    )


def _short_name(found: Name) -> str:
    return found.shown.partition("<")[0].rpartition(":")[2]


def _body(
    found: Name, statement: str, arity: int, annotations: list[Any], has_self: bool = False, **names: Any
) -> Any:
    """The annotations are those of the parameters and then the result's, or none."""
    parameters = [f"x{index + 1}" for index in range(arity)]
    listed = ", ".join(["self"] * has_self + parameters)
    exec(f"def body({listed}): {statement.format(', '.join(parameters))}", names)
    body = names["body"]
    body.__name__, body.__doc__ = _short_name(found), found.manual
    body.__annotations__ = dict(zip([*parameters, "return"], annotations, strict=False))
    return body
