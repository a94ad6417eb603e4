"""Tables of a catalog service, on PyIceberg's SQL catalog."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from catalog_story import create_in, tell_story
from checks import column, refused, rows
from commands import KEY, run
from pyiceberg import exceptions
from pyiceberg.table import StaticTable
from pyiceberg.utils.config import Config
from series import READINGS, create_series, keyed, patch, readings, stream, update

import intarsia
from intarsia._cloud.catalog_tables import CatalogTables


@pytest.fixture
def theirs(pyiceberg_catalog):
    return pyiceberg_catalog


@pytest.fixture
def table(theirs):
    return create_in(theirs)


def reopen(theirs, name="db.t"):
    return intarsia.Table.from_pyiceberg(theirs.load_table(name))


def around_next_commit(catalog, monkeypatch, wrapper):
    """`wrapper` takes a function that sends the commit."""
    commit = catalog.commit_table

    def once(*arguments):
        monkeypatch.setattr(catalog, "commit_table", commit)
        return wrapper(lambda: commit(*arguments))

    monkeypatch.setattr(catalog, "commit_table", once)


def fail(error):
    raise error


@pytest.mark.filterwarnings("error::intarsia.IntarsiaWarning")
def test_catalog_sees_every_commit(theirs):
    tell_story(theirs, "db.t")
    assert not list(Path(reopen(theirs).root(), "metadata").glob("v*"))


@pytest.mark.servers
def test_table_in_a_bucket_is_reached_with_its_own_settings(minio, url, tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    settings = minio.pyiceberg_properties
    with SqlCatalog("s3", uri=f"sqlite:///{tmp_path}/db", warehouse=url, **settings) as catalog:
        catalog.create_namespace("db")
        tell_story(catalog, "db.t")
        table = reopen(catalog)
        assert minio.secret not in str(table.metadata())
        # As when vended credentials have run out.
        catalog.properties["s3.secret-access-key"] = "expired"
        with pytest.raises(intarsia.StorageError):
            table.append(readings([9]))
        catalog.properties["s3.secret-access-key"] = minio.secret
        assert table.append(readings([9])).row_count == 2


def test_patch_outlives_pyicebergs_commits(theirs, table):
    patch(table, keyed([("a", 1)], temp=[10.5]))
    theirs.load_table("db.t").delete("temp = 0")
    table.refresh()
    assert column(table, "temp") == [1, 2, 2, 3, 3, 10.5]
    table.maintain()
    assert rows(theirs.load_table("db.t").scan().to_arrow()) == rows(table)


def test_racing_writers_lose_no_commit(theirs, table):
    def write(writer):
        handle = reopen(theirs)
        for at in range(10 + writer, 25, 3):
            handle.append(readings([at], "a"))
            handle.update_where(f"temp = {at}", {"note": "set"}, mode=["rewrite", "patch"][at % 2])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    assert table.refresh() == 3 + 30
    table.fold()
    found = theirs.load_table("db.t").scan("note = 'set'").to_arrow()
    assert sorted(found["temp"].to_pylist()) == list(range(10, 25))
    assert table.vacuum("0s").files == () and table.verify(deep=True).ok


def test_lost_race_is_retried_and_checked_again(theirs, table, monkeypatch):
    def after_rival(at):
        return lambda send: (reopen(theirs).append(readings([at])), send())[1]

    around_next_commit(theirs, monkeypatch, after_rival(5))
    assert table.append(readings([6])).committed_version == 5
    around_next_commit(theirs, monkeypatch, after_rival(7))
    with pytest.raises(intarsia.DuplicateKeyError):
        table.append(readings([7]))
    table.refresh()
    around_next_commit(theirs, monkeypatch, after_rival(8))
    with pytest.raises(intarsia.ConflictError) as caught:
        patch(table, keyed([("a", 1)], temp=[0.5]))
    assert (caught.value.expected, caught.value.found) == (6, 7)
    assert table.vacuum("0s").files == ()


@pytest.mark.parametrize("delete_missing", [None, "TRUE"])
def test_an_upsert_sees_a_key_that_another_engine_repeats_meanwhile(theirs, table, delete_missing):
    def repeat_a_key():
        theirs.load_table("db.t").append(readings([1]).slice(0, 1))

    source = table.scan().to_arrow()
    with pytest.raises(intarsia.KeyMatchError, match="Several rows of the table"):
        table.upsert(stream(source, repeat_a_key), delete_missing=delete_missing)
    assert len(theirs.load_table("db.t").scan().to_arrow()) == len(source) + 1


def test_change_of_properties_during_an_update_is_a_conflict(theirs, table):
    source = stream(keyed([("a", 1)], temp=[0.5]), lambda: reopen(theirs).set_properties({"a": 1}))
    with pytest.raises(intarsia.ConflictError):
        table.update_rows(source, columns=["temp"], expected_version=3)


@pytest.mark.parametrize(
    "error",
    [exceptions.CommitStateUnknownException, exceptions.CommitFailedException, ConnectionError],
)
def test_commit_that_landed_is_found_whatever_the_catalog_said(theirs, table, monkeypatch, error):
    def land_then_fail(send):
        send()
        reopen(theirs).append(readings([6]))
        raise error("no reply")

    around_next_commit(theirs, monkeypatch, land_then_fail)
    table.append(readings([5]))
    assert rows(table) == rows(readings([0, 1, 2, 3, 5, 6]))
    assert rows(table.latest()) == rows(readings([6]))


@pytest.mark.parametrize("error", [exceptions.CommitFailedException, exceptions.ForbiddenError])
def test_refusal_that_cannot_be_checked_is_an_unknown_outcome(theirs, table, monkeypatch, error):
    def land_then_go_down(send):
        send()
        monkeypatch.setattr(theirs, "load_table", lambda *_: fail(ConnectionError("down")))
        raise error("the answer to a second sending")

    around_next_commit(theirs, monkeypatch, land_then_go_down)
    with pytest.raises(intarsia.CommitUnknownError):
        table.append(readings([5]))
    monkeypatch.undo()
    assert rows(reopen(theirs)) == rows(readings([0, 1, 2, 3, 5]))


def test_unknown_outcome_deletes_nothing(theirs, table, monkeypatch):
    late = []

    def delay(send):
        late.append(send)
        raise exceptions.CommitStateUnknownException("504 from https://user:hunter2@catalog")

    around_next_commit(theirs, monkeypatch, delay)
    with pytest.raises(intarsia.CommitUnknownError, match="504") as caught:
        table.append(readings([5]))
    assert caught.value.version == 4 and "hunter2" not in str(caught.value)
    late[0]()
    assert rows(reopen(theirs)) == rows(readings([0, 1, 2, 3, 5]))


def test_refusal_changes_nothing(theirs, table, monkeypatch):
    around_next_commit(theirs, monkeypatch, lambda _: fail(exceptions.ForbiddenError("read only")))
    with refused(table, intarsia.StorageError, "refused.*read only"):
        update(table, keyed([("a", 1)], temp=[0.5]))
    with refused(table, intarsia.UnsupportedError, "whole metadata"):
        table.commit_metadata(table.metadata())


def test_expiry_spares_what_a_branch_made_at_the_last_moment_uses(theirs, table, monkeypatch):
    first = table.info().snapshot_id
    table.overwrite(readings([9]))

    def after_branching(send):
        rival = theirs.load_table("db.t")
        rival.manage_snapshots().create_branch(first, "side").commit()
        rival.append(readings([5]).cast(rival.schema().as_arrow()), branch="side")
        return send()

    around_next_commit(theirs, monkeypatch, after_branching)
    assert table.expire_snapshots(keep_last=1).snapshots == (first,)
    assert rows(table.scan(tag="side")) == rows(readings([0, 1, 2, 3, 5]))


def test_vacuum_refuses_a_folder_that_two_tables_share(theirs, table):
    theirs.rename_table("db.t", "db.renamed")
    second = create_in(theirs)
    assert second.root() == table.root()
    with refused(second, intarsia.UnsupportedError, "another table"):
        second.vacuum("0s", apply=True)
    with pytest.raises(intarsia.ConflictError, match="replaced"):
        table.refresh()


@pytest.mark.parametrize("later_commits", [0, 3, 9])
def test_shared_folder_is_noticed_once_metadata_is_pruned(theirs, table, later_commits):
    pruning = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    table.set_properties(pruning)
    for at in range(5, 8):
        table.append(readings([at]))
    theirs.rename_table("db.t", "db.renamed")
    second = intarsia.Table.from_pyiceberg(
        theirs.create_table("db.t", READINGS, properties=pruning)
    )
    for at in range(later_commits):
        second.append(readings([at]))
    with refused(second, intarsia.UnsupportedError, "another table"):
        second.vacuum("0s", apply=True)


def test_folder_handle_deletes_nothing_once_a_catalog_has_committed(theirs, root):
    ours = create_series(root)
    ours.append(readings([0]))
    ours.overwrite(readings([1]))
    theirs.register_table("db.t", ours.metadata_location())
    reopen(theirs).append(readings([2]))
    for clean in (
        lambda: ours.vacuum("0s", apply=True),
        lambda: ours.expire_snapshots(keep_last=1),
    ):
        with pytest.raises(intarsia.UnsupportedError, match="A catalog has committed"):
            clean()
    assert rows(reopen(theirs)) == rows(readings([1, 2]))


def test_drop_refuses_a_table_whose_files_may_be_shared(theirs, table, tmp_path):
    table.set_properties({"gc.enabled": "false"})
    with pytest.raises(intarsia.UnsupportedError, match="gc.enabled"):
        CatalogTables(theirs).drop_table("db", "t")
    table.set_properties({"gc.enabled": None})
    outside = tmp_path / "mine.parquet"
    pq.write_table(readings([9]), outside)
    table.new_append().add_data_file(outside).commit()
    table.delete_where("temp = 9")
    with pytest.raises(intarsia.UnsupportedError, match="outside.*mine.parquet"):
        CatalogTables(theirs).drop_table("db", "t")
    assert outside.exists() and rows(reopen(theirs)) == rows(readings(range(4)))
    theirs.drop_table("db.t")
    assert outside.exists() and not CatalogTables(theirs).table_exists("db", "t")


def test_a_catalog_that_numbers_columns_its_own_way_makes_the_table_first(
    pyiceberg_catalog, monkeypatch
):
    create = pyiceberg_catalog.create_table

    def renumbering(name, schema, **options):
        table = create(name, schema, **options)
        table.update_schema().delete_column("temp").commit()
        table.update_schema().add_column("temp", schema.find_type("temp")).commit()
        return table

    monkeypatch.setattr(pyiceberg_catalog, "create_table", renumbering)
    with pytest.raises(intarsia.UnsupportedError, match="Create the table with it, then"):
        CatalogTables(pyiceberg_catalog).create_like(
            "db", "t", lambda root: create_series(root, schema=READINGS)
        )
    table = intarsia.Table.from_pyiceberg(create("db.t", READINGS))
    table.upgrade(index_column="ts", entity_columns=["device"])
    table.append(readings([0]))
    assert table.latest().num_rows == 2


def test_registered_table_keeps_counting_its_versions(theirs, root):
    ours = create_series(root, properties={"write.metadata.previous-versions-max": 2})
    for at in range(3):
        ours.append(readings([at]))
    table = intarsia.Table.from_pyiceberg(theirs.register_table("db.t", ours.metadata_location()))
    assert [table.append(readings([at])).committed_version for at in range(3, 8)] == [5, 6, 7, 8, 9]
    assert reopen(theirs).version() == 9
    assert rows(table.scan(version=8)) == rows(readings(range(7)))


def test_removing_a_property_that_is_not_set(table):
    table.set_properties({"absent": None, "present": "yes"})
    assert table.properties()["present"] == "yes"


def test_what_is_not_a_catalogs_table_is_refused(theirs, table):
    with pytest.raises(TypeError, match="pyiceberg"):
        intarsia.Table.from_pyiceberg("db.t")
    with pytest.raises(intarsia.UnsupportedError, match="Table.open"):
        intarsia.Table.from_pyiceberg(StaticTable.from_metadata(table.metadata_location()))
    theirs.drop_table("db.t")
    with pytest.raises(intarsia.TableNotFoundError, match="db.t"):
        table.refresh()


def test_session_follows_the_catalog(theirs, table):
    session = intarsia.Session()
    session.register_catalog(theirs)
    theirs.create_table("db.later", READINGS).append(readings([1]))
    theirs.drop_table("db.t")
    create_in(theirs).append(readings([7]))
    query = "SELECT (SELECT count(*) FROM db.t) AS t, (SELECT count(*) FROM db.later) AS later"
    assert session.sql(query) == pa.table({"t": [10], "later": [2]})


def test_command_uses_pyicebergs_configuration(theirs, exports, monkeypatch):
    for name in ["uri", "warehouse"]:
        monkeypatch.setenv(f"PYICEBERG_CATALOG__THEIRS__{name.upper()}", theirs.properties[name])

    monkeypatch.setattr("pyiceberg.catalog._ENV_CONFIG", Config())

    def on_theirs(line, **options):
        return run(f"--catalog theirs {line}", **options)

    on_theirs("import air.weather january.csv --index at --every 1h", status=1)
    assert not theirs.table_exists("air.weather")
    on_theirs(f"import air.weather january.csv {KEY}")
    assert "--catalog theirs fold" in on_theirs(
        'backfill air.weather --set "warm = temp > 40" --mode patch'
    )
    on_theirs("fold air.weather")
    on_theirs('delete air.weather --where "temp = 41"')
    assert theirs.load_table("air.weather").scan("warm = true").to_arrow()["temp"].to_pylist() == [
        59
    ]
    assert on_theirs('sql "SELECT count(*) FROM air.weather" --format csv').split()[-1] == "3"
    on_theirs('create air.sites --column code=string --key code --partition-by "bucket(4, code)"')
    on_theirs("drop air.weather --yes")
    assert "air.sites" in on_theirs("ls") and theirs.list_tables("air") == [("air", "sites")]
    assert "configuration" in run("ls --catalog unheard", status=1)
