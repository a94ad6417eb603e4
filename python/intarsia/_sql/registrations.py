"""What a name in a session stands for."""

from dataclasses import dataclass
from typing import Protocol, TypeAlias

import pyarrow as pa
import pyarrow.dataset as ds

from intarsia._engine import core
from intarsia.errors import ConflictError, IntarsiaError, QueryError, SchemaChangedError
from intarsia.table import Table


class Tables(Protocol):
    """A warehouse or a catalog service."""

    @property
    def warehouse(self) -> str: ...
    def list_namespaces(self) -> list[str]: ...
    def list_tables(self, namespace: str) -> list[str]: ...
    def table_location(self, namespace: str, name: str) -> str: ...
    def load_table(self, namespace: str, name: str) -> Table: ...


def _whole_scan(table: core.Table, version: int | None = None) -> core.Scan:
    return table.new_scan(None, None, version, None, None, None, None)


class FollowedTable:
    """A table at its newest commit, for as long as it keeps its schema."""

    def __init__(self, table: core.Table) -> None:
        # A handle of our own, because queries must not move the user's.
        self._table = table.clone()
        self._table.refresh()
        self._schema = self._table.schema()
        self.root = table.root()

    def scan(self, name: str, taken: dict[str, core.Scan]) -> core.Scan:
        """`taken` holds one query's scans by root, so that it sees one snapshot of each table."""
        if self.root not in taken:
            try:
                self._table.refresh()
            except ConflictError:
                # The table was dropped and made again, and the name follows its place.
                self._table = self._table.reopen()
            taken[self.root] = _whole_scan(self._table)
        if not taken[self.root].schema().equals(self._schema):
            raise SchemaChangedError(
                f"The schema of {name!r} has changed since it was registered. Register it again.",
                table_root=self.root,
            )
        return taken[self.root]


class PinnedTable:
    """A table at one version."""

    def __init__(self, table: core.Table, version: int) -> None:
        handle = table.clone()
        if version > handle.version():
            handle.refresh()
        self._scan = _whole_scan(handle, version)
        self.root = table.root()

    def scan(self, name: str, taken: dict[str, core.Scan]) -> core.Scan:
        return self._scan


class CatalogTable:
    """A table of a catalog. If it cannot be opened, only the queries that name it fail."""

    def __init__(self, catalog: Tables, namespace: str, name: str) -> None:
        self._catalog = catalog
        self.namespace = namespace
        self.name = name
        try:
            self._table: FollowedTable | None = self._load()
        except IntarsiaError:
            self._table = None

    @property
    def root(self) -> str:
        return self._catalog.table_location(self.namespace, self.name)

    def scan(self, name: str, taken: dict[str, core.Scan]) -> core.Scan:
        self._table = self._table or self._load()
        return self._table.scan(name, taken)

    def _load(self) -> FollowedTable:
        return FollowedTable(self._catalog.load_table(self.namespace, self.name)._table)


Target: TypeAlias = FollowedTable | PinnedTable | CatalogTable | pa.Table | ds.Dataset


@dataclass(frozen=True)
class Registration:
    name: str
    target: Target

    def resolve(self, taken: dict[str, core.Scan]) -> core.Scan | pa.Table | ds.Dataset:
        """What one query reads under this name."""
        if isinstance(self.target, pa.Table | ds.Dataset):
            return self.target
        scan = self.target.scan(self.name, taken)
        if len(scan.schema()) == 0:
            raise QueryError(
                f"{self.name!r} has no columns yet. Append to it, then register it again.",
                table_root=self.target.root,
            )
        return scan
