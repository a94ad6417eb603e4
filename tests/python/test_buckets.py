"""A time-series table holds at most one row per entity and bucket."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from checks import column, refused, rows
from series import READINGS, create_numbered, create_series, hour, numbered, readings

import intarsia


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


# Each case is a granularity, a zone, the first and last value of one bucket, and a value beyond it.
TIME_BUCKETS = [
    ("100ms", None, "2024-01-01 00:00:00.1", "2024-01-01 00:00:00.199999", "2024-01-01 00:00:00.2"),
    ("15m", None, "2024-01-01 00:15", "2024-01-01 00:29:59.999999", "2024-01-01 00:30"),
    ("1h", None, "1969-12-31 23:00", "1969-12-31 23:59:59.999999", "1970-01-01 00:00"),
    ("1h", "Asia/Kolkata", "2024-01-01 00:30", "2024-01-01 01:29", "2024-01-01 01:30"),
    ("2 days", None, "1970-01-03 00:00", "1970-01-04 23:59", "1970-01-05 00:00"),
    ("1mo", None, "2024-02-01 00:00", "2024-02-29 23:59", "2024-03-01 00:00"),
    ("3mo", None, "1969-10-01 00:00", "1969-12-31 23:59", "1970-01-01 00:00"),
    ("1mo", "Asia/Tokyo", "2024-01-31 15:00", "2024-02-29 14:59", "2024-02-29 15:00"),
    # The days on which the clocks change last 23 and 25 hours.
    ("1d", "America/New_York", "2024-03-10 05:00", "2024-03-11 03:59", "2024-03-11 04:00"),
    ("1d", "America/New_York", "2024-11-03 04:00", "2024-11-04 04:59", "2024-11-04 05:00"),
]
BUCKETS = [("timestamp", size, zone, *map(utc, times)) for size, zone, *times in TIME_BUCKETS] + [
    ("int64", 10, None, 10, 19, 20),
    ("int64", 10, None, -10, -1, 0),
    ("int64", 2, None, -(2**63), 1 - 2**63, 2 - 2**63),
    ("int64", None, None, 2**63 - 2, 2**63 - 2, 2**63 - 1),
    ("uint64", 5, None, 0, 4, 5),
    ("date", "7d", None, date(1969, 12, 29), date(1970, 1, 4), date(1970, 1, 5)),
    ("date", "1mo", None, date(1969, 12, 1), date(1969, 12, 31), date(1970, 1, 1)),
]


@pytest.mark.parametrize(("kind", "size", "zone", "first", "last", "beyond"), BUCKETS, ids=str)
def test_bucket_takes_one_row_from_edge_to_edge(root, kind, size, zone, first, last, beyond):
    table = create_numbered(root, index_type=kind, index_granularity=size, timezone=zone)
    with refused(table, intarsia.DuplicateKeyError):
        table.append(pa.table({"id": [last, first]}))
    table.append(pa.table({"id": [first]}))
    with refused(table, intarsia.DuplicateKeyError) as caught:
        table.append(pa.table({"id": [last]}))
    assert caught.value.example_key == {"id": first}
    table.append(pa.table({"id": [beyond]}))
    assert column(table, "id") == [first, beyond]


def test_row_before_a_files_first_value_still_meets_its_bucket(root):
    table = create_series(root)
    table.append(readings([0.75]))
    with refused(table, intarsia.DuplicateKeyError):
        table.append(readings([0.25]))


def test_refusal_gives_the_count_a_key_and_the_ways_out(series):
    source = pa.concat_tables([readings([2.5, 3], "a"), readings([7, 7.1, 7.2, 8], "b")])
    with refused(series, intarsia.DuplicateKeyError, "upsert") as caught:
        series.append(source)
    error = caught.value
    assert error.conflict_count == 4
    assert tuple(error.example_key.values()) in [("a", hour(2)), ("a", hour(3)), ("b", hour(7))]
    for words in ("4", "granularity", "2024-01-01"):
        assert words in str(error)


def test_other_entities_and_gaps_may_be_filled_later(root):
    table = create_series(root)
    parts = [readings([0, 2, 4], "ac"), readings([1, 3], "ac"), readings(range(5), "b")]
    for part in parts:
        table.append(part)
    assert rows(table) == rows(*parts)


def test_without_a_granularity_only_the_exact_time_is_taken(root):
    table = create_series(root, index_granularity=None)
    table.append(readings([0, 1 / 3.6e9]))
    with refused(table, intarsia.DuplicateKeyError):
        table.append(readings([0]))
    assert table.scan().count() == 4


def test_entities_whose_parts_join_to_the_same_text_are_distinct(root):
    table = create_numbered(root, entity_columns=["x", "y"])
    source = pa.table(
        {"id": [1] * 5, "x": ["a", "ab", "", "a\0", "a"], "y": ["b", "", "ab", "b", "\0b"]}
    )
    for row in range(len(source)):
        table.append(source.slice(row, 1))
    assert rows(table) == rows(source)


def test_deleted_row_frees_its_bucket(root, format_version, delete_mode):
    table = create_series(root, format_version=format_version)
    table.append(readings(range(4)))
    table.delete_where("temp = 2", delete_mode)
    table.append(readings([2.5]))
    assert rows(table) == rows(readings([0, 1, 2.5, 3]))
    with refused(table, intarsia.DuplicateKeyError):
        table.append(readings([3.5]))


def test_row_deleted_by_equality_frees_its_bucket(series):
    series.delete_by_equality(pa.table({"device": ["a"]}), ["device"])
    series.append(readings([1], "a"))
    assert rows(series) == rows(readings(range(4), "b"), readings([1], "a"))


def test_bucket_is_checked_across_partitions(root):
    table = create_series(root, schema=READINGS, partition_by=["note"])
    with refused(table, intarsia.DuplicateKeyError):
        table.append(readings([0, 0.5]))
    table.append(readings([0]))
    with refused(table, intarsia.DuplicateKeyError):
        table.append(readings([0.5]))


def test_transaction_checks_buckets_across_its_sources(series):
    with refused(series, intarsia.DuplicateKeyError):
        transaction = series.new_append()
        transaction.add(readings([8]))
        transaction.add(readings([8.5]))
        transaction.commit()


def test_overwrite_may_reuse_only_the_buckets_that_it_frees(series):
    with refused(series, intarsia.DuplicateKeyError):
        series.overwrite(readings([1, 2]), "temp = 1")
    series.overwrite(readings([1.5]), "temp = 1")
    assert rows(series) == rows(readings([0, 1.5, 2, 3]))


def test_plain_table_does_not_check_its_keys(table_of):
    table = table_of(numbered(x=[1]), numbered(x=[2]), keys=["id"])
    assert column(table, "id") == [0, 0]
