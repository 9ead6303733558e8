"""`explain`, and what a notebook shows of engines, descriptors, records and functions."""

import itertools
import os
import random
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import pytest

import rabbet as rb
import rabbet.stream as rdb
from rabbet.stream.diagram import MAX_BOXES

SVG = "{http://www.w3.org/2000/svg}"
SOURCES = "DECLARE a INTEGER STREAM A, 1 TEXTFILE 'a'\nDECLARE b INTEGER STREAM B, 2 TEXTFILE 'b'\n"
MARKUP = '<img src="x">&{0}$1$\x1b'


def texts_of(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(SVG + "text")]


def boxes_of(svg):
    rectangles = ElementTree.fromstring(svg).findall(f"{SVG}g/{SVG}g/{SVG}rect")
    return [[float(each.get(key)) for key in ("x", "y", "width", "height")] for each in rectangles]


def shown(thing):
    """The title, and the cells of each row."""
    root = ElementTree.fromstring(thing._repr_html_())
    return "".join(root[0].itertext()), [
        ["".join(cell.itertext()) for cell in row] for row in root.iter("tr")
    ]


def test_the_table(engine, doubling):
    with pytest.raises(rdb.ConfigError, match="there is no plan"):
        engine.explain()
    with pytest.raises(TypeError, match="rql must be the text of a plan, not "):
        engine.explain(Path("plan.rql"))
    engine.compile(doubling + "\nSELECT * STREAM top FROM MAX(out@(1,30)) RETENTION 9 2")
    explanation = engine.explain()
    assert repr(explanation) == str(explanation)
    assert [[cell.strip() for cell in line.split("  ") if cell] for line in explanation.splitlines()[:3]] == [
        ["stream", "from", "interval", "origin", "delay", "kernels", "kept", "fields"],
        ["src", "TEXTFILE 'x.txt'", "1/2 s", "0", "0 s", "source", "x INTEGER"],
        ["out", "src", "1/2 s", "0", "0 s", "elementwise", "disk", "out_0 INTEGER"],
    ]
    assert explanation.endswith("sliding extreme of 30, elementwise  disk, 2 segments of 9  max RATIONAL")
    assert [stream.name for stream in explanation.streams] == engine.streams()


@pytest.mark.parametrize(
    ("from_", "interval", "origin", "delay"),
    [
        ("A+B", 1, 0, 1),
        ("A#B", Fraction(2, 3), 0, Fraction(4, 3)),
        ("(A#B)&2", 1, 0, 2),
        ("(A#B)%1", 2, 0, 0),
        ("A-3/2", Fraction(3, 2), 0, 0),
        ("A@(2,-2)", 2, 1, 0),
        ("AVG(A@(1,2))+(A>2)", 1, 2, 0),
        ("A+B+(A+A)", 1, 0, 1),
    ],
)
def test_times(engine, from_, interval, origin, delay):
    streams = engine.explain(f"{SOURCES}SELECT * STREAM out FROM {from_}").streams
    [out] = [stream for stream in streams if stream.name == "out"]
    assert (out.made_from, out.interval, out.origin, out.delay) == (from_, interval, origin, delay)
    assert (engine.has_plan, os.listdir(engine.storage_dir)) == (False, [])


def test_kernels(engine):
    explanation = engine.explain(f"""DEFAULT VOLATILE\nVAR level = 0\n{SOURCES}
        DECLARE h INTEGER[4] STREAM taps, 1 TEXTFILE 'h' REPEAT
        SELECT * STREAM recent FROM A@(1,4)
        SELECT recent[_]*taps[_] STREAM terms FROM recent+taps
        SELECT * STREAM filtered FROM SUMC(terms)
        RULE r ON filtered WHEN filtered[0] > 0 DO SET ?level = 1""")
    kernels = {stream.name: stream.kernels for stream in explanation.streams}
    assert (kernels["recent"], kernels["terms"]) == (("view",), ("fused into its readers",))
    assert (kernels["filtered"][0], kernels["filtered"][-1]) == ("FIR filter of 4 taps", "rule")


