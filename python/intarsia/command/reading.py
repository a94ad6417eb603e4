"""The commands that print a table's rows: `scan` and `changes`."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

import click

from intarsia.command.help_pages import command
from intarsia.command.options import (
    in_zone,
    names_option,
    on_option,
    parse_cutoff,
    table_argument,
    timezone_option,
)
from intarsia.command.output import RowOutput, output_options
from intarsia.command.places import open_table
from intarsia.command.selection import (
    chosen_range,
    filter_option,
    open_series,
    range_options,
    state_options,
)
from intarsia.command.terminal import say
from intarsia.errors import IntarsiaError

if TYPE_CHECKING:
    from intarsia import Table

_MOST_COMMITS_PASSED = 20


@command()
@table_argument
@names_option("--columns", help="Default: all.")
@filter_option
@click.option("--ordered", is_flag=True, help="A time series by entity, and then by time.")
@range_options
@timezone_option
@click.option("--limit", metavar="N", type=click.IntRange(0), help="At most so many rows.")
@state_options
@click.option("--snapshot", metavar="ID", type=int, help="As it was at this snapshot.")
@click.option(
    "--as-of",
    metavar="WHEN",
    callback=parse_cutoff,
    help='As it was at a time in UTC ("2026-03-04 12:00"), or so long ago (2h).',
)
@output_options
def scan(
    table: str,
    columns: list[str] | None,
    where: str | None,
    ordered: bool,
    start: str | None,
    end: str | None,
    entities: tuple[str, ...],
    timezone: str | None,
    limit: int | None,
    version: int | None,
    snapshot: int | None,
    tag: str | None,
    as_of: datetime | str | None,
    output: RowOutput,
) -> None:
    """Print or export rows, as they are or as they were.

    Without --ordered, rows come in no promised order. `intarsia sql` can sort them in any way.

    \b
    Examples:
      intarsia scan air.weather --where "origin = 'EWR' AND temp > 95" --columns time_hour,temp
      intarsia scan air.weather --ordered --entity EWR --start 2013-07-04 --end 2013-07-05
      intarsia scan air.weather --version 2 --output before.csv
    """
    if sum(state is not None for state in (version, snapshot, tag, as_of)) > 1:
        raise click.UsageError("Give at most one of --version, --snapshot, --tag and --as-of.")
    where = where and in_zone(where, timezone)
    handle: Table
    if ordered or entities or start is not None or end is not None:
        handle = open_series(table, version)
        chosen = chosen_range(handle, start, end, entities, timezone)
    else:
        handle, chosen = open_table(table, version), {}
    rows = handle.scan(
        columns,
        where,
        version=version,
        snapshot_id=snapshot,
        tag=tag,
        as_of=as_of,
        limit=limit,
        order="key" if ordered else None,
        **chosen,
    )
    replace(output, rows_on_terminal=limit or output.rows_on_terminal).write(rows.to_reader())


@command()
@table_argument
@click.option(
    "--from",
    "first",
    metavar="VERSION",
    type=click.IntRange(1),
    help="Default: the version before the last change of rows.",
)
@click.option("--from-tag", metavar="TAG", help="In place of --from.")
@click.option(
    "--since", metavar="WHEN", callback=parse_cutoff, help="Likewise: an age (1d) or a time in UTC."
)
@click.option(
    "--to", "last", metavar="VERSION", type=click.IntRange(1), help="Default: the newest."
)
@click.option("--summary", is_flag=True, help="Only count the rows, and the updates by column.")
@on_option
@output_options
def changes(
    table: str,
    first: int | None,
    from_tag: str | None,
    since: datetime | str | None,
    last: int | None,
    summary: bool,
    on: list[str] | None,
    output: RowOutput,
) -> None:
    """Show the rows that differ between two versions.

    Each has its key, whether it is an insert, a delete or an update, and the old and new values.

    \b
    Examples:
      intarsia changes air.weather
      intarsia changes air.weather --since 1d --summary
      intarsia changes air.weather --from 2 --to 5 --output changes.csv
    """
    handle = open_table(table, first, last)
    to_version = last or handle.version()
    if first is None and from_tag is None and since is None:
        first = _before_last_change(handle, to_version, on)
    rows = handle._changes(first, to_version, from_tag, since, on, summary=summary)
    if output.is_for_people:
        time = f"{since} ago" if isinstance(since, str) else since
        start = f"version {first}" if first else time or f"the tag {from_tag}"
        say(f"From {start} to version {to_version}:", dim=True)
    output.write(rows)


def _before_last_change(table: Table, last: int, on: list[str] | None) -> int:
    """Looks past commits that change no row, such as upkeep, but not past those that expired."""
    first = last
    with suppress(IntarsiaError):
        while first > max(1, last - _MOST_COMMITS_PASSED):
            differs = any(map(len, table.changes(first - 1, last, on=on)))
            first -= 1
            if differs:
                break
    # If not even the last commit can be compared, the caller's own attempt says why.
    return max(1, min(first, last - 1))
