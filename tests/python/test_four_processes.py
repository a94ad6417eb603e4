"""A writer, a backfill, a corrector and a reader share a table, and are killed in turn."""

import json
import random
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import live_roles
import pytest
from checks import rows
from judges import read_with_pyiceberg

import intarsia

# What each logs when a call has returned, and how many of those it gets to before it is killed.
ROLES = {
    "write": ("written", 70),
    "backfill": ("filled", 2),
    "correct": ("corrected", 6),
    "read": ("read", 3),
}


class Processes:
    def __init__(self, root, folder):
        self.root, self.folder, self.running = root, folder, {}
        self.numbers, self.first_line = count(0, 1_000_000), {}

    def start(self, role):
        arguments = [role, self.root, self.folder / role, self.folder / "stop", next(self.numbers)]
        (self.folder / role).touch()
        self.first_line[role] = len(self.log(role))
        self.running[role] = subprocess.Popen(
            [sys.executable, live_roles.__file__, *map(str, arguments)]
        )

    def log(self, role, first_line=0):
        return list(map(json.loads, (self.folder / role).read_text().split("\n")[first_line:-1]))

    def entries(self, role, kind, first_line=0):
        return [entry for entry in self.log(role, first_line) if kind in entry]

    def wait_for(self, condition, failure, pause=0.05):
        deadline = time.monotonic() + 300
        while not condition():
            for role, process in self.running.items():
                assert process.poll() is None, f"{role} has ended"
            assert time.monotonic() < deadline, failure
            time.sleep(pause)

    def wait_for_progress(self, role):
        kind, calls = ROLES[role]
        self.wait_for(
            lambda: len(self.entries(role, kind, self.first_line[role])) >= calls,
            f"{role} makes no progress",
        )

    def wait_for_a_moment_of_work(self, role):
        """Any part of a call is as likely as another. A kill during a rest would show nothing."""
        rests = self.entries(role, "rests")

        def is_at_work():
            time.sleep(random.random() * (rests[-1]["rests"] if rests else 0.1))
            return "rests" not in self.log(role)[-1]

        self.wait_for(is_at_work, f"{role} only rests", pause=0)

    def kill(self, role):
        process = self.running.pop(role)
        process.kill()
        process.wait()


def is_thinned(table):
    table.refresh()
    return "intarsia.thinned-at" in table.properties()


def run_with_kills(root, folder):
    processes = Processes(root, folder)
    try:
        for role in ROLES:
            processes.start(role)
        for role in [*ROLES, *ROLES]:
            processes.wait_for_progress(role)
            processes.wait_for_a_moment_of_work(role)
            processes.kill(role)
            processes.start(role)
        processes.wait_for_progress("write")
        # Upkeep is in the background, and a kill or a busy machine may have held it up.
        table = intarsia.Table.open(root)
        processes.wait_for(lambda: is_thinned(table), "The history is not thinned", pause=0.5)
        (folder / "stop").touch()
        assert [process.wait(300) for process in processes.running.values()] == [0] * len(ROLES)
    finally:
        for role in list(processes.running):
            processes.kill(role)
    return processes


@pytest.fixture(params=["disk", pytest.param("minio", marks=pytest.mark.servers)])
def place(request, tmp_path, url):
    if request.param == "disk":
        return tmp_path / "table"
    request.getfixturevalue("minio_in_environment")
    return url


def test_the_table_holds_what_was_acknowledged(place, tmp_path: Path):
    table = intarsia.TimeSeriesTable.create(
        table_root=place,
        index_column="t",
        index_type="int64",
        entity_columns=["device"],
        schema=live_roles.SCHEMA,
    )
    logs = run_with_kills(place, tmp_path)
    table.refresh()
    stored = {(row["device"], row["t"]): row for row in table.scan().to_arrow().to_pylist()}
    times = {t for _, t in stored}
    assert table.scan().count() == len(times) * len(live_roles.DEVICES)

    written = {entry["written"] for entry in logs.entries("write", "written")}
    assert written <= times <= {entry["tried"] for entry in logs.entries("write", "tried")}
    assert {t for entry in logs.entries("read", "read") for t in entry["read"]} <= times

    filled = {t for entry in logs.entries("backfill", "filled") for t in entry["filled"]}
    assert filled
    for (_, t), row in stored.items():
        assert row["x"] == t and row["double"] in ([2 * t] if t in filled else [2 * t, None])

    # A correction that was not acknowledged may have landed or not.
    allowed = {key: {None} for key in stored}
    for entry in logs.entries("correct", "device"):
        key = entry["device"], entry["t"]
        allowed[key] = (
            {entry["corrected"]} if "corrected" in entry else allowed[key] | {entry["trying"]}
        )
    assert all(row["fix"] in allowed[key] for key, row in stored.items())

    assert is_thinned(table)
    table.fold()
    assert rows(read_with_pyiceberg(table)) == rows(list(stored.values()))
    assert table.verify().ok
