"""Spark with Iceberg's own runtime, on a warehouse that it shares with us."""

import os
from pathlib import Path

import pyarrow as pa
from checks import rows
from judges import ENVIRONMENT
from pyspark.sql import SparkSession

import intarsia


class Spark:
    """Tables are `lake.db.<name>` to Spark, and ("db", name) in `catalog`."""

    def __init__(self, scratch: Path) -> None:
        (jar,) = (ENVIRONMENT / "jars").glob("iceberg-spark-runtime-*.jar")
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraClassPath": str(jar),
            # Short queries end before the optimising compiler would pay for itself.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": str(scratch / "unused"),
            "spark.sql.extensions": (
                "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
            ),
            "spark.sql.defaultCatalog": "lake",
            "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.lake.type": "hadoop",
            "spark.sql.catalog.lake.warehouse": str(scratch / "lake"),
            "spark.sql.catalog.lake.cache-enabled": "false",
        }
        self._session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        self._session.sparkContext.setLogLevel("ERROR")
        self.catalog = intarsia.FilesystemCatalog(scratch / "lake")

    def run(self, *statements: str) -> None:
        for statement in statements:
            self._session.sql(statement).collect()

    def query(self, query: str) -> pa.Table:
        return self._session.sql(query).toArrow()

    def agrees(self, name: str, *expected) -> None:
        """Checks that we and Spark read the same rows: the `expected` ones, if any are given."""
        theirs = rows(self.query(f"SELECT * FROM db.{name}"))
        assert rows(self.catalog.load_table("db", name)) == theirs
        assert theirs == rows(*expected) if expected else theirs

    def close(self) -> None:
        self._session.stop()
