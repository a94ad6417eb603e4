from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import lance
import pyarrow as pa
import pyarrow.compute as pc


@dataclass(frozen=True)
class Engine:
    root: Path
    key: list[str]

    def load(self, days: Sequence[pa.Table]) -> None:
        dataset = lance.write_dataset(days[0], self.root)
        for day in days[1:]:
            dataset.insert(day)

    def append(self, rows: pa.Table) -> None:
        lance.write_dataset(rows, self.root, mode="append")

    def total(self, column: str) -> float:
        return float(pc.sum(self.read([column])[column]).as_py())

    def add_column(self, field: pa.Field) -> None:
        lance.dataset(self.root).add_columns(field)

    def assign(self, source: pa.Table, column: str) -> None:
        merge = lance.dataset(self.root).merge_insert(self.key).when_matched_update_all()
        merge.write_mode("rewrite_columns").execute(source)

    def read(self, columns: list[str]) -> pa.Table:
        return lance.dataset(self.root).to_table(columns)
