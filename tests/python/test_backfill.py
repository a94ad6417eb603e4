from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import column, counted, output_of, refused, rows, start_python
from series import create_numbered, keyed, numbered, patch, readings, update

import intarsia

TWICE = pa.schema({"twice": pa.float64()})


def double(batch):
    return {"twice": pc.multiply(batch["temp"], 2)}


def is_doubled(table):
    return all(row["twice"] == 2 * row["temp"] for row in table.scan().to_arrow().to_pylist())


def test_it_adds_and_fills_a_column_in_one_commit(series, mode, judges):
    patch(series, keyed([("a", 0)], temp=[50.0]))
    with counted() as work:
        report = series.backfill(double, reads=["temp"], columns=TWICE, mode=mode)
    assert (report.rows_updated, report.committed_version) == (8, 4)
    assert work["column_chunks_decoded"] <= 6  # No key is read.
    assert set(series.info().reader_features) == {"patches", "patch-bases", "added-columns"}
    assert is_doubled(series)
    series.fold()
    judges.agree(series, series)


@pytest.mark.parametrize(
    "shape",
    [
        lambda values: values,
        lambda values: values.to_numpy(),
        lambda values: values.to_pylist(),
        lambda values: pa.table({"twice": values}),
        lambda values: pa.record_batch({"twice": values.cast(pa.int32())}),
        lambda values: pa.table({"twice": values}).to_pandas(),
    ],
)
def test_what_a_function_may_return(series, shape):
    series.backfill(lambda batch: shape(double(batch)["twice"]), reads=["temp"], columns=TWICE)
    assert is_doubled(series)


def test_a_matrix_fills_an_embedding_column(series, mode):
    embedding = pa.schema({"e": pa.list_(pa.float32(), 2)})
    embed = lambda batch: np.outer(batch["temp"], [1, -1]).astype(np.float32)  # noqa: E731
    series.backfill(embed, reads=["temp"], columns=embedding, filter="temp = 3", mode=mode)
    assert series.scan(["e"], "e IS NOT NULL").to_arrow()["e"].to_pylist() == [[3, -3]] * 2
    assert series.schema().field("e").type.list_size == 2


def test_the_function_sees_only_live_matching_rows(series, mode):
    series.delete_where("note = 'a1'", "merge-on-read")
    seen = []

    def compute(batch):
        seen.extend(batch["note"].to_pylist())
        return pc.utf8_upper(batch["note"])

    series.backfill(compute, reads=["note"], columns=["note"], filter="temp < 2", mode=mode)
    assert sorted(seen) == ["a0", "b0", "b1"]
    assert column(series, "note", "temp < 2") == ["A0", "B0", "B1"]


def test_it_is_rebased_over_appends_and_redoes_changed_rows(series, mode):
    series.append(readings([4]))
    other = intarsia.Table.open(series.root())
    seen = []

    def compute(batch):
        if not seen:
            other.append(readings([9]))
            update(other, keyed([("a", 4)], temp=[40.0]))
            other.add_columns(pa.schema({"rival": pa.int32()}))
        seen.append(len(batch))
        return double(batch)

    series.backfill(compute, reads=["temp"], columns=TWICE, mode=mode)
    assert seen == [8, 2, 1]
    assert column(series, "twice", "temp > 3") == [8, 80, None, None]
    assert column(series, "rival") == [None] * 12


def test_a_column_of_the_filter_must_keep_its_name(series, mode):
    other = intarsia.Table.open(series.root())

    def compute(batch):
        if other.version() == 2:
            change = other.update_schema().rename_column("temp", "was")
            change.add_column("temp", pa.float64()).commit()
        return batch["device"]

    with pytest.raises(intarsia.ConflictError, match="renamed"):
        series.backfill(compute, reads=["device"], columns=["note"], filter="temp > 0", mode=mode)
    assert series.refresh() == other.version()


