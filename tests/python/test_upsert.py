import pyarrow as pa
import pytest
from checks import column, counted, refused, rows, unchanged
from series import create_numbered, create_series, keyed, numbered, patch, readings, stream, updated

import intarsia


def counts(report):
    return report.rows_inserted, report.rows_updated, report.rows_deleted


def test_it_sets_the_supplied_columns_and_inserts_the_rest(series, judges):
    patch(series, keyed([("b", 0)], note=["patched"]))
    before = series.scan().to_arrow()
    source = keyed([("a", 1), ("c", 0)], temp=[100.0, 5.0])
    report = series.upsert(source)
    assert (counts(report), report.committed_version) == ((1, 1, 0), 4)
    judges.agree(series, updated(before, source), [source.to_pylist()[1] | {"note": None}])


def test_the_first_upsert_sets_the_schema(root, judges):
    table = create_series(root)
    source = pa.concat_tables([readings([0, 1]), readings([1]).set_column(2, "temp", [[7.0, 8.0]])])
    assert counts(table.upsert(source, duplicates="last")) == (4, 0, 0)
    assert table.schema().names == source.column_names and table.version() == 2
    assert column(table, "temp") == [0, 0, 7, 8]
    judges.agree(table, table)


def test_a_day_delivered_again(series, judges):
    report = series.upsert(readings([2, 5], "a"), delete_missing="ts >= '2024-01-01T02:00:00Z'")
    assert counts(report) == (1, 1, 3)
    judges.agree(series, readings([0, 1]), readings([2, 5], "a"))
    assert counts(series.upsert(readings([]), delete_missing="device = 'b'")) == (0, 0, 2)


def test_a_deleted_row_frees_its_bucket(series):
    with refused(series, intarsia.DuplicateKeyError):
        series.upsert(readings([1.5], "a"))
    assert counts(series.upsert(readings([1.5], "a"), delete_missing="note = 'a1'")) == (1, 0, 1)


def test_a_batch_id_is_applied_once(series):
    assert not series.upsert(readings([3, 4]), batch_id="day").duplicate
    with unchanged(series):
        assert series.upsert(readings([4, 3]), batch_id="day").duplicate
        assert series.append(readings([3, 4]), batch_id="day").duplicate
        assert counts(series.upsert(readings([]))) == (0, 0, 0)


def test_a_batch_that_changed_nothing_is_not_applied_later(series):
    series.upsert(readings([]), delete_missing="temp > 5", batch_id="empty")
    series.append(readings([9]))
    assert series.upsert(readings([]), delete_missing="temp > 5", batch_id="empty").duplicate


def test_it_matches_again_after_a_lost_race(series):
    other = intarsia.Table.open(series.root())
    source = keyed([("a", 0), ("a", 8), ("a", 9)], temp=[-1.0, -2.0, -3.0])
    rival = lambda: (other.append(readings([8], "a")), other.delete_where("note = 'a0'"))  # noqa: E731
    assert counts(series.upsert(stream(source, rival))) == (2, 1, 0)
    assert column(series, "note", "temp < 0") == ["a8", None, None]
    assert series.scan().count() == 10 and not series.vacuum("0s").files


def test_matching_on_other_columns_changes_no_key(series):
    source = pa.concat_tables([readings([1], "a"), readings([7], "a")]).set_column(
        2, "temp", [[9.0, 9.0]]
    )
    assert counts(series.upsert(source, on=["note"])) == (1, 1, 0)
    with refused(series, intarsia.SchemaMismatchError, "'ts', which is part of the key"):
        series.upsert(keyed([("a", 20)], note=["a1"]), on=["note"])


def test_a_changed_partition_moves_the_row(table_of, judges):
    table = table_of(numbered(site=["x", "y"]), keys=["id"], partition_by=["site"])
    table.upsert(numbered(1, site=["x", "z"]))
    judges.agree(table, numbered(site=["x", "x"]), filter="site = 'x'")


@pytest.mark.parametrize(
    ("source", "error", "text"),
    [
        (readings([9, 9]), intarsia.KeyMatchError, 'duplicates="last"'),
        (keyed([(None, 1)], temp=[1.0]), intarsia.KeyMatchError, "null in its key"),
        (keyed([("a", 1)], nope=[1.0]), intarsia.SchemaMismatchError, "nope"),
        (keyed([("a", 1)], temp=["warm"]), intarsia.SchemaMismatchError, "temp"),
        (readings([1]).drop_columns("ts"), intarsia.SchemaMismatchError, "lacks the column 'ts'"),
        (stream(readings([1, 9]), OSError("gone")), intarsia.InputError, "gone"),
    ],
)
def test_bad_input_changes_nothing(series, source, error, text):
    with refused(series, error, text):
        series.upsert(source)


def test_it_needs_a_key_that_meets_one_row(table_of):
    table = table_of(pa.table({"id": [1, 1], "v": [1, 2]}))
    with refused(table, intarsia.SchemaMismatchError, "no key"):
        table.upsert(numbered(1, v=[0]))
    with refused(table, intarsia.KeyMatchError, "Several rows"):
        table.upsert(numbered(1, v=[0]), on=["id"])


def test_the_last_row_wins_in_a_source_that_spills(root, small_memory):
    table = create_numbered(root)
    table.append(numbered(v=[0] * 100_000))
    parts = [numbered(50_000, v=[value] * 100_000) for value in (1, 2, 3)]
    with counted() as work:
        assert counts(table.upsert(stream(*parts), duplicates="last")) == (50_000, 50_000, 0)
    assert work["bytes_spilled"] > 0
    assert rows(table) == rows(numbered(v=[0] * 50_000 + [3] * 100_000))


def test_as_a_patch_it_appends_the_new_rows_in_the_same_commit(series, judges):
    source = keyed([("a", 1), ("a", 9)], temp=[-1.0, 9.0])
    report = series.upsert(source, mode="patch")
    assert (report.rows_updated, report.rows_inserted, series.version()) == (1, 1, 3)
    assert "fold" in report.note and series.info().pending_patches == 1
    new_row = [source.to_pylist()[1] | {"note": None}]
    judges.see(series, readings(range(4)), new_row)
    series.fold()
    judges.agree(series, updated(readings(range(4)), source), new_row)


def test_nulls_keep_the_stored_values_even_of_a_required_column(root, judges, mode):
    schema = pa.schema([("id", pa.int64()), pa.field("a", pa.int64(), False), ("b", pa.string())])
    table = create_numbered(root, schema=schema)
    table.append(numbered(a=[1, 2], b=["x", "y"]))
    table.upsert(numbered(a=[None, 20, 30], b=["new", None, None]), nulls="keep", mode=mode)
    with refused(table, intarsia.SchemaMismatchError, "'a'"):
        table.upsert(numbered(2, a=[3, None]), nulls="keep")
    table.fold()
    judges.agree(table, numbered(a=[1, 20, 30], b=["new", "y", None]))


def test_counts_the_rows_that_a_later_one_displaces(series):
    source = keyed([("a", 1), ("a", 9), ("a", 1), ("a", 9), ("a", 9)], temp=[1.0, 2, 3, 4, 5])
    assert series.upsert(source, duplicates="last").rows_dropped == 3
