"""The commands that keep a table small, fast and sound."""

from __future__ import annotations

from datetime import datetime

import click

from intarsia.command.help_pages import command
from intarsia.command.options import open_table, report_options, table_argument
from intarsia.command.outcome import say_done
from intarsia.command.reading import parse_cutoff
from intarsia.command.terminal import counted, print_json, say, size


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
    elif report.committed_version == report.starting_version:
        say_done(f"{table} has no pending patch", handle)
    else:
        patches = counted(report.patches_folded, "patch", "patches")
        files = counted(report.segments_rewritten, "data file")
        say_done(f"Folded {patches} into {files} of {table}", handle)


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
        return
    snapshots = f"{counted(len(report.snapshots), 'snapshot')} of {table}"
    files = f"{counted(len(report.files), 'file')} ({size(report.file_size_bytes)})"
    if dry_run:
        say(f"Would expire {snapshots} and delete {files}.")
    else:
        say_done(f"Expired {snapshots} and deleted {files}", handle)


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
