"""Runs clang-tidy on all C++, or on the folders that are named.

Nearly all of clang-tidy's time goes into Arrow's headers, so a folder's files are checked together
as one translation unit. A folder that passed is skipped until something that it includes changes.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
WORK = BUILD / "tidy"
CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def folders() -> dict[Path, tuple[list[Path], list[str]]]:
    """Each folder's source files, and the flags that they need."""
    sources: dict[Path, set[Path]] = defaultdict(set)
    flags: dict[Path, dict[str, None]] = defaultdict(dict)
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        # CMake's own unity files stand for the files that they include.
        files = map(Path, INCLUDE.findall(file.read_text())) if "Unity" in file.parts else [file]
        for source in files:
            if source.suffix == ".cc" and source.is_relative_to(ROOT):
                sources[source.parent].add(source)
                flags[source.parent] |= dict.fromkeys(preprocessor_flags(entry["command"]))
    return {folder: (sorted(sources[folder]), list(flags[folder])) for folder in sorted(sources)}


def preprocessor_flags(command: str) -> list[str]:
    """Leaves out what only GCC understands, such as its precompiled header."""
    words = shlex.split(command.replace(" -isystem ", " -isystem"))
    return [word for word in words if word.startswith(("-D", "-I", "-isystem", "-std="))]


def fingerprint(sources: list[Path], flags: list[str]) -> str:
    search = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
    seen, pending = set(), list(sources)
    while pending:
        if (file := pending.pop()) not in seen:
            seen.add(file)
            for name in INCLUDE.findall(file.read_text()):
                pending += [
                    (d / name).resolve() for d in [file.parent, *search] if (d / name).exists()
                ]
    digest = hashlib.sha256(repr([version("clang-tidy"), version("pyarrow"), flags]).encode())
    for file in [ROOT / ".clang-tidy", *sorted(seen)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def check(folder: Path, sources: list[Path], flags: list[str]) -> bool:
    name = folder.relative_to(ROOT)
    unit = WORK / f"{'_'.join(name.parts)}.cc"
    passed = unit.with_suffix(".passed")
    content = fingerprint(sources, flags)
    if passed.exists() and passed.read_text() == content:
        return True
    unit.write_text("".join(f'#include "{source}"\n' for source in sources))
    command = [CLANG_TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", unit, "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(f"clang-tidy {name}: failed\n{result.stdout}{result.stderr}", flush=True)
        return False
    print(f"clang-tidy {name}: clean", flush=True)
    passed.write_text(content)
    return True


def main(names: list[str]) -> int:
    WORK.mkdir(exist_ok=True)
    known = folders()
    chosen = [Path(name).resolve() for name in names] or list(known)
    if unknown := [str(folder) for folder in chosen if folder not in known]:
        sys.exit(f"The build has no C++ file in {', '.join(unknown)}.")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda folder: check(folder, *known[folder]), chosen))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
