"""Derived columns that a Python function computes."""

import random
import signal

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import column, refused, start_python, unchanged
from derived_tables import cells, derived_series, plus, setting, stale
from executors import InOrder
from other_engines import expire_all
from series import create_numbered, create_series, keyed, numbered, readings, update
from test_executors import cluster, executor  # noqa: F401

import intarsia


@pytest.fixture
def table(root):
    return derived_series(root, range(3), {"score": plus(100), "sum": "rolling_sum(score, '2h')"})


@pytest.fixture
def without_code(table):
    return intarsia.Table.open(table.root())


@pytest.fixture
def three_files(root):
    table = create_series(root)
    for at in range(3):
        table.append(readings([at]))
    return table


def test_the_handle_computes_its_function_in_each_write(table, mode):
    table.append(readings([3]))
    update(table, keyed([("a", 0)], temp=[10.0]), mode=mode)
    with table.writer(mode=mode) as writer:
        writer.write(readings([4]))
    table.refresh()
    assert cells(table, "score") == [110, 101, 102, 103, 104]
    assert cells(table, "sum") == [110, 211, 203, 205, 207]
    assert stale(table) == {"score": 0, "sum": 0}


def test_an_append_computes_wide_values_in_parts_that_fit_the_limit(root, small_memory, mode):
    batches = []

    def embed(batch):
        batches.append(len(batch))
        return [random.Random(id).randbytes(2000) for id in batch["id"].to_pylist()]

    table = create_numbered(root)
    table.append(pa.table({"id": range(100)}))
    wide = intarsia.Function(embed, reads=["id"], type=pa.binary(), version="1")
    table.derive({"wide": wide}, mode=mode)
    table.append(pa.table({"id": range(100, 6000)}))
    assert max(batches) * 2000 < 2**20
    assert sum(batches) == 6000
    stored = table.scan(["wide"], order="key").to_arrow()["wide"].to_pylist()
    assert stored == [random.Random(id).randbytes(2000) for id in range(6000)]


def test_the_table_stores_reads_and_version(without_code):
    [row, _] = without_code.derived().to_pylist()
    assert (row["definition"], row["inputs"]) == ("Function, version 1", ["temp"])


def test_another_handle_leaves_nulls_which_derive_then_computes(table, without_code, mode):
    without_code.append(readings([3], "a"))
    update(without_code, keyed([("a", 0)], temp=[10.0]), mode=mode)
    update(without_code, keyed([("a", 1)], note=["unread"]), mode=mode)
    assert cells(without_code, "score") == [None, 101, 102, None]
    assert cells(without_code, "sum") == [None, 101, 203, 102]
    assert stale(without_code)["score"] == 2
    assert table.derive().rows_computed["score"] == 2
    assert cells(table, "sum") == [110, 211, 203, 205]


def test_a_write_says_when_its_handle_lacks_the_function(table, without_code):
    lack = "no function for 'score'"
    assert table.append(readings([3], "a")).note is None
    assert lack in without_code.append(readings([4], "a")).note
    assert lack in without_code.upsert(keyed([("a", 0)], temp=[10.0])).note
    assert lack in without_code.update_where("true", {"temp": 1.0}).note
    assert without_code.update_where("true", {"note": "unread"}).note is None


def test_derive_without_the_code_says_what_stays_stale(without_code):
    without_code.append(readings([3]))
    with unchanged(without_code):
        assert "'score' stays stale" in (without_code.derive().note or "")


def test_a_function_is_nulled_when_a_window_that_it_reads_changes(root, mode):
    table = derived_series(root, range(3), {"before": "lag(temp)", "score": plus(1, "before")})
    other = intarsia.Table.open(table.root())
    update(other, keyed([("a", 0)], temp=[10.0]), mode=mode)
    assert cells(other, "score") == [None, None, 2]


def test_the_same_version_is_not_computed_again_and_is_kept_by_the_handle(without_code):
    with unchanged(without_code):
        assert without_code.derive({"score": plus(100)}).rows_computed == {"score": 0, "sum": 0}
    without_code.append(readings([3]))
    assert cells(without_code, "score")[-1] == 103


def test_a_new_version_recomputes_the_chain_and_retires_the_old_code(table, without_code):
    report = without_code.derive({"score": plus(200, version="2")})
    assert report.rows_computed == {"score": 6, "sum": 6}
    table.append(readings([3]))
    assert cells(table, "score") == [200, 201, 202, None]


