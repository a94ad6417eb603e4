from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, Field, QueryBuilder, write_deltalake
from deltalake.schema import PrimitiveType


@dataclass(frozen=True)
class Engine:
    root: Path

    def load(self, days: Sequence[pa.Table]) -> None:
        for day in days:
            write_deltalake(self.root, day, mode="append")

    def total(self, column: str) -> float:
        return float(self._select(f"sum({column})")[0][0].as_py())

    def add_column(self, column: str) -> None:
        DeltaTable(self.root).alter.add_columns(Field(column, PrimitiveType("double")))

    def assign(self, source: pa.Table, column: str) -> None:
        # Only when it does not stream the source does it skip files by the source's bounds.
        merge = DeltaTable(self.root).merge(
            source,
            "t.device = s.device AND t.ts = s.ts",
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
