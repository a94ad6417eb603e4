"""SQL over tables."""

import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import IS_DUCKDB_1, advises, counted, output_of, rows, start_python
from series import TIMESTAMPTZ, create_numbered, create_series, hour, numbered, readings

import intarsia


@pytest.fixture
def session(series):
    """Has `series` as `t`."""
    session = intarsia.Session()
    session.register_tstable("t", series.root())
    return session


@pytest.fixture
def days(series):
    """Makes `series` five files, one for each day."""
    for day in range(1, 5):
        series.append(readings(range(24 * day, 24 * day + 4)))


def value(session, query, **options):
    [[only]] = session.sql(query, **options).to_pydict().values()
    return only


def count(session, name="t"):
    return value(session, f"SELECT count(*) FROM {name}")


def test_query_gives_the_rows_and_types_of_a_scan(series, session):
    result = session.sql("SELECT * FROM t")
    assert rows(result) == rows(readings(range(4)))
    assert result.schema.types == series.schema().types


def test_times_are_in_utc_at_any_depth(session):
    result = session.sql("SELECT {'at': [ts]} AS s, ts::VARCHAR AS text FROM t ORDER BY ts LIMIT 1")
    assert result.to_pylist() == [{"s": {"at": [hour(0)]}, "text": "2024-01-01 00:00:00+00"}]
    assert result["s"].type.field("at").type.value_type == TIMESTAMPTZ


@pytest.mark.parametrize("table", ["t", "query_table('t')"])
def test_timezone_is_that_of_literals_days_and_results(series, table):
    session = intarsia.Session(timezone="America/New_York")
    session.register_tstable("t", series)
    result = session.sql(
        f"SELECT ts, day(ts) AS day FROM {table} WHERE ts = '2023-12-31 21:00' AND device = 'a'"
    )
    assert result.to_pylist() == [{"ts": hour(2), "day": 31}]
    assert result["ts"].type == pa.timestamp("us", "America/New_York")


@pytest.mark.parametrize("timezone", ["Mars/Base", "PST", "", "UTC'; SELECT '"])
def test_unknown_timezone_is_refused(timezone):
    with pytest.raises(intarsia.InputError, match="not a time zone. Use an IANA name"):
        intarsia.Session(timezone=timezone)


@pytest.mark.parametrize(
    ("condition", "files", "matches"),
    [
        ("TRUE", 5, 40),
        ("ts >= '2024-01-05'", 1, 8),
        ("ts BETWEEN '2024-01-02' AND '2024-01-03 01:00:00'", 2, 12),
        ("note IN ('a24', 'a25') AND ts < '2024-01-03' AND ts >= '2024-01-02'", 1, 2),
        ("device IN ('y', 'z')", 0, 0),
        ("device = 'z'", 0, 0),
        ("temp < 2", 1, 4),
    ],
)
def test_filters_prune_files(session, days, condition, files, matches):
    with counted() as growth:
        assert len(session.sql(f"SELECT temp FROM t WHERE {condition}")) == matches
    assert growth["parquet_files_opened"] == files


def test_only_the_named_columns_are_decoded(session, days):
    with counted() as growth:
        assert value(session, "SELECT max(temp) FROM t") == 99
    assert growth["column_chunks_decoded"] == 5


