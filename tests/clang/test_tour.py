"""examples/tour.ipynb, cell by cell in this process."""

import ast
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

TOUR = Path(__file__).parents[2] / "examples" / "tour.ipynb"


@pytest.fixture(scope="module")
def tour():
    """The notebook's names, and in `shown` the value that each cell ends with."""
    pytest.importorskip("matplotlib").use("agg")
    names = {"__name__": "tour", "shown": []}
    for cell in json.loads(TOUR.read_text())["cells"]:
        if cell["cell_type"] != "code":
            continue
        code = ast.parse("".join(cell["source"]))
        last = code.body.pop().value if isinstance(code.body[-1], ast.Expr) else ast.Constant(None)
        exec(compile(code, TOUR.name, "exec"), names)
        names["shown"].append(eval(ast.unparse(last), names))
    yield names
    names["plt"].close(names["figure"])
    names["con"].close()
    names["engine"].close()


def test_the_plan_agrees_with_numpy(tour):
    motion = ((tour["counts"] - 2048) / 400).filled(np.nan)
    vibration = motion[3:] - np.nanmean(np.lib.stride_tricks.sliding_window_view(motion, 4), axis=1)
    np.testing.assert_allclose(tour["engine"].to_numpy("vibration")[:, 0], vibration, atol=1e-12)
    np.testing.assert_allclose(tour["windows"][1][:, 0], vibration[128:384], atol=1e-6)
    level = tour["engine"].to_numpy("level")[:, 0]
    assert level[-1] == pytest.approx(10 * np.log10(np.nanmean(vibration[-199:-99] ** 2)) + 60)


def test_the_summary_finds_the_knocks(tour):
    start, _, level, crest = np.array(tour["summary"].fetchall()).T
    assert start.tolist() == [0, 4, 8, 12, 16]
    assert crest[:3].max() < 5 < crest[3:].min() and level[-1] > level[0] + 10


def test_what_it_shows(tour):
    pictures = [each._repr_svg_() for each in tour["shown"] if hasattr(each, "_repr_svg_")]
    assert "function to_g" in "".join(ElementTree.fromstring(*pictures).itertext())
    assert [len(panel.lines[0].get_xdata()) for panel in tour["figure"].axes] == [20_000, 19_997, 198]


def test_its_last_step(tour):
    pytest.importorskip("torch")
    assert (tour["batch"].shape, tour["loudest_hz"]) == ((155, 256, 1), pytest.approx(350, abs=20))
