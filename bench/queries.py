"""`latest` and `coverage` on a newly opened tall table, beside the SQL for the same answer."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import pyarrow as pa

import intarsia
from bench.engines import open_engine
from bench.measure import Trial, measure
from bench.suite import Outcomes, Plan
from bench.workloads import WORKLOADS

TABLES, JOBS = ["tall"], ["latest", "coverage"]
ENGINES = ["intarsia", "sql"]

# For `latest`, this beat arg_max, DISTINCT ON and a join on max(ts).
_QUERIES = {
    "latest": """
        SELECT * FROM t QUALIFY row_number() OVER (PARTITION BY device ORDER BY ts DESC) = 1
    """,
    "coverage": """
        WITH buckets AS (SELECT device, epoch_us(ts) // 60000000 AS n FROM t),
        steps AS (
            SELECT device, n, n - lag(n) OVER (PARTITION BY device ORDER BY n) - 1 AS gap
            FROM buckets),
        devices AS (
            SELECT device, count(*) AS filled, min(n) AS low, max(n) AS high, max(gap) AS gap
            FROM steps GROUP BY device),
        whole AS (SELECT min(low) AS first, max(high) AS last FROM devices)
        SELECT device, filled, last - first + 1 AS expected, filled / expected AS ratio,
            60000000 * greatest(gap, low - first, last - high) AS longest_gap
        FROM devices, whole
    """,
}


def run(plan: Plan) -> Outcomes:
    cases = list(product(plan.wanted("tall", JOBS), plan.turns(ENGINES)))
    if not cases:
        return
    with plan.folder() as root:
        open_engine("intarsia", root).load(WORKLOADS["tall"].scaled(plan.scale).all_days())
        for job, engine in cases:
            yield "tall", job, engine, measure(partial(prepare, job, engine, root), root)


def prepare(job: str, engine: str, root: Path) -> Trial:
    def by_index() -> pa.Table:
        answer: pa.Table = getattr(open_series(root), job)()
        return answer

    def by_sql() -> pa.Table:
        session.register_tstable("t", root)
        return session.sql(_QUERIES[job])

    # Importing and starting up are not timed.
    open_series, session = intarsia.TimeSeriesTable.open, intarsia.Session()
    session.register_tstable("t", root)
    session.sql("SELECT device FROM t LIMIT 1")
    ways: list[Callable[[], pa.Table]] = [by_index, by_sql]
    timed, other = ways if engine == "intarsia" else ways[::-1]
    return Trial(timed, lambda answer: _plain(answer) == _plain(other()))


def _plain(answer: pa.Table) -> list[dict[str, object]]:
    if "longest_gap" in answer.column_names:
        answer = answer.set_column(4, "longest_gap", answer["longest_gap"].cast(pa.int64()))
    return answer.sort_by("device").to_pylist()
