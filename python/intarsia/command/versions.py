"""`intarsia rollback` and `intarsia upgrade`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from intarsia.command.advice import command_line
from intarsia.command.help_pages import command
from intarsia.command.new_table import index_options, sequence_option
from intarsia.command.options import check_duration, complete_table, report_options, table_argument
from intarsia.command.outcome import say_done, say_undo
from intarsia.command.places import open_table, warehouse_tables
from intarsia.command.terminal import print_error, print_json, say
from intarsia.errors import ConflictError, IntarsiaError

if TYPE_CHECKING:
    from intarsia import UpgradeReport


# Snapshot ids of other engines may be negative.
@command(context_settings={"ignore_unknown_options": True})
@table_argument
@click.argument("snapshot", type=int, required=False)
@click.option("--version", metavar="N", type=click.IntRange(1), help="In place of a SNAPSHOT.")
@report_options
def rollback(table: str, snapshot: int | None, version: int | None, as_json: bool) -> None:
    """Undo changes, by going back to an earlier version's rows.

    This is a new version, so it can be undone too. The columns stay as they are. `intarsia
    history` lists the versions and the snapshots.

    \b
    Examples:
      intarsia rollback air.weather --version 4
      intarsia rollback air.weather 5781947118336215154
    """
    if (snapshot is None) == (version is None):
        raise click.UsageError(
            f"Give a SNAPSHOT or --version N. `{command_line('history', table)}` lists both."
        )
    handle = open_table(table, version)
    report = handle.rollback(snapshot, version=version)
    state = f"version {version}" if version else f"snapshot {snapshot}"
    if as_json:
        print_json(report.to_dict())
    elif report.committed_version == report.starting_version:
        say_done(f"{table} has the rows of {state} already", handle)
    else:
        say_done(f"{table} has the rows of {state} again", handle)
        if version and report.starting_version - version > 1:
            say(f"That undoes all {report.starting_version - version:,} commits since.")
        say_undo(table, handle, report.starting_version)


@command()
@click.argument("tables", nargs=-1, shell_complete=complete_table)
@click.option("--dry-run", is_flag=True, help="Only tell the steps.")
@click.option("--no-compact", "compact", flag_value=False, default=True, help="Merge no files.")
@click.option(
    "--keep-snapshots",
    metavar="SPAN",
    default="7d",
    show_default=True,
    callback=check_duration,
    help="For this long nothing expires, so that it can be rolled back.",
)
@index_options
@sequence_option
@report_options
def upgrade(
    tables: tuple[str, ...],
    index: str | None,
    entity: list[str] | None,
    every: str | None,
    sequence: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Bring plain or older tables to this release's format.

    With no name, it takes every table of the warehouse but those that belong to a catalog. Naming
    such a table takes it from its catalog. Upgrade Intarsia on all machines that read or write a
    table first. With --index, a plain Iceberg table becomes a time series.

    \b
    Examples:
      intarsia upgrade --dry-run
      intarsia upgrade air.flights --index departure --entity flight --no-compact
    """
    if not tables and (index or entity or every or sequence):
        raise click.UsageError("Name the tables that are to get this index.")
    reports, failures = [], []
    for table in tables or warehouse_tables():
        try:
            handle = open_table(table)
            if not tables and "adopt-catalog" in handle.upgrade(dry_run=True).steps:
                reports.append({"table": table, "skipped": "It belongs to a catalog."})
                if not as_json:
                    say(
                        f"Skipped {table}, which belongs to a catalog. If none uses it any more, "
                        f"adopt it with: {command_line('upgrade', table)}"
                    )
                continue
            report = handle.upgrade(
                index_column=index,
                entity_columns=entity,
                index_granularity=every,
                sequence_column=sequence,
                **options,
            )
        except IntarsiaError as error:
            if len(tables) == 1:
                raise
            print_error(f"{table}: ", error)
            failures.append(error)
            continue
        reports.append({"table": table} | report.to_dict())
        if not as_json:
            _say_upgraded(table, report)
    if as_json:
        print_json(reports[0] if len(tables) == 1 else reports)
    elif not reports and not failures:
        say("The warehouse has no tables.")
    if failures:
        only_conflicts = all(isinstance(error, ConflictError) for error in failures)
        raise (ConflictError if only_conflicts else IntarsiaError)(
            f"{len(failures)} of {len(failures) + len(reports)} tables could not be upgraded."
        )


def _say_upgraded(table: str, report: UpgradeReport) -> None:
    if not report.steps:
        say(f"{table} is up to date.")
    elif report.dry_run:
        say(f"Would upgrade {table}: {', '.join(report.steps)}.")
    else:
        steps = ", ".join(report.steps)
        say(f"Upgraded {table}: {steps}. It is at version {report.committed_version}.")
        if report.snapshot_before is not None:
            kept = report.keep_snapshots_until
            until = f" (at least until {kept:%F %R} UTC)" if kept else ""
            say(
                f"To undo{until}: {command_line('rollback', table, report.snapshot_before)}",
                dim=True,
            )
