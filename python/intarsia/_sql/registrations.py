"""What a name in a session stands for."""

from dataclasses import dataclass
from typing import Protocol, TypeAlias

import pyarrow as pa
import pyarrow.dataset as ds

from intarsia._engine import core
from intarsia._remedies import Message, Remedy, parts_of
from intarsia._sql.files import StreamedFiles
from intarsia._sql.names import fold, quote
from intarsia.errors import (
    ConflictError,
    InputError,
    IntarsiaError,
    QueryError,
    SchemaChangedError,
    UnsupportedError,
)
from intarsia.scan import Scan
from intarsia.table import Table


class Tables(Protocol):
    """A warehouse or a catalog service."""

    @property
    def warehouse(self) -> str: ...
    def list_namespaces(self) -> list[str]: ...
    def list_tables(self, namespace: str) -> list[str]: ...
    def table_location(self, namespace: str, name: str) -> str: ...
    def load_table(self, namespace: str, name: str) -> Table: ...


def _readable(scan: core.Scan, table: core.Table, needs_all: bool) -> core.Scan:
    """Without the columns of types that we cannot read, if the query names those that it needs."""
    try:
        scan.schema()
    except UnsupportedError:
        if needs_all:
            raise
        return scan.select(table.schema().names, None)
    return scan


class FollowedTable:
    """A table at its newest commit, and with `follow_schema` at its newest schema too."""

    def __init__(self, table: core.Table, follow_schema: bool) -> None:
        # A handle of our own, because queries must not move the user's.
        self._table = table.clone()
        self._table.refresh()
        self._schema = None if follow_schema else self._table.schema()
        self.root = table.root()

    def scan(self, name: str, taken: dict[str, core.Scan], needs_all: bool) -> core.Scan:
        """`taken` holds one query's scans by root, so that it sees one snapshot of each table."""
        if self.root not in taken:
            try:
                self._table.refresh()
            except ConflictError:
                # The table was dropped and made again, and the name follows its place.
                self._table = self._table.reopen()
            taken[self.root] = self._table.new_scan({})
        scan = _readable(taken[self.root], self._table, needs_all)
        if self._schema is not None and not scan.schema().equals(self._schema):
            raise SchemaChangedError(
                Message(
                    f"The schema of {name!r} has changed since it was registered. Register it "
                    "again, or use ",
                    Remedy("register_tstable", "follow_schema", "True"),
                    ", which outlives such changes.",
                ),
                table_root=self.root,
            )
        return scan


class PinnedTable:
    """A table at one version or tag."""

    def __init__(self, table: core.Table, version: int | None, tag: str | None) -> None:
        self._table = handle = table.clone()
        if version is None or version > handle.version():
            handle.refresh()
        self.root = table.root()
        try:
            self._scan = handle.new_scan(dict(version=version, tag=tag))
        except InputError as error:
            # One tag may be asked of several tables.
            message = Message(f"Cannot read {self.root}. ", *parts_of(error))
            raise InputError(message, table_root=self.root) from None

    def scan(self, name: str, taken: dict[str, core.Scan], needs_all: bool) -> core.Scan:
        return _readable(self._scan, self._table, needs_all)


@dataclass(frozen=True)
class Tracking:
    """Which state of a table its queries see."""

    version: int | None = None
    tag: str | None = None
    follow_schema: bool = False

    def __post_init__(self) -> None:
        if (self.version is not None) + (self.tag is not None) + self.follow_schema > 1:
            raise InputError(
                "Give only one of version, tag and follow_schema. A version or a tag fixes both "
                "the rows and the schema."
            )

    def track(self, table: core.Table) -> FollowedTable | PinnedTable:
        if self.version is None and self.tag is None:
            return FollowedTable(table, self.follow_schema)
        return PinnedTable(table, self.version, self.tag)


class CatalogTable:
    """A table of a catalog. If it cannot be opened, only the queries that name it fail."""

    def __init__(self, catalog: Tables, namespace: str, name: str, tracking: Tracking) -> None:
        self.catalog = catalog
        self.namespace = namespace
        self.name = name
        self._tracking = tracking
        try:
            self._table: FollowedTable | PinnedTable | None = self._load()
        except IntarsiaError:
            self._table = None

    @property
    def root(self) -> str:
        return self.catalog.table_location(self.namespace, self.name)

    def scan(self, name: str, taken: dict[str, core.Scan], needs_all: bool) -> core.Scan:
        self._table = self._table or self._load()
        return self._table.scan(name, taken, needs_all)

    def _load(self) -> FollowedTable | PinnedTable:
        return self._tracking.track(self.catalog.load_table(self.namespace, self.name)._table)


Rows: TypeAlias = pa.Table | ds.Dataset | StreamedFiles | Scan
Target: TypeAlias = FollowedTable | PinnedTable | CatalogTable | Rows


@dataclass(frozen=True)
class Registration:
    name: str
    target: Target
    namesakes: tuple["Registration", ...] = ()
    """Other tables of the catalog, whose names SQL cannot tell from this one."""

    @property
    def path(self) -> tuple[str, str]:
        if isinstance(self.target, CatalogTable):
            return self.target.namespace, self.target.name
        namespace, _, name = self.name.partition(".")
        return namespace, name

    def choose(self, spelled: set[tuple[str, str]]) -> "Registration":
        """Of namesakes, a query can read the one whose name it spells exactly."""
        if not self.namesakes:
            return self
        rivals = {r.path: r for r in (self, *self.namesakes)}
        written = [path for path in spelled if fold(".".join(path)).lstrip(".") == fold(self.name)]
        if len(written) == 1 and written[0] in rivals:
            return rivals[written[0]]
        names = " and ".join(".".join(map(quote, path)) for path in rivals)
        raise QueryError(
            Message(
                f"SQL cannot tell the tables {names} apart. Name just one of them, spelled like "
                "that, or give them other names with ",
                Remedy("register_tstable"),
                ".",
            )
        )

    def resolve(self, taken: dict[str, core.Scan], needs_all: bool) -> core.Scan | Rows:
        """What one query reads under this name."""
        if isinstance(self.target, pa.Table | ds.Dataset | StreamedFiles | Scan):
            return self.target
        scan = self.target.scan(self.name, taken, needs_all)
        if len(scan.schema()) == 0:
            raise QueryError(
                f"{self.name!r} has no columns yet. Append to it first. A Session must then "
                "register it again, unless it follows the schema.",
                table_root=self.target.root,
            )
        return scan
