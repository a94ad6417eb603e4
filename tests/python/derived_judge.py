"""Random definitions of derived columns, what DuckDB makes of them, and how far each reaches.

A key is (device, hour, sequence number), and lists of keys are sorted.
"""

import itertools
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import duckdb
import pyarrow as pa

# None of them turns a rounding error into a jump, and each reads the same in SQL.
FORMS = [
    "({0} + {1})",
    "({0} - {1} / 2)",
    "coalesce({0}, {1})",
    "abs({0} - 1)",
    "(CASE WHEN {0} IS NULL THEN 7 ELSE {1} END)",
]
AGGREGATES = {
    "rolling_count": "count({})",
    "rolling_sum": "sum({})",
    "rolling_mean": "avg({})",
    "rolling_min": "min({})",
    "rolling_max": "max({})",
    "rolling_std": "stddev_samp({})",
    "fill_forward": "last_value({} IGNORE NULLS)",
}
ROWS_AN_HOUR = 10
DUCKDB = duckdb.connect(config={"threads": 1})


@dataclass(frozen=True)
class Formula:
    form: str
    parts: tuple


@dataclass(frozen=True)
class Window:
    function: str
    parts: tuple
    hours: int = 0
    rows: int = 0
    is_left: bool = False


@dataclass(frozen=True)
class Scaled:
    """Stands for a Function, which gives `coalesce(x, 0) * factor + 1`."""

    factor: int
    parts: tuple


def draw_term(choose, columns, depth=2):
    """A column's name, a Formula or a Window."""
    if depth == 0:
        return choose.choice(columns)

    def part():
        return draw_term(choose, columns, choose.choice([0, 0, depth - 1]))

    kind = choose.choice(["formula", "lag", "hours", "hours", "rows"])
    if kind == "formula":
        form = choose.choice(FORMS)
        return Formula(form, tuple(part() for _ in range(form.count("{"))))
    if kind == "lag":
        return Window("lag", (part(),), rows=choose.randint(1, 3))
    span = {kind: choose.randint(1, 4)}
    return Window(choose.choice(list(AGGREGATES)), (part(),), **span, is_left=choose.random() < 0.3)


def text_of(term, names) -> str:
    if isinstance(term, str):
        return names[term]
    parts = [text_of(part, names) for part in term.parts]
    if isinstance(term, Formula):
        return term.form.format(*parts)
    if term.function == "lag":
        return f"lag({parts[0]}, {term.rows})"
    span = f"'{term.hours}h'" if term.hours else f"{term.rows} ROWS"
    side = ", 'left'" if term.is_left else ""
    return f"{term.function}({parts[0]}, {span}{side})"


def columns_behind(term, definitions) -> set[str]:
    """All that it reads, through any chain."""
    if not isinstance(term, str):
        return set().union(*(columns_behind(part, definitions) for part in term.parts))
    return {term} | (
        columns_behind(definitions[term], definitions) if term in definitions else set()
    )


def _over(window: Window, value: str) -> str:
    order = f"PARTITION BY device ORDER BY slot * {ROWS_AN_HOUR} + seq"
    if window.function == "lag":
        return f"lag({value}, {window.rows}) OVER ({order})"
    back = (window.hours or window.rows) - (not window.is_left)
    if window.hours:
        end = "seq + 1 PRECEDING" if window.is_left else "CURRENT ROW"
        frame = f"RANGE BETWEEN {back * ROWS_AN_HOUR} + seq PRECEDING AND {end}"
    else:
        frame = f"ROWS BETWEEN {back} PRECEDING AND {int(window.is_left)} PRECEDING"
    return f"{AGGREGATES[window.function].format(value)} OVER ({order} {frame})"


def from_scratch(stored: pa.Table, definitions) -> dict[str, list]:
    """Each derived column, in key order. What reads a function's column takes it as stored."""
    query, numbers, results = "stored", itertools.count(), {}

    def named(sql):
        nonlocal query
        name = f"v{next(numbers)}"
        query = f"(SELECT *, ({sql})::DOUBLE AS {name} FROM {query})"
        return name

    def sql_of(term):
        if isinstance(term, str):
            return term if isinstance(definitions.get(term), Scaled | None) else results[term]
        parts = [sql_of(part) for part in term.parts]
        if isinstance(term, Scaled):
            return named(f"coalesce({parts[0]}, 0) * {term.factor} + 1")
        return named(_over(term, *parts) if isinstance(term, Window) else term.form.format(*parts))

    for name in sorted(definitions):
        results[name] = sql_of(definitions[name])
    if not results:
        return {}
    DUCKDB.register("stored", stored)
    selected = ", ".join(f"{result} AS {name}" for name, result in results.items())
    found = DUCKDB.execute(f"SELECT {selected} FROM {query} ORDER BY device, slot, seq")
    return found.to_arrow_table().to_pydict()


def reach(term, definitions, keys, changed: set[tuple[str, int]]) -> set[tuple[str, int]]:
    """The (device, hour) pairs at which the term can notice a change at those of `changed`."""
    if isinstance(term, str):
        return (
            reach(definitions[term], definitions, keys, changed) if term in definitions else changed
        )
    reached = set().union(*(reach(part, definitions, keys, changed) for part in term.parts))
    for device, at in list(reached) if isinstance(term, Window) else []:
        after = bisect_right(keys, (device, at, ROWS_AN_HOUR))
        reached |= {key[:2] for key in keys[after : after + term.rows] if key[0] == device}
        reached |= {(device, at + later) for later in range(term.hours + 1)}
    return reached


def keys_within(keys, pairs) -> list:
    return [
        key
        for pair in pairs
        for key in keys[bisect_left(keys, pair) : bisect_right(keys, (*pair, ROWS_AN_HOUR))]
    ]
