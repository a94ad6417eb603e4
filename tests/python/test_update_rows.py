"""update_rows(): what it changes, what it keeps and what it reports."""

import random
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import column, counted, rows, unchanged
from manifests import current_snapshot, data_paths
from sample_types import EVERY_TYPE, PRIMITIVES
from series import create_numbered, create_series, keyed, numbered, readings, update, updated

import intarsia


def test_only_the_addressed_cells_change(series):
    schema, properties = series.schema(), series.properties()
    source = keyed([("b", 3), ("a", 1)], temp=[30.0, 10.0])
    update(series, source)
    assert rows(series) == rows(updated(readings(range(4)), source))
    assert (series.schema(), series.properties()) == (schema, properties)
    assert current_snapshot(series)["summary"]["operation"] == "overwrite"


def test_null_clears_a_nullable_column(series):
    update(series, keyed([("a", 1)], temp=[None]))
    assert column(series, "temp", "device = 'a'") == [0, 2, 3, None]


def test_source_order_and_arrow_metadata_do_not_matter(series):
    source = keyed([("a", 1)], temp=[7], note=["new"]).select(["note", "ts", "temp", "device"])
    schema = pa.schema([field.with_metadata({"unit": "K"}) for field in source.schema], {"a": "b"})
    series.update_rows(source.cast(schema), columns=("temp", "note"), expected_version=2)
    assert rows(series) == rows(updated(readings(range(4)), source))


def test_keys_are_converted_like_any_input(series):
    source = keyed([("b", 2)], temp=[7.0])
    device = pa.dictionary(pa.int32(), pa.string())
    schema = pa.schema({"device": device, "ts": pa.timestamp("s", "Asia/Tokyo"), "temp": pa.int8()})
    update(series, source.cast(schema))
    assert rows(series) == rows(updated(readings(range(4)), source))


def test_nested_value_replaces_the_whole_field(table_of):
    table = table_of(numbered(s=[{"a": 1, "b": [1, 2]}] * 2), keys=["id"])
    update(table, numbered(s=[{"a": None, "b": [9]}]))
    assert rows(table) == rows(numbered(s=[{"a": None, "b": [9]}, {"a": 1, "b": [1, 2]}]))


def test_added_columns_of_every_type_can_be_filled_in_part(root):
    table = create_numbered(root)
    table.append(numbered(x=range(6)), max_rows_per_row_group=2)
    table.add_columns(pa.schema({name: values.type for name, values in EVERY_TYPE.items()}))
    source = numbered(1, **EVERY_TYPE)
    update(table, source)
    assert rows(table) == rows(updated(numbered(x=range(6)), source, ["id"]))


def test_unchanged_values_count_and_commit(series):
    report = update(series, keyed([("a", 1)], temp=[1.0]))
    assert (report.rows_updated, report.no_op, series.version()) == (1, False, 3)


def test_empty_source_commits_nothing(series):
    with unchanged(series):
        report = update(series, keyed([], temp=pa.array([], pa.float64()))).to_dict()
    told = {"starting_version": 2, "committed_version": 2, "no_op": True, "mode": "rewrite"}
    assert report == dict.fromkeys(report, 0) | told | {"note": None}


def test_report_counts_only_the_files_that_hold_addressed_rows(series):
    series.append(readings([4, 5]))
    series.append(readings([6, 7]))
    before = data_paths(series)
    report = update(series, keyed([("a", 0), ("b", 1), ("b", 7)], temp=[1.0, 2.0, 3.0])).to_dict()
    old, new = before - data_paths(series), data_paths(series) - before
    assert report.pop("bytes_copied") + report.pop("bytes_encoded") > 0
    assert report == {
        "starting_version": 4,
        "committed_version": 5,
        "rows_updated": 3,
        "no_op": False,
        "mode": "rewrite",
        "segments_rewritten": 2,
        "source_file_bytes": sum(path.stat().st_size for path in old),
        "replacement_file_bytes": sum(path.stat().st_size for path in new),
        "patch_files": 0,
        "patch_file_bytes": 0,
        "note": None,
    }


def test_earlier_version_keeps_its_files_and_values(series):
    update(series, keyed([("a", 1)], temp=[7.0]))
    assert rows(series.scan(version=2)) == rows(readings(range(4)))


def column_chunks(path):
    """The bytes of each chunk, by row group and column."""
    footer, content = pq.read_metadata(path), path.read_bytes()
    chunks = {}
    for group in range(footer.num_row_groups):
        for chunk in map(footer.row_group(group).column, range(footer.num_columns)):
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            chunks[group, chunk.path_in_schema] = content[start:][: chunk.total_compressed_size]
    return chunks


def test_untouched_chunks_are_copied_byte_for_byte(root):
    table = create_series(root)
    table.append(readings(range(30), "a"), max_rows_per_row_group=10)
    old = column_chunks(*data_paths(table))
    report = update(table, keyed([("a", 15)], temp=[-1.0]))
    new = column_chunks(*data_paths(table))
    assert report.bytes_encoded == len(new.pop((1, "temp")))
    del old[1, "temp"]
    assert new == old
    assert report.bytes_copied == sum(map(len, old.values()))


