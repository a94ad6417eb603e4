from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from timelake import Lake


@dataclass(frozen=True)
class Engine:
    root: Path
    key: list[str]

    def load(self, days: Sequence[pa.Table]) -> None:
        table = Lake(str(self.root)).create_table(
            "t", days[0].schema, "ts", self.key[:-1], dedup=False, ingest_time=False
        )
        for day in days:
            table.append(day, maintain=False)

    def append(self, rows: pa.Table) -> None:
        Lake(str(self.root)).table("t").append(rows, maintain=False)

    def total(self, column: str) -> float:
        return float(self.read([f"sum({column})"])[0][0].as_py())

    def read(self, columns: list[str]) -> pa.Table:
        return Lake(str(self.root)).sql(f"SELECT {', '.join(columns)} FROM t")
