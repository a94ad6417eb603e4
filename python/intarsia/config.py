"""The resources of the whole process."""

from types import EllipsisType

from intarsia import _arguments as check
from intarsia import _progress
from intarsia._arguments import Location
from intarsia._engine import core
from intarsia.errors import InputError


def configure(
    *,
    memory_limit: int | str | EllipsisType | None = ...,
    threads: int | EllipsisType | None = ...,
    scratch_dir: Location | EllipsisType | None = ...,
    progress: bool | EllipsisType | None = ...,
) -> None:
    """Changes the settings that are given. `None` restores a setting's default.

    Args:
        memory_limit: Bounds each call's sorting, matching and buffering, in bytes or as text such
            as `"512MiB"`. Past it, data spills. Default: `INTARSIA_MEMORY_LIMIT`, else 1 GiB.
        threads: Default: the cores that the process may use.
        scratch_dir: An existing folder for spilled data. Default: the system's temporary folder.
        progress: Whether long calls show a bar when standard error is a terminal. Default: True.
    """
    show = _progress.display.enabled if progress is ... else progress
    show = show is None or check.flag("progress", show)
    try:
        # The engine takes zero and empty text for its defaults.
        core.set_resources(
            core.memory_limit() if memory_limit is ... else _size_bytes(memory_limit),
            core.threads() if threads is ... else _thread_count(threads),
            core.scratch_dir() if scratch_dir is ... else _folder(scratch_dir),
        )
    except InputError as error:
        raise ValueError(str(error)) from None
    _progress.display.enabled = show


def _size_bytes(limit: int | str | None) -> int:
    if isinstance(limit, str):
        return core.parse_byte_size(limit)
    return check.optional_integer("memory_limit", limit, 1) or 0


def _thread_count(threads: int | None) -> int:
    return check.optional_integer("threads", threads, 1, check.INT32_MAX) or 0


def _folder(scratch_dir: Location | None) -> str:
    return "" if scratch_dir is None else check.location("scratch_dir", scratch_dir)
