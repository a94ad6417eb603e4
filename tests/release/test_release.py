"""Each package is built from a fresh clone, and does the main job in an empty environment."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
HERE = Path(__file__).parent
VERSION = (PROJECT / "VERSION").read_text().strip()
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")} | {
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    # These two, and the settings below, are for ccache: see shared_cache.cmake.
    "CXX": os.environ.get("CXX", "c++"),
    "CCACHE_PCH_EXTSUM": "1",
}
SHARED_CACHE = f"CMAKE_PROJECT_INCLUDE={HERE / 'shared_cache.cmake'}"
PIP_SETTINGS = ["-Cbuild-dir=build", f"-Ccmake.define.{SHARED_CACHE}"]


def run(*command, cwd, ok=True):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done.stdout if ok else done.stderr


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", "--quiet", PROJECT, "clone", cwd=tmp_path)
    return tmp_path / "clone"


@pytest.fixture
def home(tmp_path):
    """A stranger's folder, with the example and its data."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in ["main_job.py", "weather.csv"]:
        shutil.copy(PROJECT / "examples" / name, folder)
    return folder


@pytest.fixture
def python(home):
    run(sys.executable, "-m", "venv", "venv", cwd=home)
    return home / "venv/bin/python"


def check_python_package(python, home):
    """Beside the newest pyarrow and DuckDB, as it was installed, and then beside the oldest."""
    check_main_job(python, home)
    shutil.rmtree(home / "lake")
    run(python, "-m", "pip", "install", "pyarrow==21.0.0", "duckdb==1.5.0", cwd=home)
    run(python, "-m", "pip", "check", cwd=home)
    check_main_job(python, home)


def check_main_job(python, home):
    modules = ["intarsia._core", "pyarrow.parquet", "pyarrow.dataset", "duckdb"]
    for first in range(len(modules)):
        imports = ", ".join(modules[first:] + modules[:first])
        code = f"import {imports}, runpy; runpy.run_path('main_job.py', run_name='__main__')"
        printed = run(python, "-c", code, "weather.csv", f"lake/order{first}", cwd=home)
        assert printed.endswith("JFK reached 10.0 C\n")
    assert run(python, "main_job.py", "weather.csv", "lake/weather", cwd=home).splitlines() == [
        "Updated 8 rows at version 3",
        "EWR reached 5.0 C",
        "JFK reached 10.0 C",
    ]
    command = python.parent / "intarsia"
    assert json.loads(run(command, "info", "lake/weather", "--json", cwd=home))["rows"] == 8
    assert run(command, "--version", cwd=home).split() == ["intarsia", VERSION]
    code = """
import importlib.metadata, intarsia, intarsia._core as core
print(importlib.metadata.version("intarsia"), intarsia.__version__, core.library_version())
print(core.__file__)
"""
    versions, module = run(python, "-c", code, cwd=home).splitlines()
    assert versions.split() == [VERSION] * 3 and Path(module).is_relative_to(home)


