"""The main job: adding columns and setting them by key, in one commit."""

import pyarrow as pa
import pytest
from checks import column, counted, refused, rows
from series import create_series, keyed, numbered, readings, stream, updated

import intarsia

KEYS = [("a", 1), ("b", 2)]


def rival_of(table):
    return intarsia.Table.open(table.root())


def test_adds_and_sets_in_one_commit(series, judges, mode):
    source = keyed(KEYS, score=pa.array([1, 2], pa.int32()), temp=[10.0, None])
    report = series.set_columns(source, mode=mode)
    assert (report.columns_added, report.rows_updated) == (("score",), 2)
    assert (report.starting_version, report.committed_version, series.version()) == (2, 3, 3)
    assert series.schema().field("score") == pa.field("score", pa.int32())
    series.fold()
    judges.agree(series, updated(readings(range(4)), source))


def test_a_new_column_is_nullable_and_loses_its_arrow_metadata(series, judges):
    item = pa.field("item", pa.int64(), metadata={"unit": "m"})
    field = pa.field("xs", pa.list_(item), nullable=False, metadata={"from": "pandas"})
    source = keyed(KEYS).append_column(field, pa.array([[1], [2, 3]], field.type))
    series.set_columns(source.replace_schema_metadata({"a": "b"}))
    assert series.schema().field("xs").nullable and not series.schema().field("xs").metadata
    judges.agree(series, updated(readings(range(4)), source))


def test_the_other_columns_are_not_decoded(series):
    with counted() as counters:
        series.set_columns(keyed(KEYS, score=[1, 2]))
    assert counters["column_chunks_decoded"] == 2


def test_an_empty_source_adds_its_columns_and_else_does_nothing(series):
    empty = keyed([], score=pa.array([], pa.int64()))
    assert series.set_columns(empty).columns_added == ("score",)
    assert series.set_columns(empty).no_op


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        (keyed(KEYS), intarsia.SchemaMismatchError, "only key columns"),
        (keyed([("a", 1), ("z", 1)], x=[1, 2]), intarsia.KeyMatchError, "No row has"),
        (keyed([("a", 1), ("a", 1)], x=[1, 2]), intarsia.KeyMatchError, "repeats"),
        (keyed([("a", None)], x=[1]), intarsia.KeyMatchError, "null in its key"),
        (keyed(KEYS, x=[1, 2]).drop_columns("ts"), intarsia.SchemaMismatchError, "lacks"),
        (keyed(KEYS, x=[1, 2], temp=["a", "b"]), intarsia.SchemaMismatchError, "temp"),
        (keyed(KEYS, Temp=[1, 2]), intarsia.SchemaMismatchError, "Temp"),
        (keyed(KEYS, x=[1, 2]).append_column("x", [[3, 4]]), intarsia.SchemaMismatchError, "'x'"),
    ],
)
def test_a_refusal_adds_no_column(series, source, error, words):
    with refused(series, error, words):
        series.set_columns(source)


def test_a_source_that_fails_late_adds_no_column(series):
    with refused(series, intarsia.InputError, "late"):
        series.set_columns(stream(keyed(KEYS, x=[1, 2]), ValueError("late")))


def test_a_table_with_no_schema_is_refused(root):
    table = create_series(root)
    with refused(table, intarsia.SchemaMismatchError, "no schema yet"):
        table.set_columns(keyed(KEYS, x=[1, 2]))


def test_matches_on_other_columns_and_on_any_key_column_that_the_source_has(series, table_of):
    series.set_columns(pa.table({"note": ["a1"], "x": [1]}), on=["note"])
    assert column(series, "note", "x = 1") == ["a1"]
    with refused(series, intarsia.KeyMatchError):
        series.set_columns(pa.table({"note": ["a1"], "device": ["b"], "x": [2]}), on=["note"])
    plain = table_of(numbered(a=[1, 2]))
    plain.set_columns(numbered(1, x=["two"]), on=["id"])
    assert column(plain, "x") == ["two", None]


def test_goes_on_over_commits_that_leave_its_cells_alone(series, judges, mode):
    rival = rival_of(series)
    rival.append(readings([9]))
    rival.update_where("device = 'b' AND temp = 1", {"temp": -1}, mode="patch")
    rival.update_where("TRUE", {"note": "new"})
    rival.optimize()
    before = rival.scan().to_arrow()
    source = keyed(KEYS, x=[1, 2], temp=[10.0, 20.0])
    series.set_columns(source, mode=mode)
    series.fold()
    judges.agree(series, updated(before, source))


