"""Timing contenders side by side, and checking that they agree."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

REPEATS = 5


@dataclass(frozen=True)
class Contender:
    run: Callable[[], Any]
    rows: int
    # False for a contender that does other work, whose result therefore differs.
    checked: bool = True


def scaled(count: int, scale: float) -> int:
    return max(1, round(count * scale))


def race(
    contenders: Mapping[str, Contender],
    tolerance: float = 1e-9,
    clock: Callable[[], int] = time.thread_time_ns,
) -> dict[str, float]:
    """Each contender's best time, in nanoseconds a row.

    The default clock leaves out the time that other processes take. It suits only work that the calling
    thread does alone and without waiting.

    The warm-up run gives the answers, which must agree among contenders that saw the same rows. The timed
    runs take turns, so a slow spell on the machine hits all contenders alike.
    """
    answers: dict[int, dict[str, Any]] = {}
    for name, contender in contenders.items():
        answer = contender.run()
        if contender.checked:
            answers.setdefault(contender.rows, {})[name] = answer
    for group in answers.values():
        check_agreement(group, tolerance)

    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(REPEATS):
        for name, contender in contenders.items():
            start = clock()
            contender.run()
            best[name] = min(best[name], (clock() - start) / contender.rows)
    return best


def check_agreement(answers: Mapping[str, Any], tolerance: float = 1e-9) -> None:
    """Raise unless every answer is the first: floats within the tolerance, all else and NULLs exactly."""
    (first, expected), *others = ((name, np.ma.asarray(answer)) for name, answer in answers.items())
    for name, actual in others:
        message = f"{name} and {first} give different answers"
        np.testing.assert_array_equal(np.ma.getmaskarray(actual), np.ma.getmaskarray(expected), message)
        values = actual.compressed(), expected.compressed()
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(*values, tolerance, tolerance, equal_nan=False, err_msg=message)
        else:
            np.testing.assert_array_equal(*values, message)
