"""`intarsia info`."""

from collections.abc import Iterator

import click

import intarsia
from intarsia.command.options import json_option, locate, warehouse_option
from intarsia.command.terminal import counted, print_aligned, print_json, printable, size
from intarsia.reports import History, TableInfo

_MAX_COLUMNS = 50
_MAX_SNAPSHOTS = 10


@click.command()
@click.argument("table")
@json_option
@warehouse_option
def info(table: str, as_json: bool) -> None:
    """Show a table's key, size, columns and snapshots.

    \b
    Examples:
      intarsia info air.weather
      intarsia info ./lake/rates --json
    """
    handle = intarsia.Table.open(locate(table))
    report, history = handle.info(), handle.history()
    if as_json:
        print_json(report.to_dict() | {"history": history.to_dict()["snapshots"]})
        return
    print_aligned(list(_facts(report)))

    click.echo(f"\n{counted(len(report.schema), 'column')}")
    shown = list(report.schema)[:_MAX_COLUMNS]
    print_aligned([[f.name, str(f.type), "" if f.nullable else "required"] for f in shown], "  ")
    if len(report.schema) > _MAX_COLUMNS:
        click.echo(f"  and {len(report.schema) - _MAX_COLUMNS:,} more; --json lists all")

    click.echo(f"\n{counted(len(history), 'snapshot')}")
    if history:
        for line in str(History(history[-_MAX_SNAPSHOTS:])).split("\n"):
            click.echo(f"  {printable(line)}")
    if len(history) > _MAX_SNAPSHOTS:
        click.echo(f"  and {len(history) - _MAX_SNAPSHOTS:,} earlier; --json lists all")


def _facts(report: TableInfo) -> Iterator[tuple[str, str]]:
    yield "Location", report.root
    yield "Version", str(report.version)
    ours = f", Intarsia {report.table_format}" if report.table_format else ""
    yield "Format", f"Iceberg {report.format_version}{ours}"
    if index := report.index:
        every = f", every {index['index_granularity']}" if index["index_granularity"] else ""
        zone = f" in {index['timezone']}" if index["timezone"] else ""
        yield "Index", f"{index['index_column']} ({index['index_type']}){every}{zone}"
        yield "Entity", ", ".join(index["entity_columns"]) or "-"
    if report.partition_by:
        yield "Partitions", ", ".join(report.partition_by)
    if report.sort_by:
        yield "Sorted by", ", ".join(report.sort_by)
    yield "Rows", f"{report.rows:,}"
    deletes = f", {counted(report.delete_files, 'delete file')}" if report.delete_files else ""
    yield "Size", f"{size(report.size_bytes)} in {counted(report.files, 'data file')}{deletes}"
