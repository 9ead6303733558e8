"""Writes a thunk's source.

A Python value has no one C++ type: an array may be a span, a vector or a pointer. So each argument has a few
forms, from cpp/clang/prelude/arguments.hpp, and the thunk uses the first combination that is valid C++.
"""

import heapq
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from rabbet.cpp.expressions import Expression
from rabbet.cpp.shapes import NUMBER_SPELLINGS, Kind, Shape

ENTRY, CALL, DESCRIPTION, CALLBACK = "rabbet_thunk", "rabbet_call", "rabbet_description", "rabbet_callback_"

_FEW, _MANY = 10, 128  # combinations of each order
_LARGEST_SEARCHED = 1024  # bytes of an object, for pointers into an argument
# `...` takes anything, but only what C has can be read from it.
_AS_IN_C = {
    Kind.nothing: "nullptr",
    Kind.text: "{}.pointer()",
    Kind.bytes: "{}.string().c_str()",
    Kind.array: "{}.pointer()",
}
_PLAIN_HOLDERS = {Kind.nothing: "None", Kind.text: "Text", Kind.bytes: "Array<const unsigned char>"}
_NARROWING = ("conversion", "sign-conversion")
_ALTERNATIVES = {
    "int64": ("long long", "int"),
    "uint64": ("unsigned long long",),
    "float64": ("float",),
}


@dataclass(frozen=True)
class Attempt:
    """What to do otherwise than at first, after a look at what Clang made of that."""

    is_thorough: bool = False  # more combinations, and each argument as natural as it can be
    checks_first: bool = False  # a parameter that is not deduced gets a checked conversion
    hides_pointers: bool = False  # an address is offered only to a pointer, and so not to a bool
    keeps_conversions: bool = False  # what an object or a text converts to outlasts the call
    guess: str = "double"  # a callback's result, until Numba has been asked


@dataclass(frozen=True)
class Code:
    text: str
    recipe: str  # declares a function template CALL, from which a later thunk can learn the result's type
    result: str  # the class that writes the result, in terms of that
    arguments: tuple[int, ...]  # for each holder, the argument that it reads
    needs_heap: bool  # an object must be able to keep more of the arguments alive than one on the stack can


def holder(shape: Shape, position: int = 0, guess: str = "") -> str:
    if shape.kind in _PLAIN_HOLDERS:
        return f"rabbet_::{_PLAIN_HOLDERS[shape.kind]}"
    if shape.kind is Kind.callback:
        return f"rabbet_::Callback<{position}, {guess}>"
    const = "const " if shape.is_const else ""
    if shape.kind is Kind.array:
        return f"rabbet_::Array<{const}{spelling(shape.parts[0])}>"
    if not shape.parts and shape.kind is not Kind.tuple:
        return f"rabbet_::{'Object' if shape.kind is Kind.object else 'Number'}<{const}{spelling(shape)}>"
    if shape.kind is Kind.list and shape.parts[0].kind is Kind.nothing:
        return "rabbet_::List<rabbet_::Absent>"
    return f"rabbet_::{shape.kind.name.title()}<{', '.join(map(holder, shape.parts))}>"


def spelling(shape: Shape) -> str:
    return NUMBER_SPELLINGS[shape.dtype] if shape.kind is Kind.number else shape.type.spelling


def declarations(shapes: Sequence[Shape], *others: str) -> tuple[str, ...]:
    types = [each.cpp_type for shape in shapes for each in shape.within() if each.cpp_type is not None]
    return tuple(dict.fromkeys([*others, *(line for each in types for line in each.declarations)]))


def _forms(shape: Shape, name: str, expression: Expression, attempt: Attempt) -> list[str]:
    """The natural one comes first, unless it is in braces: they keep a template from deducing."""

    def unless_operand(*forms: str) -> list[str]:
        return [] if expression.has_operands else list(forms)

    any_, get = f"rabbet_::any({name})", f"{name}.get()"
    braced = unless_operand(f"{{{any_}}}")
    checked = braced if attempt.checks_first else []
    pointer = unless_operand(any_ if attempt.hides_pointers else f"{name}.pointer()")
    if shape.kind is Kind.number:
        others = [f"rabbet_::implicit<{each}>({get})" for each in _ALTERNATIVES.get(shape.dtype, ())]
        last = {"i": [f"{name}.whole()"], "u": [f"{name}.whole()"], "c": [any_]}.get(shape.dtype[0], [])
        return [*checked, get, *others, *last]
    if shape.kind is Kind.optional:
        inner = replace(attempt, checks_first=False)
        return [*braced, *_forms(shape.parts[0], f"{name}.item()", expression, inner)]
    if shape.kind is Kind.object and shape.pointee:
        return [get, f"{name}.self()", *unless_operand(f"{get}.get()", f"{name}.spare()")]
    characters = unless_operand(f"{name}.string().c_str()")
    items = ", ".join(f"rabbet_::any({name}.template item<{index}>())" for index in range(len(shape.parts)))
    return {
        Kind.nothing: [any_],
        Kind.enumeration: [get],
        Kind.object: [get, *pointer, *unless_operand(f"{name}.shared()", f"{name}.spare()")],
        Kind.text: [get, any_],
        Kind.bytes: [f"{name}.span()", f"{name}.string()", get, *pointer, *characters],
        Kind.array: [
            *(f"{name}.span()", f"{name}.const_span()", get, *pointer, any_),
            *([] if shape.is_const else unless_operand(f"{name}.variable()")),
        ],
        Kind.list: [get, any_],
        Kind.tuple: [*checked, get, f"{name}.tuple()", any_, *unless_operand(f"{{{items}}}")],
        Kind.callback: [*unless_operand(f"{{{name}.pointer()}}"), get],
    }[shape.kind]


