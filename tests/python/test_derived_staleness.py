"""What other engines, rollbacks, expiry and retention do to derived columns."""

import time

import pyarrow as pa
import pytest
from checks import column, counted, unchanged
from derived_tables import (
    CHAIN,
    appending,
    assert_chain_holds,
    cells,
    derived_series,
    plus,
    setting,
    stale,
)
from other_engines import expire_all
from pyiceberg.types import LongType
from series import create_numbered, hour, keyed, numbered, readings, update

pytestmark = pytest.mark.disk

NOTHING = dict.fromkeys(CHAIN, 0)


@pytest.fixture
def table(root):
    return derived_series(root)


def compact(theirs):
    theirs.overwrite(theirs.scan().to_arrow().sort_by([("ts", "descending")]))


def retain_from(table, at):
    age = time.time() - hour(at - 0.5).timestamp()
    table.set_properties({"intarsia.retention": f"{int(age)}s"})
    table.maintain()


@pytest.mark.parametrize("repair", ["derive", "maintain"])
@pytest.mark.parametrize(
    ("change", "counts"),
    [
        (appending(readings([6])), [2, 2, 2]),
        (setting("note = 'a1'", temp=50.0), [1, 3, 2]),
        (setting("note = 'a1'", total=-1.0), [0, 1, 0]),
        (lambda theirs: theirs.delete("note = 'a1'"), [0, 2, 1]),
    ],
    ids=["append", "input", "derived cell", "delete"],
)
def test_a_foreign_commit_is_counted_and_repaired(table, by_pyiceberg, change, counts, repair):
    by_pyiceberg(table, change)
    assert list(stale(table).values()) == counts
    getattr(table, repair)()
    assert_chain_holds(table)
    with unchanged(table):
        table.derive()


def test_our_writes_go_on_and_leave_the_stale_cells_counted(table, by_pyiceberg, mode):
    by_pyiceberg(table, setting("note = 'a1'", temp=50.0))
    table.append(readings([6]))
    update(table, keyed([("b", 1)], temp=[7.0]), mode=mode)
    table.optimize()
    assert stale(table) == {"twice": 1, "total": 3, "rise": 2}
    table.derive()
    assert_chain_holds(table)


def test_a_foreign_compaction_makes_nothing_stale(table, by_pyiceberg):
    table.derive({"score": plus(1)})
    by_pyiceberg(table, compact)
    with counted() as growth:
        assert not any(stale(table).values())
        report = table.derive()
    assert report.committed_version == report.starting_version
    assert growth["cells_computed"] == 0


def test_a_foreign_compaction_carries_pending_repairs(table, by_pyiceberg):
    update(table, keyed([("a", 1)], temp=[50.0]), mode="patch")
    by_pyiceberg(table, compact)
    assert_chain_holds(table)
    update(table, keyed([("a", 2)], temp=[60.0]))
    assert_chain_holds(table)


def test_everything_is_stale_once_the_history_has_expired(table, by_pyiceberg):
    by_pyiceberg(table, setting("note = 'a1'", temp=50.0))
    by_pyiceberg(table, expire_all)
    table.append(readings([6]))
    assert stale(table) == dict.fromkeys(CHAIN, 14)
    assert table.derive().rows_computed == dict.fromkeys(CHAIN, 14)
    assert_chain_holds(table)


def test_our_expiry_keeps_the_state_that_the_repair_needs(table, by_pyiceberg):
    by_pyiceberg(table, setting("note = 'a1'", temp=50.0))
    for at in (6, 7):
        table.expire_snapshots(keep_last=1)
        table.append(readings([at]))
    table.expire_snapshots(keep_last=1)
    assert stale(table) == {"twice": 1, "total": 3, "rise": 2}
    table.derive()
    table.expire_snapshots(keep_last=1)
    assert len(table.metadata()["snapshots"]) == 1
    assert_chain_holds(table)


def test_a_rollback_under_the_same_definitions_makes_nothing_stale(table):
    version = table.version()
    table.update_where("temp = 1", {"temp": 50.0})
    table.rollback(version=version)
    assert_chain_holds(table)


def test_a_rollback_past_a_changed_definition_makes_that_chain_stale(root):
    table = derived_series(root, definitions=CHAIN | {"twice": "temp * 2 + 1"})
    version = table.version()
    table.derive(CHAIN)
    table.rollback(version=version)
    assert stale(table) == {"twice": 12, "total": 12, "rise": 0}
    table.append(readings([6]))
    table.maintain()
    assert_chain_holds(table)


def test_retention_changes_no_value_and_makes_nothing_stale(table):
    retain_from(table, 2)
    assert (cells(table, "total"), cells(table, "rise")) == ([6, 12, 18, 24], [1, 1, 1, 1])
    assert stale(table) == NOTHING
    with unchanged(table):
        table.derive(CHAIN)


