"""PyIceberg and DuckDB read the same rows as we do after each operation."""

import pyarrow as pa
import pytest
from checks import rows
from judges import read_with_pyiceberg
from manifests import live_files
from pyiceberg.table import StaticTable
from sample_types import EVERY_TYPE, PRIMITIVES
from series import (
    READINGS,
    create_numbered,
    create_series,
    keyed,
    numbered,
    readings,
    update,
    updated,
)


@pytest.mark.parametrize("schema", [None, READINGS], ids=["no schema", "schema"])
def test_empty_table(root, judges, format_version, schema):
    judges.agree(create_series(root, schema=schema, format_version=format_version), [])


@pytest.mark.parametrize("partition_by", [[], ["day(ts)", "bucket(2, device)"]], ids=str)
def test_each_step_of_the_main_job(root, judges, format_version, partition_by):
    table = create_series(root, partition_by=partition_by, format_version=format_version)
    table.append(readings(range(20)), max_rows_per_row_group=8)
    judges.agree(table, readings(range(20)))
    table.append(readings(range(20, 30)))
    model = readings(range(30))
    judges.agree(table, model)

    table.add_columns(pa.schema([("temp_f", pa.float64())]))
    judges.agree(table, model.append_column("temp_f", pa.nulls(60)))

    keys = [(device, at) for at in range(30) for device in "ab"]
    backfill = keyed(keys, temp_f=[32 + 1.8 * at for _, at in keys])
    assert update(table, backfill).bytes_copied > 0
    model = pa.Table.from_pylist(updated(model, backfill))
    judges.agree(table, model)

    correction = keyed([("b", 3), ("a", 29)], temp=[None, 100.0])
    update(table, correction)
    judges.agree(table, updated(model, correction))
    judges.agree(table, updated(model.slice(58, 1), correction), filter="temp > 50")


def test_each_way_to_remove_rows(table_of, judges, format_version, delete_mode):
    table = table_of(
        readings(range(0, 96, 8)), partition_by=["day(ts)"], format_version=format_version
    )
    table.delete_where("temp = 8 OR temp = 32", delete_mode)
    table.delete_where("temp = 16", delete_mode)
    judges.agree(table, readings([0, 24, *range(40, 96, 8)]))
    table.overwrite(readings([41]), "temp = 40 OR temp = 48")
    judges.agree(table, readings([0, 24, 41, *range(56, 96, 8)]))
    table.dynamic_partition_overwrite(readings([1, 73]))
    table.expire_snapshots(keep_last=1)
    judges.agree(table, readings([1, 24, 41, 56, 64, 73]))


def test_every_type_appended_spliced_and_rewritten(root, judges, format_version):
    table = create_numbered(root, format_version=format_version)
    table.append(numbered(**EVERY_TYPE), max_rows_per_row_group=2)
    judges.agree(table, numbered(**EVERY_TYPE))
    rotated = numbered(**{name: values.take([2, 0, 1]) for name, values in EVERY_TYPE.items()})
    for names in (list(EVERY_TYPE)[::2], list(EVERY_TYPE)[1::2]):
        assert update(table, rotated.select(["id", *names])).bytes_copied > 0
    judges.agree(table, rotated)
    table.delete_where("id = 0")
    judges.agree(table, rotated.slice(1))


def test_pyiceberg_can_inspect_our_files_and_metrics(series):
    update(series, keyed([("a", 0)], temp=[None]))
    (file,) = StaticTable.from_metadata(series.root()).inspect.files().to_pylist()
    metrics = file["readable_metrics"]["temp"]
    assert (metrics["null_value_count"], metrics["lower_bound"], metrics["upper_bound"]) == (
        1,
        0,
        3,
    )


BUCKETED = [name for name in PRIMITIVES if name not in ("boolean", "float", "double")]
TRUNCATED = ["decimal_9", "decimal_38", "string", "binary"]


@pytest.mark.parametrize(
    ("transform", "name"),
    [("bucket(7, x)", name) for name in BUCKETED]
    + [("truncate(3, x)", name) for name in TRUNCATED]
    + [(f"{unit}(x)", name) for unit in ("year", "month") for name in ("date", "timestamptz")]
    + [("hour(x)", "timestamp")],
)
def test_partition_values_are_those_of_pyiceberg(table_of, transform, name):
    table = table_of(numbered(x=PRIMITIVES[name]), partition_by=[transform])
    theirs = StaticTable.from_metadata(table.root())
    apply = theirs.spec().fields[0].transform.transform(theirs.schema().find_type("x"))
    expected = {apply(value) for value in PRIMITIVES[name].to_pylist()}
    assert {value for file in live_files(table) for value in file["partition"].values()} == expected
    assert rows(read_with_pyiceberg(table)) == rows(table)


@pytest.mark.parametrize("name", [name for name in PRIMITIVES if name != "double"])
def test_identity_partition_of_every_type(table_of, judges, name):
    data = numbered(x=PRIMITIVES[name])
    judges.agree(table_of(data, partition_by=["x"]), data)
