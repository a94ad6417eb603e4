"""Where a TABLE argument leads: to a location, into the warehouse, or into a catalog."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

import intarsia
from intarsia import _extras
from intarsia.command.advice import command_line
from intarsia.errors import InputError, TableNotFoundError

if TYPE_CHECKING:
    from intarsia import FilesystemCatalog, Table
    from intarsia._cloud.catalog_tables import CatalogTables


def storage_options() -> dict[str, str] | None:
    options: dict[str, str] | None = click.get_current_context().meta.get("storage_options")
    return options


def service_of(table: str = "") -> CatalogTables | None:
    """The catalog that --catalog names, unless `table` is a location."""
    meta = click.get_current_context().meta
    if "catalog" not in meta or "/" in table:
        return None
    _extras.require("catalog")
    from intarsia._cloud.catalog_tables import CatalogTables

    if "service" not in meta:
        meta["service"] = CatalogTables.named(meta["catalog"], storage_options())
    service: CatalogTables = meta["service"]
    return service


def warehouse() -> FilesystemCatalog | CatalogTables:
    folder = click.get_current_context().meta["warehouse"]
    return service_of() or intarsia.FilesystemCatalog(folder, storage_options=storage_options())


def warehouse_tables() -> list[str]:
    catalog = warehouse()
    return [
        f"{namespace}.{name}"
        for namespace in catalog.list_namespaces()
        for name in catalog.list_tables(namespace)
    ]


def split_name(table: str) -> tuple[str, str]:
    # A catalog's namespaces nest, while a folder's table may have a dot in its name.
    namespace, _, name = table.rpartition(".") if service_of() else table.partition(".")
    if not namespace or not name:
        raise click.UsageError(
            f"{table!r} is not a table. Write namespace.name, or a location with a slash, "
            f"such as ./{table}."
        )
    return namespace, name


def locate(table: str) -> str:
    """The location that a TABLE argument stands for."""
    return table if "/" in table else warehouse().table_location(*split_name(table))


def in_warehouse(location: str) -> tuple[FilesystemCatalog, str, str]:
    """Any folder is a table of the warehouse two levels above it."""
    from intarsia._storage import is_url

    if not is_url(location):
        root = Path(location).absolute()
        return intarsia.FilesystemCatalog(root.parent.parent), root.parent.name, root.name
    if location.rstrip("/").count("/") < 4:
        raise click.UsageError(
            "This needs a table two folders deep, as in s3://bucket/air/weather."
        )
    folder, namespace, name = location.rstrip("/").rsplit("/", 2)
    return intarsia.FilesystemCatalog(folder, storage_options=storage_options()), namespace, name


def table_exists(table: str) -> bool:
    if service := service_of(table):
        return service.table_exists(*split_name(table))
    try:
        intarsia.metadata.find_latest_metadata(locate(table), storage_options=storage_options())
    except TableNotFoundError:
        return False
    return True


def create_table(table: str, create: Callable[[str], Table]) -> Table:
    """`create` makes the table at a location."""
    service = service_of(table)
    return service.create_like(*split_name(table), create) if service else create(locate(table))


def open_table(table: str, *versions: int | None) -> Table:
    """Also refuses `versions` that the table has not reached."""
    try:
        if service := service_of(table):
            handle = service.load_table(*split_name(table))
        else:
            handle = intarsia.Table.open(locate(table), storage_options=storage_options())
    except TableNotFoundError as error:
        if "/" not in table:
            error.add_note(f"`{command_line('ls')}` lists the tables.")
        raise
    if (wanted := max(filter(None, versions), default=0)) > handle.version():
        raise InputError(f"{table} has no version {wanted}. Its newest is {handle.version()}.")
    return handle
