"""The examples: `make demo` on Chile's airports alone, and a few portfolios."""

import datetime
import re
import runpy
from pathlib import Path

import pytest

DEMO = Path(__file__).parents[1] / "examples" / "remote_airports.py"
CHILE = "country = 'CL'"


@pytest.fixture(scope="module")
def main():
    return runpy.run_path(str(DEMO))["main"]


def test_easter_island_is_the_most_remote(main, capsys):
    main(CHILE)
    output = capsys.readouterr().out
    assert re.match(r"haversine\(.*\) -> .*: vectorized", output)
    ranking = [(code, int(km.replace(",", ""))) for km, code in re.findall(r"([\d,]+) km  (\w{3})", output)]
    assert len(ranking) == 10
    assert ranking == sorted(ranking, key=lambda airport: -airport[1])
    # The mainland is 3,500 km away. The Juan Fernández Islands, 3,000 km away, may yet enter the data.
    code, km = ranking[0]
    assert code == "IPC"
    assert 2800 < km < 3600
    assert re.search(r"^rabbet +[\d.]+ s.*\nplain SQL +[\d.]+ s$", output, re.MULTILINE)


def test_a_mismatch_with_sql_fails_the_demo(main, monkeypatch):
    in_miles = main.__globals__["SAME_IN_SQL"].replace("12742", "7918")
    monkeypatch.setitem(main.__globals__, "SAME_IN_SQL", in_miles)
    with pytest.raises(SystemExit, match=r"Mismatch at \w{3}: rabbet gives [\d.]+ km, plain SQL [\d.]+ km"):
        main(CHILE)


def test_rates_of_return_agree_with_bisection(capsys):
    example = runpy.run_path(str(DEMO.with_name("portfolio_returns.py")))
    example["main"](30)
    assert capsys.readouterr().out.startswith("The rates of 30 portfolios agree")
    days = [datetime.date(2021, 1, 1), datetime.date(2023, 1, 1)]
    assert example["irr"](days, [-100, 121]) == pytest.approx(0.1)
    assert example["irr"](days, [100, 121]) is None
