"""`latest`, `gaps`, and the timelines of `coverage`."""

from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pytest
from commands import json_rows, on_terminal, run

from intarsia.command.drawing import text_lines
from intarsia.command.timeline import Series, Timeline

pytestmark = pytest.mark.usefixtures("exports")

SVG = "{http://www.w3.org/2000/svg}"


def bars(printed):
    return [line.split()[1] for line in printed.splitlines() if "%" in line]


def test_latest_and_gaps_take_entities_ranges_and_columns(weather):
    assert json_rows("latest air.weather --entity a --columns temp") == [
        {"site": "a", "at": "2024-01-01 02:00:00Z", "temp": 59}
    ]
    assert json_rows("gaps air.weather") == [
        {"site": "b", "start": "2024-01-01 01:00:00Z", "end": "2024-01-01 03:00:00Z", "buckets": 2}
    ]
    assert "no gaps" in run("gaps air.weather --entity a")
    [gap] = json_rows("gaps air.weather --entity a --column wind --end 2024-01-02")
    assert gap["buckets"] == 22
    assert [row["filled"] for row in json_rows("coverage air.weather")] == [3, 1]


def test_start_is_in_the_zone_of_the_table_as_it_is_for_the_library():
    Path("rows.csv").write_text("t\n2024-03-10T06:45Z\n2024-03-10T07:45Z\n")
    run("import ./t rows.csv --index t --every 15m --timezone America/New_York")
    skipped = "--start 2024-03-10T02:30"  # The clocks jump from 2 to 3, at 07:00Z.
    assert [gap["start"] for gap in json_rows(f"gaps ./t {skipped}")] == ["2024-03-10 07:00:00Z"]
    assert "2024-03-10 07:00:00Z to 2024-03-10 08:00:00Z" in run(f"coverage ./t {skipped}")


def test_entity_of_several_columns_has_commas():
    Path("rows.csv").write_text("site,unit,t,x\na,1,5,10\na,2,5,20\n")
    run("import ./t rows.csv --index t --entity site,unit")
    assert [row["x"] for row in json_rows("latest ./t --entity a,2")] == [20]
    assert "--every" in run("gaps ./t", status=2)


def test_timeline_puts_each_gap_in_its_place():
    cells = [f"full,{t}" for t in range(10)] + [f"half,{t}" for t in (0, 1, 2, 3, 9)]
    Path("rows.csv").write_text("\n".join(["site,t", *cells]))
    run("import ./t rows.csv --index t --entity site --every 1")

    def drawn(*options):
        return bars(on_terminal("coverage ./t", *options, columns=47, NO_COLOR="1"))

    assert drawn() == ["█" * 20, "█" * 8 + "·" * 10 + "█" * 2]
    assert drawn("--start", "5", "--end", "15") == ["█" * 10 + "·" * 10, "·" * 8 + "██" + "·" * 10]


@pytest.mark.parametrize(
    ("times", "every"), [(["0", "39"], "10"), (["2024-01-01T00:00Z", "2024-01-04T23:00Z"], "1d")]
)
def test_timeline_ends_where_the_last_bucket_does(times, every):
    Path("rows.csv").write_text("site,t\nearly,{}\nlate,{}\n".format(*times))
    run(f"import ./t rows.csv --index t --entity site --every {every}")
    drawn = bars(on_terminal("coverage ./t", columns=48, NO_COLOR="1"))
    assert drawn == ["█" * 5 + "·" * 15, "·" * 15 + "█" * 5]


def test_smallest_gap_is_neither_drawn_nor_rounded_away():
    series = Series("a", 10**9 - 1, 10**9, "1", [(5, 6)])
    _, line, _ = text_lines(Timeline(pa.int64(), 0, 10**9, "", [series]), 60)
    assert line.split()[1][:2] == "▆█" and "99.9%" in line


@pytest.mark.parametrize(
    ("first", "last", "labels"),
    [
        (date(2024, 1, 30), date(2024, 2, 2), ["Jan 30", "Jan 31", "Feb 01"]),
        (date(2024, 1, 2), date(2024, 12, 31), ["2024-04", "2024-07", "2024-10"]),
        (date(1971, 1, 1), date(2024, 1, 1), ["1980", "2000", "2020"]),
    ],
)
def test_axis_has_round_dates(first, last, labels):
    low, high = ((day - date(1970, 1, 1)).days for day in (first, last))
    assert [label for _, label in Timeline(pa.date32(), low, high, "", []).ticks(4)] == labels


def test_names_stay_text_in_the_svg_and_on_the_terminal():
    name = "<b>&\x1b[2J[red]"
    Path("rows.csv").write_text(f"start,t\n{name},2024-01-01\n{name},2024-01-04\n")
    run("import ./t rows.csv --index t --entity start --every 1d")
    assert "<b>&\\x1b[2J[red]" in run("coverage ./t --svg out.svg")
    picture = ElementTree.parse("out.svg")
    assert "<b>&\\x1b[2J[red]" in [text.text for text in picture.iter(f"{SVG}text")]
    track, gap = (
        {k: int(r.get(k)) for k in ("x", "width")} for r in list(picture.iter(f"{SVG}rect"))[1:3]
    )
    assert (gap["x"] - track["x"], gap["width"]) == (track["width"] / 4, track["width"] / 2)


def test_table_of_one_row_is_drawn_and_one_of_none_says_so():
    run("create ./t --index at --every 1h")
    assert "no rows" in run("coverage ./t", status=1)
    run("append ./t february.csv")
    assert set(*bars(run("coverage ./t"))) == {"█"}
