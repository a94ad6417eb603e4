"""The command as a whole, and `import`, `backfill`, `sql` and `info`."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import unchanged
from commands import INSTALLED, JANUARY, KEY, column, installed, json_rows, on_terminal, report, run
from series import numbered

import intarsia
from intarsia._progress import describe_step
from intarsia.command import main

pytestmark = pytest.mark.usefixtures("exports")


def test_module_is_the_command_too():
    printed = subprocess.check_output([sys.executable, "-m", "intarsia", "--version"], text=True)
    assert printed == f"intarsia {intarsia.__version__}\n"


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_has_examples_that_parse(command):
    examples = run(f"{command} --help").split("Examples:")[1].split("Options:")[0]
    assert f"intarsia {command}" in examples
    for line in re.findall(r"(?:^ +|\| )intarsia ([^|\n]*)", examples.replace("\\\n", ""), re.M):
        name, *arguments = shlex.split(re.sub(r" < \w+\.(sql|csv)$", "", line))
        main.commands[name].make_context(name, arguments)  # Raises if it is bad usage.


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("info weather", "namespace.name"),
        ("import air.new january.csv", "Likely: 'at'"),
        ("backfill air.weather --set temp", "column = expression"),
        ("sql 'SELECT 1' --table weather", "NAME=LOCATION"),
        ("sql 'SELECT 1' --json --format csv", "contradict"),
        ("import air.new january.csv", "add --entity. Likely: 'site'"),
        ("alter air.weather --add x=real8", "not a type"),
        ("alter air.weather --drop wind --tag t", "one kind of change"),
        ("alter air.weather", "one kind of change"),
        ("create air.new", "--index"),
        ("drop air.weather", "--yes"),
        ("rollback air.weather", "intarsia history air.weather"),
        ("scan air.weather --version 1 --tag t", "at most one"),
        ("gaps air.weather --start yesterday", "2026-03-01"),
        ("scan air.weather --as-of yesterday", "'--as-of': 'yesterday' is not a duration"),
        ("vacuum air.weather --older-than 1mo", "'--older-than': '1mo' has no fixed length"),
        ("upgrade --keep-snapshots long", "'--keep-snapshots'"),
        ("scan air.weather --output rows.xlsx", "Give --format"),
        ("upgrade --index at", "Name the tables"),
    ],
)
def test_bad_usage_exits_with_2(weather, line, message):
    with unchanged(weather):
        assert message in run(line, status=2)


def test_warehouse_comes_from_an_option_or_the_environment():
    environment = {"INTARSIA_WAREHOUSE": "third"}
    run(f"-w first import a.t january.csv {KEY}", env=environment)
    run(f"import a.t january.csv {KEY} -w second", env=environment)
    run(f"import a.t january.csv {KEY}", env=environment)
    run(f"import ./fourth/a/t january.csv {KEY}", env=environment)
    for name in ["first", "second", "third", "fourth"]:
        assert intarsia.Table.open(f"{name}/a/t").scan().count() == 4
    assert not Path("warehouse").exists()


def test_import_settles_types_over_all_files_in_one_commit():
    done = report(f"import air.weather january.csv february.csv {KEY}")
    assert (done["row_count"], done["committed_version"]) == (5, 2)
    table = intarsia.Table.open("warehouse/air/weather")
    assert column(table, "temp").to_pylist() == [32, 41, 59, 27.5, None]
    assert table.index_spec()["index_granularity"] == "1h"


def test_import_into_a_table_reads_files_with_its_types(weather):
    Path("more.csv").write_text("wind,temp,at,site\nNA,1,2024-03-01T00:00:00Z,7\n")
    assert run("import air.weather more.csv").startswith("Appended 1 row ")
    assert column(weather, "site").to_pylist() == ["7", "a", "a", "a", "b"]
    with unchanged(weather):
        assert "27.5" in run("import air.weather february.csv", status=1)
        assert "--every 1h" in run("import air.weather more.csv --every 1d", status=1)


@pytest.mark.parametrize(("cell", "kind"), [("2024-03-01", "date"), ("17", "int64")])
def test_import_takes_the_index_type_from_the_file(cell, kind):
    Path("rows.csv").write_text(f"the key,x\n{cell},1\n")
    run("import ./t rows.csv --index 'the key'")
    assert intarsia.Table.open("t").index_spec()["index_type"] == kind


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"january.csv january.csv {KEY}", "bucket"),
        (f"january.csv absent.csv {KEY}", "absent.csv"),
        ("january.csv --index when", "no column 'when'"),
        ("january.csv --index site", "line 2, column 'site' holds 'a'"),
        ("january.csv --index at --entity city", "city"),
        ("january.csv --index at --every often", "often"),
        (f"january.csv january.csv {KEY}", "with --duplicates last"),
        (f"'march*.csv' {KEY}", "No file matches"),
        (f"january.csv {KEY} --type wnid=double", "no column 'wnid'"),
        (f"february.csv {KEY} --type temp=long --duplicates last", "27.5"),
    ],
)
def test_failed_import_leaves_nothing_behind(arguments, message):
    printed = run(f"import air.weather {arguments}", status=1)
    assert printed.startswith("Error: ") and message in printed
    assert sorted(os.listdir()) == ["february.csv", "january.csv"]


def test_import_of_a_header_alone_says_that_there_are_no_rows():
    Path("header.csv").write_text("site,at,temp\n")
    assert "header.csv has no rows" in run(f"import air.weather header.csv {KEY}", status=1)


def test_failed_import_spares_what_was_in_the_folder():
    os.mkdir("data")
    run(f"import ./ january.csv january.csv {KEY}", status=1)
    assert sorted(os.listdir()) == ["data", "february.csv", "january.csv"]


def test_backfill_adds_a_column_and_copies_the_others(weather):
    done = report("backfill air.weather --set 'c = (temp - 32) / 1.8'")
    assert (done["columns_added"], done["rows_updated"]) == (["c"], 4)
    assert done["bytes_copied"] > done["bytes_encoded"] > 0
    assert column(weather, "c").to_pylist() == [0, 5, 15, None]


def test_backfill_sets_stored_columns_from_their_old_values(weather):
    run("backfill air.weather --set 'WIND = NULL' --set 'temp = wind' --where 'wind > 200'")
    assert column(weather, "wind").to_pylist() == [5, None, None, 7]
    assert column(weather, "temp").to_pylist() == [32, 1048, 59, None]


def test_backfill_windows_see_the_rows_that_where_leaves_out(weather):
    rise = 'rise = temp - lag(temp) OVER (PARTITION BY site ORDER BY "at") -- per site'
    run("backfill air.weather --where 'temp > 50' --set", rise)
    assert column(weather, "rise").to_pylist() == [None, None, 18, None]


@pytest.mark.parametrize(
    ("expression", "kind", "first"),
    [
        ("temp * 1.5", pa.float64(), 48.0),
        ("sum(temp) OVER ()", pa.int64(), 132),
        ("temp::DECIMAL(5, 1)", pa.decimal128(5, 1), Decimal(32)),
        ("temp >= 32", pa.bool_(), True),
        ("site || '=' || temp", pa.string(), "a=32"),
    ],
)
def test_new_column_gets_the_type_that_was_meant(weather, expression, kind, first):
    run("backfill air.weather --set", f"x = {expression}")
    assert column(weather, "x")[0] == pa.scalar(first, kind)


def test_backfill_quotes_names():
    Path("odd.csv").write_text('"the ""key""",select,Exchange rate\n1,a,0.5\n')
    run("import './my \"t\".v2' odd.csv --index 'the \"key\"' --entity select")
    run("backfill './my \"t\".v2' --set", '"a ""b"" = c" = "Exchange rate" * 2')
    run("backfill './my \"t\".v2' --set", "Exchange rate = 0.1")
    [row] = intarsia.Table.open('my "t".v2').scan().to_arrow().to_pylist()
    assert (row['a "b" = c'], row["Exchange rate"]) == (1.0, 0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set 'c = tmep'", "tmep"),
        ("--set 'c = (temp'", "syntax"),
        ("--set 'c = 1' --where 'c > 0'", '"c"'),
        ("--set 'c = site::INT'", "Conversion"),
        ("--set 'c = INTERVAL 1 MONTH'", "months"),
        ("--set 'temp = temp / 7'", "temp"),
        ("--set 'c = 1' --set 'site = 1'", "key"),
        ("--set 'c = 1' --set 'c = 2'", "twice"),
    ],
)
def test_failed_backfill_changes_nothing(weather, arguments, message):
    with unchanged(weather):
        assert message in run(f"backfill air.weather {arguments}", status=1)


