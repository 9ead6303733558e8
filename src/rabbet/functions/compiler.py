"""Compiles one overload: the body by Numba, then the row function, then the kernel."""

from dataclasses import replace
from typing import Any

from llvmlite import ir
from numba.core import registry, types

from rabbet.functions.body import inference, pipeline, values  # noqa: F401 (inference brings the rules)
from rabbet.functions.body.diagnosis import compile_error
from rabbet.functions.body.rules import Emitter, Policy
from rabbet.functions.declaration import Declaration, Signature
from rabbet.functions.machine import kernel, loader, loops, row
from rabbet.functions.machine.artifact import Artifact
from rabbet.functions.snapshot import Snapshot, is_library


def compile_overload(
    declaration: Declaration, snapshot: Snapshot, signature: Signature, arity: int, tag: str
) -> Artifact:
    """Takes the first `arity` parameters, and the defaults for the rest. Needs Numba's compiler lock."""
    loader.publish_symbols()
    policy = Policy(True, declaration.wrapping, declaration.exact_math, signature.result)
    body = pipeline.dispatcher(snapshot.function, policy)
    snapshot.bind_recursion(body)
    library = pipeline.IrLibrary("rabbet row")
    name = f"rabbet.row.{tag}"
    try:
        parameters = tuple(values.body_type(each) for each in signature.parameters)
        with pipeline.checked_indices():
            body.compile(parameters)
        compiled = body.overloads[parameters]
        gives_null = signature.result.optional or isinstance(compiled.signature.return_type, types.Optional)
        outer = Signature(signature.parameters[:arity], signature.result.with_optional(gives_null))
        context = registry.cpu_target.target_context.subtarget(enable_nrt=True)
        with context.push_code_library(library):
            library.add_ir_module(_row_module(context, name, compiled, snapshot, signature, outer))
            context.post_lowering(None, library)
    except Exception as error:  # Numba has many ways to say no
        raise compile_error(declaration.name, error) from None

    callees = [each for each in snapshot.values if hasattr(each, "overloads") and hasattr(each, "py_func")]
    is_portable = snapshot.is_complete and all(map(_uses_only_libraries, [body, *callees]))
    finished = row.finish(library.linked_module(), name, declaration.exact_math)
    artifact = kernel.build(context, finished, declaration.parameter_names[:arity], outer, is_portable)
    return (
        artifact if artifact.is_portable else replace(artifact, borrowed=(artifact.borrowed, snapshot.values))
    )


def _row_module(
    context: Any, name: str, compiled: Any, snapshot: Snapshot, full: Signature, outer: Signature
) -> Any:
    """A function of the `outer` signature, which calls the body."""
    module = context.create_module("rabbet row")
    function = loops.declare_row(context, module, name, outer)
    parameters = [values.body_type(each) for each in outer.parameters]
    context.call_conv.decorate_function(
        function, [f"p{index}" for index in range(len(parameters))], parameters
    )
    builder = ir.IRBuilder(function.append_basic_block())
    emitter = Emitter(context, builder, Policy())
    arguments = list(context.call_conv.decode_arguments(builder, parameters, function))

    missing = full.parameters[len(parameters) :]
    defaults = (snapshot.function.__defaults__ or ())[-len(missing) :] if missing else ()
    for default, type_ in zip(defaults, missing, strict=True):
        arguments.append(values.converter(types.Omitted(default), type_, "the default value")(emitter, None))
    context.add_linking_libs([compiled.library])
    value = context.call_internal(builder, compiled.fndesc, compiled.signature, arguments)
    for type_, argument in zip(missing, arguments[len(parameters) :], strict=True):
        emitter.release(values.body_type(type_), argument)

    returned, wanted = compiled.signature.return_type, values.body_type(outer.result)
    if outer.result.optional:
        context.call_conv.return_optional_value(builder, wanted, returned, value)
    elif returned == wanted:
        context.call_conv.return_value(builder, context.get_return_value(builder, wanted, value))
    else:  # the body only raises
        builder.unreachable()
    return module


def _uses_only_libraries(dispatcher: Any) -> bool:
    """False where the code rests on what the cache's key cannot see: a user's `@overload`, here or below."""
    for compiled in dispatcher.overloads.values():
        for type_ in compiled.fndesc.typemap.values():
            definition = getattr(type_, "definition", None)
            if definition is not None and not all(
                each.artifact.is_portable for each in definition.full_overloads
            ):
                return False
            for template in getattr(type_, "templates", None) or [getattr(type_, "template", None)]:
                source = getattr(template, "_overload_func", None)
                tried = getattr(template, "_impl_cache", None)  # a method's template has none
                is_used = source is not None and (tried is None or any(made for made, _ in tried.values()))
                if is_used and not is_library(getattr(source, "__module__", None)):
                    return False
    return True
