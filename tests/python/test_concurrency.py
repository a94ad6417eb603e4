"""Writers that race, lag behind or die."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from checks import column, output_of, rows, start_python
from manifests import data_paths
from series import (
    create_numbered,
    create_series,
    keyed,
    numbered,
    readings,
    stream,
    update,
)

import intarsia


def test_append_that_loses_a_race_retries_on_the_new_parent(series, root, judges):
    def rival():
        intarsia.Table.open(root).append(readings([4]))

    assert series.append(stream(readings([5]), rival)).committed_version == 4
    judges.agree(series, readings(range(6)))


def test_loser_of_a_race_for_one_bucket_fails(series, root):
    rival = intarsia.Table.open(root)
    with pytest.raises(intarsia.DuplicateKeyError):
        series.append(stream(readings([4.5]), lambda: rival.append(readings([4]))))
    assert series.version() == 2
    assert rows(intarsia.Table.open(root)) == rows(readings(range(5)))
    assert set(root.glob("data/**/*.parquet")) == data_paths(rival)


def test_racing_first_appends_agree_on_the_columns(root):
    table, rival = create_series(root), intarsia.Table.open(root)
    reordered = readings([1]).select(["note", "temp", "ts", "device"])
    table.append(stream(readings([0]), lambda: rival.append(reordered)))
    assert rows(table) == rows(readings([0, 1]))


def test_racing_first_append_with_other_columns_fails(root):
    table, rival = create_series(root), intarsia.Table.open(root)
    theirs = keyed([("a", 1)], humidity=["high"])
    with pytest.raises((intarsia.SchemaMismatchError, intarsia.ConflictError)):
        table.append(stream(readings([0]), lambda: rival.append(theirs)))
    assert rows(intarsia.Table.open(root)) == rows(theirs)


def test_append_goes_on_over_an_added_column(series, root):
    def rival():
        intarsia.Table.open(root).add_columns(pa.schema([("extra", pa.int32())]))

    series.append(stream(readings([4]), rival))
    assert column(series, "extra") == [None] * 10


def test_overwrite_that_loses_a_race_keeps_the_winners_other_changes(series, root):
    def rival():
        table = intarsia.Table.open(root)
        table.delete_where("temp = 0", "merge-on-read")
        table.append(readings([3], "c"))

    series.overwrite(stream(readings([8]), rival), "temp = 3")
    assert rows(series) == rows(readings([1, 2, 8]))


def test_racing_deletes_from_one_file_all_take_effect(root, format_version, delete_mode):
    create_numbered(root, format_version=format_version).append(numbered(x=range(10)))

    def delete(n):
        return intarsia.Table.open(root).delete_where(f"id = {n}", delete_mode)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(delete, range(8))) == [1] * 8
    assert column(intarsia.Table.open(root), "id") == [8, 9]


def test_racing_updates_have_one_winner(series, root):
    handles = [intarsia.Table.open(root) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        tries = [pool.submit(update, handles[n], keyed([("a", 0)], temp=[n])) for n in range(6)]
    (winner,) = [n for n, each in enumerate(tries) if each.exception() is None]
    assert sum(isinstance(each.exception(), intarsia.ConflictError) for each in tries) == 5
    assert column(handles[winner], "temp", "note = 'a0'") == [winner]


def test_threads_may_share_a_handle(series):
    def append_and_count(at):
        version = series.append(readings([at])).committed_version
        assert series.scan().count() >= 2 * (version + 2)
        return version

    with ThreadPoolExecutor(4) as pool:
        versions = sorted(pool.map(append_and_count, range(4, 24)))
    assert (versions, series.version()) == (list(range(3, 23)), 22)
    assert rows(series) == rows(readings(range(24)))


def test_two_processes_lose_none_of_350_commits(root):
    script = """
        import sys, intarsia
        from series import numbered
        table = intarsia.Table.open(sys.argv[1])
        for n in range(int(sys.argv[2]), 350, 2):
            table.append(numbered(n, x=[n]))
    """
    create_numbered(root)
    for writer in [start_python(script, root, first) for first in (0, 1)]:
        output_of(writer)
    table = intarsia.Table.open(root)
    assert (table.version(), column(table, "id")) == (351, list(range(350)))


def test_idle_handle_never_commits_into_the_hole_of_pruned_metadata(series, root):
    busy = intarsia.Table.open(root)
    busy.set_properties({"write.metadata.delete-after-commit.enabled": "true"})
    an_hour_ago = time.time() - 3600
    for at in range(4, 154):
        os.utime(busy.metadata_location(), (an_hour_ago, an_hour_ago))
        busy.append(readings([at]))
    for version in range(1, 50):
        (root / f"metadata/v{version}.metadata.json").unlink(missing_ok=True)
    assert series.append(readings([154])).committed_version == 154
    assert not (root / "metadata/v3.metadata.json").exists()
    assert (root / "metadata/version-hint.text").read_text() == "154"
    assert rows(intarsia.Table.open(root)) == rows(readings(range(155)))


def test_write_succeeds_after_a_writer_died_before_the_hint(series, root, judges):
    series.append(readings([4]))
    (root / "metadata/version-hint.text").write_text("2")
    table = intarsia.Table.open(root)
    assert table.append(readings([5])).committed_version == 4
    judges.agree(table, readings(range(6)))


def test_killed_writer_leaves_whole_commits_only(root):
    script = """
        import itertools, sys, intarsia
        from series import numbered
        table = intarsia.Table.open(sys.argv[1])
        for first in itertools.count(table.scan().count(), 10):
            print(table.append(numbered(first, x=range(10))).committed_version, flush=True)
    """
    table = create_numbered(root)
    for delay in (0.003, 0.02, 0.05):
        with start_python(script, root) as writer:
            reported = int(writer.stdout.readline())
            time.sleep(delay)
            writer.kill()
        table.refresh()
        assert table.version() >= reported
        assert column(table, "id") == list(range(10 * (table.version() - 1)))


def test_handle_of_a_dropped_table_cannot_write_to_its_successor(catalog, table_of):
    old = table_of(numbered(x=[1]))
    catalog.drop_table("db", "t")
    table_of(numbered(x=[2]))
    with pytest.raises(intarsia.IntarsiaError):
        old.append(numbered(1, x=[3]))
    assert rows(catalog.load_table("db", "t")) == rows(numbered(x=[2]))