def test_a_rival_may_delete_rows_and_set_those_outside_the_filter(series, mode):
    other = intarsia.Table.open(series.root())

    def compute(batch):
        if other.version() == 2:
            update(other, keyed([("a", 0)], note=["theirs"]))
            other.delete_where("temp > 1")
        return batch["device"]

    series.backfill(compute, reads=["device"], columns=["note"], filter="temp > 0", mode=mode)
    assert column(series, "note") == ["a", "b", "b0", "theirs"]


def fail(batch):
    raise RuntimeError("the model is gone")


@pytest.mark.parametrize(
    ("compute", "error", "text"),
    [
        (fail, intarsia.InputError, "RuntimeError: the model is gone"),
        (lambda batch: [1.0], intarsia.SchemaMismatchError, "1 rows for a batch of 8"),
        (lambda batch: ["x"] * len(batch), intarsia.SchemaMismatchError, "twice"),
        (lambda batch: batch, intarsia.SchemaMismatchError, "must return exactly 'twice'"),
        (lambda batch: None, intarsia.SchemaMismatchError, "NoneType"),
        (lambda batch: {"twice": "12345678"}, intarsia.SchemaMismatchError, "one str"),
    ],
)
def test_a_bad_function_commits_nothing(series, mode, compute, error, text):
    with refused(series, error, text):
        series.backfill(compute, reads=["temp"], columns=TWICE, mode=mode)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"columns": ["twice"]}, intarsia.SchemaMismatchError),
        ({"columns": ["ts"]}, intarsia.SchemaMismatchError),
        ({"columns": pa.schema({"temp": pa.string()})}, intarsia.SchemaMismatchError),
        ({"columns": "temp"}, TypeError),
        ({"reads": ["nope"]}, intarsia.SchemaMismatchError),
        ({"filter": "nope = 1"}, intarsia.QueryError),
        ({"resume": "../out"}, intarsia.InputError),
    ],
)
def test_bad_arguments_fail_before_any_work(series, options, error):
    with refused(series, error) as caught:
        series.backfill(fail, **{"reads": ["temp"], "columns": TWICE} | options)
    assert "the model is gone" not in str(caught.value)


CRASH = """
    import os, sys
    import intarsia, test_backfill

    def compute(batch):
        if batch["temp"][0].as_py() == 6:
            os._exit(0)
        return test_backfill.double(batch)

    table = intarsia.Table.open(sys.argv[1])
    table.backfill(compute, reads=["temp"], columns=test_backfill.TWICE, resume="job")
"""


def test_a_rerun_after_a_crash_skips_what_is_finished_and_still_valid(series, mode):
    for at in (4, 5, 6):
        series.append(readings([at]))
    output_of(start_python(CRASH, series.root()))
    assert series.refresh() == 5
    assert not series.vacuum("1h", apply=True).files
    assert {file.reason for file in series.vacuum("0s").files} == {
        "a record of a backfill that was not resumed"
    }
    patch(series, keyed([("a", 4)], temp=[4.5]))
    patch(series, keyed([("a", 5)], note=["no input"]))
    seen = []

    def compute(batch):
        seen.append(batch["temp"][0].as_py())
        return double(batch)

    series.backfill(compute, reads=["temp"], columns=TWICE, mode=mode, resume="job")
    assert seen == [4.5, 6] and is_doubled(series)
    assert not (Path(series.root()) / "_intarsia/resume/job").exists()


def test_a_torn_resume_record_is_computed_again(series):
    series.append(readings([6]))
    output_of(start_python(CRASH, series.root()))
    (record,) = Path(series.root()).glob("_intarsia/resume/job/*")
    record.write_bytes(record.read_bytes().replace(np.float64(6).tobytes(), bytes(8)))
    series.backfill(double, reads=["temp"], columns=TWICE, resume="job")
    assert is_doubled(series)