def test_a_null_that_the_function_returned_counts_as_stale_and_is_not_stored_again(
    three_files,
    executor,  # noqa: F811
    mode,
):
    three_files.update_where("note = 'a1'", {"temp": None})
    three_files.derive({"score": plus(1)}, executor=executor, mode=mode)
    assert stale(three_files) == {"score": 1}
    report = three_files.derive({"score": plus(1)}, executor=executor, mode=mode)
    assert (report.rows_computed, report.committed_version) == (
        {"score": 1},
        report.starting_version,
    )


def test_a_dry_run_calls_no_function(series):
    with unchanged(series):
        report = series.derive({"score": plus(1, before=pytest.fail)}, dry_run=True)
    assert report.rows_computed == {"score": 8}


def test_a_function_keeps_the_names_that_it_was_given(table):
    table.update_schema().rename_column("temp", "air").rename_column("score", "risk").commit()
    table.upsert(keyed([("a", 3)], air=[5.0]))
    assert cells(table, "risk")[-1] == 105


def test_a_failing_function_fails_the_write_and_names_the_column_and_key(root):
    table = derived_series(root, [1], {"f": plus(1, before=lambda b: 1 / b["temp"][0].as_py())})
    with refused(table, intarsia.IntarsiaError, "'f'.*device='a'"):
        table.append(readings([0], "a"))


def test_a_function_of_another_type_or_input_is_refused(table):
    as_text = intarsia.Function(print, reads=["temp"], type=pa.string(), version="2")
    with refused(table, intarsia.SchemaMismatchError, "'score'.*drop the column"):
        table.derive({"score": as_text})
    with refused(table, intarsia.IntarsiaError, "'absent'"):
        table.derive({"other": plus(1, "absent")})
    with refused(table, intarsia.QueryError, "'score'.*'sum'|'sum'.*'score'"):
        table.derive({"score": plus(1, "sum")})


@pytest.mark.parametrize("elsewhere", [None, InOrder()], ids=["here", "executor"])
def test_nothing_is_kept_of_a_function_that_failed(three_files, elsewhere, mode):
    def fail_late(batch):
        if 2 in batch["temp"].to_pylist():
            raise RuntimeError("a bug")

    options = {"executor": elsewhere, "mode": mode}
    with pytest.raises(intarsia.IntarsiaError, match="a bug"):
        three_files.derive({"score": plus(1, before=fail_late)}, **options)
    assert three_files.refresh() == 4
    mended = plus(10)
    assert three_files.derive({"score": mended}, **options).rows_computed == {"score": 6}
    assert cells(three_files, "score") == [10, 11, 12]
    assert not [file for file in three_files.vacuum("0s").files if "/resume/" in file.path]


KILLED = """
    import os, signal, sys, intarsia
    from derived_tables import plus
    calls = []
    def watch(batch):
        calls.append(batch)
        if len(calls) == 3:
            os.kill(os.getpid(), signal.SIGKILL)
    intarsia.Table.open(sys.argv[1]).derive({"score": plus(1, before=watch)})
"""


def test_a_run_that_was_killed_resumes(three_files):
    process = start_python(KILLED, three_files.root())
    process.communicate()
    assert (process.returncode, three_files.refresh()) == (-signal.SIGKILL, 4)
    assert three_files.derive({"score": plus(1)}).rows_computed == {"score": 2}
    assert cells(three_files, "score") == [1, 2, 3]


def test_a_rival_may_rename_an_input_of_a_stored_definition_only(three_files, mode):
    def renaming(old, new):
        renames = [intarsia.Table.open(three_files.root()).update_schema().rename_column(old, new)]
        return lambda _: renames and renames.pop().commit()

    with pytest.raises(intarsia.SchemaMismatchError, match="no column 'temp'"):
        three_files.derive({"score": plus(1, before=renaming("temp", "air"))}, mode=mode)
    three_files.derive({"last": "lag(note)"})
    three_files.derive({"score": plus(1, "air", before=renaming("note", "text"))}, mode=mode)
    three_files.upsert(keyed([("a", 3)], air=[5.0]))
    assert (cells(three_files, "score"), cells(three_files, "last")[-1]) == ([1, 2, 3, 6], "a2")


