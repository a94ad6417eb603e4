"""`intarsia asof`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from intarsia.command.columns import entity_columns, is_zoned
from intarsia.command.help_pages import command
from intarsia.command.input_files import InputFiles, files_argument
from intarsia.command.options import names_option, table_argument
from intarsia.command.output import RowOutput, output_options
from intarsia.command.selection import open_series, state_options

if TYPE_CHECKING:
    import pyarrow as pa

    from intarsia import TimeSeriesTable


@command(short_help="Add to the rows of files what was known at their times.")
@table_argument
@names_option("--columns", help="Of the table. Default: all but the entity and the index.")
@click.option("--on", metavar="COLUMN", help="The files' times. Default: named as the index is.")
@names_option("--by", help="The files' entity columns. Default: named as the table's are.")
@click.option("--tolerance", metavar="SPAN", help="The greatest age of a match, such as 2h.")
@click.option(
    "--no-exact-matches",
    "allow_exact_matches",
    flag_value=False,
    default=True,
    help="Match only what came before a row's time.",
)
@click.option("--skip-nulls", is_flag=True, help="Take each column's newest value that is there.")
@click.option("--prefix", metavar="TEXT", default="", help="For the names of the table's columns.")
@click.option("--matched", metavar="NAME", help="Add a column with the time of the matched row.")
@state_options
@files_argument
@output_options
def asof(table: str, files: InputFiles, output: RowOutput, **options: Any) -> None:
    """Join each row of files to its series' newest row at or before its time.

    FILES are the left side of the join: files, folders, patterns, or - for standard input. Their
    rows keep their order, and one with no match gets nulls. Times with no offset are in the table's
    zone, if it has one.

    \b
    Examples:
      intarsia asof air.weather flights.csv --on departs --by airport --columns temp,wind_speed
      intarsia asof air.weather labels.parquet --tolerance 2h --skip-nulls --output train.parquet
    """
    handle = open_series(table, options["version"], options["tag"])
    labels = _read_labels(files, handle, options["on"], options["by"])
    output.write(handle.join_asof(labels, **options).to_reader())


def _read_labels(
    files: InputFiles, table: TimeSeriesTable, on: str | None, by: list[str] | None
) -> pa.RecordBatchReader:
    """The key's types are hints, under the files' names. A label may have a null in its key."""
    spec, entities = table.index_spec() or {}, entity_columns(table)
    stored = {field.name: field.with_nullable(True) for field in table.schema()}
    on, by = on or spec["index_column"], by or entities
    # The join itself refuses a wrong number of names, and a table with no columns yet.
    hints = [stored[e].with_name(n) for e, n in zip(entities, by, strict=False) if e in stored]
    labels = files.read(by, hints)
    index = stored.get(spec["index_column"])
    # Labels may be finer than the index, so times that compare as they are keep their own type.
    if index is None or any(
        f.name == on and _are_comparable(f.type, index.type) for f in labels.schema
    ):
        return labels
    if is_zoned(index.type) and not files.options["timezone"]:
        files = replace(files, options=files.options | {"timezone": spec["timezone"]})
    return files.read(by, [*hints, index.with_name(on)])


def _are_comparable(label: pa.DataType, index: pa.DataType) -> bool:
    import pyarrow as pa

    if pa.types.is_integer(index):
        return pa.types.is_integer(label)
    is_time = pa.types.is_timestamp(label) or pa.types.is_date(label)
    return is_time and is_zoned(label) == is_zoned(index)
