"""The places where rabbet reads or edits LLVM IR as text, because llvmlite offers no other way."""

import re
from typing import Any

import llvmlite.binding as llvm

from rabbet.functions.machine import target

_FAST_MATH = re.compile(
    r"^(  \S+ = (?:tail )?(?:fadd|fsub|fmul|fdiv|frem|fneg|fcmp|call|select|phi))"
    r"(?: (?:fast|reassoc|nnan|ninf|nsz|arcp|contract|afn))+ ",
    re.MULTILINE,
)


def parse(text: str) -> Any:
    module = llvm.parse_assembly(text)
    module.triple = target.identity()[0]
    module.data_layout = str(target.machine().target_data)
    return module


def without_fast_math(module: Any) -> Any:
    """Fast math would let vector and scalar code round differently."""
    text, count = _FAST_MATH.subn(r"\1 ", str(module))
    return parse(text) if count else module


def without_calls(module: Any, name: str) -> Any:
    """Drops a declared function that returns nothing, and every call to it."""
    if all(function.name != name for function in module.functions):
        return module
    return parse(re.sub(rf"^.* void @{re.escape(name)}\(.*$", "", str(module), flags=re.MULTILINE))


def constant_bytes(variable: Any) -> bytes:
    """The content of a global array of i8."""
    match = re.search(r' c"([^"]*)"', str(variable))
    text = match[1] if match else ""
    return re.sub(
        rb"\\(\\|[0-9A-F]{2})", lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), text.encode()
    )


def has_no_effects(function: Any) -> bool:
    """Whether LLVM has found that it writes only through its arguments."""
    attributes = b" ".join(function.attributes).decode()
    match = re.search(r"memory\(([^),]*)", attributes)
    return match is not None and match[1] not in ("write", "readwrite")


def has_scalar_operations(module: Any) -> bool:
    """Whether it has instructions that SIMD units lack: integer division, remainders, 128-bit integers."""
    return re.search(r"^  \S+ = (?:[su]div|[suf]rem|.*\bi128\b)", str(module), re.MULTILINE) is not None


def vector_width(function: Any) -> int:
    """The lanes of the function's vectorized loop, which may have become straight code; 0 without one."""
    return max(map(int, re.findall(r"<(\d+) x ", str(function))), default=0)
