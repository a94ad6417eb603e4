"""delete_where() in both modes, and delete_by_equality()."""

import json
import zlib

import pyarrow as pa
import pytest
from checks import column, counted, refused, rows, unchanged
from manifests import EQUALITY_DELETES, POSITION_DELETES, data_paths, live_files, local
from pyroaring import BitMap64
from series import create_numbered, numbered, readings, update

import intarsia


def test_null_is_not_deleted_by_a_comparison(table_of, judges, format_version, delete_mode):
    table = table_of(numbered(x=[1, 2, None]), format_version=format_version)
    assert table.delete_where("x = 2", delete_mode) == 1
    judges.agree(table, [{"id": 0, "x": 1}, {"id": 2, "x": None}])


def test_file_of_null_and_five_loses_nothing_to_not_five(table_of, delete_mode):
    table = table_of(numbered(x=[None, 5]))
    with unchanged(table):
        assert table.delete_where("x != 5", delete_mode) == 0


def test_rows_deleted_before_are_not_counted_again(table_of, format_version, delete_mode):
    table = table_of(numbered(x=range(6)), format_version=format_version)
    table.delete_where("x < 2", "merge-on-read")
    assert table.delete_where("x < 3", delete_mode) == 1
    assert (table.scan().count(), table.info().rows, column(table, "x")) == (3, 3, [3, 4, 5])
    assert table.delete_where("TRUE", delete_mode) == 3
    assert table.scan().count() == 0


def test_wholly_matching_file_is_dropped_unread(series, delete_mode):
    kept = data_paths(series)
    series.append(readings([24, 25]))
    with counted() as growth:
        assert series.delete_where("ts >= '2024-01-02'", delete_mode) == 4
    assert (data_paths(series), growth["parquet_files_opened"]) == (kept, 0)


@pytest.mark.parametrize(
    ("default", "mode", "delete_files"),
    [(None, None, 0), ("merge-on-read", None, 1), ("merge-on-read", "copy-on-write", 0)],
)
def test_mode_defaults_to_the_property_then_copy_on_write(table_of, default, mode, delete_files):
    table = table_of(numbered(x=[1, 2]), properties=default and {"write.delete.mode": default})
    before = data_paths(table)
    table.delete_where("x = 1", mode)
    assert len(live_files(table, POSITION_DELETES)) == table.info().delete_files == delete_files
    assert (data_paths(table) == before) == bool(delete_files)


def test_unknown_mode_or_no_filter_is_refused(series):
    with refused(series, (ValueError, intarsia.InputError), "sideways"):
        series.delete_where("temp = 1", "sideways")
    for nothing in (None, ""):
        with refused(series, (TypeError, intarsia.QueryError)):
            series.delete_where(nothing)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda table: table.delete_where("id = 3", "copy-on-write"),
        lambda table: table.overwrite(numbered(3, x=[3]), "id = 3"),
        lambda table: table.retype_column("x", pa.float64()),
        lambda table: update(table, numbered(3, x=[30])),
    ],
    ids=["delete", "overwrite", "retype", "update"],
)
def test_deleted_row_stays_deleted_when_its_file_is_rewritten(
    table_of, judges, format_version, rewrite
):
    table = table_of(numbered(x=range(4)), keys=["id"], format_version=format_version)
    table.delete_where("id = 1", "merge-on-read")
    rewrite(table)
    judges.agree(table, [{"id": 0, "x": 0}, {"id": 2, "x": 2}], filter="id < 3")
    assert not live_files(table, POSITION_DELETES)


def test_positions_count_from_the_start_of_the_file(root, judges, format_version):
    table = create_numbered(root, format_version=format_version)
    table.append(numbered(x=range(8)), max_rows_per_row_group=4)
    table.delete_where("id = 5", "merge-on-read")
    assert column(table, "id", "id >= 4") == [4, 6, 7]
    judges.agree(table, [{"id": n, "x": n} for n in range(8) if n != 5])


