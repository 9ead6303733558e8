"""Random scalar expressions, each with its text, its type and a function that evaluates it."""

from collections.abc import Callable
from typing import NamedTuple

from . import scalars
from .scalars import Type

INTEGER = Type("INTEGER")
REDUCERS = ["MIN", "MAX", "AVG", "SUMC"]


class Expression(NamedTuple):
    text: str
    type: Type
    evaluate: Callable  # takes records, newest first
    lookback: int = 0


def element(text, type, place):
    return Expression(text, type, lambda records: records[0][place])


def constant(text, type, value):
    return Expression(text, type, lambda records: value)


def binary(symbol, left, right):
    type = scalars.highest(left.type, right.type, INTEGER)
    if type.name == "STRING":
        symbol, type = "+", Type("STRING", left.type.width + right.type.width)
    return Expression(
        f"({left.text}{symbol}{right.text})",
        type,
        lambda records: scalars.arithmetic(
            symbol, type.name, left.evaluate(records), right.evaluate(records)
        ),
        max(left.lookback, right.lookback),
    )


def unary(text, type, operand, function):
    return Expression(text, type, lambda records: function(operand.evaluate(records)), operand.lookback)


def call(function, operand):
    if function in scalars.CONVERSIONS:
        type = Type(scalars.CONVERSIONS[function], 32 if function == "to_string" else 0)
    elif function in ("isnull", "IsZero", "IsNonZero", "Length"):
        type = INTEGER
    else:
        type = Type("DOUBLE") if function in ("sin", "cos", "exp") else operand.type
    return unary(f"{function}({operand.text})", type, operand, lambda x: scalars.call(function, type.name, x))


def record_window(reducer, operand, width):
    type = scalars.reduced_type(operand.type)

    def evaluate(records):
        return scalars.reduce(reducer, type.name, [operand.evaluate([record]) for record in records[:width]])

    return Expression(f"{reducer}({operand.text}:{width})", type, evaluate, width - 1)


def logic(word, left, right):
    def evaluate(records):
        values = [side.evaluate(records) for side in (left, right)]
        truths = [None if value is None else bool(value) for value in values]
        decisive = word == "OR"
        return decisive if decisive in truths else None if None in truths else not decisive

    return Expression(f"{left.text} {word} {right.text}", INTEGER, evaluate)


class Expressions:
    """Makes expressions of `elements`, literals and `others`."""

    def __init__(self, random, elements, others=(), windows=False):
        self.random, self.elements, self.others, self.windows = random, elements, list(others), windows

    def literal(self):
        kind = self.random.choices(["INTEGER", "FLOAT", "STRING"], [10, 3, 0.5])[0]
        if kind == "STRING":
            text = self.random.choice(["x", "12", "-3.5kg"])
            return constant(f"'{text}'", Type(kind, len(text)), text)
        if kind == "FLOAT":
            text = self.random.choice(["0.1", "2.", ".5", "-1.25", "1000000.0"])
            return constant(text, Type(kind), scalars.single(float(text)))
        number = self.random.choice([0, 1, 1, 2, 2, 3, 7, 100, -1, -4, 65536, 2**31 - 1, -(2**31)])
        return constant(str(number), INTEGER, number)

    def operand(self):
        chance = self.random.random()
        if chance < 0.2 and self.others:
            return self.random.choice(self.others)
        return self.literal() if chance < 0.35 else self.random.choice(self.elements)

    def function_of(self, operand):
        names = [*scalars.CONVERSIONS, "to_integer", "isnull", "null2zero"]
        if operand.type.name == "STRING":
            return call(self.random.choice([*names, "Length"]), operand)
        names += [*scalars.ROUNDINGS, "Abs", "IsZero", "IsNonZero", "-", "-"]
        if operand.type.name != "RATIONAL":
            names += [*scalars.IRRATIONALS, "sin", "cos", "exp"]
        name = self.random.choice(names)
        if name == "-":
            type = operand.type
            return unary(f"(-({operand.text}))", type, operand, lambda x: scalars.negate(type.name, x))
        if name == "to_string" and self.random.random() < 0.7:
            width = self.random.randint(1, 12)
            return call(name, operand)._replace(
                text=f"{name}({operand.text}:{width})", type=Type("STRING", width)
            )
        return call(name, operand)

    def window(self):
        plain = Expressions(self.random, self.elements)
        operand = self.random.choice(self.elements)
        if operand.type.name == "STRING":
            return operand
        if self.random.random() < 0.4:
            operand = binary(self.random.choice("+*/"), operand, plain.operand())
        if operand.type.name == "STRING":
            operand = call("Length", operand)
        return record_window(self.random.choice(REDUCERS), operand, self.random.choice([1, 2, 3, 5, 18]))

    def any(self, depth=2):
        chance = self.random.random()
        if self.windows and chance > 0.8:
            return self.window()
        if depth == 0 or chance < 0.15:
            return self.operand()
        if chance < 0.4:
            return self.function_of(self.any(depth - 1))
        return binary(self.random.choice("++--**//^"), self.any(depth - 1), self.any(depth - 1))

    def comparison(self):
        left, right = self.any(1), self.any(1)
        if self.random.random() < 0.2:
            return left
        symbol = self.random.choice(list(scalars.COMPARISONS))
        type = scalars.highest(left.type, right.type).name
        return Expression(
            f"{left.text} {symbol} {right.text}",
            INTEGER,
            lambda records: scalars.compare(symbol, type, left.evaluate(records), right.evaluate(records)),
        )

    def condition(self):
        result = self.comparison()
        if self.random.random() < 0.2:
            result = unary(f"NOT {result.text}", INTEGER, result, lambda x: None if x is None else not x)
        for word in ("AND", "OR"):
            if self.random.random() < 0.3:
                result = logic(word, result, self.comparison())
        return result
