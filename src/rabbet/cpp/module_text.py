"""The places where rabbet reads or edits Clang's LLVM IR as text, because llvmlite offers no other way."""

import re
from collections.abc import Collection
from typing import Any

import llvmlite.binding as llvm

from rabbet.cpp import system
from rabbet.cpp.forms import ENTRY
from rabbet.functions.machine import ir_text, target

_NAME = r'(?:[\w.$]+|"[^"]*")'
_QUALIFIER = (
    r"(?:internal|linkonce_odr|weak_odr|linkonce|weak|common|dso_local|hidden|protected|"
    r"thread_local(?:\(\w+\))?|(?:local_)?unnamed_addr) "
)
_VARIABLE = re.compile(rf"^@({_NAME}) = ((?:{_QUALIFIER})*)(global|constant) ", re.MULTILINE)
_TARGET = re.compile(r' "(?:target-cpu|target-features|tune-cpu)"="[^"]*"')
# Its linkage; its result; its name; the rest of that line; its blocks.
_FUNCTION = re.compile(
    rf"^define ((?:{_QUALIFIER}|available_externally |private )*)([^@\n]*)@({_NAME})(.*)((?:\n(?!}}).*)*)",
    re.MULTILINE,
)
# Clang numbers the unnamed types outside functions in the order in which a module meets them.
UNSTABLE = re.compile(r"_Z(?:GV)?Z?N[^Z]*\$_\d")


def by_name(module: Any) -> dict[str, Any]:
    """llvmlite's own lookup does not find private variables."""
    return {each.name: each for each in (*module.functions, *module.global_variables)}


# LLVM goes through the whole module to print one of its values, so what follows reads the module's text.


def functions(text: str) -> dict[str, str]:
    """The body of each, by its name."""
    return {match[3].strip('"'): match[5] for match in _FUNCTION.finditer(text)}


def names_in(body: str) -> list[str]:
    return [name.strip('"') for name in re.findall(rf"@({_NAME})", body)]


def _is_unique(match: re.Match[str]) -> bool:
    """Whether copies could be told apart. Types are compared by name; std's and our constants never."""
    is_exempt = re.match(r'"?(?:_ZT|_ZZ?N?K?(?:St|6rabbet)|rabbet)', match[1]) or UNSTABLE.search(match[1])
    return match[3] == "global" or not (is_exempt or "unnamed_addr" in match[2])


def variables(text: str) -> dict[str, bool]:
    """What the module defines that must exist once, and whether each can change."""
    found = {each[1].strip('"'): each[3] == "global" for each in _VARIABLE.finditer(text) if _is_unique(each)}
    return found | dict.fromkeys(_pointed_to(text), False)


def _pointed_to(text: str) -> list[str]:
    """The user's functions whose address is taken, and may be compared."""
    taken = set(re.findall(r"ptr (?:\w+ )*(?:%[\w.]+, )?@(\w++)(?![.$(])", text))
    return [
        name
        for linkage, _, name, rest, _ in (each.groups() for each in _FUNCTION.finditer(text))
        if name in taken
        and "unnamed_addr" not in rest
        and (name.startswith("_Z") or "internal" not in linkage)
        and not re.match(r"_Z(?:T|Z?N?K?St)|.*6rabbet", name)
    ]


def tests_result(body: str, suffix: str) -> bool:
    """Whether it turns the pointer that a function with such a name returns into a bool."""
    results = re.findall(rf"^ *(%[\w.]+) = (?:call|invoke) [^@]*@\w+{suffix}\(", body, re.MULTILINE)
    return any(f"icmp ne ptr {each}, null" in body for each in results)


def binds_temporary(body: str) -> bool:
    """Whether it passes a reference to an object of its own, other than to construct or destroy that."""
    made = re.findall(r'^ *(%\d+) = alloca %"?(?:class|struct)\.(?!rabbet::|std::span)', body, re.MULTILINE)
    others = re.sub(r"@\S*[CD][12][EI]\S*\([^%]*%\d+", "", body)
    return any(re.search(rf"dereferenceable\(\d+\) {each}\b", others) for each in made)