def _flexible(shape: Shape, name: str, forms: list[str]) -> list[str]:
    """The few that reach each parameter of a function that is neither overloaded nor a template."""
    if shape.kind in (Kind.array, Kind.text, Kind.list):
        return forms[len(forms) - 1 - forms[::-1].index(f"rabbet_::any({name})") :]
    return forms[:1] if shape.kind is Kind.number else forms


def _combinations(forms: Sequence[Sequence[str]], groups: Sequence[object]) -> Iterator[tuple[str, ...]]:
    """Those that leave the natural forms least come first. The arguments of a group change together."""
    names = list(dict.fromkeys(groups))
    sizes = [
        max(len(each) for each, group in zip(forms, groups, strict=True) if group == name) for name in names
    ]
    pending = [(0, (0,) * len(names))]
    seen = set(pending)
    while pending:
        cost, choice = heapq.heappop(pending)
        yield tuple(
            each[min(choice[names.index(group)], len(each) - 1)]
            for each, group in zip(forms, groups, strict=True)
        )
        for index, size in enumerate(sizes):
            following = (cost + 1, (*choice[:index], choice[index] + 1, *choice[index + 1 :]))
            if choice[index] + 1 < size and following not in seen:
                seen.add(following)
                heapq.heappush(pending, following)


def _converted(expression: Expression, shapes: Sequence[Shape], attempt: Attempt) -> list[int]:
    given = range(expression.has_self, len(shapes)) if attempt.keeps_conversions else ()
    return [index for index in given if shapes[index].kind in (Kind.object, Kind.text)]


