from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyiceberg.io.pyarrow  # noqa: F401 (it is imported on first use, which should not be timed)
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table


@dataclass(frozen=True)
class Engine:
    root: Path
    key: list[str]

    def load(self, days: Sequence[pa.Table]) -> None:
        self.root.mkdir()
        catalog = self._catalog()
        catalog.create_namespace("db")
        table = catalog.create_table("db.t", days[0].schema)
        for day in days:
            table.append(day)

    def append(self, rows: pa.Table) -> None:
        self._open().append(rows)

    def total(self, column: str) -> float:
        return float(pc.sum(self.read([column])[column]).as_py())

    def add_column(self, field: pa.Field) -> None:
        self._open().update_schema().union_by_name(pa.schema([field])).commit()

    def assign(self, source: pa.Table, column: str) -> None:
        """It cannot set single columns, so whole files are joined and replaced."""
        table = self._open()
        times = pc.min_max(source["ts"]).as_py()
        touched = table.scan(_between(times)).plan_files()
        files = [task.file.file_path.removeprefix("file://") for task in touched]
        connection = duckdb.connect()
        connection.execute("SET enable_progress_bar = false")
        connection.register("s", source)
        connection.read_parquet(files).create_view("t")
        is_new = column not in connection.table("t").columns
        changed = (
            f"t.*, s.{column}"
            if is_new
            else f"t.* REPLACE (coalesce(s.{column}, t.{column}) AS {column})"
        )
        joined = connection.sql(
            f"SELECT {changed} FROM t LEFT JOIN s USING ({', '.join(self.key)})"
        )
        rows = joined.to_arrow_table()
        rows = rows.set_column(1, "ts", rows["ts"].cast(source.field("ts").type))
        table.overwrite(rows, _between(pc.min_max(rows["ts"]).as_py()))

    def read(self, columns: list[str]) -> pa.Table:
        return self._open().scan(selected_fields=tuple(columns)).to_arrow().select(columns)

    def _catalog(self) -> SqlCatalog:
        return SqlCatalog(
            "bench", uri=f"sqlite:///{self.root}/catalog.db", warehouse=f"file://{self.root}"
        )

    def _open(self) -> Table:
        return self._catalog().load_table("db.t")


def _between(times: dict[str, datetime]) -> str:
    return f"ts >= '{times['min'].isoformat()}' AND ts <= '{times['max'].isoformat()}'"
