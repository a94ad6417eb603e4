"""Creating and opening tables, and what a handle knows."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from checks import folder_contents, refused, rows
from series import READINGS, create_series, readings

import intarsia


def test_new_table_is_at_version_one_with_no_schema(root):
    table = create_series(root)
    assert table.version() == 1
    assert table.schema() == pa.schema([])
    assert table.scan().count() == 0
    assert intarsia.Table.open(root).schema() == pa.schema([])


def test_first_append_fixes_the_schema_and_makes_keys_required(series):
    required = [field.with_nullable(field.name not in ("device", "ts")) for field in READINGS]
    assert series.version() == 2
    assert series.schema().equals(pa.schema(required), check_metadata=True)


def test_given_schema_holds_from_version_one(root):
    table = create_series(root, schema=READINGS)
    assert (table.version(), table.schema().names) == (1, READINGS.names)
    assert table.scan().to_arrow() == table.schema().empty_table()


def test_handle_describes_its_table(root):
    table = create_series(root, timezone="Europe/Paris", properties={"owner": "ops"})
    for handle in (table, intarsia.TimeSeriesTable.open(root)):
        assert (handle.root(), handle.name()) == (str(root), "table")
        assert handle.metadata_location() == str(root / "metadata/v1.metadata.json")
        assert handle.metadata()["format-version"] == 2
        assert handle.properties()["owner"] == "ops"
        assert handle.index_spec() == {
            "index_column": "ts",
            "index_type": "timestamp",
            "index_granularity": "1h",
            "entity_columns": ["device"],
            "timezone": "Europe/Paris",
        }


def test_relative_root_still_works_after_changing_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = create_series("./lake//air")
    monkeypatch.chdir("/")
    table.append(readings([0]))
    assert table.root() == str(tmp_path / "lake/air")
    assert rows(intarsia.Table.open(tmp_path / "lake/air")) == rows(readings([0]))


@pytest.mark.parametrize(
    "spelling",
    ["{}", "{}/", "{}/metadata", "{}/metadata/v2.metadata.json", "{}//./", "file:{}", "file://{}"],
)
@pytest.mark.disk
def test_open_takes_any_spelling_of_the_location(series, spelling):
    table = intarsia.Table.open(spelling.format(series.root()))
    assert isinstance(table, intarsia.TimeSeriesTable)
    assert table.root() == series.root()
    assert table.append(readings([9])).committed_version == 3


def test_older_metadata_file_opens_at_its_own_version(series):
    older = series.metadata_location()
    series.append(readings([9]))
    table = intarsia.Table.open(older)
    assert (table.version(), rows(table)) == (2, rows(readings(range(4))))


@pytest.mark.disk
def test_metadata_file_with_no_version_in_its_name_is_read_only(series, root):
    table = intarsia.Table.open(
        shutil.copy(series.metadata_location(), root / "metadata/saved.metadata.json")
    )
    assert rows(table) == rows(series)
    with refused(table, intarsia.IntarsiaError, "read-only"):
        table.append(readings([9]))


def test_table_without_an_index_is_no_time_series(table_of):
    root = table_of(readings([0])).root()
    assert type(intarsia.Table.open(root)) is intarsia.Table
    with pytest.raises(intarsia.SchemaMismatchError, match="index"):
        intarsia.TimeSeriesTable.open(root)


@pytest.mark.parametrize("name", ["absent", "."])
def test_opening_where_no_table_is_names_the_place(tmp_path, name):
    with pytest.raises(intarsia.TableNotFoundError, match=str(tmp_path)) as caught:
        intarsia.Table.open(tmp_path / name)
    assert Path(caught.value.path) == tmp_path / name
    assert not list(tmp_path.iterdir())


def test_create_fails_where_a_table_exists(series):
    with refused(series, intarsia.TableExistsError, series.root()):
        create_series(series.root())


def test_create_fails_where_the_first_version_was_pruned(series, root):
    (root / "metadata/v1.metadata.json").unlink()
    with refused(series, intarsia.TableExistsError):
        create_series(root)


def test_racing_creators_have_one_winner(root):
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(create_series, root, properties={"by": str(n)}) for n in range(8)]
    (winner,) = [each.result() for each in tries if each.exception() is None]
    assert sum(isinstance(each.exception(), intarsia.TableExistsError) for each in tries) == 7
    assert intarsia.Table.open(root).properties() == winner.properties()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"index_type": "float"}, "float"),
        ({"index_granularity": "0h"}, "0h"),
        ({"index_granularity": "-1h"}, "-1h"),
        ({"index_granularity": "soon"}, "soon"),
        ({"index_type": "int64", "index_granularity": "1h"}, "1h"),
        ({"index_type": "int64", "index_granularity": 0}, "0"),
        ({"entity_columns": ["device", "device"]}, "device"),
        ({"entity_columns": ["ts"]}, "ts"),
        ({"timezone": "Mars/Olympus"}, "Mars/Olympus"),
        ({"format_version": 1}, "1"),
        ({"format_version": 4}, "4"),
        ({"schema": READINGS, "index_column": "when"}, "when"),
        ({"schema": READINGS, "index_type": "int64", "index_granularity": 1}, "ts"),
        ({"schema": READINGS, "entity_columns": ["site"]}, "site"),
        ({"schema": READINGS, "partition_by": ["day(when)"]}, "when"),
        ({"properties": {"write.delete.mode": "maybe"}}, "write.delete.mode"),
    ],
)
def test_bad_create_arguments_are_named_and_leave_nothing(root, options, named):
    with pytest.raises((intarsia.IntarsiaError, ValueError), match=named):
        create_series(root, **options)
    assert not folder_contents(root)


def test_handle_moves_only_on_refresh_and_its_own_commits(series):
    other = intarsia.Table.open(series.root())
    series.append(readings([4]))
    assert (other.version(), rows(other)) == (2, rows(readings(range(4))))
    other.refresh()
    assert (other.version(), rows(other)) == (3, rows(readings(range(5))))


def test_handle_never_moves_back(series, root):
    series.append(readings([4]))
    Path(series.metadata_location()).unlink()
    (root / "metadata/version-hint.text").write_text("2")
    with refused(series, intarsia.IntarsiaError):
        series.refresh()


def test_each_kind_of_commit_adds_exactly_one(series):
    commits = [
        lambda: series.append(readings([4])),
        lambda: series.add_columns(pa.schema([("extra", pa.int32())])),
        lambda: series.update_schema().drop_column("extra").commit(),
        lambda: series.delete_where("temp = 0"),
        lambda: series.delete_by_equality(pa.table({"note": ["a1"]}), ["note"]),
        lambda: series.overwrite(readings([7])),
        lambda: series.retype_column("temp", pa.int64()),
        lambda: series.set_properties({"owner": "ops"}),
        lambda: series.tag("kept"),
        lambda: series.drop_tag("kept"),
        lambda: series.expire_snapshots(keep_last=1),
    ]
    for version, commit in enumerate(commits, start=3):
        commit()
        assert series.version() == intarsia.Table.open(series.root()).version() == version
