"""`intarsia sql`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

import intarsia
from intarsia._remedies import Remedy, parts_of
from intarsia.command.help_pages import command
from intarsia.command.input_files import READ_OPTIONS
from intarsia.command.options import pairs_option
from intarsia.command.output import RowOutput, output_options
from intarsia.command.places import open_table, warehouse
from intarsia.command.terminal import print_error, say
from intarsia.errors import InputError, IntarsiaError

if TYPE_CHECKING:
    from intarsia import Session


@command()
@click.argument("query", required=False)
@pairs_option(
    "--table",
    "tables",
    metavar="NAME=LOCATION",
    help="A table outside the warehouse, or a Parquet file. Repeat it for more.",
)
@pairs_option(
    "--file",
    "files",
    metavar="NAME=PATH",
    help="A CSV, TSV, JSON Lines or Parquet file. Repeat it for more.",
)
@click.option("--tag", metavar="NAME", help="Read every table as it was at this tag.")
@click.option(
    "--timezone",
    metavar="ZONE",
    help="Of times with no offset, of days, and of the result. Default: UTC.",
)
@output_options
def sql(
    query: str | None,
    tables: dict[str, str],
    files: dict[str, str],
    tag: str | None,
    timezone: str | None,
    output: RowOutput,
) -> None:
    """Run a read-only query, in DuckDB's SQL.

    With no QUERY, it is read from standard input, or from a prompt on a terminal.

    \b
    Examples:
      intarsia sql "SELECT origin, avg(temp) FROM air.weather GROUP BY origin"
      intarsia sql "SELECT * FROM rates" --table rates=./lake/rates --format csv
      intarsia sql "SELECT * FROM air.weather ANTI JOIN may USING (origin)" --file may=may.csv
      intarsia sql "SELECT count(*) FROM air.weather" --tag audited
      intarsia sql --output hot.parquet < hot_days.sql
    """
    prompting = query is None and sys.stdin.isatty()
    if prompting and output.path is not None:
        raise click.UsageError("--output needs a QUERY.")

    _refuse_repeated_names([*tables, *files])

    session = intarsia.Session(timezone="UTC" if timezone is None else timezone)
    _register_tables(session, tables, tag)
    with _noting_missing_options():
        for name, path in files.items():
            _register_file(session, name, path, timezone)
        if prompting:
            _prompt(session, output)
        else:
            output.write(session.sql_reader(sys.stdin.read() if query is None else query))


def _refuse_repeated_names(names: list[str]) -> None:
    from intarsia._sql.names import fold

    folded = list(map(fold, names))
    for name in names:
        if folded.count(fold(name)) > 1:
            raise click.UsageError(f"The name {name!r} is given twice, as SQL ignores case.")


def _register_tables(session: Session, tables: dict[str, str], tag: str | None) -> None:
    from intarsia._sql.registrations import Tracking

    # At the prompt, nobody could register a table again.
    follow_schema = tag is None
    session._register_catalog(warehouse(), Tracking(tag=tag, follow_schema=follow_schema))
    for name, location in tables.items():
        if location.lower().endswith(".parquet") and Path(location).is_file():
            session.register_parquet(name, location)
        else:
            table = location if Path(location).exists() else open_table(location)
            session.register_tstable(name, table, tag=tag, follow_schema=follow_schema)


def _register_file(session: Session, name: str, path: str, timezone: str | None) -> None:
    from intarsia._sql.files import StreamedFiles

    file = StreamedFiles([path], {"timezone": timezone})
    file.open_ahead()
    session._register(name, file)


@contextmanager
def _noting_missing_options() -> Iterator[None]:
    """The error about a file may advise an option that this command lacks."""
    try:
        yield
    except InputError as error:
        advised = {part.option for part in parts_of(error) if isinstance(part, Remedy)}
        if advised & {"schema", *READ_OPTIONS} - {"timezone"}:
            error.add_note("That is an option of `intarsia import`, which makes a table to query.")
        raise


def _prompt(session: Session, output: RowOutput) -> None:
    with suppress(ImportError):
        import_module("readline")  # Gives input() editing and history.
    say(f"Tables: {', '.join(session.tables()) or 'none'}")
    click.echo("End a query with a semicolon. Ctrl-D leaves.")
    while True:
        try:
            query = input("sql> ")
            while query.strip() and not query.rstrip().endswith(";"):
                query += "\n" + input("...> ")
            if query.strip():
                output.write(session.sql_reader(query))
        except IntarsiaError as error:
            print_error(error)
        except KeyboardInterrupt:
            click.echo()
        except EOFError:
            click.echo()
            return
