"""Who uses the disk, which call made each commit, and what has changed since."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import advises, refused, rows, unchanged
from commands import json_rows, report, run
from derived_tables import appending
from series import create_series, keyed, patch, readings, update

import intarsia


def folder_bytes(table):
    return sum(path.stat().st_size for path in Path(table.root()).rglob("*") if path.is_file())


def live_bytes(table, **state):
    return sum(file.size_bytes for file in table.scan(**state).files())


@pytest.mark.disk
def test_disk_usage_adds_up_and_each_named_call_frees_its_part(series):
    root, tagged = Path(series.root()), live_bytes(series)
    series.tag("first")
    series.update_where("temp = 1", {"temp": 9})
    replaced = live_bytes(series)
    series.update_where("temp = 2", {"temp": 9})
    series.update_schema().drop_column("note").commit()
    (root / "data/lost.parquet").write_bytes(bytes(100))
    (root / "README").write_bytes(bytes(30))

    usage = series.disk_usage()
    assert usage.live_bytes + usage.dead_bytes == live_bytes(series) and usage.dead_bytes > 0
    assert (usage.history_bytes, usage.tag_bytes) == (replaced, {"first": tagged})
    assert (usage.stray_bytes, usage.other_bytes) == (100, 30)
    known = live_bytes(series) + replaced + tagged + 130
    assert known + usage.metadata_bytes == usage.total_bytes == folder_bytes(series)
    assert usage.freed_by["tags"] == "drop_tag(), then expire_snapshots()"

    series.optimize()
    series.drop_tag("first")
    series.expire_snapshots(keep_last=1)
    series.vacuum("0s", apply=True)
    usage = series.disk_usage()
    assert (usage.dead_bytes, usage.history_bytes, usage.tag_bytes, usage.stray_bytes) == (
        0,
        0,
        {},
        0,
    )
    assert usage.live_bytes + usage.metadata_bytes + 30 == folder_bytes(series)


def test_a_file_counts_for_the_newest_tag_and_patches_are_live(series):
    shared = live_bytes(series)
    series.tag("older")
    series.append(readings([9]))
    series.tag("newer")
    series.update_where("temp = 1", {"temp": 5})
    written = patch(series, keyed([("a", 9)], temp=[0.0])).patch_file_bytes
    usage = series.disk_usage()
    assert usage.tag_bytes == {"older": 0, "newer": shared}
    assert usage.live_bytes == live_bytes(series) + written


def test_optimize_removes_a_dropped_column_and_a_dropped_field(table_of):
    data = pa.table({"id": [1], "gone": ["x"], "point": [{"kept": 1, "gone": 2}]})
    table = table_of(data)
    table.update_schema().drop_column("gone").drop_column(("point", "gone")).commit()
    assert table.optimize().files_added == 1
    [file] = table.scan().files()
    assert pq.read_table(file.path).to_pylist() == [{"id": 1, "point": {"kept": 1}}]
    with unchanged(table):
        table.optimize()


def test_history_names_each_call_and_the_columns_that_it_set(series):
    new = pa.schema({"new": pa.float64()})
    update(series, keyed([("a", 0)], temp=[1.0], note=["x"]))
    series.set_columns(keyed([("a", 0)], extra=[1]), mode="patch")
    series.fold()
    series.backfill(lambda batch: {"new": batch["temp"]}, reads=["temp"], columns=new)
    series.upsert(keyed([("a", 1), ("c", 1)], note=["y", "z"]))
    series.update_where("temp = 2", {"temp": 3})
    series.retype_column("extra", pa.float64())
    series.derive({"twice": "temp * 2"})
    series.delete_where("device = 'c'")
    with series.writer(maintain=False) as writer:
        writer.write(readings([5]))
    series.optimize()
    series.overwrite(readings([0]))
    series.set_properties({"intarsia.retention": "1d"})
    series.maintain()
    assert [(entry.call, *entry.columns) for entry in series.history()] == [
        ("append",),
        ("update_rows", "temp", "note"),
        ("set_columns", "extra"),
        ("fold",),
        ("backfill", "new"),
        ("upsert", "note"),
        ("update_where", "temp"),
        ("retype_column", "extra"),
        ("derive", "twice"),
        ("delete_where",),
        ("writer",),
        ("optimize",),
        ("overwrite",),
        ("retention",),
    ]
    assert "temp, note" in str(series.history())


@pytest.mark.disk
def test_history_shows_rollbacks_and_knows_no_call_of_another_engine(series, by_pyiceberg):
    series.append(readings([8]))
    series.rollback(version=2)
    series.rollback(version=3)
    by_pyiceberg(series, appending(readings([9])))
    history = series.history()
    calls = [(entry.version, entry.call) for entry in history]
    assert calls == [(2, "append"), (3, "append"), (4, "rollback"), (5, "rollback"), (6, None)]
    first, second = (entry.snapshot_id for entry in history[:2])
    assert [(entry.parent_id, entry.snapshot_id) for entry in history[2:4]] == [
        (second, first),
        (first, second),
    ]


def test_changes_start_from_a_tag_or_a_time(series):
    series.tag("before")
    between = series.history()[-1].timestamp
    while datetime.now(UTC) < between + timedelta(milliseconds=2):
        pass
    series.update_where("device = 'a' AND temp = 1", {"temp": 9})
    expected = rows(series.changes(2).read_all())
    assert len(expected) == 1
    assert rows(series.changes(from_tag="before").read_all()) == expected
    assert rows(series.changes(since=between).read_all()) == expected
    assert series.changes(since="1d").read_all()["change"].to_pylist() == ["insert"] * 8
    series.drop_tag("before")
    series.expire_snapshots(keep_last=1)
    with advises("No snapshot is kept from as early"):
        series.changes(since="1d")


def test_changes_take_one_start_that_lies_before_the_end(series):
    series.append(readings([9]))
    series.tag("late")
    for start in [{}, {"from_version": 2, "since": "1d"}]:
        with refused(series, intarsia.InputError, "exactly one of"):
            series.changes(**start)
    with refused(series, intarsia.InputError, "later than to_version"):
        series.changes(from_tag="late", to_version=2)
    with refused(series, intarsia.InputError, "no tag 'absent'"):
        series.changes(from_tag="absent")


@pytest.mark.parametrize("state", ["whole", "patched", "patched earlier", "wider"])
@pytest.mark.parametrize("names_version", [False, True])
def test_tagging_the_same_state_again_does_nothing(root, state, names_version):
    table = create_series(root)
    table.append(readings([0]))
    if state.startswith("patched"):
        patch(table, keyed([("a", 0)], temp=[9.0]))
    if state == "wider":
        table.add_columns(pa.schema({"x": pa.int64()}))
    version = table.version() if names_version or state == "patched earlier" else None
    if state == "patched earlier":
        table.append(readings([1]))
    table.tag("training", version=version)
    with unchanged(table):
        assert intarsia.Table.open(root).tag("training", version=version) == table.version()
    table.append(readings([2]))
    with refused(table, intarsia.InputError, "names another state"):
        table.tag("training")


def test_the_commands(weather):
    weather.tag("loaded")
    Path("february.csv").write_text("site,at,temp,wind\na,2024-02-01T00:00:00Z,27,3\n")
    run("append air.weather february.csv")
    weather.update_where("site = 'a'", {"wind": 0})
    run("""delete air.weather --where "site = 'b'" """)
    assert [
        tuple(row.values()) for row in json_rows("changes air.weather --from-tag loaded --summary")
    ] == [
        ("insert", None, 1),
        ("delete", None, 1),
        ("update", None, 3),
        ("update", "wind", 3),
    ]
    assert run("changes air.weather --since 1d").startswith("From 1d ago to version 6:")
    assert "exactly one of --from, --from-tag and --since" in run(
        "changes air.weather --since 1d --from 2", status=1
    )
    assert run("history air.weather").splitlines()[-2].split()[-3:] == ["update_where", "5", "wind"]
    assert report("info air.weather --disk")["total_bytes"] == folder_bytes(weather)
    shown = run("info air.weather --disk")
    assert "tag loaded" in shown and "intarsia vacuum --apply" in shown
