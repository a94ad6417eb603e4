"""Apache Iceberg time-series tables with fast column updates.

Start with `TimeSeriesTable.create`, `Table.open` or `FilesystemCatalog`, and query with `Session`.
The names in `__all__` are the public API; the modules that define them may move.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from intarsia.errors import (
    CommitUnknownError,
    ConflictError,
    CorruptTableError,
    DuplicateKeyError,
    InputError,
    IntarsiaError,
    IntarsiaWarning,
    KeyMatchError,
    QueryError,
    SchemaChangedError,
    SchemaMismatchError,
    StorageError,
    TableExistsError,
    TableNotFoundError,
    TimeseriesTableError,
    UnsupportedError,
)
from intarsia.reports import (
    AppendReport,
    BackfillReport,
    DeriveReport,
    DiskUsage,
    EraseReport,
    ExpireReport,
    FoldReport,
    History,
    MaintainReport,
    OptimizeReport,
    Problem,
    Report,
    RetypeReport,
    RollbackReport,
    ScanFile,
    SetColumnsReport,
    SnapshotInfo,
    TableInfo,
    UnusedFile,
    UpdateReport,
    UpgradeReport,
    UpsertReport,
    VacuumReport,
    VerifyReport,
    WriterStats,
)

__all__ = [
    "AppendReport",
    "AppendTransaction",
    "BackfillReport",
    "CommitUnknownError",
    "ConflictError",
    "CorruptTableError",
    "DeriveReport",
    "DiskUsage",
    "DuplicateKeyError",
    "EraseReport",
    "ExpireReport",
    "FilesystemCatalog",
    "FoldReport",
    "Function",
    "History",
    "InputError",
    "IntarsiaError",
    "IntarsiaWarning",
    "KeyMatchError",
    "MaintainReport",
    "Maintenance",
    "OptimizeReport",
    "Problem",
    "QueryError",
    "Report",
    "Result",
    "RetypeReport",
    "RollbackReport",
    "Scan",
    "ScanFile",
    "SchemaChangedError",
    "SchemaMismatchError",
    "SchemaUpdate",
    "Session",
    "SetColumnsReport",
    "SnapshotInfo",
    "StorageError",
    "Table",
    "TableExistsError",
    "TableInfo",
    "TableNotFoundError",
    "TimeSeriesTable",
    "TimeseriesTableError",
    "UnsupportedError",
    "UnusedFile",
    "UpdateReport",
    "UpgradeReport",
    "UpsertReport",
    "VacuumReport",
    "VerifyReport",
    "Writer",
    "WriterStats",
    "configure",
    "metadata",
    "ray",
    "read_file",
]

# These load Arrow or DuckDB, so they wait until they are used: `intarsia --help` needs neither.
_MODULE_OF = {
    "AppendTransaction": "builders",
    "FilesystemCatalog": "catalog",
    "Function": "function",
    "Maintenance": "maintenance",
    "Result": "result",
    "Scan": "scan",
    "SchemaUpdate": "builders",
    "Session": "session",
    "Table": "table",
    "TimeSeriesTable": "table",
    "Writer": "writer",
    "configure": "config",
    "read_file": "files",
}

if TYPE_CHECKING:
    from intarsia import metadata, ray
    from intarsia.builders import AppendTransaction, SchemaUpdate
    from intarsia.catalog import FilesystemCatalog
    from intarsia.config import configure
    from intarsia.files import read_file
    from intarsia.function import Function
    from intarsia.maintenance import Maintenance
    from intarsia.result import Result
    from intarsia.scan import Scan
    from intarsia.session import Session
    from intarsia.table import Table, TimeSeriesTable
    from intarsia.writer import Writer

    __version__: str
else:

    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version("intarsia")
        if name in ("metadata", "ray"):
            return import_module(f"intarsia.{name}")
        if name == "_core":
            return import_module("intarsia._engine").core
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'intarsia' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"intarsia.{_MODULE_OF[name]}"), name)
        return globals()[name]

    def __dir__():
        return [*__all__, "__version__"]
