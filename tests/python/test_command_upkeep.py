"""The commands that keep tables in shape."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from checks import rows, unchanged
from commands import INSTALLED, json_rows, report, run
from series import numbered

import intarsia

pytestmark = pytest.mark.usefixtures("exports")


@pytest.fixture
def fragmented(weather):
    for day in range(2, 12):
        Path("day.csv").write_text(f"site,at,temp,wind\na,2024-01-{day:02}T00:00Z,{day},0\n")
        run("append air.weather day.csv")
    weather.refresh()
    return weather


def test_optimize_and_expire_keep_the_rows_in_fewer_files(fragmented):
    before = rows(fragmented)
    assert run("optimize air.weather").startswith("Rewrote 11 files")
    assert "no files to merge" in run("optimize air.weather")
    with unchanged(fragmented):
        assert run("expire air.weather --keep-last 1 --dry-run").startswith("Would expire 11 snap")
    assert len(report("expire air.weather --keep-last 1")["snapshots"]) == 11
    fragmented.refresh()
    assert rows(fragmented) == before
    assert len(list(Path(fragmented.root(), "data").rglob("*.parquet"))) == 1


def test_maintain_does_what_is_due_and_not_switched_off(fragmented):
    assert "optimize" not in report("maintain air.weather --no-optimize")["steps"]
    assert "Rewrote 11 files" in run("maintain air.weather")
    assert run("maintain air.weather").startswith("Nothing was due")


def test_maintain_watches_until_ctrl_c(fragmented):
    command = [INSTALLED, "maintain", "air.weather", "--watch", "--idle", "100ms"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        lines = [process.stdout.readline() for _ in range(2)]
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert f"version {fragmented.refresh()}" in lines[1].decode()
    assert fragmented.info().files == 1


def test_a_watcher_words_its_remedy_for_the_command(fragmented):
    shutil.copytree(fragmented.root(), "copy")
    command = [INSTALLED, "maintain", "./copy", "--watch", "--idle", "100ms"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        warning = process.stderr.readline()
        process.send_signal(signal.SIGINT)
    assert b"Run `intarsia relocate`" in warning


def test_vacuum_only_lists_without_apply(weather):
    stray = Path(weather.root(), "data/left-behind.parquet")
    stray.write_text("x")
    assert "no unused files" in run("vacuum air.weather --apply")
    os.utime(stray, (0, 0))
    with unchanged(weather):
        assert run("vacuum air.weather").startswith("data/left-behind.parquet")
    assert report("vacuum air.weather --older-than 2020-01-01 --apply")["applied"]
    assert not stray.exists() and weather.scan().count() == 4


def test_verify_fails_if_a_file_is_missing(weather):
    assert "is sound" in run("verify air.weather --deep")
    os.remove(path := weather.scan().files()[0].path)
    done = subprocess.run([INSTALLED, "verify", "air.weather"], capture_output=True, text=True)
    assert done.returncode == 1 and Path(path).name in done.stdout and "1 problem" in done.stderr


def test_relocate_lets_a_copy_be_changed(weather):
    shutil.copytree(weather.root(), "warehouse/air/trial")
    with unchanged(weather):
        assert "relocate" in run("delete air.trial --where TRUE", status=1)
        run("relocate air.trial")
        run("delete air.trial --where TRUE")
    assert json_rows("scan air.trial") == []


def test_upgrade_adopts_an_index_and_prints_its_rollback(table_of):
    table = table_of(numbered(x=[1, 2]), numbered(2, x=[3]))
    assert "intarsia upgrade db.t --index" in run("latest db.t", status=1)
    with unchanged(table):
        assert "adopt-index" in report("upgrade db.t --index id --dry-run")["steps"]
    printed = run("upgrade db.t --index id")
    assert json_rows("latest db.t") == [{"id": 2, "x": 3}]
    run(printed.rpartition(": intarsia ")[2])
    assert intarsia.Table.open(table.root()).info().snapshot_id == table.info().snapshot_id


def test_upgrade_with_no_name_takes_every_table_even_after_a_failure(weather):
    assert [done["table"] for done in report("upgrade")] == ["air.weather"]
    shutil.copytree(weather.root(), "warehouse/air/broken")
    Path("warehouse/air/broken/metadata/v2.metadata.json").write_text("{")
    done = subprocess.run([INSTALLED, "upgrade"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "air.weather is up to date.\n")
    assert "air.broken" in done.stderr and "1 of 2" in done.stderr
