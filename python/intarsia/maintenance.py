"""Upkeep on a background thread."""

import atexit
from typing import Self

from intarsia._engine import core

# A worker goes on when its caller drops it, and must end before the interpreter does.
_running: set["Maintenance"] = set()


class Maintenance:
    """A worker made by `Table.start_maintenance`. Leaving a `with` block stops it."""

    def __init__(self, worker: core.Maintenance) -> None:
        self._worker = worker
        _running.add(self)

    @property
    def rounds(self) -> int:
        """The rounds of upkeep that it has finished."""
        return self._worker.rounds()

    @property
    def errors(self) -> list[str]:
        """The latest 100 failures. Each new one is also an `IntarsiaWarning`; it tries again."""
        return self._worker.errors()

    def stop(self) -> None:
        """Returns once the thread has ended. Work that is not yet committed is dropped."""
        self._worker.stop()
        _running.discard(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


@atexit.register
def _stop_all() -> None:
    for worker in list(_running):
        worker.stop()
