"""Turns the pages of a Numba error into a few lines: where, what, and what would work."""

import linecache
import os
import re

import numba

from rabbet.errors import CompileError

_NUMBA_FOLDER = os.path.dirname(numba.__file__)
_MAX_REASON = 400
_GENERAL_ADVICE = "A body may use what Numba's nopython mode supports: math, NumPy, str, tuples, lists, loops"

# A pattern in Numba's text, what to say instead, and the advice.
_REWRITES = [
    (
        r"Cannot modify readonly array|setitem\(readonly array",
        "a list argument or a global array is read-only",
        "Change a .copy() of it",
    ),
    (
        r"Untyped global name '(\w+)':.*?<class 'function'>",
        r"\1 is a plain Python function",
        "Decorate it with @rb.udf or @numba.njit",
    ),
    (
        r"Untyped global name '(\w+)':.*?<class '([\w.]+)'>",
        r"\1 is a \2, which cannot be a constant",
        "Globals may be numbers, text, dates, tuples, lists, NumPy arrays, and compiled functions",
    ),
    (
        r"NameError: name '(\w+)' is not defined",
        r"the name \1 is not defined",
        "Define it before the first call",
    ),
    (
        r"((?:the result|an element of|field '|argument ').*? must be .*)",
        r"\1",
        "Convert it, or change the annotation",
    ),
    (
        r"format spec in f-strings",
        "format specifications in f-strings are not supported",
        "Use round() or str()",
    ),
    (r"No implementation of function .*?>>> (.*?)\n", r"there is no compiled form of \1", _GENERAL_ADVICE),
    (
        r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'",
        r"there is no compiled form of \2.\1",
        _GENERAL_ADVICE,
    ),
]


def compile_error(name: str, error: Exception) -> CompileError:
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    if isinstance(error, CompileError):
        return error
    lines = [line.strip() for line in report.splitlines()]
    reason = next((line for line in lines if line and not line.startswith("Failed in")), type(error).__name__)
    advice = _GENERAL_ADVICE
    for pattern, replacement, specific in _REWRITES:
        if match := re.search(pattern.replace(".*?", r"[\s\S]*?"), report):
            reason, advice = match.expand(replacement), specific
            break
    reason = re.sub(r"Literal\[(\w+)\]\([^)]*\)", r"\1", reason).replace("unicode_type", "str")

    location = getattr(error, "loc", None)
    places = [(getattr(location, "filename", None), getattr(location, "line", None))]
    places += re.findall(r"(?:Raised from|During: .* at) (.+) \((\d+)\)", report) + re.findall(
        r'File "([^"]+)", line (\d+)', report
    )
    own = [
        (file, int(line))
        for file, line in places
        if file and line and not os.path.abspath(file).startswith(_NUMBA_FOLDER)
    ]
    place, source = (f", line {own[0][1]}", linecache.getline(*own[0]).strip()) if own else ("", "")
    shown = f"\n    {source}" if source else ""
    made = CompileError(f"{name}{place}: {reason[:_MAX_REASON].rstrip('.')}.{shown}\n{advice}.")
    made.details = report
    return made
