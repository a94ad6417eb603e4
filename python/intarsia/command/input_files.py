"""The FILES argument, and the options that say how to read them."""

from __future__ import annotations

import functools
import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import click

import intarsia
from intarsia.command.columns import entity_columns, key_columns, spelled_as
from intarsia.command.options import Callback, combined, names_option, pairs_option
from intarsia.errors import InputError, QueryError

if TYPE_CHECKING:
    import pyarrow as pa

    from intarsia import Table

_EXTENSIONS = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".parquet")
# The arguments of `read_file` that the options of the same names give as they are.
READ_OPTIONS = (
    *("delimiter", "quotes", "encoding", "header_line", "data_line", "column_names"),
    *("null_values", "decimal", "date_order", "timezone", "repeated_hour"),
)


@dataclass(frozen=True)
class InputFiles:
    paths: list[str]
    types: dict[str, str]
    options: dict[str, Any]
    select: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """Types of the result, where `types` are those of the files."""

    def read(
        self, keys: Sequence[str], fields: Sequence[pa.Field[Any]] = ()
    ) -> pa.RecordBatchReader:
        if self.select is not None:
            return _reshaped(self, self.select, keys, fields).read(keys, fields)
        types = self.types | self.columns
        schema = with_types(fields, types)
        source = intarsia.read_file(self.paths, schema=schema, keys=keys, **self.options)
        spelled_as(source.schema.names, types, self.paths[0])
        return source

    def read_for(self, table: Table, on: Sequence[str] | None = None) -> pa.RecordBatchReader:
        return self.read(entity_columns(table), fields_to_read(table, on))


def with_types(fields: Sequence[pa.Field[Any]], types: dict[str, str]) -> pa.Schema:
    """The types of `fields` apply where `--type` gives none."""
    import pyarrow as pa

    from intarsia.command.type_names import parse_type

    chosen = {name.casefold(): (name, parse_type(kind)) for name, kind in types.items()}
    known = [f.with_type(chosen.pop(f.name.casefold(), (f.name, f.type))[1]) for f in fields]
    return pa.schema([*known, *(pa.field(*column) for column in chosen.values())])


def fields_to_read(table: Table, on: Sequence[str] | None = None) -> list[pa.Field[Any]]:
    """A null in a key is refused as it is read, when its file and line are known."""
    key = [*key_columns(table), *(on or ())]
    return [f.with_nullable(False) if f.name in key else f for f in table.schema()]