def test_results_beyond_the_memory_limit_go_to_scratch_space(root, mode, small_memory):
    table = create_numbered(root)
    table.append(numbered(temp=np.arange(400_000.0)))
    with counted() as work:
        table.backfill(double, reads=["temp"], columns=TWICE, mode=mode)
    assert work["bytes_spilled"] > 0
    assert rows(table.scan(filter="id = 399999")) == rows(
        [{"id": 399_999, "temp": 399_999, "twice": 799_998}]
    )


def fail_on_two(batch):
    if 2 in batch["temp"].to_pylist():
        raise ValueError("two")
    return batch["temp"]


COPY = dict(reads=["temp"], columns=pa.schema({"copy": pa.float64()}))


def test_batch_size_bounds_each_call(series):
    sizes = []
    report = series.backfill(lambda b: sizes.append(len(b)) or b["temp"], batch_size=3, **COPY)
    assert sizes == [3, 3, 2]
    assert (report.rows_computed, report.rows_reused, report.rows_failed) == (8, 0, 0)


def test_an_error_names_the_rows_and_its_remedies_work(series, judges, mode):
    series.append(readings([1.5], "c"))
    with pytest.raises(intarsia.InputError) as caught:
        series.backfill(fail_on_two, batch_size=1, **COPY)
    for words in ["ValueError: two", "the row device='a', ts=2024-01-01 02:00", "was not kept"]:
        assert words in str(caught.value)
    assert isinstance(caught.value.__cause__, ValueError)
    with pytest.raises(intarsia.InputError, match=r"the 8 rows from .* kept under the name 'job'"):
        series.backfill(fail_on_two, resume="job", **COPY)

    report = series.backfill(fail_on_two, on_error="null", resume="job", mode=mode, **COPY)
    assert (report.rows_computed, report.rows_failed, report.rows_updated) == (9, 2, 9)
    assert "device='a', ts=2024-01-01 02:00" in report.note and "ValueError: two" in report.note
    assert column(series, "temp", "copy IS NULL") == [2, 2]
    series.fold()
    judges.agree(series, series)


def test_only_the_functions_own_exceptions_fail_rows(series):
    class Unloadable:
        def __init__(self):
            raise OSError("no model")

    def interrupted(_):
        raise KeyboardInterrupt

    for function, error in [
        (Unloadable, intarsia.InputError),
        (interrupted, KeyboardInterrupt),
        (lambda batch: ["text"] * len(batch), intarsia.SchemaMismatchError),
    ]:
        with refused(series, error):
            series.backfill(function, on_error="null", **COPY)


def test_a_rerun_reuses_rows_whose_file_was_spliced_but_not_nulls_for_failures(series):
    series.append(readings([9]))

    def stopping(batch):
        if 9 in batch["temp"].to_pylist():
            raise KeyboardInterrupt
        return fail_on_two(batch)

    with pytest.raises(KeyboardInterrupt):
        series.backfill(stopping, on_error="null", resume="job", **COPY)
    series.update_where("TRUE", {"note": "spliced"})
    with pytest.raises(intarsia.InputError, match="two"):
        series.backfill(fail_on_two, resume="job", **COPY)
    report = series.backfill(fail_on_two, on_error="null", resume="job", **COPY)
    assert (report.rows_computed, report.rows_reused, report.rows_failed) == (2, 8, 2)


@pytest.mark.parametrize("undone", [lambda t: t.optimize(), lambda t: t.upsert(readings([0]))])
def test_it_fills_the_files_that_a_rollback_brings_back(series, mode, undone):
    series.append(readings([4]))
    earlier = series.version()
    undone(series)
    other = intarsia.Table.open(series.root())

    def compute(batch):
        if other.version() == earlier + 1:
            other.rollback(version=earlier)
        return double(batch)

    series.backfill(compute, reads=["temp"], columns=TWICE, mode=mode)
    assert other.version() == earlier + 2
    assert column(series, "twice") == [2 * temp for temp in column(series, "temp")]
