"""`intarsia backfill`."""

import re

import click

import intarsia
from intarsia.command.options import json_option, locate, split_names, warehouse_option
from intarsia.command.terminal import counted, print_json, printable, size
from intarsia.errors import UnsupportedError

_ASSIGNMENT = re.compile(r'\s*(?:"((?:[^"]|"")+)"|([^"=\s][^"=]*?))\s*=\s*(\S.*)', re.DOTALL)


@click.command(short_help="Compute columns in SQL and store them.")
@click.argument("table")
@click.option(
    "--set",
    "assignments",
    metavar='"COLUMN = SQL"',
    multiple=True,
    required=True,
    help="A column and its value. Repeat it for more columns.",
)
@click.option("--where", metavar="SQL", help="Only these rows. Window functions still see all.")
@click.option("--on", metavar="COLUMN,...", help="What identifies a row, if the table has no key.")
@click.option("--mode", type=click.Choice(["rewrite", "patch"]), default="rewrite", hidden=True)
@json_option
@warehouse_option
def backfill(
    table: str,
    assignments: tuple[str, ...],
    where: str | None,
    on: str | None,
    mode: str,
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

    if mode != "rewrite":
        raise UnsupportedError("This version of Intarsia lacks --mode patch.")
    parsed = [_parse(assignment) for assignment in assignments]
    report, added = store_computed(
        intarsia.Table.open(locate(table)), parsed, where, split_names(on)
    )
    if as_json:
        print_json(report.to_dict() | {"columns_added": added})
        return
    for name in added:
        click.echo(f"Added the column {printable(name)}.")
    click.echo(
        f"Updated {counted(report.rows_updated, 'row')} of {table}: "
        f"{size(report.bytes_copied)} copied, {size(report.bytes_encoded)} encoded. "
        f"It is at version {report.committed_version}."
    )


def _parse(assignment: str) -> tuple[str, str]:
    if not (parts := _ASSIGNMENT.fullmatch(assignment)):
        raise click.BadParameter(
            f'Write it as "column = expression", not {assignment!r}.', param_hint="--set"
        )
    quoted, plain, expression = parts.groups()
    return quoted.replace('""', '"') if quoted else plain, expression
