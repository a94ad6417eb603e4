"""`intarsia sql`."""

from __future__ import annotations

import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

import intarsia
from intarsia.command.options import locate, warehouse, warehouse_option
from intarsia.command.terminal import print_error, printable
from intarsia.errors import IntarsiaError

if TYPE_CHECKING:
    from intarsia import Session

_FORMATS = ["table", "csv", "jsonl", "parquet"]


@click.command()
@click.argument("query", required=False)
@click.option(
    "--table",
    "tables",
    metavar="NAME=LOCATION",
    multiple=True,
    help="A table outside the warehouse. Repeat it for more.",
)
@click.option(
    "--format",
    "row_format",
    type=click.Choice(_FORMATS),
    help="Default: the extension of --output, else table.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write here.")
@warehouse_option
def sql(
    query: str | None,
    tables: tuple[str, ...],
    row_format: str | None,
    as_json: bool,
    output: Path | None,
) -> None:
    """Run a read-only query, in DuckDB's SQL.

    With no QUERY, it is read from standard input, or from a prompt on a terminal.

    \b
    Examples:
      intarsia sql "SELECT origin, avg(temp) FROM air.weather GROUP BY origin"
      intarsia sql "SELECT * FROM rates" --table rates=./lake/rates --format csv
      intarsia sql --output hot.parquet < hot_days.sql
    """
    from intarsia.command.rows import write_rows

    row_format = _choose_format(row_format, as_json, output)
    prompting = query is None and sys.stdin.isatty()
    if prompting and output is not None:
        raise click.UsageError("--output needs a QUERY.")

    session = intarsia.Session()
    session.register_catalog(warehouse())
    for table in tables:
        name, _, location = table.partition("=")
        if not name or not location:
            raise click.BadParameter(f"Write NAME=LOCATION, not {table!r}.", param_hint="--table")
        session.register_tstable(name, location if Path(location).exists() else locate(location))

    if prompting:
        _prompt(session, row_format)
    else:
        write_rows(
            session.sql_reader(sys.stdin.read() if query is None else query), row_format, output
        )


def _choose_format(row_format: str | None, as_json: bool, output: Path | None) -> str:
    if as_json and row_format not in (None, "jsonl"):
        raise click.UsageError(f"--json and --format {row_format} contradict each other.")
    extension = output.suffix[1:].lower() if output else None
    chosen = "jsonl" if as_json else row_format or (extension if extension in _FORMATS else None)
    if chosen == "parquet" and output is None and sys.stdout.isatty():
        raise click.UsageError("Parquet is not for a terminal. Give --output FILE.")
    return chosen or "table"


def _prompt(session: Session, row_format: str) -> None:
    from intarsia.command.rows import write_rows

    with suppress(ImportError):
        import_module("readline")  # Gives input() editing and history.
    click.echo(f"Tables: {printable(', '.join(session.tables())) or 'none'}")
    click.echo("End a query with a semicolon. Ctrl-D leaves.")
    while True:
        try:
            query = input("sql> ")
            while query.strip() and not query.rstrip().endswith(";"):
                query += "\n" + input("...> ")
            if query.strip():
                write_rows(session.sql_reader(query), row_format, None)
        except IntarsiaError as error:
            print_error(error)
        except KeyboardInterrupt:
            click.echo()
        except EOFError:
            click.echo()
            return