@pytest.mark.parametrize(
    "condition",
    [
        "x != 1",
        "x > 1",
        "x >= 1",
        "x < 1",
        "x = 0",
        "x = 'nan'::DOUBLE",
        "x IS NULL",
        "x IN (1, 2)",
        "x NOT IN (1, 2)",
        "s IN ('a', NULL)",
        "s IN ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h')",
        "s LIKE 'a%'",
        "s > 'a' OR s IS NULL",
        "s IS DISTINCT FROM 'a'",
        "NOT (id < 2 OR id > 4)",
        "id IN (SELECT id + 1 FROM d WHERE s = 'a')",
        "p.v = 2",
        "p.v IS NULL",
        "m > 1.5",
        "b",
        '"a.b" = 3',
    ],
)
def test_pushed_filter_gives_what_duckdb_gives_by_itself(root, condition):
    data = numbered(
        x=[1.0, 2.0, None, float("nan"), -0.0, 0.5],
        s=["a", "ab", None, "b", "", "é"],
        p=[{"v": 1}, {"v": 2}, None, {"v": None}, {"v": 2}, {"v": 3}],
        m=pa.array([1, 2, None, 3, 1, 2]).cast(pa.decimal128(21, 2)),
        b=[True, False, None, True, False, True],
        **{"a.b": range(6)},
    )
    table = create_numbered(root)
    table.append(data[:3])
    table.append(data[3:])
    session = intarsia.Session()
    session.register_tstable("d", table)
    # As a value, the condition is computed by DuckDB.
    judged = session.sql(f"SELECT id, ({condition}) AS keep FROM d").to_pylist()
    pushed = session.sql(f"SELECT id FROM d WHERE {condition}")["id"].to_pylist()
    assert sorted(pushed) == sorted(row["id"] for row in judged if row["keep"])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(c7), count(*) FROM t WHERE C150 > 151",
        "SELECT count(*) FROM t",
        "SELECT c3.add(1), x.c4, 1 AS c5, c5 + 1 FROM t x",
        "SELECT a.c1, b.c2 FROM t a JOIN t b USING (c9)",
        "SELECT c1 FROM t WHERE EXISTS (SELECT 1 FROM range(9) WHERE range = c4)",
        "SELECT (SELECT c8 + 1), sum(c2) OVER (ORDER BY c6) FROM t",
        "WITH q AS (SELECT c1, c2 FROM t) SELECT c2 FROM q UNION SELECT c199 FROM t",
        "SELECT * EXCLUDE (c1) FROM t",
        "SELECT max(COLUMNS('c1.5')) FROM t",
        "SELECT #5 FROM t",
        "SELECT b FROM t x(a, b)",
        "SELECT T FROM t",
        "SELECT x.to_json() FROM t x",
        "SELECT count(*) FROM t NATURAL JOIN (SELECT c0, c1 + 1 AS c2 FROM t)",
        "SELECT count(*) FROM t a NATURAL JOIN t b",
        "SELECT count(*) FROM t PIVOT (sum(c2) FOR c0 IN (0, 1))",
        "SELECT count(*) FROM (DESCRIBE t)",
    ],
)
def test_hiding_the_other_columns_of_a_wide_table_changes_no_answer(table_of, query):
    if IS_DUCKDB_1 and "x.to_json()" in query:
        pytest.skip("DuckDB 1.5 has no methods on a row")
    data = pa.table({f"c{n}": [n % 2 and n, n + 1, n + 2] if n else [0, 0, 1] for n in range(200)})
    ours, plain = intarsia.Session(), intarsia.Session()
    ours.register_tstable("t", table_of(data))
    plain.register_arrow("t", data)
    assert rows(ours.sql(query)) == rows(plain.sql(query))


def test_parameters_bind_by_position_or_by_name(session):
    assert (
        value(session, "SELECT note FROM t WHERE device = $1 AND ts = $2", params=["b", hour(2)])
        == "b2"
    )
    assert (
        value(session, "SELECT count(*) FROM t WHERE note = $n", params={"n": "' OR TRUE --"}) == 0
    )
    with pytest.raises(intarsia.QueryError):
        session.sql("SELECT $1, $2", params=[1])
    with pytest.raises(TypeError, match="params"):
        session.sql("SELECT $1", params="a")


def test_each_query_sees_the_newest_commit_and_moves_no_handle(series, session):
    session.register_tstable("by_handle", series)
    intarsia.Table.open(series.root()).append(readings([4]))
    assert (count(session), count(session, "by_handle"), series.version()) == (10, 10, 2)


