"""`intarsia erase`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from intarsia._printable import printable
from intarsia.command.advice import in_command_terms
from intarsia.command.help_pages import command
from intarsia.command.options import in_zone, report_options, table_argument, timezone_option
from intarsia.command.outcome import say_done
from intarsia.command.places import open_table
from intarsia.command.terminal import counted, print_json, say, size

if TYPE_CHECKING:
    from intarsia import EraseReport


@command()
@table_argument
@click.option("--where", metavar="FILTER", required=True, help="The rows to erase.")
@timezone_option
@click.option("--dry-run", is_flag=True, help="Only tell what would go.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@report_options
def erase(
    table: str, where: str, timezone: str | None, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Remove rows for good, from every version and file.

    Tags move to copies without the rows, and the other versions expire from the first that holds
    them. This cannot be undone. If it is interrupted, run it again.

    \b
    Examples:
      intarsia erase air.weather --where "origin = 'JFK'" --dry-run
      intarsia erase air.weather --where "origin = 'JFK'" --yes
    """
    handle, condition = open_table(table), in_zone(where, timezone)
    report = handle.erase(condition, dry_run=dry_run or not yes)
    if report.dry_run and not dry_run and not report.no_op:
        _confirm(table, report)
        report = handle.erase(condition)
    if as_json:
        print_json(report.to_dict())
    elif report.no_op:
        say(in_command_terms(report.note))
    else:
        for line in _lines(table, report):
            say(line)
        if report.note:
            say(in_command_terms(report.note))
        if not dry_run:
            say_done("This cannot be undone", handle)


def _confirm(table: str, report: EraseReport) -> None:
    for line in _lines(table, report):
        click.echo(printable(line), err=True)
    if not sys.stdin.isatty():
        raise click.UsageError("Erasing cannot be undone. Confirm it with --yes.")
    click.confirm("Erase them? This cannot be undone.", abort=True, err=True)


def _lines(table: str, report: EraseReport) -> Iterator[str]:
    erase, move, expire, delete = (
        ["Would erase", "Would move", "Would expire", "delete"]
        if report.dry_run
        else ["Erased", "Moved", "Expired", "deleted"]
    )
    yield f"{erase} {counted(report.rows_erased, 'current row')} of {table}, and earlier copies."
    if report.tags:
        yield f"{move} {counted(len(report.tags), 'tag')}: {', '.join(report.tags)}."
    files = f"{counted(len(report.files), 'file')} ({size(report.file_size_bytes)})"
    yield f"{expire} {counted(len(report.snapshots), 'snapshot')} and {delete} {files}."
