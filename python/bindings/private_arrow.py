"""Copies Arrow's libraries under names of their own, as wheel-repair tools do.

The loader takes two libraries of one name for the same, so under their usual names ours would
stand in for pyarrow's, or pyarrow's for ours.

Usage: private_arrow.py PATCHELF FOLDER OLD_PATH=NEW_NAME...
"""

import shutil
import subprocess
import sys
from pathlib import Path


def copy_libraries(patchelf: str, folder: Path, new_names: dict[Path, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    renames = [
        word for old, new in new_names.items() for word in ("--replace-needed", old.name, new)
    ]
    for old, new in new_names.items():
        copy = shutil.copy(old, folder / new)
        # One change at a time: together they have been known to damage a library.
        for change in (["--set-soname", new], renames, ["--set-rpath", "$ORIGIN"]):
            subprocess.run([patchelf, *change, copy], check=True)


if __name__ == "__main__":
    pairs = (pair.rpartition("=") for pair in sys.argv[3:])
    copy_libraries(sys.argv[1], Path(sys.argv[2]), {Path(old): new for old, _, new in pairs})
