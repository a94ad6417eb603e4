import pyarrow as pa
import pytest
from checks import counted, refused, rows
from series import create_numbered, hour, keyed, numbered, readings, update

import intarsia


def test_an_update_lists_only_the_rows_and_columns_that_changed(series, mode):
    update(series, keyed([("a", 1), ("b", 2)], temp=[100.0, 2.0], note=["a1", "b2"]), mode=mode)
    assert series.changes(2).read_all().to_pylist() == [
        {"device": "a", "ts": hour(1), "change": "update", "old_temp": 1, "new_temp": 100}
    ]


def test_inserts_and_deletes_have_all_their_columns(series, delete_mode):
    series.delete_where("note = 'a0'", delete_mode)
    series.append(readings([9], "b"))
    nothing = dict.fromkeys(["old_temp", "new_temp", "old_note", "new_note"])
    deleted = nothing | {
        "device": "a",
        "ts": hour(0),
        "change": "delete",
        "old_temp": 0,
        "old_note": "a0",
    }
    inserted = nothing | {
        "device": "b",
        "ts": hour(9),
        "change": "insert",
        "new_temp": 9,
        "new_note": "b9",
    }
    assert rows(series.changes(2).read_all()) == rows([deleted, inserted])
    assert rows(series.changes(2, 3).read_all()) == rows([deleted])
    assert series.changes(1, 2).read_all()["change"].to_pylist() == ["insert"] * 8


def test_upkeep_and_retyping_change_nothing(series):
    series.append(readings([4]))
    series.update_where("temp = 1", {"temp": float("nan")}, mode="patch")
    version = series.version()
    series.fold()
    series.optimize()
    series.retype_column("temp", pa.float32())
    result = series.changes(version).read_all()
    assert (result.column_names, len(result)) == (["device", "ts", "change"], 0)


def test_it_decodes_neither_other_files_nor_other_columns(root, mode):
    table = create_numbered(root)
    for first in range(0, 50, 10):
        table.append(numbered(first, **{f"c{n}": [n] * 10 for n in range(40)}))
    update(table, numbered(12, c7=[-1]), mode=mode)
    with counted() as work:
        assert len(table.changes(table.version() - 1).read_all()) == 1
    assert work["column_chunks_decoded"] < 10


def test_a_table_with_no_key_needs_one_only_for_rewritten_rows(table_of):
    table = table_of(numbered(v=[1, 2]), numbered(2, v=[3]))
    assert table.changes(2).read_all().to_pylist() == [
        {"change": "insert", "old_id": None, "new_id": 2, "old_v": None, "new_v": 3}
    ]
    table.delete_where("v = 1")
    with refused(table, intarsia.SchemaMismatchError, r"on=\["):
        table.changes(3)
    assert table.changes(3, on=["id"]).read_all()["id"].to_pylist() == [0]


@pytest.mark.parametrize("versions", [(9,), (1, 9), (2, 1)])
def test_bad_versions_are_refused(series, versions):
    with refused(series, intarsia.InputError, "version"):
        series.changes(*versions)


def test_old_values_keep_their_old_type(root):
    table = create_numbered(root)
    table.append(numbered(v=[1, 2**40, 2**41]))
    table.delete_where("id = 2")
    update(table, numbered(1, v=[5]))
    table.retype_column("v", pa.int32())
    changes = table.changes(2).read_all().sort_by("id")
    assert changes.select(["old_v", "new_v"]).to_pydict() == {
        "old_v": [2**40, 2**41],
        "new_v": [5, None],
    }


def test_with_no_key_deletes_in_place_and_appends_need_none(table_of):
    table = table_of(numbered(v=[1, 2]))
    table.delete_where("v = 1", "merge-on-read")
    table.append(numbered(v=[3]))
    assert table.changes(2).read_all()["change"].to_pylist() == ["delete", "insert"]


def test_the_keys_names_come_first(root):
    table = create_numbered(root, entity_columns=["change", "start"])
    table.append(numbered(change=["a"], start=["b"]))
    assert table.changes(1).schema.names == ["change", "start", "id", "change_"]
    assert table.gaps().column_names == ["change", "start", "start_", "end", "buckets"]