def test_three_deletes_leave_one_deletion_vector_in_a_proper_puffin_file(table_of):
    table = table_of(numbered(x=range(140_000)), format_version=3)
    for filter in ("id = 1", "id BETWEEN 60000 AND 70000", "id = 139999"):
        table.delete_where(filter, "merge-on-read")
    positions = [1, *range(60_000, 70_001), 139_999]
    (entry,) = live_files(table, POSITION_DELETES)
    content = local(entry["file_path"]).read_bytes()
    footer_size = int.from_bytes(content[-12:-8], "little")
    assert content[:4] == content[-4:] == content[-16 - footer_size :][:4] == b"PFA1"
    (blob,) = json.loads(content[-12 - footer_size : -12])["blobs"]
    assert blob["type"] == "deletion-vector-v1"
    assert blob["properties"] == {
        "referenced-data-file": str(*data_paths(table)),
        "cardinality": str(len(positions)),
    }
    assert blob["offset"] == entry["content_offset"]
    assert blob["length"] == entry["content_size_in_bytes"]
    vector = content[blob["offset"] :][: blob["length"]]
    assert vector[:8] == (len(vector) - 8).to_bytes(4) + bytes.fromhex("d1d33964")
    assert vector[-4:] == zlib.crc32(vector[4:-4]).to_bytes(4)
    assert list(BitMap64.deserialize(vector[8:-4])) == positions
    assert table.scan().count() == 140_000 - len(positions)


def test_equality_delete_matches_whole_tuples_and_nulls(table_of, format_version):
    data = numbered(a=[1, 1, 2, None, None], b=["x", "y", "x", "x", None])
    table = table_of(data, format_version=format_version)
    assert (
        table.delete_by_equality(pa.table({"b": list("yxx"), "a": [1, None, 9]}), ["a", "b"]) == 3
    )
    assert rows(table) == rows(data.take([0, 2, 4]))
    assert (column(table, "id"), table.scan().count()) == ([0, 2, 4], 3)


def test_equality_delete_spares_rows_added_later(table_of, judges, format_version):
    table = table_of(numbered(x=["old"]), format_version=format_version)
    table.delete_by_equality(pa.table({"id": [0]}), ["id"])
    table.append(numbered(x=["new"]))
    assert rows(table) == rows(judges.duckdb.read(table)) == rows(numbered(x=["new"]))


def test_one_equality_delete_file_reaches_every_partition(table_of):
    table = table_of(readings([0, 24, 48]), partition_by=["day(ts)"])
    table.delete_by_equality(pa.table({"device": ["a"]}), ["device"])
    assert len(live_files(table, EQUALITY_DELETES)) == 1
    assert rows(table) == rows(readings([0, 24, 48], "b"))


@pytest.mark.parametrize(
    "change",
    [
        lambda schema: schema.rename_column("x", "y"),
        lambda schema: schema.widen_column("x", pa.int64()),
        lambda schema: schema.drop_column("x"),
    ],
    ids=["renamed", "widened", "dropped"],
)
def test_equality_delete_outlives_a_change_to_its_column(table_of, change):
    table = table_of(numbered(x=pa.array([-1, 2], pa.int32())))
    table.delete_by_equality(pa.table({"x": [-1]}), ["x"])
    change(table.update_schema()).commit()
    assert column(table, "id") == [1]


@pytest.mark.parametrize("columns", [[], ["absent"], ["note", "note"], ["device"]], ids=str)
def test_equality_delete_on_bad_columns_is_refused(series, columns):
    with refused(series, intarsia.SchemaMismatchError):
        series.delete_by_equality(pa.table({"note": ["a1"]}), columns)


def test_equality_delete_on_a_float_is_refused_as_iceberg_requires(series):
    with refused(series, intarsia.SchemaMismatchError, "temp"):
        series.delete_by_equality(pa.table({"temp": [1.0]}), ["temp"])


def test_equality_delete_of_no_rows_commits_nothing(series):
    with unchanged(series):
        assert series.delete_by_equality(readings([]).select(["note"]), ["note"]) == 0
