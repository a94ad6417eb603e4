"""Options and arguments that several commands share."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeAlias

import click
from click.shell_completion import CompletionItem

from intarsia.errors import InputError

Callback: TypeAlias = Callable[..., None]
Decorator: TypeAlias = Callable[[Callback], Callback]

_DEFAULT_WAREHOUSE = "./warehouse"
_CONDITIONS = ("--where", "--delete-missing")
_ASSIGNMENT = re.compile(r'\s*(?:"((?:[^"]|"")+)"|([^"=\s][^"=]*?))\s*=\s*(\S.*)', re.DOTALL)


def combined(*decorators: Decorator) -> Decorator:
    def decorate(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return decorate


def refuse_repeated_options(ctx: click.Context, words: list[str]) -> None:
    """Click would keep only the last. Some options can stand before the command's name too."""
    if ctx.resilient_parsing:
        return
    given = ctx.meta.setdefault("given_options", set())
    for option in ctx.command.make_parser(ctx).parse_args(list(words))[2]:
        if not isinstance(option, click.Option) or option.multiple or option.is_flag:
            continue
        flag = max(option.opts, key=len)
        if flag in given:
            hint = " Join the conditions with AND or OR." if flag in _CONDITIONS else ""
            raise click.UsageError(f"{flag} is given more than once.{hint}", ctx)
        given.add(flag)


def in_zone(filter: str, timezone: str | None) -> str:
    """The filter, with times that have no offset in that zone."""
    quoted = timezone and timezone.replace("'", "''")
    return f"{filter} IN TIME ZONE '{quoted}'" if quoted else filter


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
        if ctx.meta.setdefault("storage_options", {}).setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given twice.")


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
timezone_option: Decorator = click.option(
    "--timezone", metavar="ZONE", help="Of times with no offset. Default: the table's, else UTC."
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


def pairs_option(*flags: str, metavar: str, help: str, required: bool = False) -> Decorator:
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

    return click.option(
        *flags, metavar=metavar, multiple=True, required=required, callback=split, help=help
    )


def set_option(*, metavar: str, help: str, required: bool = False) -> Decorator:
    """Takes "COLUMN = EXPRESSION" any number of times, as the list of pairs `assignments`."""

    def parse(text: str) -> tuple[str, str]:
        if not (parts := _ASSIGNMENT.fullmatch(text)):
            raise click.BadParameter(f'Write it as "column = expression", not {text!r}.')
        quoted, plain, expression = parts.groups()
        return quoted.replace('""', '"') if quoted else plain, expression

    return click.option(
        "--set",
        "assignments",
        metavar=metavar,
        multiple=True,
        required=required,
        callback=lambda _, __, values: [parse(text) for text in values],
        help=help,
    )


on_option = names_option("--on", help="What identifies a row. Default: the table's key.")


def check_duration(_: click.Context, __: click.Parameter, text: str) -> str:
    from intarsia._engine import core

    try:
        core.parse_duration_micros(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from None
    return text


def parse_cutoff(
    ctx: click.Context, option: click.Parameter, text: str | None
) -> datetime | str | None:
    """A duration, or a time, which is in UTC unless it has an offset."""
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return check_duration(ctx, option, text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)