def test_backfill_that_the_table_refuses_drops_its_new_column_again(weather):
    before = weather.scan().to_arrow()
    run("backfill air.weather --set 'c = 1' --set 'temp = temp / 7'", status=1)
    assert intarsia.Table.open(weather.root()).scan().to_arrow() == before


def test_backfill_of_a_plain_table_uses_its_identifiers_or_on(catalog):
    data = numbered(x=[1, 2])
    keyed = catalog.create_table("db", "keyed", data.schema, keys=["id"])
    plain = catalog.create_table("db", "plain", data.schema)
    for table in (keyed, plain):
        table.append(data)
    assert "--on" in run("backfill db.plain --set 'y = -x'", status=1)
    run("backfill db.plain --set 'y = -x' --on id")
    run("backfill db.keyed --set 'y = -x'")
    for table in (keyed, plain):
        table.refresh()
        assert table.scan().to_arrow().sort_by("id")["y"].to_pylist() == [-1, -2]


def test_a_rivals_change_of_the_same_cells_exits_with_3(weather, monkeypatch):
    read = intarsia.Session.sql_reader

    def read_after_a_rival(session, query, **options):
        weather.update_where("site = 'a'", {"wind": 77})
        return read(session, query, **options)

    monkeypatch.setattr(intarsia.Session, "sql_reader", read_after_a_rival)
    assert "version" in run("backfill air.weather --set 'c = 1' --set 'wind = 1'", status=3)
    assert "c" not in intarsia.Table.open(weather.root()).schema().names


