"""Defining derived columns, and what each kind of write does to them."""

import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import column, counted, refused, rows, unchanged, wait_until
from derived_tables import CHAIN, assert_chain_holds, cells, derived_series, stale
from series import create_numbered, create_series, hour, keyed, numbered, readings, stream, update

import intarsia
from intarsia import IntarsiaError, QueryError, SchemaMismatchError


@pytest.fixture
def table(root):
    return derived_series(root)


def files(table):
    return {file.path for file in table.scan().files()}


def summary(table):
    metadata = table.metadata()
    snapshots = {snapshot["snapshot-id"]: snapshot for snapshot in metadata["snapshots"]}
    return snapshots[metadata["current-snapshot-id"]]["summary"]


def test_one_commit_adds_and_fills_the_columns_for_every_engine(series, judges, mode):
    report = series.derive(CHAIN, mode=mode)
    assert (report.starting_version, report.committed_version, series.version()) == (2, 3, 3)
    assert report.rows_computed == dict.fromkeys(CHAIN, 8)
    assert_chain_holds(series)
    series.fold()
    judges.agree(series, series.scan().to_arrow())


def test_derived_lists_the_definitions_and_their_inputs(table):
    assert table.derived().to_pydict() == {
        "name": list(CHAIN),
        "definition": list(CHAIN.values()),
        "inputs": [["temp"], ["twice"], ["temp"]],
        "stale_rows": [0, 0, 0],
    }


@pytest.mark.parametrize("columns", [CHAIN, None])
def test_a_second_call_computes_and_commits_nothing(table, columns):
    with unchanged(table), counted() as growth:
        report = table.derive(columns)
    assert (report.rows_computed, growth["cells_computed"]) == (dict.fromkeys(CHAIN, 0), 0)
    assert report.committed_version == table.version()


def test_a_changed_definition_recomputes_it_and_those_that_read_it(table, mode):
    report = table.derive(CHAIN | {"twice": "temp * 2 + 1"}, mode=mode)
    assert report.rows_computed == {"twice": 12, "total": 12, "rise": 0}
    assert cells(table, "total") == [1, 4, 9, 15, 21, 27]


def test_only_the_files_with_a_differing_cell_are_written(table):
    first = files(table)
    table.append(readings([10]))
    before = files(table)
    table.derive({"twice": "least(temp * 2, 10)"})
    assert files(table) & before == first
    assert cells(table, "total")[-1] == 10


def test_none_forgets_a_definition_and_keeps_the_values(table):
    table.derive({"twice": None})
    table.update_where("temp = 1", {"temp": 50.0})
    assert (list(stale(table)), cells(table, "twice")) == (["total", "rise"], [0, 2, 4, 6, 8, 10])
    table.update_where("temp = 5", {"twice": 0.0})
    assert cells(table, "total")[-1] == 14


def test_a_plain_column_is_taken_over_only_with_replace(series):
    with refused(series, SchemaMismatchError, "'note'.*exists.*replace=True"):
        series.derive({"note": "upper(device)"})
    series.derive({"note": "upper(device)"}, replace=True)
    assert cells(series, "note") == ["A"] * 4


def test_a_dry_run_counts_and_changes_nothing(series):
    with unchanged(series):
        report = series.derive(CHAIN, dry_run=True)
    assert (report.dry_run, report.committed_version) == (True, 2)
    assert report.rows_computed == series.derive(CHAIN).rows_computed


def test_definitions_on_an_empty_table_hold_for_its_first_rows(root):
    table = create_series(root, schema=readings([]).schema)
    table.derive(CHAIN)
    table.append(readings([3, 1, 2]))
    assert_chain_holds(table)


