"""Writing the rows of a result, in bounded memory."""

import json
import math
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from intarsia.command.terminal import counted, pad, printable, width
from intarsia.errors import StorageError, UnsupportedError

_ROWS_MEASURED = 1000
_ROWS_ON_TERMINAL = 100
_CELL_WIDTH_ON_TERMINAL = 40


def write_rows(rows: pa.RecordBatchReader, row_format: str, output: Path | None) -> None:
    write = {"table": _table, "csv": _csv, "jsonl": _json_lines, "parquet": _parquet}[row_format]
    with _opened(output) as out:
        try:
            write(rows, out)
        except (pa.ArrowNotImplementedError, OverflowError) as error:
            raise UnsupportedError(
                f"Cannot write the result as {row_format}: {error}. Cast that column to VARCHAR."
            ) from error
        out.flush()


@contextmanager
def _opened(output: Path | None) -> Iterator[BinaryIO]:
    """A query that fails halfway leaves an earlier file as it was."""
    if output is None:
        yield sys.stdout.buffer
    elif output.is_symlink() or (output.exists() and not output.is_file()):
        with output.open("wb") as out:
            yield out
    else:
        partial = output.with_name(f".{output.name}.{os.getpid()}")
        try:
            with partial.open("wb") as out:
                yield out
            partial.replace(output)
        except OSError as error:
            raise StorageError(
                f"Cannot write {output}: {error.strerror}.", path=str(output)
            ) from error
        finally:
            partial.unlink(missing_ok=True)


def _parquet(rows: pa.RecordBatchReader, out: BinaryIO) -> None:
    with pyarrow.parquet.ParquetWriter(out, rows.schema, compression="zstd") as writer:
        for batch in rows:
            writer.write_batch(batch)


def _csv(rows: pa.RecordBatchReader, out: BinaryIO) -> None:
    schema = pa.schema([f if _csv_takes(f.type) else f.with_type(pa.string()) for f in rows.schema])
    with pyarrow.csv.CSVWriter(out, schema) as writer:
        for batch in rows:
            columns = [
                c if _csv_takes(c.type) else pa.array(_texts(c), pa.string()) for c in batch.columns
            ]
            writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=schema))


def _csv_takes(kind: pa.DataType) -> bool:
    is_time = pa.types.is_temporal(kind) and not pa.types.is_interval(kind)
    return is_time or _is_number(kind) or pa.types.is_string(kind) or pa.types.is_boolean(kind)


def _json_lines(rows: pa.RecordBatchReader, out: BinaryIO) -> None:
    names: dict[str, None] = {}
    for name in rows.schema.names:
        # SQL allows a name twice, and an object would keep only the last.
        while name in names:
            name += "_"
        names[name] = None
    for batch in rows:
        for row in zip(*map(_values, batch.columns), strict=True):
            line = json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False)
            out.write(f"{line}\n".encode())


def _table(rows: pa.RecordBatchReader, out: BinaryIO) -> None:
    """Writes everything to a pipe or a file, and to a terminal what fits."""
    if rows.schema.names == ["explain_key", "explain_value"]:
        out.writelines(f"{plan}\n".encode() for plan in rows.read_all()[1].to_pylist())
        return
    on_terminal = out.isatty()

    def cell(text: str | None) -> str:
        text = "NULL" if text is None else printable(text)
        too_long = on_terminal and len(text) > _CELL_WIDTH_ON_TERMINAL
        return text[: _CELL_WIDTH_ON_TERMINAL - 1] + "…" if too_long else text

    header = [cell(name) for name in rows.schema.names]
    cells = (
        [cell(text) for text in row]
        for batch in rows
        for start in range(0, len(batch), _ROWS_ON_TERMINAL)
        for row in zip(*map(_texts, batch.slice(start, _ROWS_ON_TERMINAL).columns), strict=True)
    )
    first = list(islice(cells, _ROWS_ON_TERMINAL if on_terminal else _ROWS_MEASURED))
    widths = [max(map(width, column)) for column in zip(header, *first, strict=True)]
    while on_terminal and len(widths) > 1 and sum(widths) + 2 * len(widths) - 2 > _terminal_width():
        widths.pop()
    numeric = [_is_number(field.type) for field in rows.schema]
    for row in chain([header, ["-" * w for w in widths]], first, [] if on_terminal else cells):
        line = "  ".join(pad(row[i], w, right=numeric[i]) for i, w in enumerate(widths))
        out.write(f"{line.rstrip()}\n".encode())

    hidden = ["more rows"] if next(cells, None) is not None else []
    if len(widths) < len(header):
        hidden.append(counted(len(header) - len(widths), "more column"))
    if hidden:
        out.write(f"Not shown: {' and '.join(hidden)}. A pipe or --output gets all.\n".encode())


def _terminal_width() -> int:
    return shutil.get_terminal_size().columns


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _texts(column: "pa.Array[Any]") -> list[str | None]:
    values = _values(column)
    return [
        v if v is None or isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values
    ]


def _values(column: "pa.Array[Any]") -> list[Any]:
    """The column as values that JSON has."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        # Arrow prints nanoseconds and far years, which `datetime` cannot hold.
        texts = column.cast(pa.string()).to_pylist()
        return [
            t and t.replace(".000000000", "").replace(".000000Z", "Z").removesuffix(".000000")
            for t in texts
        ]
    if column.type == pa.float32():
        # By way of text, or 0.1 would print as 0.10000000149011612.
        column = column.cast(pa.string()).cast(pa.float64())
    return [_json_value(value) for value in column.to_pylist()]


def _json_value(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, pa.MonthDayNano):
        return f"P{value.months}M{value.days}DT{value.nanoseconds / 1e9:.15g}S"
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    if isinstance(value, dict):
        return {key: _json_value(item) for key, item in value.items()}
    return value.hex() if isinstance(value, bytes) else str(value)
