"""The package in a process of its own: imports, Ctrl-C, progress bars and exit."""

import os
import pty
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from checks import unchanged
from series import create_numbered, numbered


def run(code, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    # The limit only turns a hang into a failure.
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options
    return subprocess.run(command, cwd=Path(__file__).parent, text=True, **options)


def output(code, *arguments):
    done = run(code, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@pytest.fixture
def large(root):
    table = create_numbered(root)
    for part in range(4):
        table.append(numbered(part * 200_000, x=range(200_000)))
    return table


def test_help_loads_neither_arrow_nor_duckdb():
    code = """
        import sys
        from intarsia.command import main
        for command in main.commands:
            main([command, "--help"], standalone_mode=False)
        print({"pyarrow", "duckdb", "rich"} & set(sys.modules))
    """
    assert output(code).endswith("set()")


def test_tables_need_no_duckdb_and_no_pandas(series):
    code = """
        import sys, intarsia
        count = intarsia.Table.open(sys.argv[1]).scan().count()
        print(count, {"duckdb", "pandas"} & set(sys.modules))
    """
    assert output(code, series.root()) == "8 set()"


def test_ctrl_c_stops_the_engine_and_commits_nothing(series):
    # Nothing but C runs after the signal, so only the engine's own check can see it in time.
    code = """
        import ctypes, itertools, os, signal, sys, intarsia
        from series import readings
        core, batch = intarsia._core, readings([9]).to_batches()[0]
        pressed = filter(None, map(ctypes.CDLL(None).kill, [os.getpid()], [signal.SIGINT]))
        source = core.Source(batch.schema, itertools.chain(pressed, itertools.repeat(batch)))
        table = core.Table.open(sys.argv[1], core.Storage(None))
        try:
            table.append(source, {})
        except KeyboardInterrupt:
            print("interrupted at", table.version())
    """
    with unchanged(series):
        assert output(code, series.root()) == "interrupted at 2"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(i) FROM range(1e15::BIGINT) r(i)",
        "FROM range(1e15::BIGINT) r(i) WHERE i < 5e6 OR i % 2 = 3",
    ],
)
def test_ctrl_c_stops_a_query_and_the_session_goes_on(query):
    code = """
        import os, signal, sys, threading, intarsia
        session = intarsia.Session()
        session.sql("SELECT 1")
        try:
            threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
            session.sql(sys.argv[1])
        except KeyboardInterrupt:
            print(session.sql("SELECT 'interrupted' AS x")["x"][0])
    """
    assert output(code, query) == "interrupted"


SLOW_APPEND = """
    import sys, time, intarsia
    from series import create_numbered, numbered, stream
    intarsia.configure(progress=sys.argv[2] == "on")
    steps = [step for n in range(10) for step in (numbered(n, x=[1]), lambda: time.sleep(0.12))]
    create_numbered(sys.argv[1]).append(stream(*steps))
"""


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    done = run(SLOW_APPEND, *arguments, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, done.stdout) == (0, "")
    return shown.removesuffix(b"end")


def test_long_step_shows_a_bar_on_a_terminal_and_restores_the_cursor(root):
    shown = on_terminal(root, "on")
    assert b" rows" in shown and shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")


def test_no_bar_in_a_pipe_or_when_it_is_turned_off(tmp_path):
    assert output(SLOW_APPEND, tmp_path / "piped", "on") == ""
    assert on_terminal(tmp_path / "off", "off") == b""


@pytest.mark.parametrize(
    "opening",
    [
        "reader = table.scan().to_reader(); next(reader)",
        "stream = table.scan().__arrow_c_stream__()",
        "reader = session.sql_reader('FROM t UNION ALL FROM t UNION ALL FROM t')",
        "reader = session.sql_reader('FROM t JOIN t AS u USING (id)'); next(reader)",
        "[next(session.sql_reader('FROM t UNION ALL FROM t')) for _ in range(10)]",
        "append = table.new_append().add(numbered(-1, x=[0]))",
        "in_background(lambda: table.scan().to_arrow())",
    ],
)
def test_interpreter_exits_cleanly_with_work_open(large, opening):
    code = """
        import sys, threading, intarsia
        from series import numbered
        def in_background(call):
            started = threading.Event()
            def loop():
                while True:
                    call()
                    started.set()
            threading.Thread(target=loop, daemon=True).start()
            started.wait()
        table, session = intarsia.Table.open(sys.argv[1]), intarsia.Session()
        session.register_tstable("t", table)
        exec(sys.argv[2])
        print("done")
    """
    assert output(code, large.root(), opening) == "done"
