"""The progress bar of long calls."""

from __future__ import annotations

import sys
import time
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
        if self._bar is None or task != self._shown:
            self._hide()
            self._bar, self._shown = _new_bar(), task
            self._bar.add_task(task, total=total if total >= 0 else None, amount="")
            self._bar.start()
        amount = _amount(done, total, unit)
        self._bar.update(self._bar.task_ids[0], completed=done, amount=amount, refresh=True)

    def _hide(self) -> None:
        bar, self._bar, self._shown = self._bar, None, None
        if bar is not None:
            bar.stop()


def _on_terminal() -> bool:
    return sys.stderr is not None and not sys.stderr.closed and sys.stderr.isatty()


def _amount(done: int, total: int, unit: str) -> str:
    scale, unit = (1_000_000, "MB") if unit == "bytes" else (1, unit)
    of_total = f" of {total // scale:,}" if total >= 0 else ""
    return f"{done // scale:,}{of_total} {unit}"


def _new_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.fields[amount]}"),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


display = ProgressDisplay()
