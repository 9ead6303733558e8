"""Plans that are refused, with the place and the words of each message, and plans at the limits."""

from pathlib import Path

import pytest

import rabbet.stream as rdb

SOURCES = """\
DECLARE level INTEGER, name STRING[4] STREAM tank, 1 TEXTFILE 'x.txt'
DECLARE v INTEGER[2] STREAM pair, 1/2 TEXTFILE 'x.txt'
"""
OUT = "SELECT level STREAM o FROM tank"

# The ¦ marks the place that the message names.
SYNTAX_ERRORS = [
    (OUT + "¦;", "unexpected ';': a statement ends with its line"),
    ("SELECT¦\u00a01 STREAM o FROM tank", "unexpected no-break space"),
    ("SELECT 'é'+¦é STREAM o FROM tank", "unexpected character 'é'"),
    ('SELECT ¦"x" STREAM o FROM tank', "strings take single quotes"),
    ("SELECT ¦'x STREAM o FROM tank", "this string is not closed"),
    (OUT + " ¦/* /* */", "'/*' is not closed"),
    (OUT + " ¦\\", "the text ends after '\\'"),
    ("SELECT level \\\n  STREAM o ¦FORM tank", "expected FROM, found 'FORM'; did you mean 'FROM'?"),
    ("¦Select level STREAM o FROM tank", "did you mean 'SELECT'?"),
    ("SELECT level STREAM ¦memory FROM tank", "expected a stream name, found the keyword 'memory'"),
    ("SELECT level STREAM ¦OUT_OF_BUSSINESS FROM tank", "is reserved"),
    ("SELECT *¦, level STREAM o FROM tank", "expected STREAM, found ','"),
    ("SELECT 1¦e3 STREAM o FROM tank", "numbers take no exponent"),
    ("SELECT ¦2147483648 STREAM o FROM tank", "2147483648 does not fit INTEGER"),
    ("SELECT ¦" + "9" * 40 + ".0 STREAM o FROM tank", "does not fit FLOAT"),
    ("SELECT SUMC(level¦) STREAM o FROM tank", "expected ':' and the number of records"),
    ("SELECT SUMC(level:¦0) STREAM o FROM tank", "a width must be from 1 to 65536, not 0"),
    ("SELECT tank[¦-1] STREAM o FROM tank", "an index must be from 0"),
    ("SELECT $ STREAM o[¦0] FROM tank", "a family's size must be from 1 to 65536"),
    (OUT + ">¦65537", "a shift must be from 0 to 65536, not 65537"),
    (OUT + "@(¦0,1)", "a window's step must be from 1"),
    (OUT + "@(1,¦0)", "a window's length cannot be 0"),
    (OUT + "-¦0", "an interval must be above 0"),
    (OUT + "-¦0.0000001", "write one below 0.000001 as a fraction"),
    (OUT + "-1/¦0", "a denominator cannot be 0"),
    (OUT + " RETENTION ¦0 1", "a capacity must be from 1"),
    (OUT + " ¦RETENTION 5", "on disk RETENTION needs a capacity and a number of segments"),
    (OUT + " ¦RETENTION 5 2 VOLATILE", "a stream in memory has no segments"),
    (OUT + " ¦PERSISTENT STORAGE MEMORY", "PERSISTENT contradicts STORAGE MEMORY"),
    (OUT + " STORAGE ¦TAPE", "expected DEFAULT, DIRECT, POSIX, POSIXSHD, GENERIC or MEMORY"),
    (OUT + " VOLATILE ¦FILE 'f'", "expected the end of the statement"),
    ("SUBSTRAT ¦'tape'", "found 'tape'"),
    ("STORAGE ¦''", "a directory cannot be empty"),
    ("¦DEFAULT VOLATILE", "may appear once, before every DECLARE and SELECT"),
    ("DECLARE v ¦integer STREAM s, 1 TEXTFILE 'x.txt'", "did you mean 'INTEGER'?"),
    ("DECLARE v ¦RATIONAL STREAM s, 1 TEXTFILE 'x.txt'", "expected a type (BYTE, INTEGER, UINT, FLOAT,"),
    ("DECLARE v BYTE[¦65537] STREAM s, 1 TEXTFILE 'x.txt'", "a size must be from 1 to 65536"),
    ("DECLARE v BYTE STREAM s, 1 TEXTFILE 'x.txt' ¦TIMEOUT 1", "TIMEOUT applies only to a DEVICE"),
    ("DECLARE v BYTE STREAM s, 1 DEVICE 'x.txt' ¦HOLD", "do not apply to a DEVICE"),
    ("DECLARE v BYTE STREAM s, 1 BINFILE 'x.txt' ¦ONESHOT REPEAT", "cannot be both REPEAT and ONESHOT"),
    (
        "LET gain = 2\nSELECT ¦?gian STREAM o FROM tank",
        "'?gian' has no LET or VAR before it; did you mean 'gain'?",
    ),
    ("LET k = 1\nVAR ¦k = 1", "'k' already has a LET or VAR"),
    ("LET k : INTEGER = ¦1.5", "1.5 does not fit INTEGER"),
    ("LET k : UINT = 1\nSELECT ¦-?k STREAM o FROM tank", "-1 does not fit UINT"),
    ("LET k = 1/2\nSELECT ¦?k STREAM o FROM tank", "the constant 1/2 needs a type"),
    ("LET k = 2.0\n" + OUT + ">¦?k", "a shift must be an INTEGER, not the FLOAT 2.0"),
    ("LET k : FLOAT = 2\n" + OUT + "-¦?k", "must be untyped, INTEGER or RATIONAL"),
    ("VAR k = 1\n" + OUT + ">¦?k", "a VAR can stand only in an expression"),
    ("VAR k = 1\nSELECT MAX(level*¦?k:2) STREAM o FROM tank", "a VAR cannot stand in a record window"),
    ("RULE r ON ¦tank WHEN 1 DO SYSTEM 'x'", "a rule needs the stream of a SELECT before it"),
    (f"LET k = 1\n{OUT}\nRULE r ON o WHEN 1 DO SET ¦?k = 2", "expected a VAR"),
    (f"VAR k = 1\n{OUT}\nRULE r ON o WHEN 1 DO SET ?k = ¦1.5", "1.5 does not fit INTEGER"),
    (
        f"{OUT}\nRULE r ON o WHEN (o[0]¦>1) DO SYSTEM 'x'",
        "a comparison can stand only in WHEN, outside paren",
    ),
    (f"{OUT}\nRULE r ON o WHEN 0<o[0]¦<2 DO SYSTEM 'x'", "expected DO, found '<'"),
    (f"{OUT}\nRULE r ON o WHEN 1 DO SYSTEM 'x'\nRULE ¦r ON o WHEN 1 DO SYSTEM 'x'", "already has a rule 'r'"),
    ("SELECT " + "(" * 256 + "(¦" + "(" * 100_000, "may nest at most 256 levels"),
    ("SELECT " + "~" * 256 + "¦" + "~" * 100_000, "may nest at most 256 levels"),
    (OUT + "+" + "(" * 256 + "¦" + "(" * 100_000, "may nest at most 256 levels"),
]

