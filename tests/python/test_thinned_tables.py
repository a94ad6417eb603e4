"""A table after a day of flushes on a simulated clock, with a mistake an hour before its end."""

from datetime import timedelta
from itertools import pairwise

import pytest
from checks import rows

import intarsia
from bench import simulated_day


def mistake_of(table):
    (mistake,) = (s for s in table.history() if s.call == "update_where")
    assert mistake.deleted_rows == mistake.total_rows
    return mistake


def test_the_folder_levels_off_and_the_mistake_can_be_seen_and_undone(tmp_path, judges):
    hours = simulated_day.write(tmp_path, seconds_between_flushes=60, age_hours=6)
    assert hours[21]["files"] < 1.2 * hours[9]["files"]
    assert max(sizes["metadata_file_bytes"] for sizes in hours) < 500_000

    table = intarsia.Table.open(tmp_path)
    history, mistake = table.history(), mistake_of(table)
    assert timedelta(minutes=59) < history[-1].timestamp - mistake.timestamp < timedelta(minutes=61)
    assert timedelta(hours=5) < history[-1].timestamp - history[0].timestamp < timedelta(hours=6.1)
    assert len(history) < 160 and not any(s.refs for s in history[:-1])
    assert max(b.timestamp - a.timestamp for a, b in pairwise(history)) < timedelta(minutes=62)
    with pytest.raises(
        intarsia.InputError, match=f"nearest kept states are version {mistake.version},"
    ):
        table.scan(as_of=mistake.timestamp + timedelta(seconds=20))
    assert table.verify(deep=True).ok
    table.fold()
    judges.agree(table, table)

    changes = table.changes(mistake.version - 1, mistake.version).read_all()
    assert len(changes) == changes["new_value"].null_count == mistake.total_rows
    table.rollback(version=mistake.version - 1)
    table.fold()
    flushes = range(mistake.total_rows // 10)
    patched = [
        -(flush + 1) if flush % 10 == 8 and flush + 1 in flushes else flush for flush in flushes
    ]
    assert (
        table.scan(filter="device = 'device-0'").to_arrow().sort_by("ts")["value"].to_pylist()
        == patched
    )
    judges.agree(table, table)


@pytest.mark.spark
def test_spark_reads_it_and_expires_it(spark, name):
    simulated_day.write(spark.catalog.table_location("db", name), 120, age_hours=6)
    table = spark.catalog.load_table("db", name)
    table.fold()
    spark.agrees(name)
    mistake, expected = mistake_of(table), rows(table)
    then = spark.query(f"SELECT * FROM db.{name} VERSION AS OF {mistake.snapshot_id}")
    assert rows(then) == rows(table.scan(snapshot_id=mistake.snapshot_id))
    before = rows(table.scan(snapshot_id=mistake.parent_id))

    for cutoff in (mistake.timestamp - timedelta(hours=2), mistake.timestamp + timedelta(days=1)):
        arguments = f"table => 'db.{name}', older_than => TIMESTAMP '{cutoff}'"
        spark.run(f"CALL system.expire_snapshots({arguments})")
        spark.agrees(name)
        table.refresh()
        assert rows(table) == expected and table.verify(deep=True).ok
        assert (
            cutoff > mistake.timestamp or rows(table.scan(snapshot_id=mistake.parent_id)) == before
        )
    assert len(table.history()) <= 2
    with table.writer() as writer:
        writer.write({"device": "late", "ts": mistake.timestamp, "value": 1})
    table.maintain()
    spark.agrees(name)
