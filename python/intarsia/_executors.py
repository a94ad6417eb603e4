"""What `backfill`, `fold` and `optimize` need of an executor."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._engine import core
from intarsia._sources import blaming
from intarsia._values import returning_batches

if TYPE_CHECKING:
    from intarsia._cloud.store import ObjectStore


@dataclass(frozen=True)
class Computation:
    """A backfill's function, as it travels to workers."""

    compute: Callable[..., Any]
    names: list[str]
    schema: pa.Schema
    table_root: str

    def start(self) -> Callable[[pa.RecordBatch], pa.RecordBatch]:
        """A class is made into an object once, and only if there is a batch for it."""

        @cache
        def function() -> Callable[..., Any]:
            if not isinstance(self.compute, type):
                return self.compute
            with blaming(f"Making a {self.compute.__name__}", self.table_root):
                made: Callable[..., Any] = self.compute()
            return made

        return returning_batches(
            lambda batch: function()(batch), self.names, self.schema, self.table_root
        )


@dataclass(frozen=True)
class Job:
    """All that a worker needs beside its tasks."""

    plan: bytes
    store: ObjectStore | None
    computation: Computation | None
    memory_limit: int

    def start(self) -> Callable[[bytes], bytes]:
        """Returns the function that turns a task into its result."""
        runner = core.TaskRunner(self.plan, core.Storage(self.store))
        compute = self.computation.start() if self.computation else None
        return lambda task: runner.run(task, compute)


class Executor(ABC):
    @abstractmethod
    def _run(
        self,
        job: Job,
        count: int,
        task: Callable[[int], bytes],
        finish: Callable[[int, bytes], None],
    ) -> None:
        """Has each task run, and calls `finish` with its result, on this thread."""


def to_engine_executor(
    executor: object, table: core.Table, computation: Computation | None = None
) -> core.Executor | None:
    if executor is None:
        return None
    if not isinstance(executor, Executor):
        check.refuse_type("executor", "an intarsia.ray.Executor", executor)
    chosen = executor

    def run(plan: bytes, *tasks: Any) -> None:
        with blaming("The executor", table.root()):
            store: Any = table.object_store()
            chosen._run(Job(plan, store, computation, core.memory_limit()), *tasks)

    return core.PythonExecutor(run)
