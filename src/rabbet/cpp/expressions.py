"""The C++ behind each thing that Python can do: a call, an attribute, an operator, a subscript."""

import operator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Expression:
    """The first of the `patterns` that is valid C++. In them:

    `$0` and `$1` are arguments. `$own` is argument 0 as an object, and `$self` is that or, for a smart
    pointer, its pointee. `$rest` is the other arguments, and `$items` those of argument 1, if it is a tuple.
    """

    shown: str  # with the same placeholders, for errors
    patterns: tuple[str, ...]
    declarations: tuple[str, ...] = ()
    has_operands: bool = False  # an object is not offered as a pointer, and nothing in braces
    address: str | None = None  # of the function, if it is a call
    writer: str = "Result"  # see cpp/clang/prelude/results.hpp
    named_parameters: int | None = None  # before `...`, as printf has it
    may_change_self: bool = False

    @property
    def has_self(self) -> bool:
        return "$self" in self.patterns[0] or "$own" in self.patterns[0]


def _of_self(shown: str, *patterns: str) -> Expression:
    return Expression(shown, patterns, has_operands=True)


def binary(symbol: str) -> Expression:
    plain = f"$0 {symbol} $1"
    return Expression(plain, (f"rabbet_::evaluated({plain})", plain), has_operands=True)


def unary(symbol: str) -> Expression:
    return Expression(f"{symbol}$0", (f"rabbet_::evaluated({symbol}$0)", f"{symbol}$0"), has_operands=True)


def in_place(symbol: str) -> Expression:
    return _of_self(f"$self {symbol}= $1", f"void($self {symbol}= $1)")


def assignment(shown: str, target: str, value: str, declarations: tuple[str, ...] = ()) -> Expression:
    patterns = (
        f"void(rabbet_::assignable({target}) = {value})",
        f"void({target} = rabbet_::BitField{{{target}, {target} = {value}, {value}}}.kept())",
        f"void({target} = {value})",
    )
    return Expression(f"{shown} = {value}", patterns, declarations, may_change_self="$" in target)


# By the name in Python's `operator` module.
ARITHMETIC = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "mod": "%",
    "lshift": "<<",
    "rshift": ">>",
    "and": "&",
    "or": "|",
    "xor": "^",
}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
UNARY = {"neg": "-", "pos": "+", "invert": "~"}


def python_operator(name: str) -> Any:
    return getattr(operator, f"__{name}__")


_SUBSCRIPTS = (
    "$self[rabbet_::position($self, $1)]",
    "$self($items)",
    "rabbet_::pointer_to($self)[$1]",
    "$self[$1]",
)
GET_ITEM = _of_self("$self[$1]", *_SUBSCRIPTS)
SET_ITEM = _of_self("$self[$1] = $2", *(f"void(rabbet_::assignable({each}) = $2)" for each in _SUBSCRIPTS))
CALL = Expression("$self($rest)", ("$self($rest)",))
LENGTH = _of_self("len($self)", "static_cast<long>(std::size($self))")
CONTAINS = _of_self("$1 in $self", "bool($self.contains($1))", "rabbet_::contains($self, $1)")
TRUTH = Expression("bool($0)", ("rabbet_::truth($0)",), has_operands=True)
FALSEHOOD = Expression("not $0", ("!rabbet_::truth($0)",), has_operands=True)
CONVERSIONS = {
    float: _of_self("float($self)", "static_cast<double>($self)"),
    int: _of_self("int($self)", "static_cast<long>($self)"),
}
SHOWN = _of_self("str($self)", "rabbet_::shown($self)")
HASH = _of_self("hash($self)", "rabbet_::hash($self)")
COPY = Expression("copy($self)", ("rabbet_::copy($self)",), writer="Constructed")
TO_ARRAY = _of_self("np.array($self)", "rabbet_::to_array($self)")
CURSOR = _of_self("iter($self)", "rabbet_::cursor($self)")
ADVANCE = _of_self("next($self)", "$self.advance()")
ITEM = _of_self("next($self)", "$self.item()")
