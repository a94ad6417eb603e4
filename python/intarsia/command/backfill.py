"""`intarsia backfill`."""

from typing import Literal

import click

from intarsia.command.help_pages import command
from intarsia.command.options import (
    mode_option,
    on_option,
    report_options,
    set_option,
    table_argument,
    timezone_option,
)
from intarsia.command.outcome import say_updated
from intarsia.command.places import open_table
from intarsia.command.terminal import print_json


@command(short_help="Compute columns in SQL and store them.")
@table_argument
@set_option(
    metavar='"COLUMN = SQL"',
    required=True,
    help="A column and its value. Repeat it for more columns.",
)
@click.option("--where", metavar="SQL", help="Only these rows. Window functions still see all.")
@timezone_option
@on_option
@mode_option
@report_options
def backfill(
    table: str,
    assignments: list[tuple[str, str]],
    where: str | None,
    timezone: str | None,
    on: list[str] | None,
    mode: Literal["rewrite", "patch"],
    as_json: bool,
) -> None:
    """Compute columns in SQL and store them, adding those that are new.

    The other columns are copied as they are, without being decoded.

    \b
    Examples:
      intarsia backfill air.weather --set "temp_c = (temp - 32) / 1.8"
      intarsia backfill air.weather --set "wind_speed = NULL" --where "wind_speed > 200"
      intarsia backfill air.weather \\
        --set "rise = temp - lag(temp) OVER (PARTITION BY origin ORDER BY time_hour)"
    """
    from intarsia.command.computed import store_computed

    handle = open_table(table)
    report = store_computed(handle, assignments, where, timezone, on, mode)
    if as_json:
        print_json(report.to_dict())
    else:
        say_updated(table, handle, report, len(assignments))
