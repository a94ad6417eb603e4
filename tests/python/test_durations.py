"""Durations are stored as longs, and come back as durations."""

from datetime import timedelta

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from checks import IS_DUCKDB_1, column, counted, refused, rows
from commands import run
from judges import read_with_pyiceberg
from series import create_numbered, create_series, hour, keyed, numbered, update

import intarsia

UNITS = ["s", "ms", "us", "ns"]


def seconds(*counts, unit="ms"):
    return pa.array(
        [None if n is None else timedelta(seconds=n) for n in counts], pa.duration(unit)
    )


@pytest.fixture
def waits(root):
    """Three files, of 1, 60 and 3600 seconds."""
    table = create_numbered(root)
    for row, count in enumerate([1, 60, 3600]):
        table.append(numbered(row, wait=seconds(count)))
    return table


@pytest.mark.parametrize("unit", UNITS)
def test_they_come_back_in_their_unit_and_other_engines_read_the_counts(root, unit):
    counts = [-(2**63) + 1, 2**63 - 1, None]
    waits = pa.array(counts, pa.duration(unit))
    source = numbered(wait=waits, nested=pa.StructArray.from_arrays([waits], ["wait"]))
    create_numbered(root).append(source)
    table = intarsia.Table.open(root)
    assert table.scan().to_arrow().select(["wait", "nested"]) == source.select(["wait", "nested"])
    assert read_with_pyiceberg(table)["wait"] == pa.chunked_array([counts], pa.int64())


def test_a_frame_of_pandas_comes_back_as_it_went(root):
    frame = pd.DataFrame({"id": [0, 1], "wait": pd.to_timedelta(["1ns", None])})
    table = create_numbered(root)
    table.append(frame)
    pd.testing.assert_frame_equal(table.scan().to_pandas(), frame)
    table.update_where("id = 1", {"wait": pd.Timedelta(1001, "ns")})
    assert sorted(table.scan().to_arrow()["wait"].cast(pa.int64()).to_pylist()) == [1, 1001]


def test_another_unit_converts_only_if_that_is_exact(waits, mode):
    update(waits, numbered(wait=seconds(5, 0.25, unit="ns")), mode=mode)
    waits.append(numbered(3, wait=[1500]))
    assert column(waits, "wait") == seconds(0.25, 1.5, 5, 3600).to_pylist()
    for unfit in [seconds(0.0001, unit="us"), pa.array([2**62], pa.duration("s")), [1.0]]:
        with refused(waits, intarsia.SchemaMismatchError, "wait"):
            waits.append(numbered(4, wait=unfit))


def test_a_plain_long_refuses_a_duration(table_of):
    table = table_of(numbered(wait=[1]))
    with refused(table, intarsia.SchemaMismatchError, "duration"):
        table.append(numbered(1, wait=seconds(1)))


def test_duckdbs_intervals_are_durations_unless_they_count_months(waits):
    waits.set_columns(duckdb.sql("SELECT 0 AS id, INTERVAL '1 day 2 seconds' AS gap"))
    assert column(waits, "gap") == [timedelta(days=1, seconds=2), None, None]
    with refused(waits, intarsia.SchemaMismatchError, "months"):
        waits.set_columns(duckdb.sql("SELECT 0 AS id, INTERVAL 1 MONTH AS gap"))


@pytest.mark.parametrize(
    ("filter", "ids"),
    [
        ("wait > '1m'", [2]),
        ("wait = 60000", [1]),
        ("wait BETWEEN '-1500us' AND '1s'", [0]),
        ("wait <= 'PT1.0005S'", [0]),
        ("wait < '1000001us'", [0]),
        (pc.field("wait") > timedelta(minutes=1), [2]),
        (pc.field("wait").isin(seconds(60, unit="s")), [1]),
    ],
    ids=str,
)
def test_a_filter_takes_any_unit_and_prunes(waits, filter, ids):
    with counted() as cost:
        assert column(waits, "id", filter) == ids
    assert cost["parquet_files_opened"] == 1


def test_a_filter_finer_than_the_unit_is_exact(waits):
    assert column(waits, "id", pc.field("wait") < timedelta(seconds=1, microseconds=1)) == [0]
    with pytest.raises(intarsia.QueryError, match="duration"):
        waits.scan(filter="wait > '1mo'")


