"""Catalog services that answer otherwise than PyIceberg's own, modelled on top of that."""

import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import refused, rows
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import locations, update
from series import READINGS, create_series, keyed, readings
from series import update as update_rows

import intarsia
from intarsia._cloud.catalog_tables import CatalogTables


def create(catalog):
    return CatalogTables(catalog).create_like("db", "t", partial(create_series, schema=READINGS))


def reopen(catalog):
    return intarsia.Table.from_pyiceberg(catalog.load_table("db.t"))


def test_a_catalog_that_sends_only_the_heads_of_refs_loses_no_file(pyiceberg_catalog, monkeypatch):
    table = create(pyiceberg_catalog)
    table.append(readings([0]), batch_id="first")
    first = table.info().snapshot_id
    table.overwrite(readings([1]))
    load = pyiceberg_catalog.load_table

    def load_heads(name):
        theirs = load(name)
        heads = {"snapshots": [theirs.current_snapshot()]}
        theirs.metadata = theirs.metadata.model_copy(update=heads)
        return theirs

    with monkeypatch.context() as patched:
        patched.setattr(pyiceberg_catalog, "load_table", load_heads)
        table = reopen(pyiceberg_catalog)
        assert table.vacuum("0s", apply=True).files == ()
        assert table.append(readings([0]), batch_id="first").duplicate
    assert rows(load("db.t").scan(snapshot_id=first)) == rows(readings([0]))


@pytest.mark.parametrize("prefix", ["00000-", ""], ids=["always 0", "no number"])
def test_versions_move_where_names_do_not(pyiceberg_catalog, monkeypatch, prefix):
    def name(self, new_version=0):
        return self.new_metadata_location(f"{prefix}{uuid.uuid4()}.metadata.json")

    monkeypatch.setattr(locations.LocationProvider, "new_table_metadata_file_location", name)
    table = create(pyiceberg_catalog)
    versions = [table.version()]
    for at in range(3):
        versions.append(table.append(readings([at])).committed_version)
    assert versions == sorted(set(versions)) and rows(table) == rows(readings(range(3)))
    assert rows(table.scan(version=versions[2])) == rows(readings(range(2)))

    update_rows(reopen(pyiceberg_catalog), keyed([("a", 0)], temp=[7.0]))
    for handle in (table, reopen(pyiceberg_catalog)):
        with refused(handle, intarsia.ConflictError):
            update_rows(handle, keyed([("a", 0)], temp=[8.0]), expected_version=versions[-1])


def test_requests_are_as_javas_catalogs_need_them(pyiceberg_catalog, monkeypatch):
    table = create(pyiceberg_catalog)
    for at in range(3):
        table.append(readings([at]))
    schema_id = table.metadata()["current-schema-id"]
    table.add_columns(pa.schema({"new": pa.int64()}))
    sent, commit = [], pyiceberg_catalog.commit_table

    def record(theirs, requirements, updates):
        sent.append(list(updates))
        return commit(theirs, requirements, updates)

    monkeypatch.setattr(pyiceberg_catalog, "commit_table", record)
    table.update_schema().drop_column("new").commit()
    assert sent.pop() == [update.SetCurrentSchemaUpdate(schema_id=schema_id)]
    table.expire_snapshots(keep_last=1)
    removals = [u for u in sent.pop() if isinstance(u, update.RemoveSnapshotsUpdate)]
    assert [len(removal.snapshot_ids) for removal in removals] == [1, 1]


def test_metadata_outside_the_tables_folder_is_never_deleted(pyiceberg_catalog, tmp_path):
    properties = {
        "write.metadata.path": str(outside := tmp_path / "outside"),
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    pyiceberg_catalog.create_table("db.t", readings([]).schema, properties=properties)
    table, seen = reopen(pyiceberg_catalog), set()
    for at in range(3):
        table.overwrite(readings([at]))
        seen |= set(outside.iterdir())
    table.expire_snapshots(keep_last=1)
    table.vacuum("0s", apply=True)
    with pytest.raises(intarsia.UnsupportedError, match="a file outside its location"):
        CatalogTables(pyiceberg_catalog).drop_table("db", "t")
    assert all(map(Path.exists, seen))


def test_a_purge_is_refused_for_a_shared_file_that_is_listed_as_removed(
    pyiceberg_catalog, tmp_path
):
    theirs = pyiceberg_catalog.create_table("db.t", readings([]).schema)
    pq.write_table(readings([1]), tmp_path / "shared.parquet")
    theirs.add_files([str(tmp_path / "shared.parquet")])
    added = theirs.current_snapshot().snapshot_id
    theirs.delete()
    theirs.maintenance.expire_snapshots().by_id(added).commit()
    with pytest.raises(intarsia.UnsupportedError, match="a file outside its location"):
        CatalogTables(pyiceberg_catalog).drop_table("db", "t")
    assert (tmp_path / "shared.parquet").exists()


def test_a_table_under_a_relative_warehouse_is_dropped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with SqlCatalog("near", uri="sqlite:///catalog.db", warehouse="near") as catalog:
        catalog.create_namespace("db")
        catalog.create_table("db.t", readings([]).schema).append(readings([1]))
        CatalogTables(catalog).drop_table("db", "t")
        assert not catalog.table_exists("db.t")


def test_threads_take_turns_at_a_hive_client(pyiceberg_catalog):
    table, in_use = create(pyiceberg_catalog), threading.Lock()

    class HiveCatalog(type(pyiceberg_catalog)):
        def load_table(self, name):
            assert in_use.acquire(blocking=False)
            time.sleep(0.01)
            in_use.release()
            return super().load_table(name)

    pyiceberg_catalog.__class__ = HiveCatalog
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: table.refresh(), range(8))) == {table.version()}