def test_wheel(clone, home, python):
    run(python, "-m", "pip", "wheel", "--no-deps", *PIP_SETTINGS, clone, cwd=home)
    shutil.rmtree(clone)
    [wheel] = home.glob(f"intarsia-{VERSION}-*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names} == {"intarsia", f"intarsia-{VERSION}.dist-info"}
    assert "intarsia/py.typed" in names and any(name.endswith("/LICENSE") for name in names)
    for notice in [
        "pyarrow/LICENSE.txt",
        "pyarrow/NOTICE.txt",
        "nanobind/LICENSE",
        "nlohmann_json/LICENSE",
    ]:
        assert f"intarsia/licenses/{notice}" in names
    run(python, "-m", "pip", "install", wheel, cwd=home)
    check_python_package(python, home)


def test_source_distribution(clone, home, python):
    code = f"from scikit_build_core.build import build_sdist; build_sdist({str(home)!r})"
    run(sys.executable, "-c", code, cwd=clone)
    shutil.rmtree(clone)
    run(python, "-m", "pip", "install", *PIP_SETTINGS, f"intarsia-{VERSION}.tar.gz", cwd=home)
    check_python_package(python, home)


def test_git_url(clone, home, python):
    run("git", "tag", "--force", f"v{VERSION}", cwd=clone)
    url = f"git+{clone.as_uri()}@v{VERSION}"
    # pip would keep the wheel of a fixed commit, and skip the build next time.
    run(python, "-m", "pip", "install", "--no-cache-dir", *PIP_SETTINGS, url, cwd=home)
    shutil.rmtree(clone)
    check_python_package(python, home)


def test_cmake_package(clone, home, tmp_path):
    settings = [f"Python_EXECUTABLE={sys.executable}", SHARED_CACHE]
    settings += ["CMAKE_UNITY_BUILD=ON", "CMAKE_UNITY_BUILD_BATCH_SIZE=8"]  # As pip builds it.
    run("cmake", "-B", "build", "-G", "Ninja", *(f"-D{each}" for each in settings), cwd=clone)
    run("cmake", "--build", "build", cwd=clone)
    run("cmake", "--install", "build", "--prefix", tmp_path / "staged", cwd=clone)
    shutil.rmtree(clone)
    prefix = (tmp_path / "staged").rename(tmp_path / "prefix")
    [project] = re.findall(r"```cmake\n(.*?)```", (PROJECT / "docs/cpp.md").read_text(), re.DOTALL)
    shutil.copy(PROJECT / "examples/main_job.cc", home)

    def configure(*settings, version="", ok=True):
        text = project.replace("find_package(intarsia", f"find_package(intarsia {version}")
        (home / "CMakeLists.txt").write_text(text)
        options = [f"-D{each}" for each in [f"CMAKE_PREFIX_PATH={prefix}", *settings]]
        return run("cmake", "-B", "build", *options, cwd=home, ok=ok)

    configure()
    run("cmake", "--build", "build", cwd=home)
    printed = run(home / "build/main_job", "weather.csv", "lake/weather", cwd=home)
    assert "Updated 8 rows at version 3" in printed and "3 rows are below freezing" in printed
    configure(version=f"{VERSION} EXACT")
    assert "compatible" in configure(version="0.0", ok=False)
    assert "INTARSIA_PYARROW_DIR" in configure(f"INTARSIA_PYARROW_DIR={home}", ok=False)


TYPED_USER = """
import { openTable, type Timestamp, VERSION } from "intarsia";

interface Reading { station: string; ts: Timestamp; temp: number | null; count: bigint | null }

const table = await openTable<Reading, "station" | "ts">("table");
const rows = await table.latest({ columns: ["temp"] });
// @ts-expect-error It was not asked for.
rows[0]?.count;
console.log(JSON.stringify([VERSION, rows.map((row) => [row.station, row.temp])]));
"""


def test_npm_package(clone, home):
    client = clone / "clients/typescript"
    run("npm", "install", cwd=client)
    package = home / run("npm", "pack", "--pack-destination", home, cwd=client).split()[-1]
    assert package.name == f"intarsia-{VERSION}.tgz"
    assert run("git", "status", "--porcelain", cwd=clone) == ""
    with tarfile.open(package) as archive:
        assert json.load(archive.extractfile("package/package.json"))["version"] == VERSION
        assert {"package/README.md", "package/dist/LICENSE"} <= set(archive.getnames())
    tools = json.loads((client / "package.json").read_text())["devDependencies"]
    shutil.rmtree(clone)

    (home / "package.json").write_text('{"type": "module"}')
    (home / "user.ts").write_text(TYPED_USER)
    fixture = PROJECT / "tests/fixtures/format-0.1"
    shutil.copytree(fixture / "patches", home / "table")
    wanted = [f"{name}@{tools[name]}" for name in ["typescript", "esbuild"]]
    run("npm", "install", package, *wanted, cwd=home)
    run("npx", "tsc", "--strict", "--module", "nodenext", "--target", "es2022", "user.ts", cwd=home)
    rows = json.loads((fixture / "patches.json").read_text())["rows"]
    newest = {row["station"]: row["temp"] for row in sorted(rows, key=lambda row: row["ts"])}
    expected = [VERSION, sorted(map(list, newest.items()))]
    assert json.loads(run("node", "user.js", cwd=home)) == expected
    # A bundler for browsers must meet none of Node's modules.
    bundle = run("npx", "esbuild", "--bundle", "--format=esm", "user.ts", cwd=home)
    assert "head.json" in bundle and '"node:' not in bundle