def test_sql_and_polars_see_durations(waits):
    session = intarsia.Session()
    session.register_tstable("t", waits)
    found = session.sql("SELECT id FROM t WHERE wait > INTERVAL 59 SECOND ORDER BY id")
    assert found["id"].to_pylist() == [1, 2]
    lazy = waits.scan().to_lazy().filter(pl.col("wait") > timedelta(minutes=1))
    assert lazy.collect()["wait"].to_list() == [timedelta(hours=1)]


CHANGED_BY_DUCKDB = {
    "fine": pa.array([1001], pa.duration("ns")),
    "long": pa.array([300 * 365 * 86_400], pa.duration("s")),
    "in a list": pa.array([[1001]], pa.list_(pa.duration("ns"))),
    "in a struct": pa.array([{"a": 2**62}], pa.struct({"a": pa.duration("us")})),
    "in a map": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.duration("ns"))),
}


@pytest.mark.parametrize("kind", CHANGED_BY_DUCKDB)
def test_sql_refuses_a_duration_that_it_would_change(table_of, tmp_path, kind):
    source = numbered(wait=CHANGED_BY_DUCKDB[kind])
    table = table_of(source)
    pq.write_table(source, tmp_path / "in.parquet")
    session = intarsia.Session()
    session.register_tstable("stored", table)
    session.register_arrow("given", source)
    if kind != "in a map":  # From Parquet, pyarrow 21 reads those as counts.
        session.register_parquet("filed", tmp_path / "in.parquet")
    for name in session.tables():
        with pytest.raises(intarsia.QueryError, match=r"^The column 'wait' has a duration"):
            session.sql(f"SELECT wait FROM {name}")
        assert session.sql(f"SELECT id FROM {name} a JOIN stored b USING (id)").num_rows == 1
    connection = duckdb.connect()
    table.scan().to_duckdb(connection, "t")
    with pytest.raises(duckdb.Error, match="has a duration"):
        connection.sql("SELECT wait FROM t").fetchall()


@pytest.mark.parametrize(
    "test", ["x > 1", "x < 9", "x != 1", "x = 'NaN'", "NOT x >= 2", "x IN (0, 2)"]
)
def test_durations_change_no_filter_on_another_column(table_of, test):
    source = numbered(x=[-0.0, 1.0, 2.0, float("nan"), None], wait=seconds(1, 2, 3, 4, 5))
    judge = duckdb.connect()
    judge.from_arrow(source).create("t")
    session = intarsia.Session()
    session.register_tstable("stored", table_of(source))
    session.register_arrow("given", source)
    expected = [id for (id,) in judge.sql(f"SELECT id FROM t WHERE {test} ORDER BY 1").fetchall()]
    for name in session.tables():
        found = session.sql(f"SELECT id, wait FROM {name} WHERE {test} ORDER BY 1")
        assert found["id"].to_pylist() == expected


@pytest.mark.skipif(IS_DUCKDB_1, reason="DuckDB 1.5 cannot be told how many rows there are")
def test_joins_know_the_size_of_rows_with_durations(table_of):
    source = numbered(wait=seconds(*range(777)))
    table = table_of(source)
    session = intarsia.Session()
    session.register_tstable("stored", table)
    session.register_arrow("given", source)
    session.register_arrow("scanned", table.scan())
    for name in session.tables():
        plan = session.sql(f"EXPLAIN SELECT * FROM {name} a ASOF JOIN {name} b ON a.id >= b.id")
        assert "ASOF" in str(plan.to_pylist()).upper() and "777" in str(plan.to_pylist())


def test_a_function_may_return_an_index_of_pandas(table_of):
    table = table_of(numbered(x=[1, 2]))
    table.add_columns(pa.schema({"wait": pa.duration("s")}))
    waits = pd.to_timedelta([1, 2], unit="s").as_unit("us")
    table.backfill(lambda batch: waits, reads=["x"], columns=["wait"])
    assert column(table, "wait") == seconds(1, 2).to_pylist()


def test_sql_takes_a_type_that_cannot_be_hashed():
    class Tagged(pa.ExtensionType):
        def __arrow_ext_serialize__(self):
            return b""

        @classmethod
        def __arrow_ext_deserialize__(cls, storage, serialized):
            return cls(storage, "tagged")

    values = pa.ExtensionArray.from_storage(Tagged(pa.int64(), "tagged"), pa.array([7]))
    session = intarsia.Session()
    session.register_arrow("t", pa.table({"x": values}))
    assert session.sql("SELECT x FROM t")["x"].to_pylist() == [7]


