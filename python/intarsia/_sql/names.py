"""Names in SQL text."""

import json
from dataclasses import dataclass, field
from typing import Any

import duckdb

# With these, a query can reach tables that it does not name in a FROM clause.
_LISTING_SCHEMAS = {"information_schema", "pg_catalog"}
_LISTING_PREFIXES = ("duckdb_", "histogram", "pg_", "pragma_", "query", "sqlite_")
# These use no column without naming it.
_PLAIN_RELATIONS = {"BASE_TABLE", "EMPTY", "EXPRESSION_LIST", "JOIN", "SELECT_NODE", "SUBQUERY"}

Node = dict[str, Any]


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def fold(name: str) -> str:
    """DuckDB ignores the case of ASCII letters in names, and of no others."""
    return name.encode().lower().decode()


@dataclass
class Mentions:
    """The folded names in a query. A set is None if the query may reach what it does not name."""

    tables: set[str] | None
    """The `name` and `schema.name` of each."""
    columns: set[str] | None
    """With other words among them."""
    spelled: set[tuple[str, str]] = field(default_factory=set)
    """The schema and the name of each table, as they are written."""
    may_join: bool = True
    """Whether its plan may hold a join, which DuckDB makes of subqueries, windows and sets too."""


def syntax_tree(cursor: duckdb.DuckDBPyConnection, query: str) -> str:
    [(tree,)] = cursor.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    return str(tree)


def mentions_of(cursor: duckdb.DuckDBPyConnection, query: str) -> Mentions:
    nodes: list[Node] = []
    try:
        json.loads(syntax_tree(cursor, query), object_hook=nodes.append)
    except RecursionError:
        return Mentions(None, None)
    tables = _tables_in(nodes)
    spelled = {(n["schema_name"], n["table_name"]) for n in nodes if n.get("type") == "BASE_TABLE"}
    if tables is None:
        return Mentions(None, None, spelled)
    may_join = any(
        n.get("type") in ("JOIN", "SET_OPERATION_NODE") or n.get("class") in ("SUBQUERY", "WINDOW")
        for n in nodes
    )
    return Mentions(tables, _columns_in(nodes), spelled, may_join)


def _tables_in(nodes: list[Node]) -> set[str] | None:
    names: set[str] = set()
    for node in nodes:
        kind = node.get("type")
        # Only a SELECT can be serialized; EXPLAIN and PIVOT give an error.
        if node.get("error") is True or kind == "SHOW_REF":
            return None
        if str(node.get("function_name")).startswith(_LISTING_PREFIXES):
            return None
        if kind == "BASE_TABLE":
            schema, name = fold(node["schema_name"]), fold(node["table_name"])
            if schema in _LISTING_SCHEMAS or name.startswith(_LISTING_PREFIXES):
                return None
            names.add(f"{schema}.{name}" if schema else name)
            if schema in ("main", "temp"):
                names.add(name)
    return names


def _columns_in(nodes: list[Node]) -> set[str] | None:
    words: list[str] = []
    values: list[str] = []  # A table's name among these stands for its whole row.
    tables: list[str] = []
    for node in nodes:
        kind = node.get("type")
        if kind in ("STAR", "POSITIONAL_REFERENCE") or node.get("ref_type") == "NATURAL":
            return None
        # Only relations can be sampled.
        if "sample" in node and kind not in _PLAIN_RELATIONS:
            return None
        if kind == "BASE_TABLE":
            if node["column_name_alias"]:
                return None
            tables += [node["table_name"], node["alias"]]
        elif kind == "COLUMN_REF":
            words += node["column_names"]
            values.append(node["column_names"][-1])
        elif "function_name" in node:
            # As in price.round().
            values += filter(None, [node.get("schema"), node.get("catalog")])
        words += node.get("using_columns", [])
    if set(map(fold, values)) & set(map(fold, tables)):
        return None
    return set(map(fold, words + values))
