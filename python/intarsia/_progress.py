"""The progress bar of long calls."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

# A bar that vanishes at once is only flicker.
DELAY_SECONDS = 0.5


class ProgressDisplay:
    """Shows the main thread's current step, if standard error is a terminal."""

    def __init__(self) -> None:
        self.enabled = True
        self._started: dict[str, float] = {}  # Steps nest, so several can be under way.
        self._bar: Progress | None = None
        self._shown: str | None = None
        self._expected_rows = -1

    @contextmanager
    def expecting(self, rows: int) -> Iterator[None]:
        """Gives a total to steps that read a source, whose length the engine cannot know."""
        self._expected_rows = rows
        try:
            yield
        finally:
            self._expected_rows = -1

    def update(self, task: str, unit: str, done: int, total: int, finished: bool) -> None:
        """Takes an event of the engine; `total` is negative when it is unknown."""
        if finished:
            self._started.pop(task, None)
            if task == self._shown:
                self._hide()
            return
        now = time.monotonic()
        started = self._started.setdefault(task, now)
        if now - started < DELAY_SECONDS or not self.enabled or not _on_terminal():
            return
        if total < 0 and unit == "rows" and done <= self._expected_rows:
            total = self._expected_rows
        if self._bar is None or task != self._shown:
            self._hide()
            self._bar, self._shown = _new_bar(), task
            self._bar.add_task(task, total=total if total >= 0 else None, amount="")
            self._bar.start()
        amount = describe_step(done, total, unit, now - started)
        self._bar.update(self._bar.task_ids[0], completed=done, amount=amount, refresh=True)

    def _hide(self) -> None:
        bar, self._bar, self._shown = self._bar, None, None
        if bar is not None:
            bar.stop()


def _on_terminal() -> bool:
    return sys.stderr is not None and not sys.stderr.closed and sys.stderr.isatty()


def describe_step(done: int, total: int, unit: str, seconds: float) -> str:
    """As in "12 of 48 MB, 6.0 MB/s, 0:06 left"."""
    scale, unit = (1_000_000, "MB") if unit == "bytes" else (1, unit)
    of_total = f" of {total // scale:,}" if total >= 0 else ""
    parts = [f"{done // scale:,}{of_total} {unit}"]
    if done > 0:
        rate = done / scale / seconds
        parts.append(f"{rate:,.{0 if rate >= 100 else 1}f} {unit}/s")
    if 0 < done <= total:
        minutes, rest = divmod(round(seconds * (total - done) / done), 60)
        parts.append(f"{minutes}:{rest:02} left")
    return ", ".join(parts)


def _new_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    return Progress(
        TextColumn("{task.description}"),
        BarColumn(bar_width=20),
        TextColumn("{task.fields[amount]}"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


display = ProgressDisplay()
