"""`intarsia backfill`."""

import re
from typing import Literal

import click

from intarsia.command.help_pages import command
from intarsia.command.options import (
    mode_option,
    on_option,
    report_options,
    table_argument,
    timezone_option,
)
from intarsia.command.outcome import say_updated
from intarsia.command.places import open_table
from intarsia.command.terminal import print_json

_ASSIGNMENT = re.compile(r'\s*(?:"((?:[^"]|"")+)"|([^"=\s][^"=]*?))\s*=\s*(\S.*)', re.DOTALL)


@command(short_help="Compute columns in SQL and store them.")
@table_argument
@click.option(
    "--set",
    "assignments",
    metavar='"COLUMN = SQL"',
    multiple=True,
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
    assignments: tuple[str, ...],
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

    parsed = [_parse(assignment) for assignment in assignments]
    handle = open_table(table)
    report = store_computed(handle, parsed, where, timezone, on, mode)
    if as_json:
        print_json(report.to_dict())
    else:
        say_updated(table, handle, report, len(parsed))


def _parse(assignment: str) -> tuple[str, str]:
    if not (parts := _ASSIGNMENT.fullmatch(assignment)):
        raise click.BadParameter(
            f'Write it as "column = expression", not {assignment!r}.', param_hint="--set"
        )
    quoted, plain, expression = parts.groups()
    return quoted.replace('""', '"') if quoted else plain, expression
