"""What a file says is kept, or the file is refused."""

import json
import struct
from datetime import UTC, date, datetime
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import refused, rows
from commands import json_rows, run
from series import TIMESTAMPTZ, numbered

import intarsia

pytestmark = pytest.mark.usefixtures("exports")


def read(content, name="rows.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return intarsia.read_file(name, **options).read_all().to_pydict()


def queried(path):
    session = intarsia.Session()
    session.register_parquet("files", path)
    return session.sql("FROM files")


def test_the_first_line_is_the_header_if_it_can_be():
    tickets = "ticket,hours\n#1,tbd\n#2,tbd\n" + "".join(f"#{n},{n}\n" for n in range(3, 11))
    with pytest.raises(intarsia.InputError, match="line 2, column 'hours' holds 'tbd'"):
        read(tickets)
    data = read(tickets, null_values=["tbd"])
    assert data == {"ticket": [f"#{n}" for n in range(1, 11)], "hours": [None, None, *range(3, 11)]}
    assert read("Hours by ticket\n" + tickets, null_values=["tbd"]) == data


@pytest.mark.parametrize("first", ["#1,tbd\n", "\n#1,tbd\n", "note:,tbd\n"])
def test_a_second_line_that_could_be_the_header_is_never_taken_for_it(first):
    with pytest.raises(intarsia.InputError, match="both look like the header"):
        read(f"ticket,hours\n{first}#2,2\n#3,3\n")


def test_a_line_like_a_row_is_not_passed_over_in_silence():
    schema = pa.schema({"a": pa.int64(), "b": pa.int64()})
    with pytest.warns(intarsia.IntarsiaWarning, match="Line 1 .* title"):
        assert read("left,right\na,b\n1,2\n", schema=schema) == {"a": [1], "b": [2]}


@pytest.mark.parametrize(
    "text", [b"name\n\xb0\n" + "Mała\n".encode(), "name\nWałęsa\n".encode("cp1250")]
)
def test_text_that_is_not_utf8_is_refused_with_its_line(text):
    with pytest.raises(intarsia.InputError, match='Line 2 is not UTF-8.*encoding="windows-1252"'):
        read(text)


def test_a_mark_or_a_name_gives_the_encoding():
    assert read("name\nWałęsa\n".encode("cp1250"), encoding="cp1250") == {"name": ["Wałęsa"]}
    for marked in ("utf-8-sig", "utf-16", "utf-32"):
        assert read("name\nMała\n".encode(marked), encoding="cp1252") == {"name": ["Mała"]}


@pytest.mark.parametrize("form", ["13/03/{}", "13 Mar {}"])
def test_a_short_year_that_lies_far_ahead_is_refused(form):
    near = date.today().year + 20
    days = [form.format(year) for year in (69, near % 100)]
    found = read("\n".join(["day", *days, ""]), date_order="dmy")["day"]
    assert found == [date(1969, 3, 13), date(near, 3, 13)]
    with pytest.raises(intarsia.InputError, match="line 2.*1968 or 2068"):
        read(f"day\n{form.format(68)}\n", date_order="dmy")


def test_a_key_that_a_line_leaves_out_clears_nothing(catalog, table_of):
    table = table_of(numbered(1, v=[1, 2], w=[3, 4]), keys=["id"])
    Path("both.jsonl").write_text('{"id":1,"w":50}\n{"id":2,"v":20}\n')
    Path("w.jsonl").write_text('{"id":1,"w":50}\n')
    Path("v.jsonl").write_text('{"id":2,"v":20}\n')
    Path("nulls.jsonl").write_text('{"id":1,"w":50,"v":null}\n{"id":2,"v":20,"w":4}\n')
    for command in ("upsert", "update"):
        assert "Line 2 of both.jsonl leaves out 'w'" in run(
            f"{command} {table.root()} both.jsonl", status=1
        )
        assert "leaves out" in run(f"{command} {table.root()} w.jsonl v.jsonl", status=1)
    with refused(table, intarsia.InputError, "leaves out"):
        table.upsert(intarsia.read_file("both.jsonl").read_all())
    run(f"upsert {table.root()} w.jsonl")
    run(f"upsert {table.root()} v.jsonl")
    assert rows(catalog.load_table("db", "t")) == rows(numbered(1, v=[1, 20], w=[50, 4]))
    run(f"upsert {table.root()} nulls.jsonl")
    assert rows(catalog.load_table("db", "t")) == rows(numbered(1, v=[None, 20], w=[50, 4]))


@pytest.mark.parametrize("nested", [False, True])
def test_an_object_with_too_many_keys_is_refused(nested):
    wide = {f"k{n}": n for n in range(60_000)}
    with pytest.raises(intarsia.InputError, match="limit of 50000"):
        read(json.dumps({"inner": wide} if nested else wide), "rows.jsonl")


def test_a_period_is_not_stored_as_its_number(table_of):
    frame = pd.DataFrame({"month": pd.period_range("2024-01", periods=1, freq="M")})
    frame.to_parquet("months.parquet")
    table = table_of(pa.table({"month": [0]}))
    with refused(table, intarsia.SchemaMismatchError, r"pandas.period.*\.dt\.to_timestamp\(\)"):
        table.append(frame)
    with refused(table, intarsia.SchemaMismatchError, "pandas.period"):
        table.new_append().add_data_file("months.parquet")
    for call in (intarsia.read_file, queried):
        with pytest.raises(intarsia.InputError, match="pandas.period"):
            call("months.parquet")
    table.add_columns(pa.schema({"start": pa.timestamp("us")}))
    table.append(pd.DataFrame({"start": frame["month"].dt.to_timestamp()}))
    assert table.scan(filter="start = '2024-01-01'").count() == 1


def test_an_interval_is_not_stored_as_bytes():
    duckdb.sql("COPY (SELECT INTERVAL 1 DAY AS span) TO 'spans.parquet'")
    with pytest.raises(intarsia.InputError, match="'span' holds intervals"):
        intarsia.read_file("spans.parquet")


def test_a_time_that_overflowed_int96_is_refused():
    data = pa.table({"at": pa.array([0], pa.timestamp("us"))})
    options = {"use_deprecated_int96_timestamps": True, "use_dictionary": False}
    pq.write_table(data, out := pa.BufferOutputStream(), compression="none", **options)
    # What Spark writes for the year 290000.
    wrapped = (
        out.getvalue()
        .to_pybytes()
        .replace(struct.pack("<i", 2_440_588), struct.pack("<i", -105_862_232))
    )
    with pytest.raises(intarsia.InputError, match="outside the years that INT96 holds"):
        read(wrapped, "far.parquet")


def test_a_footer_that_counts_no_rows_is_read_by_its_row_groups():
    pq.write_table(pa.table({"x": [1, 2, 3]}), out := pa.BufferOutputStream())
    whole = out.getvalue().to_pybytes()
    assert whole.count(b"\x16\x06\x19\x1c") == 1
    emptied = whole.replace(b"\x16\x06\x19\x1c", b"\x16\x00\x19\x1c")
    assert read(emptied, "rows.parquet") == {"x": [1, 2, 3]}


def test_columns_in_the_names_of_folders_are_kept():
    data = pa.table({"t": [1, 1, 2], "site": ["a/1", "007", "a/1"], "year": [2024, 2025, None]})
    pq.write_to_dataset(data, "parts", partition_cols=["site", "year"])
    run("import db.t parts --index t --entity site")
    assert rows(json_rows("scan db.t")) == rows(queried("parts")) == rows(data)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.set_index("year"),
        lambda frame: frame.set_index(pd.RangeIndex(2030, 2024, -2, name="later")),
        lambda frame: frame[frame["v"] != 2].iloc[[1, 0, 1]],
        lambda frame: frame.set_index(["v", "year"]),
    ],
    ids=["consecutive", "steps", "filtered", "levels"],
)
def test_a_frames_file_reads_like_the_frame(change):
    frame = change(pd.DataFrame({"year": [2020, 2021, 2022], "v": [1, 2, 3], "w": [4, 5, 6]}))
    frame.to_parquet("frame.parquet")
    expected = frame.reset_index(drop=frame.index.names == [None]).to_dict("list")
    assert list(intarsia.read_file("frame.parquet").read_all().to_pydict().items()) == list(
        expected.items()
    )
    assert queried("frame.parquet").to_pydict() == expected


