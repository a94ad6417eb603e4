"""Rows in the best form that the installed DuckDB takes."""

from typing import Any

import duckdb

from intarsia._sql.losses import may_lose
from intarsia._sql.scans import Counting
from intarsia._sql.uncounted import CheckedDataset


def source_of(rows: Any, counting: Counting) -> object:
    """`rows` is like a pyarrow dataset, or gives its rows as a stream each time it is asked."""
    checked = CheckedDataset(rows)
    if not duckdb.__version__.startswith("2.0.") or may_lose(checked.schema):
        return checked
    # It needs names that are private to that version.
    from intarsia._sql.counted import counted_source

    return counted_source(rows, counting)
