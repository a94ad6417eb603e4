"""The command `intarsia`.

Its modules import Arrow and DuckDB inside the functions that need them, so that help is instant.
"""

import os
import sys
from typing import Any

import click

from intarsia.command.backfill import backfill
from intarsia.command.importing import import_files
from intarsia.command.info import info
from intarsia.command.options import warehouse_option
from intarsia.command.sql import sql
from intarsia.command.terminal import print_error
from intarsia.errors import ConflictError, IntarsiaError

EXIT_ERROR = 1
EXIT_CONFLICT = 3
EXIT_INTERRUPTED = 130


class _Commands(click.Group):
    """Turns failures into one message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # The reader has what it wanted. Python's last flush must not complain either.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except (IntarsiaError, OSError, ValueError) as error:
            print_error(error)
            ctx.exit(EXIT_CONFLICT if isinstance(error, ConflictError) else EXIT_ERROR)
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[import_files, backfill, sql, info],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@warehouse_option
@click.version_option(package_name="intarsia", message="intarsia %(version)s")
def main() -> None:
    """Load, extend and query Apache Iceberg time-series tables.

    A TABLE is a location, if it has a slash, or namespace.name in the warehouse.

    \b
    Examples:
      intarsia import air.weather weather.csv --index time_hour --entity origin --every 1h
      intarsia backfill air.weather --set "temp_c = (temp - 32) / 1.8"
      intarsia sql "SELECT origin, max(temp_c) FROM air.weather GROUP BY origin"
      intarsia info air.weather

    Exit status: 0, 1 for an error, 2 for bad usage, 3 if another commit came first.
    """
