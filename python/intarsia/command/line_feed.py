"""Feeding lines of text to a writer, by the rules of `read_file`."""

import json
import time
from contextlib import suppress
from typing import Any, Self

import pyarrow as pa

from intarsia._engine import core
from intarsia.command.columns import entity_columns, key_columns
from intarsia.command.input_files import fields_to_read, with_types
from intarsia.command.line_stream import Line
from intarsia.command.terminal import print_error
from intarsia.errors import InputError, IntarsiaError
from intarsia.files import engine_options
from intarsia.reports import WriterStats
from intarsia.table import Table

# A quote that is not closed by then was plain text.
_MAX_QUOTED_LINES = 100
_MAX_QUOTED_SECONDS = 1.0

_Record = list[Line]


class LineFeed:
    """Reads many lines at once, and halves a block that fails until it has the bad ones."""

    def __init__(
        self,
        table: Table,
        types: dict[str, str],
        read_options: dict[str, Any],
        writer_options: dict[str, Any],
    ) -> None:
        self.lines_refused = 0
        self._table = table
        self._types = types
        self._options = read_options
        self._adds_columns = writer_options["new_columns"] == "add"
        self._merges_rows = writer_options["duplicates"] == "last"
        self._new_fields: dict[str, pa.Field[Any]] = {}
        self._first_names: list[str] = []  # The writer adds them once they have a value.
        self._is_json = False
        self._header: bytes | None = b"" if read_options["column_names"] else None
        self._open_record: _Record = []
        self._opened_at = 0.0
        self._engine_options()  # A bad option is no fault of the first line.
        self._writer = table.writer(on_error=_report_rows, **writer_options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._writer:
            self._store([[line] for line in self._open_record])

    def stats(self) -> WriterStats:
        return self._writer.stats()

    def take(self, lines: list[Line]) -> None:
        records: list[_Record] = []
        for line in lines:
            if self._header is None and not self._find_format(line):
                continue
            if line.number >= (self._options["data_line"] or 1):
                records += self._records_ended_by(line)
        if self._open_record and time.monotonic() > self._opened_at + _MAX_QUOTED_SECONDS:
            records += [[line] for line in self._open_record]
            self._open_record = []
        self._store(records)

    def refuse_line(self, line: Line, cause: object) -> None:
        self.lines_refused += 1
        text = line.text[:200].decode(errors="replace").rstrip()
        print_error(cause, f"\n  {text}", label=f"Refused line {line.number}:")

    def _find_format(self, line: Line) -> bool:
        """Returns whether the line is a row. A stream may begin with part of one, or a title."""
        text = line.text.removeprefix(b"\xef\xbb\xbf").strip()
        if not text or line.number < (self._options["header_line"] or 1):
            return False
        if text.startswith(b"{"):
            self._is_json, self._header = True, b""
            return True
        known = {*self._table.schema().names, (self._table.index_spec() or {}).get("index_column")}
        with suppress(InputError):
            options = self._engine_options() | {"header_line": line.number}
            header = core.read_lines("", line.text, line.number, False, options, None)
            if known.intersection(header.schema.names) and b'":' not in text:
                self._header = line.text.rstrip(b"\r\n") + b"\n"
                return False
        self.refuse_line(line, "It is neither a JSON object nor a header with the table's columns.")
        return False

    def _records_ended_by(self, line: Line) -> list[_Record]:
        """A quoted cell of CSV may hold line ends."""
        has_odd_quotes = not self._is_json and self._options["quotes"] and line.text.count(b'"') % 2
        record, self._open_record = [*self._open_record, line], []
        if bool(has_odd_quotes) == (len(record) > 1):
            return [record]
        if len(record) > _MAX_QUOTED_LINES:
            return [[part] for part in record]
        self._open_record = record
        self._opened_at = time.monotonic() if len(record) == 1 else self._opened_at
        return []

    def _store(self, records: list[_Record]) -> None:
        lines = [line for record in records for line in record]
        if not any(line.text.strip() for line in lines):
            return
        try:
            rows = self._read(lines)
        except InputError as error:
            if len(lines) == 1:
                self.refuse_line(lines[0], error)
                return
        else:
            # Where rows are merged, a key that a line leaves out differs from its null.
            if not (self._merges_rows and any(field.metadata for field in rows.schema)):
                self._remember_new_fields(rows.schema)
                self._writer.write(rows)
                return
        parts = records if len(records) > 1 else [[line] for line in lines]
        self._store(parts[: len(parts) // 2])
        self._store(parts[len(parts) // 2 :])

    def _engine_options(self) -> dict[str, object]:
        fields = fields_to_read(self._table)
        known = {field.name for field in fields}
        fields += [field for name, field in self._new_fields.items() if name not in known]
        options = self._options | {"header_line": None, "data_line": None}
        schema = with_types(fields, self._types)
        return engine_options(schema=schema, keys=entity_columns(self._table), **options)

    def _read(self, lines: list[Line]) -> pa.Table:
        options = self._engine_options()
        first_line = lines[0].number
        if self._header:
            options["header_line"] = first_line = first_line - 1
        text = b"".join([self._header or b"", *(line.text for line in lines)])
        known = self._table.schema().names
        rows: pa.Table = core.read_lines(
            "the input", text, first_line, self._is_json, options, self._table._table
        )
        names = rows.schema.names
        if missing := [name for name in key_columns(self._table) if name not in names]:
            raise InputError(f"It lacks the key column {missing[0]!r}.")
        if not known:
            self._first_names = self._first_names or names
        settled = {*known, *self._new_fields, *self._first_names}
        unknown = [name for name in names if name not in settled]
        if not unknown or not known or self._adds_columns:
            return rows
        # Somebody may have added it.
        if self._table.refresh() and self._table.schema().names != known:
            return self._read(lines)
        raise InputError(f"The table has no column {unknown[0]!r}. --new-columns add adds it.")

    def _remember_new_fields(self, schema: pa.Schema) -> None:
        """Later lines are read with their types, which the table has only after a flush."""
        known = self._table.schema().names
        for field in schema:
            if field.name not in known and field.type != pa.null():
                self._new_fields.setdefault(field.name, pa.field(field.name, field.type))


def _report_rows(rows: Any, error: IntarsiaError) -> None:
    """A flush no longer knows the numbers of its lines."""
    listed = rows.to_pylist() if isinstance(rows, pa.Table) else rows
    print_error(error, *(f"\n  {json.dumps(row, default=str)}" for row in listed), label="Refused:")
