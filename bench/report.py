"""The Markdown report that ends each run. A ratio is another's least time over ours.

`python bench/report.py times.json` gives it again from a run with `--benchmark-json times.json`.
"""

import argparse
import json
import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

import tsdistill as td
from harness import BASELINE, OURS

Timings = Iterable[tuple[dict[str, Any], float]]

COLUMNS = ("Work", "Time", "Baseline", "Peer", "Fastest peer", "Peak MB", "Figures", "Verdict")


@dataclass
class Row:
    facts: dict[str, Any] = field(default_factory=dict)  # what the harness noted of our call
    seconds: dict[str, float] = field(default_factory=dict)

    def ratio(self, who: str | None) -> float | None:
        return self.seconds[who] / self.seconds[OURS] if who in self.seconds else None

    @property
    def fastest_peer(self) -> str | None:
        return min(self.seconds.keys() - {OURS, BASELINE}, key=self.seconds.get, default=None)

    @property
    def main_ratio(self) -> float | None:
        return self.ratio(self.fastest_peer or BASELINE)

    @property
    def rate(self) -> float | None:
        return self.facts["n_samples"] and self.facts["n_samples"] / self.seconds[OURS]

    def shortfalls(self) -> Iterator[str]:
        targets = self.facts["targets"]
        if "ratio" in targets:
            yield from missed(self.main_ratio, targets["ratio"], f"{targets['ratio']:.3g}x")
        if "rate" in targets:
            yield from missed(self.rate, targets["rate"], f"{targets['rate'] / 1e6:g} M samples/s")
        if self.seconds[OURS] > targets.get("seconds", float("inf")):
            yield f"**misses {duration(targets['seconds'])}**"
        # A target below 1 says that the peer is a yardstick, which does less work.
        has_yardstick = min(targets.get("ratio", 1), targets.get("mean", 1)) < 1
        for who in (BASELINE, None if has_yardstick else self.fastest_peer):
            if (self.ratio(who) or 1) < 1:
                yield f"**loses to {who}**"

    def cells(self) -> dict[str, str]:
        figures = {"M samples/s": self.rate / 1e6} if self.rate else {}
        figures |= self.facts["figures"]
        megabytes = self.facts["peak_bytes"] / 1e6
        return {
            "Work": ", ".join(filter(None, (self.facts["case"], self.facts["row"]))),
            "Time": duration(self.seconds[OURS]),
            "Baseline": number(self.ratio(BASELINE)),
            "Peer": number(self.ratio(self.fastest_peer)),
            "Fastest peer": self.fastest_peer or "",
            "Peak MB": number(megabytes) if megabytes >= 1 else "",
            "Figures": "; ".join(f"{name}: {number(value)}" for name, value in figures.items()),
            "Verdict": ", ".join(self.shortfalls()),
        }


def missed(value: float | None, least: float, wanted: str) -> Iterator[str]:
    if value is None:
        yield f"**{wanted} not measured**"
    elif value < least:
        yield f"**misses {wanted}**"


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    for unit, name in ((1, "s"), (1e-3, "ms")):
        if seconds >= unit:
            return f"{number(seconds / unit)} {name}"
    return f"{number(seconds * 1e6)} µs"


def rows_of(timings: Timings) -> list[Row]:
    rows: dict[tuple[str, ...], Row] = defaultdict(Row)
    for facts, seconds in timings:
        row = rows[facts["topic"], facts["case"], facts["row"]]
        row.seconds[facts["who"]] = seconds
        if "targets" in facts:
            row.facts = facts
    return [row for row in rows.values() if row.facts]


def case_lines(rows: list[Row]) -> Iterator[dict[str, str]]:
    """The rows of one case, and their geometric mean if a target is at stake."""
    yield from (row.cells() for row in rows)
    facts, ratios = rows[0].facts, [row.main_ratio for row in rows if row.main_ratio]
    least = facts["targets"].get("mean", 0)
    if least or (facts["targets"] and len(ratios) > 1):
        mean = geometric_mean(ratios) if ratios else None
        yield {
            "Work": f"{facts['case']}, geometric mean of {len(ratios)}",
            "Peer" if any(row.fastest_peer for row in rows) else "Baseline": number(mean),
            "Verdict": ", ".join(missed(mean, least, f"{least:.3g}x")),
        }


def table(lines: list[dict[str, str]]) -> str:
    columns = [name for name in COLUMNS if any(line.get(name) for line in lines)]
    grid = [columns, ["---"] * len(columns)]
    grid += [[line.get(name, "") for name in columns] for line in lines]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in grid)


def report(timings: Timings) -> str:
    parts = [
        f"tsdistill {td.__version__} ({td.simd_level()}) on {platform.system()}"
        f" {platform.machine()}, Python {platform.python_version()}, NumPy {np.__version__}."
        " A ratio is the other's time over ours."
    ]
    shortfalls = []
    for topic, rows in groupby(rows_of(timings), lambda row: row.facts["topic"]):
        cases = groupby(rows, lambda row: row.facts["case"])
        lines = [line for _, own in cases for line in case_lines(list(own))]
        parts += [f"## {topic}", table(lines)]
        shortfalls += [
            line | {"Work": f"{topic}: {line['Work']}"} for line in lines if line["Verdict"]
        ]
    parts += ["## Missed targets and losses", table(shortfalls) if shortfalls else "None."]
    return "\n\n".join(parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file that --benchmark-json wrote")
    results = json.loads(parser.parse_args().results.read_text(encoding="utf-8"))
    print(report((each["extra_info"], each["stats"]["min"]) for each in results["benchmarks"]))
