"""Rows in the best form that the installed DuckDB takes."""

import duckdb

__all__ = ["source_of"]

# The first needs names that are private to that version.
if duckdb.__version__.startswith("2.0."):
    from intarsia._sql.counted import source_of
else:
    from intarsia._sql.uncounted import source_of
