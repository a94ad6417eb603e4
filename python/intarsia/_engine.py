"""Loads the extension module, and connects its callbacks. Everything else imports it from here."""

import threading
import warnings
from inspect import currentframe
from pathlib import Path

import intarsia._core as core
from intarsia import _progress
from intarsia._remedies import safe
from intarsia.errors import IntarsiaWarning

__all__ = ["core"]


def _warn(message: str) -> None:
    """Attributes the warning to the user's line, so that their filters apply."""
    frame, level = currentframe(), 1
    while frame and Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent):
        frame, level = frame.f_back, level + 1
    warnings.warn(safe(message), IntarsiaWarning, stacklevel=level)


core.set_callbacks(threading.main_thread().ident or 0, _progress.display.update, _warn)
