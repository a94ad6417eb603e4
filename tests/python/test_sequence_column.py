"""With a sequence column, rows may share an entity and a time, in every call that knows keys."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import advises, refused, rows
from series import TIMESTAMPTZ, create_series, hour, keyed, update, updated

import intarsia

KEY = ["device", "ts", "seq"]
# Above every time, so that code which takes it for the index goes wrong.
HUGE = 2**62
TICKS = pa.schema(
    {"device": pa.string(), "ts": TIMESTAMPTZ, "seq": pa.int64(), "price": pa.float64()}
)


def ticks(*listed):
    """Each is a device, an hour, a sequence number and a price."""
    named = [dict(zip(TICKS.names, (d, hour(at), *rest), strict=True)) for d, at, *rest in listed]
    return pa.Table.from_pylist(named, TICKS)


# The highest number is neither the last to arrive nor at the newest time.
STORED = ticks(("a", 2, 5, 1), ("a", 0, 9, 2), ("a", 2, -1, 3), ("b", 0, 5, 4), ("a", 2, 3, 5))


def create_ticks(root, **options):
    return create_series(root, **{"index_granularity": None, "sequence_column": "seq"} | options)


@pytest.fixture(params=[TICKS, None], ids=["given_schema", "first_append"])
def table(request, root):
    table = create_ticks(root, schema=request.param)
    table.append(STORED.slice(0, 3))
    table.append(STORED.slice(3))
    return table


@pytest.fixture
def holds(judges):
    """Checks the table's rows through every reader, before and after a fold."""

    def check(table, *parts):
        listed = [r for p in parts for r in (p.to_pylist() if isinstance(p, pa.Table) else p)]
        ordered = sorted(listed, key=lambda row: [row[name] for name in KEY])
        newest = list({row["device"]: row for row in ordered}.values())
        for _ in range(2):
            assert table.scan(order="key").to_arrow().to_pylist() == ordered
            assert table.latest().to_pylist() == newest
            assert table.get(pa.Table.from_pylist(listed)).to_pylist() == listed
            assert table.verify(deep=True).ok
            table.fold()
        judges.agree(table, ordered)

    return check


def test_the_key_ends_in_the_sequence_column_for_every_engine(table, holds):
    holds(table, STORED)
    metadata = table.metadata()
    ids = {field["name"]: field["id"] for field in metadata["schemas"][-1]["fields"]}
    key = [ids[name] for name in KEY]
    assert sorted(metadata["schemas"][-1]["identifier-field-ids"]) == sorted(key)
    assert [field["source-id"] for field in metadata["sort-orders"][-1]["fields"]] == key
    assert intarsia.TimeSeriesTable.open(table.root()).index_spec()["sequence_column"] == "seq"
    assert "sequence-column" in table.info().reader_features


def test_only_the_whole_key_is_a_duplicate(table, holds):
    for source in (ticks(("a", 2, 3, 0)), ticks(("c", 0, 1, 0), ("c", 0, 1, 1))):
        with refused(table, intarsia.DuplicateKeyError, "seq=") as caught:
            table.append(source)
        assert caught.value.example_key == source.select(KEY).to_pylist()[0]
        assert "sequence_column" not in str(caught.value)
    for source in (late := [ticks(("a", 2, 4, 6), ("a", 0, 3, 7)), ticks(("b", 0, 6, 8))]):
        table.append(source)
    holds(table, STORED, *late)


@pytest.mark.parametrize("number", [HUGE, -HUGE])
def test_a_number_is_never_taken_for_a_time(root, number, mode, holds):
    table = create_ticks(root, schema=TICKS, partition_by=["day(ts)"])
    rival = intarsia.TimeSeriesTable.open(root)
    table.append(first := ticks(("a", 0, number, 1), ("a", 30, number, 2)))
    for handle in (table, rival):
        with pytest.raises(intarsia.DuplicateKeyError):
            handle.append(first.slice(1))
    table.upsert(second := ticks(("a", 0, number, 3), ("a", 1, number, 4)), mode=mode)
    update(table, third := ticks(("a", 30, number, 5)), KEY, mode=mode)
    holds(table, second, third)


def test_rival_appends_conflict_only_on_the_whole_key(table, holds):
    first, second = (intarsia.TimeSeriesTable.open(table.root()) for _ in "12")
    table.append(ticks(("a", 2, 7, 6)))
    first.append(ticks(("a", 2, 6, 7)))
    with pytest.raises(intarsia.DuplicateKeyError):
        second.append(ticks(("a", 2, 7, 8)))
    holds(first, STORED, ticks(("a", 2, 7, 6), ("a", 2, 6, 7)))