COMPILE_ERRORS = [
    ("SELECT * STREAM o FROM ¦tnak", "there is no stream 'tnak'; did you mean 'tank'?"),
    (
        "SELECT ¦levle STREAM o FROM tank",
        "there is no field 'levle' in the FROM of 'o'; did you mean 'level'?",
    ),
    ("SELECT ¦tank STREAM o FROM tank", "did you mean 'tank[0]'?"),
    ("SELECT ¦level STREAM o FROM tank+pair+pair", "did you mean 'tank.level'?"),
    ("SELECT ¦tank.nme STREAM o FROM tank", "'tank' has no field 'nme'; did you mean 'name'?"),
    ("SELECT ¦sqr(level) STREAM o FROM tank", "there is no function 'sqr'; did you mean 'Sqrt'?"),
    ("SELECT * STREAM ¦tank FROM pair", "two streams are named 'tank'"),
    ("SELECT 1 AS x, ¦2 AS x STREAM o FROM pair", "two fields are named 'x'"),
    ("SELECT * STREAM o FROM p\nSELECT * STREAM p FROM ¦o>1", "'p' depends on itself through 'o'"),
    ("SELECT ¦tank[2] STREAM o FROM tank+pair", "tank[2] is out of range: 'tank' has 2 elements here"),
    ("SELECT ¦pair[1] STREAM o FROM SUMC(pair)", "'pair' has 1 element here"),
    ("SELECT ¦name STREAM o FROM tank@(1,1)", "a window or reducer leaves only 1"),
    ("SELECT ¦v STREAM o FROM pair", "'v' is an array"),
    ("SELECT ¦pair[0] STREAM o FROM tank", "'pair' is not in the FROM of 'o'"),
    ("SELECT ¦pair.* STREAM o FROM tank", "'pair' is not in the FROM of 'o'"),
    ("SELECT ¦pair[0] STREAM o FROM tank#pair", "'pair' is an operand of '#'"),
    ("SELECT ¦level STREAM o FROM tank#pair", "the records of '#' alternate"),
    ("SELECT ¦pair[_] STREAM o FROM (pair+tank)@(1,4)", "mixes 'pair' with another stream"),
    ("SELECT ¦min STREAM o FROM MIN(pair)+tank", "'min' is a reducer, not a field"),
    ("SELECT * STREAM o FROM pair¦#MIN(pair)", "'#' needs equally many elements on both sides"),
    (OUT + "¦-1/2", "must be at least that of 'tank', which is 1, but it is 1/2"),
    (OUT + "¦&1", "must be above that of 'tank'"),
    (OUT + "-2147483647¦@(3,1)", "the interval of 'o' does not fit in 32 bits"),
    ("SELECT * STREAM o FROM (pair-2147483647)¦+pair", "the tail of 'o' does not fit in 32 bits"),
    ("SELECT * STREAM o FROM ¦MAX(tank)", "a reducer needs numbers, but 'tank' holds a STRING"),
    ("SELECT name¦*2 STREAM o FROM tank", "'*' does not take STRING"),
    ("SELECT ¦Abs(name) STREAM o FROM tank", "'Abs' does not take STRING"),
    ("SELECT ¦Length(level) STREAM o FROM tank", "'Length' does not take INTEGER"),
    ("SELECT ¦~level STREAM o FROM tank", "'~' does not take INTEGER"),
    ("SELECT ¦Sqrt(o[0]) STREAM o FROM AVG(pair)", "does not take RATIONAL; convert it with to_double"),
    ("SELECT ¦Sqrt(level:3) STREAM o FROM tank", "'Sqrt' takes no width"),
    ("SELECT ¦MAX(name:3) STREAM o FROM tank", "'MAX' does not take STRING"),
    ("SELECT ¦MAX(1:3) STREAM o FROM tank", "a record window must read a field"),
    ("SELECT ¦MAX(MIN(level:2):3) STREAM o FROM tank", "a record window cannot hold another"),
    ("SELECT ¦MAX(level:3) STREAM o FROM tank>1", "needs a FROM that is one plain stream"),
    ("SELECT ¦$ STREAM o FROM tank", "'$' can stand only in a generator"),
    ("SELECT level STREAM ¦o[2] FROM tank", "does not use '$'"),
    ("SELECT $ STREAM ¦o[2] FROM tank FILE 'f'", "a generator cannot have FILE"),
    ("SELECT $ STREAM g[2] FROM tank\nSELECT * STREAM o FROM ¦g", "'g' is a family: name a member"),
    ("VAR k = 1\nSELECT $ STREAM g[2] FROM tank\nRULE ¦r ON g WHEN 1 DO SET ?k = 2", "a rule on a family"),
    (
        f"VAR k = 1\n{OUT}\nRULE r ON o WHEN 1 DO SET ?k = ¦o[0]*0.5",
        "?k is INTEGER, but this expression is FLOAT",
    ),
    (f"VAR k = 1\n{OUT}\nRULE r ON o WHEN ¦tank[0] DO SET ?k = 2", "which is all that its rules read"),
    (f"VAR k = 1\n{OUT}\nRULE r ON o WHEN ¦o[_] DO SET ?k = 2", "a rule cannot hold [_]"),
    (f"VAR k = 1\n{OUT}\nRULE r ON o WHEN ¦MAX(o[0]:2) DO SET ?k = 2", "a rule cannot hold a record window"),
    (f"{OUT}\nRULE r ON o WHEN 1 DO ¦DUMP -5 TO 5 RETENTION 2", "DUMP is not available"),
    (f"{OUT}\nRULE r ON o WHEN 1 DO ¦SYSTEM 'true'", "SYSTEM is not available"),
    ("¦ROTATION 'count'", "ROTATION is not available"),
    ("DECLARE v BYTE STREAM s, 1 ¦DEVICE 'x.txt' TIMEOUT 1/2", "DEVICE is not available"),
    (
        f"{OUT} RETENTION 2 2\nSELECT * STREAM ¦p FROM o>3",
        "reads 4 records back in 'o', whose RETENTION is sure",
    ),
    (
        "SELECT * STREAM a_b FROM pair\nSELECT * STREAM a FROM pair\nSELECT * STREAM b_a FROM pair\n"
        "SELECT * STREAM o FROM MIN(a_b+a)+MAX(a¦+b_a)",
        "two different streams get the name 'STREAM_ADD_a_b_a'",
    ),
    ("SELECT to_string(1:65536)+'x' STREAM ¦o FROM tank", "takes 65537 bytes, and the limit is 65536"),
    ("DECLARE v DOUBLE[65536], w DOUBLE[65536], b BYTE STREAM ¦s, 1 BINFILE 'x.txt'", "takes 1048577 bytes"),
    (
        "SELECT level STREAM ¦o FROM tank RETENTION 300000000 VOLATILE",
        "more than 1024 MiB of records in memory",
    ),
    ("SELECT $ STREAM o[40000] FROM tank\nSELECT $ STREAM ¦p[40000] FROM tank", "at most 65536 streams"),
    ("SELECT pair[_]+$ STREAM ¦o[9] FROM pair@(1,30000)", "at most 262144 elements"),
]


