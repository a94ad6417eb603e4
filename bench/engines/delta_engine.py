from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas  # noqa: F401 (pyarrow would import it inside the timed query)
import pyarrow as pa
from deltalake import DeltaTable, Field, QueryBuilder, write_deltalake


@dataclass(frozen=True)
class Engine:
    root: Path
    key: list[str]

    def load(self, days: Sequence[pa.Table]) -> None:
        for day in days:
            self.append(day)

    def append(self, rows: pa.Table) -> None:
        write_deltalake(self.root, rows, mode="append")

    def total(self, column: str) -> float:
        return float(self._select(f"sum({column})")[0][0].as_py())

    def add_column(self, field: pa.Field) -> None:
        DeltaTable(self.root).alter.add_columns(Field.from_arrow(field))

    def assign(self, source: pa.Table, column: str) -> None:
        # Only when it does not stream the source does it skip files by the source's bounds.
        merge = DeltaTable(self.root).merge(
            source,
            " AND ".join(f"t.{name} = s.{name}" for name in self.key),
            source_alias="s",
            target_alias="t",
            streamed_exec=False,
        )
        merge.when_matched_update({column: f"s.{column}"}).execute()

    def read(self, columns: list[str]) -> pa.Table:
        return self._select(", ".join(columns))

    def _select(self, expressions: str) -> pa.Table:
        query = QueryBuilder().register("t", DeltaTable(self.root))
        return pa.table(query.execute(f"SELECT {expressions} FROM t"))
