"""Spark with Iceberg's own runtime, on a warehouse that it shares with us."""

from pathlib import Path

import pyarrow as pa
from checks import rows

import intarsia
from bench import spark


class Spark:
    """Tables are `lake.db.<name>` to Spark, and ("db", name) in `catalog`."""

    def __init__(self, scratch: Path) -> None:
        self._session = spark.start(scratch)
        self.catalog = intarsia.FilesystemCatalog(scratch / "lake")

    def run(self, *statements: str) -> None:
        for statement in statements:
            self._session.sql(statement).collect()

    def view(self, name: str, data: pa.Table) -> None:
        self._session.createDataFrame(data).createOrReplaceTempView(name)

    def query(self, query: str) -> pa.Table:
        return self._session.sql(query).toArrow()

    def agrees(self, name: str, *expected) -> None:
        """Checks that we and Spark read the same rows: the `expected` ones, if any are given."""
        theirs = rows(self.query(f"SELECT * FROM db.{name}"))
        assert rows(self.catalog.load_table("db", name)) == theirs
        assert theirs == rows(*expected) if expected else theirs

    def close(self) -> None:
        self._session.stop()
