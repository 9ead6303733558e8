"""Runs random plans in rabbet and in RetractorDB, and reports where their results differ: `make compare`."""

import argparse
import contextlib
import logging
import multiprocessing
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import retractordb
from model import scalars
from model.plans import RandomPlan

import rabbet.stream

SLOTS = 150


def comparable(value):
    """Leaves out the signs of zero and of NaN, which RetractorDB does not keep to one rule."""
    if isinstance(value, float):
        return repr(value + 0.0)
    return repr(value)


def results(package, text, until_eof, names):
    with package.Engine() as engine:
        engine.compile(text, until_eof=until_eof)
        found = {"slots": engine.run(SLOTS), "time": engine.time, "end": engine.end_of_input}
        for name in names:
            first = engine.retained_from(name)
            found[f"count of {name}"] = engine.record_count(name)
            found[f"types of {name}"] = [
                (field.type.name, field.array_count) for field in engine.schema(name) if field.length > 0
            ]
            for index, row in enumerate(engine.rows(name), first):
                found[f"{name}[{index}]"] = [comparable(value) for value in row]
        return found


def peer_results(*arguments):
    """Runs in a process of its own, since an error may abort RetractorDB or disable it."""
    logging.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    try:
        return results(retractordb, *arguments)
    except retractordb.RetractorDBError as error:
        return type(error).__name__


def compare(seed):
    """Returns the verdict."""
    plan = RandomPlan(seed, portable=True)
    arguments = (plan.text, plan.until_eof, [stream.text for stream in plan.named])
    ours = results(rabbet.stream, *arguments)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            theirs = pool.submit(peer_results, *arguments).result()
        except BrokenProcessPool:
            return "RetractorDB aborted"
    if isinstance(theirs, str):
        return f"RetractorDB raised {theirs}"
    # Each keeps its own number of records in memory.
    differing = [key for key in ours if key in theirs and ours[key] != theirs[key]]
    if not differing:
        return "equal"
    scalars.disputed.clear()
    plan.model().run(SLOTS)
    if scalars.disputed:
        return f"different, in a plan with {min(scalars.disputed)}"
    key = differing[0]
    print(f"seed {seed}, {key}: rabbet has {ours[key]}, RetractorDB {theirs[key]}\n{plan.text}\n")
    return "different"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plans", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        tempfile.tempdir = os.environ["TMPDIR"] = directory
        verdicts = Counter(compare(options.first_seed + i) for i in range(options.plans))
    for verdict, count in verdicts.most_common():
        print(f"{count:6} {verdict}")
    return int("different" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
