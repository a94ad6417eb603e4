from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from timeseries_table_format import Session, TimeSeriesTable


@dataclass(frozen=True)
class Engine:
    root: Path
    key: list[str]

    def load(self, days: Sequence[pa.Table]) -> None:
        table = TimeSeriesTable.create(
            table_root=str(self.root),
            index_column="ts",
            index_type="timestamp",
            index_granularity="1m",
            entity_columns=self.key[:-1],
        )
        for day in days:
            table.append(day)

    def append(self, rows: pa.Table) -> None:
        TimeSeriesTable.open(str(self.root)).append(rows)

    def total(self, column: str) -> float:
        return float(self.read([f"sum({column})"])[0][0].as_py())

    def add_column(self, field: pa.Field) -> None:
        TimeSeriesTable.open(str(self.root)).add_columns(pa.schema([field]))

    def assign(self, source: pa.Table, column: str) -> None:
        table = TimeSeriesTable.open(str(self.root))
        table.update_rows(source, columns=[column], expected_version=table.version())

    def read(self, columns: list[str]) -> pa.Table:
        session = Session()
        session.register_tstable("t", str(self.root))
        return session.sql(f"SELECT {', '.join(columns)} FROM t")
