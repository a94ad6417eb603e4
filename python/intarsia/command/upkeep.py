"""The commands that keep a table small, fast and sound."""

from __future__ import annotations

import time
from datetime import datetime
from typing import TYPE_CHECKING, NoReturn

import click

from intarsia.command.advice import in_command_terms
from intarsia.command.help_pages import command
from intarsia.command.options import (
    check_duration,
    combined,
    parse_cutoff,
    report_options,
    table_argument,
)
from intarsia.command.outcome import say_computed, say_done, say_note
from intarsia.command.places import open_table
from intarsia.command.terminal import counted, print_json, say, size
from intarsia.errors import CorruptTableError

if TYPE_CHECKING:
    from intarsia import ExpireReport, FoldReport, OptimizeReport, Table

_SWITCHES = {
    "retention": "Keep rows that are past the table's retention.",
    "derive": "Leave stale cells of derived columns as they are.",
    "fold": "Leave patches pending.",
    "optimize": "Merge no files.",
    "expiry": "Keep old versions.",
    "indexes": "Leave the index of newest rows as it is.",
    "head": "Leave the summary for remote readers as it is.",
}
_WATCH_SECONDS = 0.5


@command()
@table_argument
@click.option("--watch", is_flag=True, help="Go on until Ctrl-C, whenever the table is idle.")
@click.option(
    "--idle",
    metavar="SPAN",
    default="10s",
    show_default=True,
    callback=check_duration,
    help="For --watch.",
)
@combined(
    *(
        click.option(f"--no-{step}", step, flag_value=False, default=True, help=text)
        for step, text in _SWITCHES.items()
    )
)
@report_options
def maintain(table: str, watch: bool, idle: str, as_json: bool, **switches: bool) -> None:
    """Do all the upkeep that is due.

    That is derive, retention, fold, optimize, expire and the indexes, each as a commit of its own.
    By default, versions expire after five days.

    \b
    Examples:
      intarsia maintain air.weather
      intarsia maintain air.weather --watch --no-expiry
    """
    if watch and as_json:
        raise click.UsageError("--watch has no report for --json.")
    handle = open_table(table)
    if watch:
        _watch(table, handle, idle, switches)
    report = handle.maintain(**switches)
    if as_json:
        print_json(report.to_dict())
        return
    if report.rows_deleted:
        say(f"Deleted {counted(report.rows_deleted, 'row')} past the retention of {table}.")
    if report.derive:
        say_computed(report.derive)
        say_note(table, handle, report.derive.note)
    if report.fold and "fold" in report.steps:
        say(f"{_folded(table, report.fold)}.")
    if report.optimize and "optimize" in report.steps:
        say(f"{_optimized(table, report.optimize)}.")
    if report.expiry and "expiry" in report.steps:
        say(f"{_expired(table, report.expiry)}.")
    if report.note:
        say(in_command_terms(report.note))
    done = f"Maintained {table}: {', '.join(report.steps)}"
    say_done(done if report.steps else f"Nothing was due for {table}", handle)


def _watch(name: str, table: Table, idle: str, switches: dict[str, bool]) -> NoReturn:
    with table.start_maintenance(idle, **switches) as worker:
        say(f"Maintaining {name} whenever it has been idle for {idle}. Ctrl-C ends it.")
        rounds, version = 0, None
        while True:
            time.sleep(_WATCH_SECONDS)
            if rounds != (rounds := worker.rounds) and version != (version := table.version()):
                say(f"{datetime.now():%F %T}  {name} is at version {version}.")


@command()
@table_argument
@report_options
def fold(table: str, as_json: bool) -> None:
    """Merge pending patches, so that other engines see them.

    No query's result changes.

    \b
    Examples:
      intarsia fold air.weather
    """
    handle = open_table(table)
    report = handle.fold()
    if as_json:
        print_json(report.to_dict())
    else:
        say_done(_folded(table, report), handle)


def _folded(table: str, report: FoldReport) -> str:
    if report.committed_version == report.starting_version:
        return f"{table} has no pending patch"
    patches = counted(report.patches_folded, "patch", "patches")
    return f"Folded {patches} into {counted(report.segments_rewritten, 'data file')} of {table}"


@command()
@table_argument
@report_options
def optimize(table: str, as_json: bool) -> None:
    """Merge small and unsorted files, so that reads are faster.

    No query's result changes. The old files stay until their versions expire.

    \b
    Examples:
      intarsia optimize air.weather
    """
    handle = open_table(table)
    report = handle.optimize()
    if as_json:
        print_json(report.to_dict())
    else:
        say_done(_optimized(table, report), handle)


