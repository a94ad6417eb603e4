"""The commands on a table whose rows may share a time."""

from pathlib import Path

import pytest
from commands import json_rows, report, run

pytestmark = pytest.mark.usefixtures("exports")

HEADER = "symbol,ts,Id,price\n"
TICKS = "A,2024-01-01T00:00Z,8,30\nA,2024-01-01T00:00Z,7,20\nA,2023-12-31T22:00Z,9,10\n"
KEY = "--index ts --entity symbol --sequence"


@pytest.fixture
def trades(exports):
    Path("ticks.csv").write_text(HEADER + TICKS)
    run(f"import ./t ticks.csv {KEY} id")


def stored(name="price"):
    return [row[name] for row in json_rows("scan ./t --ordered")]


def test_info_shows_the_sequence_as_part_of_the_key(trades):
    lines = [line.split() for line in run("info ./t").splitlines()]
    assert ["Sequence", "Id"] in lines and ["Id", "long", "key"] in lines
    assert report("info ./t")["index"]["sequence_column"] == "Id"


@pytest.mark.parametrize(
    "options",
    [
        "Id",
        "id --column symbol=string --column ts=timestamptz --column Id=int --column price=long",
    ],
)
def test_created_table_takes_rows_that_share_a_time(options):
    run(f"create ./t {KEY} {options}")
    run("append ./t -", input=HEADER + TICKS)
    assert stored() == [10, 20, 30]


def test_sequence_needs_an_index():
    assert "--index" in run("create ./t --column id=long --sequence id", status=2)


def test_import_checks_the_sequence(trades):
    assert "with --sequence Id" in run(f"import ./t ticks.csv {KEY} price", status=1)
    assert "Id=7" in run(f"import ./t ticks.csv {KEY} id", status=1)
    assert "no column 'n'" in run(f"import ./u ticks.csv {KEY} n", status=1)
    Path("holes.csv").write_text(HEADER + TICKS + "A,2024-01-01T00:00Z,,1\n")
    for table in ["./t", "./u"]:
        assert "line 5, column 'Id'" in run(f"import {table} holes.csv {KEY} id", status=1)
    assert not Path("u").exists()


@pytest.mark.parametrize(
    "line",
    [
        "update ./t fix.csv",
        "update ./t fix.csv --mode patch",
        "upsert ./t fix.csv",
        "import ./t fix.csv --duplicates last",
        "backfill ./t --set 'price = 21' --where 'price = 20'",
    ],
)
def test_change_reaches_one_of_the_rows_at_a_time(trades, line):
    Path("fix.csv").write_text(HEADER + "A,2024-01-01T00:00Z,7,21\n")
    run(line)
    assert stored() == [10, 21, 30]
    [change] = json_rows("changes ./t")
    assert (change["Id"], change["old_price"], change["new_price"]) == (7, 20, 21)


def test_sequence_cannot_be_set(trades):
    assert "part of the key" in run("backfill ./t --set 'id = 1'", status=1)


def test_highest_sequence_of_the_newest_time_comes_last(trades):
    Path("labels.csv").write_text("symbol,ts\nA,2024-01-01T00:00Z\n")
    for line in [
        "latest ./t",
        "asof ./t labels.csv",
        "resample ./t --every 1w --agg price=last(price) --start 2024-01-01",
    ]:
        assert [row["price"] for row in json_rows(line)] == [30]


def test_rows_at_one_time_fill_one_bucket(trades):
    assert "--every" in run("coverage ./t", status=2)
    [figures] = json_rows("coverage ./t --every 1h")
    assert (figures["filled"], figures["expected"]) == (2, 3)
    assert "66.6%" in run("coverage ./t --every 1h")
    assert [gap["start"] for gap in json_rows("gaps ./t --every 1h")] == ["2023-12-31 23:00:00Z"]
