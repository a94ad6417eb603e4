"""`scan --ordered`, `asof`, `resample`, and `latest` of an earlier state."""

from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import json_rows, on_terminal, run

pytestmark = pytest.mark.usefixtures("exports")

LABELS = """\
place,seen,y
b,2024-01-01T05:00Z,1
a,2024-01-01T02:00Z,2
a,2023-12-31T23:59Z,3
,2024-01-01T02:00Z,4
a,,5
a,2024-01-01T01:30Z,6
"""
JOIN = "asof air.weather labels.csv --on seen --by place"


def values(line, name):
    return [row[name] for row in json_rows(line)]


def load(text, options):
    Path("rows.csv").write_text(text)
    run(f"import ./t rows.csv {options}")


@pytest.fixture
def labels(weather):
    Path("labels.csv").write_text(LABELS)


def test_ordered_scan_interleaves_commits_and_takes_a_range():
    load("site,t\nb,1\na,4\na,2\n", "--index t --entity site")
    load("site,t\nb,0\na,3\na,1\n", "")
    assert values("scan ./t --ordered", "t") == [1, 2, 3, 4, 0, 1]
    assert values("scan ./t --ordered --entity a --start 2 --end 4", "t") == [2, 3]
    assert values("scan ./t --ordered --where 't > 1' --limit 2 --columns t", "t") == [2, 3]
    assert values("scan ./t --ordered --version 2", "t") == [2, 4, 1]
    assert sorted(values("scan ./t --entity b", "t")) == [0, 1]
    assert sorted(values("scan ./t --end 1", "t")) == [0]
    assert "a whole number" in run("scan ./t --start noon", status=2)


def test_ends_of_a_range_are_in_the_zone_that_the_filter_is_in(weather):
    scan = "scan air.weather --ordered --entity a --timezone Europe/Paris"
    assert values(f"{scan} --start 2024-01-01T02:00", "temp") == [41, 59]
    assert values(f"""{scan} --where "at >= '2024-01-01T02:00'" """, "temp") == [41, 59]
    assert values(f"{scan} --end 2024-01-01T02:00Z", "temp") == [32, 41]
    assert "skipped" in run(f"{scan} --start 2024-03-31T02:30", status=2)
    assert "Europe/Paris" in run("scan air.weather --end 2024-01-01 --timezone Paris", status=2)


def test_ends_of_a_range_keep_their_nanoseconds():
    second = "2024-01-01T00:00:00"
    load(f"t,x\n{second}.000000001Z,1\n{second}.000000002Z,2\n", "--index t --format-version 3")
    assert values(f"scan ./t --start {second}.000000002", "x") == [2]
    assert values(f"scan ./t --end {second}.000000002 --timezone Europe/London", "x") == [1]


@pytest.mark.parametrize(
    "line",
    ["scan db.t --ordered", "asof db.t january.csv", "resample db.t --every 1 --agg n=count()"],
)
def test_plain_table_is_told_how_to_become_a_time_series(line):
    run("create db.t --column id=long")
    assert "`intarsia upgrade db.t --index COLUMN`" in run(line, status=1)


@pytest.mark.parametrize(
    ("options", "name", "expected"),
    [
        ("", "y", [1, 2, 3, 4, 5, 6]),
        ("", "wind", [7, None, None, None, None, 1048]),
        ("--skip-nulls", "wind", [7, 1048, None, None, None, 1048]),
        ("--tolerance 30m", "temp", [None, 59, None, None, None, 41]),
        ("--tolerance 29m", "wind", [None] * 6),
        ("--no-exact-matches --prefix w_", "w_temp", [None, 41, None, None, None, 41]),
    ],
)
def test_asof_gives_each_label_what_was_known(labels, options, name, expected):
    assert values(f"{JOIN} {options}", name) == expected


def test_asof_reads_standard_input_and_writes_a_file(labels):
    line = JOIN.replace("labels.csv", "-")
    run(f"{line} --columns temp --matched read --output out.parquet", input=LABELS)
    rows = pq.read_table("out.parquet")
    assert rows.column_names == ["place", "seen", "y", "temp", "read"]
    assert [time and time.hour for time in rows["read"].to_pylist()] == [0, 2, None, None, None, 1]


