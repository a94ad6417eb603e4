"""The engines that run the jobs. To add a peer, list a module that has an `Engine` here."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import pyarrow as pa

MODULES = {
    "intarsia": "intarsia_engine",
    "intarsia-patch": "patch_engine",
    "lance": "lance_engine",
    "delta-rs": "delta_engine",
    "pyiceberg": "pyiceberg_engine",
    "timeseries-table-format": "timeseries_engine",
    "timelake": "timelake_engine",
}


class Engine(Protocol):
    """One table in a folder. Each call opens it anew, and takes the engine's fastest way."""

    def load(self, days: Sequence[pa.Table]) -> None:
        """Creates the table, and appends each day as one commit."""

    def append(self, rows: pa.Table) -> None: ...

    def total(self, column: str) -> float:
        """The sum of a column."""

    def add_column(self, field: pa.Field) -> None: ...

    def assign(self, source: pa.Table, column: str) -> None:
        """Sets `column` in the rows that have the keys of `source`."""

    def read(self, columns: list[str]) -> pa.Table:
        """Every row, in any order."""


def jobs_of(name: str) -> list[str]:
    updates = ["point", "scatter", "backfill"]
    special = {"intarsia-patch": ["patched-scan", *updates], "timelake": ["load", "scan"]}
    return special.get(name, ["load", "scan", *updates])


def open_engine(name: str, root: Path, key: Sequence[str] = ("device", "ts")) -> Engine:
    # Imported on demand, so that a peer need only be installed to be run.
    engine: Engine = importlib.import_module(f"{__name__}.{MODULES[name]}").Engine(root, list(key))
    return engine
