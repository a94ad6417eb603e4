"""Spark with Iceberg's own runtime, on loopback, for the benchmarks and the tests."""

import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

_JARS = Path(__file__).parents[1] / ".venv/jars"


def start(scratch: Path) -> SparkSession:
    """Its catalog `lake` is the warehouse `scratch`/lake."""
    (jar,) = _JARS.glob("iceberg-spark-runtime-*.jar")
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
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    return session


def write_table(days: Sequence[pa.Table], scratch: Path) -> Path:
    """Appends each day with Spark's default settings, and returns the table's folder."""
    session = start(scratch)
    for number, day in enumerate(days):
        path = scratch / f"{number}.parquet"
        pq.write_table(day, path)
        writer = session.read.parquet(str(path)).coalesce(1).writeTo("db.t")
        if number == 0:
            writer.create()
        else:
            writer.append()
    session.stop()
    return scratch / "lake/db/t"