@pytest.mark.parametrize("int96", [False, True])
def test_the_zone_applies_to_parquet_as_to_text(int96):
    noon = pa.table({"at": [datetime(2024, 7, 1, 12)]})
    pq.write_table(noon, "noon.parquet", use_deprecated_int96_timestamps=int96)
    run("import db.t noon.parquet --index at --timezone Europe/Berlin")
    assert "Set --timezone" in run("append db.t noon.parquet", status=1)
    run("append db.t noon.parquet --timezone UTC")
    table = intarsia.Table.open("warehouse/db/t")
    assert table.schema().field("at").type == TIMESTAMPTZ
    assert rows(table) == rows([{"at": datetime(2024, 7, 1, at, tzinfo=UTC)} for at in (10, 12)])


def test_a_long_partition_value_gives_a_folder_of_whole_characters(table_of):
    table = table_of(pa.table({"city": ["汉" * 12]}), partition_by=["city"])
    [folder] = Path(table.root(), "data").iterdir()
    assert folder.name == "city=" + "%E6%B1%89" * 12


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_the_zone_applies_to_nested_times(kind):
    def nested(time, zone):
        times = pa.timestamp("us", zone)
        kinds = {"s": pa.struct({"n": pa.int64(), "t": times}), "l": pa.list_(times)}
        row = {"s": {"n": 1, "t": time}, "l": [None, time]}
        return pa.Table.from_pylist([row, {}], pa.schema(kinds))

    cells = ['{"n": 1, "t": "2026-07-01 12:00"}', '[null, "2026-07-01 12:00"]']
    texts = {
        "jsonl": '{{"s": {}, "l": {}}}\n{{"s": null, "l": null}}\n'.format(*cells),
        "csv": "s|l\n{}|{}\nNULL|NULL\n".format(*cells),
    }
    path = Path(f"in.{kind}")
    if kind == "parquet":
        pq.write_table(nested(datetime(2026, 7, 1, 12), None), path)
    else:
        path.write_text(texts[kind])
    expected = nested(datetime(2026, 7, 1, 10, tzinfo=UTC), "UTC")
    options = {"schema": expected.schema} | ({"delimiter": "|"} if kind == "csv" else {})
    with pytest.raises(intarsia.InputError, match="Set timezone"):
        intarsia.read_file(path, **options).read_all()
    assert intarsia.read_file(path, timezone="Europe/Berlin", **options).read_all() == expected


