"""update_rows() commits whole or not at all."""

import pyarrow as pa
import pytest
from checks import refused, rows
from manifests import data_paths
from series import (
    READINGS,
    create_series,
    hour,
    keyed,
    numbered,
    readings,
    stream,
    update,
)

import intarsia

ONE_ROW = keyed([("a", 1)], temp=[7.0])


@pytest.mark.parametrize("columns", ["temp", b"temp", [1], None, {"temp"}], ids=repr)
def test_columns_must_be_a_sequence_of_str(series, columns):
    with refused(series, TypeError):
        series.update_rows(ONE_ROW, columns=columns, expected_version=2)


@pytest.mark.parametrize(
    "columns",
    [[], ["temp", "temp"], ["heat"], ["Temp"], [" temp"], ["temp", "device"], ["temp", "ts"]],
    ids=repr,
)
def test_empty_repeated_unknown_or_key_columns_are_refused(series, columns):
    with refused(series, intarsia.SchemaMismatchError):
        series.update_rows(ONE_ROW, columns=columns, expected_version=2)


@pytest.mark.parametrize("row_count", [1, 0])
@pytest.mark.parametrize(
    ("names", "culprit"),
    [
        (["device", "ts"], "temp"),
        (["ts", "temp"], "device"),
        (["device", "ts", "temp", "note"], "note"),
        (["device", "ts", "temp", "temp"], "temp"),
    ],
)
def test_source_must_hold_the_key_and_exactly_the_columns(series, names, culprit, row_count):
    source = readings([1]).select(names).slice(0, row_count)
    with refused(series, intarsia.SchemaMismatchError, culprit):
        series.update_rows(source, columns=["temp"], expected_version=2)


@pytest.mark.parametrize(
    ("version", "error"),
    [(wrong, TypeError) for wrong in (True, 2.0, "2", None)]
    + [(outside, ValueError) for outside in (0, -1, 2**64)]
    + [(other, intarsia.ConflictError) for other in (1, 3, 2**64 - 1)],
)
def test_expected_version_must_be_the_tables(series, version, error):
    with refused(series, error):
        series.update_rows(ONE_ROW, columns=["temp"], expected_version=version)


@pytest.mark.parametrize("version", [2, 3], ids=["table is ahead", "handle is behind"])
def test_version_is_checked_before_any_row_is_read(series, root, version):
    intarsia.Table.open(root).append(readings([4]))
    source = stream(AssertionError("the source was read"), ONE_ROW)
    with refused(series, intarsia.ConflictError) as caught:
        series.update_rows(source, columns=["temp"], expected_version=version)
    assert (caught.value.expected, caught.value.found) == (version, 5 - version)


def test_empty_source_still_checks_the_version(series, root):
    intarsia.Table.open(root).append(readings([4]))
    with refused(series, intarsia.ConflictError):
        update(series, ONE_ROW.slice(0, 0))


@pytest.mark.parametrize(
    "commit",
    [
        lambda table: table.append(readings([9])),
        lambda table: table.add_columns(pa.schema([("extra", pa.int32())])),
        lambda table: table.set_properties({"owner": "ops"}),
    ],
    ids=["append", "add_columns", "set_properties"],
)
def test_any_commit_during_the_call_is_a_conflict(series, root, commit):
    rival = intarsia.Table.open(root)
    with pytest.raises(intarsia.ConflictError) as caught:
        series.update_rows(
            stream(ONE_ROW, lambda: commit(rival)), columns=["temp"], expected_version=2
        )
    assert (caught.value.expected, caught.value.found, series.version()) == (2, 3, 2)
    assert intarsia.Table.open(root).scan(filter="temp = 7").count() == 0
    assert set(root.glob("data/**/*.parquet")) == data_paths(rival)


@pytest.mark.parametrize(
    ("key", "reason"),
    [
        ((None, 1), "null_identity"),
        (("a", None), "null_identity"),
        (("b", 2), "duplicate_source_key"),
        (("z", 1), "unmatched_source_key"),
        (("A", 1), "unmatched_source_key"),
        (("a", 99), "unmatched_source_key"),
        # In the bucket of a stored row, but not at its time.
        (("a", 1.5), "unmatched_source_key"),
    ],
)
def test_one_bad_key_rejects_the_whole_update(series, key, reason):
    source = stream(keyed([("a", 0), ("b", 2)], temp=[7.0, 8.0]), keyed([key], temp=[8.0]))
    with refused(series, intarsia.KeyMatchError) as caught:
        series.update_rows(source, columns=["temp"], expected_version=2)
    assert caught.value.reason == reason
    assert caught.value.example_key == {"device": key[0], "ts": key[1] and hour(key[1])}


@pytest.mark.parametrize(
    "parts",
    [[numbered(x=[1, 2]), numbered(x=[3])], [pa.table({"id": [0, 1, 0], "x": [1, 2, 3]})]],
    ids=["two files", "one file"],
)
def test_key_that_meets_two_rows_is_ambiguous_but_harms_no_other(table_of, parts):
    table = table_of(*parts, keys=["id"])
    with refused(table, intarsia.KeyMatchError) as caught:
        update(table, numbered(x=[7, 8]))
    assert (caught.value.reason, caught.value.example_key) == ("ambiguous_target_key", {"id": 0})
    update(table, numbered(1, x=[8]))
    assert rows(table) == rows(pa.table({"id": [0, 1, 0], "x": [1, 8, 3]}))


def test_deleted_row_does_not_match(series, delete_mode):
    series.delete_where("temp = 1", delete_mode)
    with refused(series, intarsia.KeyMatchError) as caught:
        update(series, ONE_ROW)
    assert caught.value.reason == "unmatched_source_key"


def test_null_for_a_required_column_is_refused(root):
    table = create_series(root, schema=READINGS.set(2, READINGS.field(2).with_nullable(False)))
    table.append(readings([0, 1]))
    with refused(table, intarsia.SchemaMismatchError, "temp"):
        update(table, keyed([("a", 0), ("a", 1)], temp=[1.0, None]))


@pytest.mark.parametrize(
    ("schema", "error"), [(None, intarsia.SchemaMismatchError), (READINGS, intarsia.KeyMatchError)]
)
def test_empty_table_has_nothing_to_update(root, schema, error):
    table = create_series(root, schema=schema)
    with refused(table, error):
        update(table, ONE_ROW)


@pytest.mark.parametrize("on", [None, [], ["nothing"], ["id", "id"], ["id", "x"]], ids=repr)
def test_table_without_a_key_needs_a_usable_on(table_of, on):
    table = table_of(numbered(x=[1]))
    with refused(table, intarsia.SchemaMismatchError):
        table.update_rows(numbered(x=[2]), columns=["x"], expected_version=2, on=on)


def test_time_series_key_cannot_be_assigned_through_on(series):
    with refused(series, intarsia.SchemaMismatchError, "device"):
        update(series, pa.table({"note": ["a1"], "device": ["b"]}), on=["note"])


def test_unknown_mode_is_refused(series):
    with refused(series, (ValueError, intarsia.InputError), "sideways"):
        series.update_rows(ONE_ROW, columns=["temp"], expected_version=2, mode="sideways")
