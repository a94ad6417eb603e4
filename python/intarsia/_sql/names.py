"""Names in SQL text."""

import json
from typing import Any

import duckdb

# With these, a query can reach tables that it does not name in a FROM clause.
_LISTING_SCHEMAS = {"information_schema", "pg_catalog"}
_LISTING_PREFIXES = ("duckdb_", "pg_", "pragma_", "query", "sqlite_")


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def fold(name: str) -> str:
    """DuckDB ignores the case of ASCII letters in names, and of no others."""
    return name.encode().lower().decode()


def tables_named(cursor: duckdb.DuckDBPyConnection, query: str) -> set[str] | None:
    """The folded `name` and `schema.name` of each table in the query, or None if unknown."""
    names: set[str] = set()
    unknown = False

    def visit(node: dict[str, Any]) -> None:
        nonlocal unknown
        kind = node.get("type")
        if kind == "BASE_TABLE":
            schema, name = fold(node["schema_name"]), fold(node["table_name"])
            names.add(f"{schema}.{name}" if schema else name)
            if schema in ("main", "temp"):
                names.add(name)
            unknown |= schema in _LISTING_SCHEMAS or name.startswith(_LISTING_PREFIXES)
        # Only a SELECT can be serialized; EXPLAIN and PIVOT give an error.
        unknown |= node.get("error") is True or kind == "SHOW_REF"
        unknown |= str(node.get("function_name")).startswith(_LISTING_PREFIXES)

    [(tree,)] = cursor.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    try:
        json.loads(tree, object_hook=visit)
    except RecursionError:
        return None
    return None if unknown else names