@pytest.mark.parametrize(
    ("columns", "error", "words"),
    [
        ({"p": "q + 1", "q": "p + 1"}, QueryError, "'p'.*'q'|'q'.*'p'"),
        ({"twice": "total + 1"}, QueryError, "'twice'.*'total'|'total'.*'twice'"),
        ({"twice": "lag(twice)"}, QueryError, "'twice'"),
        ({"p": "temp + tmep"}, QueryError, r"(?s)(?=.*'p')(?=.*tmep)(?=.*\b8\b)"),
        ({"p": "1 + cube(temp)"}, QueryError, r"(?s)(?=.*'p')(?=.*cube)(?=.*\b5\b)"),
        ({"p": "NULL"}, QueryError, "'p'.*CAST"),
        ({"twice": "upper(note)"}, SchemaMismatchError, "'twice'.*string.*double"),
        ({"device": "note"}, SchemaMismatchError, "'device'.*key"),
        ({"absent": None}, IntarsiaError, "'absent'"),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_bad_definition_is_refused_with_its_column_and_cause(table, columns, error, words):
    with refused(table, error, words):
        table.derive({"fine": "temp + 1"} | columns, replace=True)


def test_another_type_takes_a_cast_or_a_new_column(table):
    table.derive({"rise": "CAST(length(note) AS DOUBLE)"})
    table.update_schema().drop_column("rise").commit()
    table.derive({"rise": "upper(note)"})
    assert cells(table, "rise")[:2] == ["A0", "A1"]


def test_a_partition_column_cannot_be_derived(root):
    table = derived_series(root, partition_by=["note"], hours=[0])
    with refused(table, SchemaMismatchError, "'note'.*partitioned"):
        table.derive({"note": "device"}, replace=True)


def test_a_table_with_no_key_is_refused_until_it_is_upgraded(table_of):
    table = table_of(numbered(x=[1, 2]))
    with refused(table, SchemaMismatchError, "'y'.*no key.*upgrade"):
        table.derive({"y": "x + 1"})
    table.upgrade(index_column="id")
    table.derive({"y": "rolling_sum(x, 2)"})
    assert column(table, "y") == [1, 3]


ASSIGNMENTS = {
    "update_rows": lambda t: update(t, keyed([("a", 0)], rise=[1.0])),
    "set_columns": lambda t: t.set_columns(keyed([("a", 0)], rise=[1.0])),
    "update_where": lambda t: t.update_where("temp = 0", {"rise": 1.0}),
    "backfill": lambda t: t.backfill(lambda b: b["temp"], reads=["temp"], columns=["rise"]),
    "retype": lambda t: t.retype_column("rise", pa.float32()),
}


@pytest.mark.parametrize("call", ASSIGNMENTS.values(), ids=ASSIGNMENTS)
def test_a_derived_column_is_not_assigned_until_it_is_forgotten(table, call):
    with refused(table, SchemaMismatchError, "'rise'.*derived.*forget"):
        call(table)
    table.derive({"rise": None})
    call(table)


@pytest.mark.parametrize(
    "call",
    [
        lambda t: t.update_schema().drop_column("n").commit(),
        lambda t: t.update_schema().widen_column("n", pa.int64()).commit(),
        lambda t: t.retype_column("n", pa.float64()),
    ],
    ids=["drop", "widen", "retype"],
)
def test_an_input_is_not_dropped_or_retyped_until_its_reader_is_forgotten(root, call):
    table = create_numbered(root)
    table.append(numbered(n=pa.array([1], pa.int32())))
    table.derive({"next": "n + 1"})
    with refused(table, SchemaMismatchError, "'n'.*'next' is derived from it.*forget"):
        call(table)
    table.derive({"next": None})
    call(table)


def test_a_file_is_not_added_as_it_is_but_its_rows_can_be_appended(table, tmp_path):
    pq.write_table(readings([6]), path := tmp_path / "more.parquet")
    with refused(table, SchemaMismatchError, "'twice'.*Append its rows"):
        table.new_append().add_data_file(path)
    table.append(pq.read_table(path))
    assert_chain_holds(table)


@pytest.fixture
def near_overflow(root):
    table = create_numbered(root)
    table.append(numbered(n=[1, 2, 3]))
    table.derive({"big": f"n * {2**61}"})
    return table


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda t: t.derive({"bigger": "big * 2"}), "'bigger'.*id=1"),
        (lambda t: t.append(numbered(3, n=[1, 4])), "'big'.*id=4"),
        (lambda t: t.update_where("id = 2", {"n": 4}), "'big'.*id=2"),
        (lambda t: t.upsert(numbered(2, n=[4, 1]), mode="patch"), "'big'.*id=2"),
    ],
    ids=["derive", "append", "update", "upsert"],
)
def test_an_overflow_names_the_key_and_changes_nothing(near_overflow, call, words):
    with refused(near_overflow, IntarsiaError, words):
        call(near_overflow)


