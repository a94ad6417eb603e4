"""A table that a writer has flushed to for a day of a simulated clock. See day_of_flushes.cc."""

import json
import subprocess
from pathlib import Path

PROGRAM = Path(__file__).parents[1] / "build/tests/cpp/intarsia_day_of_flushes"


def write(root: Path | str, seconds_between_flushes: int, age_hours: int) -> list[dict[str, int]]:
    """Returns the sizes after each hour."""
    arguments = map(str, [PROGRAM, root, seconds_between_flushes, age_hours])
    return [json.loads(line) for line in subprocess.check_output(list(arguments)).splitlines()]
