"""`maintain`, and the worker that calls it."""

import time
from pathlib import Path

import pytest
from checks import output_of, rows, start_python, unchanged, wait_until
from series import create_series, keyed, patch, readings, stream

import intarsia


@pytest.fixture
def untidy(series):
    series.set_properties({"history.expire.max-snapshot-age-ms": 0})
    series.append(readings([4]))
    patch(series, keyed([("a", 1)], temp=[9.0]))
    return series


def test_each_step_is_a_commit_of_its_own(untidy, judges):
    expected = untidy.scan().to_arrow()
    report = untidy.maintain()
    assert report.steps == ("fold", "optimize", "indexes", "expiry")
    assert report.committed_version == untidy.version() == report.starting_version + 3
    assert (
        report.fold.patches_folded,
        report.optimize.files_removed,
        len(report.expiry.snapshots),
    ) == (1, 2, 4)
    assert report.to_dict()["optimize"]["files_added"] == 1
    assert len(list(Path(untidy.root()).glob("data/*"))) == 1
    judges.agree(untidy, expected)
    with unchanged(untidy):
        assert untidy.maintain().steps == ()


def test_each_step_has_a_switch(untidy):
    steps = ["retention", "derive", "fold", "optimize", "expiry", "indexes", "head"]
    off = dict.fromkeys(steps, False)
    with unchanged(untidy):
        assert untidy.maintain(**off).fold is None
    for step in ("indexes", "fold", "optimize", "expiry"):
        assert untidy.maintain(**off | {step: True}).steps == (step,)


def test_files_that_may_be_shared_do_not_expire(untidy):
    untidy.set_properties({"gc.enabled": False})
    report = untidy.maintain()
    assert "expiry" not in report.steps and "gc.enabled" in report.note


def test_the_worker_tidies_an_idle_table_again_and_again(untidy):
    expected = rows(untidy, readings([5]))
    with untidy.start_maintenance(idle="20ms") as worker:
        wait_until(lambda: worker.rounds > 0)
        assert (untidy.info().pending_patches, untidy.info().files) == (0, 1)
        other = intarsia.Table.open(untidy.root())
        appended = other.append(readings([5])).committed_version
        wait_until(lambda: untidy.version() > appended)
    assert worker.errors == [] and rows(untidy) == expected
    worker.stop()


def test_the_worker_waits_for_calls_on_any_handle(untidy):
    other = intarsia.Table.open(untidy.root())
    reader = other.scan().to_reader()
    with untidy.start_maintenance(idle="0s") as worker:
        time.sleep(0.2)
        # Any commit of the worker would make this a conflict.
        source = stream(keyed([("a", 0)], temp=[1.0]), reader.read_all, lambda: time.sleep(0.2))
        other.update_rows(source, columns=["temp"], expected_version=other.version())
        wait_until(lambda: worker.rounds > 0)


def test_the_worker_waits_until_the_table_is_idle(untidy):
    before, started_ms = untidy.version(), time.time_ns() // 10**6
    with untidy.start_maintenance(idle="500ms") as worker:
        wait_until(lambda: worker.rounds > 0)
    first = next(snapshot for snapshot in untidy.history() if snapshot.version > before)
    assert first.timestamp_ms >= started_ms + 500


def test_the_worker_reports_its_errors_and_tries_again(untidy):
    path = Path(untidy.scan().files()[0].path)
    hidden = path.rename(path.with_name("hidden"))
    with (
        pytest.warns(intarsia.IntarsiaWarning, match=path.name),
        untidy.start_maintenance("0s") as worker,
    ):
        wait_until(lambda: worker.errors)
        hidden.rename(path)
        wait_until(lambda: worker.rounds > 0)
    assert "is missing" in worker.errors[0] and untidy.info().pending_patches == 0


def test_a_process_can_fork_and_exit_with_a_worker_running(untidy):
    script = """
        import os, sys, warnings
        import intarsia

        warnings.simplefilter("ignore", DeprecationWarning)
        intarsia.Table.open(sys.argv[1]).start_maintenance(idle="0s")
        if os.fork() == 0:
            sys.exit(0)
        print(os.wait()[1])
    """
    assert output_of(start_python(script, untidy.root())) == "0"
    assert intarsia.Table.open(untidy.root()).verify(deep=True).ok


@pytest.mark.parametrize("is_same_process_busy", [False, True])
def test_the_worker_keeps_up_with_a_table_that_is_never_idle(series, is_same_process_busy):
    busy = series.new_append() if is_same_process_busy else None
    with series.start_maintenance(idle="2s") as worker:
        for at in range(4, 2000):
            series.append(readings([at]))
            if worker.rounds > 0:
                break
    assert worker.rounds > 0 and worker.errors == [] and series.info().files < at - 40
    del busy


def test_the_worker_hides_no_correction_from_set_columns(root):
    table = create_series(root)
    table.append(readings([0], "a"))
    values = table.scan(["device", "ts", "temp"]).to_arrow()
    other = intarsia.Table.open(root)
    other.update_where("device = 'a'", {"temp": 99}, mode="patch")
    with table.start_maintenance(idle="1ms"):
        while other.refresh() == 3:
            time.sleep(0.005)
    with pytest.raises(intarsia.ConflictError, match="temp"):
        table.set_columns(values)
    table.refresh()
    assert table.set_columns(values).rows_updated == 1
