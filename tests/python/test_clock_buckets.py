"""One rule cuts time for `resample`, coverage and the granularity: the zone's clock."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import pairwise
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest
from checks import refused, rows
from documents import commit_by_hand
from series import create_numbered

import intarsia

QUARTER = timedelta(minutes=15)
COUNT = {"n": "count()"}
CHANGES = [
    ("America/New_York", "2024-03-10"),
    ("America/New_York", "2024-11-03"),
    ("America/New_York", "2040-11-04"),
    ("America/New_York", "1969-10-26"),
    ("Europe/Berlin", "2024-10-27"),
    ("Europe/Berlin", "2100-03-28"),
    # By half an hour.
    ("Australia/Lord_Howe", "2024-04-07"),
    ("Australia/Lord_Howe", "2050-10-02"),
    ("Asia/Kolkata", "2024-01-01"),
    # At a quarter to the hour.
    ("Pacific/Chatham", "2024-04-07"),
    ("Pacific/Chatham", "2024-09-29"),
    # At midnight.
    ("America/Sao_Paulo", "2017-10-15"),
    ("America/Sao_Paulo", "2018-02-18"),
    ("America/Havana", "2024-11-03"),
    # This day was left out.
    ("Pacific/Apia", "2011-12-30"),
]
MINUTES = {"30m": 30, "45m": 45, "1h": 60, "2h": 120, "7h": 420}
CALENDAR = {
    "1d": lambda day: day,
    "2d": lambda day: (day - date(1970, 1, 1)).days // 2,
    "1w": lambda day: day.isocalendar()[:2],
    "2w": lambda day: (day - date(1969, 12, 29)).days // 14,
    "1mo": lambda day: (day.year, day.month),
}


def quarters_around(day, days):
    middle = datetime.fromisoformat(day).replace(tzinfo=UTC)
    return [middle + number * QUARTER for number in range(-96 * days, 96 * days)]


def starts_among(times, zone, every):
    """Watches the clock at each of the times, but the first."""
    clocks = [time.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for time in times]

    def begins(before, now):
        if every in CALENDAR:
            return CALENDAR[every](before.date()) != CALENDAR[every](now.date())
        epoch, length = datetime(1970, 1, 1), timedelta(minutes=MINUTES[every])
        number, rest = divmod(now - epoch, length)
        return not rest or number != (before - epoch) // length

    return [time for time, pair in zip(times[1:], pairwise(clocks), strict=True) if begins(*pair)]


def table_at(root, times, **options):
    table = create_numbered(root, index_type="timestamp", **options)
    table.append(pa.table({"id": times}))
    return table


def counts(table, every, **options):
    found = table.resample(every, COUNT, **options).to_arrow()
    return list(zip(found["id"].to_pylist(), found["n"].to_pylist(), strict=True))


@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_resample_and_coverage_follow_the_clock(root, zone, day):
    times = quarters_around(day, 33)
    table = table_at(root, times, timezone=zone, index_granularity="15m")
    for every in [*MINUTES, *CALENDAR]:
        starts = starts_among(times if every in CALENDAR else quarters_around(day, 2), zone, every)
        expected = [(start, (end - start) // QUARTER) for start, end in pairwise(starts)]
        bounds = {"start": starts[0], "end": starts[-1]}
        assert counts(table, every, **bounds) == expected, every
        empty = counts(table, every, fill="null", filter="id IS NULL", **bounds)
        assert empty == [(start, 0) for start, _ in expected], every
        covered = table.coverage(every=every, **bounds).to_pylist()[0]
        assert covered["filled"] == covered["expected"] == len(expected), every


@pytest.mark.parametrize("every", ["1h", "1d"])
@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_the_granularity_takes_one_row_in_each_bucket_of_the_clock(root, zone, day, every):
    starts = starts_among(quarters_around(day, 2), zone, every)
    table = table_at(root, starts[:-1], timezone=zone, index_granularity=every)
    ends = [start - timedelta(microseconds=1) for start in starts[1:]]
    with refused(table, intarsia.DuplicateKeyError) as caught:
        table.append(pa.table({"id": ends}))
    assert caught.value.conflict_count == len(ends)
    assert table.coverage()["expected"].to_pylist() == [len(ends)]
    assert table.gaps().num_rows == 0


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin", "Asia/Kolkata"])
@pytest.mark.parametrize(
    ("every", "rule"), [("1h", "h"), ("1d", "D"), ("1w", "W-MON"), ("3mo", "QS")]
)
def test_the_zone_of_the_call_gives_the_buckets_of_pandas(root, zone, every, rule):
    times = pd.date_range("2024-01-03", "2024-12-20", freq="317min", tz="UTC", unit="us")
    table = table_at(root, times, timezone="Asia/Tokyo")
    ones = pd.Series(1, times.tz_convert(zone))
    expected = ones.resample(rule, closed="left", label="left").count().tz_convert("UTC")
    assert counts(table, every, timezone=zone, fill="null") == list(expected.items())


@pytest.mark.parametrize("type", [pa.date32(), pa.timestamp("us"), pa.timestamp("ns")], ids=str)
def test_weeks_of_an_index_with_no_zone_begin_on_monday(root, type):
    days = [date(1969, 12, 1) + timedelta(number) for number in range(0, 70, 3)]
    kind = "date" if type == pa.date32() else "timestamp"
    table = create_numbered(root, index_type=kind, schema=pa.schema({"id": type}), format_version=3)
    table.append(pa.table({"id": pa.array(days).cast(type)}))
    found = table.resample("1w", COUNT).to_arrow()
    mondays = Counter(day - timedelta(day.weekday()) for day in days)
    assert found["id"].combine_chunks() == pa.array(list(mondays)).cast(type)
    assert found["n"].to_pylist() == list(mondays.values())


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("every", ["1h", "1d", "1w", "1mo"])
@pytest.mark.parametrize("unit", ["us", "ns"])
def test_times_at_the_ends_of_the_range_have_buckets(root, unit, every, zone):
    times = [-(2**63) + 1, 0, 2**63 - 1]
    data = pa.table({"id": pa.array(times, pa.timestamp(unit, "UTC"))})
    table = create_numbered(root, index_type="timestamp", schema=data.schema, format_version=3)
    table.append(data)
    found = table.resample(every, COUNT, timezone=zone).to_arrow()
    month = 32 * 86_400 * (10**6 if unit == "us" else 10**9)
    starts = found["id"].cast(pa.int64()).to_pylist()
    assert found["n"].to_pylist() == [1, 1, 1]
    assert all(0 <= time - start < month for time, start in zip(times, starts, strict=True))


def test_the_first_bucket_of_dates_begins_at_the_first_date(root):
    table = create_numbered(root, index_type="date")
    table.append(pa.table({"id": pa.array([-(2**31), 2**31 - 1], pa.date32())}))
    first, last = table.resample("1mo", COUNT).to_arrow()["id"].cast(pa.int32()).to_pylist()
    assert first == -(2**31) and last > 2**31 - 32


def at(*days):
    return pa.table({"id": [datetime(2024, 1, day, tzinfo=UTC) for day in days]})


WEDNESDAY, FRIDAY, SUNDAY, MONDAY = 3, 5, 7, 8
KOLKATA_DAY = pd.date_range("2024-01-01", periods=24, freq="h", tz="Asia/Kolkata", unit="us")


def as_of_the_first_release(root, **options):
    table = create_numbered(root, index_type="timestamp", schema=at(1).schema, **options)
    assert tuple(table.info().reader_features) == ("clock-buckets",)
    commit_by_hand(table, lambda metadata: metadata["properties"].pop("intarsia.reader-features"))
    return intarsia.TimeSeriesTable.open(root)


def test_a_friday_and_the_next_monday_are_in_two_weeks(root):
    table = create_numbered(root, index_type="timestamp", index_granularity="1w")
    table.append(at(FRIDAY, MONDAY))
    for day in (WEDNESDAY, SUNDAY):
        with refused(table, intarsia.DuplicateKeyError):
            table.append(at(day))


def test_a_day_in_kolkata_has_24_hours(root):
    table = table_at(root, KOLKATA_DAY, timezone="Asia/Kolkata", index_granularity="1h")
    covered = table.coverage("2024-01-01", "2024-01-02").to_pylist()[0]
    assert (covered["filled"], covered["expected"]) == (24, 24)


@pytest.mark.disk
def test_weeks_of_the_first_release_still_begin_on_thursday(root):
    table = as_of_the_first_release(root, index_granularity="1w")
    table.append(at(WEDNESDAY))
    table.append(at(FRIDAY))
    table.upgrade()
    table.maintain()
    with refused(table, intarsia.DuplicateKeyError):
        table.append(at(MONDAY))
    assert table.verify(deep=True).ok and "clock-buckets" not in table.info().reader_features
    assert table.coverage()["filled"].to_pylist() == [2]
    assert counts(table, "1w") == [(datetime(2024, 1, 1, tzinfo=UTC), 2)]


@pytest.mark.disk
def test_hours_of_the_first_release_still_follow_utc(root):
    table = as_of_the_first_release(root, index_granularity="1h", timezone="Asia/Kolkata")
    table.append(pa.table({"id": KOLKATA_DAY}))
    covered = table.coverage("2024-01-01", "2024-01-02").to_pylist()[0]
    assert (covered["filled"], covered["expected"]) == (24, 25)
    assert counts(table, "1h") == [(time, 1) for time in KOLKATA_DAY]
    assert table.coverage(every="1d")["expected"].to_pylist() == [1]


@pytest.mark.parametrize("is_old", [pytest.param(True, marks=pytest.mark.disk), False])
def test_a_writer_and_an_upsert_go_by_the_tables_own_rule(root, is_old):
    create = as_of_the_first_release if is_old else partial(create_numbered, index_type="timestamp")
    table = create(root, index_granularity="1w")
    table.append(at(FRIDAY))
    taken, free = (MONDAY, WEDNESDAY) if is_old else (WEDNESDAY, MONDAY)
    with refused(table, intarsia.DuplicateKeyError):
        table.upsert(at(taken))
    with table.writer(flush="1h", duplicates="first") as writer:
        writer.write(at(taken, free))
    assert rows(table) == rows(at(FRIDAY, free))


@pytest.mark.parametrize(("every", "zone"), [("1h", None), ("1d", "Asia/Kolkata"), ("1mo", None)])
def test_a_table_that_both_rules_cut_alike_declares_nothing(root, every, zone):
    table = table_at(root, KOLKATA_DAY[:1], index_granularity=every, timezone=zone)
    assert not table.info().reader_features


def test_an_adopted_table_follows_the_clock(table_of):
    table = table_of(at(FRIDAY, MONDAY))
    table.upgrade(index_column="id", index_granularity="1w")
    with refused(table, intarsia.DuplicateKeyError):
        table.append(at(WEDNESDAY))
