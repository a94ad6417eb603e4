"""append(): one commit, its report, its options and batch ids."""

import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import refused, rows, unchanged
from manifests import data_paths, snapshot_id
from series import READINGS, create_numbered, create_series, numbered, readings, stream

import intarsia


def test_report_describes_the_files_written(root):
    table = create_series(root)
    report = table.append(readings(range(5)), max_rows_per_row_group=4)
    (path,) = data_paths(table)
    assert report.to_dict() == {
        "starting_version": 1,
        "committed_version": 2,
        "row_count": 10,
        "row_group_count": 3,
        "files": [str(path)],
        "file_size_bytes": path.stat().st_size,
        "duplicate": False,
        "note": None,
    }
    assert pq.read_metadata(path).num_row_groups == 3


def test_shuffled_batches_become_one_commit_sorted_by_key(root):
    data = readings(range(200), "dcba")
    shuffled = data.take(random.Random(1).sample(range(len(data)), len(data)))
    table = create_series(root)
    (path,) = table.append(pa.Table.from_batches(shuffled.to_batches(37))).files
    in_order = data.sort_by([("device", "ascending"), ("ts", "ascending")])
    assert table.version() == 2
    assert pq.read_table(path).to_pylist() == in_order.to_pylist()


def test_columns_match_by_name_in_any_order(series):
    series.append(readings([4]).select(["note", "ts", "temp", "device"]))
    assert rows(series) == rows(readings(range(5)))


def test_empty_source_commits_nothing(series):
    with unchanged(series):
        report = series.append(readings([]))
    assert (report.row_count, report.starting_version, report.committed_version) == (0, 2, 2)


@pytest.mark.parametrize("name", ["humidity", "Temp", "temp"], ids=["new", "other case", "twice"])
def test_unknown_or_repeated_column_is_refused(series, name):
    with refused(series, intarsia.SchemaMismatchError, name):
        series.append(readings([4]).append_column(name, pa.array([1.0, 2.0])))


def test_missing_column_is_refused_until_the_first_addition(series):
    partial = readings([4]).drop_columns("note")
    with refused(series, intarsia.SchemaMismatchError, "note"):
        series.append(partial)
    series.add_columns(pa.schema([("extra", pa.int32())]))
    series.append(partial)
    assert series.scan(filter="note IS NULL AND extra IS NULL AND temp = 4").count() == 2


def test_missing_required_column_is_refused_after_an_addition(root):
    table = create_series(root, schema=READINGS.set(2, READINGS.field(2).with_nullable(False)))
    table.add_columns(pa.schema([("extra", pa.int32())]))
    for name in ("temp", "device", "ts"):
        with refused(table, intarsia.SchemaMismatchError, name):
            table.append(readings([0]).drop_columns(name))


def test_plain_table_fills_a_missing_optional_column_with_null(table_of):
    table = table_of(numbered(x=[1.5]))
    table.append(pa.table({"id": [1]}))
    assert rows(table) == rows(numbered(x=[1.5, None]))


@pytest.mark.parametrize("key", ["device", "ts"])
def test_first_append_without_a_key_column_sets_no_schema(root, key):
    table = create_series(root)
    with refused(table, intarsia.SchemaMismatchError, key):
        table.append(readings([0]).drop_columns(key))


@pytest.mark.parametrize("key", ["device", "ts"])
def test_null_key_is_refused(series, key):
    source = readings([4]).to_pylist()
    source[1][key] = None
    with refused(series, intarsia.SchemaMismatchError, f"row 1.*{key}"):
        series.append(pa.Table.from_pylist(source, READINGS))


def test_bad_value_in_a_late_batch_rejects_every_batch(root):
    table = create_numbered(root, schema=pa.schema([("id", pa.int64()), ("n", pa.int32())]))
    with refused(table, intarsia.SchemaMismatchError, "row 4.*'n'"):
        table.append(stream(numbered(n=[1, 2, 3]), numbered(3, n=[4, 2**40])))


@pytest.mark.parametrize("codec", ["zstd", "snappy", "gzip", "uncompressed"])
def test_compression_reaches_the_file(series, codec):
    (path,) = series.append(readings([4]), compression=codec).files
    assert pq.read_metadata(path).row_group(0).column(3).compression == codec.upper()
    assert rows(series) == rows(readings(range(5)))


def test_row_groups_follow_the_byte_limit(root):
    source = numbered(blob=[bytes(1000)] * 100)
    (path,) = create_numbered(root).append(source, max_bytes_per_row_group=10_000).files
    footer = pq.read_metadata(path)
    assert 5 <= max(footer.row_group(n).num_rows for n in range(footer.num_row_groups)) <= 10


@pytest.mark.parametrize(
    "options",
    [{"compression": "rar"}, {"max_rows_per_row_group": 0}, {"max_bytes_per_row_group": -1}],
)
def test_bad_write_options_are_refused(series, options):
    with refused(series, (intarsia.InputError, ValueError)):
        series.append(readings([4]), **options)


def test_repeated_batch_id_is_a_no_op_from_any_handle(series):
    stale = intarsia.Table.open(series.root())
    assert not series.append(readings([4]), batch_id="monday").duplicate
    with unchanged(series):
        reports = [table.append(readings([4]), batch_id="monday") for table in (series, stale)]
    for report in reports:
        assert (report.duplicate, report.row_count, list(report.files)) == (True, 0, [])


def test_batch_id_committed_during_the_call_is_a_no_op(series, root):
    def rival():
        intarsia.Table.open(root).append(readings([4]), batch_id="monday")

    assert series.append(stream(readings([4]), rival), batch_id="monday").duplicate
    table = intarsia.Table.open(root)
    assert (table.version(), rows(table)) == (3, rows(readings(range(5))))
    assert set(root.glob("data/**/*.parquet")) == data_paths(table)


def test_batch_id_of_a_failed_append_stays_free(series):
    with refused(series, intarsia.DuplicateKeyError):
        series.append(readings([0]), batch_id="monday")
    assert series.append(readings([4]), batch_id="monday").row_count == 2


def test_batch_ids_outlive_snapshot_expiry(series):
    for at in range(4, 8):
        series.append(readings([at]), batch_id=f"hour {at}, in full")
        series.expire_snapshots(keep_last=1)
    table = intarsia.Table.open(series.root())
    again = [table.append(readings([at]), batch_id=f"hour {at}, in full") for at in (4, 6, 8)]
    assert [report.duplicate for report in again] == [True, True, False]


def test_batch_id_of_a_rolled_back_snapshot_counts_as_not_committed(series):
    before = snapshot_id(series)
    series.append(readings([4]), batch_id="monday")
    metadata = series.metadata()
    metadata["current-snapshot-id"] = metadata["refs"]["main"]["snapshot-id"] = before
    series.commit_metadata(metadata)
    assert not series.append(readings([4]), batch_id="monday").duplicate
    assert rows(series) == rows(readings(range(5)))


def test_append_leaves_earlier_data_files_alone(series):
    before = {path: path.read_bytes() for path in data_paths(series)}
    added = {Path(path) for path in series.append(readings([4])).files}
    assert {path: path.read_bytes() for path in data_paths(series) - added} == before
