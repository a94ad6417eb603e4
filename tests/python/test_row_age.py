"""`ingest_time` and `retention`."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from checks import column, refused, unchanged
from series import TIMESTAMPTZ, create_numbered, create_series, hour, keyed, readings, update

import intarsia


def aged(*days):
    times = [datetime.now(UTC) - timedelta(days=age) for age in days]
    return pa.table({"device": ["a"] * len(days), "ts": pa.array(times, TIMESTAMPTZ), "age": days})


def test_rows_are_stamped_when_they_arrive(root, judges):
    table = create_series(root, ingest_time=True)
    start = datetime.now(UTC)
    table.append(readings([0]))
    assert table.schema().field(-1) == pa.field("_ingest_ts", TIMESTAMPTZ)
    first = column(table, "_ingest_ts")
    assert start <= first[0] == first[1] <= datetime.now(UTC)

    update(table, keyed([("a", 0)], temp=[1.0]))
    table.upsert(readings([0, 1]).append_column("_ingest_ts", pa.nulls(4, TIMESTAMPTZ)))
    table.append(readings([2]).append_column("_ingest_ts", pa.array([hour(0), None], TIMESTAMPTZ)))
    table.optimize()
    supplied, *stamped = column(table, "_ingest_ts")
    assert (supplied, stamped[:2]) == (hour(0), first) and stamped[1] < stamped[2] < stamped[4]
    judges.agree(table, table)


def test_the_ingest_column_must_hold_times(root):
    table = create_series(root, ingest_time=True)
    with refused(table, intarsia.SchemaMismatchError, "_ingest_ts"):
        table.append(readings([0]).append_column("_ingest_ts", pa.array([1, 2])))


@pytest.mark.parametrize("retention", ["90d", timedelta(days=90), "3mo"])
def test_upkeep_deletes_old_rows_and_appending_them_warns(root, retention, judges):
    table = create_series(root, retention=retention)
    table.append(aged(0, 80))
    with pytest.warns(intarsia.IntarsiaWarning, match="retention"):
        table.append(aged(1, 100, 400))
    assert table.maintain(retention=False).rows_deleted == 0
    assert table.maintain().rows_deleted == 2
    assert column(table, "age") == [0, 1, 80]
    judges.agree(table, table)

    table.set_properties({"intarsia.retention": "1w"})
    assert table.maintain().rows_deleted == 1
    with unchanged(table):
        assert table.maintain().steps == ()


def test_bad_retentions(root, series):
    with pytest.raises(intarsia.InputError, match="index of times"):
        create_numbered(root.with_name("numbers"), retention="1d")
    with refused(series, intarsia.InputError, "a duration"):
        series.set_properties({"intarsia.retention": "long"})
