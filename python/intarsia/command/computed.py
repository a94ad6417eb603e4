"""Storing columns that SQL computes, for `intarsia backfill`."""

import re
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from intarsia._sql.names import fold, quote
from intarsia._sql.nan_comparisons import with_nan_unordered
from intarsia.command.columns import match_columns
from intarsia.command.options import in_zone
from intarsia.errors import QueryError, SchemaMismatchError
from intarsia.reports import SetColumnsReport
from intarsia.session import Session
from intarsia.table import Table


@dataclass
class _Assignment:
    column: str
    expression: str
    stored_type: pa.DataType | None  # None for a new column.


def store_computed(
    table: Table,
    expressions: list[tuple[str, str]],
    where: str | None,
    timezone: str | None,
    on: list[str] | None,
    mode: Literal["rewrite", "patch"],
) -> SetColumnsReport:
    schema = table.schema()
    key = match_columns(table, on)
    on = on and key
    assignments = [_assignment(schema, column, sql) for column, sql in expressions]
    columns = [assignment.column for assignment in assignments]
    for column in columns:
        if column in key or columns.count(column) > 1:
            problem = "is part of the key" if column in key else "is set twice"
            raise SchemaMismatchError(f"The column {column!r} {problem}.", table_root=table.root())

    session = Session(timezone=timezone or (table.index_spec() or {}).get("timezone") or "UTC")
    where = where and _as_condition(session, table, key, where, timezone)
    session.register_tstable(table.name(), table, version=table.version())
    probe = session.sql(_query(table.name(), key, assignments, where) + " LIMIT 0").schema
    for assignment in assignments:
        _cast_as_meant(assignment, probe.field(assignment.column).type, schema)
    values = session.sql_reader(_query(table.name(), key, assignments, where))

    return table.set_columns(values, on=on, mode=mode)


def _as_condition(
    session: Session, table: Table, key: list[str], where: str, timezone: str | None
) -> str:
    """What is a filter picks the rows that it does in every other command. The rest is SQL."""
    try:
        rows = table.scan(key, in_zone(where, timezone))
    except (QueryError, SchemaMismatchError):
        return with_nan_unordered(session._connection, where)
    session._register("#rows", rows)
    names = map(quote, key)
    same = " AND ".join(
        f'"#rows".{n} IS NOT DISTINCT FROM {quote(table.name())}.{n}' for n in names
    )
    return f'EXISTS (FROM "#rows" WHERE {same})'


def _assignment(schema: pa.Schema, column: str, expression: str) -> _Assignment:
    """Finds the column as SQL would, in any case."""
    if column not in schema.names:
        column = next((name for name in schema.names if fold(name) == fold(column)), column)
    stored_type = schema.field(column).type if column in schema.names else None
    return _Assignment(column, expression, stored_type)


def _query(table: str, key: list[str], assignments: list[_Assignment], where: str | None) -> str:
    """Filters outside, so that windows see every row. The line ends close any comment."""
    keys = [quote(column) for column in key]
    # Inside, values have no names that an expression could take for the stored columns.
    inner = [f'({a.expression}\n) AS "#{i}"' for i, a in enumerate(assignments)]
    outer = [f'"#{i}" AS {quote(a.column)}' for i, a in enumerate(assignments)]
    inner.append(f'({"TRUE" if where is None else where}\n) AS "#wanted"')
    rows = "SELECT " + ",\n".join(keys + inner) + f" FROM {quote(table)}"
    return f'SELECT {", ".join(keys + outer)} FROM ({rows}) WHERE "#wanted"'


def _cast_as_meant(assignment: _Assignment, result: pa.DataType, schema: pa.Schema) -> None:
    """SQL makes a decimal of `x * 1.8` and of a sum of integers, which is rarely what is meant."""
    stored = assignment.stored_type
    is_decimal = pa.types.is_decimal(result)
    if stored is not None and pa.types.is_floating(stored):
        if not is_decimal and not pa.types.is_floating(result):
            return
        meant = "FLOAT" if stored == pa.float32() else "DOUBLE"
    elif stored is None and pa.types.is_decimal(result) and not _uses_decimals(assignment, schema):
        meant = "DOUBLE" if result.scale > 0 else "BIGINT"
    else:
        return
    assignment.expression = f"CAST(({assignment.expression}\n) AS {meant})"


def _uses_decimals(assignment: _Assignment, schema: pa.Schema) -> bool:
    words = ["decimal", "numeric", *(f.name for f in schema if pa.types.is_decimal(f.type))]
    pattern = rf"(?<!\w)({'|'.join(map(re.escape, words))})(?!\w)"
    return re.search(pattern, assignment.expression, re.IGNORECASE) is not None