def test_sql_keeps_the_meaning_of_int96_and_refuses_periods():
    data = pa.table({"at": [datetime(9999, 1, 1)], "ats": [[datetime(9999, 1, 1)]]})
    pq.write_table(data, "far.parquet", use_deprecated_int96_timestamps=True)
    assert rows(queried("far.parquet")) == rows(data)
    months = pd.DataFrame({"month": pd.period_range("2024-01", periods=1, freq="M")})
    session = intarsia.Session()
    with pytest.raises(intarsia.SchemaMismatchError, match="to_timestamp"):
        session.register_arrow("t", months)
    session.register_arrow("t", months.assign(month=months.month.dt.to_timestamp()))
    assert session.sql("FROM t")["month"].to_pylist() == [datetime(2024, 1, 1)]


def test_a_plain_folder_below_does_not_hide_a_column(table_of):
    for site in "ab":
        Path(f"parts/site={site}/2024").mkdir(parents=True)
        pq.write_table(pa.table({"t": [1]}), f"parts/site={site}/2024/x.parquet")
    expected = pa.table({"t": [1, 1], "site": ["a", "b"]})
    run("import db.new 'parts/**/*.parquet' --index t --entity site")
    assert rows(json_rows("scan db.new")) == rows(queried("parts")) == rows(expected)
    with pytest.raises(intarsia.SchemaMismatchError, match="only in the name of its folder"):
        table_of(expected).new_append().add_data_file("parts/site=a/2024/x.parquet")


@pytest.mark.parametrize("top", ["id,,,", "a,b,c", "name"])
def test_a_short_header_over_text_is_not_taken_for_a_title(top):
    body = "A,b,c,d\nB,e,f,g\nC,h,i,j\n"
    Path("in.csv").write_text(f"{top}\n{body}")
    with pytest.raises(intarsia.InputError, match="Line 1 may be a title.*Set header_line"):
        intarsia.read_file("in.csv")
    assert len(intarsia.read_file("in.csv", column_names=list("wxyz"), data_line=2).read_all()) == 3
    assert intarsia.read_file("in.csv", header_line=2).schema.names == list("Abcd")
    assert list(read(f"{top}\n\n{body}".encode(), "in.csv")) == list("Abcd")
