"""The places where rabbet reads or edits Clang's LLVM IR as text, because llvmlite offers no other way."""

import re
from collections.abc import Collection
from typing import Any

import llvmlite.binding as llvm

from rabbet.functions.machine import ir_text, target

_NAME = r'(?:[\w.$]+|"[^"]*")'
_QUALIFIER = (
    r"(?:internal|linkonce_odr|weak_odr|linkonce|weak|common|dso_local|hidden|protected|"
    r"thread_local(?:\(\w+\))?|(?:local_)?unnamed_addr) "
)
_VARIABLE = re.compile(rf"^@({_NAME}) = (?:{_QUALIFIER})*global ", re.MULTILINE)
_TARGET = re.compile(r' "(?:target-cpu|target-features|tune-cpu)"="[^"]*"')
_FUNCTION = re.compile(r"^define .*?^}", re.MULTILINE | re.DOTALL)


def by_name(module: Any) -> dict[str, Any]:
    """llvmlite's own lookup does not find private variables."""
    return {each.name: each for each in (*module.functions, *module.global_variables)}


def names_in(value: Any) -> list[str]:
    """The globals that a function or a variable mentions, after its own name."""
    return [name.strip('"') for name in re.findall(rf"@({_NAME})", str(value))][1:]


def variables(module: Any) -> list[str]:
    """Those that the module defines, that can change, and that have the same name in every module."""
    found = (_VARIABLE.match(str(each)) for each in module.global_variables if not each.is_declaration)
    return [match[1].strip('"') for match in found if match]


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


def constructors(module: Any) -> list[str]:
    """The functions that run before main, in their order."""
    listed = [str(each) for each in module.global_variables if each.name == "llvm.global_ctors"]
    entries = re.findall(rf"\{{ i32 (\d+), ptr @({_NAME})", "".join(listed))
    return [name.strip('"') for _, name in sorted(entries, key=lambda entry: int(entry[0]))]


def holds_pointers(type_: Any) -> bool:
    """LLVM shows only one member of a union, so that may."""
    if type_.is_pointer or type_.name.startswith("union."):
        return True
    return bool(type_.is_struct or type_.is_array) and any(map(holds_pointers, type_.elements))


def default_target(function: Any) -> str:
    """The attributes that name its processor."""
    return "".join(_TARGET.findall(" " + b" ".join(function.attributes).decode()))


def has_assembly(text: str) -> bool:
    """Other than empty statements and comments."""
    return (
        re.search(r'(?:^module asm|(?:call|invoke|callbr) .* asm(?: \w+)*) "[^"#]', text, re.MULTILINE)
        is not None
    )


def portable(module: Any, text: str, default: str, is_home_of: Collection[str]) -> Any:
    """Fit to be linked into any other module, many times, and to be inlined there.

    It defines only the variables that it `is_home_of`, and refers to the others.
    """
    local = _thread_locals(module)

    def variable(match: re.Match[str]) -> str:
        return (
            f"@{match[1]} = {'' if match[1].strip(chr(34)) in is_home_of else 'available_externally '}global "
        )

    text = _VARIABLE.sub(variable, text)
    text = re.sub(r"^(\$.* = comdat \w+|!llvm\.(module\.flags|ident) = .*)$", "", text, flags=re.MULTILINE)
    text = re.sub(rf",? comdat(\(\${_NAME}\))?(?=[ ,\n])(?![^\n]*\", align)", "", text)
    text = re.sub(rf"^(@{_NAME} = )(?:{_QUALIFIER})*alias ", r"\1internal alias ", text, flags=re.MULTILINE)
    text = re.sub(
        rf"^(@{_NAME} = extern(?:al|_weak) |declare )(?:{_QUALIFIER})+", r"\1", text, flags=re.MULTILINE
    )
    # Code for the default processor takes its caller's; a function with a `target` attribute keeps that.
    text = text.replace(default, " ") if default else text
    text = re.sub(r"^(attributes #\d+ = \{) *\}", r'\1 "rabbet" }', text, flags=re.MULTILINE)
    if local:
        text = _FUNCTION.sub(lambda match: _with_thread_locals(match[0], local), text) + _THREAD_LOCAL_RUNTIME
        text += "".join(
            f'@"{name}.name" = private constant [{len(name) + 1} x i8] c"{name}\\00"\n' for name in local
        )
    return ir_text.parse(text)


_THREAD_LOCAL_RUNTIME = """
declare ptr @rabbet_cpp_thread_local(ptr, i64, i64) nounwind willreturn memory(inaccessiblemem: read)
declare ptr @rabbet_cpp_foreign_thread_local(ptr) nounwind
"""


def _thread_locals(module: Any) -> dict[str, str]:
    """For each, the call that gives this thread's address. LLVM's JITs have no thread-local storage."""
    calls = {}
    for each in module.global_variables:
        text = str(each)
        if re.match(rf"@{_NAME} = (?:\w+ )*thread_local", text):
            size = target.machine().target_data.get_abi_size(each.global_value_type)
            alignment = [16, *map(int, re.findall(r", align (\d+)", text))]
            calls[each.name] = (
                f'rabbet_cpp_foreign_thread_local(ptr @"{each.name}.name")'
                if each.linkage == llvm.Linkage.external and each.is_declaration
                else f"rabbet_cpp_thread_local(ptr @{each.name}, i64 {size}, i64 {max(alignment)})"
            )
    return calls


def _with_thread_locals(function: str, calls: dict[str, str]) -> str:
    head, body = function.split("\n", 1)
    added: list[str] = []
    for name, call in calls.items():
        body, count = re.subn(rf"@{re.escape(name)}(?![\w.$])", f"%local.{len(added)}", body)
        added += [f"%local.{len(added)} = call ptr @{call}"] if count else []
    if not added:
        return function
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
    label = re.match(r"[\w.]+:.*\n", body)
    start = label[0] if label else ""
    return "\n".join([head, start, *added, body.removeprefix(start)])