@pytest.mark.parametrize(
    "batches",
    [
        [[0.0], [-0.0]],
        [[None], [None, None], [0.0], [0.0, 0.0]],
        [[[1.0, 2.0]], [[2.0, 1.0]], [[]], [None], [[None]]],
        [[{"a": 1}], [{"a": 2}], [{"a": None}], [None]],
        [[""], [None], ["a", "b"], ["ab", ""]],
    ],
    ids=["zeros", "nulls", "lists", "structs", "texts"],
)
def test_saved_results_are_not_taken_for_those_of_similar_inputs(root, batches):
    values = [value for batch in batches for value in batch]
    table, data, first = create_numbered(root), numbered(x=values), 0
    for batch in batches:
        table.append(data.slice(first, len(batch)))
        first += len(batch)

    def describe(batch):
        return pa.array(map(repr, batch["x"].to_pylist()))

    table.derive({"text": intarsia.Function(describe, reads=["x"], type=pa.string(), version="1")})
    assert column(table, "text") == sorted(map(repr, values))


def test_an_executor_computes_a_chain_through_functions(three_files, executor, mode):  # noqa: F811
    def chain(amount):
        return {
            "twice": "temp * 2",
            "first": plus(amount, "twice", version=str(amount)),
            "sum": "rolling_sum(first, '2h')",
            "second": plus(1000, "sum"),
            "last": "second - temp",
        }

    report = three_files.derive(chain(1), executor=executor, mode=mode)
    assert (report.committed_version, report.rows_computed["second"]) == (5, 6)
    assert cells(three_files, "last") == [1001, 1003, 1006]
    three_files.derive(chain(2), executor=executor, mode=mode)
    three_files.append(readings([3]))
    assert cells(three_files, "last") == [1002, 1005, 1008, 1011]
    assert not any(stale(three_files).values()) and three_files.verify(deep=True).ok


def test_a_kept_function_is_not_shown_nulls_that_an_executor_has_yet_to_fill(three_files):
    seen = []
    second = plus(1, "first", before=lambda batch: seen.extend(batch["first"].to_pylist()))
    three_files.derive({"first": plus(1), "second": second})
    seen.clear()
    three_files.derive({"first": plus(2, version="2")}, executor=InOrder())
    assert cells(three_files, "second") == [3, 4, 5]
    assert None not in seen


@pytest.mark.parametrize("elsewhere", [None, InOrder()], ids=["here", "executor"])
def test_derive_computes_again_only_what_a_rival_changed(three_files, elsewhere, mode):
    rival, seen = intarsia.Table.open(three_files.root()), []

    def watch(batch):
        if not seen:
            rival.upsert(keyed([("a", 0), ("a", 3)], temp=[10.0, 3.0]))
        seen.extend(batch["temp"].to_pylist())

    three_files.derive({"score": plus(1, before=watch)}, executor=elsewhere, mode=mode)
    assert cells(three_files, "score") == [11, 2, 3, 4]
    assert (seen.count(1), seen.count(2)) == (2, 2)


def test_a_class_is_loaded_once(three_files):
    loads = []

    class Model:
        def __init__(self):
            loads.append(self)

        def __call__(self, batch):
            return pc.negate(batch["temp"])

    three_files.derive(
        {"f": intarsia.Function(Model, reads=["temp"], type=pa.float64(), version="1")}
    )
    three_files.append(readings([3]))
    assert (len(loads), cells(three_files, "f")) == (1, [0, -1, -2, -3])


@pytest.mark.disk
def test_a_foreign_change_is_nulled_without_the_code_and_computed_with_it(
    table, without_code, by_pyiceberg
):
    by_pyiceberg(without_code, setting("note = 'a1'", temp=50.0))
    assert stale(without_code)["score"] == 1
    without_code.maintain()
    assert (cells(without_code, "score"), stale(without_code)["score"]) == ([100, None, 102], 1)
    table.derive()
    assert cells(table, "sum") == [100, 250, 252]


@pytest.mark.disk
def test_values_that_cannot_be_checked_stay_and_count_as_stale(table, without_code, by_pyiceberg):
    by_pyiceberg(without_code, setting("note = 'a1'", temp=50.0))
    by_pyiceberg(without_code, expire_all)
    without_code.derive()
    without_code.append(readings([3]))
    assert cells(without_code, "score") == [100, 101, 102, None]
    assert stale(without_code)["score"] == 8
    table.derive()
    assert (cells(table, "score"), stale(table)) == ([100, 150, 102, 103], {"score": 0, "sum": 0})
