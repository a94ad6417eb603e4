"""`intarsia derive`, and what the other commands say of derived columns."""

import re
import shlex
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import unchanged
from click.testing import CliRunner
from commands import column, report, run
from documents import commit_by_hand

import intarsia
from intarsia.command import main

pytestmark = pytest.mark.usefixtures("exports")

TOTAL = "total = rolling_sum(temp, '2h')"
FOLD = "Other engines see the old values until: intarsia fold air.weather"
UNUSED = "The source's values for 'total' were not used, since derived columns are computed."
WRITES = ["append", "upsert", "import", "import --duplicates last"]


@pytest.fixture
def derived(weather):
    run("derive air.weather --set", TOTAL)
    weather.refresh()
    return weather


@pytest.fixture
def stale(derived):
    run("rollback air.weather --version 2")
    derived.refresh()
    return derived


def values(table, name="total"):
    return column(table, name).to_pylist()


def lines(printed):
    return [" ".join(line.split()) for line in printed.splitlines()]


def undo(printed):
    for step in printed.splitlines()[-1].removeprefix("To undo: ").split(" && "):
        run("", *shlex.split(step)[1:])


def test_columns_are_added_in_one_commit_and_later_writes_repair_them(weather):
    printed = run("derive air.weather --set 'half = total / 2' --set", TOTAL)
    assert printed.splitlines() == [
        "Added the column half.",
        "Added the column total.",
        "Computed half in 4 rows.",
        "Computed total in 4 rows.",
        "Updated air.weather. It is at version 3.",
        "To undo: intarsia alter air.weather --drop half --drop total",
    ]
    assert values(weather) == [32, 73, 100, None]
    run("backfill air.weather --set 'temp = 0' --where 'temp = 41'")
    assert values(weather, "half") == [16, 16, 29.5, None]
    undo(printed)
    assert report("info air.weather")["derived"] == []


def test_json_is_the_report(weather):
    assert report("derive air.weather --set", TOTAL) == {
        "starting_version": 2,
        "committed_version": 3,
        "dry_run": False,
        "rows_computed": {"total": 4},
        "note": None,
    }


@pytest.mark.parametrize("words", [[], ["--set", TOTAL], ["--forget", "wind"]])
def test_with_nothing_to_do_nothing_is_committed(derived, words):
    with unchanged(derived):
        printed = run("derive air.weather", *words)
    assert printed == "There was nothing to change in air.weather. It is at version 3.\n"


def test_dry_run_only_counts(weather):
    with unchanged(weather):
        assert run("derive air.weather --dry-run --set", TOTAL).splitlines() == [
            "Would compute total in 4 rows.",
            "This was a dry run, so air.weather was not changed. It is at version 2.",
        ]
        assert report("derive air.weather --dry-run --set", TOTAL)["dry_run"]


def test_a_changed_definition_shows_the_former_one(derived):
    printed = run("derive air.weather --set 'total = temp + 1'")
    assert "Changed the definition of total, which was: rolling_sum(temp, '2h')" in printed
    assert "undo" not in printed and values(derived) == [33, 42, 60, None]


def test_forget_keeps_the_values_and_ends_the_repairs(derived):
    assert "forgot its definition: rolling_sum" in run("derive air.weather --forget total")
    run("backfill air.weather --set 'temp = 0'")
    assert values(derived) == [32, 73, 100, None]


def test_a_plain_column_needs_replace_and_can_be_had_back(weather):
    with unchanged(weather):
        message = run("derive air.weather --set 'wind = 1'", status=1)
    assert "Choose another name, or pass --replace." in message
    printed = run("derive air.weather --set 'wind = 1' --replace")
    assert "Took over the column wind." in printed and values(weather, "wind") == [1] * 4
    undo(printed)
    assert values(weather, "wind") == [5, 1048, None, 7]
    assert report("info air.weather")["derived"] == []


def test_a_patch_comes_with_the_advice_to_fold(weather):
    printed = run("derive air.weather --mode patch --set", TOTAL)
    assert FOLD in printed.splitlines() and "fold()" not in printed
    assert values(weather) == [32, 73, 100, None] and weather.info().pending_patches


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("--set temp", 2, '"column = expression"'),
        ("--set 'x = 1' --set 'x = 2'", 2, "'x' is named twice"),
        ("--set 'x = 1' --forget x", 2, "'x' is named twice"),
        ("--set 'x = rain + 1'", 1, "rain"),
        ("--set 'x = y' --set 'y = x'", 1, "cycle"),
        ("--set 'x = wind * 9223372036854775807'", 1, "site='a'"),
        ("--set \"site = 'c'\" --replace", 1, "key"),
        ("--forget rain", 1, "rain"),
    ],
)
def test_a_refusal_changes_nothing(weather, arguments, status, words):
    with unchanged(weather):
        message = run(f"derive air.weather {arguments}", status=status)
    assert words in message and not re.search(r"\w\(\)", message)


@pytest.mark.parametrize(
    "refused",
    [
        "alter air.weather --drop temp",
        "alter air.weather --retype temp=double",
        "backfill air.weather --set 'total = 1'",
    ],
)
def test_the_advice_to_forget_is_followed(derived, refused):
    message = run(refused, status=1)
    assert re.search(r"ave `intarsia derive --forget COLUMN` remove \w+ definition first", message)
    run("derive air.weather --forget total")
    run(refused)