def _delimiter(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text in ("tab", "\\t"):
        return "\t"
    if text is not None and (len(text) != 1 or not text.isascii()):
        raise click.BadParameter("Give one character, or the word tab.")
    return text


text_options = combined(
    pairs_option(
        "--type",
        "types",
        metavar="COLUMN=TYPE",
        help="Such as string, long, double, boolean, date or decimal(9,2). Repeat it for more.",
    ),
    click.option(
        "--null",
        "null_values",
        metavar="TEXT",
        multiple=True,
        help="A cell that stands for a missing value, such as -999. Repeat it for more.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="Of dates like 03/04/2026."
    ),
    click.option(
        "--timezone",
        metavar="ZONE",
        help="Of times with no offset, such as UTC or Europe/Paris. A new table's days follow it.",
    ),
    click.option(
        "--repeated-hour",
        type=click.Choice(["error", "first", "second", "in-order"]),
        default="error",
        help="Which instant a local time is when the clocks go back.",
    ),
    click.option("--delimiter", metavar="CHAR", callback=_delimiter, help="One character, or tab."),
    click.option("--no-quotes", "quotes", flag_value=False, default=True, help='" is plain text.'),
    click.option("--encoding", metavar="NAME", help="Such as windows-1251 or shift_jis."),
    click.option("--header-line", metavar="N", type=click.IntRange(1), help="Where the names are."),
    click.option("--data-line", metavar="N", type=click.IntRange(1), help="Where the rows begin."),
    names_option("--column-names", help="For files that have no header."),
)


def take_read_options(arguments: dict[str, Any]) -> dict[str, Any]:
    options = {name: arguments.pop(name) for name in READ_OPTIONS}
    return options | {"column_names": options["column_names"] or ()}


def files_argument(callback: Callback) -> Callback:
    """Gives the command one argument for them all: `files`, an `InputFiles`."""

    @functools.wraps(callback)
    def gather(
        files: Sequence[str], types: dict[str, str], select: str | None, **arguments: Any
    ) -> None:
        options = take_read_options(arguments)
        paths = [path for word in files for path in _expand(word)]
        callback(files=InputFiles(paths, types, options, select), **arguments)

    paths = click.argument("files", nargs=-1, required=True, type=click.Path(allow_dash=True))
    select = click.option(
        "--select", metavar="SQL", help="A query that reshapes the files, which it calls input."
    )
    return paths(select(text_options(gather)))


def _reshaped(
    files: InputFiles, query: str, keys: Sequence[str], fields: Sequence[pa.Field[Any]]
) -> InputFiles:
    """The result goes through a file, so that it is read by the rules of any other."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from intarsia._sql.files import StreamedFiles
    from intarsia.files import engine_options

    more = f" and {len(files.paths) - 1:,} more" if len(files.paths) > 1 else ""
    name = f"{os.path.basename(files.paths[0])[:100]}{more} after --select.parquet"
    path = os.path.join(_scratch_folder(), name)
    session = intarsia.Session(timezone=files.options["timezone"] or "UTC")
    if files.types:
        InputFiles(files.paths, files.types, files.options).read(keys)  # It checks their names.
    # What ends as text or as a decimal must not pass through a double. Any other column may be in
    # another form until the query has run.
    exact = [
        wanted.with_nullable(True)
        for wanted in with_types(fields, files.columns)
        if pa.types.is_decimal(wanted.type) or wanted.type == pa.string()
    ]
    options = engine_options(schema=with_types(exact, files.types), keys=keys, **files.options)
    session._register("input", StreamedFiles(files.paths, options))
    try:
        rows = session.sql_reader(query)
        with pq.ParquetWriter(path, rows.schema) as writer:
            for batch in rows:
                writer.write_batch(batch)
    except (QueryError, pa.ArrowException) as error:
        # That list is long.
        cause = str(error).partition("Candidate functions")[0].rstrip().removesuffix("\n\\t")
        raise QueryError(f"--select failed on {files.paths[0]}{more}. {cause}") from None
    zoning = {name: files.options[name] for name in ["timezone", "repeated_hour"]}
    return InputFiles([path], files.columns, zoning)


def _scratch_folder() -> str:
    return click.get_current_context().with_resource(tempfile.TemporaryDirectory())


def _expand(word: str) -> Iterator[str]:
    if word == "-":
        yield _copy_of_standard_input()
    elif os.path.isdir(word):
        if not (paths := list(_data_files_in(word))):
            raise InputError(f"The folder {word} has no {', '.join(_EXTENSIONS)} file.", path=word)
        yield from paths
    elif os.path.lexists(word) or glob.escape(word) == word:
        yield word
    elif matches := sorted(filter(os.path.isfile, glob.glob(word, recursive=True))):
        yield from matches
    else:
        raise InputError(f"No file matches {word}.", path=word)


def _data_files_in(folder: str) -> Iterator[str]:
    """Also those in folders such as site=a, which together are one data set."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if "=" in entry.name[1:] and entry.is_dir():
            yield from _data_files_in(entry.path)
        elif _is_data_file(entry.name):
            yield entry.path


def _is_data_file(name: str) -> bool:
    return not name.startswith(".") and name.lower().removesuffix(".gz").endswith(_EXTENSIONS)


def _copy_of_standard_input() -> str:
    """Text is read twice, which a pipe does not allow."""
    path = os.path.join(_scratch_folder(), "stdin")
    with open(path, "wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return path
