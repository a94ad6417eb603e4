"""Each reading of a time series, in each engine's fastest way that we know."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

import intarsia
from bench.workloads import VALUE

Query = Callable[[], Iterable[pa.RecordBatch] | pl.DataFrame]


@dataclass(frozen=True)
class Reading:
    job: str
    root: Path
    entity: list[str]
    columns: list[str]
    """Those that a join fetches."""
    labels: pa.Table

    @property
    def kind(self) -> str:
        return self.job.partition("-")[0]

    @property
    def key(self) -> list[str]:
        return [*self.entity, "ts"]

    def files(self) -> list[str]:
        return [file.path for file in intarsia.Table.open(self.root).scan().files()]


def by_intarsia(reading: Reading) -> Query:
    open_series = intarsia.TimeSeriesTable.open  # Importing is not timed.

    def query() -> pa.RecordBatchReader:
        table = open_series(reading.root)
        if reading.kind == "ordered":
            return table.scan([*reading.key, VALUE], order="key").to_reader()
        if reading.kind == "hourly":
            aggregates = {name: f"{name}({VALUE})" for name in ("mean", "max", "last")}
            return table.resample("1h", aggregates).to_reader()
        if reading.kind == "rolling":
            mean = {"mean": f"rolling_mean({VALUE}, '1h')"}
            return table.scan([*reading.key, "mean"], compute=mean).to_reader()
        if reading.kind == "label":
            total = {"total": f"rolling_sum({VALUE}, '1h')"}
            return table.join_asof(reading.labels, [], compute=total).to_reader()
        if reading.kind == "asof":
            return table.join_asof(reading.labels, reading.columns).to_reader()
        return table.get(reading.labels, reading.columns).to_reader()

    return query


def _sql(reading: Reading) -> str:
    key, entity = ", ".join(reading.key), "".join(f"{name}, " for name in reading.entity)
    same_entity = "".join(f"labels.{name} = t.{name} AND " for name in reading.entity)
    fetched = f"SELECT labels.*, {', '.join(reading.columns)} FROM labels"
    by_entity = f"PARTITION BY {', '.join(reading.entity)}" if reading.entity else ""
    hour = f"{by_entity} ORDER BY ts RANGE INTERVAL 3599999999 MICROSECONDS PRECEDING"
    return {
        "rolling": f"SELECT {key}, avg({VALUE}) OVER ({hour}) AS mean FROM t",
        # The labels join the rows, and are picked out again after the window.
        "label": f"""
            SELECT {key}, sum({VALUE}) OVER ({hour}) AS total
            FROM (SELECT {key}, {VALUE} FROM t UNION ALL SELECT {key}, NULL FROM labels)
            QUALIFY {VALUE} IS NULL""",
        "ordered": f"SELECT {key}, {VALUE} FROM t ORDER BY {key}",
        # Far quicker than time_bucket on times with a zone.
        "hourly": f"""
            SELECT {entity} epoch_us(ts) // 3600000000 AS hour, avg({VALUE}) AS mean,
                max({VALUE}) AS max, arg_max({VALUE}, ts) AS last
            FROM t GROUP BY ALL""",
        "asof": f"{fetched} ASOF LEFT JOIN t ON {same_entity} labels.ts >= t.ts",
        "get": f"{fetched} JOIN t ON {same_entity} labels.ts = t.ts",
    }[reading.kind]


def by_session(reading: Reading) -> Query:
    session = intarsia.Session()
    session.register_arrow("labels", reading.labels)
    session.sql("SELECT count(*) FROM labels")

    def query() -> pa.RecordBatchReader:
        session.register_tstable("t", reading.root)
        return session.sql_reader(_sql(reading))

    return query


def by_duckdb(reading: Reading) -> Query:
    connection = duckdb.connect()
    connection.register("labels", reading.labels)
    connection.execute(f"CREATE VIEW t AS FROM read_parquet({reading.files()})")
    return lambda: connection.sql(_sql(reading)).to_arrow_reader()


def by_polars(reading: Reading) -> Query:
    files, labels = reading.files(), pl.DataFrame(reading.labels).lazy()

    def per_entity(figure: pl.Expr) -> pl.Expr:
        return figure.over(reading.entity) if reading.entity else figure

    def query() -> pl.DataFrame:
        rows = pl.scan_parquet(files)
        if reading.kind == "ordered":
            return rows.select(*reading.key, VALUE).sort(reading.key).collect()
        # These lean on each entity's rows being in time order, file after file, as they are here.
        if reading.kind == "hourly":
            value = pl.col(VALUE)
            groups = rows.group_by(*reading.entity, pl.col("ts").dt.truncate("1h"))
            return groups.agg(mean=value.mean(), max=value.max(), last=value.last()).collect()
        if reading.kind == "rolling":
            mean = pl.col(VALUE).rolling_mean_by("ts", "1h")
            return rows.select(*reading.key, mean=per_entity(mean)).collect()
        if reading.kind == "label":
            # The difference of two running sums, which is the quickest way and not an exact one.
            sums = rows.select(*reading.key, running=per_entity(pl.col(VALUE).cum_sum()))
            options: dict[str, Any] = dict(by=reading.entity or None, check_sortedness=False)
            return (
                labels.sort("ts")
                .with_columns(start=pl.col("ts") - pl.duration(hours=1))
                .join_asof(sums, on="ts", **options)
                .join_asof(sums, left_on="start", right_on="ts", **options)
                .select(
                    *reading.key, total=pl.col("running") - pl.col("running_right").fill_null(0)
                )
                .collect()
            )
        rows = rows.select(*reading.key, *reading.columns)
        if reading.kind == "asof":
            by = reading.entity or None
            return (
                labels.sort("ts").join_asof(rows, on="ts", by=by, check_sortedness=False).collect()
            )
        if len(reading.labels) == 1:
            return rows.filter(**reading.labels.to_pylist()[0]).collect()
        return rows.join(labels, on=reading.key).collect()

    return query


ENGINES = {"intarsia": by_intarsia, "sql": by_session, "duckdb": by_duckdb, "polars": by_polars}
