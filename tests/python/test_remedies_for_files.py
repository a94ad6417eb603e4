"""Each way out that a refusal of a file names is followed, in Python and in the command."""

import io
import re
import shlex
import struct
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import advises
from commands import json_rows, run

import intarsia
from intarsia.command.type_names import type_name

pytestmark = pytest.mark.usefixtures("exports")

ZONED = pa.timestamp("us", "UTC")


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def lines(*cells):
    return "id,v\n" + "".join(f"{number},{cell}\n" for number, cell in enumerate(cells))


def typed(kind):
    return {"schema": {"v": kind}}


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("in.csv", text)
    return buffer.getvalue()


def parquet(values, **options):
    table = pa.table({"id": range(len(values)), "v": values})
    pq.write_table(table, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def by_duckdb(value):
    duckdb.sql(f"COPY (SELECT 0 AS id, {value} AS v) TO 'duck.parquet'")
    return Path("duck.parquet").read_bytes()


def by_pandas(frame, rows=None):
    pq.write_table(pa.Table.from_pandas(frame)[:rows], buffer := io.BytesIO())
    return buffer.getvalue()


def periods():
    return pd.DataFrame({"id": [0], "v": pd.PeriodIndex(["2024-03"], freq="M")})


def years():
    return pd.DataFrame({"id": [0, 1]}, index=pd.RangeIndex(2000, 2002, name="v"))


def overflowed_int96():
    """What Spark writes for the year 290000."""
    options = {"use_deprecated_int96_timestamps": True, "use_dictionary": False}
    epoch = parquet([datetime(1970, 1, 1)], compression="none", **options)
    return epoch.replace(struct.pack("<i", 2_440_588), struct.pack("<i", -105_862_232))


TWICE = lines("2024-10-27 02:30", "2024-10-27 02:15")
IN_PARIS = typed(ZONED) | {"timezone": "Europe/Paris"}
UNITS = "id,v\nno,kg\n0,5\n1,6\n2,7\n"
MOSTLY_NUMBERS = lines(*range(9), "#DIV/0!")
TWO_MARKS = "id;v\n0;1,5\n1;2.5\n"
FAR_AWAY = pa.array([290_000 * 31_556_952 * 10**6], pa.timestamp("us"))

# The file and the options that are refused, the advice, what follows it, and the values of `v`.
# The option "file" stands for a corrected file. Advice is {for Python|for the command}.
CASES = {
    "missing value": (
        lines(1, "x"),
        typed(pa.int64()),
        "{null_values|--null}",
        {"null_values": ["x"]},
        [1, None],
    ),
    "mostly numbers": (
        MOSTLY_NUMBERS,
        {},
        "{null_values|--null}",
        {"null_values": ["#DIV/0!"]},
        [*range(9), None],
    ),
    "mostly numbers, as text": (
        MOSTLY_NUMBERS,
        {},
        "say so with {schema|--type}",
        typed(pa.string()),
        [*"012345678", "#DIV/0!"],
    ),
    "short year": (
        lines("31.12.67"),
        {},
        "four digits",
        {"file": lines("31.12.1967")},
        [date(1967, 12, 31)],
    ),
    "short year, as text": (
        lines("31.12.67"),
        {},
        "read it as text",
        typed(pa.string()),
        ["31.12.67"],
    ),
    "two notations": (TWO_MARKS, {}, "in one way", {"file": "id;v\n0;1,5\n1;2,5\n"}, [1.5, 2.5]),
    "two notations, as text": (
        TWO_MARKS,
        {},
        "read it as text",
        typed(pa.string()),
        ["1,5", "2.5"],
    ),
    "decimal comma": (lines('"1,234"'), {}, "Set {decimal|--decimal}", {"decimal": ","}, [1.234]),
    "thousands": (lines('"1,234"'), {}, "Set {decimal|--decimal}", {"decimal": "."}, [1234]),
    "date order": (
        lines("03/04/2026"),
        {},
        "Set {date_order|--date-order}",
        {"date_order": "dmy"},
        [date(2026, 4, 3)],
    ),
    "no header": (
        "0,5\n1,6\n",
        {},
        "give {column_names|--column-names}",
        {"column_names": ["id", "v"]},
        [5, 6],
    ),
    "units": (
        UNITS,
        {},
        "Set {header_line|--header-line}",
        {"header_line": 1, "data_line": 3},
        [5, 6, 7],
    ),
    "blank lines": (
        "\n" * 10_001 + lines(5),
        {},
        "Set {header_line|--header-line}",
        {"header_line": 10_002},
        [5],
    ),
    "no mark": (lines(5).encode("utf-16le"), {}, "such as utf-16le", {"encoding": "utf-16le"}, [5]),
    "western": (
        lines("5°").encode("cp1252"),
        {},
        '{encoding="windows-1252"|--encoding windows-1252}',
        {"encoding": "windows-1252"},
        ["5°"],
    ),
    "unknown encoding": (
        lines(5),
        {"encoding": "ansi!"},
        "such as utf-8",
        {"encoding": "utf-8"},
        [5],
    ),
    "open quote": (
        lines('"5', "x"),
        {},
        "give {quotes=False|--no-quotes}",
        {"quotes": False},
        ['"5', "x"],
    ),
    "short row": (
        lines(5, 6, 7) + "3\n",
        {},
        "Correct or remove it",
        {"file": lines(5, 6, 7)},
        [5, 6, 7],
    ),
    "other delimiter": (
        "id:v\n0:a,b\n1:a,b\n2:c\n",
        {"delimiter": ","},
        "{delimiter|--delimiter}",
        {"delimiter": ":"},
        ["a,b", "a,b", "c"],
    ),
    "no offset": (
        lines("2024-07-01 12:00"),
        typed(ZONED),
        "Set {timezone|--timezone}",
        {"timezone": "Europe/Paris"},
        [utc(2024, 7, 1, 10)],
    ),
    "no offset in Parquet": (
        parquet([datetime(2024, 7, 1, 12)]),
        typed(ZONED),
        "Set {timezone|--timezone}",
        {"timezone": "Europe/Paris"},
        [utc(2024, 7, 1, 10)],
    ),
    "unknown zone": (
        lines("2024-07-01 12:00"),
        typed(ZONED) | {"timezone": "Paris"},
        "such as Europe/Paris",
        {"timezone": "Europe/Paris"},
        [utc(2024, 7, 1, 10)],
    ),
    "skipped time": (
        lines("2024-03-31 02:30"),
        IN_PARIS,
        "Etc/GMT-1",
        {"timezone": "Etc/GMT-1"},
        [utc(2024, 3, 31, 1, 30)],
    ),
    **{
        f"repeated hour, {choice}": (
            TWICE,
            IN_PARIS,
            choice,
            {"repeated_hour": choice},
            [utc(2024, 10, 27, hours[0], 30), utc(2024, 10, 27, hours[1], 15)],
        )
        for choice, hours in {"first": (0, 0), "second": (1, 1), "in-order": (0, 1)}.items()
    },
    "archive": (zipped(lines(5)), {}, "unpack it", {"file": lines(5)}, [5]),
    "INT96": (overflowed_int96, {}, "times in microseconds", {"file": parquet(FAR_AWAY)}, FAR_AWAY),
    "interval": (
        lambda: by_duckdb("INTERVAL 2 HOUR"),
        {},
        "as numbers, such as seconds",
        {"file": lambda: by_duckdb("epoch(INTERVAL 2 HOUR)")},
        [7200],
    ),
    "period": (
        by_pandas(periods()),
        {},
        ".dt.to_timestamp()",
        {"file": by_pandas(periods().assign(v=periods().v.dt.to_timestamp()))},
        [datetime(2024, 3, 1)],
    ),
    "lost index": (
        by_pandas(years(), rows=1),
        {},
        "after reset_index()",
        {"file": by_pandas(years().reset_index(), rows=1)},
        [2000],
    ),
}


def save(content):
    content = content() if callable(content) else content
    Path("in").write_bytes(content if isinstance(content, bytes) else content.encode())


def in_python(options):
    schema = {"schema": pa.schema(options["schema"])} if "schema" in options else {}
    return intarsia.read_file("in", **options | schema).read_all()


def as_command(options):
    words = ["import", "db.t", "in", "--index", "id"]
    for name, value in options.items():
        if name == "schema":
            words += ["--type", f"v={type_name(value['v'])}"]
        elif name == "quotes":
            words += ["--no-quotes"]
        else:
            flag = "--null" if name == "null_values" else "--" + name.replace("_", "-")
            words += [flag, ",".join(value) if isinstance(value, list) else str(value)]
    return shlex.join(words)


@pytest.mark.parametrize("face", ["python", "command"])
@pytest.mark.parametrize("case", CASES)
def test_the_advice_reads_the_file(case, face):
    content, options, advice, cure, expected = CASES[case]
    advice = re.sub(r"{(.*)\|(.*)}", r"\1" if face == "python" else r"\2", advice)
    save(content)
    if face == "python":
        with advises(advice):
            in_python(options)
    else:
        assert advice in run(as_command(options), status=1)

    options = options | cure
    save(options.pop("file", content))
    if face == "python":
        found = in_python(options)
    else:
        run(as_command(options))
        found = intarsia.Table.open("warehouse/db/t").scan().to_arrow().sort_by("id")
    assert found["v"] == pa.chunked_array([pa.array(expected).cast(found["v"].type)])


def test_a_header_of_numbers_is_named_by_its_line():
    save("2023,2024\n5,6\n7,8\n")
    with advises("If it is the header, set header_line to 1"):
        in_python({})
    assert in_python({"header_line": 1}).to_pydict() == {"2023": [5, 7], "2024": [6, 8]}


def test_a_line_that_was_taken_for_a_title_is_settled_by_the_headers_line():
    save("made,today\n" + lines(5))
    with pytest.warns(intarsia.IntarsiaWarning, match="Set header_line"):
        in_python({"schema": {"id": pa.int64(), "v": pa.int64()}})
    assert in_python({"header_line": 2}).to_pydict() == {"id": [0], "v": [5]}


def test_a_value_that_its_column_cannot_hold_needs_a_retype():
    save(lines(5))
    run("import db.t in --index id")
    save("id,v\n1,2.5\n")
    assert "`intarsia alter --retype`" in run("append db.t in", status=1)
    run("alter db.t --retype v=double")
    run("append db.t in")
    assert sorted(row["v"] for row in json_rows("scan db.t")) == [2.5, 5]


@pytest.mark.parametrize(
    "line", ["import db.new in --index id", "append db.t in", "upsert db.t in"]
)
def test_a_null_key_is_named_by_file_and_line(line):
    run("create db.t --index id --column id=long --column v=long")
    save("id,v\n0,5\n,6\n")
    message = run(line, status=1)
    assert "line 3" in message
    assert "Fill it, or remove the row" in message
    save("id,v\n0,5\n1,6\n")
    run(line)
    assert len(json_rows("scan", line.split()[1])) == 2


def test_keys_that_only_some_lines_have():
    save(lines(5, 6))
    run("import db.t in --index id")
    run("alter db.t --add w=long")
    save('{"id":0,"w":50}\n{"id":1,"v":20}\n')
    assert "Load lines with different keys apart, or write null" in run("upsert db.t in", status=1)
    for line in Path("in").read_text().splitlines():
        run("upsert db.t -", input=line)
    assert json_rows("scan db.t") == [{"id": 0, "v": 5, "w": 50}, {"id": 1, "v": 20, "w": None}]
    save('{"id":0,"v":null,"w":51}\n{"id":1,"v":21,"w":null}\n')
    run("upsert db.t in")
    assert json_rows("scan db.t") == [{"id": 0, "v": None, "w": 51}, {"id": 1, "v": 21, "w": None}]


def test_rows_that_share_a_bucket_but_not_a_time_are_not_sent_to_an_upsert():
    save("at,v\n2024-01-01 08:00,1\n2024-01-01 08:03,2\n")
    message = run("import db.t in --index at --every 5m", status=1)
    assert "a finer granularity" in message
    assert "--duplicates" not in message
    assert "2 rows" in run("import db.t in --index at --every 1m")


def test_rows_that_share_a_time_are():
    save("at,v\n2024-01-01 08:00,1\n2024-01-01 08:00,2\n")
    line = "import db.t in --index at --every 5m"
    assert "upsert them with --duplicates last" in run(line, status=1)
    run(f"{line} --duplicates last")
    assert [row["v"] for row in json_rows("scan db.t")] == [2]


def test_rows_of_several_series_need_an_entity():
    assert "add --entity. Likely: 'site'" in run("import db.t january.csv", status=2)
    assert "a new table needs --entity" in run("import db.t january.csv --index at", status=1)
    assert "4 rows" in run("import db.t january.csv --index at --entity site")


def test_nanoseconds_need_format_3():
    save("at,v\n2024-01-01T08:00:00.000000001Z,1\n")
    assert "--format-version 3" in run("import db.t in --index at", status=1)
    run("import db.t in --index at --format-version 3")
    assert json_rows("scan db.t")[0]["at"] == "2024-01-01 08:00:00.000000001Z"


def test_months_are_an_index():
    save("month,v\n1749-01,58\n1749-02,62.6\n")
    run("import db.t in --index month --every 1mo")
    assert [row["month"] for row in json_rows("scan db.t")] == ["1749-01-01", "1749-02-01"]
