"""Rows in the best form that the installed DuckDB takes."""

from typing import Any

import duckdb

from intarsia._sql.losses import may_lose
from intarsia._sql.scans import Counting
from intarsia._sql.uncounted import CheckedDataset
from intarsia.errors import QueryError


def source_of(rows: Any, counting: Counting, refusals: list[QueryError]) -> object:
    """`rows` is like a pyarrow dataset, or gives its rows as a stream each time it is asked."""
    checked = CheckedDataset(rows, refusals)
    if not duckdb.__version__.startswith("2.0."):
        return checked
    # It needs names that are private to that version.
    from intarsia._sql.counted import counted_source

    return counted_source(checked if may_lose(checked.schema) else rows, counting)