ROWS = """
    SELECT 1.5 AS n, 'é,"x"' AS s, TIMESTAMPTZ '2024-01-01 00:00:00' AS t, [1, NULL] AS l,
        'ab'::BLOB AS b, 'nan'::DOUBLE AS f
    UNION ALL SELECT 10, NULL, NULL, NULL, NULL, 0.1
"""


def test_sql_prints_an_aligned_table():
    assert run("sql", ROWS).splitlines() == [
        "   n  s      t                     l          b       f",
        "----  -----  --------------------  ---------  ----  ---",
        ' 1.5  é,"x"  2024-01-01 00:00:00Z  [1, null]  6162  NaN',
        "10.0  NULL   NULL                  NULL       NULL  0.1",
    ]


def test_sql_prints_csv_and_json_lines():
    assert run("sql --format csv", ROWS).splitlines()[1:] == [
        '1.5,"é,""x""",2024-01-01 00:00:00.000000Z,"[1, null]","6162",nan',
        "10.0,,,,,0.1",
    ]
    first, second = map(json.loads, run("sql --json", ROWS).splitlines())
    assert list(first.values()) == [
        "1.5",
        'é,"x"',
        "2024-01-01 00:00:00Z",
        [1, None],
        "6162",
        "NaN",
    ]
    assert second == dict.fromkeys("stlb") | {"n": "10.0", "f": 0.1}
    assert json.loads(run("sql --json 'SELECT 1 AS x, 2 AS x'")) == {"x": 1, "x_": 2}


def test_explain_prints_the_plan_as_it_is_drawn(weather):
    plan = run("sql 'EXPLAIN SELECT temp FROM air.weather'")
    assert "Projections: temp" in plan and "\\n" not in plan


def test_table_shows_control_characters_rather_than_sending_them():
    assert run("sql", "SELECT chr(27) || '[2J' || chr(10) AS x").splitlines()[2] == "\\x1b[2J\\n"


