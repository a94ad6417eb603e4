"""One query, on a DuckDB cursor of its own."""

import atexit
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import duckdb
import pyarrow as pa

from intarsia import _exit_gate
from intarsia._engine import core
from intarsia._exit_gate import in_duckdb
from intarsia._leaves import with_leaves
from intarsia._remedies import Message, Remedy
from intarsia._sources import reader_of
from intarsia._sql.files import StreamedFiles
from intarsia._sql.losses import HAS_ZONED_NANOSECONDS, TOO_FINE
from intarsia._sql.names import Mentions
from intarsia._sql.scans import Counting, FileScans, Scans, TableScans
from intarsia._sql.sources import source_of
from intarsia.errors import InputError, QueryError

# PIVOT is a MULTI, because it lists its columns first.
_READING_STATEMENTS = {"SELECT", "EXPLAIN", "MULTI"}
# DuckDB cannot spill everything, so a small limit would fail queries rather than slow them.
_MIN_MEMORY_BYTES = 1 << 30
_MAX_ROWS_PER_BATCH = 32_768
_MAX_CELLS_PER_BATCH = 4_000_000

T = TypeVar("T")

_open_queries: "weakref.WeakSet[Query]" = weakref.WeakSet()


def connect(timezone: str) -> duckdb.DuckDBPyConnection:
    """A database that reaches no file, network or Python variable, and cannot be told to."""
    # The folder that DuckDB would make for what it spills is open to every user.
    try:
        spill_folder = tempfile.mkdtemp(prefix="intarsia-sql-", dir=core.scratch_dir())
    except OSError:
        spill_folder = ""
    with in_duckdb():
        connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "threads": core.threads(),
                "memory_limit": f"{max(core.memory_limit(), _MIN_MEMORY_BYTES)}B",
                "temp_directory": spill_folder,
            }
        )
        weakref.finalize(connection, _remove_spill_folder, spill_folder, os.getpid())
        try:
            connection.execute("SET GLOBAL TimeZone = ?", [timezone])
            if timezone != "UTC":
                # DuckDB also takes names such as PST, with which nobody could read the results.
                [(name,)] = connection.execute("SELECT current_setting('TimeZone')").fetchall()
                ZoneInfo(name)
        except (duckdb.Error, ZoneInfoNotFoundError):
            raise InputError(
                f"{timezone!r} is not a time zone. Use an IANA name, such as Europe/Paris."
            ) from None
        connection.execute(
            "SET enable_external_access = false;"
            "SET enable_progress_bar = false;"
            "SET lock_configuration = true"
        )
    return connection