def test_the_advice_for_a_table_with_no_key_is_followed():
    Path("plain.csv").write_text("id,v\n1,2\n")
    run("create db.t --column id=long --column v=long")
    run("append db.t plain.csv")
    message = run("derive db.t --set 'w = v + 1'", status=1)
    assert "`intarsia upgrade --index COLUMN`" in message and "`intarsia backfill`" in message
    run("upgrade db.t --index id")
    assert "Computed w in 1 row." in run("derive db.t --set 'w = v + 1'")


def test_a_function_is_said_to_need_python(weather):
    def negated(batch):
        return pc.negate(batch["temp"])

    weather.derive({"f": intarsia.Function(negated, reads=["temp"], type=pa.int64(), version="7")})
    run("backfill air.weather --set 'temp = 0' --where 'temp = 41'")
    printed = run("info air.weather")
    assert "f 2 Function, version 7" in lines(printed)
    assert "need derive in Python" in printed and "intarsia derive" not in printed
    run("rollback air.weather --version 2")
    printed = run("derive air.weather")
    assert "'f' stays stale until derive in Python is given its function." in printed


def test_info_shows_definitions_and_stale_rows(stale):
    shown = lines(run("info air.weather"))
    assert "total 4 rolling_sum(temp, '2h')" in shown
    assert "To compute what is stale: intarsia derive air.weather" in shown
    assert report("info air.weather")["derived"] == [
        {
            "name": "total",
            "definition": "rolling_sum(temp, '2h')",
            "inputs": ["temp"],
            "stale_rows": 4,
        }
    ]
    assert "Computed total in 4 rows." in run("derive air.weather")
    printed = run("info air.weather")
    assert "total 0 rolling_sum(temp, '2h')" in lines(printed) and "To compute" not in printed


def test_info_of_other_tables_does_not_mention_them(weather):
    assert "derived" not in run("info air.weather").replace(weather.root(), "")


def test_info_shows_the_rest_when_the_definitions_are_damaged(derived):
    commit_by_hand(derived, lambda m: m["properties"].update({"intarsia.derived-columns": "{"}))
    result = CliRunner().invoke(main, ["info", "air.weather"], catch_exceptions=False)
    assert result.exit_code == 0 and "Rows 4" in lines(result.stdout)
    assert "is damaged" in result.stderr and "again with --replace." in result.stderr


def test_maintain_repairs_what_is_stale_unless_it_is_switched_off(stale):
    assert "total" not in run("maintain air.weather --no-derive")
    assert values(stale) == [None] * 4
    printed = run("maintain air.weather")
    assert "Computed total in 4 rows." in printed and "Maintained air.weather: derive" in printed
    assert values(stale) == [32, 73, 100, None]
    assert report("maintain air.weather")["derive"] is None


@pytest.mark.parametrize("switch", ["", "--no-fold --no-optimize"])
def test_maintain_advises_to_fold_only_what_it_leaves_pending(stale, switch):
    run("alter air.weather --property intarsia.repair-mode=patch")
    printed = run(f"maintain air.weather {switch}")
    assert (FOLD in printed) == bool(switch) and "fold()" not in printed


@pytest.mark.parametrize("write", WRITES)
def test_a_write_says_that_a_derived_column_of_the_file_was_not_used(derived, write):
    Path("narrow.csv").write_text("site,at,temp,wind\na,2024-01-02T00:00:00Z,3,1\n")
    assert "not used" not in run(f"{write} air.weather narrow.csv")
    Path("wider.csv").write_text("site,at,temp,wind,total\nb,2024-01-01T01:00:00Z,3,1,999\n")
    printed = run(f"{write} air.weather wider.csv")
    assert UNUSED in printed.splitlines() and "fold" not in printed
    assert values(derived)[-1] == 3


@pytest.mark.parametrize("write", ["append", "import", "upsert --mode patch"])
def test_a_late_row_that_patches_others_comes_with_the_advice_to_fold(derived, write):
    run("alter air.weather --property intarsia.repair-mode=patch")
    Path("late.csv").write_text("site,at,temp,wind,total\na,2023-12-31T23:00:00Z,3,1,999\n")
    assert run(f"{write} air.weather late.csv").splitlines()[1:3] == [UNUSED, FOLD]
    assert values(derived) == [3, 35, 73, 100, None]


def test_names_and_definitions_stay_text(weather):
    name, text = "x\x1b[2J forget", "derive() \x1b]0;title\x07\n"
    Path("wider.csv").write_text(f"site,at,temp,wind,{name}\nb,2024-01-01T01:00:00Z,3,1,x\n")
    definition = f"\"{name}\" = site || '{text}'"
    printed = [
        run("derive air.weather --set", definition),
        run("info air.weather"),
        run("append air.weather wider.csv"),
        run("alter air.weather --retype", f"{name}=binary", status=1),
        run("rollback air.weather --version 2") + run("maintain air.weather"),
        run("derive air.weather --forget", name),
    ]
    for shown in printed:
        assert r"x\x1b[2J forget" in shown and not re.search("[\x1b\x07]", shown)
    assert r"site || 'derive() \x1b]0;title\x07\n'" in printed[1]