@pytest.mark.parametrize("is_during", [False, True], ids=["before the call", "during it"])
def test_a_row_that_came_after_the_version_is_set_unless_it_has_a_value(series, is_during):
    def arriving(at, source):
        def append():
            rival_of(series).append(readings([at]))

        return stream(append, source) if is_during else (append(), source)[1]

    series.set_columns(arriving(8, keyed([("a", 8)], x=[8])))
    assert column(series, "x", "temp = 8") == [8, None]
    with pytest.raises(intarsia.ConflictError, match="changed the column 'temp' of the row"):
        series.set_columns(arriving(9, keyed([("a", 9)], temp=[-9.0])))


def test_a_query_sees_rows_that_the_handle_has_not(series):
    session = intarsia.Session()
    session.register_tstable("t", series)
    rival_of(series).append(readings([9]))
    series.set_columns(session.sql_reader("SELECT device, ts, temp * 2 AS double FROM t"))
    assert column(series, "double")[-1] == 18


def test_a_rival_may_add_the_same_column_but_not_set_the_same_cell(series, judges):
    stale, rival = rival_of(series), rival_of(series)
    rival.add_columns(pa.schema({"other": pa.string()}))
    rival.set_columns(keyed([("a", 3)], x=[3]))
    assert series.set_columns(keyed(KEYS, x=[1, 2])).columns_added == ()
    assert column(series, "x", "x IS NOT NULL") == [1, 2, 3]
    judges.agree(series, series)
    with pytest.raises(intarsia.ConflictError, match="changed the column 'x'"):
        stale.set_columns(keyed([("a", 3)], x=[4]))
    with pytest.raises(intarsia.ConflictError, match="'x' exists with the type long, not string"):
        stale.set_columns(keyed([("a", 0)], x=["zero"]))
    stale.refresh()
    stale.set_columns(keyed([("a", 3)], x=[4]))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t.delete_where("note = 'a1'"), "was deleted"),
        (
            lambda t: t.update_where("note = 'a1'", {"temp": None}, mode="patch"),
            "changed the column",
        ),
        (lambda t: t.update_schema().drop_column("temp").commit(), "dropped"),
        (
            lambda t: (t.optimize(), t.append(readings([9])), t.expire_snapshots(keep_last=1)),
            "kept",
        ),
    ],
)
def test_conflicts_and_the_remedy_works(series, change, words):
    change(rival_of(series))
    with refused(series, intarsia.ConflictError, words):
        series.set_columns(keyed(KEYS, temp=[10.0, 20.0]))
    series.refresh()
    assert series.set_columns(keyed([("b", 2)], temp=[20.0])).rows_updated == 1


def test_new_columns_need_no_history(series):
    rival = rival_of(series)
    rival.update_where("TRUE", {"note": "new"})
    rival.expire_snapshots(keep_last=1)
    assert series.set_columns(keyed(KEYS, x=[1, 2])).rows_updated == 2


def test_expected_version_is_where_it_rebases_from(series):
    series.update_where("note = 'a1'", {"temp": -1})
    with refused(series, intarsia.ConflictError):
        series.set_columns(keyed(KEYS, temp=[10.0, 20.0]), expected_version=2)
    with refused(series, intarsia.ConflictError, "does not exist"):
        series.set_columns(keyed(KEYS, x=[1, 2]), expected_version=9)
    with refused(series, TypeError):
        series.set_columns(keyed(KEYS, x=[1, 2]), expected_version=True)


def test_a_column_that_a_rival_renames_is_followed(series):
    rival_of(series).update_schema().rename_column("temp", "heat").commit()
    series.set_columns(keyed(KEYS, temp=[10.0, 20.0]))
    assert column(series, "heat")[-2:] == [10, 20]


def test_the_strict_update_names_both_ways_out(series):
    rival_of(series).append(readings([9]))
    source = keyed(KEYS, temp=[10.0, 20.0])
    with pytest.raises(intarsia.ConflictError, match=r'on_conflict="rebase", or use set_columns'):
        series.update_rows(source, columns=["temp"], expected_version=2)
    series.set_columns(source)
    assert rows(series) == rows(updated(readings([0, 1, 2, 3, 9]), source))