def may_store_pointers(text: str) -> bool:
    """It errs towards yes."""
    unknown_callee = r"@(?!llvm\.(?!mem)|rabbet_cpp_|NRT_)|%[\w.]+\("
    return re.search(rf"store (?:<\d+ x )?ptr|(?:call|invoke) [^@\n]*(?:{unknown_callee})", text) is not None


def nodes(variable: Any) -> list[list[Any]]:
    """The members of each Node in a Description: integers, and the names of globals or None."""
    rows = re.findall(r"\{ (i64 [^{}]*) \}", str(variable))
    return [
        [
            int(number) if number else name.strip('"') or None
            for number, name in re.findall(rf"i64 (-?\d+)|ptr (?:null|@({_NAME}))", row)
        ]
        for row in rows
    ]


def constructors(text: str) -> list[str]:
    """The functions that run before main, in their order."""
    listed = re.findall(r"^@llvm\.global_ctors = .*", text, re.MULTILINE)
    entries = re.findall(rf"\{{ i32 (\d+), ptr @({_NAME})", "".join(listed))
    return [name.strip('"') for _, name in sorted(entries, key=lambda entry: int(entry[0]))]


def holds_pointers(type_: Any) -> bool:
    """LLVM shows only one member of a union, so that may; std::optional's has no other."""
    if type_.is_pointer or re.match(r"union\.(?!std::_Optional_payload_base<)", type_.name):
        return True
    return bool(type_.is_struct or type_.is_array) and any(map(holds_pointers, type_.elements))


def _default_target(text: str) -> str:
    """The attributes that name the thunk's processor."""
    numbers = re.findall(rf"^define [^@\n]*@{ENTRY}\(.*? #(\d+)", text, re.MULTILINE)
    return "".join(_TARGET.findall(re.findall(rf"^attributes #{numbers[0]} = .*", text, re.MULTILINE)[0]))


def has_assembly(text: str) -> bool:
    """Other than empty statements and comments."""
    return (
        re.search(r'(?:^module asm|(?:call|invoke|callbr) .* asm(?: \w+)*) "[^"#]', text, re.MULTILINE)
        is not None
    )


def portable(text: str, entry: str, is_home_of: Collection[str]) -> Any:
    """A module that is fit to be linked into any other, many times, and to be inlined there.

    It exports the entry and the variables that it `is_home_of`, and refers to the other variables.
    """
    local, default, pointed_to = _thread_locals(text), _default_target(text), set(_pointed_to(text))
    # Code for the default processor takes its caller's; a function with a `target` attribute keeps that.
    text = text.replace(default, " ") if default else text
    never_inlined = re.findall(r'^attributes (#\d+) = .*(?:noinline|"target-)', text, re.MULTILINE)

    def once(name: str) -> str:
        return "" if name.strip('"') in is_home_of else "available_externally "

    def variable(match: re.Match[str]) -> str:
        return f"@{match[1]} = {once(match[1]) if _is_unique(match) else 'internal unnamed_addr '}{match[3]} "

    def function(match: re.Match[str]) -> str:
        linkage, result, name, rest, body = match.groups()
        if name in pointed_to:
            linkage = once(name)
        # One of the source is available_externally only so that Clang emits it on demand.
        elif name != entry and not ("available_externally" in linkage and system.is_standard(name)):
            linkage = "internal "
            group = re.search(r"#\d+", rest)
            if group and group[0] not in never_inlined and _is_wrapper(name, body):
                rest = rest.replace(group[0], f"alwaysinline {group[0]}")
        return f"define {linkage}{result}@{name}{rest}{_with_thread_locals(body, local)}"

    text = _FUNCTION.sub(function, _VARIABLE.sub(variable, text))
    text = re.sub(r"^@llvm\.\S+ = appending .*", "", text, flags=re.MULTILINE)
    text = re.sub(r"^(\$.* = comdat \w+|!llvm\.(module\.flags|ident) = .*)$", "", text, flags=re.MULTILINE)
    text = re.sub(rf",? comdat(\(\${_NAME}\))?(?=[ ,\n])(?![^\n]*\", align)", "", text)
    text = re.sub(rf"^(@{_NAME} = )(?:{_QUALIFIER})*alias ", r"\1internal alias ", text, flags=re.MULTILINE)
    text = re.sub(
        rf"^(@{_NAME} = extern(?:al|_weak) |declare )(?:{_QUALIFIER})+", r"\1", text, flags=re.MULTILINE
    )
    text = re.sub(r"^(attributes #\d+ = \{) *\}", r'\1 "rabbet" }', text, flags=re.MULTILINE)
    if local:
        text += _THREAD_LOCAL_RUNTIME + "".join(
            f'@"{name}.name" = private constant [{len(name) + 1} x i8] c"{name}\\00"\n'
            for name, call in local.items()
            if "foreign" in call.partition("(")[0]
        )
    return ir_text.parse(text)


