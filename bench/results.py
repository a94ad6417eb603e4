"""Measurements, their medians, and the two forms of output."""

import json
from collections import defaultdict
from dataclasses import asdict, astuple
from statistics import median

from bench.measure import Measurement

_BASELINE = "intarsia"
_HEADER = ["Table", "Job", "Engine", "Seconds", "Ratio", "Memory growth, MB", "Written, MB"]


class Results:
    def __init__(self) -> None:
        self._runs: dict[tuple[str, str], dict[str, list[Measurement]]] = defaultdict(dict)

    def add(self, table: str, job: str, engine: str, measurement: Measurement) -> None:
        self._runs[table, job].setdefault(engine, []).append(measurement)

    def to_markdown(self) -> str:
        lines = [_HEADER, ["---"] * 3 + ["---:"] * 4]
        for (table, job), engines in self._runs.items():
            for engine, runs in engines.items():
                middle, ratio = _median(runs), _ratio(runs, engines)
                times = [f"{middle.seconds:.4f}", f"{ratio:.2f}" if ratio else ""]
                sizes = [middle.memory_growth_bytes, middle.written_bytes]
                lines.append([table, job, engine, *times, *(f"{n / 1e6:,.1f}" for n in sizes)])
        grid = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        return f"{grid}\n\nMedians. A ratio is the engine's time divided by Intarsia's."

    def to_json(self) -> str:
        records = [
            {"table": table, "job": job, "engine": engine, "ratio": _ratio(runs, engines)}
            | asdict(_median(runs))
            | {"runs": [asdict(run) for run in runs]}
            for (table, job), engines in self._runs.items()
            for engine, runs in engines.items()
        ]
        return json.dumps(records, indent=2)


def _median(runs: list[Measurement]) -> Measurement:
    seconds, memory, written = map(median, zip(*map(astuple, runs), strict=True))
    return Measurement(seconds, round(memory), round(written))


def _ratio(runs: list[Measurement], engines: dict[str, list[Measurement]]) -> float | None:
    if _BASELINE not in engines:
        return None
    return _median(runs).seconds / _median(engines[_BASELINE]).seconds
