"""Files as sources. The forms of text are tested one by one in tests/cpp/input."""

import csv
import gzip
import io
import json
import math
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from series import TIMESTAMPTZ, create_numbered, hour, readings

import intarsia

# More than the reader takes in at once.
MANY = 300_000
FILLER = "x" * 20


@pytest.fixture
def write(tmp_path):
    def write(content, name="rows.csv"):
        path = tmp_path / name
        if isinstance(content, pa.Table):
            pq.write_table(content, path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def read(path, **types):
    return intarsia.read_file(path, schema=pa.schema(types.items())).read_all()


def parquet_bytes(table):
    pq.write_table(table, out := pa.BufferOutputStream())
    return out.getvalue().to_pybytes()


def column_of(*cells):
    return "id,x\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", "-2", "NA", ""], pa.int64(), [1, -2, None, None]),
        (["1", "0.5", "1e3", "NULL"], pa.float64(), [1.0, 0.5, 1000.0, None]),
        (["true", "FALSE", "N/A"], pa.bool_(), [True, False, None]),
        (["2024-03-01", "NA"], pa.date32(), [date(2024, 3, 1), None]),
        (["12:30:15.5"], pa.time64("us"), [time(12, 30, 15, 500_000)]),
        (["2024-03-01 12:30:00"], pa.timestamp("us"), [datetime(2024, 3, 1, 12, 30)]),
        (["2024-01-01T03:00:00+01:00", "2024-01-01T03:00:00Z"], TIMESTAMPTZ, [hour(2), hour(3)]),
        (["EWR", "NA", "", '""'], pa.string(), ["EWR", "NA", None, ""]),
        (['"a,b"', '"say ""hi"""', '"x\ny"'], pa.string(), ["a,b", 'say "hi"', "x\ny"]),
        (["NA", ""], pa.string(), [None, None]),
    ],
)
def test_column_gets_the_narrowest_type_that_fits(write, cells, kind, values):
    assert read(write(column_of(*cells)))["x"] == pa.chunked_array([values], kind)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["0x1F", "12"],
        ["123456789012345678901", "1"],
        ["9007199254740993", "0.5"],
        ["+4930123456", "12"],
    ],
)
def test_values_that_a_type_would_change_stay_text(write, cells):
    assert read(write(column_of(*cells)))["x"].to_pylist() == cells


def test_nan_is_a_value_and_nanoseconds_are_kept(write):
    data = read(write("x,t\nNaN,1970-01-01 00:00:00.000000001\n"))
    assert math.isnan(data["x"][0].as_py())
    assert data["t"] == pa.chunked_array([[1]], pa.timestamp("ns"))


def test_types_hold_for_the_whole_file(write):
    early = f"1,NA,1,2024-03-01,{FILLER}\n" * MANY
    path = write(f"fraction,late,word,day,filler\n{early}0.5,7,007,2024-03-01 12:00:00,x\n")
    batches = list(intarsia.read_file(path))
    assert len(batches) > 1 and sum(map(len, batches)) == MANY + 1
    first, last = batches[0][:1].to_pylist()[0], batches[-1].to_pylist()[-1]
    assert list(first.values()) == [1.0, None, "1", datetime(2024, 3, 1), FILLER]
    assert list(last.values()) == [0.5, 7, "007", datetime(2024, 3, 1, 12), "x"]