@pytest.mark.disk
def test_registration_follows_a_table_that_is_made_again(root, session):
    shutil.rmtree(root)
    create_series(root).append(readings([0]))
    assert count(session) == 2


def test_open_reader_keeps_its_snapshot(series, session):
    query = "SELECT temp FROM t UNION ALL SELECT 0 FROM range(1000000) UNION ALL SELECT temp FROM t"
    reader = session.sql_reader(query)
    series.delete_where("TRUE")
    session.deregister("t")
    assert len(reader.read_all()) == 1_000_016


def test_version_pins_the_rows_and_the_schema(series, session):
    session.register_tstable("then", series, version=2)
    series.append(readings([4]))
    series.add_columns(pa.schema([("extra", pa.int64())]))
    assert rows(session.sql('SELECT * FROM "then"')) == rows(readings(range(4)))
    with pytest.raises(intarsia.IntarsiaError, match="99"):
        session.register_tstable("later", series, version=99)


@pytest.mark.parametrize("query", ["SELECT extra FROM t", "FROM T LIMIT 0", "EXPLAIN FROM t"])
def test_schema_change_fails_queries_until_the_table_is_registered_again(series, session, query):
    series.add_columns(pa.schema([("extra", pa.int64())]))
    with pytest.raises(intarsia.SchemaChangedError, match="Register it again") as caught:
        session.sql(query)
    assert caught.value.table_root == series.root()
    assert value(session, "SELECT 1 AS t") == 1
    session.register_tstable("t", series)
    assert value(session, "SELECT count(extra) FROM t") == 0


def test_error_names_the_registration_that_outlives_schema_changes(series, session):
    series.add_columns(pa.schema([("extra", pa.int64())]))
    with advises("register_tstable(follow_schema=True)"):
        session.sql("FROM t")
    session.register_tstable("t", series, follow_schema=True)
    series.update_schema().rename_column("temp", "heat").drop_column("note").commit()
    assert session.sql("FROM t").column_names == ["device", "ts", "heat", "extra"]
    assert value(session, "SELECT sum(heat) FROM t") == 12


def test_following_the_schema_begins_before_there_is_one(root):
    table = create_series(root)
    session = intarsia.Session()
    session.register_tstable("t", table, follow_schema=True)
    table.append(readings([0]))
    assert rows(session.sql("FROM t")) == rows(readings([0]))


def test_tag_pins_the_rows_and_the_schema(series, session):
    other = intarsia.Table.open(series.root())
    other.tag("audit")  # `series` has not seen it.
    other.append(readings([4]))
    other.add_columns(pa.schema([("extra", pa.int64())]))
    session.register_tstable("audited", series, tag="audit")
    other.drop_tag("audit")
    other.tag("audit")
    assert rows(session.sql("FROM audited")) == rows(readings(range(4)))
    assert series.version() == 2
    with pytest.raises(intarsia.InputError, match="no tag 'absent'"):
        session.register_tstable("audited", series, tag="absent")


@pytest.mark.parametrize(
    "options",
    [
        {"version": 2, "tag": "audit"},
        {"version": 2, "follow_schema": True},
        {"tag": "audit", "follow_schema": True},
    ],
)
def test_contradicting_options_leave_the_registration_alone(series, session, options):
    series.tag("audit")
    series.append(readings([4]))
    with pytest.raises(intarsia.InputError, match="only one of version, tag and follow_schema"):
        session.register_tstable("t", series, **options)
    assert count(session) == 10


def test_table_without_a_schema_says_so(root):
    session = intarsia.Session()
    session.register_tstable("t", create_series(root))
    with pytest.raises(intarsia.QueryError, match="no columns yet"):
        session.sql("FROM t")


