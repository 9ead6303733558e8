"""The `rabbet` command: in this process, except where pipes, terminals and signals matter."""

import contextlib
import errno
import io
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import numpy as np
import pytest

from rabbet.command import main
from rabbet.command.progress import duration_of
from rabbet.stream import Engine

SOURCE = "DECLARE x INTEGER STREAM src, 1/2 TEXTFILE 'x.txt'\n"
PLAN = SOURCE + "SELECT x*2 AS doubled, MAX(x : 1)/2 AS half, to_string(x)+',\"' AS text STREAM out FROM src"
CSV = 'doubled,half,text\n2,0.5,"1,"""\n4,1.0,"2,"""\n,,\n8,2.0,"4,"""\n'
FUNCTIONS = """
import rabbet as rb
from neighbour import LIMIT

print("loading")

@rb.udf
def scaled(x: int) -> float:
    return 1 / (LIMIT - x)

again = scaled

@rb.aggregate
def total(x: list[int]) -> int:
    return x.sum()
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("x.txt").write_text("1 2 NULL 4\n")
    Path("plan.rql").write_text(PLAN)


@pytest.fixture
def rabbet(capfd):
    """rabbet(line) returns what a success prints. With `status`, it returns the message of a failure."""

    def run(line, status=0):
        actual = main(line.split())
        out, err = capfd.readouterr()
        assert (actual, out if status else err) == (status, ""), err
        return err.removeprefix("rabbet: error: ").rstrip() if status else out

    return run


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def start(line, **streams):
    return subprocess.Popen([sys.executable, "-m", "rabbet", *line.split()], **streams)


def test_run_writes_csv_tsv_and_parquet(rabbet):
    assert rabbet("run plan.rql") == CSV
    assert rabbet("run plan.rql --slots 0") == "doubled,half,text\n"
    assert rabbet("run plan.rql --slots 2 --format tsv --rational exact --times").splitlines() == [
        "doubled\thalf\ttext\trecord_index\trecord_time",
        '2\t1/2\t"1,"""\t0\t0.0',
        '4\t1\t"2,"""\t1\t0.5',
    ]
    assert rabbet("run plan.rql --stream out -o it's.CSV --stream out -o out.parquet") == ""
    assert Path("it's.CSV").read_text() == CSV
    assert duckdb.sql("FROM 'out.parquet' OFFSET 2").fetchall() == [
        (None, None, None),
        (8, {"numerator": 2, "denominator": 1}, '4,"'),
    ]
    assert sorted(files()) == ["it's.CSV", "out.parquet", "plan.rql", "x.txt"]


@pytest.mark.parametrize("kept", ["VOLATILE", "RETENTION 1 2"])
def test_run_writes_all_of_a_stream_that_keeps_little(rabbet, kept):
    Path("plan.rql").write_text(f"{PLAN} {kept} // the end")
    assert rabbet("run plan.rql --storage store --stream out") == CSV
    assert not [name for name in os.listdir("store") if not name.startswith(("out", "src", "."))]
    assert rabbet("run plan.rql --stream src --wrap --slots 5") == "x\n1\n2\n\n4\n1\n"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + PLAN,
        PLAN.replace("\n", "\r\n"),
        f"\n# Zürich\n{PLAN}\n\n",
        "# a\r" + PLAN.replace("\n", " // b\r"),
    ],
)
def test_a_plan_as_editors_save_it(rabbet, saved, monkeypatch):
    Path("plan.rql").write_bytes(saved.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved.encode())))
    assert rabbet("run plan.rql") == rabbet("run -") == CSV


def test_an_endless_plan_is_refused(rabbet):
    assert rabbet("check /dev/zero", 1) == "/dev/zero: a plan's text may take at most 16 MiB"


