import re
import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "online_scoring.py"


def test_every_way_gives_the_same_scores(capsys):
    """The example exits if they differ."""
    runpy.run_path(str(EXAMPLE))["main"](customers=500, events=20_000)
    lines = re.findall(r"^(\w+) +1 +[\d,]+((?: +[\d.]+){3})$", capsys.readouterr().out, re.MULTILINE)
    assert [name for name, _ in lines] == ["live", "batches", "index"]
    for _, percentiles in lines:
        median, rare, rarest = map(float, percentiles.split())
        assert 0 < median <= rare <= rarest
