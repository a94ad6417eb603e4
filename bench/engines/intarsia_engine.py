from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import pyarrow as pa

from intarsia import Session, Table, TimeSeriesTable

# Starting DuckDB is not timed, for us or for the floor.
_session = Session()
_session.sql("SELECT 1")


@dataclass(frozen=True)
class Engine:
    root: Path
    key: list[str]
    mode: ClassVar[Literal["rewrite", "patch"]] = "rewrite"

    def load(self, days: Sequence[pa.Table]) -> None:
        table = TimeSeriesTable.create(
            table_root=self.root,
            index_column="ts",
            index_type="timestamp",
            index_granularity="1m",
            entity_columns=self.key[:-1],
        )
        for day in days:
            table.append(day)

    def append(self, rows: pa.Table) -> None:
        Table.open(self.root).append(rows)

    def total(self, column: str) -> float:
        _session.register_tstable("t", self.root)
        return float(_session.sql(f"SELECT sum({column}) FROM t")[0][0].as_py())

    def add_column(self, field: pa.Field) -> None:
        Table.open(self.root).add_columns(pa.schema([field]))

    def assign(self, source: pa.Table, column: str) -> None:
        table = Table.open(self.root)
        table.update_rows(
            source, columns=[column], expected_version=table.version(), mode=self.mode, on=self.key
        )

    def read(self, columns: list[str]) -> pa.Table:
        return Table.open(self.root).scan(columns).to_arrow()