def test_the_writer_refuses_a_failing_row_alone(near_overflow):
    failures = []
    options = {"duplicates": "last", "on_error": lambda given, _: failures.extend(given)}
    with near_overflow.writer(flush="1h", **options) as writer:
        writer.write([{"id": id, "n": n} for id, n in [(0, 9), (1, 0), (3, 1), (4, 9), (5, 0)]])
    assert rows(failures) == rows([{"id": 0, "n": 9}, {"id": 4, "n": 9}])
    near_overflow.refresh()
    assert column(near_overflow, "big") == [0, 0, 2**61, 2**61, 3 * 2**61]


def test_a_table_takes_2000_definitions_and_no_more(root):
    table = create_numbered(root)
    table.append(numbered(n=[1]))
    table.derive({f"c{i}": f"n + {i}" for i in range(2000)})
    with refused(table, intarsia.InputError, "2,?000.*forget"):
        table.derive({"more": "n"})
    table.derive({"c0": None, "more": "n"})
    table.append(numbered(1, n=[2]))
    assert (column(table, "c1999"), column(table, "more")) == ([2000, 2001], [1, 2])


def test_renamed_inputs_and_columns_are_followed(table):
    table.update_schema().rename_column("temp", "air temp").rename_column("twice", "temp").commit()
    texts = ['"air temp" * 2', "rolling_sum(temp, '3h')", '"air temp" - lag("air temp")']
    assert table.derived()["definition"].to_pylist() == texts
    with unchanged(table):
        table.derive(dict(zip(["temp", "total", "rise"], texts, strict=True)))
    table.upsert(keyed([("a", 6)], **{"air temp": [10.0]}))
    assert [cells(table, name)[-1] for name in ("temp", "total", "rise")] == [20, 38, 5]


@pytest.mark.parametrize("call", ["append", "upsert"])
def test_a_source_may_hold_a_derived_column_and_the_report_says_it_was_not_used(table, call):
    report = getattr(table, call)(readings([6]).append_column("twice", pa.array([-1.0, -1.0])))
    assert "'twice'" in report.note and "not used" in report.note
    assert_chain_holds(table)
    assert getattr(table, call)(readings([7])).note is None


def test_the_usual_append_adds_one_file_and_computes_only_its_rows(table):
    before = files(table)
    with counted() as growth:
        report = table.append(readings([6, 7]))
    assert (summary(table)["operation"], growth["cells_computed"]) == ("append", 3 * 4)
    assert len(report.files) == 1 and files(table) == before | set(report.files)
    assert_chain_holds(table)


def test_an_update_computes_that_entity_as_far_as_the_windows_reach(table, mode):
    with counted() as growth:
        update(table, keyed([("a", 1)], temp=[50.0]), mode=mode)
    assert growth["cells_computed"] == 1 + 3 + 2
    assert_chain_holds(table)


def test_the_bases_of_a_repair_are_the_values_in_the_data_file(root):
    table = derived_series(root, range(200))
    for temp in (50.0, 60.0):  # The second repair reads cells that the first has patched.
        update(table, keyed([("a", 7), ("b", 150)], temp=[temp, temp]), mode="patch")
    assert_chain_holds(table)
    [file] = table.scan().files()
    data = pq.read_table(file.path)
    names = {field.metadata[b"PARQUET:field_id"].decode(): field.name for field in data.schema}
    checked = []
    for patch in map(pq.read_table, file.patch_files):
        for base in (name for name in patch.column_names if name.startswith("_base_")):
            checked.append(names[base.removeprefix("_base_")])
            assert patch[base] == data[checked[-1]].take(patch["_pos"])
    assert sorted(checked) == sorted(2 * ["temp", *CHAIN])


@pytest.mark.parametrize("intruder", [1e300, float("inf"), float("nan")])
def test_a_stored_window_recovers_when_a_wild_value_is_corrected(root, intruder, mode):
    table = derived_series(root, range(6), {"sum": "rolling_sum(temp, '2h')"})
    update(table, keyed([("a", 2)], temp=[intruder]), mode=mode)
    assert repr(cells(table, "sum")) == repr([0.0, 1.0, intruder, intruder, 7.0, 9.0])
    update(table, keyed([("a", 2)], temp=[1e-300]), mode=mode)
    assert cells(table, "sum") == [0, 1, 1, 3, 7, 9] and stale(table) == {"sum": 0}


