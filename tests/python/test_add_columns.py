"""add_columns(): one commit that touches no data file."""

import pyarrow as pa
import pytest
from checks import folder_contents, refused, rows
from sample_types import EVERY_TYPE, NESTED
from series import READINGS, create_numbered, create_series, numbered, readings, update

import intarsia

EXTRA = pa.schema([("extra", pa.int32())])
UNIT = {"unit": "kelvin"}


def test_columns_of_every_type_go_last_and_old_rows_read_null(series, root):
    added = pa.schema({name: values.type for name, values in EVERY_TYPE.items()})
    data_before = folder_contents(root / "data")
    assert series.add_columns(added) == series.version() == 3
    assert list(series.schema())[len(READINGS) :] == list(added)
    nulls = dict.fromkeys(added.names)
    assert rows(series) == rows([row | nulls for row in readings(range(4)).to_pylist()])
    assert folder_contents(root / "data") == data_before


@pytest.mark.parametrize("name", NESTED)
def test_column_added_after_a_nested_one_gets_an_unused_id(root, name):
    table = create_numbered(root)
    table.append(numbered(x=NESTED[name]))
    table.add_columns(EXTRA)
    assert rows(table) == rows(numbered(x=NESTED[name], extra=pa.nulls(3)))
    update(table, numbered(extra=[1, 2, 3]))
    assert rows(table) == rows(numbered(x=NESTED[name], extra=[1, 2, 3]))


@pytest.mark.parametrize(
    "fields",
    [
        [],
        [("", pa.int32())],
        [("  ", pa.int32())],
        [("temp", pa.int32())],
        [("TEMP", pa.int32())],
        [("x", pa.int32()), ("x", pa.int32())],
        [("fine", pa.int32()), pa.field("x", pa.int32(), nullable=False)],
    ],
    ids=["none", "empty", "blank", "taken", "other case", "twice", "required"],
)
def test_bad_fields_are_refused(series, fields):
    with refused(series, intarsia.SchemaMismatchError):
        series.add_columns(pa.schema(fields))


@pytest.mark.parametrize(
    "schema",
    [
        EXTRA.with_metadata(UNIT),
        pa.schema([pa.field("x", pa.int32(), metadata=UNIT)]),
        pa.schema([("x", pa.struct([pa.field("y", pa.int32(), metadata=UNIT)]))]),
        pa.schema([("x", pa.list_(pa.list_(pa.field("item", pa.int32(), metadata=UNIT))))]),
        pa.schema([("x", pa.map_(pa.string(), pa.field("value", pa.int32(), metadata=UNIT)))]),
    ],
    ids=["schema", "field", "struct", "list", "map"],
)
def test_arrow_metadata_is_refused_with_the_way_to_strip_it(series, schema):
    with refused(series, intarsia.SchemaMismatchError, "remove_metadata"):
        series.add_columns(schema)


def test_argument_must_be_a_schema(series):
    with refused(series, TypeError):
        series.add_columns("extra")


def test_table_with_no_schema_is_refused(root):
    table = create_series(root)
    with refused(table, intarsia.SchemaMismatchError, "schema"):
        table.add_columns(EXTRA)


def test_stale_handle_gets_a_conflict(series, root):
    intarsia.Table.open(root).append(readings([4]))
    with refused(series, intarsia.ConflictError) as caught:
        series.add_columns(EXTRA)
    assert (caught.value.expected, caught.value.found) == (2, 3)


def test_first_addition_declares_the_reader_feature_once(series):
    assert "added-columns" not in series.properties().get("intarsia.reader-features", "")
    for name in ("x", "y"):
        series.add_columns(pa.schema([(name, pa.int32())]))
        assert series.properties()["intarsia.reader-features"] == "added-columns"
