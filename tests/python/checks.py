"""What tests observe: rows, the files in a folder, refusals and the engine's counters."""

import math
import subprocess
import sys
import textwrap
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa
import pytest

import intarsia

IS_DUCKDB_1 = version("duckdb").startswith("1.")


def _frozen(value):
    if isinstance(value, dict):
        return tuple((name, _frozen(value[name])) for name in sorted(value))
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    # Spark and DuckDB return UUIDs as text.
    return str(value) if isinstance(value, uuid.UUID) else value


def rows(*parts) -> Counter:
    """The rows of handles, scans, Arrow tables or lists of dicts, to compare in any order."""
    found = Counter()
    for part in parts:
        part = part.scan() if isinstance(part, intarsia.Table) else part
        part = part.to_arrow() if hasattr(part, "to_arrow") else part
        found.update(map(_frozen, part.to_pylist() if isinstance(part, pa.Table) else part))
    return found


def column(table: intarsia.Table, name: str, filter=None) -> list:
    """The values of one column, sorted, with nulls last."""
    return table.scan([name], filter).to_arrow().sort_by([(name, "ascending")])[name].to_pylist()


def folder_contents(root: Path | str) -> dict[Path, bytes]:
    if str(root).startswith("s3://"):
        from stores import objects, server_of_environment

        return objects(server_of_environment(), root)
    return {path: path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


@contextmanager
def unchanged(table: intarsia.Table) -> Iterator[None]:
    """Checks that the block leaves the handle, and every file of the table, as they were."""

    def state():
        return table.version(), table.metadata(), table.schema(), folder_contents(table.root())

    before = state()
    yield
    assert state() == before


@contextmanager
def refused(table: intarsia.Table, error, match: str | None = None):
    """Checks that the block raises `error`, which names the table, and changes nothing."""
    with unchanged(table), pytest.raises(error, match=match) as caught:
        yield caught
    if isinstance(caught.value, intarsia.IntarsiaError):
        assert caught.value.table_root == table.root()


@contextmanager
def counted() -> Iterator[dict[str, int]]:
    """Yields a dict that, after the block, holds how far each engine counter rose."""
    before = intarsia._core.counters()
    growth: dict[str, int] = {}
    yield growth
    growth.update({name: now - before[name] for name, now in intarsia._core.counters().items()})


def wait_until(condition):
    """The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def start_python(script: str, *arguments) -> subprocess.Popen[str]:
    """Runs `script` in a new process that can import the modules of this folder."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    return subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, text=True)


def output_of(process: subprocess.Popen[str]) -> str:
    output, _ = process.communicate()
    assert process.returncode == 0
    return output.strip()


@contextmanager
def advises(*phrases: str):
    """Checks that the block raises an error whose message has every phrase."""
    with pytest.raises((intarsia.IntarsiaError, TypeError, ValueError)) as caught:
        yield caught
    for phrase in phrases:
        assert phrase in str(caught.value)
