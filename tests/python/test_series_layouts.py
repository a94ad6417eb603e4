"""The answers of time-series queries do not depend on how the rows lie in files."""

import os
import random

import pytest
from checks import counted
from layouts import LAYOUTS, build, least_memory
from series_judges import CHECKS, check_scan

pytestmark = pytest.mark.disk

SEEDS = range(int(os.environ.get("INTARSIA_SERIES_SEEDS", "1")))
CASES = {f"{kind}-{seed}": (kind, seed) for seed in SEEDS for kind in LAYOUTS}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="module")
def layout(case, tmp_path_factory):
    return build(*case, tmp_path_factory.mktemp("layout"))


@pytest.mark.parametrize("check", CHECKS)
def test_the_judge_agrees(layout, check, name):
    check(layout, random.Random(name))


@pytest.mark.parametrize("check", CHECKS)
def test_the_judge_agrees_in_little_memory(layout, check, name):
    with least_memory():
        check(layout, random.Random(name))


def test_the_judges_agree_after_optimize(case, tmp_path, name):
    layout = build(*case, tmp_path)
    with least_memory():
        layout.table.optimize()
    for check in CHECKS:
        check(layout, random.Random(name))
    assert layout.table.verify(deep=True).ok or case[0].startswith("repeated")


@pytest.mark.parametrize("kind", ["late_rows", "repeated_and_null_keys", "sequence_alone"])
def test_overlapping_files_beyond_the_memory_limit_are_spilled(tmp_path, kind):
    layout = build(kind, 0, tmp_path)
    with least_memory(), counted() as work:
        check_scan(layout, random.Random(0))
    assert work["bytes_spilled"] > 0
