"""A backfill never overwrites what a rival wrote while it ran."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import column
from series import create_numbered, numbered, readings

import intarsia

X = pa.schema({"x": pa.int64()})


def backfill(table, rival, columns=("x",), **options):
    """Sets x = 2a, and lets the rival in once, on a handle of its own."""
    rivals = [rival]

    def double(batch):
        if rivals:
            rivals.pop()(intarsia.Table.open(table.root()))
        return pc.multiply(batch["a"], 2)

    return table.backfill(double, reads=["a"], columns=columns, **options)


DATA = numbered(a=[1, 2], x=pa.nulls(2, pa.int64()))


@pytest.fixture(params=["series", "identified"])
def keyed_table(request, root, table_of):
    if request.param == "identified":
        return table_of(DATA, keys=["id"])
    table = create_numbered(root)
    table.append(DATA)
    return table


@pytest.fixture
def table(table_of):
    return table_of(DATA)


def append_and_merge(x):
    def rival(table):
        table.append(numbered(2, a=[3], x=pa.array([x], pa.int64())))
        table.optimize()

    return rival


def set_cell(table):
    table.update_where("id = 1", {"x": 99})


def add_and_set(table):
    table.add_columns(X)
    set_cell(table)


def by_id(table):
    return table.scan().to_arrow().sort_by("id")["x"].to_pylist()


@pytest.mark.parametrize(
    ("rival", "expected", "computed"),
    [
        (append_and_merge(99), [2, 4, 99], 2),
        (append_and_merge(None), [2, 4, None], 2),
        (set_cell, [2, 99], 2),
        (add_and_set, [2, 99], 2),
        (lambda t: t.upsert(numbered(1, a=[10, 3]), mode="patch"), [2, 20, None], 3),
        (lambda t: t.delete_where("id = 0"), [4], 2),
    ],
)
def test_with_a_key_it_fills_the_rows_that_it_began_with(
    keyed_table, judges, mode, rival, expected, computed
):
    if rival is add_and_set:
        keyed_table.update_schema().drop_column("x").commit()
    assert backfill(keyed_table, rival, X, mode=mode).rows_computed == computed
    assert by_id(keyed_table) == expected
    keyed_table.fold()
    judges.agree(keyed_table, keyed_table)


def test_the_filter_chooses_its_rows_at_the_start(keyed_table):
    backfill(keyed_table, lambda t: t.upsert(numbered(a=[5, 1])), filter="a = 1")
    assert by_id(keyed_table) == [10, None]


def test_with_a_key_a_cell_that_a_rival_cleared_stays_clear(keyed_table):
    keyed_table.update_where("TRUE", {"x": 7})
    backfill(keyed_table, lambda t: t.update_where("id = 0", {"x": None}))
    assert by_id(keyed_table) == [None, 4]


def test_a_rival_that_sets_one_of_two_columns_keeps_only_that(keyed_table):
    rivals = [set_cell]

    def both(batch):
        if rivals:
            rivals.pop()(intarsia.Table.open(keyed_table.root()))
        return {"x": batch["a"], "y": batch["a"]}

    keyed_table.backfill(both, reads=["a"], columns=X.append(pa.field("y", pa.int64())))
    assert by_id(keyed_table) == [1, 99] and column(keyed_table, "y") == [1, 2]


def test_an_expiry_of_the_files_that_it_began_with_is_a_conflict(keyed_table):
    with pytest.raises(intarsia.ConflictError, match="has expired"):
        backfill(keyed_table, lambda t: (set_cell(t), t.expire_snapshots(keep_last=1)))


def test_a_repeated_identifier_that_a_merge_brings_in_is_a_conflict(table_of):
    table = table_of(DATA, keys=["id"])
    with pytest.raises(intarsia.ConflictError, match="id=0 does not name just one"):
        backfill(table, lambda t: (t.append(DATA.slice(0, 1)), t.optimize()))


@pytest.mark.parametrize("rival", [append_and_merge(99), set_cell, add_and_set])
def test_with_no_key_a_rivals_value_is_a_conflict_and_a_filter_goes_around_it(table, rival):
    if rival is add_and_set:
        table.update_schema().drop_column("x").commit()
    with pytest.raises(intarsia.ConflictError, match="Run it again, with a filter"):
        backfill(table, rival, X)
    table.refresh()
    backfill(table, lambda _: None, filter="x IS NULL")
    assert column(table, "x") == ([2, 99] if rival in (set_cell, add_and_set) else [2, 4, 99])


def test_a_value_that_brings_a_row_into_the_filter_stays(table):
    with pytest.raises(intarsia.ConflictError):
        backfill(table, lambda t: t.update_where("id = 1", {"a": 1, "x": 99}), filter="a = 1")
    table.refresh()
    assert column(table, "x") == [99, None]


def test_a_cell_that_a_rival_cleared_stays_clear(table):
    table.update_where("TRUE", {"x": 7})
    with pytest.raises(intarsia.ConflictError):
        backfill(table, lambda t: t.update_where("TRUE", {"x": None}))


def test_rivals_that_leave_the_cells_alone_are_no_conflict(table):
    backfill(table, append_and_merge(None))
    assert column(table, "x") == [2, 4, 6]
    backfill(table, lambda t: t.update_where("id = 0", {"a": 10}))
    assert column(table, "x") == [4, 6, 20]


def test_a_column_that_a_rival_added_and_dropped_does_not_take_the_new_values(series, judges, mode):
    rival = intarsia.Table.open(series.root())

    def compute(batch):
        if rival.version() == 2:
            rival.add_columns(pa.schema({"gone": pa.float64()}))
            rival.update_schema().drop_column("gone").commit()
        return batch["temp"]

    series.backfill(compute, reads=["temp"], columns=pa.schema({"copy": pa.float64()}), mode=mode)
    series.fold()
    data = readings(range(4))
    judges.agree(series, data.append_column("copy", data["temp"]))
