"""Plans with the records that RetractorDB stored for them, where that collection lies beside the checkout."""

import json
import warnings
from fractions import Fraction
from pathlib import Path

import pytest

import rabbet.stream as rdb

CASES = sorted((Path(__file__).parents[3] / "shared" / "rql" / "cases").glob("*.json"))


def as_json(value):
    return f"{value.numerator}/{value.denominator}" if isinstance(value, Fraction) else value


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(engine, path):
    case = json.loads(path.read_text())
    for name, text in case.get("files", {}).items():
        Path(name).write_text(text)
    for name, digits in case.get("binary_files", {}).items():
        Path(name).write_bytes(bytes.fromhex(digits))
    if "error" in case:
        with pytest.raises({"syntax": rdb.RQLSyntaxError, "compile": rdb.CompileError}[case["error"]]):
            engine.compile(case["rql"], until_eof=False)
        return
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        engine.compile(case["rql"], until_eof=False)
    assert engine.run(case["slots"]) == case["slots"]
    for name, expected in case["streams"].items():
        assert [[as_json(value) for value in row] for row in engine.rows(name)] == expected["rows"]
        if "fields" in expected:
            fields = [[field.name, field.type.name, field.array_count] for field in engine.schema(name)]
            assert fields == expected["fields"]
