"""The options that choose a table's state, and the entities and the range of a time series."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from intarsia.command.advice import command_line
from intarsia.command.columns import entity_columns, is_zoned
from intarsia.command.options import Decorator, combined
from intarsia.command.places import open_table
from intarsia.errors import SchemaMismatchError

if TYPE_CHECKING:
    from intarsia import TimeSeriesTable

state_options = combined(
    click.option(
        "--version", metavar="N", type=click.IntRange(1), help="As it was at this version."
    ),
    click.option("--tag", metavar="NAME", help="As it was at this tag."),
)
entity_option: Decorator = click.option(
    "--entity",
    "entities",
    metavar="VALUE",
    multiple=True,
    help="Only this series; with several entity columns, VALUE,VALUE. Repeat it for more.",
)
range_options = combined(
    click.option(
        "--start",
        metavar="TIME",
        help="Such as 2026-03-01, by default in the table's zone. Default: the first row.",
    ),
    click.option("--end", metavar="TIME", help="It is not included. Default: after the last row."),
    entity_option,
)
filter_option: Decorator = click.option(
    "--where", metavar="FILTER", help="Comparisons, IN, BETWEEN, IS NULL, AND, OR, NOT."
)


def open_series(table: str, version: int | None = None, tag: str | None = None) -> TimeSeriesTable:
    """Also checks the `state_options`."""
    from intarsia import TimeSeriesTable

    if version is not None and tag is not None:
        raise click.UsageError("Give at most one of --version and --tag.")
    if not isinstance(handle := open_table(table, version), TimeSeriesTable):
        adopt = command_line("upgrade", table, "--index", "COLUMN")
        raise SchemaMismatchError(f"{table} is not a time series. `{adopt}` makes it one.")
    return handle


def chosen_entities(
    table: TimeSeriesTable, values: tuple[str, ...]
) -> list[tuple[str, ...]] | None:
    has_several = len(entity_columns(table)) > 1
    return [tuple(value.split(",")) if has_several else (value,) for value in values] or None


def chosen_range(
    table: TimeSeriesTable,
    start: str | None,
    end: str | None,
    entities: tuple[str, ...],
    timezone: str | None = None,
) -> dict[str, Any]:
    """The `range_options` as the library's arguments."""
    return {
        "start": _index_value(table, "--start", start, timezone),
        "end": _index_value(table, "--end", end, timezone),
        "entity": chosen_entities(table, entities),
    }


def _index_value(
    table: TimeSeriesTable, option: str, text: str | None, timezone: str | None
) -> date | int | str | None:
    """A time stays text, which the engine reads in the table's zone unless it has an offset."""
    if text is None:
        return None
    spec = table.index_spec() or {}
    examples = {"timestamp": "2026-03-01 or 2026-03-01T12:00", "date": "2026-03-01"}
    try:
        if spec["index_type"] != "timestamp":
            return date.fromisoformat(text) if spec["index_type"] == "date" else int(text)
        time = datetime.fromisoformat(text)
    except ValueError:
        example = examples.get(spec["index_type"], "a whole number")
        raise click.BadParameter(f"Write it as {example}.", param_hint=option) from None
    if timezone and not time.tzinfo and _has_zone(table, spec["index_column"]):
        time = _in_zone(time, timezone, option)
    # A datetime ends at microseconds, and an index may be finer.
    if fraction := re.search(r"\.\d{7,}", text):
        return re.sub(r"\.\d+", fraction[0], time.isoformat(timespec="microseconds"))
    return time.isoformat()


def _has_zone(table: TimeSeriesTable, column: str) -> bool:
    return any(f.name == column and is_zoned(f.type) for f in table.schema())


def _in_zone(time: datetime, timezone: str, option: str) -> datetime:
    try:
        zone = ZoneInfo(timezone)
        instant = time.replace(tzinfo=zone).astimezone(UTC)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = f"{timezone!r} is no time zone. Give one such as Europe/Paris."
        raise click.BadParameter(message, param_hint="--timezone") from None
    except OverflowError:
        raise click.BadParameter("Give this time with an offset.", param_hint=option) from None
    if instant.astimezone(zone).replace(tzinfo=None) != time:
        message = f"The clocks in {timezone} skipped that time. Give it with an offset."
        raise click.BadParameter(message, param_hint=option)
    return instant
