"""`coverage`, `gaps` and `last_full_window`."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from checks import counted, refused
from series import TIMESTAMPTZ, create_numbered, create_series, hour, keyed, patch, readings

import intarsia

PARIS = ZoneInfo("Europe/Paris")


def tuples(table):
    return [tuple(row.values()) for row in table.to_pylist()]


@pytest.fixture
def gappy(root):
    table = create_series(root)
    table.append(readings([0, 1, 2.5, 6, 7], "a"))
    table.append(readings([3, 4, 9], "b"))
    return table


def test_the_default_range_is_the_whole_tables(gappy):
    with counted() as work:
        coverage = gappy.coverage()
    assert work["column_chunks_decoded"] == 0
    assert coverage.column_names == ["device", "filled", "expected", "ratio", "longest_gap"]
    assert tuples(coverage) == [
        ("a", 5, 10, 0.5, timedelta(hours=3)),
        ("b", 3, 10, 0.3, timedelta(hours=4)),
    ]
    assert gappy.gaps(entity="a").to_pylist() == [
        {"device": "a", "start": hour(3), "end": hour(6), "buckets": 3},
        {"device": "a", "start": hour(8), "end": hour(10), "buckets": 2},
    ]


def test_ranges_are_half_open(gappy):
    assert tuples(gappy.coverage(hour(0), hour(3))) == [
        ("a", 3, 3, 1, timedelta(0)),
        ("b", 0, 3, 0, timedelta(hours=3)),
    ]
    assert tuples(gappy.gaps("2024-01-01T02:45:00Z", hour(3.5), entity=["a", "z"])) == [
        ("a", hour(3), hour(4), 1),
        ("z", hour(2), hour(4), 2),
    ]
    assert gappy.coverage(date(2024, 1, 1), date(2024, 1, 2))["expected"].to_pylist() == [24, 24]
    assert tuples(gappy.coverage(hour(1), hour(1), entity="a")) == [("a", 0, 0, None, timedelta(0))]


@pytest.mark.parametrize(
    ("every", "filled", "decodes"),
    [("2h", 3, False), ("1mo", 1, False), (timedelta(minutes=90), 3, True), ("30m", 5, True)],
)
def test_other_bucket_sizes(gappy, every, filled, decodes):
    with counted() as work:
        assert gappy.coverage(every=every, entity="a")["filled"].to_pylist() == [filled]
    assert (work["column_chunks_decoded"] > 0) == decodes


def test_nulls_and_deletes_are_missing(gappy, delete_mode):
    patch(gappy, keyed([("a", 0)], temp=[None]))
    gappy.delete_where("temp = 6", delete_mode)
    assert gappy.coverage()["filled"].to_pylist() == [4, 3]
    assert gappy.coverage(column="temp")["filled"].to_pylist() == [3, 3]
    gappy.maintain()
    with counted() as work:
        assert gappy.coverage()["filled"].to_pylist() == [4, 3]
    assert work["column_chunks_decoded"] == 0


def test_a_splice_carries_the_summary_along(gappy):
    gappy.update_where("TRUE", {"note": "x" * 1000})
    with counted() as work:
        assert gappy.coverage()["filled"].to_pylist() == [5, 3]
    assert work["column_chunks_decoded"] == 0


@pytest.mark.disk
def test_a_damaged_summary_is_ignored(gappy):
    expected = gappy.gaps()
    for file in gappy.scan().files():
        with open(file.path, "r+b") as data:
            data.seek(data.read().index(b";1h;") + 7)
            data.write(b"q")
    with counted() as work:
        assert gappy.gaps() == expected
    assert work["column_chunks_decoded"] > 0


def test_the_last_full_window(gappy):
    assert tuples(gappy.last_full_window("2h")) == [
        ("a", hour(6), hour(8)),
        ("b", hour(3), hour(5)),
    ]
    assert tuples(gappy.last_full_window(3)) == [("a", hour(0), hour(3))]
    assert tuples(gappy.last_full_window(timedelta(hours=2), end=hour(7.5), entity="a")) == [
        ("a", hour(1), hour(3))
    ]
    assert tuples(gappy.last_full_window("1d")) == []


def test_calendar_days_and_months_across_clock_changes(root):
    table = create_series(root, index_granularity="1d", timezone="Europe/Paris", entity_columns=[])
    noons = [
        datetime(2024, month, day, 12, tzinfo=PARIS)
        for month, day in [(3, 30), (4, 1), (10, 26), (10, 28)]
    ]
    table.append(pa.table({"ts": pa.array(noons, TIMESTAMPTZ)}))
    spring, summer, autumn = table.gaps().to_pylist()
    assert spring["start"] == datetime(2024, 3, 30, 23, tzinfo=UTC)
    assert [gap["end"] - gap["start"] for gap in (spring, autumn)] == [
        timedelta(hours=23),
        timedelta(hours=25),
    ]
    assert summer["buckets"] == 207
    may, november = (datetime(2024, month, 1, tzinfo=PARIS) for month in (5, 10))
    assert tuples(table.gaps(every="1mo")) == [(may, november, 5)]


def test_dates_and_text_with_no_offset_are_in_the_tables_zone(root):
    zone = ZoneInfo("America/New_York")
    table = create_series(root, index_granularity="1d", timezone=zone.key, entity_columns=[])
    days = [datetime(2024, 3, day, 12, tzinfo=zone) for day in range(1, 8)]
    table.append(pa.table({"ts": pa.array(days, TIMESTAMPTZ)}))
    assert tuples(table.coverage(date(2024, 3, 1), "2024-03-08 00:00")) == [(7, 7, 1, timedelta(0))]
    assert len(table.last_full_window("7d", end=date(2024, 3, 8))) == 1


def test_integer_and_date_indexes(tmp_path):
    table = create_numbered(tmp_path / "ints", index_granularity=10)
    table.append(pa.table({"id": [-11, -1, 30, 2**63 - 1]}))
    assert tuples(table.gaps(end=50)) == [(0, 30, 3), (40, 50, 1)]
    assert tuples(table.last_full_window(20)) == [(-20, 0)]
    assert table.coverage()["filled"].to_pylist() == [4]

    table = create_numbered(tmp_path / "dates", index_type="date")
    table.append(pa.table({"id": [date(2024, 2, 27), date(2024, 3, 1)]}))
    assert tuples(table.gaps()) == [(date(2024, 2, 28), date(2024, 3, 1), 2)]
    assert table.coverage()["longest_gap"].to_pylist() == [timedelta(days=2)]


def test_empty_tables(root):
    table = create_series(root)
    assert (
        len(table.coverage())
        == len(table.gaps())
        == len(table.last_full_window("1h"))
        == len(table.latest())
        == 0
    )
    table.append(readings([]))
    assert table.coverage().column_names[0] == "device" and len(table.gaps()) == 0


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"start": hour(2), "end": hour(1)}, intarsia.InputError),
        ({"start": datetime(2024, 1, 1)}, intarsia.SchemaMismatchError),
        ({"start": "soon"}, intarsia.SchemaMismatchError),
        ({"every": "often"}, intarsia.InputError),
        ({"column": "nope"}, intarsia.SchemaMismatchError),
        ({"entity": {"note": "a"}}, intarsia.SchemaMismatchError),
        ({"entity": ("a", "b")}, intarsia.SchemaMismatchError),
    ],
)
def test_bad_arguments(gappy, options, error):
    with refused(gappy, error):
        gappy.coverage(**options)


def test_times_need_a_bucket_size(root):
    table = create_series(root, index_granularity=None)
    table.append(readings([0, 2]))
    with refused(table, intarsia.InputError, "every="):
        table.coverage()
    assert table.coverage(every="1h")["filled"].to_pylist() == [2, 2]
