"""Reshaping files with --select, and the table that `import` makes."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from commands import KEY, exports, json_rows, report, run, weather  # noqa: F401

import intarsia

pytestmark = pytest.mark.usefixtures("exports")
NOON = datetime(2024, 1, 13, 11, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Date;Time;CO\n13/01/2024;12:00;2,5\n", "SELECT Date + Time AS at, CO FROM input"),
        ("t,CO\n1705143600,2.5\n", "SELECT to_timestamp(t) AS at, CO FROM input"),
        (
            "t,CO\n2024011312h,2.5\nTotal,2.5\n",
            "SELECT strptime(t, '%Y%m%d%Hh') AS at, CO FROM input WHERE t <> 'Total'",
        ),
    ],
    ids=["two columns", "epoch", "format and junk"],
)
def test_a_query_makes_the_time(text, query):
    Path("co.csv").write_text(text)
    run("import air.co co.csv --index at --timezone Europe/Paris --select", query)
    table = intarsia.Table.open("warehouse/air/co")
    assert table.scan().to_arrow().to_pylist() == [{"at": NOON, "CO": 2.5}]


@pytest.mark.parametrize(
    "time", [[], ["--select", "SELECT site, CAST(ts AS TIMESTAMP) AS ts, v FROM input"]], ids=len
)
def test_series_that_take_turns_pass_the_repeated_hour_in_order(time):
    lines = [f"{site},2026-10-25 02:00,{v}\n" for v, site in enumerate("abab")]
    Path("fall.csv").write_text("site,ts,v\n" + "".join(lines))
    command = "import db.fall fall.csv --index ts --timezone Europe/Paris --repeated-hour in-order"
    types = ["--type", "ts=string"] if time else []
    assert "--entity" in run(command, *time, *types, status=1)
    run(command, *time, *types, "--entity", "site")
    found = json_rows("sql", "SELECT hour(ts) AS hour FROM db.fall ORDER BY v")
    assert [row["hour"] for row in found] == [0, 0, 1, 1]


def test_a_date_and_a_time_apart_bring_advice_to_join_them():
    Path("co.csv").write_text("Date,Time,CO\n2024-01-13,12:00,2\n")
    assert "add --select" in run("import air.co co.csv", status=2)


def test_a_row_number_follows_the_files_order():
    Path("n.csv").write_text("v\n" + "".join(f"{v}\n" for v in range(1, 200_001)))
    run("import db.n n.csv --index n --select", "SELECT row_number() OVER () AS n, v FROM input")
    assert json_rows("sql", "SELECT count(*) AS same FROM db.n WHERE n = v") == [{"same": 200_000}]


@pytest.mark.parametrize(
    "query",
    [
        "FROM 'january.csv'",
        "FROM air.weather",
        "COPY input TO 'leak.csv'",
        "SELECT site::INT FROM input",
        "SELEKT",
    ],
)
def test_a_query_reaches_only_its_files_and_an_error_names_them(weather, query):  # noqa: F811
    assert "february.csv" in run("append air.weather february.csv --select", query, status=1)
    assert (weather.refresh(), Path("leak.csv").exists()) == (2, False)


def test_names_and_decimals_do_not_pass_through_a_double():
    Path("a.csv").write_text("site,n,v\n1.10,1,12345678901234567.89\n1.1,1,1.10\n")
    key = "--index n --entity site --column v=decimal(20,2)"
    run(f"import db.t a.csv {key} --select", "FROM input")
    run("append db.t a.csv --select", "SELECT site, n + 1 AS n, v FROM input")
    assert sorted((row["site"], row["v"]) for row in json_rows("scan db.t")) == [
        *[("1.1", "1.10")] * 2,
        *[("1.10", "12345678901234567.89")] * 2,
    ]


def test_the_query_may_make_the_entity():
    run(
        "import db.t january.csv --index at --entity s --select",
        'SELECT "at", site AS s FROM input',
    )
    assert sorted(row["s"] for row in json_rows("scan db.t")) == ["a", "a", "a", "b"]


def test_a_new_plain_table_refuses_a_repeated_key():
    Path("twice.csv").write_text("id,v\n1,1\n1,2\n")
    assert "id=1" in run("import db.t twice.csv --key id", status=1)
    assert not Path("warehouse/db/t").exists()


def test_import_takes_the_options_of_create():
    options = "--retention 36500d --ingest-time --partition-by site --property owner=me"
    run(f"import air.weather january.csv {KEY} {options} --column wind=double")
    table = intarsia.Table.open("warehouse/air/weather")
    metadata = table.metadata()
    assert [field["name"] for field in metadata["partition-specs"][-1]["fields"]] == ["site"]
    assert {"owner": "me", "intarsia.retention": "36500d"}.items() <= metadata["properties"].items()
    assert (table.schema().field("wind").type, table.schema().names[-1]) == ("double", "_ingest_ts")


def test_import_makes_a_plain_table_by_its_key():
    Path("sites.csv").write_text("Code,height\n1.10,5\n1.1,6\n")
    run("import air.sites sites.csv --key code --sort-by height")
    run("import air.sites sites.csv --key code --duplicates last")
    assert [row["Code"] for row in json_rows("scan air.sites")] == ["1.10", "1.1"]
    assert "with --key Code" in run("import air.sites sites.csv --key height", status=1)


def test_a_description_shows_in_info_and_to_other_engines(weather):  # noqa: F811
    run("alter air.weather --describe", "temp=Degrees \x1b[31mFahrenheit")
    assert report("info air.weather")["descriptions"] == {"temp": "Degrees \x1b[31mFahrenheit"}
    shown = run("info air.weather")
    assert "Fahrenheit" in shown and "\x1b" not in shown
    weather.refresh()
    weather.update_schema().describe_column("temp", "").describe_column("at", "UTC").commit()
    fields = weather.metadata()["schemas"][-1]["fields"]
    assert [field.get("doc") for field in fields] == [None, "UTC", None, None]