def _candidates(
    expression: Expression, shapes: Sequence[Shape], count: int, attempt: Attempt
) -> tuple[list[str], str]:
    """The expressions to try, and the one whose error is shown.

    The shapes after the first `count` are the items of a subscript.
    """
    first = int(expression.has_self)
    forms = [_forms(shape, f"a{index}", expression, attempt) for index, shape in enumerate(shapes)]
    forms[:first] = [["a0.self()"]] * first
    natural = [next(form for form in each if not form.startswith("{")) for each in forms]
    flexible = forms[:first] + [
        _flexible(shapes[index], f"a{index}", forms[index]) for index in range(first, len(shapes))
    ]
    for index in _converted(expression, shapes, attempt):
        forms[index].insert(0, f"a{index}.converted()")
    for index in range(first, count):
        is_unnamed = index - first >= (expression.named_parameters or count)
        if is_unnamed and shapes[index].kind in _AS_IN_C:
            forms[index] = flexible[index] = [_AS_IN_C[shapes[index].kind].format(f"a{index}")]
        elif shapes[index].kind is Kind.text and expression.address is not None:
            forms[index].insert(0, f"rabbet_::view_for<{index - first}>(a{index}, {expression.address})")

    def filled(pattern: str, chosen: Sequence[str]) -> str:
        words = {
            "self": "a0.self()",
            "own": "a0.get()",
            "rest": ", ".join(chosen[first:count]),
            "items": ", ".join(chosen[count:]),
        }
        words |= {str(index): form for index, form in enumerate(chosen)}
        return re.sub(r"\$(\w+)", lambda match: words[match[1]], pattern)

    together = _combinations(forms, [(shape.kind, shape.dtype) for shape in shapes])
    apart = _combinations(forms, range(len(shapes)))
    loose = _combinations(flexible, range(len(shapes)))
    if attempt.is_thorough:
        orders = [(apart, _MANY), (together, _MANY // 2), (loose, _MANY // 2)]
    else:
        orders = [(together, _FEW), (apart, _FEW // 2), (loose, _FEW // 2)]
    chosen = [each for order, most in orders for each in itertools.islice(order, most)]
    patterns = [each for each in expression.patterns if len(shapes) > count or "$items" not in each]
    tried = (filled(pattern, each) for each in chosen for pattern in patterns)
    return list(dict.fromkeys(tried)), filled(patterns[-1], natural)


def call(
    expression: Expression, shapes: Sequence[Shape], attempt: Attempt, answers: Mapping[int, Shape]
) -> Code:
    """`answers` are the results of the callbacks' calls, by the hash of each."""
    offsets = [0, *itertools.accumulate(shape.words for shape in shapes)]
    held = [(shape, offsets[index], index) for index, shape in enumerate(shapes)]
    if any("$items" in each for each in expression.patterns) and shapes[1].kind is Kind.tuple:
        starts = itertools.accumulate((part.words for part in shapes[1].parts), initial=offsets[1])
        held += [(part, start, 1) for part, start in zip(shapes[1].parts, starts, strict=False)]
    holders = [holder(shape, index, attempt.guess) for index, (shape, _, _) in enumerate(held)]
    for index in _converted(expression, shapes, attempt):
        holders[index] = f"rabbet_::Converting<{holders[index]}>"
    tried, shown = _candidates(expression, [each[0] for each in held], len(shapes), attempt)

    def returning(text: str) -> str:
        return f"return static_cast<rabbet_::Returned<decltype(({text}))>>({text});"

    parameters = ", ".join(f"auto& a{index}" for index in range(len(held)))
    branches = [f"if constexpr (requires {{ {each}; }}) {returning(each)} else" for each in tried if held]
    recipe = "\n".join([f"inline decltype(auto) {CALL}({parameters}) {{", *branches, returning(shown), "}"])
    given = ", ".join(f"std::declval<{each}&>()" for each in holders)
    result = f"rabbet_::{expression.writer}<decltype({CALL}({given}))>"

    lines = list(declarations([*shapes, *answers.values()], *expression.declarations))
    for key, shape in answers.items():
        lines += [
            f'extern "C" rabbet_::Function {CALLBACK}{key};',
            f"template <> struct rabbet_::Answer<{key}> {{ using Holder = {holder(shape)}; "
            f"static constexpr auto function = {CALLBACK}{key}; }};",
        ]
    lines += [
        "#pragma clang diagnostic push",
        *(f'#pragma clang diagnostic warning "-W{each}"' for each in _NARROWING),
    ]
    lines += [recipe, "#pragma clang diagnostic pop", described(result)]
    adopted = _adopted(shapes) if expression.may_change_self else []
    lines += _entry(holders, [(shape, offset) for shape, offset, _ in held], adopted)
    return Code(
        "\n".join(lines),
        recipe,
        result,
        tuple(each[2] for each in held),
        bool(adopted) or attempt.keeps_conversions,
    )


def _adopted(shapes: Sequence[Shape]) -> list[int]:
    """The arguments that the first may keep. Objects are left to their variables, since they form cycles."""
    target = shapes[0].pointee or shapes[0]
    if target.is_const or not target.type.holds_pointers or target.type.size > _LARGEST_SEARCHED:
        return []
    return [
        index
        for index, shape in enumerate(shapes)
        if any(each.kind in (Kind.text, Kind.bytes, Kind.array, Kind.list) for each in shape.within())
    ]


def described(result: str) -> str:
    description = f'extern "C" constexpr rabbet_::Description<rabbet_result> {DESCRIPTION}{{}};'
    return f"using rabbet_result = {result};\n{description}"


def _entry(holders: Sequence[str], held: Sequence[tuple[Shape, int]], adopted: Sequence[int]) -> list[str]:
    lines = [
        f'extern "C" rabbet_::Status {ENTRY}(const rabbet_::Word* words, rabbet_::Word* result, void* place, '
        "rabbet_::Failure* failure) noexcept try {"
    ]
    for index, (shape, offset) in enumerate(held):
        lines.append(f"{holders[index]} a{index}(words + {offset});")
        if (shape.parts[0] if shape.kind is Kind.optional else shape).kind is Kind.number:
            lines.append(
                f"if (auto fit = rabbet_::fit(a{index}.number(), rabbet_limits[{index}]); "
                f"fit != rabbet_::Fit::yes) return rabbet_::unfit({index}, fit);"
            )
    names = [f"a{index}" for index in range(len(held))]
    make = f"[&]() -> decltype(auto) {{ return {CALL}({', '.join(names)}); }}"
    return [
        *lines,
        f"rabbet_::finish<rabbet_result>({', '.join(['result', 'place', make, *names])});",
        *(f"rabbet_::adopt(a0, a{index});" for index in adopted),
        "return rabbet_::Status::ok;",
        "} catch (...) { return rabbet_cpp_describe(failure, NRT_MemInfo_alloc); }",
    ]
