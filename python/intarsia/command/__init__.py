"""The command `intarsia`.

Its modules import Arrow and DuckDB inside the functions that need them, so that help is instant.
"""

import io
import os
import sys
import warnings
from typing import Any

import click

from intarsia._printable import safe_message
from intarsia.command.alter import alter
from intarsia.command.asof import asof
from intarsia.command.backfill import backfill
from intarsia.command.completion import completion
from intarsia.command.creating import create, drop
from intarsia.command.derive import derive
from intarsia.command.editing import append, delete, update, upsert
from intarsia.command.erase import erase
from intarsia.command.help_pages import write_help
from intarsia.command.importing import import_files
from intarsia.command.info import history, info, ls
from intarsia.command.ingest import ingest
from intarsia.command.options import refuse_repeated_options, warehouse_option
from intarsia.command.reading import changes, scan
from intarsia.command.resample import resample
from intarsia.command.series import coverage, gaps, latest
from intarsia.command.sql import sql
from intarsia.command.terminal import print_error
from intarsia.command.upkeep import expire, fold, maintain, optimize, relocate, vacuum, verify
from intarsia.command.versions import rollback, upgrade
from intarsia.errors import ConflictError, IntarsiaError

EXIT_ERROR = 1
EXIT_CONFLICT = 3
EXIT_INTERRUPTED = 130

_SECTIONS = {
    "Load": [import_files, create, append, ingest],
    "Look": [ls, info, scan, sql, latest, asof, resample, coverage, gaps],
    "Change": [backfill, derive, upsert, update, delete, erase, alter],
    "Go back": [history, changes, rollback],
    "Keep in shape": [maintain, fold, optimize, expire, vacuum, verify, upgrade, relocate, drop],
    "Set up": [completion],
}


class _Commands(click.Group):
    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_help(ctx, formatter, _SECTIONS)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        refuse_repeated_options(ctx, args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Turns failures into one message and an exit status."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # Not every locale has every character.
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has what it wanted. Python's last flush must not complain either.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except (IntarsiaError, OSError, ValueError) as error:
            print_error(error, *(f"\n{note}" for note in getattr(error, "__notes__", [])))
            ctx.exit(EXIT_CONFLICT if isinstance(error, ConflictError) else EXIT_ERROR)
        except click.ClickException as error:
            error.message = safe_message(error.message)  # type: ignore[misc]
            raise
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print_error(message, label="Warning:", colour="yellow")


@click.group(
    cls=_Commands,
    commands=[command for section in _SECTIONS.values() for command in section],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="`intarsia COMMAND --help` has the options and more examples. The exit status is 0, "
    "1 for an error, 2 for bad usage, or 3 if another commit came first.",
)
@warehouse_option
@click.version_option(package_name="intarsia", message="intarsia %(version)s")
def main() -> None:
    """Load, correct and query Apache Iceberg time-series tables.

    A TABLE is namespace.name in the warehouse folder, or a location with a slash, such as
    s3://bucket/air/weather. Every change makes a new version of the table, and the earlier ones
    stay.

    \b
    Examples:
      intarsia import air.weather exports/ --index time_hour --entity origin --every 1h
      intarsia coverage air.weather
      intarsia backfill air.weather --set "temp_c = (temp - 32) / 1.8"
      intarsia upsert air.weather corrected_day.csv
      intarsia changes air.weather
      intarsia rollback air.weather --version 4
    """