def test_quoted_line_ends_and_long_cells_may_straddle_blocks(write):
    cells = [f"{n}\r\n{FILLER}" for n in range(MANY)] + ["y" * (9 << 20)]
    path = write(column_of(*(f'"{cell}"' for cell in cells)))
    assert read(path)["x"].to_pylist() == cells


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("no-last-line-end.csv", b"a,b\n1,x\n2,y"),
        ("windows.csv", b"\xef\xbb\xbfa,b\r\n1,x\r\n\r\n2,y\r\n"),
        ("tabs.TSV", b"a\tb\n1\tx\n2\ty\n"),
        ("rows.csv.gz", gzip.compress(b"a,b\n1,x\n2,y\n")),
        ("two-members.tsv.gz", gzip.compress(b"a\tb\n1\tx\n") + gzip.compress(b"2\ty\n")),
        ("windows.txt", "a\tb\r\n1\tx\r\n2\ty\r\n".encode("utf-16")),
        ("rows.jsonl.gz", gzip.compress(b'{"a": 1, "b": "x"}\n{"b": "y", "a": 2}')),
        ("rows.parquet.gz", gzip.compress(parquet_bytes(pa.table({"a": [1, 2], "b": ["x", "y"]})))),
        ("rows.parquet", pa.table({"a": [1, 2], "b": ["x", "y"]})),
        ("parquet-by-content", pa.table({"a": [1, 2], "b": ["x", "y"]})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_format_gives_the_same_rows(write, name, content):
    assert read(write(content, name)) == pa.table({"a": [1, 2], "b": ["x", "y"]})


def test_header_alone_is_an_empty_source(write):
    assert read(write("a,b\n"), a=pa.int32()).schema.types == [pa.int32(), pa.string()]


def test_schema_gives_types_by_name_and_may_hold_other_fields(write):
    identity = uuid.uuid4()
    path = write(f"code,price,count,id,free\nNA,1.10,7.0,{identity},1\n12,NA,8,,2\n")
    types = {"price": pa.decimal128(5, 2), "count": pa.int32(), "id": pa.uuid()}
    data = read(path, absent=pa.int8(), code=pa.string(), **types)
    assert data.schema.types == [pa.string(), *types.values(), pa.int64()]
    assert data.to_pydict() == {
        "code": ["NA", "12"],
        "price": [Decimal("1.10"), None],
        "count": [7, 8],
        "id": [identity, None],
        "free": [1, 2],
    }


def test_schema_converts_parquet_only_where_nothing_is_lost(write):
    path = write(pa.table({"x": [0.5, 0.1], "t": [datetime(2024, 1, 1)] * 2, "n": [1, 2]}), "f")
    assert read(path, n=pa.float32())["n"] == pa.chunked_array([[1, 2]], pa.float32())
    for lossy in ({"x": pa.float32()}, {"x": pa.int64()}, {"t": TIMESTAMPTZ}):
        with pytest.raises(intarsia.InputError, match=f"{path}.*'{next(iter(lossy))}'"):
            read(path, **lossy)


def test_several_files_are_read_as_one_with_types_that_fit_all(write):
    january = write("n,site,gust\n1,5,NA\n", "january.csv")
    february = write("gust,site,n\n3,A5,0.5\n", "february.csv")
    march = write(pa.table({"site": ["B"], "n": [2], "gust": [4]}), "march.parquet")
    assert read([january, february]).to_pydict() == {
        "n": [1.0, 0.5],
        "site": ["5", "A5"],
        "gust": [None, 3],
    }
    assert read([february, march])["n"].to_pylist() == [0.5, 2.0]
    with pytest.raises(intarsia.InputError, match="march.parquet.*'site' is string here"):
        read([january, march])
    with pytest.raises(
        intarsia.InputError, match="january.csv.*lacks the column 'wind'.*other.csv"
    ):
        read([january, write("n,site,wind\n1,2,3\n", "other.csv")])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.csv", "", "It is empty"),
        ("blank.csv", "\r\n\n", "It is empty"),
        ("header.csv", 'a,"b\n1,2\n', "quote on line 1 is not closed"),
        ("twice.csv", "a,a\n1,2\n", "two columns named 'a'"),
        ("short.csv", "a,b\n1,2\n3\n", "Line 3 has 1 cell, not 2"),
        ("quote.csv", 'a,b\n1,"x\n2,y\n', "quote on line 2 is not closed"),
        ("word.csv", "n\n1\nseven\n", "line 3, column 'n' holds 'seven'"),
        ("fraction.csv", "n\n0.05\n", "column 'n' holds '0.05'"),
        ("local.csv", "t\n2024-01-01 00:00:00\n", "column 't'.*offset.*timezone"),
        ("mixed.csv", "u\n2024-03-01 12:00\n2024-03-01 12:00Z\n", "line 2.*timezone"),
        ("cyrillic.csv", b"a\n\xcc\xee\xf1\xea\xe2\xe0\n", "Line 2.*encoding"),
        ("cut.json", '[{"a": 1},\n{"a": 2}', "ends before its JSON array does"),
        ("two.json", '[{"a": 1}]\n[{"a": 2}]', "Line 2 goes on after the end of the JSON array"),
        ("mixed.json", '[{"a": 1},\n 2]', "line 2.*must be objects"),
        ("commas.json", '[{"a": 1} {"a": 2}]', "with commas between them"),
        ("broken.json", '[\n{"a": 1},\n{"a":\n}]', "begins on line 3 is not sound JSON"),
        ("book.xlsx", b"PK\x03\x04 and so on", "Save the sheet as CSV"),
        ("cut.csv.gz", gzip.compress(column_of(*range(1000)).encode())[:-30], "Truncated"),
        ("cut.parquet", b"PAR1\x15 and no footer", "magic bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-8:] else "",
)
def test_bad_file_is_an_input_error_that_names_it(write, name, content, cause):
    path = write(content, name)
    with pytest.raises(intarsia.InputError, match=f"{path}.*{cause}") as caught:
        read(path, n=pa.int64(), t=TIMESTAMPTZ)
    assert caught.value.path == str(path)


def test_missing_file_and_folder_are_refused(tmp_path):
    with pytest.raises(intarsia.InputError, match="absent.csv.*No such file"):
        intarsia.read_file(tmp_path / "absent.csv")
    with pytest.raises(intarsia.InputError, match="not a regular file"):
        intarsia.read_file(tmp_path)


@pytest.mark.parametrize("piece", [b"x" * 1024, b"x" * 1023 + b"\n"], ids=["line", "cell"])
def test_row_without_an_end_is_refused_at_the_limit(write, piece):
    # The stream is cut off, which a reader that went on to its end would complain of instead.
    path = write(gzip.compress(b'a\n"' + piece * (90 << 10), 1)[:-100], "endless.csv.gz")
    with pytest.raises(intarsia.InputError, match="ine 2 is longer than the limit of 64 MiB"):
        intarsia.read_file(path)


def test_bad_last_row_fails_the_append_with_the_file_and_the_table(root, write):
    table = create_numbered(root)
    path = write(column_of(*[FILLER] * MANY) + "last,x\n")
    with pytest.raises(intarsia.InputError, match=f"line {MANY + 2}") as caught:
        table.append(intarsia.read_file(path, schema=pa.schema([("id", pa.int64())])))
    assert (caught.value.path, caught.value.table_root) == (str(path), table.root())
    assert table.refresh() == 1


def test_column_without_values_fits_a_column_of_any_type(series, write):
    series.append(intarsia.read_file(write("ts,device,temp,note\n2025-01-01T00:00:00Z,a,NA,\n")))
    [row] = series.scan(filter="temp IS NULL").to_arrow().to_pylist()
    assert row == {
        "device": "a",
        "ts": datetime(2025, 1, 1, tzinfo=UTC),
        "temp": None,
        "note": None,
    }


def test_parquet_streams_in_batches_without_its_metadata(write):
    data = pa.concat_tables([readings(range(100))] * 500).replace_schema_metadata({"by": "me"})
    reader = intarsia.read_file(write(data, "rows.parquet"))
    batches = list(reader)
    assert len(batches) > 1 and pa.Table.from_batches(batches) == data
    assert reader.schema.metadata is None


def test_each_option_reaches_the_reader(write):
    content = "Выгрузка\nt:x:id\nunits:m:-\n10/25/2026 02:30:00:1,234:NA\n".replace(":", "#")
    path = write(content.replace("02#30#00", "02:30").encode("cp1251") + b'03/04/2026 12:00#-1#"\n')
    data = intarsia.read_file(
        path,
        keys=["id"],
        encoding="windows-1251",
        delimiter="#",
        quotes=False,
        header_line=2,
        data_line=4,
        null_values=["-1"],
        decimal=",",
        date_order="mdy",
        timezone="Europe/Paris",
        repeated_hour="second",
    )
    assert data.read_all().to_pydict() == {
        "t": [datetime(2026, 10, 25, 1, 30, tzinfo=UTC), datetime(2026, 3, 4, 11, tzinfo=UTC)],
        "x": [1.234, None],
        "id": ["NA", '"'],
    }
    assert (
        intarsia.read_file(write("1,2\n"), column_names=["a", "b"]).read_all()["b"][0].as_py() == 2
    )


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"delimiter": "||"}, ValueError),
        ({"delimiter": '"'}, intarsia.InputError),
        ({"date_order": "dym"}, ValueError),
        ({"header_line": 0}, ValueError),
        ({"header_line": 9}, intarsia.InputError),
        ({"header_line": 1, "column_names": ["a"]}, intarsia.InputError),
        ({"data_line": 1}, intarsia.InputError),
        ({"null_values": "NA"}, TypeError),
        ({"timezone": "Mars/Olympus"}, intarsia.InputError),
    ],
)
def test_bad_option_is_refused(write, options, error):
    with pytest.raises(error):
        intarsia.read_file(write("a\n1\n"), **options)


