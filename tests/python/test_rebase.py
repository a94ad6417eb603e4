"""`match="all"`, `on_conflict="rebase"` and `update_where`."""

import pyarrow as pa
import pytest
from checks import column, refused, rows, unchanged
from series import keyed, numbered, patch, readings, stream, update, updated

import intarsia

HOT = keyed([("a", 1), ("b", 2)], temp=[100.0, 200.0])

HARMLESS = {
    "an append": lambda t: t.append(readings([9])),
    "a new column": lambda t: t.add_columns(pa.schema({"new": pa.int64()})),
    "another column": lambda t: update(t, keyed([("a", 1)], note=["x"])),
    "another row": lambda t: patch(t, keyed([("a", 0)], temp=[-1.0])),
    "the same value": lambda t: update(t, keyed([("a", 1)], temp=[1.0])),
    "a fold": lambda t: (patch(t, keyed([("a", 1)], note=["x"])), t.fold()),
    "a compaction": lambda t: (t.append(readings([9])), t.optimize()),
    "a delete of others": lambda t: t.delete_where("temp = 0", "merge-on-read"),
}
CLASHES = {
    "changed the column 'temp'": lambda t: update(t, keyed([("a", 1)], temp=[-1.0])),
    "changed the column 'temp' of the row device='b'": lambda t: patch(
        t, keyed([("b", 2)], temp=[None])
    ),
    "was deleted": lambda t: t.delete_where("temp = 1", "merge-on-read"),
    "was dropped": lambda t: t.update_schema().drop_column("temp").commit(),
}


@pytest.mark.parametrize("when", ["before", "during"])
@pytest.mark.parametrize("rival", HARMLESS)
def test_a_rebase_goes_on(series, mode, rival, when):
    other = intarsia.Table.open(series.root())
    if when == "before":
        HARMLESS[rival](other)
    source = HOT if when == "before" else stream(HOT, lambda: HARMLESS[rival](other))
    report = series.update_rows(
        source, columns=["temp"], expected_version=2, mode=mode, on_conflict="rebase"
    )
    assert (report.rows_updated, report.committed_version) == (2, other.version() + 1)
    assert rows(series) == rows(updated(other.scan().to_arrow(), HOT))


@pytest.mark.parametrize("cause", CLASHES)
def test_a_clash_cannot_be_rebased(series, mode, cause):
    CLASHES[cause](intarsia.Table.open(series.root()))
    with refused(series, intarsia.ConflictError, cause) as caught:
        update(series, HOT, mode=mode, on_conflict="rebase")
    assert (caught.value.expected, caught.value.found) == (2, 3)


def test_a_rebase_needs_its_version(series):
    with refused(series, intarsia.ConflictError, "does not exist"):
        update(series, HOT, expected_version=9, on_conflict="rebase")
    series.append(readings([9]))
    series.expire_snapshots(keep_last=1)
    with refused(series, intarsia.ConflictError, "no longer kept"):
        update(series, HOT, expected_version=2, on_conflict="rebase")


def test_a_key_that_has_become_ambiguous_is_not_rebased(table_of, mode):
    table = table_of(numbered(v=[1, 2]), keys=["id"])
    version = table.version()
    table.append(numbered(v=[3]))
    with refused(
        table, intarsia.KeyMatchError, "have the key id=0, so the update cannot be rebased"
    ):
        update(table, numbered(v=[0]), mode=mode, expected_version=version, on_conflict="rebase")


def test_match_all_sets_every_row_that_it_meets(series, mode):
    source = pa.table({"device": ["a"], "note": ["north"]})
    assert update(series, source, on=["device"], match="all", mode=mode).rows_updated == 4
    assert column(series, "note", "device = 'a'") == ["north"] * 4
    with refused(series, intarsia.KeyMatchError, "No row has"):
        update(series, pa.table({"device": ["z"], "note": ["x"]}), on=["device"], match="all")

    version = series.version()
    series.append(readings([9]))
    series.optimize()
    source = pa.table({"device": ["b"], "note": ["south"]})
    update(
        series, source, on=["device"], match="all", expected_version=version, on_conflict="rebase"
    )
    assert column(series, "note", "device = 'b'") == ["b9", *["south"] * 4]


def test_update_where_sets_constants(series, mode, judges):
    report = series.update_where(
        "temp >= 2 AND device = 'a'", {"temp": None, "note": "x"}, mode=mode
    )
    assert (report.rows_updated, report.mode) == (2, mode)
    series.fold()
    source = keyed([("a", 2), ("a", 3)], temp=[None, None], note=["x", "x"])
    judges.agree(series, updated(readings(range(4)), source))
    with unchanged(series):
        assert series.update_where("temp > 9", {"temp": 1}, mode=mode).no_op


def test_update_where_takes_pythons_values(table_of):
    types = {"f": pa.float32(), "m": pa.map_(pa.string(), pa.int32()), "l": pa.list_(pa.int32())}
    types["s"] = pa.struct({"x": pa.float32()})
    table = table_of(numbered(**{name: pa.nulls(1, type) for name, type in types.items()}))
    table.update_where("TRUE", {"f": 0.1, "m": {"k": 1}, "l": [1, 2], "s": {"x": 2}})
    assert table.scan().to_arrow().to_pylist() == [
        {"id": 0, "f": pytest.approx(0.1), "m": [("k", 1)], "l": [1, 2], "s": {"x": 2}}
    ]
    for values in ({"f": 1e300}, {"m": {"k": 2.7}}, {"s": {"x": 1e300}}, {"s": {"y": 1.0}}):
        with refused(table, intarsia.SchemaMismatchError, "do not fit"):
            table.update_where("TRUE", values)


@pytest.mark.parametrize("values", [{}, {"nope": 1}, {"temp": "warm"}, {"device": "z"}])
def test_update_where_refuses_bad_values(series, values):
    with refused(series, intarsia.SchemaMismatchError):
        series.update_where("temp > 9", values)
