"""`intarsia derive`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import click

from intarsia.command.advice import command_line
from intarsia.command.help_pages import command
from intarsia.command.options import mode_option, report_options, set_option, table_argument
from intarsia.command.outcome import say_computed, say_done, say_note, say_undo
from intarsia.command.places import open_table
from intarsia.command.terminal import print_json, say

if TYPE_CHECKING:
    from intarsia import Table


@command(short_help="Define columns that every later write keeps right.")
@table_argument
@set_option(metavar='"COLUMN = EXPR"', help="A column and its definition. Repeat it for more.")
@click.option(
    "--forget", metavar="COLUMN", multiple=True, help="Remove its definition, and keep its values."
)
@click.option("--replace", is_flag=True, help="Take over a plain column, and replace its values.")
@click.option("--dry-run", is_flag=True, help="Only tell what would be computed.")
@mode_option
@report_options
def derive(
    table: str,
    assignments: list[tuple[str, str]],
    forget: tuple[str, ...],
    replace: bool,
    dry_run: bool,
    mode: Literal["rewrite", "patch"],
    as_json: bool,
) -> None:
    """Define columns that every later write keeps right, and compute all that is stale.

    An expression is written like SQL. Its windows go over each entity's rows in time order: lag,
    fill_forward, and rolling_count, _sum, _mean, _min, _max and _std. With no --set, this repairs
    what another engine or a rollback has left stale. `intarsia info` shows the definitions.

    \b
    Examples:
      intarsia derive air.weather --set "day_mean = rolling_mean(temp, '24h')"
      intarsia derive air.weather --set "temp_c = (temp - 32) / 1.8" --replace
      intarsia derive air.weather --forget day_mean
      intarsia derive air.weather --dry-run
    """
    columns = _each_once([*assignments, *((column, None) for column in forget)])
    handle = open_table(table)
    if as_json:
        print_json(handle.derive(columns, mode=mode, replace=replace, dry_run=dry_run).to_dict())
        return

    existing = handle.schema().names
    former = _definitions(handle) if columns else {}
    report = handle.derive(columns, mode=mode, replace=replace, dry_run=dry_run)
    has_committed = report.committed_version > report.starting_version
    if has_committed and columns:
        _say_defined(columns, existing, former, _definitions(handle))
    say_computed(report)
    say_note(table, handle, report.note)
    if dry_run:
        say_done(f"This was a dry run, so {table} was not changed", handle)
    elif not has_committed:
        say_done(f"There was nothing to change in {table}", handle)
    else:
        say_done(f"Updated {table}", handle)
        if columns and not forget and former.keys().isdisjoint(columns):
            _say_undo(table, handle, list(columns), existing, report.starting_version)


def _each_once(given: Sequence[tuple[str, str | None]]) -> dict[str, str | None]:
    columns: dict[str, str | None] = {}
    for column, expression in given:
        if column in columns:
            raise click.UsageError(f"The column {column!r} is named twice. Name it once.")
        columns[column] = expression
    return columns


def _definitions(table: Table) -> dict[str, str]:
    return {row["name"]: row["definition"] for row in table.derived().to_pylist()}


def _say_defined(
    columns: Collection[str],
    existing: Collection[str],
    former: Mapping[str, str],
    current: Mapping[str, str],
) -> None:
    """A rollback does not bring a definition back, so one that is lost is shown."""
    for column in columns:
        if former.get(column) == current.get(column):
            continue
        if column not in current:
            say(f"Kept the values of {column}, and forgot its definition: {former[column]}")
        elif column in former:
            say(f"Changed the definition of {column}, which was: {former[column]}")
        else:
            say(f"{'Took over' if column in existing else 'Added'} the column {column}.")


def _say_undo(
    name: str, table: Table, columns: list[str], existing: Collection[str], version_before: int
) -> None:
    def each(option: str) -> list[str]:
        return [word for column in columns for word in (option, column)]

    if any(column in existing for column in columns):
        say_undo(name, table, version_before, first=command_line("derive", name, *each("--forget")))
    else:
        say(f"To undo: {command_line('alter', name, *each('--drop'))}", dim=True)