def test_a_stored_window_follows_a_nested_input(root, mode):
    table = create_series(root)
    table.append(keyed([("a", 0), ("a", 2)], point=[{"x": 1, "tags": ["p"]}, {"x": 3, "tags": []}]))
    table.derive({"last": "lag(point)", "sum": "rolling_sum(point.x, '3h')"})
    table.upsert(keyed([("a", 0), ("a", 1)], point=[{"x": 5, "tags": ["q"]}, None]), mode=mode)
    assert cells(table, "last") == [None, {"x": 5, "tags": ["q"]}, None]
    assert cells(table, "sum") == [5, 5, 8]
    table.append(keyed([("a", 3)], point=[{"x": 0, "tags": None}]))
    assert cells(table, "last")[-1] == {"x": 3, "tags": []} and not any(stale(table).values())
    with refused(table, intarsia.SchemaMismatchError, "'last' is derived from it"):
        table.update_schema().drop_column(("point", "tags")).commit()


def test_an_update_of_another_column_computes_nothing(table, mode):
    with counted() as growth:
        table.update_where("temp = 1", {"note": "seen"}, mode=mode)
    assert growth["cells_computed"] == 0


@pytest.mark.parametrize("setting", [None, "rewrite", "patch"])
def test_a_call_with_no_mode_stores_repairs_as_the_property_says(root, setting):
    properties = {"intarsia.repair-mode": setting} if setting else {}
    table = derived_series(root, hours=[0, 2, 3], properties=properties)
    before = files(table)
    report = table.append(readings([1]))
    assert (before <= files(table)) == (report.note is not None) == (setting == "patch")
    assert_chain_holds(table)


def test_replacing_a_partition_repairs_the_next_one(root):
    table = derived_series(root, hours=range(21, 27), partition_by=["day(ts)"])
    table.dynamic_partition_overwrite(readings([20, 22]))
    assert_chain_holds(table)


@pytest.fixture
def counts(root):
    table = create_numbered(root)
    table.append(numbered(n=[0, 1, 2, 3, 4]))
    table.derive({"sum": "rolling_sum(n, 2 ROWS)"})
    return table


def test_an_equality_delete_by_an_input_or_a_derived_column_is_repaired(counts):
    counts.delete_by_equality(pa.table({"n": [1]}), ["n"])
    assert column(counts, "sum") == [0, 2, 5, 7]
    counts.delete_by_equality(pa.table({"sum": [2]}), ["sum"])
    assert column(counts, "sum") == [0, 3, 7]


@pytest.mark.parametrize("setting", ["rewrite", "patch"])
def test_a_repaired_cell_is_not_taken_by_the_delete_that_caused_it(counts, setting):
    counts.update_where("id = 2", {"n": 1})
    counts.update_where("id = 3", {"n": 1})
    counts.update_where("id = 4", {"n": 2})
    counts.set_properties({"intarsia.repair-mode": setting})
    counts.delete_by_equality(pa.table({"sum": [1]}), ["sum"])
    counts.fold()
    assert (column(counts, "id"), column(counts, "sum")) == ([0, 2, 3, 4], [0, 1, 2, 3])


@pytest.mark.parametrize("name", ["n", "sum"])
def test_a_cell_may_get_the_value_that_an_earlier_delete_named(counts, mode, name):
    counts.delete_by_equality(pa.table({name: [50]}), [name])
    counts.update_where("id = 1", {"n": 50}, mode=mode)
    assert column(counts, "sum") == [0, 5, 7, 50, 52]


def test_a_keyed_table_that_is_no_time_series_takes_all_but_windows(table_of, mode):
    table = table_of(numbered(x=[1, 2, 3]), keys=["id"])
    with refused(table, IntarsiaError, "'y'.*time.series"):
        table.derive({"y": "lag(x)"})
    table.derive({"y": "x * 10", "z": "y + id"}, mode=mode)
    table.upsert(numbered(2, x=[5, 6]), mode=mode)
    table.update_where("id = 0", {"x": 0}, mode=mode)
    table.delete_where("id = 1")
    assert (column(table, "z"), stale(table)) == ([0, 52, 63], {"y": 0, "z": 0})


def test_rows_that_share_an_identifier_keep_their_own_values(table_of):
    table = table_of(numbered(x=[1]), numbered(x=[2]), keys=["id"])
    table.derive({"y": "x * 10"})
    table.update_where("x = 2", {"x": 3})
    assert column(table, "y") == [10, 30]


