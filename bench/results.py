"""Measurements, their medians, and the two forms of output."""

import json
from collections import defaultdict
from dataclasses import asdict, astuple
from statistics import median

from bench.measure import Measurement

_BASELINE = "intarsia"
_HEADER = [
    *("Table", "Job", "Engine", "Runs", "Seconds", "Ratio"),
    *("Memory growth, MB", "Written, MB", "Count"),
]


class Results:
    def __init__(self) -> None:
        self._runs: dict[tuple[str, str], dict[str, list[Measurement]]] = defaultdict(dict)

    def add(self, table: str, job: str, engine: str, measurement: Measurement) -> None:
        self._runs[table, job].setdefault(engine, []).append(measurement)

    def medians(self, table: str, job: str) -> dict[str, Measurement]:
        return {engine: _median(runs) for engine, runs in self._runs.get((table, job), {}).items()}

    def is_far_behind(self, table: str, job: str, engine: str) -> bool:
        """Whether it has taken ten times as long as Intarsia, so that one run will do."""
        found = self.medians(table, job)
        if engine not in found or engine.startswith(_BASELINE):
            return False
        return found[engine].timed_out or (self._ratio(table, job, engine) or 0) >= 10

    def to_markdown(self) -> str:
        lines = [_HEADER, ["---"] * 3 + ["---:"] * 6]
        for (table, job), engines in self._runs.items():
            for engine, runs in engines.items():
                middle, ratio = _median(runs), self._ratio(table, job, engine)
                times = [str(len(runs)), middle.describe_time(), f"{ratio:.2f}" if ratio else ""]
                sizes = [middle.memory_growth_bytes, middle.written_bytes]
                amounts = [
                    *(f"{n / 1e6:,.1f}" for n in sizes),
                    f"{middle.count:,}" if middle.count else "",
                ]
                lines.append([table, job, engine, *times, *amounts])
        grid = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        return f"{grid}\n\nMedians. A ratio is the engine's time divided by Intarsia's."

    def to_json(self) -> str:
        records = [
            {"table": table, "job": job, "engine": engine, "ratio": self._ratio(table, job, engine)}
            | asdict(_median(runs))
            | {"runs": [asdict(run) for run in runs]}
            for (table, job), engines in self._runs.items()
            for engine, runs in engines.items()
        ]
        return json.dumps(records, indent=2)

    def _ratio(self, table: str, job: str, engine: str) -> float | None:
        found = self.medians(table, job)
        ours = found[_BASELINE].seconds if _BASELINE in found else 0
        return found[engine].seconds / ours if ours else None


def _median(runs: list[Measurement]) -> Measurement:
    seconds, memory, written, timed_out, gave_up, count = map(
        median, zip(*map(astuple, runs), strict=True)
    )
    return Measurement(
        seconds, round(memory), round(written), timed_out > 0, gave_up > 0, round(count)
    )