@pytest.mark.parametrize("seed", range(40))
def test_what_the_csv_module_writes_is_read_back(write, seed):
    random = Random(seed)
    pieces = ["é", "x", "y z", ",", ";", "|", "\t", '"', "\n", "\r\n", "€", "NA", "1"]
    makers = [
        lambda: "a" + "".join(random.choices(pieces, k=random.randrange(4))) + "z",
        lambda: random.randrange(-2000, 2000),
        lambda: random.randrange(4000) / 4 + 0.25,
        lambda: date.fromordinal(738_000 + random.randrange(400)),
    ]
    columns = random.choices(makers, k=random.randrange(2, 6))
    rows = [
        {
            f"c{i}": None if i and n and random.random() < 0.2 else make()
            for i, make in enumerate(columns)
        }
        for n in range(random.randrange(1, 30))
    ]
    dialect = {"delimiter": random.choice(",;|\t"), "lineterminator": random.choice(["\n", "\r\n"])}
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    encoding = random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    path = write(text.getvalue().encode(encoding))
    given = encoding if encoding == "cp1252" else None
    assert intarsia.read_file(path, encoding=given).read_all().to_pylist() == rows


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_reads_like_json_lines(tmp_path, indent):
    items = [{"n": n, "s": 'a \\"}{],' + "x" * (n % 97), "r": {"l": [n]}} for n in range(30_000)]
    (tmp_path / "array.json").write_text(json.dumps(items, indent=indent))
    assert intarsia.read_file(tmp_path / "array.json").read_all().to_pylist() == items