def _optimized(table: str, report: OptimizeReport) -> str:
    if report.committed_version == report.starting_version:
        return f"{table} has no files to merge"
    before = _files(report.files_removed, report.source_file_bytes)
    after = _files(report.files_added, report.replacement_file_bytes)
    return f"Rewrote {before} of {table} as {after}"


def _files(count: int, size_bytes: int) -> str:
    return f"{counted(count, 'file')} ({size(size_bytes)})"


@command()
@table_argument
@click.option(
    "--older-than", metavar="WHEN", callback=parse_cutoff, help="An age (30d) or a time in UTC."
)
@click.option("--keep-last", metavar="N", type=click.IntRange(1), help="Keep so many snapshots.")
@click.option("--dry-run", is_flag=True, help="Only tell what would go.")
@report_options
def expire(
    table: str,
    older_than: datetime | str | None,
    keep_last: int | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Forget old versions, and free their space.

    The table can no longer go back to them. Tagged ones stay. With neither limit, the table's
    history.expire.* properties decide.

    \b
    Examples:
      intarsia expire air.weather --older-than 30d --dry-run
      intarsia expire air.weather --keep-last 5
    """
    handle = open_table(table)
    report = handle.expire_snapshots(older_than, keep_last, dry_run)
    if as_json:
        print_json(report.to_dict())
    else:
        say_done(_expired(table, report), handle)


def _expired(table: str, report: ExpireReport) -> str:
    snapshots = f"{counted(len(report.snapshots), 'snapshot')} of {table}"
    files = _files(len(report.files), report.file_size_bytes)
    if report.dry_run:
        return f"Would expire {snapshots} and delete {files}"
    return f"Expired {snapshots} and deleted {files}"


@command()
@table_argument
@click.option(
    "--older-than",
    metavar="WHEN",
    default="3d",
    show_default=True,
    callback=parse_cutoff,
    help="An age or a time in UTC. Make it longer than your longest write.",
)
@click.option("--apply", is_flag=True, help="Delete the files.")
@report_options
def vacuum(table: str, older_than: datetime | str, apply: bool, as_json: bool) -> None:
    """List files that no version uses; --apply deletes them.

    Writers that crash leave such files. No version expires.

    \b
    Examples:
      intarsia vacuum air.weather
      intarsia vacuum air.weather --older-than 1d --apply
    """
    handle = open_table(table)
    report = handle.vacuum(older_than, apply=apply)
    if as_json:
        print_json(report.to_dict())
        return
    for file in report.files:
        path = file.path.removeprefix(f"{handle.root()}/")
        say(f"{path} ({size(file.size_bytes)}): {file.reason}")
    files = _files(len(report.files), report.file_size_bytes)
    if not report.files:
        say(f"{table} has no unused files that are older than {older_than}.")
    else:
        say(f"Deleted {files}." if apply else f"Nothing was deleted. --apply deletes {files}.")


@command()
@table_argument
@click.option("--deep", is_flag=True, help="Also decode all data, and check keys and bounds.")
@report_options
def verify(table: str, deep: bool, as_json: bool) -> None:
    """Check that the files of every version are there and sound.

    The exit status is 1 if they are not.

    \b
    Examples:
      intarsia verify air.weather
      intarsia verify air.weather --deep --json
    """
    report = open_table(table).verify(deep=deep)
    if as_json:
        print_json(report.to_dict())
    else:
        for finding in (*(problem.message for problem in report.problems), *report.notes):
            say(in_command_terms(finding))
    if not report.ok:
        raise CorruptTableError(f"{table} has {counted(len(report.problems), 'problem')}.")
    if not as_json:
        files = _files(report.files, report.file_size_bytes)
        say(f"{table} is sound: {counted(report.snapshots, 'snapshot')}, {files}.")


@command()
@table_argument
@report_options
def relocate(table: str, as_json: bool) -> None:
    """Make a copied or moved folder a table of its own.

    Until then it can be read, but not changed. The original is not touched.

    \b
    Examples:
      cp -r warehouse/air/weather warehouse/air/trial
      intarsia relocate air.trial
    """
    handle = open_table(table)
    version = handle.relocate()
    if as_json:
        print_json({"root": handle.root(), "committed_version": version})
    else:
        say_done(f"{table} is a table of its own at {handle.root()}", handle)
