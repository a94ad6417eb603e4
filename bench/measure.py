"""Runs one trial in a fresh process and measures it."""

import gc
import mmap
import multiprocessing
import os
import re
import shutil
import signal
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from intarsia import _core

Result = TypeVar("Result")

_WARM_BYTES = 1 << 30


@dataclass(frozen=True)
class Trial:
    """Work whose input is already in memory."""

    run: Callable[[], Any]
    is_right: Callable[[Any], bool]
    """Takes what `run` returned, and is not timed."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    memory_growth_bytes: int = 0
    written_bytes: int = 0
    timed_out: bool = False
    gave_up: bool = False
    count: int = 0
    """Of whatever the job's name says."""

    def describe_time(self) -> str:
        if self.gave_up:
            return f"fails after {self.seconds:.3g}"
        return f"over {self.seconds:.3g}" if self.timed_out else f"{self.seconds:.4f}"


def in_fresh_process(work: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def measure(prepare: Callable[[], Trial], folder: Path, limit_seconds: int = 0) -> Measurement:
    """Times the trial to the end of a file-system sync. It may write only inside `folder`."""
    start = time.monotonic()
    try:
        return in_fresh_process(_measure_here, prepare, folder, limit_seconds)
    except BrokenProcessPool:
        if not 0 < limit_seconds <= time.monotonic() - start:
            raise
        return Measurement(limit_seconds, timed_out=True)


def size_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _used_bytes(folder: Path) -> int:
    """On a file system that we have mounted, blocks that two files share count once."""
    return shutil.disk_usage(folder).used if folder.parent.name == "xfs" else size_bytes(folder)


def _measure_here(prepare: Callable[[], Trial], folder: Path, limit_seconds: int) -> Measurement:
    trial = prepare()
    os.sync()
    size_before = _used_bytes(folder)
    _touch_free_memory()
    memory_before = _reset_peak_memory()

    signal.alarm(limit_seconds)  # It ends the process.
    start = time.perf_counter()
    result = trial.run()
    os.sync()
    seconds = time.perf_counter() - start
    signal.alarm(0)

    measurement = Measurement(
        seconds, _peak_memory() - memory_before, _used_bytes(folder) - size_before
    )
    if not trial.is_right(result):
        raise RuntimeError("The trial gave a wrong result.")
    return measurement


def _touch_free_memory() -> None:
    """A virtual machine hands idle memory back to its host, and is 40 times slower to fill it anew.

    Without this, a trial that needs more memory than the one before it would pay for that.
    """
    with mmap.mmap(-1, _WARM_BYTES, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, _WARM_BYTES, mmap.PAGESIZE):
            memory[offset] = 1


def _reset_peak_memory() -> int:
    # Memory that preparing freed but the allocator kept would hide some of the growth.
    gc.collect()
    pa.default_memory_pool().release_unused()
    _core.release_unused_memory()  # The engine has an Arrow of its own.
    Path("/proc/self/clear_refs").write_text("5")
    return _peak_memory()


def _peak_memory() -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024
