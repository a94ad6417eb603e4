"""Joins in a session get the plan that DuckDB gives the same Parquet files."""

import json
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import counted
from series import create_numbered, numbered

import intarsia
from intarsia._sql.counted import PushdownSource

JOINS = [
    "SELECT * FROM {} a JOIN {} b USING (id)",
    "SELECT * FROM {} a LEFT JOIN {} b USING (id)",
    "SELECT * FROM {} a WHERE id IN (SELECT id FROM {})",
    "SELECT * FROM {} a ASOF JOIN {} b ON a.x = b.x AND a.id >= b.id",
    "SELECT * FROM {} a ASOF LEFT JOIN {} b ON a.id >= b.id",
]


def some_rows(count, first=0):
    ids = range(first, first + count)
    return numbered(first, x=[n % 7 for n in ids], y=[n / 2 for n in ids])


def halves(count):
    """Of a single file, DuckDB would use the statistics too."""
    return [some_rows(count // 2), some_rows(count // 2, count // 2)]


def outline(node):
    """The joins and, in their order, the size of each scan. The second input is the build side."""
    inputs = [part for child in node["children"] for part in outline(child)]
    details = node["extra_info"]
    if not node["children"]:
        return [int(details["Estimated Cardinality"])]
    if "JOIN" in node["name"]:
        return [(node["name"], details.get("Join Type"), *inputs)]
    return inputs


class Both:
    """A session, and plain DuckDB on the same files."""

    def __init__(self, folder):
        self.folder = folder
        self.session = intarsia.Session()
        self.duckdb = duckdb.connect()

    def table(self, name, count):
        table = create_numbered(self.folder / name)
        for half in halves(count):
            table.append(half)
        self.session.register_tstable(name, table)
        self.show(name, table)
        return table

    def show(self, name, table):
        self.duckdb.read_parquet([file.path for file in table.scan().files()]).create_view(name)

    def files(self, name, count, subfolder=""):
        (folder := self.folder / name / subfolder).mkdir(parents=True)
        for number, half in enumerate(halves(count)):
            pq.write_table(half, folder / f"{number}.parquet")
        self.duckdb.read_parquet(f"{folder}/*.parquet").create_view(name)
        return self.folder / name

    def plan(self, query, params=None):
        """Checks that it is DuckDB's own."""
        explain = f"EXPLAIN (FORMAT JSON) {query}"
        [ours] = json.loads(self.session.sql(explain, params=params)[1][0].as_py())
        [theirs] = json.loads(self.duckdb.execute(explain, params).fetchall()[0][1])
        assert outline(ours) == outline(theirs)
        return outline(ours)

    def check_joins(self):
        for join in JOINS:
            self.plan(join.format("big", "small"))
            self.plan(join.format("small", "big"))


@pytest.fixture
def both(tmp_path):
    """Has a table of 200 rows as `small`."""
    both = Both(tmp_path)
    both.table("small", 200)
    yield both
    both.duckdb.close()


@pytest.mark.parametrize("order", [("big", "small"), ("small", "big")])
def test_hash_table_is_built_on_the_smaller_table(both, order):
    both.table("big", 3000)
    assert both.plan(JOINS[0].format(*order)) == [("HASH_JOIN", "INNER", 3000, 200)]


def test_asof_join_is_no_nested_loop(both):
    both.table("big", 3000)
    assert both.plan(JOINS[3].format("small", "big")) == [("ASOF_JOIN", "INNER", 200, 3000)]


def test_estimate_follows_commits(both):
    big = both.table("big", 3000)
    both.check_joins()
    big.delete_where("id >= 50 AND id < 2950")
    both.show("big", big)
    assert both.plan(JOINS[0].format("small", "big")) == [("HASH_JOIN", "INNER", 200, 100)]


@pytest.mark.parametrize("state", [{"version": 3}, {"tag": "full"}])
def test_pinned_table_has_the_size_that_it_had_then(both, state):
    big = both.table("big", 3000)
    big.tag("full")
    big.delete_where("TRUE")
    both.session.register_tstable("big", big, **state)
    both.check_joins()


def test_table_of_a_catalog(both, catalog, table_of):
    both.show("big", table_of(*halves(3000)))
    both.duckdb.execute("CREATE SCHEMA db; CREATE VIEW db.t AS FROM main.big")
    both.session.register_catalog(catalog)
    for join in JOINS:
        both.plan(join.format("db.t", "small"))
        both.plan(join.format("small", "db.t"))


def test_table_with_deletes_is_planned_without_reading_data(both):
    big = both.table("big", 3000)
    big.delete_by_equality(pa.table({"id": [3, 2000]}), ["id"])
    with counted() as growth:
        both.check_joins()
    assert growth["parquet_files_opened"] == 0


@pytest.mark.parametrize("subfolder", ["", "site=a"])
def test_parquet_files(both, subfolder):
    both.session.register_parquet("big", both.files("big", 3000, subfolder))
    both.check_joins()


def test_arrow_stream(both):
    both.files("big", 3000)
    both.session.register_arrow("big", some_rows(3000).to_reader())
    both.check_joins()


@pytest.mark.parametrize("order", [("big", "small"), ("small", "big")])
@pytest.mark.parametrize("condition", ["big.x = $1", "big.x BETWEEN $1 AND 5 AND big.y < 9"])
def test_filter_makes_the_larger_table_the_build_side(both, order, condition):
    both.table("big", 600)
    query = "FROM {} JOIN {} USING (id) WHERE ".format(*order) + condition
    assert both.plan(query, [3]) == [("HASH_JOIN", "INNER", 200, 120)]


def test_filter_that_is_partly_left_to_duckdb_counts_once(both):
    both.table("big", 3000)
    query = "EXPLAIN (FORMAT JSON) FROM small JOIN big USING (id) WHERE big.x = 3 AND big.y > 1"
    [plan] = json.loads(both.session.sql(query)[1][0].as_py())
    assert outline(plan) == [("HASH_JOIN", "INNER", 3000, 200)]


@pytest.mark.parametrize(
    "query",
    [
        "FROM big JOIN small USING (id) WHERE big.x = $1",
        "FROM small JOIN big USING (id) WHERE big.x = $1",
        "FROM small WHERE id IN (SELECT id FROM big WHERE x = $1)",
    ],
)
def test_query_runs_with_the_estimates_that_explain_shows(both, monkeypatch, query):
    both.table("big", 600)
    told, rows = {}, PushdownSource.rows
    monkeypatch.setattr(PushdownSource, "rows", lambda s: told.update({s: rows(s)}) or told[s])
    assert sorted(both.session.sql(query, params=[3])["id"].to_pylist()) == [*range(3, 200, 7)]
    assert sorted(told.values()) == [120, 200]


@pytest.mark.parametrize("prefix", ["", "EXPLAIN ANALYZE "])
def test_join_reads_each_file_that_it_needs_once(both, prefix):
    both.table("big", 3000)
    with counted() as growth:
        both.session.sql(prefix + "SELECT big.x FROM big JOIN small USING (id) WHERE big.id < 1000")
    assert (growth["parquet_files_opened"], growth["column_chunks_decoded"]) == (3, 4)


def test_table_that_cannot_be_counted_fails_with_its_own_error(both):
    big = both.table("big", 3000)
    for manifest in Path(big.root(), "metadata").glob("*.avro"):
        manifest.write_bytes(b"x")
    both.session.register_tstable("big", big.root())
    with pytest.raises(intarsia.CorruptTableError):
        both.session.sql("FROM big JOIN small USING (id)")