@pytest.mark.parametrize("name", ["out.parquet", "out.csv", "out.json"])
def test_output_file_reads_back_as_the_same_rows(weather, name):
    assert run(f"sql 'FROM w' --table w={weather.root()} --output {name}") == ""
    assert intarsia.read_file(name).read_all().to_pylist() == weather.scan().to_arrow().to_pylist()


def test_parquet_goes_to_a_pipe():
    piped = subprocess.check_output([INSTALLED, "sql", "SELECT 1 AS x", "--format", "parquet"])
    assert pq.read_table(pa.BufferReader(piped)).to_pydict() == {"x": [1]}


def test_query_that_fails_halfway_leaves_the_output_file_alone():
    late = "SELECT if(i < 3000000, i, error('too far')) FROM range(4000000) r(i)"
    assert "too far" in run("sql --output january.csv", late, status=1)
    assert Path("january.csv").read_text() == JANUARY and len(os.listdir()) == 2
    assert "no/out.csv" in run("sql 'SELECT 1' --output no/out.csv", status=1)


@pytest.mark.parametrize("row_format", ["table", "csv"])
def test_closed_pipe_ends_the_command_quietly(row_format):
    command = [INSTALLED, "sql", "FROM range(1000000000000)", "--format", row_format]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"range" in process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_prompt_runs_queries_until_the_input_ends(weather):
    ours, theirs = pty.openpty()
    os.write(ours, b"SELEC 1;\nSELECT max(wind)\nFROM air.weather;\n\x04")
    done = subprocess.run([INSTALLED, "sql"], stdin=theirs, capture_output=True, text=True)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 0 and "syntax error" in done.stderr and "1048" in done.stdout


def test_info_describes_the_table_and_lists_snapshot_ids(weather):
    snapshot = weather.history()[0].snapshot_id
    lines = [" ".join(line.split()) for line in run("info air.weather").splitlines()]
    assert {"Rows 4", "Index at (timestamp), every 1h", "site string key"} <= set(lines)
    assert str(snapshot) in lines[-1]
    done = report("info air.weather")
    assert (done["rows"], done["history"][0]["snapshot_id"]) == (4, snapshot)
    assert "air/absent" in run("info air.absent", status=1)


def test_import_takes_folders_patterns_and_standard_input():
    Path("exports").mkdir()
    Path("exports/a.CSV").write_text("Site;At;x\n007;13.01.2024;1,5\n")
    Path("exports/b.jsonl").write_text('{"site": "NA", "at": "2024-02-01", "x": 2}')
    Path("exports/notes.md").write_text("Not rows.")
    run("import a.folder exports --index at --entity site")
    run("import a.pattern 'exp*/?.*' --index at --entity site")
    for name in ["a.folder", "a.pattern"]:
        assert json_rows(f"scan {name}") == [
            {"Site": "007", "At": "2024-01-13", "x": 1.5},
            {"Site": "NA", "At": "2024-02-01", "x": 2.0},
        ]
    installed("append a.folder -", input="x,at,site\n3,2024-03-01,8\n")
    assert json_rows("scan a.folder --where 'x = 3' --columns Site") == [{"Site": "8"}]


def test_import_names_the_option_that_settles_a_file_and_then_takes_it():
    Path("local.csv").write_text("at;x;gust\n03/04/2026 12:00;1,234;-999\n")
    line = "import air.local local.csv --index at --every 1d --null -999 --type gust=float"
    assert "--date-order" in run(line, status=1)
    assert "--decimal" in run(line, "--date-order", "dmy", status=1)
    run(f"{line} --date-order dmy --decimal , --timezone Europe/Paris")
    assert json_rows("scan air.local") == [{"at": "2026-04-03 10:00:00Z", "x": 1.234, "gust": None}]
    assert report("info air.local")["index"]["timezone"] == "Europe/Paris"


