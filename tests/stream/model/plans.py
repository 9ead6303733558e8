"""Random plans: their text, their source files and their model."""

import math
import struct
from fractions import Fraction
from pathlib import Path
from random import Random

from . import expressions, scalars, streams
from .expressions import REDUCERS, Expression, Expressions
from .scalars import Type

INTERVALS = [Fraction(text) for text in ["1", "1", "1", "1/2", "2", "1/3", "2/3", "3/4", "5/7", "3"]]
RATIOS = [Fraction(text) for text in ["2", "2", "3", "3/2", "4/3", "7/5"]]
FORMATS = {"BYTE": "B", "INTEGER": "i", "UINT": "I", "FLOAT": "f", "DOUBLE": "d"}
EXTREMES = {
    "BYTE": [0, 255],
    "INTEGER": [0, -1, 46341, 2**30, -(2**30), 2**31 - 1, -(2**31)],
    "UINT": [0, 2**31 - 1, 2**31, 2**32 - 1],
    "FLOAT": [0.0, -0.0, 2.5, 2.0**24, 2.0**100],
    "DOUBLE": [0.0, -0.0, -0.5, 1e-9, 2.0**31, 1e300],
}
WORDS = ["oak", "red fir", "", "12", "-7.5e1x", "y"]


def same(left, right):
    """Of rows. NaN equals NaN, and the types of the values count."""
    return [[repr(value) for value in row] for row in left] == [
        [repr(value) for value in row] for row in right
    ]