def test_the_zone_cannot_change_under_a_column_that_rests_on_it(root):
    table = derived_series(root, [0], {"clock": "hour(ts)"}, timezone="Asia/Tokyo")
    assert cells(table, "clock") == [9]
    with refused(table, IntarsiaError, "intarsia.timezone"):
        table.set_properties({"intarsia.timezone": "UTC"})


def lineage(table):
    names = ["device", "ts", "_row_id", "_last_updated_sequence_number"]
    found = map(dict.values, table.scan(names).to_arrow().to_pylist())
    return {(device, ts): tuple(rest) for device, ts, *rest in found}


def test_repairs_keep_row_ids_and_stamp_only_the_rows_that_change(root):
    table = create_series(root, format_version=3)
    table.append(readings(range(6)))
    first = lineage(table)
    table.derive(CHAIN)
    update(table, keyed([("a", 1)], temp=[50.0]))
    changed = {("a", hour(at)) for at in (1, 2, 3)}
    assert lineage(table) == {key: (first[key][0], 3 if key in changed else 2) for key in first}


def test_late_rows_that_lose_a_race_are_stamped_with_their_own_commit(root):
    table = derived_series(root, [100], {"before": "lag(temp)"}, format_version=3)
    rival = intarsia.Table.open(root)
    table.append(stream(readings(range(20)), lambda: rival.append(readings([1], "z"))))
    stamps = {lineage(table)[device, hour(at)][1] for device in "ab" for at in (0, 1)}
    assert stamps == {table.metadata()["last-sequence-number"]}


@pytest.mark.parametrize("hours", [[6], range(6, 60)], ids=["small", "large"])
def test_an_append_computes_the_columns_that_a_rival_has_defined_meanwhile(series, hours):
    rival = intarsia.Table.open(series.root())
    series.append(stream(readings(hours), lambda: rival.derive(CHAIN)))
    assert_chain_holds(series)


@pytest.mark.parametrize("expression", ["x::VARCHAR", "lag(x::VARCHAR, 1)"])
def test_a_large_append_outlives_the_version_that_it_began_on(root, expression):
    table = create_numbered(root)
    table.append(numbered(x=[0]))
    table.derive({"text": expression})
    late = numbered(2, x=list(range(2, 5000)))

    def batches():
        yield from late.slice(0, 10).to_batches()
        rival = intarsia.Table.open(root)
        rival.append(numbered(1, x=[1]))
        rival.expire_snapshots(keep_last=1)
        rival.vacuum(older_than="0s")
        yield from late.slice(10).to_batches()

    table.append(pa.RecordBatchReader.from_batches(late.schema, batches()))
    texts = [str(x) for x in range(5000)]
    expected = [None, *texts[:-1]] if "lag" in expression else texts
    assert table.scan(order="key").to_arrow()["text"].to_pylist() == expected


def test_windows_span_blocks_under_a_small_memory_limit(root, small_memory, mode):
    count = 150_000
    values = [number * 7919 % 101 for number in range(count)]
    table = create_numbered(root)
    data = numbered(x=values)
    for rest in (0, 1):
        table.append(data.take(list(range(rest, count, 3))), max_rows_per_row_group=9000)
    table.derive({"sum": "rolling_sum(x, 3)", "old": "lag(sum, 2)"}, mode=mode)
    table.append(data.take(list(range(2, count, 3))))
    table.update_where("x = 5", {"x": 500}, mode=mode)
    values = [500 if value == 5 else value for value in values]
    sums = [sum(values[max(0, at - 2) : at + 1]) for at in range(count)]
    stored = table.scan(order="key").to_arrow()
    assert stored["sum"].equals(pa.chunked_array([sums]))
    assert stored["old"].equals(pa.chunked_array([[None, None, *sums[:-2]]]))


def test_derive_finishes_beside_a_steady_writer(series, mode):
    stop = threading.Event()

    def collect():
        with intarsia.Table.open(series.root()).writer(flush="1h", duplicates="last") as writer:
            at = 4
            while not stop.is_set():
                writer.write(readings([at // 2, at]))
                writer.flush()
                at += 1

    thread = threading.Thread(target=collect)
    thread.start()
    try:
        wait_until(lambda: series.refresh() > 5)
        version = series.derive(CHAIN, mode=mode).committed_version
        wait_until(lambda: series.refresh() > version + 2)
    finally:
        stop.set()
        thread.join()
    series.refresh()
    assert_chain_holds(series)