def test_names_ignore_case_and_may_hold_anything(series, session):
    session.register_arrow("T", pa.table({"x": [1]}))
    session.register_tstable('my "odd" name.v2', series)
    assert session.tables() == ["T", 'my "odd" name.v2']
    assert (count(session, "t"), count(session, '"MY ""odd"" name.v2"')) == (1, 8)
    session.deregister("t")
    with pytest.raises(intarsia.QueryError, match="does not exist"):
        count(session)
    with pytest.raises(intarsia.QueryError, match="No table"):
        session.deregister("t")


def test_arrow_data_and_parquet_files_join_with_tables(session, tmp_path):
    pq.write_table(pa.table({"device": ["a"], "site": ["roof"]}), tmp_path / "sites.parquet")
    session.register_parquet("sites", tmp_path / "sites.parquet")
    session.register_arrow("heights", pl.DataFrame({"site": ["roof"], "m": [30]}))
    session.register_arrow("once", pa.table({"factor": [2]}).to_reader())
    query = (
        "SELECT sum(m * factor) FROM t JOIN sites USING (device) JOIN heights USING (site), once"
    )
    assert value(session, query) == value(session, query) == 240
    with pytest.raises(intarsia.InputError, match="absent.parquet"):
        session.register_parquet("absent", tmp_path / "absent.parquet")


def test_catalog_tables_are_named_by_namespace(catalog):
    for namespace, length in [("air", 1), ("sea", 2)]:
        data = numbered(x=[0] * length)
        catalog.create_table(namespace, "t", data.schema).append(data)
    session = intarsia.Session()
    session.register_catalog(catalog)
    assert session.sql("SELECT air.t.id FROM air.t JOIN sea.t USING (id)").to_pydict() == {
        "id": [0]
    }
    catalog.create_table("air", "later", data.schema).append(data)
    assert (count(session, "air.later"), count(session, "SEA.T")) == (2, 2)
    session.deregister("sea.t")
    assert session.tables() == ["air.later", "air.t"]
    with pytest.raises(intarsia.QueryError):
        count(session, "sea.t")


def test_catalog_table_keeps_its_schema_too(catalog, table_of):
    table = table_of(numbered(x=[1]))
    session = intarsia.Session()
    session.register_catalog(catalog)
    assert count(session, "db.t") == 1
    table.update_schema().rename_column("x", "y").commit()
    with pytest.raises(intarsia.SchemaChangedError):
        count(session, "db.t")
    session.register_catalog(catalog)
    assert value(session, "SELECT y FROM db.t") == 1


def test_broken_table_in_a_catalog_fails_only_its_own_queries(catalog, table_of):
    table_of(numbered(x=[1]))
    broken = catalog.create_table("db", "broken", numbered(x=[1]).schema)
    Path(broken.metadata_location()).write_text("{")
    session = intarsia.Session()
    session.register_catalog(catalog)
    assert count(session, "db.t") == 1
    assert "t" in session.sql("SHOW ALL TABLES")["name"].to_pylist()
    with pytest.raises(intarsia.CorruptTableError):
        count(session, "db.broken")


@pytest.mark.parametrize(
    "query",
    [
        "DESCRIBE t",
        "SUMMARIZE t",
        "SHOW TABLES",
        "EXPLAIN SELECT * FROM t",
        "PIVOT t ON device USING sum(temp) GROUP BY ts",
        "FROM query_table('t')",
        "FROM histogram(t, temp)",
        "FROM information_schema.columns WHERE table_name = 't'",
        "WITH u AS (FROM main.t) FROM u;",
    ],
)
def test_every_kind_of_reading_statement_finds_the_table(session, query):
    assert len(session.sql(query)) > 0


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "CREATE TEMP TABLE u AS FROM t",
        "COMMIT; CREATE TABLE u (x INT)",
        "EXPLAIN ANALYZE CREATE TABLE u (x INT)",
        "COPY t TO '{folder}/out.csv'",
        "EXPLAIN ANALYZE COPY t TO '{folder}/out.csv'",
        "FROM read_text('{folder}/table/metadata/version-hint.text')",
        "SET enable_external_access = true",
        "FROM python_variable",
        "",
        "SELEC 1",
    ],
)
def test_anything_but_reading_registered_tables_is_a_query_error(session, tmp_path, query):
    python_variable = pa.table({"x": [1]})  # noqa: F841
    with pytest.raises(intarsia.QueryError):
        session.sql(query.format(folder=tmp_path))
    assert count(session) == 8 and not (tmp_path / "out.csv").exists()