def test_a_row_needs_its_number(table):
    for source in (ticks(("a", 3, None, 0)), ticks(("a", 3, 1, 0)).drop_columns("seq")):
        with refused(table, intarsia.IntarsiaError, "seq"):
            table.append(source)


@pytest.mark.parametrize("name", ["price", "nope", "ts", "device"])
def test_the_sequence_column_is_an_integer_column_of_its_own(tables_folder, name):
    with advises(name):
        create_ticks(tables_folder / "given", sequence_column=name, schema=TICKS)
    with advises(name):
        create_ticks(tables_folder / "appended", sequence_column=name).append(STORED)


@pytest.mark.parametrize("type", [pa.int8(), pa.int32(), pa.uint32(), pa.uint64()], ids=str)
def test_any_integer_type_may_number_the_rows(root, type):
    table = create_ticks(root)
    table.append(keyed([("a", 0)] * 2, seq=pa.array([100, 2], type), price=[1, 2]))
    assert table.latest()["price"].to_pylist() == [1]


def test_an_upsert_matches_the_whole_key(table, mode, holds):
    changed, new = ticks(("a", 2, 3, 50), ("a", 2, 5, 10)), ticks(("a", 2, 4, 40))
    source = pa.concat_tables([ticks(("a", 2, 4, 0)), changed, new])
    with refused(table, intarsia.KeyMatchError, "seq=4"):
        table.upsert(source, mode=mode)
    table.upsert(source, mode=mode, duplicates="last")
    holds(table, updated(STORED, changed, KEY), new)


def test_an_upsert_deletes_the_other_rows_of_a_time_that_it_lacks(table, holds):
    table.upsert(kept := ticks(("a", 2, 3, 50)), delete_missing="device = 'a'")
    holds(table, kept, ticks(("b", 0, 5, 4)))


def test_an_update_names_one_row_of_a_time(table, mode, holds):
    source, options = ticks(("a", 2, 3, 50)), {"columns": ["price"], "mode": mode}
    with refused(table, intarsia.IntarsiaError, "seq"):
        table.update_rows(source.drop_columns("seq"), expected_version=table.version(), **options)
    with refused(table, intarsia.KeyMatchError, "seq=4"):
        table.update_rows(ticks(("a", 2, 4, 0)), expected_version=table.version(), **options)
    table.update_rows(source, expected_version=table.version(), **options)
    holds(table, updated(STORED, source, KEY))


def test_set_columns_and_backfill_give_each_row_its_own_value(table, mode, holds):
    sizes = STORED.select(KEY).append_column("size", [[1, 2, 3, 4, 5]]).slice(1)
    table.set_columns(sizes, mode=mode)
    table.backfill(
        lambda batch: {"minus": pc.negate(batch["seq"])},
        reads=["seq"],
        columns=pa.schema({"minus": pa.int64()}),
        mode=mode,
    )
    holds(table, [row | {"minus": -row["seq"]} for row in updated(STORED, sizes, KEY)])


def test_the_sequence_column_is_guarded_as_part_of_the_key(table):
    for change in (
        lambda: table.update_where("price = 1", {"seq": 3}),
        lambda: table.update_schema().drop_column("seq").commit(),
        lambda: table.retype_column("seq", pa.string()),
        lambda: table.backfill(lambda batch: batch, reads=["seq"], columns=["seq"]),
    ):
        with refused(table, intarsia.IntarsiaError, "seq"):
            change()


def test_a_widened_sequence_column_keeps_the_order(root, holds):
    table = create_ticks(root, schema=TICKS.set(2, pa.field("seq", pa.int32())))
    table.append(STORED)
    update(table, changed := ticks(("a", 2, 3, 50)), KEY, mode="patch")
    table.update_schema().widen_column("seq", pa.int64()).commit()
    table.append(wide := ticks(("a", 2, 2**40, 6), ("b", 0, -(2**63), 7)))
    holds(table, updated(STORED, changed, KEY), wide)


def test_changes_tell_the_rows_of_a_time_apart(table, mode):
    before = table.version()
    table.upsert(ticks(("a", 2, 3, 50), ("a", 2, 4, 40)), mode=mode)
    table.delete_where("seq = -1")
    found = table.changes(before).read_all()
    assert found.column_names == [*KEY, "change", "old_price", "new_price"]
    assert sorted(tuple(row.values())[2:] for row in found.to_pylist()) == [
        (-1, "delete", 3, None),
        (3, "update", 5, 50),
        (4, "insert", None, 40),
    ]


