"""The hierarchy of errors, and how reports behave."""

import pickle

import pytest
from series import keyed, readings, update

import intarsia


@pytest.mark.parametrize(
    "name",
    [
        "ConflictError",
        "CommitUnknownError",
        "SchemaMismatchError",
        "SchemaChangedError",
        "KeyMatchError",
        "DuplicateKeyError",
        "UnsupportedError",
        "TableNotFoundError",
        "TableExistsError",
        "CorruptTableError",
        "StorageError",
        "QueryError",
        "InputError",
    ],
)
def test_every_error_derives_from_the_base(name):
    assert issubclass(getattr(intarsia, name), intarsia.IntarsiaError)


def test_base_error_has_a_second_name():
    assert intarsia.TimeseriesTableError is intarsia.IntarsiaError


def test_error_keeps_its_message_and_attributes_across_processes(series):
    with pytest.raises(intarsia.KeyMatchError, match="device.*'z'.*2024-01-01") as caught:
        update(series, keyed([("z", 1)], temp=[0.0]))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.reason, copy.table_root) == (
        str(caught.value),
        "unmatched_source_key",
        series.root(),
    )


@pytest.mark.parametrize(
    ("call", "field", "value"),
    [
        (lambda table: table.append(readings([4])), "row_count", 2),
        (lambda table: update(table, keyed([("a", 1)], temp=[0.0])), "rows_updated", 1),
        (lambda table: table.expire_snapshots(dry_run=True), "dry_run", True),
        (lambda table: table.info(), "rows", 8),
    ],
    ids=["append", "update", "expire", "info"],
)
def test_report_is_immutable_prints_and_answers_three_ways(series, call, field, value):
    report = call(series)
    assert getattr(report, field) == report[field] == report.to_dict()[field] == value
    assert field in repr(report)
    with pytest.raises(AttributeError):
        setattr(report, field, 0)
    with pytest.raises(KeyError):
        report["absent"]