def test_a_table_file_is_an_input_and_a_live_source_is_refused(rabbet):
    Path("in.csv").write_text("t,X\n0,1\n1,2\n2,\n3,4\n")
    Path("plan.rql").write_text(PLAN.replace("TEXTFILE 'x.txt'", "TABLEFILE 'in.csv'"))
    assert rabbet("run plan.rql") == CSV
    assert "it would overwrite the input 'in.csv'" in rabbet("run plan.rql -o in.csv", 1)
    assert "TABLEFILE 'in.csv'" in rabbet("explain plan.rql")
    Path("plan.rql").write_text(PLAN.replace("TEXTFILE 'x.txt'", "PUSH"))
    assert rabbet("explain plan.rql").splitlines()[1].split()[:2] == ["src", "PUSH"]
    assert rabbet("run plan.rql", 1) == "plan.rql:1: only a program can feed the PUSH source 'src'"


def test_functions(rabbet, capfd):
    Path("code").mkdir()
    Path("code/neighbour.py").write_text("LIMIT = 4")
    Path("code/f.py").write_text(FUNCTIONS)
    Path("plan.rql").write_text(SOURCE + "SELECT scaled(x) AS s, total(x : 2) AS t STREAM out FROM src")
    assert main(["run", "plan.rql", "--functions", "code/f.py", "--slots", "3"]) == 0
    assert capfd.readouterr() == ("s,t\n0.5,3\n,2\n", "loading\n")
    assert main(["explain", "plan.rql", "--functions", "code/f.py"]) == 0
    assert "function scaled, aggregate total of 2" in capfd.readouterr().out
    assert "ZeroDivisionError" in rabbet("run plan.rql --functions code/f.py -o out.csv", 1)
    assert not Path("out.csv").exists()
    for source, message in [
        ("x = 1", "f.py defines no function with @rb.udf or @rb.aggregate"),
        ("\nimport nothing", "f.py:2: ModuleNotFoundError: No module named 'nothing'"),
        ("def", "f.py: SyntaxError: invalid syntax (f.py, line 1)"),
    ]:
        Path("f.py").write_text(source)
        assert rabbet("check plan.rql --functions f.py", 1) == message


def test_check_and_explain_change_nothing(rabbet):
    rabbet("run plan.rql --storage store")
    Path("plan.rql").write_text("STORAGE 'store'\n" + PLAN.replace("'x.txt'", "'x.txt' DISPOSABLE"))
    before = files()
    assert rabbet("check plan.rql") == "plan.rql: ok, 2 streams\n"
    assert [line.split()[0] for line in rabbet("explain plan.rql").splitlines()] == ["stream", "src", "out"]
    assert files() == before
    os.remove("x.txt")
    assert rabbet("check plan.rql", 1) == "plan.rql:2: the source 'x.txt' of 'src' does not exist"
    assert rabbet("explain plan.rql -o plan.svg") == ""
    assert ElementTree.parse("plan.svg").getroot().tag.endswith("svg")


def test_an_error_in_a_plan_is_pointed_at(rabbet):
    Path("plan.rql").write_text(SOURCE + "SELECT x STREAM out FROM scr\n")
    for command in ("check", "run", "explain"):
        assert rabbet(f"{command} plan.rql", 1).splitlines() == [
            "plan.rql:2:26: there is no stream 'scr'; did you mean 'src'?",
            "  SELECT x STREAM out FROM scr",
            "                           ^",
        ]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("run missing.rql", 1, "missing.rql: No such file or directory"),
        ("run plan.rql --wrap", 2, "needs --slots"),
        ("run plan.rql --stream up", 1, "the plan has no stream 'up'; it has src, out"),
        ("run plan.rql --stream src --stream out", 2, "one -o for each --stream"),
        ("run plan.rql --stream src -o a.csv --stream out -o ./a.csv", 2, "the same file"),
        ("run plan.rql -o out.xlsx", 2, "say which it is with --format"),
        ("run plan.rql -o nowhere/out.csv", 1, "there is no directory"),
        ("run plan.rql -o . --format csv", 1, "it is a directory"),
        ("run plan.rql -o plan.rql --format csv", 1, "it would overwrite the input 'plan.rql'"),
        ("run plan.rql -o symbolic.csv", 1, "it would overwrite the input 'x.txt'"),
        ("run plan.rql -o hard.csv", 1, "it would overwrite the input 'x.txt'"),
        ("run plan.rql --storage .", 1, "'plan.rql' lies in the storage directory"),
        ("explain plan.rql -o plan.png", 2, "should end in .svg"),
        ("show nowhere", 1, "there is no storage directory 'nowhere'"),
        ("show .", 1, "'.' is no store"),
    ],
)
def test_refusals_change_nothing(rabbet, line, status, message):
    os.symlink("x.txt", "symbolic.csv")
    os.link("x.txt", "hard.csv")
    before = files()
    assert message in rabbet(line, status)
    assert files() == before