def test_a_delete_uncovers_the_next_number_and_a_rollback_undoes_it(table, delete_mode, holds):
    before = table.version()
    table.delete_where("price = 1", delete_mode)
    holds(table, STORED.slice(1))
    assert table.latest(version=before)["seq"].to_pylist() == [5, 5]
    table.rollback(version=before)
    holds(table, STORED)


def test_the_highest_number_comes_last_in_joins_and_aggregates(table):
    labels = keyed([("a", 2)])
    assert table.join_asof(labels).to_arrow().to_pylist() == STORED.slice(0, 1).to_pylist()
    assert table.join_asof(labels, allow_exact_matches=False).to_arrow()["seq"].to_pylist() == [9]
    aggregates = {name: f"{name}(price)" for name in ("first", "last", "time_weighted_mean")}
    (found,) = table.resample("1h", aggregates, start=hour(2)).to_arrow().to_pylist()
    assert [found[name] for name in aggregates] == [3, 1, 1]


def test_coverage_counts_a_time_once(table):
    with advises("every"):
        table.coverage()
    found = table.coverage(every="1h").select(["device", "filled", "expected"])
    assert [tuple(row.values()) for row in found.to_pylist()] == [("a", 2, 3), ("b", 1, 3)]
    assert table.gaps(every="1h", entity="a")["start"].to_pylist() == [hour(1)]
    assert table.last_full_window(1, every="1h")["start"].to_pylist() == [hour(2), hour(0)]


def test_optimize_stores_rows_in_key_order(table, holds):
    update(table, changed := ticks(("a", 2, 3, 50)), KEY, mode="patch")
    table.optimize()
    assert table.info().files == 1
    assert table.scan().to_arrow()["seq"].to_pylist() == [9, -1, 3, 5, 5]
    holds(table, updated(STORED, changed, KEY))


def test_verify_finds_a_whole_key_that_another_engine_repeats(table, by_pyiceberg):
    again = ticks(("a", 2, 5, 99)).cast(table.schema())
    by_pyiceberg(table, lambda theirs: theirs.append(again))
    assert not table.verify(deep=True).ok
    assert table.latest()["price"].to_pylist() == [99, 4]


def test_the_key_columns_may_be_renamed(table, judges):
    before, names = table.version(), ["unit", "at", "number", "price"]
    change = table.update_schema().rename_column("device", "unit").rename_column("ts", "at")
    change.rename_column("seq", "number").commit()
    assert table.index_spec()["sequence_column"] == "number"
    table.append(late := ticks(("a", 2, 4, 6)).rename_columns(names))
    with refused(table, intarsia.DuplicateKeyError, "number=4"):
        table.append(late)
    assert table.latest()["number"] == table.latest(version=before)["seq"]
    assert table.get(STORED, version=before).to_pylist() == STORED.to_pylist()
    judges.agree(table, STORED.rename_columns(names), late)


@pytest.mark.filterwarnings("ignore:The source has rows from as early")
def test_retention_goes_by_the_index(root, holds):
    table = create_ticks(root, retention="1d")
    recent = ticks(("a", 0, 2, 1), ("a", 0, 1, 2))
    recent = recent.set_column(1, "ts", [[datetime.now(UTC) - timedelta(hours=1)] * 2])
    table.append(pa.concat_tables([STORED, recent]))
    table.maintain()
    holds(table, recent)


@pytest.mark.parametrize("duplicates", ["error", "first", "last"])
def test_a_writer_takes_only_the_whole_key_for_a_duplicate(table, mode, duplicates, holds):
    new = ticks(("a", 2, 4, 6), ("a", 0, 1, 7), ("a", 3, 2, 8), ("a", 3, 1, 9), ("b", -5, 5, 1))
    again, rejected = ticks(("a", 2, 3, 50), ("a", 3, 2, 80), ("b", 0, HUGE, 90)), []
    table.append(huge := ticks(("b", 0, HUGE, 0)))

    def on_error(given, error):
        rejected.extend(given)

    with table.writer(flush="1h", duplicates=duplicates, mode=mode, on_error=on_error) as writer:
        writer.write(new.to_pylist())
        writer.write(again.to_pylist())
    expected = pa.concat_tables([STORED, huge, new])
    assert rows(rejected) == rows(again if duplicates == "error" else [])
    holds(table, updated(expected, again, KEY) if duplicates == "last" else expected)
