"""Random plans give the model's records, however a run is split."""

import os
from random import Random

import pytest
from model.plans import RandomPlan, same

PLANS = int(os.environ.get("RABBET_RANDOM_PLANS", "400"))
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
