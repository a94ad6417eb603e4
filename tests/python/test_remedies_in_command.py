"""Each way out that a message of the command names is a command, and it works."""

import inspect
import pickle
import re
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from commands import KEY, json_rows, on_terminal, run

import intarsia
from intarsia._remedies import Message, Remedy
from intarsia.command import main
from intarsia.command.advice import in_command_terms

WEATHER = "air.weather"
PLAIN = [
    "create db.t --column id=long --column site=string --column v=long",
    "append db.t plain.csv",
]
PATCHED = [*PLAIN, "backfill db.t --set 'v = 5' --on id --mode patch"]
TICKS = "import db.t ticks.csv --index at"
LABELS = f"asof {WEATHER} labels.csv"
JOIN = f"{LABELS} --on seen --by place"
FIRST = f"resample {WEATHER} --agg name=first(site)"
FILES = {
    "february.csv": "site,at,temp,wind\na,2024-02-01T00:00:00Z,27,3\n",
    "plain.csv": "id,site,v\n0,a,0\n1,a,1\n",
    "by_site.csv": "site,v\na,7\n",
    "by_both.csv": "id,site,v\n1,a,7\n",
    "by_id.csv": "id,v\n1,7\n",
    "wider.csv": "site,at,temp,wind,rain\na,2024-03-01T00:00:00Z,1,2,3\n",
    "ticks.csv": "at,id\n2024-01-01T00:00:00Z,1\n2024-01-01T00:00:00Z,2\n",
    "labels.csv": "place,seen\na,2024-01-01T01:30:00Z\n",
    "local.csv": "site,at\na,2024-01-01 02:30\n",
    "twice.csv": "site,at,temp\na,2024-01-01T00:00:00Z,1\na,2024-01-01T00:00:00Z,2\n",
}

