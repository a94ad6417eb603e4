"""update_schema(), retype_column() and initial defaults."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from checks import column, folder_contents, refused, rows
from documents import commit_by_hand, current_fields
from series import create_numbered, keyed, numbered, readings, update

import intarsia


def test_changes_apply_in_order_in_one_commit_that_touches_no_data(series, root, judges):
    data_before = folder_contents(root / "data")
    changes = series.update_schema().rename_column("temp", "heat").drop_column("note")
    changes.add_column("temp", pa.int32(), doc="a fresh start").move_column("temp", first=True)
    assert changes.commit() == series.schema()
    assert (series.version(), series.schema().names) == (3, ["temp", "device", "ts", "heat"])
    assert current_fields(series.metadata())[0]["doc"] == "a fresh start"
    assert folder_contents(root / "data") == data_before
    renamed = readings(range(4)).drop_columns("note").rename_columns({"temp": "heat"})
    judges.agree(series, renamed.append_column("temp", pa.nulls(8)))


@pytest.mark.parametrize(
    ("place", "order"), [({"before": "b"}, "acbd"), ({"after": "d"}, "abdc")], ids=str
)
def test_column_moves_next_to_a_sibling(table_of, place, order):
    data = pa.table({name: [name] for name in "abcd"})
    table = table_of(data)
    table.update_schema().move_column("c", **place).commit()
    assert table.scan().to_arrow() == data.select(list(order))


def test_nested_fields_are_matched_by_id_at_every_depth(table_of, judges):
    def shapes(item):
        return numbered(s=[item], l=[[item]], m=pa.array([[("k", item)]], pa.map_("string", kind)))

    kind = pa.struct({"a": pa.int64(), "c": pa.int64()})
    table = table_of(shapes({"a": 1, "c": 3}))
    changes = table.update_schema()
    for parent in [("s",), ("l", "element"), ("m", "value")]:
        changes.add_column((*parent, "b"), pa.int64()).move_column((*parent, "b"), after="a")
        changes.drop_column((*parent, "c")).add_column((*parent, "c"), pa.int64())
    changes.commit()
    kind = pa.struct(dict.fromkeys("abc", pa.int64()))
    assert table.schema().field("s").type == kind
    judges.agree(table, shapes({"a": 1, "b": None, "c": None}))


def test_struct_whose_children_were_all_replaced_keeps_its_nulls(table_of):
    table = table_of(numbered(s=[{"a": 1}, None]))
    table.update_schema().add_column(("s", "b"), pa.int64()).drop_column(("s", "a")).commit()
    assert rows(table) == rows(numbered(s=[{"b": None}, None]))


def test_column_dropped_and_added_again_reads_null(series):
    series.update_schema().drop_column("note").commit()
    series.update_schema().add_column("note", pa.string()).commit()
    assert column(series, "note") == [None] * 8


@pytest.mark.parametrize(
    ("old", "wide"),
    [
        (pa.array([-7], pa.int32()), pa.int64()),
        (pa.array([-0.1], pa.float32()), pa.float64()),
        (pa.array([Decimal("-1.28")], pa.decimal128(5, 2)), pa.decimal128(30, 2)),
    ],
    ids=["int", "float", "decimal"],
)
def test_widened_column_keeps_its_values(table_of, judges, old, wide):
    table = table_of(numbered(x=old))
    assert table.update_schema().widen_column("x", wide).commit().field("x").type == wide
    judges.agree(table, numbered(x=old))


def test_date_widens_to_timestamp_in_format_3(table_of):
    table = table_of(numbered(x=[date(1969, 12, 31)]), format_version=3)
    table.update_schema().widen_column("x", pa.timestamp("us")).commit()
    assert column(table, "x", "x < '1969-12-31 12:00:00'") == [datetime(1969, 12, 31)]


def test_column_made_optional_takes_nulls(table_of):
    strict = pa.schema([pa.field("x", pa.int64(), nullable=False)])
    table = table_of(pa.table([[1]], schema=strict))
    table.update_schema().make_optional("x").commit()
    table.append(pa.table({"x": [None]}))
    assert column(table, "x") == [1, None]


def test_key_columns_can_be_renamed_and_widened_and_stay_the_key(root):
    table = create_numbered(root, entity_columns=["unit"])
    table.append(numbered(unit=pa.array([-1], pa.int32()), x=[1]))
    changes = table.update_schema().widen_column("unit", pa.int64())
    changes.rename_column("unit", "site").rename_column("id", "step").commit()
    spec = intarsia.Table.open(root).index_spec()
    assert (spec["entity_columns"], spec["index_column"]) == (["site"], "step")
    row = pa.table({"step": [0], "site": [-1], "x": [2]})
    with refused(table, intarsia.DuplicateKeyError):
        table.append(row)
    table.update_rows(row, columns=["x"], expected_version=3)
    assert rows(table) == rows(row)


BAD_CHANGES = {
    "add a taken name": lambda s: s.add_column("temp", pa.int32()),
    "add under a primitive": lambda s: s.add_column(("temp", "x"), pa.int32()),
    "rename to a taken name": lambda s: s.rename_column("temp", "NOTE"),
    "rename to a blank": lambda s: s.rename_column("temp", " "),
    "rename an unknown": lambda s: s.rename_column("absent", "x"),
    "drop twice": lambda s: s.drop_column("note").drop_column("note"),
    "drop an entity": lambda s: s.drop_column("device"),
    "drop the index": lambda s: s.drop_column("ts"),
    "make a key optional": lambda s: s.make_optional("device"),
    "narrow": lambda s: s.widen_column("temp", pa.float32()),
    "change kind": lambda s: s.widen_column("temp", pa.string()),
    "move beside an unknown": lambda s: s.move_column("temp", after="absent"),
}


@pytest.mark.parametrize("case", BAD_CHANGES)
def test_bad_change_rejects_the_whole_update(series, case):
    with refused(series, intarsia.SchemaMismatchError):
        BAD_CHANGES[case](series.update_schema().add_column("fine", pa.int32())).commit()


def test_partition_source_cannot_be_dropped_but_can_be_renamed(table_of, judges):
    table = table_of(numbered(site=["x"]), partition_by=["site"])
    with refused(table, intarsia.SchemaMismatchError, "partition"):
        table.update_schema().drop_column("site").commit()
    table.update_schema().rename_column("site", "place").commit()
    table.append(numbered(1, place=["y"]))
    judges.agree(table, numbered(place=["x", "y"]))


def test_lost_race_applies_the_changes_to_the_winners_schema(series, root):
    ours = series.update_schema().add_column("ours", pa.int32())
    intarsia.Table.open(root).update_schema().add_column("theirs", pa.int32()).commit()
    assert ours.commit().names[-2:] == ["theirs", "ours"]
    assert len({field["id"] for field in current_fields(series.metadata())}) == 6


def test_lost_race_with_a_real_clash_is_a_conflict(series, root):
    ours = series.update_schema().rename_column("note", "remark")
    intarsia.Table.open(root).update_schema().drop_column("note").commit()
    with refused(series, intarsia.ConflictError):
        ours.commit()


def test_retype_splices_in_a_new_field_in_the_same_place(table_of, judges, format_version):
    table = table_of(
        numbered(x=[1, None], y=["a", "b"]),
        numbered(2, x=[3], y=["c"]),
        format_version=format_version,
    )
    report = table.retype_column("x", pa.float64())
    assert (report.committed_version, report.segments_rewritten) == (4, 2)
    assert report.bytes_copied > 0
    assert table.schema() == pa.schema({"id": pa.int64(), "x": pa.float64(), "y": pa.string()})
    table.append(numbered(3, x=[0.5], y=["d"]))
    judges.agree(table, numbered(x=[1, None, 3, 0.5], y=list("abcd")))
    assert table.scan(version=3).to_arrow()["x"].type == pa.int64()


@pytest.mark.parametrize(
    ("name", "kind"), [("temp", pa.int64()), ("ts", pa.int64()), ("x", pa.int8())]
)
def test_retype_that_loses_a_value_or_has_no_payload_column_is_refused(series, name, kind):
    series.append(keyed([("a", 9)], temp=[0.5], note=[None]))
    with refused(series, intarsia.SchemaMismatchError, name):
        series.retype_column(name, kind)


def test_defaults_fill_old_files_and_missing_input(table_of):
    def add_defaulted(metadata):
        defaults = {"initial-default": 7, "write-default": 8}
        field = {"id": 3, "name": "late", "type": "long", "required": False}
        current_fields(metadata).append(field | defaults)
        metadata["last-column-id"] = 3

    table = table_of(numbered(x=[0, 0]), keys=["id"], format_version=3)
    commit_by_hand(table, add_defaulted)
    table.refresh()
    table.append(numbered(2, x=[0]))
    assert column(table, "id", "late = 7") == [0, 1]
    assert column(table, "id", "late IS NULL") == []
    update(table, numbered(late=[1]))
    assert rows(table) == rows(numbered(x=[0, 0, 0], late=[1, 7, 8]))
