"""Options and arguments that several commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

import intarsia

if TYPE_CHECKING:
    from intarsia import FilesystemCatalog


def _remember_warehouse(ctx: click.Context, _: click.Parameter, folder: str | None) -> None:
    # The option is taken before the command's name and after it.
    given = ctx.get_parameter_source("warehouse") is click.core.ParameterSource.COMMANDLINE
    if given or "warehouse" not in ctx.meta:
        ctx.meta["warehouse"] = folder


warehouse_option = click.option(
    "-w",
    "--warehouse",
    metavar="FOLDER",
    default="./warehouse",
    envvar="INTARSIA_WAREHOUSE",
    show_default=True,
    show_envvar=True,
    expose_value=False,
    callback=_remember_warehouse,
    help="Where tables named namespace.name are.",
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")


def warehouse() -> FilesystemCatalog:
    return intarsia.FilesystemCatalog(click.get_current_context().meta["warehouse"])


def locate(table: str) -> str:
    """The location that a TABLE argument stands for."""
    if "/" in table:
        return table
    namespace, _, name = table.partition(".")
    if not namespace or not name:
        raise click.UsageError(
            f"{table!r} is not a table. Write namespace.name, or a location with a slash, "
            f"such as ./{table}."
        )
    return warehouse().table_location(namespace, name)


def split_names(names: str | None) -> list[str] | None:
    return None if names is None else [name.strip() for name in names.split(",") if name.strip()]