# What comes first; the line that is refused, with its status; its advice; the lines that follow it,
# where AGAIN is the refused one; and something that the last of them prints.
AGAIN = object()
CASES = {
    "history": (
        [f"alter {WEATHER} --tag kept"],
        f"scan {WEATHER} --tag t",
        1,
        "`intarsia history` lists its tags",
        [f"history {WEATHER}"],
        "kept",
    ),
    "relocate": (
        [],
        "delete air.copy --where TRUE",
        1,
        "Run `intarsia relocate` to make it",
        ["relocate air.copy", AGAIN],
        "Deleted 4 rows",
    ),
    "relocate to vacuum": (
        [],
        "vacuum air.copy --apply",
        1,
        "un `intarsia relocate`",
        ["relocate air.copy", AGAIN],
        "",
    ),
    "stale version": (
        [],
        f"update {WEATHER} january.csv --expect-version 1",
        3,
        "changed. Start again from the newest version, and check",
        [f"update {WEATHER} january.csv --expect-version 2"],
        "4 rows",
    ),
    "no key": (
        PLAIN,
        "update db.t by_id.csv",
        1,
        "--on",
        ["update db.t by_id.csv --on id"],
        "1 row",
    ),
    "no key to compute by": (
        PLAIN,
        "backfill db.t --set 'v = 5'",
        1,
        "with --on",
        ["backfill db.t --set 'v = 5' --on id"],
        "2 rows",
    ),
    "no key to compare by": (
        [*PLAIN, "delete db.t --where 'id = 0'"],
        "changes db.t",
        1,
        "Name one with --on",
        ["changes db.t --on id --json"],
        "delete",
    ),
    "ambiguous": (
        PLAIN,
        "update db.t by_site.csv --on site",
        1,
        "more columns with --on,",
        ["update db.t by_both.csv --on site,id"],
        "1 row",
    ),
    "no patch": (
        PLAIN,
        "update db.t by_site.csv --on site --match all --mode patch",
        1,
        "Use --mode rewrite",
        ["update db.t by_site.csv --on site --match all --mode rewrite"],
        "2 rows",
    ),
    "fold": (
        PATCHED,
        "alter db.t --drop id",
        1,
        "`intarsia fold`",
        ["fold db.t", AGAIN],
        "version 5",
    ),
    "missing rows": (
        [],
        f"update {WEATHER} february.csv",
        1,
        "`intarsia upsert` adds",
        [f"upsert {WEATHER} february.csv"],
        "1",
    ),
    "taken": (
        [],
        f"append {WEATHER} january.csv",
        1,
        "upsert them instead",
        [f"upsert {WEATHER} january.csv"],
        "4",
    ),
    "repeated": (
        [],
        f"upsert {WEATHER} twice.csv",
        1,
        "--duplicates last",
        [f"upsert {WEATHER} twice.csv --duplicates last"],
        "1",
    ),
    "other rows": (
        [f"append {WEATHER} february.csv --batch-id b"],
        f"upsert {WEATHER} january.csv --batch-id b",
        1,
        "give them another id",
        [f"upsert {WEATHER} january.csv --batch-id c"],
        "4",
    ),
    "new column": (
        [],
        f"append {WEATHER} wider.csv",
        1,
        "`intarsia alter --add`",
        [f"alter {WEATHER} --add rain=long", AGAIN],
        "1 row",
    ),
    "read-only SQL": (
        [],
        f"sql 'DELETE FROM {WEATHER}'",
        1,
        "with `intarsia backfill`, `intarsia upsert` or `intarsia delete`",
        [f"delete {WEATHER} --where TRUE"],
        "Deleted 4 rows",
    ),
    "no columns": (
        [f"create db.t {KEY}"],
        "sql 'FROM db.t'",
        1,
        "Append to it first",
        ["append db.t february.csv", AGAIN],
        "27",
    ),
    "no index": (
        PLAIN,
        "latest db.t",
        1,
        "intarsia upgrade db.t --index COLUMN",
        ["upgrade db.t --index id", AGAIN],
        "a",
    ),
    "index for whom": (
        PLAIN,
        "upgrade --index id",
        2,
        "Name the tables",
        ["upgrade db.t --index id", "latest db.t"],
        "a",
    ),
    "no step": (
        ["import db.t january.csv --index at --entity site"],
        "gaps db.t",
        2,
        "--every 1h",
        ["gaps db.t --every 1h"],
        "01:00",
    ),
    "shared": (
        [f"alter {WEATHER} --property gc.enabled=false"],
        f"drop {WEATHER} --yes",
        1,
        "remove that property",
        [f"alter {WEATHER} --unset-property gc.enabled", AGAIN],
        "Dropped",
    ),
    "unconfirmed": (
        [],
        f"drop {WEATHER}",
        2,
        "Confirm it with --yes",
        [f"drop {WEATHER} --yes"],
        "Dropped",
    ),
    "another index": (
        [],
        f"import {WEATHER} february.csv --every 1d",
        1,
        "Leave out --every 1d",
        [f"import {WEATHER} february.csv"],
        "1 row",
    ),
    "another format": (
        [],
        f"import {WEATHER} february.csv --format-version 3",
        1,
        "`intarsia alter TABLE --property format-version=3`",
        [f"alter {WEATHER} --property format-version=3", AGAIN],
        "1 row",
    ),
    "no index given": (
        [],
        "import db.t february.csv",
        2,
        "Likely: 'at'",
        ["import db.t february.csv --index at"],
        "Created",
    ),
    "nothing to create": (
        [],
        "create db.t",
        2,
        "Give --index for a time series, or else --column",
        ["create db.t --index at", "create db.u --column id=long"],
        "Created",
    ),
    "no type": (
        [],
        f"alter {WEATHER} --add x=money",
        2,
        "decimal(P,S)",
        [f"alter {WEATHER} --add 'x=decimal(9,2)'"],
        "version 3",
    ),
    "two kinds of change": (
        [],
        f"alter {WEATHER} --add x=long --tag t",
        2,
        "Give one kind of change",
        [f"alter {WEATHER} --add x=long", f"alter {WEATHER} --tag t"],
        "version 4",
    ),
    "no assignment": (
        [],
        f"backfill {WEATHER} --set temp",
        2,
        '"column = expression"',
        [f"backfill {WEATHER} --set 'temp = 1'"],
        "4 rows",
    ),
    "two conditions": (
        [],
        f"delete {WEATHER} --where 'wind > 5' --where 'temp > 0'",
        2,
        "Join the conditions with AND",
        [f"delete {WEATHER} --where 'wind > 5 AND temp > 0'"],
        "Deleted 1 row",
    ),
    "no zone": (
        [],
        f"backfill {WEATHER} --set 'h = hour(\"at\")' --timezone Paris",
        1,
        "such as Europe/Paris",
        [f"backfill {WEATHER} --set 'h = hour(\"at\")' --timezone Europe/Paris"],
        "4 rows",
    ),
    "no target": (
        [f"append {WEATHER} february.csv"],
        f"rollback {WEATHER}",
        2,
        "--version N",
        [f"rollback {WEATHER} --version 2"],
        "version 4",
    ),
    "two states": (
        [],
        f"scan {WEATHER} --version 2 --tag t",
        2,
        "at most one",
        [f"scan {WEATHER} --version 2"],
        "1048",
    ),
    "no name": (
        [],
        "info weather",
        2,
        "Write namespace.name, or a location with a slash",
        [f"info {WEATHER}", "info ./warehouse/air/weather"],
        "temp",
    ),
    "no format": (
        [],
        f"scan {WEATHER} --output out.xyz",
        2,
        "Give --format",
        [f"scan {WEATHER} --output out.xyz --format csv", "import db.t out.xyz " + KEY],
        "4 rows",
    ),
    "two characters": (
        [],
        f"append {WEATHER} february.csv --delimiter comma",
        2,
        "Give one character",
        [f"append {WEATHER} february.csv --delimiter ,"],
        "1 row",
    ),
    **{
        f"formula, {flag}": (
            [],
            "sql \"SELECT '=1+1' AS a\" --format csv",
            1,
            flag,
            [f"sql \"SELECT '=1+1' AS a\" --format csv {flag}"],
            printed,
        )
        for flag, printed in [("--verbatim", "=1+1"), ("--spreadsheet-safe", "'=1+1")]
    },
    **{
        advice: ([], f"{line} {wrong}", 1, advice, [f"{line} {right}"], printed)
        for line, wrong, advice, right, printed in [
            (TICKS, "", "create the table with --sequence.", "--sequence id", "2 rows"),
            (f"{TICKS} --sequence id", "--every 1h", "Leave --every out", "", "2 rows"),
            (LABELS, "--by place", "times with --on.", "--by place --on seen", "1048"),
            (LABELS, "--on seen", "columns with --by.", "--by place --on seen", "1048"),
            (f"{LABELS} --on seen", "--by place,seen", "--by must name one", "--by place", "1048"),
            (JOIN, "--matched seen", "another name in --matched", "--matched at", "01:00:00Z"),
            (f"asof {WEATHER} february.csv", "", "with --prefix.", "--prefix w_", "w_temp"),
            (f"asof {WEATHER} local.csv", "", "Set --timezone", "--timezone Europe/Paris", "1048"),
            (f"{FIRST} --every 1h", "--fill linear", "Use --fill previous", "--fill previous", "b"),
            (f"{FIRST} --fill null", "--every 1us", "a longer --every", "--every 1h", "02:00:00Z"),
        ]
    },
    "no zone to resample in": (
        ["import db.t plain.csv --index id"],
        "resample db.t --every 2 --agg rows=count() --timezone UTC",
        1,
        "Leave --timezone out",
        ["resample db.t --every 2 --agg rows=count() --json"],
        '"rows": 2',
    ),
    "no such form": (
        [],
        'sql "SELECT union_value(n := 1) AS u" --format parquet --output u.parquet',
        1,
        "Cast that column to VARCHAR",
        [
            'sql "SELECT union_value(n := 1)::VARCHAR AS u" --output u.parquet',
            "sql 'FROM t' --table t=u.parquet",
        ],
        "1",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_advice_is_followed(weather, case):
    before, refused, status, advice, cure, outcome = CASES[case]
    shutil.copytree(weather.root(), "warehouse/air/copy")
    for name, text in FILES.items():
        Path(name).write_text(text)
    for line in before:
        run(line)
    message = run(refused, status=status)
    assert advice in " ".join(message.split())
    assert not re.search(r"\w\(\)", message)
    printed = [run(refused if line is AGAIN else line) for line in cure]
    assert outcome in printed[-1]


def test_tables_that_differ_in_case_get_other_names(exports):
    for name, file in [("Temp", "january.csv"), ("temp", "february.csv")]:
        run(f"import air.{name} {file} {KEY}")
    message = run('sql \'FROM air."Temp", air."temp"\'', status=1)
    assert "give them other names with --table" in message
    tables = "--table a=./warehouse/air/Temp --table b=./warehouse/air/temp"
    assert json_rows(f"sql 'SELECT count(*) AS n FROM a, b' {tables}") == [{"n": 4}]


def test_parquet_goes_to_a_file_in_place_of_the_terminal(weather):
    line = f"scan {WEATHER} --format parquet"
    assert "Give --output FILE" in on_terminal(line, status=2)
    on_terminal(line, "--output", "rows")
    assert pq.read_table("rows").num_rows == 4


def remedies_in_source():
    for source in (Path(__file__).parents[2] / "src").glob("*/*.cc"):
        calls = re.findall(
            r'\b(Call|Option|Choice)\("([\w.]+)"(?:,\s+"(\w+)")?', source.read_text()
        )
        for kind, first, second in calls:
            yield Remedy(first, second) if kind == "Call" else Remedy("", first)


@pytest.mark.parametrize("remedy", sorted(set(remedies_in_source())), ids=str)
def test_each_remedy_of_the_engine_exists_in_python_and_in_the_command(remedy):
    calls = dict(inspect.getmembers(intarsia.TimeSeriesTable, callable))
    if remedy.operation:
        candidates = [calls[remedy.operation.removeprefix("Table.")]]
    else:
        candidates = [intarsia.read_file, *(calls[name] for name in calls if name[0] != "_")]
    assert not remedy.option or any(
        remedy.option in inspect.signature(c).parameters for c in candidates
    )

    words = in_command_terms(Message(remedy))
    named = re.findall(r"`intarsia (\w+)", words) or main.commands
    helps = run("--help") + "".join(run(f"{name} --help") for name in named)
    assert set(re.findall(r"--[a-z-]+", words)) <= set(re.findall(r"--[a-z-]+", helps))


def test_a_name_that_looks_like_a_remedy_is_shown_as_it_is(weather):
    message = run("scan", WEATHER, "--tag", "fold() storage_options", status=1)
    assert "no tag 'fold() storage_options'. `intarsia history` lists" in message


def test_an_error_keeps_its_remedy_between_processes(weather):
    with pytest.raises(intarsia.InputError, match="'x'. history\\(\\) lists") as caught:
        intarsia.Table.open("warehouse/air/weather").scan(tag="x")
    assert "`intarsia history`" in in_command_terms(pickle.loads(pickle.dumps(caught.value)))
