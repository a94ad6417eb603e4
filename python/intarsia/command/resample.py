"""`intarsia resample`."""

from typing import Any

import click

from intarsia.command.help_pages import command
from intarsia.command.options import pairs_option, table_argument
from intarsia.command.output import RowOutput, output_options
from intarsia.command.selection import (
    chosen_range,
    filter_option,
    open_series,
    range_options,
    state_options,
)


@command(short_help="Sum up each series by the hour, the day or the month.")
@table_argument
@click.option("--every", metavar="SPAN", required=True, help="A bucket: 15m, 1h, 1d, 1w, 1mo, ...")
@pairs_option(
    "--agg",
    "aggregates",
    metavar='"NAME = FUNCTION(COLUMN)"',
    required=True,
    help="A column of the result. Repeat it for more.",
)
@range_options
@filter_option
@click.option(
    "--fill",
    type=click.Choice(["null", "previous", "linear"]),
    help="Give the buckets that have no row too, with this for a missing value.",
)
@click.option(
    "--timezone",
    metavar="ZONE",
    help="Of the buckets, and of times with no offset. Default: the table's, else UTC.",
)
@state_options
@output_options
def resample(
    table: str,
    start: str | None,
    end: str | None,
    entities: tuple[str, ...],
    where: str | None,
    output: RowOutput,
    **options: Any,
) -> None:
    """Sum up each series in buckets of time.

    The functions are count, sum, mean, min, max, std, first, last, time_weighted_mean and increase.
    They skip nulls, and count() counts rows.

    \b
    Examples:
      intarsia resample air.weather --every 1d --agg "high = max(temp)" --agg "n = count()"
      intarsia resample air.weather --every 3h --agg "temp = mean(temp)" --entity EWR --fill linear
    """
    handle = open_series(table, options["version"], options["tag"])
    timezone = options["timezone"]
    options |= chosen_range(handle, start, end, entities, timezone)
    output.write(handle.resample(filter=where, **options).to_reader())
