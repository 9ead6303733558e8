"""Markers, locks, the service check, and the names of a plan's files."""

import fcntl
import logging
import os
from pathlib import Path

import pytest

import rabbet.stream as rdb

MARKER = ".retractordb-embedded"


def contents(directory):
    return {path.name: path.is_file() and path.read_bytes() for path in directory.iterdir()}


def run(directory, rql, **options):
    with rdb.Engine(directory, **options) as engine:
        engine.compile(rql)
        return engine.run()


def test_the_private_directory_goes_with_the_engine(doubling):
    engine = rdb.Engine()
    directory = Path(engine.storage_dir)
    engine.compile(doubling)
    engine.run()
    engine.close()
    with rdb.Storage("out", "out", directory) as storage:
        assert len(storage) == 8
    del engine
    assert not directory.exists()


def test_a_plans_directory_wins(store, doubling):
    with rdb.Engine("elsewhere") as engine:
        engine.compile(f"STORAGE 'store'\n{doubling}")
        assert engine.storage_dir == str(store)
    assert engine.storage_dir == "elsewhere"
    assert sorted(contents(store)) == [MARKER, "out", "out.desc", "out.meta", "out.shadow", "src.desc"]
    assert (store / MARKER).stat().st_mode & 0o777 == 0o600


def test_a_plan_goes_on_after_a_change_of_directory(store, doubling):
    with rdb.Engine("store") as engine:
        engine.compile(f"{doubling} RETENTION 2 2")
        os.chdir("tmp")
        assert engine.run() == 8
    assert (store / "out_segment_3").exists()


def test_foreign_directories_are_refused_untouched(store, doubling):
    (store / "out").write_text("a user's file")
    for directory, message in [
        ("nowhere", "does not exist"),
        ("x.txt", "not a directory"),
        (store, "not empty"),
    ]:
        with pytest.raises(rdb.CompileError, match=message):
            run(directory, doubling)
    assert contents(store) == {"out": b"a user's file"}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda marker: marker.write_text("retractordb embedded storage v2\n"), "wrong content"),
        (lambda marker: marker.chmod(0o644), "mode 0600"),
        (lambda marker: os.link(marker, "twin"), "several links"),
        (lambda marker: marker.symlink_to(marker.rename("moved").resolve()), "not a regular file"),
    ],
)
def test_invalid_markers(store, doubling, spoil, message):
    run(store, doubling)
    spoil(store / MARKER)
    before = contents(store)
    with pytest.raises(rdb.CompileError, match=message):
        run(store, doubling)
    assert contents(store) == before


def test_a_directory_has_one_user_at_a_time(store, doubling, program):
    Path("alias").symlink_to(store)
    with rdb.Engine(store) as engine:
        engine.compile(doubling)
        engine.run()
        with pytest.raises(rdb.ConfigError, match="busy"):
            run("alias", doubling)
        assert "busy" in program("""
            try:
                rdb.Storage("out", "out", "store")
            except rdb.ConfigError as error:
                print(error)
        """)
        assert engine.record("out", -1)[0] == 16
    with rdb.Storage("out", "out", store), pytest.raises(rdb.ConfigError, match="busy"):
        run(store, doubling)


def test_an_unmarked_directory_has_many_readers_and_a_warning(store, doubling, caplog):
    run(store, doubling)
    (store / MARKER).unlink()
    caplog.set_level(logging.INFO, "retractordb")
    with pytest.warns(UserWarning, match="as a guess"):
        first = rdb.Storage("out", "out", store)
    assert [record.levelname for record in caplog.records] == ["INFO"]
    with first, rdb.Storage("out", "out", store, lock_dir=os.environ["TMPDIR"]) as second:
        assert len(first) == len(second) == 8


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("FILE '../escaped'", "outside the storage directory"),
        ("FILE '{cwd}/escaped'", "outside the storage directory"),
        ("FILE 'door/escaped'", "outside the storage directory"),
        ("FILE 'link'", "symbolic link"),
        ("FILE 'nowhere/f'", "does not exist"),
        ("FILE '..'", "names a directory"),
        (f"FILE '{MARKER}'", "reserved"),
        (f"FILE '{'f' * 250}'", "too long"),
        ("FILE 'src.desc'", "already belongs to stream 'src'"),
        ("\nSELECT x STREAM other FROM src FILE './out.meta'", "already belongs"),
        ("RETENTION 2 2\nSELECT x STREAM out_segment_1 FROM src", "already belongs to stream 'out'"),
        ("\nDECLARE y BYTE STREAM inner, 1 BINFILE 'store/out'", "inside the storage directory"),
        ("\nDECLARE y BYTE STREAM folder, 1 BINFILE 'tmp'", "not a regular file"),
    ],
)
def test_a_refusal_leaves_the_old_files(store, doubling, more, message):
    run(store, doubling)
    (store / "door").symlink_to("..")
    (store / "link").symlink_to("../x.txt")
    before = contents(store), contents(store.parent)
    with pytest.raises(rdb.CompileError, match=rf"^line \d, column \d+: .*{message}"):
        run(store, f"{doubling} {more.format(cwd=Path.cwd())}")
    assert (contents(store), contents(store.parent)) == before


