"""Aggregates with each kind of state, each of which matches one of DuckDB's own."""

import numpy as np

import rabbet as rb


@rb.aggregate(commutative=True)
class total:
    n: int = 0
    sum: int = 0

    def update(self, x: int) -> None:
        self.n += 1
        self.sum += x

    def combine(self, other) -> None:
        self.n += other.n
        self.sum += other.sum

    def finalize(self) -> int | None:
        return self.sum if self.n else None


@rb.aggregate
def middle(x: list[float]) -> float | None:
    if not x:
        return None
    result = np.median(x)
    x[:] = -1.0  # must not reach any other window
    return result


@rb.aggregate
class highest:
    best: str | None = None

    def update(self, text: str) -> None:
        if self.best is None or text > self.best:
            self.best = text

    def combine(self, other) -> None:
        self.update(other.best)

    def finalize(self) -> str | None:
        return self.best


@rb.aggregate
class kept:
    items: list[int | None]

    def update(self, x: int | None) -> None:
        self.items.append(x)

    def combine(self, other) -> None:
        self.items += other.items
        other.items.clear()  # nor must this

    def finalize(self) -> list[int | None] | None:
        result = self.items.copy()
        self.items.reverse()  # nor this
        return result if result else None


@rb.aggregate
def joined(texts: list[str]) -> str | None:
    return ",".join(texts) if texts else None


# The aggregate, the built-in, and the column that both take.
PAIRS = [
    (total, "sum", "x"),
    (middle, "median", "x"),
    (highest, "max", "s"),
    (kept, "list", "x"),
    (joined, "string_agg", "s"),
]
