"""scan(): columns, limits, earlier states and the forms of its result."""

import time
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from checks import counted, refused, rows
from manifests import data_paths, snapshot_id
from series import READINGS, readings

import intarsia


def test_every_form_of_the_result_holds_the_same_rows(series):
    scan = series.scan(["note", "temp"], "temp >= 2")
    expected = rows(readings([2, 3]).select(["note", "temp"]))
    assert rows(scan.to_arrow()) == expected
    assert rows(scan.to_reader().read_all()) == expected
    assert rows(pa.table(scan)) == expected
    assert rows(scan.to_pandas().to_dict("records")) == expected
    assert rows(scan.to_polars().to_dicts()) == expected
    assert scan.count() == 4


def test_columns_come_in_the_order_asked_for(series):
    result = series.scan(["temp", "device"], "note = 'b2'").to_arrow()
    assert (result.column_names, result.to_pylist()) == (
        ["temp", "device"],
        [{"temp": 2, "device": "b"}],
    )


def test_no_columns_still_gives_the_number_of_rows(series):
    assert series.scan([], "temp > 0").to_arrow().shape == (6, 0)


def test_empty_result_has_the_schema(series):
    assert series.scan(filter="temp > 99").to_arrow() == series.schema().empty_table()


def test_unknown_column_is_named(series):
    with refused(series, (intarsia.SchemaMismatchError, intarsia.QueryError), "heat"):
        series.scan(["heat"]).to_arrow()


@pytest.mark.parametrize(("limit", "count"), [(0, 0), (3, 3), (5, 5), (99, 6)])
def test_limit_applies_after_the_filter(series, limit, count):
    series.append(readings([4, 5]))
    scan = series.scan(filter="device = 'b'", limit=limit)
    assert scan.count() == scan.to_arrow().num_rows == count
    assert rows(scan) <= rows(readings(range(6), "b"))


def test_scan_stays_at_the_version_it_was_made_at(series):
    scan = series.scan()
    series.overwrite(readings([9]))
    assert rows(scan) == rows(readings(range(4)))


def test_earlier_version_has_the_schema_it_had(series):
    series.add_columns(pa.schema([("extra", pa.int32())]))
    series.update_schema().rename_column("temp", "heat").commit()
    names = [series.scan(version=version).to_arrow().column_names for version in (1, 2, 3, 4)]
    assert names == [
        [],
        READINGS.names,
        [*READINGS.names, "extra"],
        ["device", "ts", "heat", "note", "extra"],
    ]
    assert rows(series.scan(filter="temp = 1", version=2)) == rows(readings([1]))


def test_earlier_state_is_found_by_snapshot_tag_or_time(series):
    first = snapshot_id(series)
    series.tag("first")
    moment = datetime.now(UTC)
    time.sleep(0.01)  # Snapshots are stamped in milliseconds.
    series.append(readings([4]))
    series.add_columns(pa.schema([("extra", pa.int32())]))
    for state in ({"snapshot_id": first}, {"tag": "first"}, {"as_of": moment}):
        assert rows(series.scan(**state)) == rows(readings(range(4)))
    assert series.scan(as_of=timedelta(0)).count() == 10


def test_version_is_found_after_its_metadata_file_is_gone(series, root):
    series.append(readings([4]))
    (root / "metadata/v2.metadata.json").unlink()
    assert rows(intarsia.Table.open(root).scan(version=2)) == rows(readings(range(4)))


@pytest.mark.parametrize(
    "state",
    [
        {"version": 3},
        {"version": 0},
        {"snapshot_id": 12345},
        {"tag": "absent"},
        {"as_of": datetime(2000, 1, 1, tzinfo=UTC)},
        {"as_of": "1d"},
        {"as_of": datetime(2100, 1, 1)},
        {"version": 2, "tag": "main"},
        {"limit": -1},
    ],
    ids=str,
)
def test_state_that_does_not_exist_is_refused(series, state):
    with refused(series, (intarsia.InputError, ValueError)):
        series.scan(**state).to_arrow()


def test_count_without_a_filter_opens_no_data_file(series):
    series.append(readings([4]))
    with counted() as growth:
        assert intarsia.Table.open(series.root()).scan().count() == 10
    assert growth["parquet_files_opened"] == 0


def test_only_wanted_columns_are_decoded(series):
    with counted() as growth:
        series.scan(["temp"]).to_arrow()
    assert growth["column_chunks_decoded"] == 1


def test_files_lists_the_data_files(series):
    (path,) = data_paths(series)
    (file,) = series.scan().files()
    assert (file.path, file.row_count, file.size_bytes) == (str(path), 8, path.stat().st_size)


def test_reader_may_be_abandoned_or_outlive_its_table(series, root):
    for at in range(4, 10):
        series.append(readings([at]))
    series.scan().to_reader().read_next_batch()
    reader = intarsia.Table.open(root).scan().to_reader()
    assert rows(reader.read_all()) == rows(readings(range(10)))
