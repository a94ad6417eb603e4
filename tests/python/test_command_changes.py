"""The commands that make, change, read and drop tables."""

import os
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from checks import unchanged
from commands import KEY, column, json_rows, on_terminal, report, run

import intarsia

pytestmark = pytest.mark.usefixtures("exports")


def follow_undo(printed):
    run(printed.partition("To undo: intarsia ")[2])


def test_create_makes_a_time_series_that_the_first_rows_complete():
    run(f"create air.weather {KEY} --ingest-time --partition-by site --property owner=me")
    assert "To undo" not in run("append air.weather january.csv february.csv")
    table = intarsia.TimeSeriesTable.open("warehouse/air/weather")
    assert set(table.schema().names) == {"site", "at", "temp", "wind", "_ingest_ts"}
    assert (table.info().partition_by, table.properties()["owner"]) == (("site",), "me")


def test_create_takes_columns_for_both_kinds_of_table():
    run("create ./lake/days --column day=date --column 'price=decimal(9, 2)' --index Day")
    assert intarsia.Table.open("lake/days").index_spec()["index_type"] == "date"
    run(
        "create ./sites --column code=string --column 'v=list<float>' --key code --format-version 3"
    )
    table = intarsia.Table.open("sites")
    assert table.schema().types == [pa.string(), pa.list_(pa.float32())]
    assert (table.schema()[0].nullable, table.info().format_version) == (False, 3)
    assert "already" in run("create ./sites --index at", status=1)


def test_append_with_a_batch_id_happens_once(weather):
    Path("more.csv").write_text("site,at,temp,wind\nc,2024-03-01T00:00Z,1,2\n")
    assert "Appended 1 row" in run("append air.weather more.csv --batch-id march")
    assert "already" in run("append air.weather more.csv --batch-id march")
    assert len(column(weather, "site")) == 5
    assert "intarsia ls" in run("append air.absent more.csv", status=1)


def test_upsert_replaces_a_day_and_prints_how_to_undo_it(weather):
    Path("day.csv").write_text("site,at,temp\na,2024-01-01T00:00Z,1\na,2024-01-01T05:00Z,2\n")
    printed = run("-w warehouse upsert air.weather day.csv --delete-missing", "site = 'a'")
    assert printed.startswith("Updated 1 row of air.weather, deleted 2 and added 1.")
    assert column(weather, "wind").to_pylist() == [5, None, 7]
    assert "To undo: intarsia -w warehouse rollback air.weather --version 2" in printed
    follow_undo(printed)
    assert column(weather, "temp").to_pylist() == [32, 41, 59, None]


def test_update_sets_the_other_columns_at_the_expected_version(weather):
    Path("fix.csv").write_text("WIND,site,at\n,a,2024-01-01T01:00Z\n")
    with unchanged(weather):
        run("update air.weather fix.csv --expect-version 1", status=3)
    assert report("update air.weather fix.csv --expect-version 2")["rows_updated"] == 1
    assert column(weather, "wind").to_pylist() == [5, None, None, 7]


def test_update_matches_on_other_columns_and_refuses_missing_rows(weather):
    Path("all.csv").write_text("site,wind\na,0\n")
    Path("new.csv").write_text("site,at,wind\nz,2024-01-01T01:00Z,1\n")
    Path("keys.csv").write_text("site,at\na,2024-01-01T01:00Z\n")
    with unchanged(weather):
        assert "intarsia upsert" in run("update air.weather new.csv", status=1)
        assert "nothing to set" in run("update air.weather keys.csv", status=1)
    run("update air.weather all.csv --on site --match all")
    assert column(weather, "wind").to_pylist() == [0, 0, 0, 7]


def test_patch_says_who_cannot_see_it_until_it_is_folded(weather):
    assert "intarsia fold air.weather" in run("backfill air.weather --set 'c = temp' --mode patch")
    assert "1 pending" in run("info air.weather")
    assert run("fold air.weather").startswith("Folded 1 patch into 1 data file")
    assert "no pending patch" in run("fold air.weather")
    assert column(weather, "c").to_pylist() == [32, 41, 59, None]
    assert sorted(row["new_c"] for row in json_rows("changes air.weather")) == [32, 41, 59]


@pytest.mark.parametrize("assignments", ["--set 'my c = 1'", "--set 'wind = 0'"])
def test_backfill_prints_how_to_undo_it(weather, assignments):
    before = json_rows("scan air.weather")
    follow_undo(run(f"backfill air.weather {assignments}"))
    assert json_rows("scan air.weather") == before


