"""Pruning skips files and row groups, and never a row that matches."""

import struct

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import column, counted, rows
from manifests import by_field_id, live_files, local, manifest_list, rewrite_avro
from series import create_numbered, hour, numbered, readings, update

import intarsia

NAN = float("nan")


def surviving(table, filter):
    return len(table.scan(filter=filter).files())


@pytest.mark.parametrize(
    ("filter", "files"),
    [
        ("ts >= '2024-01-03'", 1),
        ("temp BETWEEN 3 AND 24", 2),
        ("temp IN (1, 48)", 2),
        ("temp = 10", 0),
        ("temp IS NULL", 0),
        ("temp IS NAN", 0),
        ("NOT temp < 24", 2),
        ("note LIKE 'c%'", 0),
        (pc.field("ts") == hour(24), 1),
        (pc.field("temp").isin([1.0, 48.0]), 2),
    ],
    ids=str,
)
def test_files_are_pruned_by_their_bounds(series, filter, files):
    series.append(readings([24]))
    series.append(readings([48]))
    with counted() as growth:
        series.scan(filter=filter).to_arrow()
    assert surviving(series, filter) == growth["parquet_files_opened"] == files


def test_row_groups_are_pruned_by_their_statistics(root):
    table = create_numbered(root)
    table.append(numbered(x=range(100)), max_rows_per_row_group=10)
    with counted() as growth:
        assert column(table, "x", "x = 55") == [55]
    assert growth["column_chunks_decoded"] == 1


def test_files_are_pruned_by_a_bucket_that_their_bounds_cannot_tell(table_of):
    table = table_of(numbered(x=range(100)), partition_by=["bucket(4, x)"])
    assert (surviving(table, None), surviving(table, "x = 50")) == (4, 1)


def test_manifest_of_other_partitions_is_not_read(table_of):
    table = table_of(readings([0]), partition_by=["day(ts)"])
    (first_day,) = manifest_list(table)
    table.append(readings([24]))
    local(first_day["manifest_path"]).unlink()
    scan = intarsia.Table.open(table.root()).scan(filter="ts >= '2024-01-02'")
    assert rows(scan) == rows(readings([24]))


@pytest.mark.parametrize(
    "text",
    ["a" * 16 + "z", "é" * 30, "a" * 15 + "\U0010ffff!", "\U0010ffff" * 20, "b" * 5000],
    ids=["ascii", "two bytes", "last cannot rise", "none can rise", "beyond statistics"],
)
def test_long_string_is_found_beyond_a_shortened_bound(table_of, judges, text):
    data = numbered(s=[text])
    table = table_of(data)
    judges.agree(table, data, filter=f"s = '{text}'")
    upper = by_field_id(live_files(table)[0]["upper_bounds"]).get(2)
    assert upper is None or upper.decode() >= text


def test_file_bounds_span_all_row_groups(catalog):
    data = pa.table({"x": [1, 2, 9, 10, 4, 5]})
    table = catalog.create_table("db", "t", data.schema)
    table.append(data, max_rows_per_row_group=2)
    (file,) = live_files(table)
    assert by_field_id(file["lower_bounds"]) == {1: struct.pack("<q", 1)}
    assert by_field_id(file["upper_bounds"]) == {1: struct.pack("<q", 10)}


def test_nan_is_counted_and_never_a_bound(table_of):
    table = table_of(numbered(x=[NAN, 2.0, None], y=[NAN] * 3, z=[1.0] * 3), keys=["id"])
    update(table, numbered(z=[NAN]))
    (file,) = live_files(table)
    assert by_field_id(file["nan_value_counts"]) == {2: 1, 3: 3, 4: 1}
    for side in ("lower_bounds", "upper_bounds"):
        bounds = by_field_id(file[side])
        assert [bounds.get(n) for n in (2, 3, 4)] == [
            struct.pack("<d", 2),
            None,
            struct.pack("<d", 1),
        ]


def test_nothing_is_concluded_from_missing_counts(table_of, delete_mode):
    def forget_counts(_, records):
        for record in records:
            record["data_file"] |= {"null_value_counts": None, "nan_value_counts": None}

    table = table_of(numbered(x=[None, 5.0, NAN]))
    (manifest,) = manifest_list(table)
    rewrite_avro(manifest["manifest_path"], forget_counts)
    table = intarsia.Table.open(table.root())
    assert column(table, "id", "x IS NULL") == [0]
    assert column(table, "id", "x IS NAN") == [2]
    assert table.delete_where("x = 5", delete_mode) == 1
    assert column(table, "id") == [0, 2]


@pytest.mark.parametrize(
    ("narrow", "wide"), [(pa.int32(), pa.int64()), (pa.float32(), pa.float64())], ids=str
)
@pytest.mark.parametrize("partition_by", [[], ["x"]], ids=["bounds", "partitions"])
def test_four_byte_bounds_still_prune_after_widening(table_of, narrow, wide, partition_by):
    table = table_of(pa.table({"x": pa.array([-5, -3], narrow)}), partition_by=partition_by)
    table.update_schema().widen_column("x", wide).commit()
    table.append(pa.table({"x": [2**40]}))
    assert column(table, "x", "x < -4") == [-5]
    assert surviving(table, "x > 0") == 1


def test_filter_sees_null_in_a_column_that_an_old_file_lacks(table_of):
    table = table_of(numbered(x=[1]))
    table.add_columns(pa.schema([("late", pa.int64())]))
    table.append(numbered(1, x=[2], late=[7]))
    assert column(table, "id", "late IS NULL") == [0]
    assert column(table, "id", "late IS NOT NULL") == [1]
    assert column(table, "id", "late != 7") == []


def test_column_without_bounds_in_a_wide_table_is_still_filtered(table_of):
    table = table_of(numbered(**{f"c{n}": [n, -n] for n in range(150)}))
    assert column(table, "id", "c149 = -149") == [1]
