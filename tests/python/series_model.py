"""Resampling as the manual describes it, in plain Python. Times are integers."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import pairwise

import pyarrow as pa

# Gives the start of a time's bucket, and the start of the next.
Edges = Callable[[int], tuple[int, int]]


def steps_of(length: int) -> Edges:
    return lambda time: (time - time % length, time - time % length + length)


def records(result) -> list[dict]:
    """The rows of a result, in order, with timestamps as integers."""
    data = result.to_arrow() if hasattr(result, "to_arrow") else result
    data.validate(full=True)
    columns = [c.cast(pa.int64()) if pa.types.is_timestamp(c.type) else c for c in data.columns]
    return pa.table(columns, names=data.column_names).to_pylist()


def _is_close(a, b) -> bool:
    if not isinstance(a, float) or not isinstance(b, int | float):
        return a == b
    return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9) or (math.isnan(a) and math.isnan(b))


def assert_same(result, expected: list[dict], about: object = "") -> None:
    """Row by row and in order. NaN equals NaN, and doubles may differ by rounding."""
    found = records(result)
    for place, (ours, theirs) in enumerate(zip(found, expected, strict=False)):
        if ours != theirs:
            assert ours.keys() == theirs.keys()
            wrong = {n: (v, theirs[n]) for n, v in ours.items() if not _is_close(v, theirs[n])}
            assert not wrong, f"row {place}, at {ours.get('ts')}: {wrong!s:.300} of {about}"
    assert len(found) == len(expected), about


def _std(values):
    mean = sum(values) / len(values)
    squares = sum((value - mean) ** 2 for value in values)
    return math.sqrt(squares / (len(values) - 1)) if len(values) > 1 else None


OF_VALUES = {
    "sum": sum,
    "mean": lambda values: sum(values) / len(values),
    "std": _std,
    "min": lambda values: min(values, key=lambda value: (value != value, value)),
    "max": lambda values: max(values, key=lambda value: (value != value, value)),
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
}


def _results(text: str, rows: list[dict], spans: list[tuple[int, int]], edges: Edges):
    function, name = text.rstrip(")").split("(")
    valued = [row for row in rows if not name or row[name] is not None]
    times, values = [row["ts"] for row in valued], [row.get(name) for row in valued]
    ends = times[1:] + [edges(time)[1] for time in times[-1:]]
    if function == "increase":
        rises = [0] + [now if now < then else now - then for then, now in pairwise(values)]
    for start, end in spans:
        first, last = bisect_left(times, start), bisect_left(times, end)
        if function == "count":
            yield last - first
        elif function == "time_weighted_mean":
            near = range(max(0, first - 1), last)
            held = [(values[i], min(end, ends[i]) - max(start, times[i])) for i in near]
            held = [(value, length) for value, length in held if length > 0]
            total = sum(length for _, length in held)
            yield sum(value * length for value, length in held) / total if held else None
        elif first == last:
            yield None
        elif function == "increase":
            yield sum(rises[first:last])
        else:
            yield OF_VALUES[function](values[first:last])


def _filled(results: list, starts: list[int], fill: str | None):
    known = [place for place, result in enumerate(results) if result is not None]
    for place, result in enumerate(results):
        earlier = bisect_right(known, place)
        if result is None and fill == "previous" and earlier:
            result = results[known[earlier - 1]]
        elif result is None and fill == "linear" and 0 < earlier < len(known):
            a, b = known[earlier - 1], known[earlier]
            share = (starts[place] - starts[a]) / (starts[b] - starts[a])
            result = results[a] + share * (results[b] - results[a])
        yield result


def resampled(rows, edges: Edges, aggregates, start=None, end=None, fill=None) -> list[dict]:
    """The buckets of one entity, whose `rows` are in order."""
    low, high = -math.inf if start is None else start, math.inf if end is None else end
    times = [row["ts"] for row in rows if low <= row["ts"] < high]
    buckets = sorted(set(map(edges, times)))
    if fill and low < high and (times or None not in (start, end)):
        buckets = [edges(times[0] if start is None else start)]
        while buckets[-1][1] <= (times[-1] if end is None else end - 1):
            buckets.append(edges(buckets[-1][1]))
    starts = [first for first, _ in buckets]
    spans = [(max(first, low), min(after, high)) for first, after in buckets]
    columns = {"ts": starts}
    for name, text in aggregates.items():
        columns[name] = list(_filled(list(_results(text, rows, spans, edges)), starts, fill))
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
