"""The commands for time series: `latest`, `gaps` and `coverage`."""

from __future__ import annotations

from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from intarsia.command.advice import command_line
from intarsia.command.columns import key_columns
from intarsia.command.help_pages import command
from intarsia.command.options import Decorator, combined, names_option, table_argument
from intarsia.command.output import RowOutput, output_options
from intarsia.command.places import open_table
from intarsia.command.terminal import say, screen_width
from intarsia.errors import SchemaMismatchError

if TYPE_CHECKING:
    from intarsia import TimeSeriesTable

_WIDTH_IN_A_PIPE = 100

_entity_option: Decorator = click.option(
    "--entity",
    "entities",
    metavar="VALUE",
    multiple=True,
    help="Only this series; with several entity columns, VALUE,VALUE. Repeat it for more.",
)
_range_options = combined(
    click.option(
        "--start",
        metavar="TIME",
        help="Such as 2026-03-01, in the table's zone. Default: the first row.",
    ),
    click.option("--end", metavar="TIME", help="It is not included. Default: after the last row."),
    _entity_option,
    click.option(
        "--every", metavar="SPAN", help="Expect a row in each 1d, ... Default: the table's."
    ),
    click.option("--column", metavar="COLUMN", help="Count a null in it as a missing row."),
)


@command()
@table_argument
@names_option("--columns", help="Default: all.")
@_entity_option
@output_options
def latest(
    table: str, columns: list[str] | None, entities: tuple[str, ...], output: RowOutput
) -> None:
    """Show the newest row of each series.

    \b
    Examples:
      intarsia latest air.weather
      intarsia latest air.weather --entity EWR --columns temp,humid --json
    """
    handle = _open_series(table)
    rows = handle.latest(columns, entity=_entities(handle, entities))
    if output.is_for_people:
        # The time must not be among the columns that a terminal has no room for.
        key = key_columns(handle)
        rows = rows.select(sorted(rows.column_names, key=lambda name: name not in key))
    output.write(rows.to_reader())


@command()
@table_argument
@_range_options
@output_options
def gaps(table: str, output: RowOutput, **options: Any) -> None:
    """List the stretches that have no rows.

    Each begins at `start`, and the rows go on at `end`.

    \b
    Examples:
      intarsia gaps air.weather --entity EWR --start 2013-10-01
      intarsia gaps air.weather --column pressure --output gaps.csv
    """
    handle = _open_series(table)
    found = handle.gaps(**_range(handle, **options))
    if len(found) == 0 and output.is_for_people:
        say(f"{table} has no gaps there." if any(options.values()) else f"{table} has no gaps.")
    else:
        output.write(found.to_reader())


@command()
@table_argument
@_range_options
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

    handle = _open_series(table)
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


def _open_series(table: str) -> TimeSeriesTable:
    from intarsia import TimeSeriesTable

    if not isinstance(handle := open_table(table), TimeSeriesTable):
        adopt = command_line("upgrade", table, "--index", "COLUMN")
        raise SchemaMismatchError(f"{table} is not a time series. `{adopt}` makes it one.")
    return handle


def _entities(table: TimeSeriesTable, values: tuple[str, ...]) -> list[tuple[str, ...]] | None:
    has_several = len((table.index_spec() or {})["entity_columns"]) > 1
    return [tuple(value.split(",")) if has_several else (value,) for value in values] or None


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
    ends = {
        "start": _index_value(table, "--start", start),
        "end": _index_value(table, "--end", end),
    }
    return ends | {"entity": _entities(table, entities)} | others


def _index_value(table: TimeSeriesTable, option: str, text: str | None) -> date | int | str | None:
    """A time stays text, which the engine reads in the table's zone."""
    if text is None:
        return None
    spec = table.index_spec() or {}
    examples = {"timestamp": "2026-03-01 or 2026-03-01T12:00", "date": "2026-03-01"}
    try:
        if spec["index_type"] != "timestamp":
            return date.fromisoformat(text) if spec["index_type"] == "date" else int(text)
        return datetime.fromisoformat(text).isoformat()
    except ValueError:
        example = examples.get(spec["index_type"], "a whole number")
        raise click.BadParameter(f"Write it as {example}.", param_hint=option) from None
