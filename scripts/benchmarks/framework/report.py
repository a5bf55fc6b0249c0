"""Prints Markdown on stdout, and progress on stderr."""

import os
import platform
import sys
from collections.abc import Iterable, Sequence

from .timing import Timing


def progress(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def paragraph(text: str) -> None:
    print(f"{text}\n", flush=True)


def heading(text: str) -> None:
    paragraph(f"## {text}")


def introduction() -> None:
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    paragraph(f"# Benchmarks\n\nWhole processes with a warm cache, on {machine} at the start.")


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"
    return f"{value:,}" if isinstance(value, int) else str(value).replace("|", "\\|")


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers are rounded to about three digits."""
    lines = [f"| {' | '.join(map(cell, row))} |" for row in [header, ["---"] * len(header), *rows]]
    paragraph("\n".join([f"### {title}", "", *lines]))


def timings(title: str, results: Iterable[Timing]) -> None:
    rows = ([t.name, t.ms, t.percentile(95), t.cpu_ms, t.peak_mb, len(t.runs)] for t in results)
    table(title, ["case", "median ms", "P95 ms", "CPU ms", "peak MB", "runs"], rows)


class Targets:
    """Collects each target with its result."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, str, str, str]] = []
        self.printed = 0

    def faster(self, case: str, ours: Timing, peer: Timing, times: float) -> None:
        """`ours` is to be at least `times` as fast as `peer`."""
        self.at_least(f"{case}: faster than {peer.name}", peer.ms / ours.ms, times, "x")

    def within(self, case: str, ours: Timing, floor: Timing, times: float) -> None:
        """`ours` is to take at most `times` the time of `floor`."""
        self.at_most(f"{case}: against {floor.name}", ours.ms / floor.ms, times, "x")

    def at_least(self, case: str, value: float, limit: float, unit: str = "") -> None:
        self.rows.append((case, f"{cell(value)}{unit}", f"≥ {limit:g}{unit}", "met" if value >= limit else "MISSED"))

    def at_most(self, case: str, value: float, limit: float, unit: str = "") -> None:
        self.rows.append((case, f"{cell(value)}{unit}", f"≤ {limit:g}{unit}", "met" if value <= limit else "MISSED"))

    def print_new(self) -> None:
        if new := self.rows[self.printed :]:
            table("Targets", ["case", "measured", "target", "result"], new)
        self.printed = len(self.rows)

    def print_summary(self) -> int:
        """Returns how many were missed."""
        missed = [row[:3] for row in self.rows if row[3] != "met"]
        heading("Summary")
        paragraph(f"{len(self.rows) - len(missed)} of {len(self.rows)} targets met.")
        if missed:
            table("Missed", ["case", "measured", "target"], missed)
        return len(missed)
