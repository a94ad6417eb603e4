"""Rows as DuckDB's own kind of source, which is the only way to tell it how many there are.

It takes any other stream or dataset for one row, and plans joins accordingly. These base classes
are private to DuckDB, so this serves one minor version of it.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NoReturn

import pyarrow as pa
from duckdb._sources.arrow import ArrowScanSource
from duckdb._sources.nodes import Node
from duckdb._sources.pyarrow import PyArrowDatasetSource

from intarsia._sql.scans import Counting, FileScans
from intarsia.errors import IntarsiaError

# DuckDB expects any filter to leave one row in so many.
_ROWS_PER_MATCH = 5


class _Registrable:
    def __arrow_c_stream__(self, requested_schema: object = None) -> NoReturn:
        """`register` takes only what has this method, though it never calls that of a source."""
        raise NotImplementedError


class PushdownSource(_Registrable, PyArrowDatasetSource):
    """Takes DuckDB's columns and filters.

    DuckDB asks for the number of rows before it offers filters, and forgets those that we take.
    So a join is planned twice: the first time is a rehearsal, which shows us the filters.
    """

    def __init__(self, dataset: object, counting: Counting) -> None:
        super().__init__(dataset)
        self._counting = counting
        counting.needs_rehearsal = counting.is_wanted
        self._rehearsed_answers: set[bool] = set()

    def rows(self) -> int | None:
        if not self._counting.is_wanted or self._row_count is None:
            return None
        # If any filter is left to DuckDB, it lowers the estimate itself.
        took_every_filter = self._rehearsed_answers == {True}
        return self._row_count // (_ROWS_PER_MATCH if took_every_filter else 1)

    def accepts(self, predicate: Node) -> bool:
        is_taken = super().accepts(predicate)
        if self._counting.is_rehearsing:
            self._rehearsed_answers.add(is_taken)
        return is_taken

    def stream(self, columns: Sequence[int] | None, filters: Sequence[Node]) -> tuple[object, bool]:
        if self._counting.is_rehearsing:
            # EXPLAIN ANALYZE and PIVOT start to run when they are planned.
            raise RuntimeError("A rehearsal reads no rows.")
        return super().stream(columns, filters)

    @cached_property
    def _row_count(self) -> int | None:
        try:
            return int(self.obj.count_rows())
        except (IntarsiaError, OSError, pa.ArrowException):
            return None  # The scan reports it, if the query needs what cannot be read.


class FileSource(_Registrable, ArrowScanSource):
    """Leaves columns and filters to DuckDB."""

    def __init__(self, scans: FileScans) -> None:
        super().__init__(scans)
        self._scans = scans

    def __arrow_c_schema__(self) -> object:
        return self._scans.schema.__arrow_c_schema__()

    def rows(self) -> int:
        return self._scans.count_rows()

    def stream(self, columns: Sequence[int] | None, filters: Sequence[Node]) -> tuple[object, bool]:
        return self._scans.__arrow_c_stream__(), False


def counted_source(rows: object, counting: Counting) -> object:
    if isinstance(rows, FileScans):
        return FileSource(rows)
    return PushdownSource(rows, counting) if hasattr(rows, "scanner") else rows
