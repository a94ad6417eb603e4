"""SQL over tables."""

import os
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._arguments import Location
from intarsia._engine import core
from intarsia._exit_gate import in_duckdb
from intarsia._sources import Source, batches_of, open_source
from intarsia._sql.files import open_parquet
from intarsia._sql.names import fold, mentions_of, quote
from intarsia._sql.query import Query, connect
from intarsia._sql.registrations import (
    CatalogTable,
    Registration,
    Tables,
    Target,
    Tracking,
)
from intarsia._storage import StorageOptions
from intarsia.catalog import FilesystemCatalog
from intarsia.errors import IntarsiaError, QueryError, SchemaMismatchError
from intarsia.table import Table

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any]


class Session:
    """Read-only SQL on DuckDB, with columns and filters pushed into the scan.

    Each query sees one snapshot of each table: its newest, unless it was registered with a
    version or a tag. Names ignore case, and registering a used name replaces it. Threads may
    share it.

    Args:
        timezone: The IANA zone of times with no offset, of days, and of the times in results.
    """

    def __init__(self, *, timezone: str = "UTC") -> None:
        self._timezone = check.text("timezone", timezone)
        self._connection = connect(timezone)
        self._lock = threading.RLock()
        self._registrations: dict[str, Registration] = {}
        self._catalogs: dict[str, tuple[Tables, Tracking]] = {}
        self._deregistered: set[str] = set()

    def register_tstable(
        self,
        name: str,
        table_root: Location | Table,
        *,
        version: int | None = None,
        tag: str | None = None,
        follow_schema: bool = False,
        storage_options: StorageOptions | None = None,
    ) -> None:
        """Registers any table, by location or handle. The handle is not moved.

        By default, each query sees the newest commit. After a change of the table's schema, queries
        raise `SchemaChangedError` until it is registered again. Give at most one of these:

        Args:
            version: Fixes the rows and the columns to those of this version.
            tag: Fixes them to the state that this tag names now.
            follow_schema: Each query sees the newest columns too.
        """
        tracking = Tracking(
            check.optional_version(version),
            check.optional_text("tag", tag),
            check.flag("follow_schema", follow_schema),
        )
        if not isinstance(table_root, Table):
            table_root = Table.open(table_root, storage_options=storage_options)
        self._register(name, tracking.track(table_root._table))

    def register_catalog(self, catalog: FilesystemCatalog | object) -> None:
        """Registers every table as `namespace.name`, and those that are created later too.

        Args:
            catalog: A `FilesystemCatalog`, or a catalog of PyIceberg.
        """
        self._register_catalog(catalog, Tracking())

    def register_arrow(self, name: str, data: Source) -> None:
        """Registers Arrow data. A stream is read into memory, so that it can be queried again."""
        reader = open_source(data)
        for field in reader.schema:
            if getattr(field.type, "extension_name", None) == "pandas.period":
                raise SchemaMismatchError(
                    f"SQL would see the periods in the column {field.name!r} as numbers. "
                    "Convert them to times, as .dt.to_timestamp() does."
                )
        self._register(name, pa.Table.from_batches(batches_of(data, reader, None), reader.schema))

    def register_parquet(self, name: str, path: Location) -> None:
        """Registers a Parquet file, or a folder of them."""
        self._register(name, open_parquet(os.path.abspath(check.location("path", path))))

    def deregister(self, name: str) -> None:
        """Frees a name. Readers that are open go on."""
        key = fold(check.text("name", name))
        with self._lock:
            if self._registrations.pop(key, None) is None:
                raise QueryError(f"No table is registered as {name!r}.")
            self._deregistered.add(key)

    def tables(self) -> list[str]:
        """The registered names, sorted."""
        with self._lock:
            self._find_new_tables()
            return sorted(registration.name for registration in self._registrations.values())

    def sql(self, query: str, *, params: Parameters | None = None) -> pa.Table:
        """Runs one statement. A list of `params` binds `$1`, `$2`; a dict binds `$name`."""
        with in_duckdb():
            return self.sql_reader(query, params=params).read_all()

    def sql_reader(self, query: str, *, params: Parameters | None = None) -> pa.RecordBatchReader:
        """Like `sql`, but streams. The reader keeps its snapshots, whatever is committed later."""
        check.text("query", query)
        if isinstance(params, str | bytes) or not isinstance(params, Sequence | Mapping | None):
            check.refuse_type("params", "a list or a dict", params)
        with in_duckdb():
            with self._lock:
                running = Query(self._connection, query)
            with running.closing_on_error():
                running.require_one_read()
                running.interruptibly(lambda: self._provide_tables(running, query))
                return running.start(params)

    def _register(self, name: str, target: Target) -> None:
        if not check.text("name", name):
            raise ValueError("name cannot be empty.")
        with self._lock:
            self._registrations[fold(name)] = Registration(name, target)

    def _register_catalog(self, catalog: object, tracking: Tracking) -> None:
        tables = _tables_of(catalog)
        with self._lock:
            self._register_tables_of(tables, tracking, replace=True)
            self._catalogs[tables.warehouse] = tables, tracking

    def _register_tables_of(self, catalog: Tables, tracking: Tracking, *, replace: bool) -> None:
        listed: dict[str, list[tuple[str, str]]] = {}
        for namespace in catalog.list_namespaces():
            for name in catalog.list_tables(namespace):
                listed.setdefault(fold(f"{namespace}.{name}"), []).append((namespace, name))
        for key, paths in listed.items():
            old = self._registrations.get(key)
            is_new = old is None and key not in self._deregistered
            is_outdated = (
                old is not None
                and isinstance(old.target, CatalogTable)
                and old.target.catalog is catalog
                and [r.path for r in (old, *old.namesakes)] != paths
            )
            if replace or is_new or is_outdated:
                first, *others = (
                    Registration(".".join(p), CatalogTable(catalog, *p, tracking)) for p in paths
                )
                self._registrations[key] = Registration(first.name, first.target, tuple(others))

    def _find_new_tables(self) -> None:
        for catalog, tracking in self._catalogs.values():
            self._register_tables_of(catalog, tracking, replace=False)

    def _provide_tables(self, running: Query, query: str) -> None:
        """Fixes the snapshot of each table that the query may read."""
        mentions = mentions_of(running.cursor, query)
        named = mentions.tables
        if named is None:
            # It may list the shared views, which other queries are narrowing to their own columns.
            running.cursor = connect(self._timezone)
        with self._lock:
            # A table may have been created since, under that very spelling.
            known = {r.path for r in self._registrations.values()}
            if named is None or any(
                "." in ".".join(filter(None, path)) for path in mentions.spelled - known
            ):
                self._find_new_tables()
            wanted = [r for key, r in self._registrations.items() if named is None or key in named]
        _refuse_shadowed(wanted, mentions.spelled)
        taken: dict[str, core.Scan] = {}
        for registration in wanted:
            try:
                registration = registration.choose(mentions.spelled)
                rows = registration.resolve(taken, needs_all=mentions.columns is None)
                running.register(registration.name, rows, mentions)
            except IntarsiaError:
                if named is not None or fold(registration.name) in fold(query):
                    raise
            else:
                self._expose_in_schema(running, registration)

    def _expose_in_schema(self, running: Query, registration: Registration) -> None:
        """A cursor's own tables cannot be in a schema, so a shared view leads to each of them."""
        namespace, name = registration.path
        if namespace and name:
            with self._lock:
                running.cursor.execute(
                    f"CREATE SCHEMA IF NOT EXISTS memory.{quote(namespace)};"
                    f"CREATE OR REPLACE VIEW memory.{quote(namespace)}.{quote(name)} AS "
                    f"FROM temp.main.{quote(registration.name)}"
                )


def _refuse_shadowed(wanted: list[Registration], spelled: set[tuple[str, str]]) -> None:
    """To DuckDB, `main.x` and `temp.x` are the table that is registered as `x`."""
    keys = {fold(registration.name) for registration in wanted}
    for schema, name in spelled:
        if fold(schema) in ("main", "temp") and {fold(name), fold(f"{schema}.{name}")} <= keys:
            raise QueryError(
                f"{schema}.{name} could also be the table that is registered as {name!r}. "
                f"Write {quote(f'{schema}.{name}')}, in one pair of quotes."
            )


def _tables_of(catalog: object) -> Tables:
    if isinstance(catalog, FilesystemCatalog):
        return catalog
    if theirs := sys.modules.get("pyiceberg.catalog"):
        from intarsia._cloud.catalog_tables import CatalogTables

        if isinstance(catalog, CatalogTables):
            return catalog
        if isinstance(catalog, theirs.Catalog):
            return CatalogTables(catalog)
    check.refuse_type("catalog", "a FilesystemCatalog or a catalog of PyIceberg", catalog)
