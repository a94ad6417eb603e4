"""The examples and the manual's code run as they should. CTest runs those in C++."""

import os
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import intarsia

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(script, *arguments):
    command = [sys.executable, EXAMPLES / script, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_main_job(root):
    assert run("main_job.py", EXAMPLES / "weather.csv", root).splitlines() == [
        "Updated 8 rows at version 3",
        "EWR reached 5.0 C",
        "JFK reached 10.0 C",
    ]


def test_demo_fills_a_column_and_repairs_a_mean_after_the_impossible_wind(root):
    printed = run("demo.py", root)
    assert "26,115 rows" in printed and "1,048 mph at EWR" in printed
    assert printed.count("bytes copied") == 2 and "bytes copied: 0" not in printed
    table = intarsia.Table.open(root)
    weather = table.scan().to_arrow()
    assert table.version() == 16 and pc.max(weather["wind_speed"]).as_py() < 50
    assert weather["temp_c"] == pc.divide(pc.subtract(weather["temp"], 32), 1.8)
    assert "repaired 24 of the 26,115 cells" in printed and pc.max(weather["day_wind"]).as_py() < 50


def test_feature_store(tmp_path):
    printed = run("feature_store.py", tmp_path)
    table = intarsia.Table.open(tmp_path / "purchases")
    purchases = table.scan().to_arrow().to_pylist()
    training = pq.read_table(tmp_path / "training.parquet").to_pylist()

    def amounts(row, is_inside):
        own = (p for p in purchases if p["customer"] == row["customer"])
        return [p["cents"] for p in own if is_inside((row["ts"] - p["ts"]) / timedelta(days=1))]

    for row in purchases:
        week = amounts(row, lambda days_ago: 0 <= days_ago < 7)
        assert (row["spend_7d"], row["count_7d"]) == (sum(week), len(week))
        assert row["risk"] == pytest.approx(row["cents"] / (sum(week) + 5000))
    for label in training:
        week = amounts(label, lambda days_ago: 0 < days_ago <= 7)
        assert (label["spend_7d"], label["count_7d"]) == (sum(week), len(week))
    quiet = sum(label["count_7d"] == 0 for label in training)
    assert quiet > 0 and f"{len(training)} labels, of which {quiet} follow a week" in printed
    assert len(purchases) == 2000 and "Stale rows: 0" in printed


def test_embeddings(root, judges):
    assert "['pump is leaking oil', 'oil leak at the pump']" in run("embeddings.py", root)
    table = intarsia.Table.open(root)
    assert table.scan(filter="embedding IS NOT NULL").count() == 4
    judges.agree(table, table)


def blocks(pages, language):
    pages = [pages] if isinstance(pages, str) else pages
    text = "".join((EXAMPLES.parent / "docs" / page).read_text() for page in pages)
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def run_manual(pages, language, interpreter, folder):
    """Runs the pages' code blocks in order, in a folder that has the examples."""
    if not (folder / "examples").exists():
        (folder / "examples").symlink_to(EXAMPLES)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "INTARSIA_WAREHOUSE": "warehouse"}
    command = [*interpreter, blocks(pages, language)]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def test_tutorial_prints_what_it_says(tmp_path):
    printed = run_manual("tutorial.md", "python", [sys.executable, "-c"], tmp_path)
    assert printed == blocks("tutorial.md", "text")
    assert "LGA" in run_manual("tutorial.md", "sh", ["sh", "-ec"], tmp_path)
    table = intarsia.Table.open(tmp_path / "lake/air/weather")
    assert 60 < pc.max(table.scan(["wind_kmh"]).to_arrow()["wind_kmh"]).as_py() < 70


def test_derived_columns_manual_prints_what_it_says(tmp_path):
    printed = run_manual("derived-columns.md", "python", [sys.executable, "-c"], tmp_path)
    assert printed == blocks("derived-columns.md", "text")


def test_python_manual(tmp_path):
    run_manual("python.md", "python", [sys.executable, "-c"], tmp_path)
    assert intarsia.Table.open(tmp_path / "lake/app/events").schema().names[2:] == [
        "action",
        "user",
    ]


@pytest.mark.parametrize(
    ("page", "holds", "rows"),
    [
        ("updates.md", "wind_kmh > 0 AND rise IS NOT NULL", 3),
        ("time-series.md", "temp_c IS NOT NULL", 7),
        ("upkeep.md", "temp_c IS NOT NULL", 7),
        ("history.md", "origin IS NOT NULL", 4),
        ("upgrading.md", "temp_c IS NOT NULL", 7),
        ("other-engines.md", "temp_c IS NOT NULL", 7),
        ("files.md", "temp = 61.5 AND time_hour = '2024-05-13T12:00Z'", 1),
    ],
)
def test_page_goes_on_from_the_readme(tmp_path, page, holds, rows):
    run_manual(["../README.md", page], "python", [sys.executable, "-c"], tmp_path)
    table = intarsia.Table.open(tmp_path / "lake/weather")
    assert table.scan(filter=holds).count() == rows and table.verify(deep=True).ok


def test_live_tables_manual(tmp_path):
    pages = ["../README.md", "live-tables.md"]
    assert "2 refused, 1 stored" in run_manual(pages, "python", [sys.executable, "-c"], tmp_path)
    run_manual("live-tables.md", "sh", ["sh", "-ec"], tmp_path)
    rows = intarsia.Table.open(tmp_path / "lake/weather").scan(filter="origin = 'LGA'").to_arrow()
    rows = rows.sort_by("time_hour")
    assert rows["temp"].to_pylist() == [35, 33.8, 32, 30.5, 29]
    assert intarsia.Table.open(tmp_path / "lake/weather").scan(filter="temp = 0").count() == 0
    assert rows["humidity"].to_pylist() == [71, None, None, None, None]


def test_command_manual(tmp_path):
    run_manual("command.md", "sh", ["sh", "-ec"], tmp_path)
    table = intarsia.Table.open(tmp_path / "warehouse/air/weather")
    assert table.scan(filter="rise = 9 AND temp_c > 0").count() == 2
    assert table.derived().select(["name", "stale_rows"]).to_pylist() == [
        {"name": "day_mean", "stale_rows": 0}
    ]


def test_every_page_is_in_the_readme_and_every_link_leads_somewhere():
    readme = EXAMPLES.parent / "README.md"
    pages = list((EXAMPLES.parent / "docs").glob("*.md"))
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []
    for page in [readme, *pages]:
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, (page.name, path, anchor)


@pytest.mark.servers
def test_object_store_manual(tmp_path, minio_in_environment):
    (tmp_path / "sh").mkdir()
    run_manual("object-stores.md", "python", [sys.executable, "-c"], tmp_path)
    run_manual("object-stores.md", "sh", ["sh", "-ec"], tmp_path / "sh")
    assert intarsia.Table.open("s3://lake/air/weather").scan(filter="temp_c > -99").count() == 7


def test_catalog_manual(tmp_path, pyiceberg_catalog, monkeypatch):
    for name in ["uri", "warehouse"]:
        monkeypatch.setenv(
            f"PYICEBERG_CATALOG__LAKE__{name.upper()}", pyiceberg_catalog.properties[name]
        )
    (tmp_path / "sh").mkdir()
    run_manual("catalogs.md", "python", [sys.executable, "-c"], tmp_path)
    run_manual("catalogs.md", "sh", ["sh", "-ec"], tmp_path / "sh")
    assert (
        intarsia.Table.open(tmp_path / "theirs/air/weather").scan(filter="temp_c > -99").count()
        == 7
    )