def test_compile_replaces_only_its_own_streams(store, doubling):
    run(store, f"{doubling} RETENTION 2 0\nSELECT x STREAM kept FROM src")
    (store / "out.meta.shadow").write_text("old updates")
    run(store, doubling)
    run(store, f"{doubling}\nSELECT x STREAM out_segment_9 FROM src")
    run(store, f"{doubling} VOLATILE")
    assert {name for name in contents(store) if name.startswith(("out.", "out_segment_0"))} == {"out.desc"}
    for stream, count in [("kept", 8), ("out_segment_9", 8), ("out", 0)]:
        with rdb.Storage(stream, stream, store) as storage:
            assert len(storage) == count


def test_compile_never_writes_through_a_hard_link(store, doubling):
    run(store, doubling)
    os.link(store / "out", "backup")
    before = Path("backup").read_bytes()
    run(store, doubling.replace("x*2", "x*3"))
    assert Path("backup").read_bytes() == before


@pytest.mark.parametrize("name", ["xretractor_service.lock", "xretractor_service.second.lock"])
def test_a_running_service(store, doubling, name):
    assert run(store, doubling) == 8
    with Path("tmp", name).open("w") as lock:
        assert run(store, doubling) == 8
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(rdb.ConfigError, match=f"busy.*{name}"):
            run(store, doubling)
        with pytest.raises(rdb.ConfigError, match="busy"):
            rdb.Storage("out", "out", store)
        assert run("", doubling) == run(store, doubling, lock_dir=Path.cwd()) == 8


def test_strict_and_lenient_lock_directories(store, doubling):
    locks = Path("locks").resolve()
    Path("strict.toml").write_text(f"[paths]\nlock_dir = '{locks}'\n")
    Path("lenient.toml").write_text(f"[embedded]\nlenient_lock_dirs = ['{locks}/']\n")
    with pytest.raises(rdb.IOError, match="No such file"):
        run(store, doubling, config="strict.toml")
    assert run(store, doubling, lock_dir=locks, config="lenient.toml") == 8
    (locks / "xretractor_service.lock").mkdir(parents=True)
    with pytest.raises(rdb.CompileError, match="not a regular file"):
        run(store, doubling, config="strict.toml")
    assert run(store, doubling, lock_dir=locks, config="lenient.toml") == 8


@pytest.mark.parametrize(
    "text",
    [
        None,
        "[paths",
        "paths = 1",
        "paths.lock_dir = 1",
        "paths.lock_dir = 'relative'",
        "embedded.lenient_lock_dirs = '/one'",
        "embedded.lenient_lock_dirs = ['relative']",
    ],
)
def test_bad_configurations(text):
    if text is not None:
        Path("service.toml").write_text(text)
    with pytest.raises(rdb.ConfigError):
        rdb.Engine(config="service.toml")


def test_more_files_than_a_process_may_keep_open(program):
    printed = program("""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        open("x.txt", "w").write("1 NULL 3")
        engine = rdb.Engine()
        engine.compile("\\n".join(
            f"DECLARE x INTEGER STREAM src{i}, 1 TEXTFILE 'x.txt'\\nSELECT x*{i} STREAM out{i} FROM src{i}"
            for i in range(100)
        ))
        engine.run()
        print(all([r[0] for r in engine.rows(f"out{i}")] == [i, None, 3 * i] for i in range(100)))
    """)
    assert printed == "True"


def test_a_forked_child_changes_nothing(program, doubling):
    printed = program(f"""
        import os
        engine = rdb.Engine()
        engine.compile({doubling.replace("'x.txt'", "'x.txt' DISPOSABLE")!r})
        live = rdb.Engine()
        live.compile("DECLARE x INTEGER STREAM a, 1 PUSH")
        if os.fork() == 0:
            for use in ("engine.run()", "engine.record_count('out')", "live.push('a', 1)"):
                try:
                    exec(use)
                except rdb.ConfigError as error:
                    print(error, flush=True)
            engine.close()
            del engine
            os._exit(0)
        os.wait()
        try:
            rdb.Storage("out", "out", engine.storage_dir)
        except rdb.ConfigError:
            print(engine.run(), engine.record("out", -1)[0], os.path.exists("x.txt"))
    """)
    assert (
        printed == 3 * "a forked process cannot use its parent's engine; make one of its own\n" + "8 16 True"
    )
