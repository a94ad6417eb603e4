"""Types are stored as Iceberg's, and input is converted only when nothing is lost."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from checks import column, folder_contents, refused, rows, unchanged
from sample_types import EVERY_TYPE, list_of
from series import TIMESTAMPTZ, create_numbered, numbered, update

import intarsia

NOON = datetime(2024, 1, 1, 12)
NOON_UTC = NOON.replace(tzinfo=UTC)


def table_with(root, field, **options):
    return create_numbered(root, schema=pa.schema([("id", pa.int64()), field]), **options)


@pytest.mark.parametrize("name", EVERY_TYPE)
def test_every_type_survives_an_append_and_an_update(root, name):
    values = EVERY_TYPE[name]
    table = create_numbered(root)
    table.append(numbered(x=values))
    result = intarsia.Table.open(root).scan().to_arrow()
    assert result.schema.field("x").equals(pa.field("x", values.type), check_metadata=True)
    assert rows(result) == rows(numbered(x=values))
    rotated = numbered(x=values.take([2, 0, 1]))
    update(table, rotated)
    assert rows(table) == rows(rotated)


def test_an_empty_slice_of_views_is_taken(root):
    views = pa.array(["longer than an inlined view", "b"], pa.string_view()).slice(2)
    table = create_numbered(root)
    table.append(numbered(x=pa.ListArray.from_arrays([0, 0], views)))
    assert rows(table) == rows(numbered(x=[[]]))


def test_a_dictionary_of_uuids_is_refused_with_a_remedy(table_of):
    ids = pa.array([bytes(16)], pa.uuid())
    coded = pa.DictionaryArray.from_arrays([0], ids)
    table = table_of(numbered(x=ids))
    [batch] = numbered(1, x=coded).to_batches()
    with refused(table, intarsia.SchemaMismatchError, "decode a dictionary"):
        table.append(batch)
    with table.writer() as writer, pytest.raises(intarsia.SchemaMismatchError, match="decode"):
        writer.write(batch)
    table.append(numbered(1, x=coded.dictionary_decode()))


def test_slices_of_every_type_keep_their_offset(root):
    source = numbered(**EVERY_TYPE).slice(1)
    table = create_numbered(root)
    table.append(source)
    assert rows(table) == rows(source)


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (pa.array([-128], pa.int8()), pa.int32()),
        (pa.array([65535], pa.uint16()), pa.int32()),
        (pa.array([2**32 - 1], pa.uint32()), pa.int64()),
        (pa.array([2**64 - 1], pa.uint64()), pa.decimal128(20, 0)),
        (pa.array([1.5], pa.float16()), pa.float32()),
        (pa.array(["a"], pa.large_string()), pa.string()),
        (pa.array(["longer than an inlined view"], pa.string_view()), pa.string()),
        (pa.array(["a", None, "a"]).dictionary_encode(), pa.string()),
        (pa.array([b"a"], pa.large_binary()), pa.binary()),
        (pa.array([[1]], pa.large_list(pa.int8())), list_of(pa.int32())),
        (pa.array([date(2024, 1, 1)], pa.date64()), pa.date32()),
        (pa.array([time(1, 2, 3)], pa.time32("s")), pa.time64("us")),
        (pa.array([NOON], pa.timestamp("s")), pa.timestamp("us")),
        (pa.array([NOON_UTC], pa.timestamp("ns", "Asia/Tokyo")), TIMESTAMPTZ),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_first_append_picks_the_iceberg_type_that_loses_nothing(root, given, stored):
    table = create_numbered(root)
    table.append(numbered(x=given))
    assert table.schema().field("x").type == stored
    assert rows(table) == rows(numbered(x=given))


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (pa.array([2**31 - 1]), pa.int32()),
        (pa.array([2**63 - 1], pa.uint64()), pa.int64()),
        (pa.array([2**53, None]), pa.float64()),
        (pa.array([3.0, -(2.0**63), None]), pa.int64()),
        (pa.array([0.1], pa.float32()), pa.float64()),
        (pa.array([0.5, float("nan")]), pa.float32()),
        (pa.array([Decimal("1.5")]), pa.decimal128(10, 3)),
        (pa.nulls(2), pa.int64()),
        (pa.nulls(2, pa.string()), TIMESTAMPTZ),
        (pa.nulls(2, pa.float64()), pa.struct([("a", pa.int32())])),
        (pa.array([NOON_UTC], pa.timestamp("ms", "+05:30")), TIMESTAMPTZ),
        (pa.array([[1, None]], pa.list_(pa.field("item", pa.int8()))), list_of(pa.float64())),
        (pa.array([[1.0, 2.0]]), list_of(pa.float32(), 2)),
        (pa.array([{"b": "x", "a": 1}]), pa.struct([("a", pa.int32()), ("b", pa.string())])),
    ],
    ids=lambda value: str(getattr(value, "type", value)),
)
def test_input_is_converted_when_nothing_is_lost(root, given, stored):
    table = table_with(root, ("x", stored))
    table.append(numbered(x=given))
    assert table.scan().to_arrow()["x"].type == stored
    assert rows(table) == rows(numbered(x=given))


# The second value of each is the one that would be lost.
LOSSY = {
    "fraction to integer": (pa.array([1.0, 0.05]), pa.int64(), "0.05"),
    "NaN to integer": (pa.array([1.0, float("nan")]), pa.int64(), "nan"),
    "float beyond long": (pa.array([1.0, 2.0**63]), pa.int64(), "9.*2233720"),
    "long to int": (pa.array([1, 2**31]), pa.int32(), "2147483648"),
    "unsigned to long": (pa.array([1, 2**63], pa.uint64()), pa.int64(), str(2**63)),
    "long to double": (pa.array([1, 2**53 + 1]), pa.float64(), str(2**53 + 1)),
    "double to float": (pa.array([0.5, 0.1]), pa.float32(), "0.1"),
    "decimal places": (pa.array([Decimal("1.5"), Decimal("1.25")]), pa.decimal128(5, 1), "1.25"),
    "decimal digits": (pa.array([Decimal(1), Decimal(1000)]), pa.decimal128(3, 0), "1000"),
    "nanoseconds": (pa.array([1000, 1001], pa.timestamp("ns")), pa.timestamp("us"), "000001001"),
    "naive to zoned": (pa.array([None, NOON]), TIMESTAMPTZ, "2024-01-01"),
    "zoned to naive": (pa.array([None, NOON_UTC]), pa.timestamp("us"), "2024-01-01"),
    "inside a list": (pa.array([[1.0, 2.0], [2.5]]), list_of(pa.int32()), "2.5"),
    "embedding size": (pa.array([[1.0, 2.0], [1.0, 2.0, 3.0]]), list_of(pa.float32(), 2), "3"),
}


@pytest.mark.parametrize("case", LOSSY)
def test_lossy_conversion_is_refused_with_column_row_and_value(root, case):
    given, stored, value = LOSSY[case]
    table = table_with(root, ("reading", stored))
    table.append(numbered(reading=pa.nulls(2)))
    with refused(table, intarsia.SchemaMismatchError, f"row 1.*reading.*{value}"):
        table.append(numbered(2, reading=given))
    with refused(table, intarsia.SchemaMismatchError, f"row 1.*reading.*{value}"):
        update(table, numbered(reading=given))


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (["1"], pa.int64()),
        ([1], pa.string()),
        ([1], pa.bool_()),
        ([1], TIMESTAMPTZ),
        ([[1]], pa.int64()),
        ([b"four"], pa.binary(3)),
        ([{"a": 1, "b": 2}], pa.struct([("a", pa.int64())])),
    ],
    ids=str,
)
def test_value_of_another_kind_is_refused(root, given, stored):
    table = table_with(root, ("reading", stored))
    with refused(table, intarsia.SchemaMismatchError, "reading"):
        table.append(numbered(reading=given))


@pytest.mark.parametrize("kind", [pa.sparse_union([pa.field("a", pa.int8())]), pa.null()])
def test_type_that_iceberg_lacks_is_refused(root, kind):
    table = create_numbered(root)
    with refused(table, intarsia.SchemaMismatchError, "reading"):
        table.append(numbered(reading=pa.nulls(1, kind)))


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_format_3_stores_nanoseconds(root, zone):
    times = pa.array([-1, 1_700_000_000_000_000_001], pa.timestamp("ns", zone))
    table = create_numbered(root, index_type="timestamp", format_version=3)
    table.append(pa.table({"id": times, "x": [1, 2]}))
    update(table, pa.table({"id": times[:1], "x": [7]}))
    assert table.scan().to_arrow().sort_by("id").columns == [
        pa.chunked_array([times]),
        pa.chunked_array([[7, 2]]),
    ]


def test_uint64_index_is_stored_as_long(root):
    table = create_numbered(root, index_type="uint64")
    table.append(pa.table({"id": pa.array([0, 2**63 - 1], pa.uint64())}))
    assert table.schema().field("id").type == pa.int64()
    for beyond in (pa.array([2**63], pa.uint64()), pa.array([-1])):
        with refused(table, intarsia.SchemaMismatchError, str(beyond[0])):
            table.append(pa.table({"id": beyond}))


def test_nullability_comes_from_the_first_annotation_and_then_from_the_data(root):
    table = create_numbered(root)
    strict = pa.schema([("id", pa.int64()), pa.field("x", pa.int64(), nullable=False)])
    table.append(numbered(x=[1]).cast(strict))
    table.append(numbered(1, x=[2]))
    with refused(table, intarsia.SchemaMismatchError, "'x'.*null"):
        table.append(numbered(2, x=[3, None]))
    assert not table.schema().field("x").nullable
    assert column(table, "x") == [1, 2]


def test_dots_in_names_are_plain_characters(root):
    source = numbered(**{"a.b": [1, 2], "a": [{"b": "x"}, {"b": "y"}]})
    table = create_numbered(root)
    table.append(source)
    update(table, numbered(**{"a.b": [7]}))
    assert table.scan(["a.b", "a"], '"a.b" = 7').to_arrow().to_pylist() == [
        {"a.b": 7, "a": {"b": "x"}}
    ]


@pytest.mark.parametrize(
    "columns", [{"x": [1], "X": [2]}, {"é": [1], "É": [2]}, {"s": [{"x": 1, "X": 2}]}], ids=str
)
def test_names_that_differ_only_in_case_are_refused(root, columns):
    table = create_numbered(root)
    with refused(table, intarsia.SchemaMismatchError, "case"):
        table.append(numbered(**columns))


def nested(levels):
    value = 1
    for _ in range(levels):
        value = {"a": value}
    return value


def test_64_levels_of_nesting_work(root):
    table = create_numbered(root)
    table.append(numbered(x=[nested(64)], y=[1]))
    update(table, numbered(y=[2]))
    assert rows(intarsia.Table.open(root)) == rows([{"id": 0, "x": nested(64), "y": 2}])


def test_65_levels_of_nesting_are_refused(root):
    table = create_numbered(root)
    with refused(table, intarsia.UnsupportedError, "64"):
        table.append(numbered(x=[nested(65)]))


def test_50000_columns_work_and_one_more_is_refused(root):
    values = pa.array([1, 2], pa.int32())
    table = create_numbered(root)
    table.append(numbered(**{f"c{n}": values for n in range(49_999)}))
    update(table, numbered(c49998=[7]))
    assert rows(table.scan(["c0", "c49998"], "id = 0")) == rows([{"c0": 1, "c49998": 7}])
    with pytest.raises(intarsia.UnsupportedError, match=r"50,?000"):
        table.add_columns(pa.schema([("one_more", pa.int32())]))


def test_schema_beyond_the_column_limit_creates_nothing(root):
    schema = pa.schema([("id", pa.int64())] + [(f"c{n}", pa.int32()) for n in range(50_000)])
    with pytest.raises(intarsia.UnsupportedError, match=r"50,?000"):
        create_numbered(root, schema=schema)
    assert not folder_contents(root)


@pytest.mark.parametrize("levels", [65, 200])
def test_any_deeper_nesting_is_refused_wherever_a_type_is_given(root, levels):
    kind = pa.int64()
    for _ in range(levels):
        kind = pa.list_(kind)
    table = create_numbered(root)
    table.append(numbered(x=[1]))
    for call in [
        lambda: table.add_columns(pa.schema({"deep": kind})),
        lambda: table.retype_column("x", kind),
        lambda: table.set_columns(numbered(deep=pa.nulls(1, kind))),
    ]:
        with unchanged(table), pytest.raises(intarsia.UnsupportedError, match="64 levels"):
            call()