def test_delete_can_be_seen_in_changes_and_in_the_past(weather, delete_mode):
    run("alter air.weather --tag full")
    assert (
        report(f"delete air.weather --where 'temp > 40' --mode {delete_mode}")["rows_deleted"] == 2
    )
    assert [row["change"] for row in json_rows("changes air.weather")] == ["delete"] * 2
    assert json_rows("changes air.weather --from 2 --to 3") == []
    snapshot = report("history air.weather")["snapshots"][0]["snapshot_id"]
    assert str(snapshot) in run("history air.weather")
    for then in ["--version 2", "--tag full", f"--snapshot {snapshot}"]:
        assert len(json_rows(f"scan air.weather {then}")) == 4
    assert len(json_rows("scan air.weather --as-of 2999-01-01")) == 2
    run(f"rollback air.weather {snapshot}")
    assert len(json_rows("scan air.weather --limit 3")) == 3
    assert [row["change"] for row in json_rows("changes air.weather")] == ["insert"] * 2
    assert "newest is 5" in run("rollback air.weather --version 6", status=1)


def test_alter_changes_columns_in_one_commit(weather):
    done = report("alter air.weather --add ok=boolean --rename temp=f --drop wind")
    assert (done["committed_version"], column(weather, "f")[0].as_py()) == (3, 32)
    assert weather.schema().names == ["site", "at", "f", "ok"]
    with unchanged(weather):
        run("alter air.weather --add more=long --drop site", status=1)


def test_alter_retypes_a_column_for_a_file_that_asks_for_it(weather):
    assert "alter --retype" in run("append air.weather february.csv", status=1)
    run("alter air.weather --retype temp=double")
    run("append air.weather february.csv")
    assert column(weather, "temp").to_pylist() == [32, 41, 59, 27.5, None]


def test_alter_sets_properties_and_tags(weather):
    run("alter air.weather --property a=1 --property b=x=y")
    run("alter air.weather --unset-property a")
    run("alter air.weather --tag t")
    run("alter air.weather --drop-tag t")
    done = report("info air.weather")
    assert (done["properties"].get("a"), done["properties"]["b"]) == (None, "x=y")
    assert done["history"][0]["refs"] == ["main"]


def test_ls_lists_the_tables_even_beside_a_broken_one(weather):
    assert run("ls").splitlines()[2].split()[:4] == ["air.weather", "2", "4", "4"]
    assert "no tables" in run("ls sea")
    shutil.copytree(weather.root(), "warehouse/air/broken")
    Path("warehouse/air/broken/metadata/v2.metadata.json").write_text("{")
    shown = on_terminal("ls", NO_COLOR="1")
    assert "Warning: air.broken" in shown and "air.weather" in shown
    run("drop air.broken --yes")
    assert [table["table"] for table in report("ls")] == ["air.weather"]


def test_drop_asks_first(weather):
    with unchanged(weather):
        assert "cannot be undone" in on_terminal("drop air.weather", typed=b"\n", status=1)
    assert "Dropped" in on_terminal("drop ./warehouse/air/weather/", typed=b"y\n")
    assert not os.path.exists(weather.root())
    run("drop air.weather --yes", status=1)


def test_drop_spares_a_folder_that_holds_other_files(weather):
    shutil.copy("january.csv", weather.root())
    with unchanged(weather):
        assert "january.csv" in run("drop air.weather --yes", status=1)


def test_update_adds_columns_in_one_commit_and_rebases(weather):
    Path("scores.csv").write_text("site,at,score\na,2024-01-01T00:00:00Z,1\n")
    assert "`intarsia update --add-columns`" in run("update air.weather scores.csv", status=1)
    assert report("update air.weather scores.csv --add-columns")["columns_added"] == ["score"]
    assert weather.refresh() == 3
    run("delete air.weather --where \"site = 'b'\"")
    stale = "update air.weather scores.csv --expect-version 3"
    assert "pass --rebase" in run(stale, status=3)
    assert "Updated 1 row" in run(stale, "--rebase")


def test_upsert_patches_keeps_and_counts_what_it_drops(weather):
    Path("fix.csv").write_text("site,at,temp,wind\n" + "a,2024-01-01T00:00:00Z,,9\n" * 3)
    printed = run("upsert air.weather fix.csv --duplicates last --nulls keep --mode patch")
    assert "Dropped 2 rows" in printed and "intarsia fold air.weather" in printed
    assert (column(weather, "temp")[0].as_py(), column(weather, "wind")[0].as_py()) == (32, 9)
