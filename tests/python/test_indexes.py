"""The last values and the head, neither of which is ever the truth."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import counted, refused, rows
from sample_types import EVERY_TYPE
from series import create_numbered, create_series, hour, keyed, numbered, patch, readings, update

import intarsia


def index_path(table, name="last-values.parquet"):
    return Path(table.root()) / "_intarsia" / name


def test_appends_keep_the_last_values_current(series):
    series.append(pa.concat_tables([readings([9], "a"), readings([-1], "bc")]))
    expected = pa.concat_tables([readings([9], "a"), readings([3], "b"), readings([-1], "c")])
    assert series.info().indexes == {"head": "current", "last_values": "current"}
    with counted() as work:
        assert (
            intarsia.TimeSeriesTable.open(series.root()).latest().to_pylist()
            == expected.to_pylist()
        )
    assert work["parquet_files_opened"] == 0
    assert rows(pq.read_table(index_path(series))) == rows(expected)


def test_columns_and_entities(root):
    table = create_series(root, entity_columns=["device", "note"])
    table.append(readings([0, 1]))
    assert table.latest(["temp"]).column_names == table.schema().names
    for entity, notes in [
        (("a", "a1"), ["a1"]),
        ({"device": "b"}, ["b0", "b1"]),
        ([("b", "b0"), ("z", "z")], ["b0"]),
        ([], []),
    ]:
        assert table.latest(entity=entity)["note"].to_pylist() == notes
    with refused(table, intarsia.SchemaMismatchError, "nope"):
        table.latest(["nope"])


def test_every_type(root):
    table = create_numbered(root)
    for row in range(3):
        table.append(
            numbered(row, **{name: EVERY_TYPE[name][row : row + 1] for name in EVERY_TYPE})
        )
        assert rows(table.latest()) == rows(table.scan(filter=f"id = {row}"))
    assert table.latest().schema == table.schema()


def test_other_commits_are_caught_up_with_from_the_files_that_differ(series, mode):
    for at in range(4, 10):
        series.append(readings([at]))
    update(series, keyed([("a", 9)], temp=[-1.0]), mode=mode)
    assert series.info().indexes["last_values"] == "stale"
    with counted() as work:
        assert series.latest(["temp"])["temp"].to_pylist() == [-1, 9]
    assert work["parquet_files_opened"] <= 3
    assert series.info().indexes["last_values"] == "current"

    series.delete_where("device = 'b' OR temp = -1", "merge-on-read")
    assert series.latest().to_pylist() == readings([8], "a").to_pylist()


def test_an_older_handle_gets_its_own_answer_and_leaves_the_index(series):
    intarsia.Table.open(series.root()).append(readings([9]))
    newer = index_path(series).read_bytes()
    assert series.latest()["ts"].to_pylist() == [hour(3)] * 2
    assert index_path(series).read_bytes() == newer


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        flip_a_byte,
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: path.write_bytes(b""),
    ],
)
def test_damage_changes_no_answer(series, damage):
    expected = series.latest()
    for name in ("head.json", "last-values.parquet"):
        damage(index_path(series, name))
    assert set(series.info().indexes.values()) <= {"missing", "damaged"}
    assert series.verify().ok
    series.append(readings([-1]))
    assert series.latest() == expected
    assert set(series.info().indexes.values()) == {"current"}


def test_the_indexes_of_a_dropped_table_are_ignored(series, tmp_path):
    saved = shutil.copytree(index_path(series, ""), tmp_path / "saved")
    shutil.rmtree(series.root())
    table = create_series(series.root())
    table.append(readings([7], "z"))
    shutil.copytree(saved, index_path(table, ""), dirs_exist_ok=True)
    assert set(table.info().indexes.values()) == {"stale"}
    assert table.latest().to_pylist() == readings([7], "z").to_pylist()


def test_a_table_works_where_no_index_can_be_written(series):
    shutil.rmtree(index_path(series, ""))
    index_path(series, "").write_text("not a folder")
    series.append(readings([9]))
    assert series.latest().to_pylist() == readings([9]).to_pylist()


def test_the_head_describes_the_newest_version(series):
    patch(series, keyed([("a", 1)], temp=[9.0]))
    series.delete_where("temp = 0", "merge-on-read")
    series.append(readings([9]))
    series.set_properties({"owner": "us"})
    head = json.loads(index_path(series, "head.json").read_text())
    assert head["metadata"]["name"] == Path(series.metadata_location()).name
    assert head["metadata"]["size"] == Path(series.metadata_location()).stat().st_size
    assert head["table"]["properties"] == series.properties()
    assert head["schema"] == series.metadata()["schemas"][-1]

    def paths(file, kind):
        return tuple(each["path"] for each in file.get(kind, []))

    assert {(f["path"], paths(f, "deletes"), paths(f, "patches")) for f in head["files"]} == {
        (f.path, f.delete_files, f.patch_files) for f in series.scan().files()
    }
    assert [b"a".hex(), b"b".hex()] in head["files"][0]["bounds"].values()


def test_the_head_of_a_table_of_many_files_waits_for_upkeep(root):
    table = create_numbered(root, partition_by=["id"])
    table.append(numbered(v=[0] * 1001))
    assert table.info().indexes["head"] == "missing"
    assert table.maintain().steps == ("head",)
    assert table.info().indexes["head"] == "current"
