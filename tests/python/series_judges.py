"""Random questions to a layout, whose answers pandas, DuckDB or a plain model give too."""

import random

import duckdb
import pandas as pd
import pyarrow as pa
from layouts import FIRST, LAST, MINUTE, VALUES, Layout
from series import TIMESTAMPTZ
from series_model import assert_same, records, resampled, steps_of

FILTERS = {
    None: lambda row: True,
    "x > 0": lambda row: (row["x"] or 0) > 0,
    "id >= 700": lambda row: row["id"] >= 700,
    "n IS NULL": lambda row: row["n"] is None,
}
PLAIN = ["count", "sum", "mean", "std", "min", "max", "first", "last"]
NUMERIC = ["count()", "count(s)"] + [
    f"{function}({name})"
    for function in [*PLAIN, "time_weighted_mean", "increase"]
    for name in "xn"
]
UNFIT_FOR_LINES = ["first(s)", "max(s)", "min(odd)", "max(odd)", "sum(odd)", "last(odd)"]


def _only(row, names):
    return {name: row[name] for name in names}


def _some_entities(layout, choose):
    """Entities, and the argument that picks them."""
    known = list(layout.by_entity)
    if not layout.entities or choose.random() < 0.5:
        return None, None
    picked = choose.sample(known, choose.randint(1, 3))
    if choose.random() < 0.5:
        return picked, layout.arrow([layout.by_entity[e][0] for e in picked], layout.entities)
    return picked, [entity if len(entity) > 1 else entity[0] for entity in picked]


