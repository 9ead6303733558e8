"""`rb.reflect`."""

from dataclasses import dataclass, field
from typing import Any

from rabbet.cpp import calls, forms, names
from rabbet.cpp.expressions import Expression
from rabbet.cpp.names import Name, Role
from rabbet.cpp.shapes import Kind
from rabbet.errors import CppCompileError


@dataclass(frozen=True)
class Reflection:
    """What `rb.reflect` has found.

    kind: "namespace", "class", "function", "template" or "value".
    name: its name in C++; empty for a value.
    cpp_type: the type of a class or a value; the declarations of a function or a template, one to a line.
    size, alignment: in bytes, of a class or a value.
    data_members: the type of each public one that is not static, in the order of their places.
    """

    kind: str
    name: str
    cpp_type: str | None = None
    size: int | None = None
    alignment: int | None = None
    data_members: dict[str, str] = field(default_factory=dict)


_NUMBERS = {
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long",
}


def reflect(thing: Any) -> Reflection:
    """Tell what something from `rb.cpp` is.

    >>> import rabbet as rb
    >>> point = rb.reflect(rb.cpp("struct Point { double x; int tag; };").Point)
    >>> point.kind, point.size, point.data_members
    ('class', 16, {'x': 'double', 'tag': 'int'})
    """
    name = getattr(thing, "_cpp_", None)
    if not isinstance(name, Name):
        shape = calls.shape_of(thing)
        if shape.kind not in (Kind.number, Kind.text):
            raise TypeError(f"rb.reflect takes something from rb.cpp, a number or a str, not {thing!r:.80}")
        spelled = (
            "std::string" if shape.kind is Kind.text else _NUMBERS.get(shape.dtype) or forms.spelling(shape)
        )
        return Reflection(Role.value.value, "", spelled)
    if name.shape is None:
        is_template = name.role is Role.function and _takes_template_arguments(name)
        declared = None if name.role is Role.namespace else name.manual
        return Reflection((Role.template if is_template else name.role).value, name.shown, declared)
    is_value = "_cpp_" in vars(type(thing))
    kind, shown = (Role.value.value, "") if is_value else (Role.type.value, name.shown)
    known = name.shape.cpp_type
    if known is None:
        return Reflection(
            kind, shown, _evaluate(name, f"rabbet_::name_of<{name.text}>()").partition("= ")[2][:-1]
        )
    members = _data_members(name) if name.shape.kind is Kind.object else {}
    return Reflection(kind, shown, known.name, known.size, known.alignment, members)


def _takes_template_arguments(function: Name) -> bool:
    trial = f"void rabbet_trial(auto argument) {{ {function.text}<>(argument); }}"
    try:
        function.library.describe(function.shown, "rabbet_::NoResult", [*function.declarations, trial])
    except CppCompileError:
        return False
    return True


def _evaluate(name: Name, text: str, *declarations: str) -> Any:
    return calls.operation(
        name.library, Expression(name.shown, (text,), (*name.declarations, *declarations))
    )()


def _data_members(name: Name) -> dict[str, str]:
    listed = names.entries(name)
    values = [each for each in names.public(name) if listed[each].role is Role.value]
    # A static member has an ordinary address or is a constant. A bit-field has no offset, and comes last.
    places = [
        f"[]<class T>(T*) -> long {{ if constexpr (requires {{ rabbet_::is_static<&T::{each}>(); }} || "
        f"requires {{ rabbet_::is_static<T::{each}>(); }}) return -1; "
        f"else if constexpr (requires {{ __builtin_offsetof(T, {each}); }}) "
        f"return __builtin_offsetof(T, {each}); "
        f"else return sizeof(T); }}(static_cast<{name.text}*>(nullptr))"
        for each in values
    ]
    offsets = _evaluate(name, f"std::vector<long>{{{', '.join(places)}}}") if values else []
    ordered = sorted((offset, each) for offset, each in zip(offsets, values, strict=True) if offset >= 0)
    return {each: listed[each].type_name for _, each in ordered}
