"""The commands for time series: `latest`, `gaps` and `coverage`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from intarsia.command.columns import key_columns
from intarsia.command.help_pages import command
from intarsia.command.options import combined, names_option, table_argument
from intarsia.command.output import RowOutput, output_options
from intarsia.command.selection import (
    chosen_entities,
    chosen_range,
    entity_option,
    open_series,
    range_options,
    state_options,
)
from intarsia.command.terminal import say, screen_width
from intarsia.errors import SchemaMismatchError

if TYPE_CHECKING:
    from intarsia import TimeSeriesTable

_WIDTH_IN_A_PIPE = 100

_survey_options = combined(
    range_options,
    click.option(
        "--every", metavar="SPAN", help="Expect a row in each 1d, ... Default: the table's."
    ),
    click.option("--column", metavar="COLUMN", help="Count a null in it as a missing row."),
)


@command()
@table_argument
@names_option("--columns", help="Default: all.")
@entity_option
@state_options
@output_options
def latest(
    table: str,
    columns: list[str] | None,
    entities: tuple[str, ...],
    version: int | None,
    tag: str | None,
    output: RowOutput,
) -> None:
    """Show the newest row of each series.

    \b
    Examples:
      intarsia latest air.weather
      intarsia latest air.weather --entity EWR --columns temp,humid --json
      intarsia latest air.weather --version 4
    """
    handle = open_series(table, version, tag)
    rows = handle.latest(
        columns, entity=chosen_entities(handle, entities), version=version, tag=tag
    )
    if output.is_for_people:
        # The time must not be among the columns that a terminal has no room for.
        key = key_columns(handle)
        rows = rows.select(sorted(rows.column_names, key=lambda name: name not in key))
    output.write(rows.to_reader())


@command()
@table_argument
@_survey_options
@output_options
def gaps(table: str, output: RowOutput, **options: Any) -> None:
    """List the stretches that have no rows.

    Each begins at `start`, and the rows go on at `end`.

    \b
    Examples:
      intarsia gaps air.weather --entity EWR --start 2013-10-01
      intarsia gaps air.weather --column pressure --output gaps.csv
    """
    handle = open_series(table)
    found = handle.gaps(**_range(handle, **options))
    if len(found) == 0 and output.is_for_people:
        say(f"{table} has no gaps there." if any(options.values()) else f"{table} has no gaps.")
    else:
        output.write(found.to_reader())


@command()
@table_argument
@_survey_options
@click.option("--svg", type=click.Path(dir_okay=False, path_type=Path), help="Draw it here too.")
@output_options
def coverage(table: str, svg: Path | None, output: RowOutput, **options: Any) -> None:
    """Draw where each series has rows, and where it has gaps.

    The other formats give the figures alone.

    \b
    Examples:
      intarsia coverage air.weather
      intarsia coverage air.weather --column pressure --svg pressure.svg
      intarsia coverage air.weather --start 2013-10-01 --end 2013-11-01 --json
    """
    from intarsia.command.drawing import svg_lines, text_lines
    from intarsia.command.rows import replacing
    from intarsia.command.timeline import build_timeline

    handle = open_series(table)
    asked = _range(handle, **options)
    figures = handle.coverage(**asked)
    if not output.is_for_people:
        output.write(figures.to_reader())
        if svg is None:
            return
    if not any(figures.column(-3).to_pylist()):
        raise SchemaMismatchError(f"{table} has no rows there, so there is nothing to draw.")

    timeline = build_timeline(handle, figures, asked)
    every = asked["every"] or (handle.index_spec() or {})["index_granularity"]
    title = f"{table}: {asked['column'] or 'rows'} in each {every}"
    if svg is not None:
        with replacing(svg) as out:
            out.writelines(f"{line}\n".encode() for line in svg_lines(timeline, title))
    if output.is_for_people:
        shown = timeline.series[: output.rows_on_terminal if screen_width() else None]
        say(title, bold=True)
        say(timeline.span)
        say()
        for line in text_lines(replace(timeline, series=shown), screen_width() or _WIDTH_IN_A_PIPE):
            click.echo(line)
        if hidden := len(timeline.series) - len(shown):
            say(f"Not shown: {hidden:,} more. A pipe or --svg gets all.", dim=True)


def _range(
    table: TimeSeriesTable,
    start: str | None,
    end: str | None,
    entities: tuple[str, ...],
    **others: str | None,
) -> dict[str, Any]:
    """The arguments of `coverage` and `gaps`."""
    if not others["every"] and not (table.index_spec() or {})["index_granularity"]:
        raise click.UsageError("Say how often a row is expected, as in --every 1h.")
    return chosen_range(table, start, end, entities) | others
