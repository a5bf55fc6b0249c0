"""`stats`, `log` and the dashboard over a million events."""

import json
from dataclasses import replace

from .framework import Bench, Project, report
from .framework.conversation import happenings

EVENTS = 1_000_000
SEGMENT_BYTES = 4_000_000


def fill_log(project: Project) -> int:
    """Records one real conversation, repeats its lines to a million, and returns their size."""
    for happening in happenings(project):
        project.send(happening.event, **happening.fields)
    current = next(project.state.glob("projects/*/activity/*/current.log"))
    lines = current.read_bytes().splitlines(keepends=True)
    recorded = json.loads(project.run("stats", "--json"))["total"]["count"]  # Background jobs are not events.
    per_segment = SEGMENT_BYTES * len(lines) // sum(map(len, lines))
    missing = EVENTS // recorded * len(lines)
    for number, start in enumerate(range(0, missing, per_segment), 1):
        segment = (lines[index % len(lines)] for index in range(start, min(start + per_segment, missing)))
        current.with_name(f"{number:08}.log").write_bytes(b"".join(segment))
    return sum(file.stat().st_size for file in current.parent.iterdir())


def run(bench: Bench) -> None:
    project = bench.project(500)
    size = fill_log(project)
    count = json.loads(project.run("stats", "--json"))["total"]["count"]
    assert count >= EVENTS, count
    report.paragraph(f"The log holds {count:,} events in {size / 1e6:.0f} MB: one conversation's lines, repeated.")
    cases = {
        "stats": replace(project.command("stats"), expect="PreToolUse"),
        "stats --html": project.command("stats", "--html", bench.scratch() / "page.html"),
        "stats --html --diffs": project.command("stats", "--html", bench.scratch() / "page.html", "--diffs"),
        "log": replace(project.command("log"), expect="Stop"),
        "log, with no match": project.command("log", "--session", "none"),
    }
    times = bench.measure("A million events", cases)
    bench.targets.at_most("stats over a million events", times["stats"].ms, 1000, " ms")