def test_a_failure_leaves_the_earlier_output(rabbet):
    Path("out.csv").write_text("earlier")
    Path("out.csv").chmod(0o600)
    Path("x.txt").write_text("1 2 three 4")
    assert "'three'" in rabbet("run plan.rql -o out.csv", 1)
    assert Path("out.csv").read_text() == "earlier"
    rabbet("run plan.rql -o out.csv --bad-tokens null")
    assert (Path("out.csv").read_text(), Path("out.csv").stat().st_mode & 0o777) == (CSV, 0o600)


def test_a_disposable_source_goes_only_once_its_results_are_written(rabbet, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("plan.rql").write_text(PLAN.replace("'x.txt'", "'x.txt' DISPOSABLE"))
    before = files()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fill_the_disk)
        assert rabbet("run plan.rql -o out.csv", 1) == "No space left on device"
    assert files() == before
    rabbet("run plan.rql -o out.csv")
    assert sorted(files()) == ["out.csv", "plan.rql"]


def test_a_named_pipe_is_written_to_and_stays_one(rabbet):
    os.mkfifo("pipe.csv")
    with open(os.open("pipe.csv", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        rabbet("run plan.rql -o pipe.csv")
        assert (pipe.read(), Path("pipe.csv").is_fifo()) == (CSV, True)


def test_show(rabbet):
    Path("plan.rql").write_text(PLAN + " RETENTION 1 3")
    assert rabbet("run plan.rql --storage store").startswith("ran 4 slots, 2 s of signal, in ")
    Path("store/torn.desc").write_text("{")
    _, out, source, torn = (line.split() for line in rabbet("show store").splitlines())
    assert (out[:4], source[:2], torn[:2]) == (
        ["out", "3", "of", "4"],
        ["src", "source"],
        ["torn", "unreadable"],
    )
    lines = CSV.splitlines()
    assert rabbet("show store out").splitlines() == [lines[0], *lines[2:]]
    assert rabbet("show store out --first -2 --count 1").splitlines() == [lines[0], lines[3]]
    assert rabbet("show store out --first 9") == "doubled,half,text\n"
    assert rabbet("show store out --first 2 --format table").splitlines() == [
        "record_index  doubled  half  text",
        "2             NULL     NULL  NULL",
        '3             8        2     4,"',
    ]
    assert "a declared stream stores no records" in rabbet("show store src", 1)
    assert "the store has no stream 'up'" in rabbet("show store up", 1)
    assert "could overwrite a file of the store" in rabbet("show store out -o store/out.meta --format csv", 1)


def test_plot_keeps_every_peak(rabbet, monkeypatch):
    figure = pytest.importorskip("matplotlib.figure")
    values = np.zeros(100_000)
    values[[777, 54_321, 99_999]] = 5, -7, np.inf
    values.tofile("x.bin")
    Path("plan.rql").write_text(
        "DECLARE x DOUBLE STREAM src, 1 BINFILE 'x.bin'\nSELECT x AS a$b$, 'a' AS label STREAM out FROM src"
    )
    rabbet("run plan.rql --storage store")
    assert rabbet("plot store out") == "out.png\n"
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    assert "not among the numeric fields: a$b$" in rabbet("plot store out --fields label", 1)
    assert "there are no records" in rabbet("plot store out --count 0", 1)

    drawn, save = [], figure.Figure.savefig
    monkeypatch.setattr(
        figure.Figure, "savefig", lambda *given, **named: drawn.append(given[0]) or save(*given, **named)
    )
    rabbet("plot store out -o out.svg")
    [panel] = drawn[0].axes
    x, y = panel.lines[0].get_data()
    assert (y.min(), y.max(), len(y) < 5000) == (-7, 5, True)
    assert abs(x[y.argmin()] - 54_321) < 50


def test_info(rabbet):
    rows = dict(line.split(maxsplit=1) for line in rabbet("info").splitlines())
    assert rows["duckdb"] == duckdb.__version__
    assert rows["cache"].startswith(os.environ["RABBET_CACHE_DIR"])
    assert {"rabbet", "python", "numba", "simd", "compiler"} <= set(rows)


@pytest.mark.parametrize(
    ("line", "status"), [("--help", 0), ("run --help", 0), ("--version", 0), ("", 2), ("run p --slots -1", 2)]
)
def test_arguments(line, status, capsys):
    with pytest.raises(SystemExit, match=str(status)):
        main(line.split())
    assert "rabbet" in capsys.readouterr()[status > 0]


def test_the_manuals_example():
    page = (Path(__file__).parents[1] / "docs" / "command.md").read_text()
    [example] = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    search_path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["sh", "-ec", example], env=os.environ | {"PATH": search_path}, text=True, timeout=60
    )
    assert printed.splitlines() == re.findall(r"^# (.*)", example, re.MULTILINE)


def test_checking_loads_neither_duckdb_nor_numba():
    program = "import sys, rabbet.command as c; c.main(['check', 'plan.rql']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60).split()
    assert {"rabbet.stream._core", "duckdb", "numba", "pyarrow"} & set(loaded) == {"rabbet.stream._core"}


def test_a_closed_pipe_ends_it_in_silence():
    with start(
        "run plan.rql --wrap --slots 200000", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"doubled,half,text\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 141)
    assert os.listdir(os.environ["TMPDIR"]) == []


def test_the_bar_knows_about_how_long_each_kind_of_file_lasts():
    values = np.random.default_rng(1).integers(0, 10**6, 400_000, np.int32)
    values.tofile("BINFILE")
    values.tofile("TEXTFILE", " ")
    table = duckdb.sql("SELECT hash(range) % 1000 AS x, 1 AS y FROM range(200000)")
    table.write_csv("a.csv")
    table.write_parquet("a.parquet")
    for kind, path in [
        ("BINFILE",) * 2,
        ("TEXTFILE",) * 2,
        ("TABLEFILE", "a.csv"),
        ("TABLEFILE", "a.parquet"),
    ]:
        plan = Engine().explain(f"DECLARE x INTEGER, y INTEGER STREAM src, 1/2 {kind} '{path}'")
        assert duration_of(plan.streams) == pytest.approx(100_000, rel=0.01)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_a_signal_leaves_nothing(ending):
    Path("plan.rql").write_text(PLAN + " VOLATILE\nSELECT x STREAM slow FROM src-1000")
    before, shown = files(), b""
    screen, terminal = pty.openpty()
    with start(f"run plan.rql --wrap --slots {10**15} -o out.csv", stderr=terminal) as process:
        os.close(terminal)
        while b" slots" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(ending)
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as rest:
            while more := rest.read(4096):
                shown += more
        assert process.wait(60) == 128 + ending
    assert shown.startswith(b"\r\x1b[K[------------------------]   0%")
    assert shown.endswith(b"\r\x1b[Krabbet: interrupted\r\n")
    assert (files(), os.listdir(os.environ["TMPDIR"])) == (before, [])
