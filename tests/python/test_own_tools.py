"""Scans in the user's own Polars, DuckDB, pandas and processes."""

import math
import multiprocessing
import operator
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor
from datetime import date, datetime

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import IS_DUCKDB_1, counted, refused, rows
from polars.testing import assert_frame_equal
from series import create_series, hour, numbered, readings

import intarsia


@pytest.fixture
def days(root):
    """Four files, of a day each. The second has a pending patch."""
    table = create_series(root)
    for day in range(4):
        table.append(readings([24 * day, 24 * day + 1]))
    table.update_where("temp = 24 AND device = 'a'", {"note": "patched"}, mode="patch")
    return table


@pytest.mark.parametrize(
    ("predicate", "files"),
    [
        (pl.col("ts") >= hour(72), 1),
        (pl.col("temp").is_between(0, 1) | (pl.col("temp") == 49), 2),
        ((pl.col("temp") < 2) & pl.col("note").str.contains("a"), 1),
        (pl.col("device").is_in(["nobody"]), 0),
        (pl.col("temp") % 48 == 0, 4),
    ],
    ids=["time", "either", "half", "list", "opaque"],
)
def test_polars_reads_only_the_files_that_it_needs(days, predicate, files):
    days.fold()
    expected = days.scan().to_polars().filter(predicate).select("temp")
    with counted() as cost:
        found = days.scan().to_lazy().filter(predicate).select("temp").collect()
    assert_frame_equal(found, expected, check_row_order=False)
    assert cost["parquet_files_opened"] == files


@pytest.mark.parametrize(
    ("condition", "count", "files"),
    [("temp < 2", 4, 1), ("ts < '2000-01-01'", 0, 0), ("note LIKE '%9'", 2, 4)],
)
def test_duckdb_reads_only_the_files_that_it_needs(days, condition, count, files):
    days.fold()
    connection = duckdb.connect()
    days.scan().to_duckdb(connection, 'my "view"')
    with counted() as cost:
        found = connection.sql(f'SELECT temp FROM "my ""view""" WHERE {condition}').fetchall()
    assert (len(found), cost["parquet_files_opened"]) == (count, files)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"filter": "device = 'a'"},
        {"entity": "a", "order": "key", "limit": 3},
        {"columns": ["temp", "note"], "compute": {"before": "lag(temp)"}},
    ],
    ids=["all", "filter", "limit", "compute"],
)
def test_both_see_patches_and_keep_the_scans_own_choices(days, options):
    scan = days.scan(**options)
    whole = scan.to_polars()
    tested = whole.columns[-1] if "compute" in options else "temp"
    expected = whole.filter(pl.col(tested) > 0)
    assert "patched" in expected["note"]
    lazy = scan.to_lazy().filter(pl.col(tested) > 0).collect()
    assert_frame_equal(lazy, expected, check_row_order=False)
    connection = duckdb.connect()
    scan.to_duckdb(connection, "v")
    for _ in range(2):
        notes = connection.sql(f'SELECT note FROM v WHERE "{tested}" > 0').fetchall()
        assert sorted(note for (note,) in notes) == sorted(expected["note"])
    assert connection.sql("SELECT count(*) FROM v").fetchall() == [(len(whole),)]
    assert scan.to_lazy().select(pl.len()).collect().item() == len(whole)
    assert len(scan.to_lazy().head(2).collect()) == 2


@pytest.mark.parametrize("sign", ["<", "<=", "==", "!=", ">=", ">"])
@pytest.mark.parametrize("constant", [0.0, 1.0, math.nan])
def test_a_pushed_filter_means_what_it_does_to_its_engine(table_of, sign, constant):
    if IS_DUCKDB_1 and sign == "<=" and math.isnan(constant):
        pytest.xfail("DuckDB 1.5 hands this filter over as TRUE")
    data = numbered(x=[-0.0, 0.0, 1.0, math.nan, math.inf, None])
    scan = table_of(*(data.slice(row, 1) for row in range(len(data)))).scan()
    names = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">=": "ge", ">": "gt"}
    predicate = getattr(operator, names[sign])(pl.col("x"), constant)
    found = scan.to_lazy().filter(predicate).collect()
    assert sorted(found["id"]) == pl.DataFrame(data).filter(predicate)["id"].to_list()
    connection = duckdb.connect()
    scan.to_duckdb(connection, "ours")
    connection.from_arrow(data).create("theirs")
    query = f"SELECT id FROM {{}} WHERE x {sign} '{constant}'::DOUBLE ORDER BY id"
    ours, theirs = (connection.sql(query.format(name)).fetchall() for name in ["ours", "theirs"])
    assert ours == theirs


