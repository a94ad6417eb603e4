"""`intarsia ingest`."""

import sys
from typing import Any

import click

from intarsia.command.help_pages import command
from intarsia.command.input_files import take_read_options, text_options
from intarsia.command.options import check_duration, mode_option, report_options, table_argument
from intarsia.command.outcome import say_done
from intarsia.command.places import open_table
from intarsia.command.terminal import counted, print_json
from intarsia.errors import InputError


@command(short_help="Store the lines of standard input as they arrive.")
@table_argument
@click.option(
    "--flush",
    metavar="DURATION",
    default="1s",
    show_default=True,
    callback=check_duration,
    help="How often to commit.",
)
@click.option(
    "--max-rows", metavar="N", type=click.IntRange(1), help="Also commit at so many rows."
)
@click.option(
    "--duplicates",
    type=click.Choice(["error", "first", "last"]),
    default="error",
    show_default=True,
    help="Whether a row whose bucket is taken is refused, is dropped, or replaces the other.",
)
@click.option(
    "--new-columns",
    type=click.Choice(["error", "add"]),
    default="error",
    show_default=True,
    help="With add, an unknown field becomes a column.",
)
@mode_option
@click.option("--no-maintain", "maintain", flag_value=False, default=True, help="Do no upkeep.")
@text_options
@report_options
def ingest(table: str, types: dict[str, str], as_json: bool, **options: Any) -> None:
    """Store JSON Lines or CSV from standard input, as the lines arrive.

    It commits every second, at the end of the input, and on SIGTERM or Ctrl-C. A line that is
    refused is reported, and the others are stored; the exit status is then 1.

    \b
    Examples:
      tail -F sensors.jsonl | intarsia ingest air.weather
      intarsia ingest air.weather --duplicates last --flush 5s < readings.csv
    """
    from intarsia.command.line_feed import LineFeed
    from intarsia.command.line_stream import lines_until_stopped

    read_options = take_read_options(options)
    if read_options["repeated_hour"] == "in-order":
        raise click.UsageError(
            "A stream cannot take --repeated-hour in-order. Use first or second."
        )
    handle = open_table(table)
    feed = LineFeed(handle, types, read_options, options)
    with lines_until_stopped(sys.stdin.fileno(), feed.refuse_line) as arrivals, feed:
        for lines in arrivals:
            feed.take(lines)

    stats = feed.stats()
    if as_json:
        print_json(stats.to_dict() | {"lines_refused": feed.lines_refused})
    else:
        replaced = f", which replaced {stats.rows_replaced:,}" if stats.rows_replaced else ""
        dropped = f", and dropped {stats.rows_dropped:,}" if stats.rows_dropped else ""
        rows = counted(stats.rows_committed, "row")
        say_done(f"Committed {rows} to {table}{replaced}{dropped}", handle)
    if refused := feed.lines_refused + stats.rows_refused:
        raise InputError(f"Refused {counted(refused, 'line')}. All others are stored.")
