"""Running the command, in this process or as installed, on a few rows of weather."""

import fcntl
import json
import os
import pty
import shlex
import struct
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

import intarsia
from intarsia.command import main

INSTALLED = Path(sys.executable).with_name("intarsia")
JANUARY = """\
site,at,temp,wind
a,2024-01-01T00:00:00Z,32,5
a,2024-01-01T01:00:00Z,41,1048
a,2024-01-01T02:00:00Z,59,NA
b,2024-01-01T00:00:00Z,NA,7
"""
FEBRUARY = "site,at,temp,wind\na,2024-02-01T00:00:00Z,27.5,3\n"
KEY = "--index at --entity site --every 1h"


@pytest.fixture
def exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("INTARSIA_WAREHOUSE", raising=False)
    Path("january.csv").write_text(JANUARY)
    Path("february.csv").write_text(FEBRUARY)


def run(line, *more, status=0, **options):
    """Returns what the command printed: its output, or if it is to fail, its message."""
    result = CliRunner().invoke(
        main, [*shlex.split(line), *more], catch_exceptions=False, **options
    )
    assert result.exit_code == status, result.output
    assert (result.stdout if status else result.stderr) == ""
    return result.stderr if status else result.stdout


@pytest.fixture
def weather(exports):
    run(f"import air.weather january.csv {KEY}")
    return intarsia.Table.open("warehouse/air/weather")


def column(table, name):
    table.refresh()
    return table.scan().to_arrow().sort_by([("site", "ascending"), ("at", "ascending")])[name]


def report(line, *more):
    return json.loads(run(line, *more, "--json"))


def json_rows(line, *more):
    return [json.loads(row) for row in run(line, *more, "--json").splitlines()]


def installed(line, status=0, **options):
    """Like `run`, in a process of its own."""
    command = [INSTALLED, *shlex.split(line)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert (done.stdout if status else done.stderr) == ""
    return done.stderr if status else done.stdout


def on_terminal(line, *more, columns=80, typed=b"", status=0, **variables):
    """Returns all that the installed command sends to a terminal."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    os.write(ours, typed)
    inherited = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "COLUMNS")}
    process = subprocess.Popen(
        [INSTALLED, *shlex.split(line), *more],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=inherited | {"TERM": "xterm"} | variables,
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux ends a terminal's output with an error.
        while chunk := os.read(ours, 1 << 16):
            shown += chunk
    os.close(ours)
    assert process.wait() == status, shown
    return shown.decode().replace("\r\n", "\n")
