"""The commands that describe tables: `ls`, `info` and `history`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from intarsia.command.advice import command_line, in_command_terms
from intarsia.command.columns import key_columns
from intarsia.command.help_pages import command
from intarsia.command.options import report_options, table_argument
from intarsia.command.places import open_table, warehouse, warehouse_tables
from intarsia.command.terminal import (
    counted,
    print_error,
    print_facts,
    print_json,
    print_table,
    say,
    size,
)
from intarsia.errors import IntarsiaError
from intarsia.reports import DiskUsage, SnapshotInfo, TableInfo

if TYPE_CHECKING:
    from intarsia import Table

_MAX_COLUMNS = 50
_MAX_NAMES = 3
_MAX_SNAPSHOTS = 10


@command()
@click.argument("namespace", required=False)
@report_options
def ls(namespace: str | None, as_json: bool) -> None:
    """List the tables in the warehouse.

    \b
    Examples:
      intarsia ls
      intarsia ls air --json
    """
    tables = {
        name: _summary(name)
        for name in warehouse_tables()
        if namespace is None or name.startswith(f"{namespace}.")
    }
    if as_json:
        print_json([{"table": name} | summary for name, summary in tables.items()])
    elif tables:
        rows = [
            [
                name,
                *map(s.get, ["version", "rows", "columns"]),
                size(s["size_bytes"]) if "rows" in s else None,
                s.get("index"),
            ]
            for name, s in tables.items()
        ]
        print_table(["table", "version", "rows", "columns", "size", "index"], rows)
    else:
        place = "/".join(filter(None, [warehouse().warehouse, namespace]))
        say(f"{place} has no tables. `{command_line('import', '--help')}` shows how to make one.")


def _summary(name: str) -> dict[str, Any]:
    """One table that cannot be opened does not hide the others."""
    try:
        report = open_table(name).info()
    except IntarsiaError as error:
        print_error(f"{name}: ", error, label="Warning:", colour="yellow")
        return {"error": str(error)}
    return {
        "version": report.version,
        "rows": report.rows,
        "columns": len(report.schema),
        "size_bytes": report.size_bytes,
        "index": report.index and report.index["index_column"],
    }


@command()
@table_argument
@click.option("--disk", is_flag=True, help="Show what uses the space, and what would free it.")
@report_options
def info(table: str, disk: bool, as_json: bool) -> None:
    """Show a table's key, size, columns, definitions and snapshots.

    \b
    Examples:
      intarsia info air.weather
      intarsia info air.weather --disk
      intarsia info ./lake/rates --json
    """
    handle = open_table(table)
    if disk:
        _print_disk_usage(handle.disk_usage(), as_json)
        return
    report, history = handle.info(), handle.history()
    derived = _derived_columns(handle)
    if as_json:
        more = {"properties": handle.properties(), "history": history.to_dict()["snapshots"]}
        print_json(report.to_dict() | more | {"derived": derived})
        return
    print_facts(_facts(table, report))
    if report.schema:
        say()
        print_columns(handle, report.descriptions)
    if derived:
        say()
        _print_derived(table, derived)
    if history:
        say()
        _print_snapshots(history[-_MAX_SNAPSHOTS:])
    if (earlier := len(history) - _MAX_SNAPSHOTS) > 0:
        say(f"and {earlier:,} earlier: {command_line('history', table)}", dim=True)


def _print_disk_usage(usage: DiskUsage, as_json: bool) -> None:
    if as_json:
        print_json(usage.to_dict())
        return
    parts = [
        ("live data", usage.live_bytes, "live"),
        ("dead bytes in it", usage.dead_bytes, "dead"),
        ("history", usage.history_bytes, "history"),
        *((f"tag {name}", used, "tags") for name, used in usage.tag_bytes.items()),
        ("metadata", usage.metadata_bytes, "metadata"),
        ("strays", usage.stray_bytes, "strays"),
        ("your own files", usage.other_bytes, ""),
        ("total", usage.total_bytes, ""),
    ]
    rows = [
        [name, size(used), in_command_terms(usage.freed_by.get(kind, "")).replace("`", "")]
        for name, used, kind in parts
    ]
    print_table(["used by", "size", "freed by"], rows)


def _facts(name: str, report: TableInfo) -> Iterator[tuple[str, str]]:
    yield "Location", report.root
    yield "Version", str(report.version)
    ours = f", Intarsia {report.table_format}" if report.table_format else ""
    yield "Format", f"Iceberg {report.format_version}{ours}"
    if index := report.index:
        every = f", every {index['index_granularity']}" if index["index_granularity"] else ""
        zone = f" in {index['timezone']}" if index["timezone"] else ""
        yield "Index", f"{index['index_column']} ({index['index_type']}){every}{zone}"
        yield "Entity", ", ".join(index["entity_columns"]) or "-"
        if sequence := index.get("sequence_column"):
            yield "Sequence", sequence
    if report.partition_by:
        yield "Partitions", ", ".join(report.partition_by)
    if report.sort_by:
        yield "Sorted by", ", ".join(report.sort_by)
    yield "Rows", f"{report.rows:,}"
    deletes = f", {counted(report.delete_files, 'delete file')}" if report.delete_files else ""
    yield "Size", f"{size(report.size_bytes)} in {counted(report.files, 'data file')}{deletes}"
    if report.pending_patches:
        unseen = f"other engines see the old values until: {command_line('fold', name)}"
        yield "Patches", f"{report.pending_patches:,} pending; {unseen}"


def print_columns(table: Table, descriptions: Mapping[str, str] | None = None) -> None:
    from intarsia.command.type_names import type_name

    fields, key = list(table.schema()), key_columns(table)
    rows = [
        [f.name, type_name(f.type), "key" if f.name in key else "" if f.nullable else "required"]
        for f in fields[:_MAX_COLUMNS]
    ]
    if descriptions:
        rows = [[*row, descriptions.get(row[0], "")] for row in rows]
    print_table(["column", "type", "", *(["description"] if descriptions else [])], rows)
    _say_left_out(len(fields))


def _say_left_out(column_count: int) -> None:
    if column_count > _MAX_COLUMNS:
        say(f"and {column_count - _MAX_COLUMNS:,} more; `intarsia info --json` lists all", dim=True)


def _derived_columns(table: Table) -> list[dict[str, Any]] | None:
    """Counting stale rows may read data. If that fails, the rest is still worth showing."""
    try:
        return table.derived().to_pylist()
    except IntarsiaError as error:
        print_error("The derived columns are not shown. ", error, label="Warning:", colour="yellow")
        return None


def _print_derived(name: str, columns: Sequence[dict[str, Any]]) -> None:
    rows = [[c["name"], c["stale_rows"], c["definition"]] for c in columns[:_MAX_COLUMNS]]
    print_table(["derived column", "stale rows", "definition"], rows)
    _say_left_out(len(columns))
    is_function = [c["definition"].startswith("Function,") for c in columns if c["stale_rows"]]
    if not all(is_function):
        say(f"To compute what is stale: {command_line('derive', name)}", dim=True)
    if any(is_function):
        say("The stale rows of a Function need derive in Python, with that function.", dim=True)
        say("Each of its nulls counts as stale, even one that the function returned.", dim=True)


@command()
@table_argument
@report_options
def history(table: str, as_json: bool) -> None:
    """List the states that a table can go back to.

    The oldest comes first. `changes`, `scan` and `rollback` take these version numbers.

    \b
    Examples:
      intarsia history air.weather
      intarsia history air.weather --json
    """
    report = open_table(table).history()
    if as_json:
        print_json(report.to_dict())
    else:
        _print_snapshots(report.snapshots)


def _print_snapshots(snapshots: Sequence[SnapshotInfo]) -> None:
    rows: list[list[str | int | None]] = [
        [
            s.version,
            str(s.snapshot_id),
            f"{s.timestamp:%F %T}",
            s.call or s.operation,
            s.total_rows,
            ", ".join(s.refs),
            _listed(s.columns),
        ]
        for s in snapshots
    ]
    print_table(["version", "snapshot", "time (UTC)", "call", "rows", "refs", "columns set"], rows)


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {more:,} more" if more > 0 else "")
