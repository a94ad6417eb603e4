"""`intarsia ingest`, as a process of its own."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pyarrow as pa
import pytest
from commands import INSTALLED, column, run

import intarsia
from intarsia.command import line_stream

HEADER = "site,at,temp,wind\n"


def line(hour, **fields):
    return json.dumps({"site": "c", "at": f"2024-01-01T{hour:02}:00:00Z", **fields}) + "\n"


def ingest(text, *options, table="air.weather", status=0):
    command = [INSTALLED, "ingest", table, *options]
    data = text if isinstance(text, bytes) else text.encode()
    done = subprocess.run(command, input=data, capture_output=True)
    assert done.returncode == status, done.stderr
    return done.stdout.decode(), done.stderr.decode()


def test_json_lines(weather):
    printed, _ = ingest(line(0, temp=1) + "\n" + line(1, wind=2).rstrip())
    assert printed == "Committed 2 rows to air.weather. It is at version 3.\n"
    assert column(weather, "temp").to_pylist()[-2:] == [1, None]


def test_csv_as_a_spreadsheet_saves_it(weather):
    text = '\ufeffSite;At;Temp\r\nc;01.02.2024 10:00;1,0\r\n"d\r\ne";01.02.2024 10:00;NA\r\n'
    ingest(text, "--timezone", "Europe/Berlin", "--decimal", ",", "--date-order", "dmy")
    assert column(weather, "site").to_pylist()[-2:] == ["c", "d\r\ne"]
    assert str(column(weather, "at")[-1]) == "2024-02-01 09:00:00+00:00"


@pytest.mark.parametrize(
    "bad",
    [
        line(9, temp="hot"),
        line(9, tmep=1),
        line(9, site=None),
        '{"site": "c"}\n',
        '{"site": "c", "at": \n',
        "[1, 2]\n",
        b'{"site": "\xff"}\n',
    ],
)
def test_a_bad_line_is_reported_with_its_number_and_the_others_are_stored(weather, bad):
    bad = bad if isinstance(bad, bytes) else bad.encode()
    good = [line(hour, temp=hour).encode() for hour in range(5)]
    printed, errors = ingest(b"".join([*good[:3], bad, *good[3:]]), "--json", status=1)
    assert errors.count("Refused line") == errors.count("Refused line 4:") == 1
    assert json.loads(printed)["rows_committed"] == 5 and json.loads(printed)["lines_refused"] == 1
    assert column(weather, "temp").to_pylist()[-5:] == [0, 1, 2, 3, 4]


def test_bad_lines_of_csv(weather):
    good = [f"c,2024-01-01T0{hour}:00:00Z,{hour},1\n" for hour in range(4)]
    bad = ["c,2024-01-01T09:00:00Z,hot,1\n", "c,1\n", 'c,"2024,1,1\n']
    text = "A title\n" + HEADER + "".join(a + b for a, b in zip(good, [*bad, ""], strict=True))
    _, errors = ingest(text, status=1)
    assert [part.split(":")[0] for part in errors.split("Refused line ")[1:]] == [
        "1",
        "4",
        "6",
        "8",
    ]
    assert "On line 4, column 'temp' holds 'hot'" in errors and "Refused 4 lines" in errors
    assert column(weather, "temp").to_pylist()[-4:] == [0, 1, 2, 3]


def test_a_repeated_row_is_printed_and_the_remedies_work(weather):
    text = line(0, temp=1, wind=1) + line(0, temp=2) + line(0, wind=None, gust=None)
    _, errors = ingest(text.replace(', "gust": null', ""), status=1)
    assert '"temp": 2,' in errors and "--duplicates last" in errors
    assert "dropped 2" in ingest(line(0) * 2, "--duplicates", "first")[0]
    ingest(text, "--duplicates", "last", "--mode", "patch", "--new-columns", "add")
    weather.refresh()
    assert weather.scan(["temp", "wind"], "site = 'c'").to_arrow().to_pylist() == [
        {"temp": 2, "wind": None}
    ]
    assert "gust" not in weather.schema().names


def test_new_columns_and_a_first_schema(exports):
    run("create air.new --index at --index-type timestamp --entity site")
    text = line(0, temp=20) + "junk\n" + line(1, temp=20.5, code="007")
    ingest(text, "--new-columns", "add", table="air.new", status=1)
    table = intarsia.Table.open("warehouse/air/new")
    assert table.schema().types[2:] == [pa.float64(), pa.string()]
    assert column(table, "temp").to_pylist() == [20, 20.5]


def test_the_first_lines_do_not_spoil_the_first_schema(exports):
    run("create air.new --index at --index-type timestamp --entity site")
    command = [INSTALLED, "ingest", "air.new", "--max-rows", "1"]
    table = intarsia.Table.open("warehouse/air/new")
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        print(HEADER + "c,soon,1,\nc,2024-01-01T00:00Z,1,", file=process.stdin, flush=True)
        while table.refresh() == 1:
            assert process.poll() is None
            time.sleep(0.01)
        _, errors = process.communicate("c,2024-01-01T01:00Z,2,7\n")
    assert "Refused line 2:" in errors and "Refused 1 line" in errors
    assert column(table, "wind").to_pylist() == [None, 7]


def test_whole_numbers_stay_whole_in_a_key_in_a_given_type_and_beyond_a_double(exports):
    run("create air.new --index at --index-type int64 --entity site")
    text = f"site,at,big,given,plain,empty\n1,1.5,1,1,1,\n1,2,{2**60 + 1},1,1,\n"
    _, errors = ingest(text, "--type", "given=long", table="air.new", status=1)
    assert "Refused line 2:" in errors and "Refused 1 line" in errors
    schema = intarsia.Table.open("warehouse/air/new").schema()
    assert schema.types == [*[pa.int64()] * 4, pa.float64()]


def test_a_time_in_nanoseconds_is_refused_and_the_remedies_work(weather):
    fine = line(0, temp=1).replace(":00Z", ":00.000001001Z")
    _, errors = ingest(fine + line(1, temp=2), status=1)
    assert "Refused line 1:" in errors and "--retype" not in errors
    assert "Round it, or load a new table of --format-version 3" in errors
    assert "Committed 1 row" in ingest(fine.replace("001Z", "Z"))[0]
    run("create air.new --index at --index-type timestamp --entity site --format-version 3")
    ingest(fine, table="air.new")
    times = column(intarsia.Table.open("warehouse/air/new"), "at")
    assert times.cast(pa.int64()).to_pylist() == [1_704_067_200_000_001_001]


def test_the_undo_says_that_it_takes_a_writers_later_rows(weather):
    ingest(line(0, temp=1))
    printed = run("backfill air.weather --set 'temp = 0'")
    assert "drop all rows that arrive later: intarsia rollback air.weather --version 3" in printed
    ingest(line(1, temp=1))
    assert "undoes all 2 commits since" in run("rollback air.weather --version 3")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_lines_are_stored_as_they_arrive_and_on_a_signal(weather, ending):
    command = [INSTALLED, "ingest", "air.weather", "--flush", "1h", "--max-rows", "2"]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        print(
            HEADER + "c,2024-01-01T00:00Z,1,1\nc,2024-01-01T01:00Z,2,1",
            file=process.stdin,
            flush=True,
        )
        while weather.refresh() == 2:
            assert process.poll() is None
            time.sleep(0.01)
        print(
            "c,2024-01-01T02:00Z,3,1\nc,2024-01-01T03:00Z,4,1",
            end="",
            file=process.stdin,
            flush=True,
        )
        process.send_signal(ending)
        assert process.wait() == 1 and "line 5: It had not ended" in process.stderr.read()
    assert column(weather, "temp").to_pylist()[-3:] == [1, 2, 3]


@pytest.mark.parametrize("seed", range(20))
def test_lines_are_the_same_however_the_bytes_arrive(tmp_path, monkeypatch, seed):
    draw = random.Random(seed)
    pieces = [b"a", b"\xc3\xa9", b'"', b"\n", b"\r\n", b"x" * 40]
    text = b"".join(draw.choices(pieces, [5, 2, 1, 3, 3, 0.2], k=300))
    Path(path := tmp_path / "text").write_bytes(text)
    monkeypatch.setattr(line_stream, "_READ_BYTES", draw.randint(1, 9))
    monkeypatch.setattr(line_stream, "_MAX_LINE_BYTES", 30)
    refused, descriptor = [], os.open(path, os.O_RDONLY)
    with line_stream.lines_until_stopped(
        descriptor, lambda one, _: refused.append(one.number)
    ) as stream:
        found = dict(one for lines in stream for one in lines)
    os.close(descriptor)
    expected = dict(enumerate(text.splitlines(keepends=True), 1))
    assert all(len(expected.pop(number)) > 30 for number in refused) and found == expected


def test_a_bad_first_sequence_number_is_refused_alone(tmp_path):
    index = dict(index_column="at", index_type="timestamp", entity_columns=["site"])
    table = intarsia.TimeSeriesTable.create(table_root=tmp_path / "t", sequence_column="n", **index)
    _, errors = ingest(line(0, n=2.5) + line(0, n=0) + line(0, n=1), table=table.root(), status=1)
    table.refresh()
    assert table.scan(order="key").to_arrow()["n"].to_pylist() == [0, 1] and "ine 1" in errors


def test_a_bad_first_time_of_ingestion_is_refused_alone(tmp_path):
    index = dict(index_column="at", index_type="timestamp", entity_columns=["site"])
    table = intarsia.TimeSeriesTable.create(table_root=tmp_path / "t", ingest_time=True, **index)
    lines = line(0, n=0, _ingest_ts="x") + line(1, n=1) + line(2, n=2)
    _, errors = ingest(lines, table=table.root(), status=1)
    table.refresh()
    assert table.scan(order="key").to_arrow()["n"].to_pylist() == [1, 2] and "ine 1" in errors