def _is_wrapper(name: str, body: str) -> bool:
    """LLVM would inline it too, but only after a run of all its passes on it."""
    calls = len(re.findall(r"(?:call|invoke) (?![^@\n]*@llvm\.)", body))
    return (
        body.count("\n") <= 60 if re.match(r"_ZZ?NK?6rabbet", name) else body.count("\n") <= 20 and calls <= 1
    )


_THREAD_LOCAL_RUNTIME = """
declare ptr @rabbet_cpp_thread_local(ptr, i64, i64) nounwind willreturn memory(inaccessiblemem: read)
declare ptr @rabbet_cpp_foreign_thread_local(ptr) nounwind
"""


def _thread_locals(text: str) -> dict[str, str]:
    """For each, the call that gives this thread's address. LLVM's JITs have no thread-local storage."""
    found, calls = re.findall(rf"^@({_NAME}) = (?:\w+ )*thread_local(.*)", text, re.MULTILINE), {}
    module = llvm.parse_assembly(text) if found else None
    values = by_name(module) if found else {}
    for name, rest in found:
        each = values[name.strip('"')]
        size = target.machine().target_data.get_abi_size(each.global_value_type)
        alignment = [16, *map(int, re.findall(r", align (\d+)", rest))]
        calls[name] = (
            f'rabbet_cpp_foreign_thread_local(ptr @"{name}.name")'
            if each.linkage == llvm.Linkage.external and each.is_declaration
            else f"rabbet_cpp_thread_local(ptr @{name}, i64 {size}, i64 {max(alignment)})"
        )
    return calls


def _with_thread_locals(body: str, calls: dict[str, str]) -> str:
    added: list[str] = []
    for name, call in calls.items():
        body, count = re.subn(rf"@{re.escape(name)}(?![\w.$])", f"%local.{len(added)}", body)
        added += [f"%local.{len(added)} = call ptr @{call}"] if count else []
    if not added:
        return body
    body = re.sub(
        r"(?:tail )?call .*@llvm\.threadlocal\.address\.p0\(.*(%local\.\d+)\).*",
        r"bitcast ptr \1 to ptr",
        body,
    )
    # What was a constant expression is now an instruction.
    member = re.compile(r"getelementptr [\w ]*\(([^()]*ptr %local\.\d+[^()]*)\)")
    while match := member.search(body):
        body = body.replace(match[0], f"%local.{len(added)}")
        added.append(f"%local.{len(added)} = getelementptr {match[1]}")
    label = re.match(r"\n[\w.]+:.*", body)
    start = label[0] if label else ""
    return "\n".join([start, *added, body.removeprefix(start)])