@pytest.mark.parametrize("condition", ["x > 1", "x >= 2 OR x < 0", "x IN (0, 5, 7)", "x != 1"])
def test_sql_has_duckdbs_rules_for_floats_whatever_is_registered(table_of, tmp_path, condition):
    data = numbered(x=[1.0, math.nan, -0.0, None])
    pq.write_table(data, tmp_path / "x.parquet", row_group_size=2)
    session = intarsia.Session()
    session.register_tstable("a", table_of(data))
    session.register_arrow("b", data)
    session.register_parquet("c", tmp_path / "x.parquet")
    connection = duckdb.connect()
    connection.from_arrow(data).create("theirs")
    query = f"SELECT id FROM {{}} WHERE {condition} ORDER BY id"
    expected = [id for (id,) in connection.sql(query.format("theirs")).fetchall()]
    for name in "abc":
        assert session.sql(query.format(name))["id"].to_pylist() == expected != []


def test_polars_gets_the_rows_when_it_asks_for_no_column(days):
    lazy = days.scan().to_lazy()
    assert lazy.with_row_index().select("index").collect()["index"].to_list() == list(range(16))
    assert lazy.join(lazy, how="cross").select(pl.len()).collect().item() == 256


def test_a_lazy_frame_is_a_source_even_of_the_table_that_it_reads(days):
    days.set_columns(days.scan().to_lazy().select("device", "ts", twice=pl.col("temp") * 2))
    frame = days.scan().to_polars()
    assert (frame["twice"] == frame["temp"] * 2).all(ignore_nulls=False)
    failing = days.scan().to_lazy().select("device", "ts", twice=pl.col("note").cast(float))
    with refused(days, intarsia.InputError, "conversion"):
        days.set_columns(failing)


def test_pandas_takes_pyarrows_options(table_of):
    scan = table_of(numbered(kind=["a", "a"], n=[2**60 + 1, None])).scan()
    frame = scan.to_pandas(strings_to_categorical=True)
    assert (frame["kind"].dtype, frame["n"][0]) == ("category", 2**60 + 1)
    assert scan.to_pandas(types_mapper=pd.ArrowDtype)["id"].dtype == pd.ArrowDtype(pa.int64())


def test_midnights_are_dates_and_other_times_are_not(table_of):
    table = table_of(numbered(day=[date(2024, 1, 1)]))
    table.append(pd.DataFrame({"id": [1], "day": pd.to_datetime(["1969-12-31"])}))
    assert rows(table) == rows(numbered(day=[date(2024, 1, 1), date(1969, 12, 31)]))
    with refused(table, intarsia.SchemaMismatchError, "'day'"):
        table.append(numbered(2, day=[datetime(2024, 1, 3, 0, 0, 1)]))


@pytest.mark.disk
def test_a_pickle_works_at_its_version_in_a_spawned_process(days, catalog):
    scan = days.scan(["note"], "temp = 24", compute={"before": "lag(temp)"})
    table, version = pickle.dumps(days), days.version()
    days.update_where("temp = 24", {"note": "later"})
    catalog.create_table("db", "t", numbered(x=[1]).schema)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found = pool.submit(operator.methodcaller("to_arrow"), scan).result()
        assert pool.submit(operator.methodcaller("list_tables", "db"), catalog).result() == ["t"]
    assert sorted(found["note"].to_pylist()) == ["b24", "patched"]
    again = pickle.loads(table)
    assert (type(again), again.version()) == (type(days), version)
    again.append(readings([99]))
    assert again.version() == version + 2


@pytest.mark.disk
def test_a_pickle_never_opens_another_table(root):
    stale = pickle.dumps(create_series(root))
    shutil.rmtree(root)
    create_series(root)
    with pytest.raises(intarsia.TableNotFoundError, match="has been replaced"):
        pickle.loads(stale)


@pytest.mark.parametrize(
    "secret",
    [
        {"access_key_id": "a", "secret_access_key": "hush"},
        {"proxy_url": "me@corp:hush@127.0.0.1:9"},
        {"proxy_url": "http://hush@127.0.0.1:9"},
        {"endpoint": "http://127.0.0.1:9/?sig=hush"},
    ],
    ids=["key", "password", "token", "query"],
)
def test_a_pickle_that_would_hold_a_secret_is_refused(secret):
    pytest.importorskip("obstore")
    options = {"endpoint": "http://127.0.0.1:9", "skip_signature": "true"} | secret
    catalog = intarsia.FilesystemCatalog("s3://lake/house", storage_options=options)
    with pytest.raises(
        intarsia.UnsupportedError, match="environment.*credential_provider"
    ) as error:
        pickle.dumps(catalog)
    assert "hush" not in str(error.value)
