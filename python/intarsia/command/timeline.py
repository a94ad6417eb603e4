"""A table's coverage as shares of equal stretches of its index, ready to be drawn."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count, takewhile
from typing import Any

import pyarrow as pa

from intarsia._texts import texts
from intarsia.table import TimeSeriesTable

_EPOCH = datetime(1970, 1, 1)
_UNITS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_DAY = 86_400
# Seconds between the ticks of an axis; beyond these come months.
_STEPS = [1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, _DAY, 2 * _DAY, 7 * _DAY, 14 * _DAY]


@dataclass(frozen=True)
class Series:
    name: str
    filled: int
    expected: int
    longest_gap: str
    gaps: list[tuple[int, int]]

    @property
    def percent(self) -> str:
        """Rounded down, so that 100% means no gap."""
        return f"{self.filled * 1000 // self.expected / 10:.1f}%"


@dataclass(frozen=True)
class Timeline:
    """Positions are the integers that the index is stored as."""

    index_type: pa.DataType
    low: int
    high: int
    span: str
    series: list[Series]

    def missing(self, series: Series, stretches: int) -> list[float]:
        """The share of each stretch that has no rows: exactly 0 or 1 where none or all has."""
        length = self.high - self.low
        # In units of 1 / stretches, so that the borders are whole numbers.
        amounts = [0] * stretches
        for gap in series.gaps:
            start, end = ((position - self.low) * stretches for position in gap)
            for i in range(start // length, -(-end // length)):
                amounts[i] += min(end, (i + 1) * length) - max(start, i * length)
        return [amount / length for amount in amounts]

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Round values, each with its place from 0 to 1."""
        length = self.high - self.low
        if pa.types.is_integer(self.index_type):
            step = next(step for step in _round_numbers() if step * most >= length)
            values = range(-(-self.low // step) * step, self.high, step)
            return [((value - self.low) / length, str(value)) for value in values]
        kind = self.index_type
        scale = 1 / _UNITS_PER_SECOND[kind.unit] if pa.types.is_timestamp(kind) else _DAY
        try:
            start, end = (_EPOCH + timedelta(seconds=p * scale) for p in (self.low, self.high))
            times = _round_times(start, end, max(scale, length * scale / most))
            return [((time - start) / (end - start), label) for time, label in times]
        except (OverflowError, ValueError, ZeroDivisionError):
            return []  # The range is beyond `datetime`, or finer.


def _round_numbers() -> Iterator[int]:
    return (digit * 10**power for power in count() for digit in (1, 2, 5))


def _round_times(
    start: datetime, end: datetime, least_seconds: float
) -> list[tuple[datetime, str]]:
    if seconds := next((step for step in _STEPS if step >= least_seconds), None):
        midnight = datetime(start.year, start.month, start.day)
        first = (start - midnight) // timedelta(seconds=seconds)
        times = (midnight + timedelta(seconds=i * seconds) for i in count(first))
        form = "%b %d" if seconds >= _DAY else "%H:%M" if seconds >= 60 else "%H:%M:%S"
    else:
        steps = (months for years in _round_numbers() for months in (1, 2, 3, 6, 12 * years))
        months = next(step for step in steps if step * 31 * _DAY >= least_seconds)
        numbers = count(start.year * 12 // months * months, months)
        times = (datetime(max(1, number // 12), number % 12 + 1, 1) for number in numbers)
        form = "%Y" if months >= 12 else "%Y-%m"
    return [(t, f"{t:{form}}") for t in takewhile(end.__gt__, times) if t >= start]


def build_timeline(table: TimeSeriesTable, coverage: pa.Table, asked: dict[str, Any]) -> Timeline:
    """`coverage` is the table's answer to the arguments `asked`, and has rows and buckets."""
    gaps = table.gaps(**asked)
    # By position, because an entity column may be named `start` or `filled`.
    figures: list[list[Any]] = [column.to_pylist() for column in coverage.columns[-4:]]
    filled, expected, _, longest = figures
    by_entity = defaultdict(list)
    spans = list(zip(_positions(gaps.column(-3)), _positions(gaps.column(-2)), strict=True))
    for entity, span in zip(_entities(gaps, 3), spans, strict=True):
        by_entity[entity].append(span)
    series = [
        Series(
            ", ".join(entity) or table.name(),
            filled[i],
            expected[i],
            _length(longest[i]),
            by_entity[entity],
        )
        for i, entity in enumerate(_entities(coverage, 4))
    ]

    counted = table._series().coverage_span(table._survey(**asked))
    ends = pa.concat_arrays([column.combine_chunks() for column in counted.columns])
    low, high = _positions(ends)
    # The end of the largest integer's bucket is cut to that integer.
    return Timeline(ends.type, low, max(high, low + 1), " to ".join(map(str, texts(ends))), series)


def _positions(values: Any) -> list[int]:
    days_or_same = values.cast(pa.int32()) if values.type == pa.date32() else values
    positions: list[int] = days_or_same.cast(pa.int64()).to_pylist()
    return positions


def _entities(result: pa.Table, value_columns: int) -> list[tuple[str, ...]]:
    columns = [map(str, texts(c.combine_chunks())) for c in result.columns[:-value_columns]]
    return list(zip(*columns, strict=True)) if columns else [()] * len(result)


def _length(gap: timedelta | int) -> str:
    if not gap:
        return "-"
    if isinstance(gap, int):
        return f"{gap:,}"
    hours, rest = divmod(gap.seconds, 3600)
    parts = [
        (gap.days, "d"),
        (hours, "h"),
        (rest // 60, "m"),
        (rest % 60 + gap.microseconds / 1e6, "s"),
    ]
    return " ".join(f"{amount:g}{unit}" for amount, unit in parts if amount)
