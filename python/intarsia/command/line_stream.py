"""The lines of a pipe, as they arrive."""

import os
import select
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

_READ_BYTES = 1 << 20
_MAX_LINE_BYTES = 64 << 20
_WAIT_SECONDS = 0.1


class Line(NamedTuple):
    number: int
    text: bytes


@contextmanager
def lines_until_stopped(
    descriptor: int, refuse: Callable[[Line, str], None]
) -> Iterator[Iterator[list[Line]]]:
    """Gives the lines that have come, or none after each short wait.

    SIGTERM, SIGHUP or Ctrl-C ends them as the end of the input does. A second signal acts as usual.
    """
    usual = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # Under nohup it is ignored.
        usual[signal.SIGHUP] = signal.SIG_DFL
    signals: list[int] = []

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def stop(number: int, _: object) -> None:
        signals.append(number)
        restore()

    for number in usual:
        signal.signal(number, stop)
    try:
        yield _lines(descriptor, lambda: bool(signals), refuse)
    finally:
        restore()


def _lines(
    descriptor: int, is_stopped: Callable[[], bool], refuse: Callable[[Line, str], None]
) -> Iterator[list[Line]]:
    rest, count, is_too_long = bytearray(), 0, False
    while True:
        # Asked first, so that what the pipe holds when the signal comes is still read.
        is_last = is_stopped()
        is_ready = bool(select.select([descriptor], [], [], 0 if is_last else _WAIT_SECONDS)[0])
        block = os.read(descriptor, _READ_BYTES) if is_ready else b""
        has_ended = is_ready and not block
        if is_too_long:
            _, line_end, block = block.partition(b"\n")
            is_too_long = not line_end
        end = len(rest) + block.rfind(b"\n") + 1 if b"\n" in block else 0
        rest += block
        end = len(rest) if has_ended else end
        texts = bytes(rest[:end]).splitlines(keepends=True)
        del rest[:end]
        yield [Line(count + i, text) for i, text in enumerate(texts, 1)]
        count += len(texts)
        if len(rest) > _MAX_LINE_BYTES or (is_last and rest):
            cause = "It had not ended" if is_last else "It is longer than the limit of 64 MiB"
            refuse(Line(count := count + 1, bytes(rest)), f"{cause}.")
            rest, is_too_long = bytearray(), True
        if has_ended or is_last:
            return
