"""The command `intarsia`."""

import json
import os
import pty
import shlex
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import unchanged
from click.testing import CliRunner
from series import numbered

import intarsia
from intarsia.command import main

INSTALLED = Path(sys.executable).with_name("intarsia")
JANUARY = """\
site,at,temp,wind
a,2024-01-01T00:00:00Z,32,5
a,2024-01-01T01:00:00Z,41,1048
a,2024-01-01T02:00:00Z,59,NA
b,2024-01-01T00:00:00Z,NA,7
"""
FEBRUARY = "site,at,temp,wind\na,2024-02-01T00:00:00Z,27.5,3\n"
KEY = "--index at --entity site --every 1h"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("INTARSIA_WAREHOUSE", raising=False)
    Path("january.csv").write_text(JANUARY)
    Path("february.csv").write_text(FEBRUARY)


def run(line, *more, status=0, **options):
    """Returns what the command printed: its output, or if it is to fail, its message."""
    result = CliRunner().invoke(
        main, [*shlex.split(line), *more], catch_exceptions=False, **options
    )
    assert result.exit_code == status, result.output
    assert (result.stdout if status else result.stderr) == ""
    return result.stderr if status else result.stdout


@pytest.fixture
def weather():
    run(f"import air.weather january.csv {KEY}")
    return intarsia.Table.open("warehouse/air/weather")


def column(table, name):
    table.refresh()
    return table.scan().to_arrow().sort_by([("site", "ascending"), ("at", "ascending")])[name]


def test_installed_command_runs_the_main_job():
    def installed(line, **options):
        command = [INSTALLED, *shlex.split(line)]
        return subprocess.run(
            command, check=True, stdout=subprocess.PIPE, text=True, **options
        ).stdout

    assert installed(f"import air.weather january.csv {KEY}").startswith(
        "Created air.weather with 4 rows"
    )
    assert "Updated 4 rows" in installed("backfill air.weather --set 'c = (temp - 32) / 1.8'")
    assert installed("sql --format csv", input="SELECT max(c) AS c FROM air.weather") == '"c"\n15\n'


def test_module_is_the_command_too():
    printed = subprocess.check_output([sys.executable, "-m", "intarsia", "--version"], text=True)
    assert printed == f"intarsia {intarsia.__version__}\n"


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_has_examples(command):
    assert f"  intarsia {command}" in run(f"{command} --help").split("Examples:")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("info weather", "namespace.name"),
        ("import air.new january.csv", "Likely: 'at'"),
        ("backfill air.weather --set temp", "column = expression"),
        ("sql 'SELECT 1' --table weather", "NAME=LOCATION"),
        ("sql 'SELECT 1' --json --format csv", "contradict"),
    ],
)
def test_bad_usage_exits_with_2(weather, line, message):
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
    report = json.loads(run(f"import air.weather january.csv february.csv {KEY} --json"))
    assert (report["row_count"], report["committed_version"]) == (5, 2)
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
        ("january.csv --index site", "reads as string"),
        ("january.csv --index at --entity city", "city"),
        ("january.csv --index at --every often", "often"),
        (f"january.csv {KEY} --duplicates last", "--duplicates last"),
    ],
)
def test_failed_import_leaves_nothing_behind(arguments, message):
    printed = run(f"import air.weather {arguments}", status=1)
    assert printed.startswith("Error: ") and message in printed
    assert sorted(os.listdir()) == ["february.csv", "january.csv"]


def test_failed_import_spares_the_files_that_were_in_the_folder():
    run(f"import ./ january.csv january.csv {KEY}", status=1)
    assert sorted(os.listdir()) == ["february.csv", "january.csv"]


def test_backfill_adds_a_column_and_copies_the_others(weather):
    report = json.loads(run("backfill air.weather --set 'c = (temp - 32) / 1.8' --json"))
    assert (report["columns_added"], report["rows_updated"]) == (["c"], 4)
    assert report["bytes_copied"] > report["bytes_encoded"] > 0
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
        ("--set 'c = INTERVAL 1 DAY'", "interval"),
        ("--set 'temp = temp / 7'", "temp"),
        ("--set 'c = 1' --set 'site = 1'", "key"),
        ("--set 'c = 1' --set 'c = 2'", "twice"),
        ("--set 'c = 1' --mode patch", "patch"),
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


def test_commit_in_between_exits_with_3(weather, monkeypatch):
    read = intarsia.Session.sql_reader

    def read_after_a_rival(session, query, **options):
        weather.set_properties({"query": query})
        return read(session, query, **options)

    monkeypatch.setattr(intarsia.Session, "sql_reader", read_after_a_rival)
    assert "version" in run("backfill air.weather --set 'c = 1'", status=3)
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


@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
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
    assert {"Rows 4", "Index at (timestamp), every 1h", "site string required"} <= set(lines)
    assert str(snapshot) in lines[-1]
    report = json.loads(run("info air.weather --json"))
    assert (report["rows"], report["history"][0]["snapshot_id"]) == (4, snapshot)
    assert "air/absent" in run("info air.absent", status=1)