@pytest.fixture(autouse=True)
def source_file(working_directory):
    Path("x.txt").write_text("1 2")


@pytest.mark.parametrize(
    ("error", "marked", "message"),
    [(rdb.RQLSyntaxError, *case) for case in SYNTAX_ERRORS]
    + [(rdb.CompileError, *case) for case in COMPILE_ERRORS],
    ids=[message for _, message in SYNTAX_ERRORS + COMPILE_ERRORS],
)
def test_refusal(engine, error, marked, message):
    before, after = (SOURCES + marked).split("¦")
    lines = before.split("\n")
    with pytest.raises(error) as refusal:
        engine.compile(before + after)
    assert str(refusal.value).startswith(f"line {len(lines)}, column {len(lines[-1]) + 1}: ")
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("make_plan", "message"),
    [
        (lambda: "# nothing", "the plan has no streams"),
        (lambda: " " * (2**24 + 1), "at most 16 MiB"),
        (lambda: "LET " + "x" * 1025, "a name may have at most 1024 characters"),
        (
            lambda: f"{SOURCES}SELECT '{'x' * 65537}' STREAM o FROM tank",
            "a string may take at most 65536 bytes",
        ),
        (lambda: f"{SOURCES}SELECT {'1' * 10**6} STREAM o FROM tank", r": 1{60}\.\.\. does not fit INTEGER"),
        (lambda: "SELECT 1" + "+1" * 2**20, "at most 2097152 tokens"),
        (
            lambda: SOURCES + "SELECT pair[_]" + "+1" * 9 + " STREAM o FROM pair@(1,65536)",
            "1048576 operations",
        ),
        (
            lambda: "\n".join(f"DECLARE v BYTE STREAM s{i}, {i + 1} BINFILE 'x.txt'" for i in range(4097)),
            "at most 4096 different intervals",
        ),
    ],
)
def test_limits(engine, make_plan, message):
    with pytest.raises(rdb.PlanError, match=message):
        engine.compile(make_plan())


def test_large_plans_run(engine):
    chain = [f"SELECT s{i + 1}[0]+1 STREAM s{i} FROM s{i + 1}" for i in range(10_000)]
    nested = "(1+" * 256 + "level" + ")" * 256
    plan = ["DEFAULT VOLATILE", SOURCES, *chain, f"SELECT {nested}{'+1' * 20_000} STREAM s10000 FROM tank"]
    engine.compile("\n".join(plan), until_eof=False)
    engine.run(10)
    assert engine.record("s0", -1)[0] == 1 + 256 + 20_000 + 10_000