def test_duckdb_draws_no_progress_bar_in_an_interactive_interpreter():
    script = """
        import intarsia
        query = "SELECT value FROM duckdb_settings() WHERE name = 'enable_progress_bar'"
        print(intarsia.Session().sql(query)[0][0])
    """
    assert output_of(start_python(script)) == "false"


def test_listing_gives_every_column_while_other_threads_read_a_few(tmp_path):
    catalog = intarsia.FilesystemCatalog(tmp_path)
    catalog.create_table("db", "t", pa.schema([(f"c{i}", pa.int64()) for i in range(120)]))
    session = intarsia.Session()
    session.register_catalog(catalog)
    queries = ["SELECT c1 FROM db.t", "FROM duckdb_columns() WHERE schema_name = 'db'"]
    with ThreadPoolExecutor(4) as threads:
        assert list(map(len, threads.map(session.sql, queries * 20))) == [0, 120] * 20


def test_error_late_in_a_stream_is_a_query_error(request):
    if IS_DUCKDB_1:  # If another of its threads fails, it sometimes says only "Interrupted!".
        intarsia.configure(threads=1)
        request.addfinalizer(lambda: intarsia.configure(threads=None))
    reader = intarsia.Session().sql_reader(
        "SELECT if(i < 3000000, i, error('too far')) FROM range(4e6::INT) r(i)"
    )
    with pytest.raises(intarsia.QueryError, match="too far"):
        reader.read_all()


def test_engine_errors_keep_their_class_through_duckdb(series, session):
    [file] = series.scan().files()
    Path(file.path).write_bytes(b"x" * file.size_bytes)
    with pytest.raises(intarsia.CorruptTableError) as caught:
        session.sql("SELECT sum(temp) FROM t")
    assert (caught.value.path, caught.value.table_root) == (file.path, series.root())
    shutil.rmtree(series.root())
    with pytest.raises(intarsia.TableNotFoundError):
        count(session)


def test_query_on_a_table_is_a_source_for_its_own_update(root):
    table = create_numbered(root)
    for part in range(4):
        table.append(numbered(part * 100_000, x=range(100_000)))
    session = intarsia.Session()
    session.register_tstable("t", table)
    values = session.sql_reader("SELECT id, id - x AS x FROM t")
    assert table.update_rows(values, columns=["x"], expected_version=5).rows_updated == 400_000
    assert value(session, "SELECT count(*) FROM t WHERE x = id // 100000 * 100000") == 400_000


def test_uuid_keys_survive_the_trip_through_sql(table_of):
    ids = pa.array([uuid.uuid4().bytes for _ in range(3)], pa.uuid())
    table = table_of(pa.table({"id": ids, "x": [1, 2, 3]}))
    session = intarsia.Session()
    session.register_tstable("t", table)
    values = session.sql_reader("SELECT id, -x AS x FROM t")
    table.update_rows(values, columns=["x"], expected_version=2, on=["id"])
    assert rows(table) == rows(pa.table({"id": ids, "x": [-1, -2, -3]}))


def test_threads_share_a_session(catalog, table_of, session):
    table_of(numbered(x=range(100)))
    session.register_catalog(catalog)
    query = "SELECT count(*) FROM db.t, t AS u WHERE x < $1"
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda n: value(session, query, params=[n]), range(24)))
    assert counts == [8 * n for n in range(24)]


def test_reader_outlives_its_session(series):
    session = intarsia.Session()
    session.register_tstable("t", series)
    reader = session.sql_reader("FROM t, range(100000)")
    del session
    assert len(reader.read_all()) == 800_000