def test_a_fine_duration_reaches_sql_as_a_count(table_of):
    table = table_of(numbered(wait=CHANGED_BY_DUCKDB["fine"]))
    table.retype_column("wait", pa.int64())
    session = intarsia.Session()
    session.register_tstable("t", table)
    assert session.sql("SELECT wait FROM t")["wait"].to_pylist() == [1001]


def test_polars_is_not_given_a_duration_that_would_wrap_around(table_of):
    scan = table_of(numbered(wait=pa.array([2**62], pa.duration("s")))).scan()
    with pytest.raises(intarsia.UnsupportedError, match="too long for Polars"):
        scan.to_polars()
    with pytest.raises(Exception, match="too long for Polars"):
        scan.to_lazy().collect()
    assert scan.to_lazy().select("id").collect().height == 1


def test_nanoseconds_of_pandas_are_kept_inside_lists(table_of):
    table = table_of(numbered(x=[1]), format_version=3)
    kinds = {"wait": pa.duration("ns"), "times": pa.list_(pa.timestamp("ns"))}
    table.add_columns(pa.schema(kinds | {"coarse": pa.duration("us")}))
    wait, time = pd.Timedelta(1001, "ns"), pd.Timestamp(1001)
    table.backfill(lambda batch: [wait], reads=["x"], columns=["wait"])
    table.update_where("true", {"times": [time]})
    assert table.scan(["wait", "times"]).to_arrow().to_pylist() == [{"wait": wait, "times": [time]}]
    with refused(table, intarsia.SchemaMismatchError, "coarse"):
        table.backfill(lambda batch: [wait], reads=["x"], columns=["coarse"])


def test_a_duration_can_be_part_of_the_key(root):
    table = create_series(root, entity_columns=["device", "lead"])
    keys = keyed([("a", 0), ("a", 0)], lead=seconds(60, 120))
    table.append(keys.append_column("temp", [[1.0, 2.0]]))
    table = intarsia.TimeSeriesTable.open(root)
    again = keyed([("a", 0)], lead=seconds(120, unit="s"))
    table.set_columns(again.append_column("temp", [[5.0]]))
    latest = table.latest(entity={"lead": timedelta(minutes=2)})
    assert latest.select(["lead", "temp"]).to_pylist() == [
        {"lead": timedelta(minutes=2), "temp": 5}
    ]


def test_elapsed_time_can_be_the_index(root):
    table = create_numbered(root)
    source = pa.table({"id": seconds(0, 1, 2), "x": [1, 2, 3]})
    table.append(source)
    table = intarsia.TimeSeriesTable.open(root)
    assert rows(table.scan(start=timedelta(seconds=1))) == rows(source.slice(1))
    labels = pa.table({"id": seconds(1.5, 9, None, unit="us")})
    assert table.join_asof(labels, tolerance=1000).to_arrow()["x"].to_pylist() == [2, None, None]
    with pytest.raises(intarsia.SchemaMismatchError, match="id"):
        table.join_asof(pa.table({"id": seconds(0.0001, unit="us")})).to_arrow()


def test_the_writer_takes_timedeltas(waits):
    with waits.writer() as writer:
        writer.write({"id": 3, "wait": timedelta(milliseconds=5)})
    assert column(waits, "wait", "id = 3") == [timedelta(milliseconds=5)]


def test_a_sum_is_a_duration(root):
    table = create_series(root)
    table.append(keyed([("a", 0), ("a", 1)], wait=seconds(1, 2)))
    result = table.resample("1d", {"sum": "sum(wait)", "top": "max(wait)"}).to_arrow()
    assert result.select(["ts", "sum", "top"]).to_pylist() == [
        {"ts": hour(0), "sum": timedelta(seconds=3), "top": timedelta(seconds=2)}
    ]


