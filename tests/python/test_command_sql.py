"""The zones, tags and files of `intarsia sql`."""

import gzip
import json
import os
import pty
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import IS_DUCKDB_1
from commands import INSTALLED, JANUARY, KEY, json_rows, run

import intarsia

pytestmark = pytest.mark.usefixtures("exports")


def test_timezone_is_that_of_literals_days_and_the_result(weather):
    query = 'SELECT "at", day("at") AS day FROM air.weather WHERE "at" = \'2023-12-31 21:00\''
    assert json_rows("sql", query) == []
    assert json_rows("sql --timezone America/New_York", query) == [
        {"at": "2023-12-31 21:00:00.000000-0500", "day": 31}
    ]
    assert "not a time zone" in run("sql 'SELECT 1' --timezone Mars/Base", status=1)


def test_tag_applies_to_every_table_that_the_query_reads(weather):
    weather.tag("january")
    run("delete air.weather --where \"site = 'b'\"")
    run(f"import air.untagged february.csv {KEY}")
    query = "SELECT (SELECT count(*) FROM air.weather) AS a, (SELECT count(*) FROM w) AS b"
    assert json_rows("sql --table w=air.weather", query) == [{"a": 3, "b": 3}]
    assert json_rows("sql --table w=air.weather --tag january", query) == [{"a": 4, "b": 4}]
    for line in ["'FROM air.untagged'", "'FROM u' --table u=air.untagged"]:
        message = run(f"sql {line} --tag january", status=1)
        assert "no tag 'january'" in message and "untagged" in message


def test_prompt_outlives_a_schema_change_and_reads_a_file_again(weather):
    ours, theirs = pty.openpty()
    options = ["--table", "w=air.weather", "--file", "f=february.csv", "--json"]
    process = subprocess.Popen(
        [INSTALLED, "sql", *options],
        stdin=theirs,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )

    def width():
        os.write(ours, b"FROM air.weather, w, f LIMIT 1;\n")
        line = next(line for line in process.stdout if "sql>" in line)
        return line.count('":')

    with process:
        try:
            assert width() == 12
            weather.add_columns(pa.schema([("extra", pa.int64())]))
            assert width() == 14
        finally:
            os.write(ours, b"\x04")
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("it's.csv", b"site;level\na;1,5\nb;NA\n"),
        ("rows.csv.gz", gzip.compress(JANUARY.encode(), mtime=0)),
        ("rows.jsonl", b'{"site": "a", "n": 1}\n{"site": "b"}\n'),
        ("empty.csv", b"site,n\n"),
    ],
    ids=["semicolons", "gzip", "lines", "empty"],
)
def test_file_is_read_as_read_file_reads_it(path, content):
    Path(path).write_bytes(content)
    run("sql 'FROM f' --output out.parquet --file", f"f={path}")
    assert pq.read_table("out.parquet").to_pydict() == (
        intarsia.read_file(path).read_all().to_pydict()
    )


def test_files_join_with_tables_with_each_other_and_with_themselves(weather):
    query = """SELECT count(*) AS n FROM air.weather
        JOIN jan a USING (site) JOIN jan b USING (site) JOIN feb USING (site)"""
    assert json_rows("sql --file jan=january.csv --file feb=february.csv", query) == [{"n": 27}]


@pytest.mark.parametrize("order", ["jan JOIN feb", "feb JOIN jan"])
@pytest.mark.skipif(IS_DUCKDB_1, reason="DuckDB 1.5 cannot be told how many rows there are")
def test_hash_table_is_built_on_the_shorter_file(order):
    Path("january.csv").write_text("n\n" + "1\n" * 300)
    Path("february.csv").write_text("n\n" + "1\n" * 20)
    query = f"EXPLAIN (FORMAT JSON) FROM {order} USING (n)"
    [row] = json_rows("sql --file jan=january.csv --file feb=february.csv", query)
    [node] = json.loads(row["explain_value"])
    while len(node["children"]) == 1:
        [node] = node["children"]
    assert [c["extra_info"]["Estimated Cardinality"] for c in node["children"]] == ["300", "20"]


def test_timezone_applies_to_a_file(weather):
    Path("local.csv").write_text("site,at\na,2024-01-01 02:00\n")
    query = 'SELECT temp FROM f JOIN air.weather USING (site, "at")'
    assert json_rows("sql --file f=local.csv --timezone Europe/Paris", query) == [{"temp": 41}]


def test_unreadable_file_is_named():
    assert "absent.csv" in run("sql 'FROM f' --file f=absent.csv", status=1)


@pytest.mark.parametrize(
    ("cell", "option"),
    [("03/04/2026", "--date-order dmy"), ("2026-10-25 02:30", "--repeated-hour first")],
)
def test_option_that_only_import_has_is_said_to_be_there(cell, option):
    Path("open.csv").write_text(f"n,day\n1,{cell}\n")
    message = run("sql 'FROM f' --file f=open.csv --timezone Europe/Paris", status=1)
    assert option.split()[0] in message and "an option of `intarsia import`" in message
    run(f"import a.t open.csv --index n --timezone Europe/Paris {option}")
    assert json_rows("sql 'SELECT n FROM a.t'") == [{"n": 1}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--file january.csv", "NAME=PATH"),
        ("--file f=january.csv --file F=february.csv", "given twice"),
        ("--file f=january.csv --table f=air.weather", "given twice"),
    ],
)
def test_bad_usage_exits_with_2(options, message):
    assert message in run(f"sql 'SELECT 1' {options}", status=2)
