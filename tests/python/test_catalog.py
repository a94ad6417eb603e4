"""FilesystemCatalog, and the partitions, sort orders and keys of the tables that it makes."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import folder_contents, refused, rows
from documents import current_fields
from manifests import data_paths
from series import READINGS, create_series, numbered, readings

import intarsia


@pytest.mark.disk
def test_tables_are_listed_loaded_and_dropped(catalog, tmp_path):
    for namespace, name in [("sea", "tides"), ("air", "wind"), ("air", "rain")]:
        catalog.create_table(namespace, name, READINGS).append(readings([0], [name]))
    (tmp_path / "warehouse/air/notes").mkdir()
    assert catalog.list_namespaces() == ["air", "sea"]
    assert catalog.list_tables("air") == ["rain", "wind"]
    assert catalog.table_location("air", "rain") == str(tmp_path / "warehouse/air/rain")
    catalog.drop_table("air", "rain")
    assert not (tmp_path / "warehouse/air/rain").exists()
    assert [catalog.table_exists("air", name) for name in ("rain", "wind")] == [False, True]
    assert rows(catalog.load_table("air", "wind")) == rows(readings([0], ["wind"]))


def test_empty_warehouse_lists_nothing(catalog):
    assert catalog.list_namespaces() == catalog.list_tables("db") == []


def test_time_series_table_loads_as_one(catalog):
    create_series(catalog.table_location("db", "t"))
    assert isinstance(catalog.load_table("db", "t"), intarsia.TimeSeriesTable)


def test_taken_name_is_refused(catalog, table_of):
    table = table_of(numbered(x=[1]))
    with refused(table, intarsia.TableExistsError):
        catalog.create_table("db", "t", READINGS)


@pytest.mark.parametrize("call", ["load_table", "drop_table"])
def test_folder_that_is_no_table_is_not_found_and_kept(catalog, tmp_path, call):
    notes = tmp_path / "warehouse/db/t/notes.txt"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    with pytest.raises(intarsia.TableNotFoundError):
        getattr(catalog, call)("db", "t")
    assert notes.exists()


@pytest.mark.parametrize(
    "name",
    [("..", "table"), ("db", "../../table"), ("", "t"), ("db", "."), ("db", "a/b"), ("db", "t\0")],
    ids=repr,
)
def test_name_cannot_reach_outside_the_warehouse(catalog, series, tmp_path, name):
    before = folder_contents(tmp_path)
    for call in (
        catalog.load_table,
        catalog.drop_table,
        lambda *name: catalog.create_table(*name, READINGS),
    ):
        with pytest.raises(intarsia.InputError):
            call(*name)
    assert folder_contents(tmp_path) == before


def test_link_cannot_reach_outside_the_warehouse(catalog, series, tmp_path):
    (tmp_path / "warehouse/db").mkdir(parents=True)
    (tmp_path / "warehouse/db/t").symlink_to(series.root())
    before = folder_contents(series.root())
    for call in (catalog.load_table, catalog.drop_table):
        with pytest.raises(intarsia.IntarsiaError):
            call("db", "t")
    assert folder_contents(series.root()) == before


@pytest.mark.disk
def test_drop_deletes_nothing_outside_the_table(catalog, table_of, tmp_path):
    outside = tmp_path / "outside/rows.parquet"
    outside.parent.mkdir()
    pq.write_table(numbered(1, x=[2]), outside)
    table = table_of(numbered(x=[1]))
    transaction = table.new_append()
    transaction.add_data_file(outside)
    transaction.commit()
    Path(table.root(), "data/linked").symlink_to(outside.parent)
    catalog.drop_table("db", "t")
    assert outside.exists() and not Path(table.root()).exists()


def test_keys_become_required_identifier_fields(table_of):
    table = table_of(readings([0]), keys=["ts", "device"])
    metadata = table.metadata()
    assert [field["required"] for field in current_fields(metadata)] == [True, True, False, False]
    assert sorted(metadata["schemas"][-1]["identifier-field-ids"]) == [1, 2]


def test_rows_are_written_in_the_sort_order(table_of):
    table = table_of(
        numbered(a=[1, 2, 1, None], b=[2, 0, 1, 0]), sort_by=["a desc nulls last", "b"]
    )
    assert pq.read_table(*data_paths(table))["id"].to_pylist() == [1, 2, 0, 3]


def test_each_partition_gets_its_own_file(table_of):
    table = table_of(readings([0, 1, 24]), partition_by=["day(ts)", "device"])
    folders = {str(path.parent.relative_to(table.root())) for path in data_paths(table)}
    assert folders == {f"data/ts_day=2024-01-0{d}/device={name}" for d in "12" for name in "ab"}
    assert list(table.info().partition_by) == ["day(ts)", "device"]


def test_time_series_table_may_be_partitioned_before_it_has_a_schema(root):
    table = create_series(root, partition_by=["day(ts)", "bucket(2, device)"])
    table.append(readings([0, 24], "a"))
    assert (len(data_paths(table)), rows(table)) == (2, rows(readings([0, 24], "a")))


@pytest.mark.parametrize(
    "options",
    [
        {"partition_by": ["absent"]},
        {"partition_by": ["week(ts)"]},
        {"partition_by": ["day(temp)"]},
        {"partition_by": ["bucket(0, device)"]},
        {"partition_by": ["bucket(4, temp)"]},
        {"partition_by": ["device", "device"]},
        {"partition_by": ["day(ts"]},
        {"sort_by": ["absent"]},
        {"keys": ["absent"]},
        {"keys": ["temp"]},
    ],
    ids=str,
)
def test_bad_layout_creates_nothing(catalog, tmp_path, options):
    with pytest.raises((intarsia.InputError, intarsia.SchemaMismatchError)):
        catalog.create_table("db", "t", READINGS, **options)
    assert not folder_contents(tmp_path)


def test_schema_without_columns_is_refused(catalog):
    with pytest.raises(intarsia.SchemaMismatchError):
        catalog.create_table("db", "t", pa.schema([]))