def test_expressions_see_counts_of_one_unit(waits):
    waits.add_columns(pa.schema({"before": pa.duration("ms"), "fine": pa.duration("us")}))
    waits.derive({"seconds": "wait / 1000", "before": "lag(wait)"}, replace=True)
    waits.append(numbered(3, wait=seconds(2)))
    assert column(waits, "seconds") == [1, 2, 60, 3600]
    assert column(waits, "before") == seconds(1, 60, 3600, None).to_pylist()
    with refused(waits, intarsia.IntarsiaError, "do not mix"):
        waits.derive({"late": "wait > fine"})
    with refused(waits, intarsia.SchemaMismatchError, "do not mix"):
        waits.derive({"fine": "lag(wait)"}, replace=True)


def test_a_difference_of_timestamps_mixes_only_with_durations_of_its_unit(waits):
    waits.add_columns(pa.schema({"coarse": pa.duration("ms"), "fine": pa.duration("us")}))
    waits.add_columns(pa.schema({"ts": pa.timestamp("us", "UTC")}))
    waits.update_where("id >= 0", {"ts": hour(2)})
    since = f"ts - '{hour(0)}'"
    with refused(waits, intarsia.QueryError, "difference of timestamps .* do not mix"):
        waits.derive({"late": f"{since} > wait"})
    with refused(
        waits, intarsia.SchemaMismatchError, "'coarse' is in ms and the difference .* in us"
    ):
        waits.derive({"coarse": since}, replace=True)
    waits.derive({"fine": since}, replace=True)
    assert set(column(waits, "fine")) == {timedelta(hours=2)}


def test_a_unit_is_followed_through_other_definitions_until_it_is_converted(waits):
    waits.add_columns(pa.schema({"ts": pa.timestamp("us", "UTC")}))
    waits.update_where("id >= 0", {"ts": hour(0) + timedelta(seconds=30)})
    chain = {"since": f"ts - '{hour(0)}'", "same": "abs(since)"}
    mixed = chain | {"late": "same > wait"}
    clash = "'(same|wait)' is in .* do not mix"
    with refused(waits, intarsia.QueryError, clash):
        waits.derive(mixed)
    with refused(waits, intarsia.QueryError, clash):
        waits.scan(compute=mixed)
    waits.derive(chain)
    with refused(waits, intarsia.SchemaMismatchError, clash):
        waits.derive({"late": "same > wait"})

    waits.derive({"wait_us": "wait * 1000", "late": "same > wait_us"})
    found = waits.scan(["wait", "late"], "wait IS NOT NULL").to_arrow().to_pylist()
    assert {row["wait"].total_seconds(): row["late"] for row in found} == {
        1: True,
        60: False,
        3600: False,
    }


def test_the_unit_follows_the_column_through_changes_of_schema(waits):
    before = waits.version()
    waits.update_schema().rename_column("wait", "delay").commit()
    waits.retype_column("delay", pa.duration("s"))
    assert waits.schema().field("delay").type == pa.duration("s")
    assert column(waits, "delay") == seconds(1, 60, 3600).to_pylist()
    assert waits.scan(version=before).schema().field("wait").type == pa.duration("ms")
    assert waits.changes(before).read_all().num_rows == 0
    waits.retype_column("delay", pa.int64())
    assert column(waits, "delay") == [1, 60, 3600]
    waits.retype_column("delay", pa.duration("us"))
    assert column(waits, "delay")[0] == timedelta(microseconds=1)


def test_a_column_of_durations_can_partition(root):
    table = create_numbered(root, partition_by=["wait"])
    table.append(numbered(wait=seconds(1, 2)))
    assert len(table.scan(filter="wait = '2s'").files()) == 1
    assert sorted(read_with_pyiceberg(table)["wait"].to_pylist()) == [1000, 2000]


@pytest.mark.disk
def test_the_command_reads_what_it_prints(root, tmp_path):
    source = numbered(wait=pa.array([1, -1_500_000_000, 2**63 - 1, None], pa.duration("ns")))
    pq.write_table(source, tmp_path / "in.parquet")
    run(f"import {root} {tmp_path}/in.parquet --index id")
    printed = run(f"scan {root} --format csv")
    assert "PT0.000000001S" in printed and "PT-1.5S" in printed
    (tmp_path / "again.csv").write_text(printed)
    intarsia.Table.open(root).delete_where("true")
    run(f"import {root} {tmp_path}/again.csv")
    counts = intarsia.Table.open(root).scan().to_arrow()["wait"].cast(pa.int64()).to_pylist()
    assert counts == source["wait"].cast(pa.int64()).to_pylist()
