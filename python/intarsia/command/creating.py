"""`intarsia create` and `intarsia drop`."""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import click

import intarsia
from intarsia._printable import printable
from intarsia.command.columns import spelled_as
from intarsia.command.help_pages import command
from intarsia.command.options import (
    Decorator,
    combined,
    names_option,
    pairs_option,
    report_options,
    table_argument,
)
from intarsia.command.outcome import say_done
from intarsia.command.places import (
    create_table,
    in_warehouse,
    locate,
    service_of,
    split_name,
    storage_options,
)
from intarsia.command.terminal import print_json, say

if TYPE_CHECKING:
    import pyarrow as pa

    from intarsia import Table

IndexType: TypeAlias = Literal["int64", "uint64", "timestamp", "date"]


index_options = combined(
    click.option("--index", metavar="COLUMN", help="The column of times, dates or whole numbers."),
    names_option("--entity", help="The columns that tell the series apart, such as a station."),
    click.option(
        "--every", metavar="SPAN", help="At most one row per entity in each 15m, 1h, 1d, 1mo, ..."
    ),
)
sequence_option: Decorator = click.option(
    "--sequence",
    metavar="COLUMN",
    help="Whole numbers that tell apart the rows at one time, such as a trade's id.",
)


def index_type_of(kind: pa.DataType) -> IndexType | None:
    import pyarrow as pa

    if pa.types.is_timestamp(kind):
        return "timestamp"
    if pa.types.is_date(kind):
        return "date"
    if pa.types.is_integer(kind):
        return "uint64" if kind == pa.uint64() else "int64"
    return None


@command()
@table_argument
@pairs_option(
    "--column",
    "columns",
    metavar="NAME=TYPE",
    help="Repeat it for each. With --index and none, the first rows set the columns.",
)
@index_options
@sequence_option
@click.option(
    "--index-type",
    type=click.Choice(["timestamp", "date", "int64", "uint64"]),
    help="Default: the type of its --column, else timestamp.",
)
@click.option("--timezone", metavar="ZONE", help="The calendar that days and months follow.")
@click.option("--retention", metavar="SPAN", help="`intarsia maintain` deletes older rows.")
@click.option("--ingest-time", is_flag=True, help="Record when each row arrives, in _ingest_ts.")
@names_option("--key", "keys", help="What identifies a row, in a table with no --index.")
@names_option("--sort-by", help="The order of rows, in a table with no --index.")
@click.option(
    "--partition-by", metavar="FIELD", multiple=True, help='Such as site or "day(ts)". Repeatable.'
)
@pairs_option("--property", "properties", metavar="KEY=VALUE", help="Repeat it for more.")
@click.option("--format-version", type=click.IntRange(2, 3), default=2, help="Iceberg's.")
@report_options
def create(
    table: str,
    columns: dict[str, str],
    index: str | None,
    entity: list[str] | None,
    every: str | None,
    sequence: str | None,
    index_type: IndexType | None,
    timezone: str | None,
    retention: str | None,
    ingest_time: bool,
    keys: list[str] | None,
    sort_by: list[str] | None,
    as_json: bool,
    **layout: Any,
) -> None:
    """Create an empty table.

    With --index it is a time series; without, a plain Iceberg table.

    \b
    Examples:
      intarsia create air.weather --index time_hour --entity origin --every 1h --retention 90d
      intarsia create market.trades --index ts --entity symbol --sequence trade_id
      intarsia create air.sites --column code=string --column height=double --key code
    """
    from intarsia.command.type_names import parse_columns

    schema = parse_columns(columns)
    if index is None:
        for_series = [entity, every, sequence, index_type, timezone, retention, ingest_time]
        if not columns or any(for_series):
            raise click.UsageError("Give --index for a time series, or else --column for each.")

        def create_plain(location: str) -> Table:
            catalog, namespace, name = in_warehouse(location)
            return catalog.create_table(
                namespace, name, schema, keys=keys, sort_by=sort_by, **layout
            )

        handle = create_table(table, create_plain)
    elif keys or sort_by:
        raise click.UsageError("--entity and --index are the key and the order of a time series.")
    else:
        if columns:
            [index] = spelled_as(schema.names, [index], "The table")
            if sequence:
                [sequence] = spelled_as(schema.names, [sequence], "The table")
            index_type = index_type or index_type_of(schema.field(index).type)
        create_series = partial(
            intarsia.TimeSeriesTable.create,
            storage_options=storage_options(),
            index_column=index,
            index_type=index_type or "timestamp",
            index_granularity=every,
            entity_columns=entity,
            timezone=timezone,
            sequence_column=sequence,
            schema=schema if columns else None,
            ingest_time=ingest_time,
            retention=retention,
            **layout,
        )
        handle = create_table(table, lambda location: create_series(table_root=location))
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
