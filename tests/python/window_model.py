"""Windows as the manual describes them, in plain Python."""

import math
import random
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property

from series_model import OF_VALUES

ROLLING = [f"rolling_{name}" for name in ("count", "sum", "mean", "min", "max", "std")]
SPANNED = [*ROLLING, "fill_forward"]
# The empty unit is that of an integer index.
NANOS = {"": 1, "ns": 1, "us": 1000, "m": 60 * 10**9, "h": 3600 * 10**9, "d": 86400 * 10**9}


@dataclass(frozen=True)
class Window:
    function: str
    argument: "Term"
    length: int
    unit: str = "ROWS"
    is_left: bool = False

    def __str__(self):
        if self.function == "lag":
            return f"lag({self.argument}, {self.length})"
        span = {"": "{}", "ROWS": "{} ROWS"}.get(self.unit, f"'{{}}{self.unit}'").format(
            self.length
        )
        return f"{self.function}({self.argument}, {span}" + (", 'left')" if self.is_left else ")")

    @cached_property
    def nanos(self) -> int:
        return self.length * NANOS[self.unit]

    def of(self, values: list):
        present = [value for value in values if value is not None]
        if self.function == "rolling_count":
            return len(present)
        name = self.function.removeprefix("rolling_").replace("fill_forward", "last")
        return OF_VALUES[name](present) if present else None


@dataclass(frozen=True)
class Difference:
    left: "Term"
    right: "Term"

    def __str__(self):
        return f"({self.left} - {self.right})"


Term = str | Window | Difference  # A str names a column.


def _minus(a, b):
    return None if a is None or b is None else a - b


class History:
    """One entity's rows in key order. Their `ts` is a whole number of the `unit`."""

    def __init__(self, rows: list[dict], unit: str = "us"):
        self.rows = rows
        self.times = [row["ts"] * NANOS[unit] for row in rows]
        self._known = {}

    def at_rows(self, term: Term) -> list:
        if term not in self._known:
            self._known[term] = self._compute(term)
        return self._known[term]

    def _compute(self, term: Term) -> list:
        if isinstance(term, str):
            return [row[term] for row in self.rows]
        if isinstance(term, Difference):
            return list(map(_minus, self.at_rows(term.left), self.at_rows(term.right)))
        values = self.at_rows(term.argument)
        if term.function == "lag":
            return ([None] * term.length + values)[: len(values)]
        return [term.of(values[self._frame(term, place)]) for place in range(len(values))]

    def _frame(self, window: Window, place: int) -> slice:
        if window.unit == "ROWS":
            end = place if window.is_left else place + 1
            return slice(max(0, end - window.length), end)
        frame = self._ending_at(self.times[place], window.nanos, window.is_left)
        return slice(frame.start, min(frame.stop, place + 1))

    def _ending_at(self, time: int, span: int, is_left: bool) -> slice:
        find = bisect_left if is_left else bisect_right
        return slice(find(self.times, time - span), find(self.times, time))

    def at_label(self, term: Term, time: int, exact: bool = True, tolerance: float = math.inf):
        """`time` and `tolerance` are in nanoseconds."""
        if isinstance(term, Difference):
            sides = (
                self.at_label(side, time, exact, tolerance) for side in (term.left, term.right)
            )
            return _minus(*sides)
        if isinstance(term, Window) and term.unit != "ROWS":
            frame = self._ending_at(time, term.nanos, term.is_left or not exact)
            return term.of(self.at_rows(term.argument)[frame])
        match = (bisect_right if exact else bisect_left)(self.times, time) - 1
        is_matched = match >= 0 and time - self.times[match] <= tolerance
        return self.at_rows(term)[match] if is_matched else None


def random_term(choose: random.Random, depth: int) -> Term:
    """Of the columns of a layout, with windows `depth` deep."""
    if depth == 0:
        return choose.choice("xn")
    argument = random_term(choose, depth - 1)
    if choose.random() < 0.25:
        argument = Difference(argument, random_term(choose, choose.randrange(depth)))
    if choose.random() < 0.2:
        return Window("lag", argument, choose.choice([0, 1, 1, 2, 40]))
    span = choose.choice([(1, "ROWS"), (3, "ROWS"), (25, "ROWS"), (1, "m"), (20, "m"), (5, "h")])
    return Window(choose.choice(SPANNED), argument, *span, is_left=choose.random() < 0.4)


def every_window(argument: Term, length: int, unit: str) -> list[Window]:
    return [
        Window(name, argument, length, unit, left) for name in SPANNED for left in (False, True)
    ]


def texts_of(terms: list[Term]) -> dict[str, str]:
    """Each column is named by its text, so that a failure shows it."""
    return {f"={term}": str(term) for term in terms}
