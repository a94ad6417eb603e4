"""Each way out that an error about a damaged or foreign table names is followed."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import advises, column, rows
from documents import commit_by_hand, current_fields
from manifests import current_snapshot, data_paths, local
from series import create_numbered, keyed, numbered, patch, readings

import intarsia


def reopened(table):
    return intarsia.Table.open(table.root())


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"torn")])
@pytest.mark.parametrize("kind", ["data", "deletes", "list"])
def test_a_file_is_restored(series, kind, damage):
    series.delete_where("note = 'a0'", "merge-on-read")
    files = {
        "data": data_paths(series),
        "deletes": set(Path(series.root()).rglob("data/*.parquet")) - data_paths(series),
        "list": {local(current_snapshot(series)["manifest-list"])},
    }
    [path] = files[kind]
    copy = path.read_bytes()
    damage(path)
    with advises("estore the file"):
        reopened(series).scan().to_arrow()
    path.write_bytes(copy)
    assert rows(reopened(series)) == rows(readings(range(4))[1:])


@pytest.mark.parametrize("way", ["restore", "delete the hint"])
def test_a_version_that_the_hint_names_is_missing(series, tmp_path, way):
    series.append(readings([4]))
    path = Path(series.metadata_location())
    shutil.move(path, tmp_path / "lost")
    with advises("Restore it, or delete the hint to go on from version 2"):
        reopened(series)
    if way == "restore":
        shutil.move(tmp_path / "lost", path)
    else:
        path.with_name("version-hint.text").unlink()
    reopened(series).append(readings([5]))
    assert rows(reopened(series)) == rows(readings([0, 1, 2, 3, 5] + [4] * (way == "restore")))


def test_a_fork_is_settled_by_moving_a_branch_away(pyiceberg_catalog, tmp_path):
    theirs = pyiceberg_catalog.create_table("db.t", numbered(v=[0]).schema)
    theirs.append(numbered(v=[0]))
    wanted = local(theirs.metadata_location)
    unwanted = Path(shutil.copy(wanted, wanted.with_name("00001-other.metadata.json")))
    with advises("Open either file by its path", "move the metadata files of the unwanted branch"):
        intarsia.Table.open(theirs.location())
    assert column(intarsia.Table.open(unwanted), "v") == [0]
    shutil.move(unwanted, tmp_path)
    assert column(intarsia.Table.open(theirs.location()), "v") == [0]


def test_a_file_with_no_version_is_written_through_its_folder(series):
    path = Path(series.metadata_location())
    table = intarsia.Table.open(shutil.copy(path, path.with_name("saved.metadata.json")))
    with advises("Open the table's folder to write"):
        table.append(readings([4]))
    assert intarsia.Table.open(table.root()).append(readings([4])).committed_version == 3


def test_a_dropped_tables_metadata_is_deleted(pyiceberg_catalog):
    schema = numbered(v=[0]).schema
    dropped = local(pyiceberg_catalog.create_table("db.t", schema).metadata_location)
    pyiceberg_catalog.drop_table("db.t")
    table = intarsia.Table.from_pyiceberg(pyiceberg_catalog.create_table("db.t", schema))
    with advises("If that table was dropped, delete its metadata files"):
        table.vacuum("0s", apply=True)
    dropped.unlink()
    assert not table.vacuum("0s", apply=True).files


def test_a_static_table_is_opened_by_its_location(series):
    from pyiceberg.table import StaticTable

    static = StaticTable.from_metadata(series.metadata_location())
    with advises("Use Table.open(location)"):
        intarsia.Table.from_pyiceberg(static)
    assert rows(intarsia.Table.open(static.location())) == rows(series)


def test_format_1_is_raised(pyiceberg_catalog):
    data = numbered(v=[0])
    theirs = pyiceberg_catalog.create_table("db.t", data.schema, properties={"format-version": "1"})
    table = intarsia.Table.from_pyiceberg(theirs)
    with advises("set_properties({'format-version': '2'})"):
        table.append(data)
    table.set_properties({"format-version": "2"})
    table.append(data)
    assert rows(theirs.refresh().scan()) == rows(data)


def test_the_other_columns_are_named(table_of):
    table = table_of(numbered(v=[0]), format_version=3)
    variant = {"id": 3, "name": "doc", "required": False, "type": "variant"}
    commit_by_hand(
        table, lambda m: (current_fields(m).append(variant), m.update({"last-column-id": 3}))
    )
    with advises("Name the other columns"):
        reopened(table).scan().to_arrow()
    assert rows(reopened(table).scan(["id", "v"])) == rows(numbered(v=[0]))


def test_lists_of_another_size_are_read_without_the_property(table_of, by_pyiceberg):
    table = table_of(numbered(v=pa.array([[1, 2]], pa.list_(pa.int64(), 2))))
    by_pyiceberg(table, lambda theirs: theirs.append(numbered(1, v=[[3]])))
    with advises("Remove the property intarsia.fixed-size-lists"):
        table.scan().to_arrow()
    table.set_properties({"intarsia.fixed-size-lists": None})
    assert rows(table) == rows(numbered(v=[[1, 2], [3]]))


def test_a_file_without_ids_gets_a_name_mapping(table_of, tmp_path):
    table = table_of(numbered(v=[0]))
    pq.write_table(numbered(1, v=[1]), path := tmp_path / "more.parquet")
    table.new_append().add_data_file(path).commit()
    commit_by_hand(table, lambda m: m["properties"].pop("schema.name-mapping.default"))
    table.refresh()
    with advises("Set the property schema.name-mapping.default"):
        table.scan().to_arrow()
    mapping = [{"field-id": 1, "names": ["id"]}, {"field-id": 2, "names": ["v"]}]
    table.set_properties({"schema.name-mapping.default": json.dumps(mapping)})
    assert column(table, "v") == [0, 1]


def test_a_state_whose_patches_expired_gives_way_to_another(series, by_pyiceberg):
    for value in (8.0, 9.0):
        patch(series, keyed([("a", 0)], temp=[value]))
    branch = series.metadata()["refs"]["intarsia-patches"]["snapshot-id"]
    [older] = (
        snapshot["snapshot-id"]
        for snapshot in series.metadata()["snapshots"]
        if "intarsia.holds-patches" in snapshot["summary"] and snapshot["snapshot-id"] != branch
    )
    by_pyiceberg(series, lambda theirs: theirs.maintenance.expire_snapshots().by_id(older).commit())
    with advises("Read another snapshot, or rollback() to one"):
        series.scan(version=3).to_arrow()
    assert rows(series.scan(version=2)) == rows(readings(range(4)))
    series.rollback(version=2)
    assert rows(series) == rows(readings(range(4)))


def test_a_patch_whose_key_another_engine_dropped_is_folded(table_of, by_pyiceberg):
    table = table_of(numbered(v=[0, 1], w=[0, 1]))
    patch(table, numbered(v=[10, 11]), on=["id"])
    by_pyiceberg(table, lambda theirs: theirs.update_schema().delete_column("id").commit())
    with advises("Run fold()"):
        table.delete_where("w = 0", "merge-on-read")
    table.fold()
    table.delete_where("w = 0", "merge-on-read")
    assert column(table, "v") == [11]


def test_a_table_that_another_engine_began_is_created_with_a_schema(root, by_pyiceberg, tmp_path):
    data = numbered(v=[0])
    table = create_numbered(root)
    by_pyiceberg(table, lambda t: t.append(data.select(["id"]).cast(t.schema().as_arrow())))
    with advises("Create the table again with a schema"):
        table.append(numbered(1, v=[1]))
    table = create_numbered(tmp_path / "again", schema=data.schema)
    by_pyiceberg(table, lambda t: t.append(data.cast(t.schema().as_arrow())))
    table.append(numbered(1, v=[1]))
    assert column(table, "v") == [0, 1]


@pytest.mark.parametrize("name", ["last-values.parquet", "head.json"])
def test_maintain_rebuilds_a_damaged_index(series, name):
    Path(series.root(), "_intarsia", name).write_bytes(b"torn")
    [note] = series.verify(deep=True).notes
    assert "maintain() rebuilds it" in str(note)
    series.maintain()
    assert not series.verify(deep=True).notes


def test_an_index_that_differs_from_the_data_is_deleted(root, tmp_path):
    table, twin = create_numbered(root), create_numbered(tmp_path / "twin")
    for each, values in [(table, [0, 3, 1, 2]), (twin, [0, 3, 2, 1])]:
        each.append(numbered(v=values), compression="uncompressed")
    shutil.copy(*data_paths(twin), *data_paths(table))
    [problem] = reopened(table).verify(deep=True).problems
    assert "Delete it; it is rebuilt" in problem.message
    Path(problem.path).unlink()
    assert reopened(table).latest()["v"].to_pylist() == [1]
    assert reopened(table).verify(deep=True).ok
