"""The options that describe a new table, for `create` and `import`."""

from __future__ import annotations

import functools
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import click

import intarsia
from intarsia.command.options import Callback, Decorator, combined, names_option, pairs_option
from intarsia.command.places import create_table, in_warehouse, storage_options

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
_options = combined(
    pairs_option("--column", "columns", metavar="NAME=TYPE", help="Repeat it for each."),
    index_options,
    sequence_option,
    click.option(
        "--index-type",
        type=click.Choice(["timestamp", "date", "int64", "uint64"]),
        help="Default: the type of its column, else timestamp.",
    ),
    click.option("--retention", metavar="SPAN", help="`intarsia maintain` deletes older rows."),
    click.option(
        "--ingest-time", is_flag=True, help="Record when each row arrives, in _ingest_ts."
    ),
    names_option("--key", "keys", help="What identifies a row, in a table with no --index."),
    names_option("--sort-by", help="The order of rows, in a table with no --index."),
    click.option(
        "--partition-by",
        metavar="FIELD",
        multiple=True,
        help='Such as site or "day(ts)". Repeatable.',
    ),
    pairs_option("--property", "properties", metavar="KEY=VALUE", help="Repeat it for more."),
    click.option("--format-version", type=click.IntRange(2, 3), help="Iceberg's. Default: 2."),
)


@dataclass(frozen=True)
class NewTable:
    columns: dict[str, str]
    index: str | None
    entity: list[str] | None
    every: str | None
    sequence: str | None
    index_type: IndexType | None
    retention: str | None
    ingest_time: bool
    keys: list[str] | None
    sort_by: list[str] | None
    partition_by: tuple[str, ...]
    properties: dict[str, str]
    format_version: Literal[2, 3] | None

    @property
    def has_series_options(self) -> bool:
        of_key = [self.index, self.entity, self.every, self.sequence, self.index_type]
        return any([*of_key, self.retention, self.ingest_time])

    def create(self, name: str, schema: pa.Schema | None, timezone: str | None) -> Table:
        """A time series with no schema takes that of its first rows."""
        layout: dict[str, Any] = {
            "schema": schema,
            "partition_by": self.partition_by,
            "properties": self.properties,
            "format_version": self.format_version or 2,
        }

        def create_at(location: str) -> Table:
            if self.index is None:
                catalog, namespace, table = in_warehouse(location)
                return catalog.create_table(
                    namespace, table, keys=self.keys, sort_by=self.sort_by, **layout
                )
            return intarsia.TimeSeriesTable.create(
                table_root=location,
                storage_options=storage_options(),
                index_column=self.index,
                index_type=self.index_type or "timestamp",
                index_granularity=self.every,
                entity_columns=self.entity,
                timezone=timezone,
                sequence_column=self.sequence,
                ingest_time=self.ingest_time,
                retention=self.retention,
                **layout,
            )

        return create_table(name, create_at)


def new_table_options(callback: Callback) -> Callback:
    """Gives the command one argument for them all: `new`, a `NewTable`."""

    @functools.wraps(callback)
    def gather(**arguments: Any) -> None:
        new = NewTable(**{field.name: arguments.pop(field.name) for field in fields(NewTable)})
        if new.index and (new.keys or new.sort_by):
            raise click.UsageError(
                "--entity and --index are the key and the order of a time series."
            )
        callback(new=new, **arguments)

    return _options(gather)


def index_type_of(kind: pa.DataType) -> IndexType | None:
    import pyarrow as pa

    if pa.types.is_timestamp(kind):
        return "timestamp"
    if pa.types.is_date(kind):
        return "date"
    if pa.types.is_integer(kind):
        return "uint64" if kind == pa.uint64() else "int64"
    return None
