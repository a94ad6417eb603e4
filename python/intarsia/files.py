"""Files as sources."""

from collections.abc import Iterator, Sequence
from typing import Literal

import pyarrow as pa

from intarsia import _arguments as check
from intarsia import _progress
from intarsia._arguments import Location, SchemaLike
from intarsia._engine import core
from intarsia._sources import reader_of

# With the engine's names for them.
_DATE_ORDERS = {"dmy": "day-month-year", "mdy": "month-day-year", "ymd": "year-month-day"}
_REPEATED_HOURS = {"error": "refuse", "first": "first", "second": "second", "in-order": "in-order"}


def read_file(
    path: Location | Sequence[Location],
    *,
    schema: SchemaLike | None = None,
    keys: Sequence[str] = (),
    encoding: str | None = None,
    delimiter: str | None = None,
    quotes: bool = True,
    header_line: int | None = None,
    data_line: int | None = None,
    column_names: Sequence[str] = (),
    null_values: Sequence[str] = (),
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    timezone: str | None = None,
    repeated_hour: Literal["error", "first", "second", "in-order"] = "error",
) -> pa.RecordBatchReader:
    """Streams CSV, TSV, JSON Lines or Parquet, gzipped or not, as people and programs save it.

    What is left out is worked out from the files. Where they leave it open, as 03/04/2026 does,
    the error names the line, the value and the argument that settles it.

    Args:
        path: A file, or a list of files with the same columns, to be read as one.
        schema: Types and spellings for the columns, by name. Fields that the file lacks are
            ignored, so a table's schema serves for any file that is meant for it.
        keys: Columns of names, in which `NA` is one and `1.10` is not `1.1`.
        encoding: Of a file with no byte order mark. Default: UTF-8.
        delimiter: Default: a comma, a semicolon, a tab or a bar, as the first lines show.
        quotes: Whether `"..."` encloses a cell.
        header_line: The line of the column names, from 1.
        data_line: The line of the first row, if it is not just below the header.
        column_names: For files that have no header.
        null_values: Cells that are null in every column, beside `NA`, `NULL` and the like.
        decimal: The decimal mark. The other mark separates thousands.
        date_order: Of dates such as 03/04/2026.
        timezone: The IANA zone of times that have no offset.
        repeated_hour: Which instant a local time is when clocks go back. `"in-order"` takes the
            earlier one that is after the row above, or at it for another series of `keys`.

    Raises:
        InputError: The file cannot be read. The reader raises it too.
    """
    options = engine_options(
        schema=schema,
        keys=keys,
        encoding=encoding,
        delimiter=delimiter,
        quotes=quotes,
        header_line=header_line,
        data_line=data_line,
        column_names=column_names,
        null_values=null_values,
        decimal=decimal,
        date_order=date_order,
        timezone=timezone,
        repeated_hour=repeated_hour,
    )
    paths = path if isinstance(path, list | tuple) else [path]
    reader, row_count = core.read_files([check.location("path", p) for p in paths], options)

    def batches() -> Iterator[pa.RecordBatch]:
        with _progress.display.expecting(row_count):
            yield from iter(reader.next, None)

    return reader_of(reader.schema(), batches())


def engine_options(
    *,
    schema: object,
    keys: object,
    encoding: object,
    delimiter: object,
    quotes: object,
    header_line: object,
    data_line: object,
    column_names: object,
    null_values: object,
    decimal: object,
    date_order: object,
    timezone: object,
    repeated_hour: object,
) -> dict[str, object]:
    """The arguments of `read_file` in the engine's terms."""
    return dict(
        schema=None if schema is None else check.schema("schema", schema),
        keys=check.names("keys", keys),
        encoding=check.optional_text("encoding", encoding),
        delimiter=_character("delimiter", delimiter),
        quotes=check.flag("quotes", quotes),
        header_line=check.optional_integer("header_line", header_line, 1),
        data_line=check.optional_integer("data_line", data_line, 1),
        column_names=check.names("column_names", column_names),
        null_values=check.names("null_values", null_values),
        decimal=None if decimal is None else check.choice("decimal", decimal, [".", ","]),
        date_order=None
        if date_order is None
        else _DATE_ORDERS[check.choice("date_order", date_order, _DATE_ORDERS)],
        timezone=check.optional_text("timezone", timezone),
        repeated_hour=_REPEATED_HOURS[
            check.choice("repeated_hour", repeated_hour, _REPEATED_HOURS)
        ],
    )


def _character(name: str, value: object) -> str | None:
    text = check.optional_text(name, value)
    if text is not None and (len(text) != 1 or not text.isascii() or text == "\0"):
        raise ValueError(f"{name} must be one ASCII character, not {text!r}.")
    return text