class RandomPlan:
    """Writes its source files into the working directory. A `portable` plan has only what RetractorDB has."""

    def __init__(self, seed, portable=False):
        self.random = Random(seed)
        self.portable = portable
        self.until_eof = self.random.random() < 0.5
        self.lines = ["DEFAULT VOLATILE"] if self.random.random() < 0.6 else []
        self.named, self.rules, self.variables, self.parameters = [], [], {}, []
        self.shifts = set()
        for _ in range(self.random.choice([0, 0, 1, 2, 3])):
            self.add_parameter()
        for _ in range(self.random.randint(1, 3)):
            self.add_random_source()
        for _ in range(self.random.randint(1, 4)):
            self.random.choices([self.add_random_select, self.add_filter], [6, 1])[0]()
        self.text = "\n".join(self.lines)

    def model(self):
        return streams.Run(self.named, self.rules, self.variables, self.until_eof)

    def add_parameter(self):
        name = f"p{len(self.parameters)}"
        type, text = self.random.choice(
            [
                ("INTEGER", "3"),
                ("INTEGER", "-2"),
                ("UINT", "5"),
                ("RATIONAL", "2/3"),
                ("FLOAT", "0.25"),
                ("DOUBLE", "0.1"),
            ]
        )
        value = scalars.convert(Fraction(text), type)
        word = self.random.choice(["LET", "VAR", "VAR"])
        self.lines.append(f"{word} {name} : {type} = {text}")
        if word == "VAR":
            self.variables[name] = value
        self.parameters.append(Expression(f"?{name}", Type(type), lambda _: self.variables.get(name, value)))

    def value(self, type, extremes, is_text):
        if type.name == "STRING":
            return self.random.choice(WORDS)[: type.width]
        if self.random.random() < extremes:
            special = [math.nan, math.inf] if type.name in scalars.FLOATS and not is_text else []
            return self.random.choice(EXTREMES[type.name] + ([] if self.portable else special))
        number = self.random.uniform(0 if type.name in ("BYTE", "UINT") else -40, 40)
        return scalars.convert(number, type.name)

    def add_random_source(self):
        names = self.random.choices(
            [*FORMATS, "STRING"], [1, 8, 1, 2, 3, 1], k=self.random.choice([1, 1, 2, 3])
        )
        fields = [
            (Type(name, self.random.randint(1, 8)), 1)
            if name == "STRING"
            else (Type(name), self.random.choice([1, 1, 1, 2]))
            for name in names
        ]
        options = ["", "ONESHOT"] + ([] if self.portable else ["HOLD", "REPEAT"])
        option = self.random.choices(options, [10, 1, 1, 1][: len(options)])[0]
        self.add_source(
            fields, self.random.choice(INTERVALS), self.random.choice([0, 7] + [40, 90] * 12), option
        )

    def add_source(self, fields, interval, length, option):
        """A field is a type and a number of elements."""
        name = f"s{len(self.named)}"
        is_text = self.random.random() < 0.6 or length == 0
        nulls = self.random.choice([0, 0, 0.1, 0.7]) if is_text else 0
        extremes = self.random.choice([0, 0, 0.05, 0.5])
        types = [type for type, count in fields for _ in range(count)]
        data = [[] for _ in range(length)]
        for record in data:
            for type, count in fields:
                # RetractorDB loses the flag of a NULL array in an interleaving.
                is_null = self.random.random() < nulls and not (self.portable and count > 1)
                record += [None if is_null else self.value(type, extremes, is_text) for _ in range(count)]
        (write_text if is_text else write_binary)(Path(name), types, data)
        declared = ", ".join(
            f"f{i} {type.name}" + (f"[{type.width or count}]" if type.width or count > 1 else "")
            for i, (type, count) in enumerate(fields)
        )
        kind = "TEXTFILE" if is_text else "BINFILE"
        self.lines.append(f"DECLARE {declared} STREAM {name}, {interval} {kind} '{name}' {option}")
        wraps = option == "REPEAT" or not (self.until_eof or option == "ONESHOT")
        self.named.append(
            streams.Source(name, interval, types, data=data, wraps=wraps, is_held=option == "HOLD")
        )
        return self.named[-1]

    def shifted(self, stream, k):
        # No two operators share a shift, so that each interleaving of two is rewritten.
        if (stream.text, k) in self.shifts:
            return stream
        self.shifts.add((stream.text, k))
        return streams.shift(stream, k)

    def interleaved(self, a, b):
        if len(a.types) != len(b.types):
            b = streams.window(b, len(b.types), len(a.types))
        if self.random.random() < 0.25:
            ratio = a.interval / b.interval
            a, b = self.shifted(a, ratio.denominator), self.shifted(b, ratio.numerator)
        return streams.interleave(a, b)

    def from_clause(self, depth):
        if depth == 0:
            return self.random.choice(self.named)
        a = self.from_clause(self.random.randrange(depth))
        kind = self.random.choice("++##&%>>-@@@RR")
        if kind in "+#":
            b = self.from_clause(self.random.randrange(depth))
            stream = streams.join(a, b) if kind == "+" else self.interleaved(a, b)
        elif kind in "&%-":
            operator = {"&": streams.first_part, "%": streams.second_part, "-": streams.resample}[kind]
            stream = operator(a, a.interval * self.random.choice(RATIOS))
        elif kind == ">":
            stream = self.shifted(a, self.random.randint(0, 4))
        else:
            stream = self.reduced(a) if kind == "R" else self.window(a)
        is_tame = len(stream.types) <= 24 and max(stream.interval.as_integer_ratio()) < 100
        return stream if is_tame else a

    def window(self, stream):
        length = self.random.choice([1, 2, 3, 5, 12]) * self.random.choice([1, -1])
        return streams.window(stream, self.random.choice([1, 1, 1, 2, 3, 9]), length)

    def reduced(self, stream):
        if any(type.name == "STRING" for type in stream.types):
            return stream
        if self.random.random() < 0.6:
            stream = self.window(stream)
        return streams.reduce(self.random.choice(REDUCERS), stream)

    def add_random_select(self):
        source = self.from_clause(self.random.choice([0, 1, 1, 2, 3]))
        name = f"s{len(self.named)}"
        elements = [expressions.element(f"{name}[{i}]", type, i) for i, type in enumerate(source.types)]
        maker = Expressions(self.random, elements, self.parameters, windows=source in self.named)
        items = [maker.any() for _ in range(self.random.choice([0, 0, 1, 1, 2, 3]))]
        self.add_rules(self.add_select(source, items, ", ".join(item.text for item in items) or "*"))

    def add_filter(self):
        signal = self.random.choice(self.named)
        if any(type.name == "STRING" for type in signal.types):
            return
        count = self.random.choice([2, 3, 7])
        samples = streams.window(signal, self.random.choice([1, 1, 2]), self.random.choice([count, -count]))
        taps = self.add_source(
            [(Type(self.random.choice(["INTEGER", "INTEGER", "FLOAT", "DOUBLE"])), count)],
            samples.interval * self.random.choice([1, 3, 32]),
            self.random.choice([1, 1, 50]),
            "" if self.portable else "REPEAT",
        )
        both = streams.join(samples, taps)
        elements = [expressions.element("", type, i) for i, type in enumerate(both.types)]
        items = [expressions.binary("*", elements[i], elements[count + i]) for i in range(count)]
        products = self.add_select(both, items, f"{signal.text}[_]*{taps.text}[_]")
        self.add_select(streams.reduce("SUMC", products), [], "*")

    def add_select(self, source, items, listed):
        name = f"s{len(self.named)}"
        storage = self.random.choice(["", "", "VOLATILE", "PERSISTENT", "RETENTION 40 VOLATILE"])
        self.lines.append(f"SELECT {listed} STREAM {name} FROM {source.text} {storage}")
        lookback = max((item.lookback for item in items), default=0)
        self.named.append(streams.select(name, source, items, lookback))
        return self.named[-1]

    def add_rules(self, stream):
        elements = [
            expressions.element(f"{stream.text}[{i}]", type, i) for i, type in enumerate(stream.types)
        ]
        maker = Expressions(self.random, elements, self.parameters)
        for parameter in self.parameters:
            name = parameter.text[1:]
            value = next((e for e in (maker.any() for _ in range(6)) if e.type == parameter.type), None)
            if name in self.variables and value:
                condition = maker.condition()
                self.rules.append((stream, condition, name, value))
                self.lines.append(
                    f"RULE {name} ON {stream.text} WHEN {condition.text} DO SET ?{name} = ({value.text})"
                )


def write_text(path, types, data):
    def token(value):
        return "NULL" if value is None else f'"{value}"' if isinstance(value, str) else repr(value)

    path.write_text("".join(" ".join(token(value) for value in record) + "\n" for record in data))


def write_binary(path, types, data):
    layout = struct.Struct("<" + "".join(FORMATS.get(type.name, f"{type.width}s") for type in types))
    records = ([value.encode() if isinstance(value, str) else value for value in record] for record in data)
    path.write_bytes(b"".join(layout.pack(*record) for record in records))
