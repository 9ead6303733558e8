"""Random plans give the model's records, however a run is split."""

import os
import re
import warnings
from random import Random

import pytest
from model.plans import RandomPlan, same

import rabbet.stream as rdb

PLANS = int(os.environ.get("RABBET_RANDOM_PLANS", "300"))
GROUPS = 10


def check_plan(engine, seed):
    plan = RandomPlan(seed)
    model = plan.model()
    engine.compile(plan.text, until_eof=plan.until_eof)
    random = Random(seed)
    for slots in random.choices([1, 1, 1, 2, 3, 7, 30, 110], k=random.randint(1, 9)):
        before = model.slots_done
        model.run(slots)
        done = engine.run(slots) if slots > 1 else int(engine.step() is not None)
        progress = (done, engine.slots_done, engine.time, engine.end_of_input)
        assert progress == (model.slots_done - before, model.slots_done, model.time, model.end_of_input)
        for stream in plan.named:
            assert engine.record_count(stream.text) == len(stream.records), stream.text
            expected = stream.records[engine.retained_from(stream.text) :]
            rows = [list(row) for row in engine.rows(stream.text)]
            assert len(rows) >= min(len(stream.records), 1)
            assert same(rows, expected), (stream.text, rows, expected)


@pytest.mark.parametrize("group", range(GROUPS))
def test_random_plans(engine, group):
    for seed in range(group, PLANS, GROUPS):
        try:
            check_plan(engine, seed)
        except Exception as error:
            error.add_note(f"seed {seed}:\n{RandomPlan(seed).text}")
            raise


def latest_records(engine, plan, pieces):
    """Each stream's count and latest records, after a run of many blocks."""
    engine.compile(plan.text, until_eof=False)
    for slots in pieces:
        assert engine.run(slots) == slots
    found = [engine.time]
    for stream in plan.named:
        count = engine.record_count(stream.text)
        rows = engine.rows(stream.text, first=max(engine.retained_from(stream.text), count - 300))
        found.append((count, repr([list(row) for row in rows])))
    return found


def test_long_runs_split_anywhere(engine):
    for seed in range(PLANS // 10):
        plan = RandomPlan(seed)
        pieces = Random(seed).choices([1, 5, 130, 1025, 17_000], k=8)
        assert latest_records(engine, plan, pieces) == latest_records(engine, plan, [sum(pieces)]), seed


def damaged(text, random):
    """With one token left out, repeated or replaced by another."""
    tokens = re.findall(r"[\w?$]+|'.*?'|\s+|.", text)
    place = random.choice([i for i, token in enumerate(tokens) if not token.isspace()])
    others = [
        random.choice(tokens),
        random.choice(["0", "$", "_", "65536", "2147483647", ".5", "'x'", "(", "[", "-", "#", "\\"]),
    ]
    tokens[place] = random.choice(["", f"{tokens[place]} {tokens[place]}", *others])
    return "".join(tokens)


def test_damaged_plans_run_or_are_refused(engine):
    refusals = 0
    for seed in range(PLANS // 10):
        plan, random = RandomPlan(seed), Random(seed)
        for _ in range(20):
            try:
                with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                    engine.compile(damaged(plan.text, random))
                engine.run(50)
            except rdb.PlanError, rdb.DataError, rdb.IOError:
                refusals += 1
    assert PLANS < refusals < 2 * PLANS
