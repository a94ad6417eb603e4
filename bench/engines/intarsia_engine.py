from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import pyarrow as pa
import pyarrow.compute as pc

import intarsia


@dataclass(frozen=True)
class Engine:
    root: Path
    mode: ClassVar[Literal["rewrite", "patch"]] = "rewrite"

    def load(self, days: Sequence[pa.Table]) -> None:
        table = intarsia.TimeSeriesTable.create(
            table_root=self.root,
            index_column="ts",
            index_type="timestamp",
            index_granularity="1m",
            entity_columns=["device"],
        )
        for day in days:
            table.append(day)

    def total(self, column: str) -> float:
        batches = intarsia.Table.open(self.root).scan([column]).to_reader()
        return float(sum(pc.sum(batch[column]).as_py() for batch in batches))

    def add_column(self, column: str) -> None:
        intarsia.Table.open(self.root).add_columns(pa.schema({column: pa.float64()}))

    def assign(self, source: pa.Table, column: str) -> None:
        table = intarsia.Table.open(self.root)
        table.update_rows(
            source, columns=[column], expected_version=table.version(), mode=self.mode
        )

    def read(self, columns: list[str]) -> pa.Table:
        return intarsia.Table.open(self.root).scan(columns).to_arrow()