def _remove_spill_folder(folder: str, owner: int) -> None:
    if folder and os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Query:
    """Tables are registered on the cursor, so other queries neither see nor change them."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, text: str) -> None:
        self._connection = connection  # Its spill folder lasts as long as it does.
        self.cursor = connection.cursor()
        self._text = text
        self._scans: list[Scans] = []
        self._refusals: list[QueryError] = []
        self._counting = Counting(is_wanted=False)
        self._result: pa.RecordBatchReader | None = None
        self._helper = ThreadPoolExecutor(1, "intarsia-sql")
        self._step: Future[Any] | None = None
        _open_queries.add(self)

    def require_one_read(self) -> None:
        statements = self.cursor.extract_statements(self._text)
        # DuckDB 1.5 puts a statement with no text before a PIVOT, to list its columns.
        statements = [s for s in statements[:-1] if s.query] + statements[-1:]
        if len(statements) != 1:
            raise QueryError(f"Give one SQL statement at a time, not {len(statements)}.")
        if (kind := statements[0].type.name) not in _READING_STATEMENTS:
            calls = Remedy("backfill"), ", ", Remedy("upsert"), " or ", Remedy("delete_where")
            raise QueryError(
                Message(
                    f"SQL is read-only, so {kind} is refused. Change a table with ", *calls, "."
                )
            )

    def register(self, name: str, data: object, mentions: Mentions) -> None:
        if isinstance(data, core.Scan):
            data = TableScans(data, mentions.columns)
        elif isinstance(data, StreamedFiles):
            data = FileScans(data)
        if isinstance(data, Scans):
            self._scans.append(data)
        # Counting reads every manifest or footer, and only a join's plan depends on it.
        self._counting.is_wanted = mentions.may_join
        self.cursor.register(name, source_of(data, self._counting, self._refusals))

    def start(self, params: Any) -> pa.RecordBatchReader:
        if self._counting.needs_rehearsal:
            self.interruptibly(lambda: self._rehearse(params))
        result = self.interruptibly(lambda: self._execute(params))
        schema = pa.schema([f.with_type(with_leaves(f.type, _in_utc)) for f in result.schema])
        return reader_of(schema, self._batches(result, schema))

    def _rehearse(self, params: Any) -> None:
        """Plans the query, so that the sources learn its filters."""
        self._counting.is_rehearsing = True
        self.cursor.execute("BEGIN TRANSACTION READ ONLY")
        try:
            if (relation := self.cursor.sql(self._text, params=_exactly(params))) is not None:
                relation.explain()
        except duckdb.InterruptException:
            raise
        except duckdb.Error:
            pass  # The real run reports what is wrong with the query.
        self.cursor.execute("ROLLBACK")
        self._counting.is_rehearsing = False

    def _execute(self, params: Any) -> pa.RecordBatchReader:
        self.cursor.execute("BEGIN TRANSACTION READ ONLY")
        relation = self.cursor.sql(self._text, params=_exactly(params))
        if relation is None:
            raise QueryError("SQL is read-only, and this statement returns no rows.")
        rows = min(_MAX_ROWS_PER_BATCH, _MAX_CELLS_PER_BATCH // len(relation.columns))
        result: pa.RecordBatchReader = relation.to_arrow_reader(max(rows, 1))
        self._result = result
        return result

    def _batches(self, result: pa.RecordBatchReader, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        relabel = not schema.equals(result.schema)

        def next_batch() -> pa.RecordBatch | None:
            with in_duckdb():
                return self.interruptibly(lambda: next(result, None))

        with self.closing_on_error():
            while (batch := next_batch()) is not None:
                yield batch.cast(schema) if relabel else batch
        self.close()

    def interruptibly(self, step: Callable[[], T]) -> T:
        """DuckDB's streams never look for Ctrl-C, so the thread that gets it must only wait."""
        if threading.current_thread() is not threading.main_thread():
            return step()
        self._step = future = self._helper.submit(step)
        # In slices, because the system may hand the signal to another thread.
        while not wait([future], timeout=0.1).done:
            pass
        return future.result()

    @contextmanager
    def closing_on_error(self) -> Iterator[None]:
        """Also turns DuckDB's exceptions into their causes, or into QueryError."""
        try:
            yield
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            self.close()
            for scans in self._scans:
                scans.raise_failure()
            if self._refusals:
                raise self._refusals[0] from None
            raise QueryError(str(error)) from error
        except BaseException:
            self.close()
            raise

    @in_duckdb()
    def close(self) -> None:
        if self not in _open_queries:
            return
        _open_queries.discard(self)
        self._interrupt()
        # A step that was only just beginning has missed the interruption.
        while self._step is not None and not wait([self._step], timeout=0.05).done:
            self._interrupt()
        self._helper.shutdown(wait=False)
        if self._result is not None:
            self._result.close()
        self.cursor.close()

    def _interrupt(self) -> None:
        self.cursor.interrupt()
        for scans in self._scans:
            scans.cancel()


def _interrupt_open_queries() -> None:
    for query in list(_open_queries):
        with suppress(duckdb.Error):  # Its own thread may be closing it.
            query._interrupt()


_exit_gate.interrupters.append(_interrupt_open_queries)


@atexit.register
def _close_open_queries() -> None:
    # DuckDB's threads work ahead of an open reader, and must not call into a dying interpreter.
    _exit_gate.close()
    for query in list(_open_queries):
        query.close()


def _exactly(value: Any) -> Any:
    """DuckDB would cut the nanoseconds off a time of pandas."""
    if isinstance(value, Mapping):
        return {name: _exactly(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_exactly(item) for item in value]
    if isinstance(value, datetime) and getattr(value, "nanosecond", 0) > 0:
        kind = "TIMESTAMPTZ_NS" if value.tzinfo else "TIMESTAMP_NS"
        if value.tzinfo and not HAS_ZONED_NANOSECONDS:
            raise QueryError(f"The parameter {value} {TOO_FINE}")
        return duckdb.Value(value.isoformat(), duckdb.sqltype(kind))
    return value


def _in_utc(kind: Any) -> Any:
    """DuckDB says `Etc/UTC` where tables say `UTC`, which Arrow takes for another type."""
    is_utc = pa.types.is_timestamp(kind) and kind.tz == "Etc/UTC"
    return pa.timestamp(kind.unit, "UTC") if is_utc else kind