def test_names_and_paths_stay_text(engine):
    explanation = engine.explain(f"DECLARE a INTEGER STREAM A, 1 TEXTFILE '{MARKUP}\udcff'")
    spelt = "TEXTFILE '" + MARKUP.replace("\x1b", r"\x1b") + r"\udcff'"
    assert spelt in explanation
    assert texts_of(explanation._repr_svg_()) == [f"A {spelt}", "every 1 s", "1 value", "source"]


@pytest.mark.parametrize("count", [1, 12, 60, 2000])
def test_boxes_lie_apart_and_inside_the_picture(engine, count):
    choose, names, plan = random.Random(count).sample, ["A", "B"], SOURCES
    for number in range(count):
        plan += f"SELECT 1 STREAM s{number} FROM {'+'.join(choose(names[-20:], 1 + number % 2))}\n"
        names.append(f"s{number}")
    svg = engine.explain(plan).svg()
    boxes = boxes_of(svg)
    assert len(boxes) == min(len(names), MAX_BOXES)
    assert ("and 1,902 more streams, which the text lists" in texts_of(svg)) == (count == 2000)
    right, bottom = (float(ElementTree.fromstring(svg).get(key)) for key in ("width", "height"))
    assert all(0 <= x < x + width < right and 0 <= y < y + height < bottom for x, y, width, height in boxes)
    for (x, y, width, _), (other_x, other_y, *_) in itertools.combinations(sorted(boxes), 2):
        assert y != other_y or x + width < other_x


def test_a_family_is_one_box(engine):
    svg = engine.explain(f"{SOURCES}SELECT a*$ STREAM s[148] FROM A\nSELECT * STREAM t FROM s[3]+B").svg()
    assert len(boxes_of(svg)) == 4
    assert "s$0 and 147 like it FROM A" in texts_of(svg)


def test_html_of_engines_descriptors_records_and_stores(store):
    Path("x").write_text("<b>$1$ 1 2 NULL\nNULL 3 NULL 0.5")
    engine = rdb.Engine(store)
    assert shown(engine) == ("Engine (no plan)", [])
    engine.compile("""
        DECLARE s STRING[8], v INTEGER[2], f FLOAT STREAM src, 1/2 TEXTFILE 'x'
        SELECT s, MAX(v[0] : 1)/2 STREAM out FROM src
        SELECT * STREAM late FROM src>1""")
    engine.step()
    assert shown(engine.record("src", 0)) == (
        "Record 0",
        [
            ["field", "type", "value"],
            ["s", "STRING[8]", "'<b>$1$'"],
            ["v", "INTEGER[2]", "[1, 2]"],
            ["f", "FLOAT", "NULL"],
        ],
    )
    assert shown(engine.schema("out")) == (
        "Descriptor: 2 fields in 16 bytes; disk",
        [["field", "type", "byte offset"], ["out_0", "STRING[8]", "0"], ["out_1", "RATIONAL", "8"]],
    )
    engine.run()
    title, rows = shown(engine)
    assert title == "Engine: 2 slots, 1 s; the input has ended"
    assert ["out", "2", "out_0 STRING[8], out_1 RATIONAL", "disk"] in rows
    engine.close()
    with rdb.Storage("out", "out", store) as storage:
        assert shown(storage)[1] == [["", "out_0", "out_1"], ["0", "'<b>$1$'", "1/2"], ["1", "NULL", "NULL"]]
    assert shown(storage) == ("Storage (closed)", [])


def test_html_of_a_wide_record_is_short(engine, doubling):
    engine.compile(doubling + "\nSELECT * STREAM wide FROM src@(1,5000)")
    assert len(shown(engine.schema("wide"))[1]) == 51
    assert "and 4,950 more" in engine.schema("wide")._repr_html_()


def test_html_of_functions_and_aggregates():
    @rb.udf(name="<i>", volatile=True)
    def noisy(x: float, n: int | None) -> str:
        """Says <b>nothing</b>.

        At length.
        """

    @rb.aggregate
    def middle(x: list[float]) -> float | None: ...

    assert shown(noisy) == (
        "function <i> (volatile): Says <b>nothing</b>.",
        [["Python", "SQL"], ["(x: float, n: int | None) -> str", "(x DOUBLE, n BIGINT) -> VARCHAR"]],
    )
    assert shown(middle) == (
        "aggregate middle",
        [["Python", "SQL"], ["(x: float) -> float | None", "(x DOUBLE) -> DOUBLE"]],
    )
