"""What a suite is asked to run. Each lists its TABLES, JOBS and ENGINES, and has `run(plan)`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.measure import Measurement
from bench.results import Results

# A table, a job and an engine, and what was measured.
Outcomes = Iterator[tuple[str, str, str, Measurement]]


@dataclass(frozen=True)
class Plan:
    tables: list[str]
    jobs: list[str]
    engines: list[str]
    repeat: int
    limit_seconds: int
    scale: float
    parent_folder: Path | None
    results: Results
    """Those so far."""

    def turns(self, engines: Iterable[str]) -> list[str]:
        """Engines take turns, so that a slow spell of the machine does not fall on one alone."""
        return [engine for engine in engines if engine in self.engines] * self.repeat

    def wanted(self, table: str, jobs: Iterable[str]) -> list[str]:
        return [job for job in jobs if job in self.jobs and table in self.tables]

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.parent_folder) as folder:
            yield Path(folder)
