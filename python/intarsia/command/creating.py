"""`intarsia create` and `intarsia drop`."""

from __future__ import annotations

import sys
from dataclasses import replace

import click

import intarsia
from intarsia._printable import printable
from intarsia.command.columns import spelled_as
from intarsia.command.help_pages import command
from intarsia.command.new_table import NewTable, index_type_of, new_table_options
from intarsia.command.options import report_options, table_argument
from intarsia.command.outcome import say_done
from intarsia.command.places import in_warehouse, locate, service_of, split_name, storage_options
from intarsia.command.terminal import print_json, say


@command()
@table_argument
@new_table_options
@click.option("--timezone", metavar="ZONE", help="The calendar that days and months follow.")
@report_options
def create(table: str, new: NewTable, timezone: str | None, as_json: bool) -> None:
    """Create an empty table.

    With --index it is a time series; without, a plain Iceberg table. If a time series is given no
    --column, its first rows set the columns.

    \b
    Examples:
      intarsia create air.weather --index time_hour --entity origin --every 1h --retention 90d
      intarsia create market.trades --index ts --entity symbol --sequence trade_id
      intarsia create air.sites --column code=string --column height=double --key code
    """
    from intarsia.command.type_names import parse_columns

    schema = parse_columns(new.columns) if new.columns else None
    if new.index is None and (schema is None or new.has_series_options or timezone):
        raise click.UsageError("Give --index for a time series, or else --column for each.")
    if new.index is not None and schema is not None:
        [index] = spelled_as(schema.names, [new.index], "The table")
        new = replace(
            new,
            index=index,
            sequence=new.sequence and spelled_as(schema.names, [new.sequence], "The table")[0],
            index_type=new.index_type or index_type_of(schema.field(index).type),
        )
    handle = new.create(table, schema, timezone)
    if as_json:
        print_json(handle.info().to_dict())
    else:
        say_done(f"Created {table}", handle)


@command()
@table_argument
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@report_options
def drop(table: str, yes: bool, as_json: bool) -> None:
    """Delete a table and its history, for good.

    \b
    Examples:
      intarsia drop air.weather
      intarsia drop ./lake/rates --yes
    """
    service = service_of(table)
    catalog, namespace, name = (
        (service, *split_name(table)) if service else in_warehouse(locate(table))
    )
    root = catalog.table_location(namespace, name)
    if not service:
        intarsia.metadata.find_latest_metadata(root, storage_options=storage_options())
    if not yes and not sys.stdin.isatty():
        raise click.UsageError("Dropping a table cannot be undone. Confirm it with --yes.")
    if not yes:
        click.confirm(printable(f"Delete {root}? This cannot be undone."), abort=True, err=True)
    catalog.drop_table(namespace, name)
    if as_json:
        print_json({"dropped": root})
    else:
        say(f"Dropped {table}.")
