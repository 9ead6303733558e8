"""Turns the pages of a Numba error into a few lines: where, what, and what would work."""

import linecache
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numba
from numba.core import errors, types
from numba.core.unsafe import eh

from rabbet.errors import CompileError

_NUMBA_FOLDER = os.path.dirname(numba.__file__)
_MAX_REASON = 400
_GENERAL_ADVICE = "A body may use what Numba's nopython mode supports: math, NumPy, str, tuples, lists, loops"
_WITHOUT_SCIPY = (
    "SciPy does not compile. Write the formula with math, which has erf, erfc, gamma and lgamma, or call "
    "SciPy in a 'with numba.objmode' block, which is slow"
)
_ONE_KIND_OF_EXCEPT = (
    "a body can neither tell exceptions apart nor look into them",
    "Write 'except Exception:' without 'as', or test for the case beforehand",
)

# A pattern in Numba's text, what to say instead, and the advice.
_REWRITES = [
    (r"<rabbet>(.+)<advice>(.+)</rabbet>", r"\1", r"\2"),
    (
        r"Cannot modify readonly array|setitem\(readonly array",
        "a list argument or a global array is read-only",
        "Change a .copy() of it",
    ),
    (
        r"Unknown attribute '(\w+)' of type Module\(<module '(scipy[\w.]*)'",
        r"there is no compiled form of \2.\1",
        _WITHOUT_SCIPY,
    ),
    (
        r"Untyped global name '(\w+)':.*?<class '(?:numpy\.ufunc|scipy\.[\w.]+)'>",
        r"there is no compiled form of \1",
        _WITHOUT_SCIPY,
    ),
    (
        r"Untyped global name '(\w+)':.*?<class 'function'>",
        r"\1 is a plain Python function",
        "Decorate it with @rb.udf or @numba.njit; if it is a library's, write it out with math or NumPy",
    ),
    (
        r"Untyped global name '(\w+)':.*?<class '([\w.]+)'>",
        r"\1 is a \2, which cannot be a constant",
        "Globals may be numbers, text, dates, tuples, lists, NumPy arrays, compiled functions, and dicts "
        "whose keys are of one type and whose values are too",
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
        r"GET_YIELD_FROM_ITER|opcode \(SEND\)",
        "'yield from' is not supported",
        "Write a loop that yields each item",
    ),
    (
        r"exception_match|Exception matching is limited|Exception object cannot be stored",
        *_ONE_KIND_OF_EXCEPT,
    ),
    (
        r"Illegal IR, del found",
        "'del' of a variable is not supported",
        "Leave it out: a value is freed after its last use",
    ),
    (
        r"Variable '(\w+)' is not defined",
        r"\1 is read before the first line that sets it",
        "Give it a value at the start of the function",
    ),
    (
        r"Unsupported op-code encountered: null",
        "a variable of this nested function may have no value when it is read",
        "Give it a value at the start of that function",
    ),
    (
        r"Unknown attribute '(\w+)' of type (?:datetime|timedelta)64",
        r"a date or a duration has no .\1 in a body",
        "Dates have .year to .microsecond, .weekday(), .isocalendar(), .date() and .replace(), and str() "
        "shows them; durations have .days, .seconds and .total_seconds()",
    ),
    (r"No implementation of function .*?>>> (.*?)\n", r"there is no compiled form of \1", _GENERAL_ADVICE),
    (
        r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'",
        r"there is no compiled form of \2.\1",
        _GENERAL_ADVICE,
    ),
]


def cannot(reason: str, advice: str, location: Any = None) -> Exception:
    """An error for a rule to raise. Numba passes on only its text, from which `compile_error` takes both."""
    error: Exception = errors.TypingError(f"<rabbet>{reason}<advice>{advice}</rabbet>", location)
    return error


def unsupported_call(function: object, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Exception:
    if function is eh.exception_match:
        return cannot(*_ONE_KIND_OF_EXCEPT)
    if function is zip and keywords:
        return cannot("zip() takes no strict= in a body", "Compare the lengths with len() beforehand")
    name = function[-1] if isinstance(function, tuple) else getattr(function, "__name__", function)
    given = [*map(shown, arguments), *(f"{key}={shown(value)}" for key, value in keywords.items())]
    advice = "Pass the arguments by position" if keywords else _GENERAL_ADVICE
    return cannot(f"there is no compiled form of {name}({', '.join(given)})", advice)


def shown(type_: Any) -> str:
    plain = types.unliteral(type_)
    return {types.unicode_type: "str", types.none: "None"}.get(plain, str(plain))


def compile_error(name: str, error: Exception) -> CompileError:
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    if isinstance(error, CompileError):
        return error
    lines = [line.strip() for line in report.splitlines()]
    reason = next((line for line in lines if line and not line.startswith("Failed in")), type(error).__name__)
    advice = _GENERAL_ADVICE
    for pattern, replacement, specific in _REWRITES:
        if match := re.search(pattern.replace(".*?", r"[\s\S]*?"), report):
            reason, advice = match.expand(replacement), match.expand(specific)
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