def test_labels_are_read_with_the_types_and_the_zone_of_the_key():
    rows = "id,t,x\n007,2024-01-13 09:00,1\n007,2024-01-13 10:00,2\n7,2024-01-13 09:00,3\n"
    load(rows, "--index t --entity id --timezone Asia/Tokyo")
    Path("saved.csv").write_text("ID;T\n7;13/01/2024 09:30\n")
    assert values("asof ./t saved.csv", "x") == [3]
    Path("saved.csv").write_text("Unit;When\n007;13/01/2024 09:30\n")
    assert values("asof ./t saved.csv --on when --by unit", "x") == [1]
    assert values("asof ./t saved.csv --on when --by unit --timezone UTC", "x") == [2]
    pq.write_table(pa.table({"id": ["007"], "t": [datetime(2024, 1, 13, 9, 30)]}), "l.parquet")
    assert values("asof ./t l.parquet", "x") == [1]


@pytest.mark.parametrize(
    ("first", "second", "label"),
    [
        ("2024-01-01", "2024-01-02", "2024-01-02 00:01"),
        ("2024-01-01T00:00Z", "2024-01-02T00:00Z", "2024-01-02T00:00:00.000000001Z"),
        ("2024-01", "2024-02", "2024-03"),
    ],
)
def test_labels_may_be_finer_than_the_index_or_written_like_it(first, second, label):
    load(f"t,x\n{first},1\n{second},2\n", "--index t")
    Path("labels.csv").write_text(f"t\n{label}\n")
    assert values("asof ./t labels.csv --no-exact-matches", "x") == [2]


def test_text_of_labels_stays_text_on_the_terminal(weather):
    Path("labels.csv").write_text("site,at,note\na,2024-01-01T00:00Z,\x1b[2J\n")
    shown = on_terminal("asof air.weather labels.csv")
    assert "\\x1b[2J" in shown and "\x1b[2J" not in shown


def test_resample_takes_aggregates_rows_and_a_fill(weather):
    line = "resample air.weather --agg 'high = max(temp)' --agg n=count()"
    assert [list(row.values()) for row in json_rows(f"{line} --every 2h")] == [
        ["a", "2024-01-01 00:00:00Z", 41, 2],
        ["a", "2024-01-01 02:00:00Z", 59, 1],
        ["b", "2024-01-01 00:00:00Z", None, 1],
    ]
    line += " --every 1h --entity a --where 'temp != 41'"
    assert values(line, "high") == [32, 59]
    assert values(f"{line} --fill linear", "high") == [32, 45.5, 59]
    assert values(f"{line} --fill previous --end 2024-01-01T04:00", "high") == [32, 32, 59, 59]
    assert values(f"{line} --fill null --start 2024-01-01T01:00", "n") == [0, 1]
    assert "--agg" in run("resample air.weather --every 1h", status=2)


def test_timezone_of_resample_is_that_of_its_buckets_its_range_and_its_filter(weather):
    line = "resample air.weather --every 1d --agg n=count() --entity a --timezone Atlantic/Azores"
    assert values(line, "n") == [1, 2]
    day = [{"site": "a", "at": "2024-01-01 01:00:00Z", "n": 2}]
    assert json_rows(f"{line} --start 2024-01-01") == day
    assert json_rows(line, "--where", "at >= '2024-01-01'") == day


@pytest.mark.parametrize(
    "line",
    [
        "latest air.weather --entity a",
        "asof air.weather labels.csv",
        "resample air.weather --every 1mo --agg temp=last(temp) --entity a",
    ],
)
def test_earlier_state_is_chosen_by_version_or_tag(weather, line):
    Path("labels.csv").write_text("site,at\na,2024-01-02T00:00Z\n")
    run("alter air.weather --tag before")
    run("backfill air.weather --set 'temp = 0'")
    assert values(line, "temp") == [0]
    assert values(f"{line} --version 2", "temp") == values(f"{line} --tag before", "temp") == [59]
    assert "at most one" in run(f"{line} --version 2 --tag before", status=2)
    assert "no version 9" in run(f"{line} --version 9", status=1)
