"""overwrite() and dynamic_partition_overwrite()."""

from checks import refused, rows, unchanged
from manifests import data_paths
from series import READINGS, create_series, numbered, readings

import intarsia


def test_overwrite_without_a_filter_replaces_everything(series):
    assert series.overwrite(readings([1, 9], "c")) == 2
    assert rows(series) == rows(readings([1, 9], "c"))


def test_overwrite_with_a_filter_is_one_snapshot(series):
    assert series.overwrite(readings([2, 9], "a"), "temp >= 2") == 2
    assert rows(series) == rows(readings([0, 1]), readings([2, 9], "a"))
    operations = [each["summary"]["operation"] for each in series.metadata()["snapshots"]]
    assert operations == ["append", "overwrite"]


def test_overwrite_keeps_rows_for_which_the_filter_is_null(table_of):
    table = table_of(numbered(x=[None, 1]))
    table.overwrite(numbered(1, x=[2]), "x != 5")
    assert rows(table) == rows(numbered(x=[None, 2]))


def test_overwrite_with_an_empty_source_only_deletes(series):
    assert series.overwrite(readings([]), "device = 'a'") == 0
    assert rows(series) == rows(readings(range(4), "b"))


def test_overwrite_may_be_a_tables_first_write(root):
    table = create_series(root)
    table.overwrite(readings([0]))
    assert rows(table) == rows(readings([0]))


def test_dynamic_overwrite_replaces_just_the_partitions_of_its_rows(root, format_version):
    table = create_series(
        root, schema=READINGS, partition_by=["day(ts)", "device"], format_version=format_version
    )
    table.append(readings([0, 1, 24, 25]))
    table.delete_where("temp = 24", "merge-on-read")
    before = data_paths(table)
    assert table.dynamic_partition_overwrite(readings([25, 30, 48], "a")) == 3
    assert rows(table) == rows(readings([0, 1, 25]), readings([30, 48], "a"))
    assert len(before - data_paths(table)) == 1


def test_dynamic_overwrite_replaces_the_null_partition(table_of):
    table = table_of(numbered(site=[None, "null", "x"]), partition_by=["site"])
    table.dynamic_partition_overwrite(numbered(3, site=[None]))
    assert rows(table) == rows(numbered(1, site=["null", "x", None]))


def test_dynamic_overwrite_of_an_unpartitioned_table_is_refused(series):
    with refused(series, intarsia.InputError, r"overwrite\(\)"):
        series.dynamic_partition_overwrite(readings([9]))


def test_dynamic_overwrite_with_no_rows_replaces_nothing(table_of):
    table = table_of(readings([0]), partition_by=["device"])
    with unchanged(table):
        assert table.dynamic_partition_overwrite(readings([])) == 0