def _some_range(choose, step=MINUTE):
    ends = sorted(choose.randrange(FIRST, LAST) // step * step for _ in "12")
    start, end = (choose.choice([time, time, None]) for time in ends)
    as_given = pa.array([start, end], TIMESTAMPTZ).to_pylist()
    return start, end, dict(zip(["start", "end"], as_given, strict=True))


def _is_within(row, start, end):
    if row["ts"] is None:
        return start is end is None
    return (start is None or row["ts"] >= start) and (end is None or row["ts"] < end)


def _labels(layout, choose, count=300):
    """Keys of the table, and keys beside them, in no order and with some nulls."""
    labels = [_only(row, layout.key) for row in choose.choices(layout.keyed, k=count)]
    for label in labels:
        label["ts"] += choose.choice([0, 0, 0, 1, -1, 5 * MINUTE, choose.randrange(FIRST, LAST)])
        if choose.random() < 0.2:
            name = choose.choice(layout.key)
            label[name] = choose.choice([None, choose.choice(layout.keyed)[name]])
    return labels


def _numbered(layout, rows, names):
    """The rows as the judges take them: a number for the entity, and one for their place."""
    numbers = {entity: number for number, entity in enumerate(layout.by_entity)}
    columns = {
        "entity": [numbers.get(layout.entity_of(row), -1) for row in rows],
        "place": range(len(rows)),
        "ts": [row["ts"] for row in rows],
    }
    data = {name: pa.array(values, pa.int64()) for name, values in columns.items()}
    return pa.table(data | {n: pa.array([r[n] for r in rows], VALUES.field(n).type) for n in names})


def check_scan(layout: Layout, choose: random.Random):
    assert_same(layout.table.scan(order="key"), layout.ordered)
    for _ in range(3):
        picked, entity = _some_entities(layout, choose)
        start, end, bounds = _some_range(choose)
        filter, limit = choose.choice(list(FILTERS)), choose.choice([None, None, 1, 90])
        names = choose.sample(layout.schema.names, 3)
        expected = [
            _only(row, names)
            for row in layout.ordered
            if _is_within(row, start, end) and FILTERS[filter](row)
            if picked is None or layout.entity_of(row) in picked
        ]
        scan = layout.table.scan(names, filter, order="key", entity=entity, limit=limit, **bounds)
        assert_same(scan, expected[:limit], (picked, start, end, filter, limit))


def check_get(layout: Layout, choose: random.Random):
    stored = {layout.key_of(row): row for row in layout.keyed}
    for count in (1, 500):
        keys = _labels(layout, choose, count)
        missing = dict.fromkeys(VALUES.names)
        expected = [stored.get(layout.key_of(key), key | missing) for key in keys]
        assert_same(layout.table.get(layout.arrow(keys, layout.key)), expected)


def check_latest(layout: Layout, choose: random.Random):
    assert_same(layout.table.latest(), [rows[-1] for rows in layout.by_entity.values()])
    picked, entity = _some_entities(layout, choose)
    newest = [layout.by_entity[each][-1] for each in sorted(picked or layout.by_entity)]
    found = layout.table.latest(["x"], entity=entity, version=layout.table.version())
    assert_same(found, [_only(row, [*layout.key, "x"]) for row in newest])


def _matches_by_pandas(layout, labels, rows, **options):
    left = _numbered(layout, labels, []).drop_null().to_pandas().sort_values("ts")
    right = _numbered(layout, rows, []).to_pandas().sort_values("ts", kind="stable")
    pairs = pd.merge_asof(left, right, on="ts", by="entity", **options).dropna()
    found = dict(zip(pairs["place_x"], pairs["place_y"], strict=True))
    return [rows[int(found[place])] if place in found else {} for place in range(len(labels))]


def check_join_with_pandas(layout: Layout, choose: random.Random):
    matched_on = [*layout.entities, "ts"]
    for skip_nulls in (False, True, choose.random() < 0.5):
        labels = _labels(layout, choose, choose.choice([3, 300, 600]))
        age = choose.choice([None, None, 0, 5 * MINUTE, 300 * MINUTE])
        options = {"tolerance": age, "allow_exact_matches": choose.random() < 0.6}
        names = choose.sample(VALUES.names, 3)
        newest = _matches_by_pandas(layout, labels, layout.keyed, **options)
        expected = [
            _only(label, matched_on) | {"at": row.get("ts")}
            for label, row in zip(labels, newest, strict=True)
        ]
        for name in names:
            valued = [row for row in layout.keyed if row[name] is not None]
            found = _matches_by_pandas(layout, labels, valued, **options) if skip_nulls else newest
            for row, match in zip(expected, found, strict=True):
                row[name] = match.get(name)
        options |= {"tolerance": age and pd.Timedelta(age, "us"), "skip_nulls": skip_nulls}
        left = layout.arrow(labels, matched_on)
        assert_same(layout.table.join_asof(left, names, matched="at", **options), expected, options)


def check_join_with_duckdb(layout: Layout, choose: random.Random):
    labels = _labels(layout, choose)
    with duckdb.connect(config={"threads": 1}) as sql:
        sql.register("labels", _numbered(layout, labels, []))
        sql.register("stored", _numbered(layout, layout.keyed, ["id"]))
        expected = sql.sql("""
            SELECT id FROM labels ASOF LEFT JOIN
              (SELECT entity, ts, arg_max(id, place) AS id FROM stored GROUP BY ALL)
            USING (entity, ts) ORDER BY place""").to_arrow_table()
    joined = layout.table.join_asof(layout.arrow(labels, layout.key), ["id"])
    assert_same(joined.to_arrow().select(["id"]), records(expected))


def check_resample_with_duckdb(layout: Layout, choose: random.Random):
    minutes = choose.choice([7, 60, 1440])
    ordered = "{}(x ORDER BY place) FILTER (x IS NOT NULL)"
    in_sql = {f"{f}(x)": ordered.format(f.replace("std", "stddev_samp")) for f in PLAIN}
    in_sql |= {"count()": "count(*)", "max(s)": "max(s)", "max(odd)": "max(odd)"}
    in_sql["increase(n)"] = "sum(if(n < coalesce(prior, n), n, n - coalesce(prior, n)))::BIGINT"
    with duckdb.connect(config={"threads": 1}) as sql:
        sql.register("stored", _numbered(layout, layout.keyed, VALUES.names))
        expected = sql.sql(f"""
            SELECT entity, epoch_us(time_bucket(
                INTERVAL {minutes} MINUTE, make_timestamp(ts), TIMESTAMP '1970-01-01')) AS ts,
              {", ".join(f'{text} AS "{name}"' for name, text in in_sql.items())}
            FROM (SELECT *, lag(n IGNORE NULLS) OVER (PARTITION BY entity ORDER BY place) AS prior
                  FROM stored)
            GROUP BY 1, 2 ORDER BY 1, 2""").to_arrow_table()
    entities = [_only(rows[0], layout.entities) for rows in layout.by_entity.values()]
    expected = [entities[row.pop("entity")] | row for row in records(expected)]
    assert_same(layout.table.resample(f"{minutes}m", {name: name for name in in_sql}), expected)


def check_resample_with_pandas(layout: Layout, choose: random.Random):
    entity, rows = choose.choice(list(layout.by_entity.items()))
    every, fill = choose.choice(["20min", "5h"]), choose.choice(["null", "previous", "linear"])
    x = layout.arrow(rows, ["ts", "x"]).to_pandas().set_index("ts")["x"]
    buckets = x.resample(every, origin="epoch")
    frame = buckets.agg(PLAIN).assign(sum=buckets.sum(min_count=1))
    if fill != "null":
        frame = frame.ffill() if fill == "previous" else frame.interpolate(limit_area="inside")
    named = _only(rows[0], layout.entities)
    aggregates = {function: f"{function}(x)" for function in PLAIN}
    found = layout.table.resample(every, aggregates, entity=named if entity else None, fill=fill)
    expected = records(pa.Table.from_pandas(frame.reset_index()))
    assert_same(found, [named | row for row in expected], (every, fill))


def check_resample_with_model(layout: Layout, choose: random.Random):
    for fill in (None, "null", "previous", "linear"):
        picked, entity = _some_entities(layout, choose)
        is_crowd = len(picked or layout.by_entity) > 20
        minutes = choose.choice([1440, 2880] if is_crowd else [13, 60, 300, 1440])
        start, end, bounds = _some_range(choose, choose.choice([1, minutes]) * MINUTE)
        filter = choose.choice([None, None, *FILTERS])
        # Each aggregate holds buckets back in its own way, and with many one hides another.
        texts = choose.sample(NUMERIC + ([] if fill == "linear" else UNFIT_FOR_LINES), 3)
        texts += choose.sample(["time_weighted_mean(x)", "increase(n)", "count(s)"], 2)
        aggregates, expected = {text: text for text in texts}, []
        for each in sorted(picked or layout.by_entity):
            rows = [row for row in layout.by_entity[each] if FILTERS[filter](row)]
            if picked or not each or any(_is_within(row, start, end) for row in rows):
                named = dict(zip(layout.entities, each, strict=True))
                buckets = resampled(rows, steps_of(minutes * MINUTE), aggregates, start, end, fill)
                expected += [named | bucket for bucket in buckets]
        options = {"entity": entity, "filter": filter, "fill": fill, **bounds}
        found = layout.table.resample(f"{minutes}m", aggregates, **options)
        assert_same(found, expected, (minutes, picked, start, end, filter, fill))


CHECKS = [
    check_scan,
    check_get,
    check_latest,
    check_join_with_pandas,
    check_join_with_duckdb,
    check_resample_with_duckdb,
    check_resample_with_pandas,
    check_resample_with_model,
]