def test_a_cut_window_is_computed_from_the_remaining_rows_once_one_changes(table):
    retain_from(table, 2)
    update(table, keyed([("a", 2)], temp=[10.0]))
    assert (cells(table, "total"), cells(table, "rise")) == ([20, 26, 34, 24], [None, -7, 1, 1])
    assert cells(table, "total", "b") == [6, 12, 18, 24]


@pytest.mark.parametrize("loses_history", [False, True])
def test_a_repair_leaves_the_cells_that_retention_has_cut(table, by_pyiceberg, loses_history):
    retain_from(table, 2)
    by_pyiceberg(table, appending(readings([6])))
    if loses_history:
        by_pyiceberg(table, expire_all)
    table.derive()
    assert (cells(table, "total"), stale(table)) == ([6, 12, 18, 24, 30], NOTHING)


def test_maintain_repairs_the_cells_that_rest_on_rows_which_it_then_deletes(table, by_pyiceberg):
    by_pyiceberg(table, setting("note = 'a1'", temp=50.0))
    retain_from(table, 2)
    assert (cells(table, "total"), cells(table, "rise")) == ([104, 110, 18, 24], [-48, 1, 1, 1])


def test_a_cut_cell_follows_a_new_definition_of_its_input_with_no_history(table, by_pyiceberg):
    retain_from(table, 2)
    by_pyiceberg(table, appending(readings([6])))
    by_pyiceberg(table, expire_all)
    table.derive({"twice": "temp * 100"})
    assert cells(table, "total") == [200, 500, 900, 1200, 1500]


def test_a_column_whose_input_another_engine_dropped_is_stale_until_redefined(table, by_pyiceberg):
    table.derive({"size": "length(note)"})
    by_pyiceberg(table, lambda theirs: theirs.update_schema().delete_column("note").commit())
    table.append(readings([6]).drop_columns("note"))
    assert stale(table) == NOTHING | {"size": 14}
    assert "'size' stays stale until it is defined again" in table.derive().note
    table.derive({"size": "length(device)"})
    assert cells(table, "size") == [1] * 7
    assert_chain_holds(table)


def test_a_column_whose_input_another_engine_widened_is_computed_again(root, by_pyiceberg):
    table = create_numbered(root)
    table.append(numbered(n=pa.array([1, 2], pa.int32())))
    table.derive({"half": "n / 2"})
    by_pyiceberg(table, lambda t: t.update_schema().update_column("n", LongType()).commit())
    table.append(numbered(2, n=[2**40]))
    table.derive()
    assert (column(table, "half"), stale(table)) == ([0.5, 1, 2**39], {"half": 0})


def test_a_derived_column_that_another_engine_dropped_is_forgotten(table, by_pyiceberg):
    by_pyiceberg(table, lambda theirs: theirs.update_schema().delete_column("rise").commit())
    table.append(readings([6]))
    assert stale(table) == {"twice": 0, "total": 0}


@pytest.mark.parametrize("then", ["derive", "update", "delete", "optimize"])
def test_a_key_that_another_engine_repeated_keeps_its_place_in_windows(
    table, by_pyiceberg, mode, then
):
    by_pyiceberg(table, appending(keyed([("a", 2)], temp=[50.0])))
    table.derive(mode=mode)
    {
        "derive": lambda: table.derive({"rise": "temp - lag(temp, 1) + 0"}),
        "update": lambda: table.update_where("temp = 1", {"temp": 7.0}),
        "delete": lambda: table.delete_where("temp = 1"),
        "optimize": table.optimize,
    }[then]()
    found = table.scan(order="key", entity="a").to_arrow().to_pydict()
    temps = found["temp"]
    assert found["rise"][1:] == [temps[i] - temps[i - 1] for i in range(1, len(temps))]


def test_a_foreign_rewrite_that_reorders_a_repeated_key_is_repaired(table, by_pyiceberg):
    by_pyiceberg(table, appending(keyed([("a", 2)], temp=[50.0])))
    table.derive()
    by_pyiceberg(table, lambda theirs: theirs.delete("temp = 5"))
    table.derive()
    found = table.scan(order="key", entity="a").to_arrow().to_pydict()
    assert found["temp"] == [0, 1, 50, 2, 3, 4]
    assert found["rise"] == [None, 1, 49, -48, 1, 1]


def test_a_foreign_row_that_fails_stops_derive_and_not_the_upkeep(root, by_pyiceberg):
    table = create_numbered(root)
    table.append(numbered(n=[1]))
    table.derive({"big": f"n * {2**61}"})
    by_pyiceberg(table, appending(numbered(1, n=[9])))
    assert stale(table) == {"big": 1}
    assert "id=1" in table.maintain().note
    table.update_where("id = 1", {"n": 2})
    table.derive()
    assert (column(table, "big"), stale(table)) == ([2**61, 2**62], {"big": 0})
