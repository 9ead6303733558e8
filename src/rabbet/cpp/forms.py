"""Writes a thunk's source.

A Python value has no one C++ type: an array may be a span, a vector or a pointer. So each argument has a few
forms, from cpp/clang/prelude/arguments.hpp, and the thunk uses the first combination that is valid C++.
"""

import heapq
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rabbet.cpp.expressions import Expression
from rabbet.cpp.shapes import NUMBER_SPELLINGS, Kind, Shape

ENTRY, CALL, DESCRIPTION, CALLBACK = "rabbet_thunk", "rabbet_call", "rabbet_description", "rabbet_callback_"
FEW, MANY = 12, 256  # combinations

_PLAIN_HOLDERS = {Kind.nothing: "None", Kind.text: "Text", Kind.bytes: "Array<const unsigned char>"}
_NARROWING = ("conversion", "sign-conversion")
_ALTERNATIVES = {
    "int64": ("long long", "int"),
    "uint64": ("unsigned long long",),
    "float64": ("float",),
}


@dataclass(frozen=True)
class Attempt:
    """How hard to try. With `checks_first`, a parameter that is not deduced gets a checked conversion."""

    combinations: int = FEW
    checks_first: bool = False
    guess: str = "double"  # a callback's result, until Numba has been asked


@dataclass(frozen=True)
class Code:
    text: str
    recipe: str  # declares a function template CALL, from which a later thunk can learn the result's type
    result: str  # the class that writes the result, in terms of that
    arguments: tuple[int, ...]  # for each holder, the argument that it reads
    is_exhaustive: bool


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


def _forms(shape: Shape, name: str, is_operand: bool, checks_first: bool) -> list[str]:
    """The natural one comes first, unless it is in braces: they keep a template from deducing."""
    any_, get = f"rabbet_::any({name})", f"{name}.get()"
    braced = [] if is_operand else [f"{{{any_}}}"]
    checked = braced if checks_first else []
    if shape.kind is Kind.number:
        others = [f"rabbet_::implicit<{each}>({get})" for each in _ALTERNATIVES.get(shape.dtype, ())]
        last = {"i": [f"{name}.whole()"], "u": [f"{name}.whole()"], "c": [any_]}.get(shape.dtype[0], [])
        return [*checked, get, *others, *last]
    if shape.kind is Kind.optional:
        return [*braced, *_forms(shape.parts[0], f"{name}.item()", is_operand, False)]
    if shape.kind is Kind.object:
        pointee = [f"{name}.self()"] if shape.pointee else []
        pointers = [f"{name}.get().get()"] if shape.pointee else [f"{name}.pointer()", f"{name}.shared()"]
        return [get, *pointee] if is_operand else [get, *pointee, *pointers, f"{name}.spare()"]
    pointer = [] if is_operand else [f"{name}.pointer()"]
    return {
        Kind.nothing: [any_],
        Kind.enumeration: [get],
        Kind.text: [get, any_],
        Kind.bytes: [f"{name}.span()", f"{name}.string()", get, *pointer],
        Kind.array: [f"{name}.span()", f"{name}.const_span()", get, *pointer, any_],
        Kind.list: [get, any_],
        Kind.tuple: [*checked, get, f"{name}.tuple()", any_],
        Kind.callback: [*([] if is_operand else [f"{{{name}.pointer()}}"]), get],
    }[shape.kind]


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


def _candidates(
    expression: Expression, shapes: Sequence[Shape], count: int, attempt: Attempt
) -> tuple[list[str], str, bool]:
    """The expressions to try; the one whose error is shown; and whether there are no more.

    The shapes after the first `count` are the items of a subscript.
    """
    first = int(expression.has_self)
    forms = [
        _forms(shape, f"a{index}", expression.has_operands, attempt.checks_first)
        for index, shape in enumerate(shapes)
    ]
    forms[:first] = [["a0.self()"]] * first
    natural = [next(form for form in each if not form.startswith("{")) for each in forms]
    for index in range(first, count):
        if shapes[index].kind is Kind.text and expression.address is not None:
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
    ordered = apart if attempt.checks_first else itertools.chain(itertools.islice(together, MANY // 2), apart)
    chosen = list(dict.fromkeys(itertools.islice(ordered, 2 * MANY)))
    patterns = [each for each in expression.patterns if len(shapes) > count or "$items" not in each]
    tried = (filled(pattern, each) for each in chosen[: attempt.combinations] for pattern in patterns)
    return list(dict.fromkeys(tried)), filled(patterns[-1], natural), len(chosen) <= attempt.combinations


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
    tried, shown, is_exhaustive = _candidates(expression, [each[0] for each in held], len(shapes), attempt)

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
    lines += _entry(holders, [(shape, offset) for shape, offset, _ in held])
    return Code("\n".join(lines), recipe, result, tuple(each[2] for each in held), is_exhaustive)


def described(result: str) -> str:
    description = f'extern "C" constexpr rabbet_::Description<rabbet_result> {DESCRIPTION}{{}};'
    return f"using rabbet_result = {result};\n{description}"


def _entry(holders: Sequence[str], held: Sequence[tuple[Shape, int]]) -> list[str]:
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
        "return rabbet_::Status::ok;",
        "} catch (...) { return rabbet_cpp_describe(failure, NRT_MemInfo_alloc); }",
    ]