def test_backfill_decodes_only_the_key(root):
    table = create_numbered(root)
    table.append(numbered(**{f"c{n}": range(100) for n in range(50)}))
    old = column_chunks(*data_paths(table))
    table.add_columns(pa.schema([("new", pa.float64())]))
    with counted() as growth:
        report = update(table, numbered(new=range(100)))
    assert growth["column_chunks_decoded"] <= 1
    assert report.bytes_copied == sum(map(len, old.values()))


def test_point_update_opens_no_file_of_other_days(series):
    for day in range(1, 11):
        series.append(readings([24 * day]))
    with counted() as growth:
        update(series, keyed([("a", 120)], temp=[0.0]))
    assert 1 <= growth["parquet_files_opened"] <= 3


def test_filter_finds_a_value_assigned_beyond_the_old_bounds(series):
    update(series, keyed([("a", 1), ("b", 1)], temp=[99.0, None]))
    assert column(series, "device", "temp > 50") == ["a"]
    assert column(series, "device", "temp IS NULL") == ["b"]


@pytest.mark.parametrize("seed", range(4))
def test_random_updates_over_overlapping_files_match_a_model(root, seed):
    generator = random.Random(seed)
    model = readings(range(60), "abcde")
    model = model.take(generator.sample(range(300), 300))
    table = create_series(root)
    for start in (0, 100, 200):
        table.append(model.slice(start, 100), max_rows_per_row_group=generator.randint(5, 60))
    for _ in range(5):
        keys = model.take(generator.sample(range(300), generator.choice([1, 20, 300])))
        name, values = generator.choice([("temp", [None, -1.5, 8.0]), ("note", [None, "", "new"])])
        source = keys.select(["device", "ts"]).append_column(
            name, pa.array(generator.choices(values, k=len(keys)))
        )
        assert update(table, source).rows_updated == len(source)
        model = pa.Table.from_pylist(updated(model, source), model.schema)
        assert rows(table) == rows(model)


@pytest.mark.parametrize("name", [name for name in PRIMITIVES if name not in ("float", "double")])
def test_rows_can_be_matched_on_any_exact_type(table_of, name):
    keys = PRIMITIVES[name][:2]
    table = table_of(pa.table({"key": keys, "x": [1, 2]}))
    update(table, pa.table({"key": keys[1:], "x": [7]}), on=["key"])
    assert rows(table) == rows(pa.table({"key": keys, "x": [1, 7]}))


def test_on_may_name_other_columns_than_the_key(series):
    source = pa.table({"note": ["b2"], "temp": [7.0]})
    update(series, source, on=["note"])
    assert rows(series) == rows(updated(readings(range(4)), source, ["note"]))


def test_500_rows_with_a_four_column_key(table_of):
    keys = [
        {"a": n % 5, "b": f"k{n % 7}", "c": date(2024, 1, 1 + n % 29), "d": n % 2 == 0}
        for n in range(1000)
    ]
    before = pa.Table.from_pylist([key | {"x": -1} for key in keys])
    source = pa.Table.from_pylist([key | {"x": n} for n, key in enumerate(keys[::-2])])
    table = table_of(before)
    assert update(table, source, on=list("abcd")).rows_updated == 500
    assert rows(table) == rows(updated(before, source, "abcd"))


def test_deleted_row_stays_deleted_when_its_file_is_updated(table_of, format_version):
    table = table_of(numbered(x=[0, 1, 2, 3]), keys=["id"], format_version=format_version)
    table.delete_where("id = 1", "merge-on-read")
    table.delete_by_equality(pa.table({"x": [2]}), ["x"])
    update(table, numbered(3, x=[2]))
    assert rows(intarsia.Table.open(table.root())) == rows([{"id": 0, "x": 0}, {"id": 3, "x": 2}])


def test_file_with_deletes_still_copies_its_clean_row_groups(root, format_version):
    table = create_numbered(root, format_version=format_version)
    table.append(numbered(x=range(30), y=range(30)), max_rows_per_row_group=10)
    table.delete_where("id = 15", "merge-on-read")
    assert update(table, numbered(16, x=[-1])).bytes_copied > 0
    assert column(table, "x") == [-1, *range(15), *range(17, 30)]
    assert column(table, "y", "x = -1") == [16]


def test_widened_column_can_be_assigned_or_copied(root):
    narrow = pa.array(range(6), pa.int32())
    table = create_numbered(root)
    table.append(numbered(x=narrow, y=narrow), max_rows_per_row_group=2)
    table.update_schema().widen_column("x", pa.int64()).widen_column("y", pa.int64()).commit()
    assert update(table, numbered(x=[2**40])).bytes_copied > 0
    assert rows(table) == rows(numbered(x=[2**40, 1, 2, 3, 4, 5], y=range(6)))
    assert column(table, "id", "y >= 5") == [5]


def test_assigning_a_partition_source_moves_the_row(table_of):
    table = table_of(numbered(site=["x", "x", "y"]), keys=["id"], partition_by=["site"])
    update(table, numbered(1, site=["z", None]))
    assert rows(table) == rows(numbered(site=["x", "z", None]))
    assert column(table, "id", "site = 'z'") == [1]
    assert column(table, "id", "site IS NULL") == [2]
