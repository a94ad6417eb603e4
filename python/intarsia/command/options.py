"""Options and arguments that several commands share."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click
from click.shell_completion import CompletionItem

from intarsia.errors import SchemaMismatchError

if TYPE_CHECKING:
    from intarsia import Table

Callback: TypeAlias = Callable[..., None]
Decorator: TypeAlias = Callable[[Callback], Callback]

_DEFAULT_WAREHOUSE = "./warehouse"


def combined(*decorators: Decorator) -> Decorator:
    def decorate(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return decorate


def _remember_warehouse(ctx: click.Context, _: click.Parameter, folder: str | None) -> None:
    # The option is taken before the command's name and after it.
    given = ctx.get_parameter_source("warehouse") is click.core.ParameterSource.COMMANDLINE
    if given:
        ctx.meta["warehouse_words"] = ["-w", folder]
    if given or "warehouse" not in ctx.meta:
        ctx.meta["warehouse"] = folder


def _remember_catalog(ctx: click.Context, _: click.Parameter, name: str | None) -> None:
    if name:
        ctx.meta["catalog"] = name


def _remember_storage(ctx: click.Context, _: click.Parameter, pairs: Sequence[str]) -> None:
    for text in pairs:
        name, equals, value = text.partition("=")
        if not equals:
            # Not repeated, since it may be a secret.
            raise click.BadParameter("Write KEY=VALUE.")
        ctx.meta.setdefault("storage_options", {})[name] = value


def complete_table(ctx: click.Context, _: click.Parameter, start: str) -> list[CompletionItem]:
    """Looks at the folders itself, because loading the engine would make the Tab key slow."""
    if "/" in start:
        return [CompletionItem(start, type="dir")]
    found = Path(ctx.meta.get("warehouse") or _DEFAULT_WAREHOUSE).glob("*/*/metadata")
    names = sorted(".".join(folder.parts[-3:-1]) for folder in found)
    return [CompletionItem(name) for name in names if name.startswith(start)]


warehouse_option = combined(
    click.option(
        "-w",
        "--warehouse",
        metavar="FOLDER",
        type=click.Path(file_okay=False),
        default=_DEFAULT_WAREHOUSE,
        envvar="INTARSIA_WAREHOUSE",
        show_default=True,
        show_envvar=True,
        expose_value=False,
        callback=_remember_warehouse,
        help="Where tables named namespace.name are.",
    ),
    click.option(
        "--catalog",
        metavar="NAME",
        expose_value=False,
        callback=_remember_catalog,
        help="Find them in this catalog of PyIceberg's configuration instead.",
    ),
    click.option(
        "--storage-option",
        metavar="KEY=VALUE",
        multiple=True,
        expose_value=False,
        callback=_remember_storage,
        help="For an object store, beside AWS_* and the like. Repeatable.",
    ),
)
table_argument: Decorator = click.argument("table", shell_complete=complete_table)
report_options = combined(
    click.option("--json", "as_json", is_flag=True, help="Print the report as JSON."),
    warehouse_option,
)
mode_option: Decorator = click.option(
    "--mode",
    type=click.Choice(["rewrite", "patch"]),
    default="rewrite",
    show_default=True,
    help="A patch writes only the changed cells; other engines see them after `intarsia fold`.",
)


def names_option(*flags: str, help: str) -> Decorator:
    """Takes names with commas between them, or the option repeated. Absent, it is None."""

    def split(_: click.Context, __: click.Parameter, values: Sequence[str]) -> list[str] | None:
        return [name.strip() for value in values for name in value.split(",") if name] or None

    return click.option(*flags, metavar="COLUMN,...", multiple=True, callback=split, help=help)


def pairs_option(*flags: str, metavar: str, help: str) -> Decorator:
    """Takes NAME=VALUE any number of times, as a dict."""

    def split(_: click.Context, __: click.Parameter, values: Sequence[str]) -> dict[str, str]:
        pairs = {}
        for text in values:
            name, _equals, value = (part.strip() for part in text.partition("="))
            if not name or not value:
                raise click.BadParameter(f"Write {metavar}, not {text!r}.")
            if name in pairs:
                raise click.BadParameter(f"{name!r} is given twice.")
            pairs[name] = value
        return pairs

    return click.option(*flags, metavar=metavar, multiple=True, callback=split, help=help)


on_option = names_option("--on", help="What identifies a row. Default: the table's key.")


def command_line(*words: Any) -> str:
    """A command to suggest, which works on the same warehouse as this one."""
    meta = click.get_current_context().meta
    place = ["--catalog", meta["catalog"]] if "catalog" in meta else meta.get("warehouse_words", [])
    return shlex.join(["intarsia", *place, *map(str, words)])


def spelled_as(columns: Sequence[str], names: Iterable[str], owner: str) -> list[str]:
    """Finds columns by names in any case."""
    spellings = {column.casefold(): column for column in columns} | {c: c for c in columns}
    found = []
    for name in names:
        if (column := spellings.get(name, spellings.get(name.casefold()))) is None:
            known = ", ".join(map(repr, columns[:20])) + (" and more" if columns[20:] else "")
            raise SchemaMismatchError(f"{owner} has no column {name!r}. It has {known or 'none'}.")
        found.append(column)
    return found


def key_columns(table: Table) -> list[str]:
    """Empty if the table has neither an index nor identifier fields."""
    if index := table.index_spec():
        return [*index["entity_columns"], index["index_column"]]
    metadata = table.metadata()
    for schema in metadata.get("schemas", []):
        if schema["schema-id"] == metadata["current-schema-id"]:
            ids = schema.get("identifier-field-ids", [])
            return [field["name"] for field in schema["fields"] if field["id"] in ids]
    return []


def match_columns(table: Table, on: list[str] | None) -> list[str]:
    if key := spelled_as(table.schema().names, on, "The table") if on else key_columns(table):
        return key
    raise SchemaMismatchError(
        "The table has no key. Name the columns that identify a row with --on.",
        table_root=table.root(),
    )