def test_import_keeps_the_last_of_duplicates_when_told_to():
    Path("twice.csv").write_text("at,x\n1,10\n2,20\n1,11\n")
    assert run("import ./t twice.csv --index at --duplicates last").startswith("Created ./t with 2")
    Path("again.csv").write_text("at,x\n2,21\n3,30\n")
    run("import ./t again.csv --duplicates last")
    assert [row["x"] for row in json_rows("sql 'FROM t ORDER BY 1' --table t=./t")] == [11, 21, 30]


@pytest.mark.parametrize(
    ("name", "key", "rows"),
    [
        ("airport-weather", "--index time_hour --entity origin --every 1h", 26_115),
        ("exchange-rates", "--index Date --entity Country --every 1mo", 17_237),
        ("road-speed", "--index timestamp --duplicates last", 2_494),
    ],
)
def test_real_series_load(outside_data, name, key, rows):
    path = str(outside_data / f"series/{name}.csv")
    if name == "road-speed":
        assert "2015-09-10 05:33:00" in run("import a.t --index timestamp", path, status=1)
    run(f"import a.t {key}", path)
    assert report("info a.t")["rows"] == rows


def test_spreadsheet_safe_csv_has_no_formula_and_keeps_numbers():
    query = """SELECT unnest(['=1+1', ' @x', '-2', 'a=b', NULL]) AS "=h", -2 AS n"""
    assert run("sql --spreadsheet-safe", query).splitlines() == [
        '\ufeff"\'=h","n"',
        '"\'=1+1",-2',
        '"\' @x",-2',
        '"\'-2",-2',
        '"a=b",-2',
        ",-2",
    ]


@pytest.mark.parametrize("columns", [12, 80, 2000])
def test_table_of_2000_columns_fits_the_terminal(columns):
    cells = ", ".join(f"repeat('語', {i % 40}) AS c{i}" for i in range(2000))
    shown = on_terminal("sql", f"SELECT {cells} FROM range(101)", columns=columns, NO_COLOR="1")
    header, *lines, note = shown.splitlines()
    assert len(lines) == 101
    assert all(len(line) + line.count("語") <= columns for line in [header, *lines])
    assert f"more rows and {2000 - len(header.split()):,} more columns" in note


def test_long_text_is_cut_only_if_the_terminal_is_too_narrow():
    query = "SELECT repeat('x', 70) AS a, 1 AS b"
    assert on_terminal("sql", query, columns=73).splitlines()[2] == "x" * 70 + "  1"
    assert on_terminal("sql", query, columns=72).splitlines()[2] == "x" * 68 + "…  1"


@pytest.mark.parametrize(("line", "status"), [("info air.weather", 0), ("info air.absent", 1)])
def test_colour_is_only_for_a_terminal_that_wants_it(weather, line, status):
    assert "\x1b[" in on_terminal(line, status=status)
    assert "\x1b" not in on_terminal(line, status=status, NO_COLOR="1") + installed(line, status)


def test_ctrl_c_ends_the_command_quietly():
    command = [INSTALLED, "sql", "FROM range(1000000000000)", "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_progress_tells_the_rate_and_the_time_left():
    assert describe_step(12_000_000, 48_000_000, "bytes", 30) == "12 of 48 MB, 0.4 MB/s, 1:30 left"
    assert describe_step(5000, -1, "rows", 2) == "5,000 rows, 2,500 rows/s"


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("intarsia cov", ["coverage"]),
        ("intarsia info ai", ["air.weather"]),
        ("intarsia -w elsewhere info ai", []),
        ("intarsia vacuum air.weather --ap", ["--apply"]),
    ],
)
def test_bash_completes_commands_tables_and_options(weather, words, offered):
    script = f"""
        eval "$(intarsia completion bash)"
        COMP_WORDS=({words}); COMP_CWORD={len(words.split()) - 1}
        _intarsia_completion intarsia; echo "${{COMPREPLY[@]}}"
    """
    environment = os.environ | {"PATH": f"{INSTALLED.parent}:{os.environ['PATH']}"}
    assert (
        subprocess.check_output(["bash", "-c", script], env=environment, text=True).split()
        == offered
    )
