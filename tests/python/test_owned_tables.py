"""A write by path must not be lost to a catalog or another engine that also writes there."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from checks import column, folder_contents, refused, rows
from commands import run
from series import numbered, readings

import intarsia


@pytest.fixture
def theirs(pyiceberg_catalog):
    table = pyiceberg_catalog.create_table("db.t", numbered(x=[0]).schema)
    table.append(numbered(x=[0]))
    return table


def test_a_catalogs_table_is_read_by_path_and_written_through_it(theirs, tmp_path):
    table = intarsia.Table.open(theirs.location())
    assert rows(table) == rows(numbered(x=[0]))
    for call in (
        lambda: table.append(numbered(1, x=[1])),
        lambda: table.delete_where("TRUE"),
        lambda: table.set_properties({"a": "b"}),
        lambda: table.expire_snapshots(keep_last=1),
        lambda: table.vacuum("0s", apply=True),
        lambda: intarsia.FilesystemCatalog(tmp_path / "theirs").drop_table("db", "t"),
        table.maintain,
    ):
        with refused(table, intarsia.UnsupportedError, r"from_pyiceberg.*upgrade\(\)"):
            call()
    intarsia.Table.from_pyiceberg(theirs).append(numbered(1, x=[1]))
    assert rows(theirs.refresh().scan()) == rows(numbered(x=[0, 1]))


def test_only_an_upgrade_that_names_the_table_adopts_it(theirs, tmp_path):
    def command(line, **options):
        return run(f"-w {tmp_path}/theirs {line}", **options)

    before = folder_contents(tmp_path / "theirs")
    assert "Skipped db.t" in command("upgrade")
    assert json.loads(command("upgrade --json"))[0]["skipped"]
    assert "`intarsia upgrade TABLE`" in command("delete db.t --where TRUE", status=1)
    assert folder_contents(tmp_path / "theirs") == before
    command("upgrade db.t")
    assert "Deleted 1 row" in command("delete db.t --where TRUE")


def test_an_open_handle_sees_that_a_catalog_has_committed(series, catalog, pyiceberg_catalog):
    theirs = pyiceberg_catalog.register_table("db.t", series.metadata_location())
    theirs.append(readings([4]).cast(series.schema()))
    with refused(series, intarsia.UnsupportedError, "A catalog has committed.*from_pyiceberg"):
        series.append(readings([5]))
    intarsia.Table.from_pyiceberg(theirs).append(readings([5]))
    assert rows(theirs.refresh().scan()) == rows(readings(range(6)))


def test_a_table_that_was_handed_over_takes_no_write_by_path(series, pyiceberg_catalog):
    stale = intarsia.Table.open(series.root())
    series.set_properties({"intarsia.other-catalog": True})
    for table in (series, stale):
        with refused(table, intarsia.UnsupportedError, "belongs to a catalog"):
            table.append(readings([5]))
    theirs = pyiceberg_catalog.register_table("db.t", series.metadata_location())
    intarsia.Table.from_pyiceberg(theirs).append(readings([4]))
    assert rows(theirs.refresh().scan()) == rows(readings(range(5)))


@pytest.mark.parametrize("later_commits", [0, 1])
def test_a_handle_whose_commit_was_written_over_says_so(series, tmp_path, later_commits):
    path = Path(series.root(), "metadata/v3.metadata.json")
    intarsia.Table.open(series.root()).append(readings([9]))
    shutil.move(path, rivals := tmp_path / "rival.json")
    path.with_name("version-hint.text").write_text("2")
    series.append(readings([4]))
    shutil.move(rivals, path)
    for _ in range(later_commits):
        intarsia.Table.open(series.root()).append(readings([10]))
    for call in (lambda: series.append(readings([5])), series.refresh, series.scan, series.latest):
        with refused(series, intarsia.CorruptTableError, "version 3.*Open the table again"):
            call()
    table = intarsia.Table.open(series.root())
    table.append(readings([4]))
    assert column(table, "temp", "device = 'a' AND temp < 10") == [0, 1, 2, 3, 4, 9]


def test_a_drop_leaves_a_folder_with_the_users_files_alone(catalog, table_of, tmp_path):
    table = table_of(numbered(x=[0]))
    (raw := Path(table.root(), "raw")).mkdir()
    (raw / "source.csv").write_text("id\n")
    with refused(table, intarsia.InputError, "also holds 'raw'.*Move it out first"):
        catalog.drop_table("db", "t")
    shutil.move(raw, tmp_path)
    catalog.drop_table("db", "t")
    assert not Path(table.root()).exists()


@pytest.mark.parametrize("name", ["source.csv", "source.parquet"])
def test_the_users_files_in_a_folder_named_data_are_not_the_tables(catalog, table_of, name):
    (source := Path(catalog.table_location("db", "t"), "data", name)).parent.mkdir(parents=True)
    pq.write_table(numbered(1, x=[1]), source)
    table = table_of(numbered(x=[0]))
    with refused(table, intarsia.InputError, f"also holds 'data/{name}'.*Move it out first"):
        catalog.drop_table("db", "t")
    if name.endswith(".csv"):
        assert table.vacuum("0s", apply=True).files == ()
        source.rename(source.parents[3] / name)
    else:
        table.new_append().add_data_file(source).commit()
    catalog.drop_table("db", "t")
    assert not Path(table.root()).exists()
