"""A whole conversation with every default on, beside three tools that together do a part of the same."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace

from .framework import Bench, Case, Project, Run, Timing, report
from .framework.client import converse, install_client
from .framework.conversation import Happening, happenings, turns
from .framework.history import CHECKPOINTS, MEMORIES, lived_in
from .framework.snapshots import shadow_index

TARGETS = {500: 20, 80_000: 8}


def our_hooks(project: Project, happening: Happening) -> list[Case]:
    """What the client would start, going by the settings that `init` wrote. Those it does not wait for count too."""
    groups = json.loads((project.root / ".claude/settings.local.json").read_text())["hooks"].get(happening.event, [])
    subject = happening.fields.get("tool_name") or happening.fields.get("source") or ""
    matching = (
        group for group in groups if group.get("matcher", "*") == "*" or re.fullmatch(group["matcher"], subject)
    )
    entries = (entry for group in matching for entry in group["hooks"])
    argvs = (
        [entry["command"], *entry["args"]] if "args" in entry else ["sh", "-c", entry["command"]] for entry in entries
    )
    return [replace(project.hook(happening.event, **happening.fields), argv=argv) for argv in argvs]


def their_hooks(bench: Bench, project: Project, happening: Happening, snapshot: Case) -> list[Case]:
    """Each peer on the events and tools that it registers for. The snapshot is taken before a call only."""
    event, fields = happening.event, happening.fields
    name = fields.get("tool_name")
    edits = name in ("Edit", "Write")
    cases = []
    if edits or event in ("SessionStart", "UserPromptSubmit", "SessionEnd"):
        own_names = {"tool": name, "arguments": fields.get("tool_input"), "userPrompt": fields.get("prompt")}
        cases.append(bench.python_alfred(project, event, **own_names))
    if event == "PreToolUse" and name == "Bash":
        cases.append(project.case(*bench.peers.safety_net(), stdin=project.payload(event, **fields)))
    if event == "PreToolUse" and (edits or name == "Bash"):
        cases.append(snapshot)
    return cases


def together(runs: Iterable[Run]) -> Run:
    parts = list(runs)
    return Run(sum(run.ms for run in parts), sum(run.cpu_ms for run in parts), max(run.peak_mb for run in parts), "")


def replay(bench: Bench, size: int) -> None:
    project = lived_in(bench, size)
    project.run("init")
    project.run("checkpoint", "create")
    snapshot = shadow_index(bench, project)
    bench.once(snapshot)
    events: dict[str, tuple[Timing, Timing]] = {}
    for happening in happenings(project):
        timings = events.setdefault(happening.event, (Timing("ours"), Timing("theirs")))
        sides = (our_hooks(project, happening), their_hooks(bench, project, happening, snapshot))
        for timing, cases in zip(timings, sides, strict=True):
            if cases:
                timing.runs.append(together(map(bench.once, cases)))
    failures = project.run("log", "--failures", "--session", project.session_id, "--json")
    assert not json.loads(failures), failures

    def cells(timing: Timing) -> list[object]:
        return (
            [len(timing.runs), timing.percentile(50), timing.percentile(99), timing.total_ms]
            if timing.runs
            else [""] * 4
        )

    events["all"] = ours, theirs = Timing("ours"), Timing("theirs")
    for timings in list(events.values())[:-1]:
        ours.runs += timings[0].runs
        theirs.runs += timings[1].runs
    columns = [
        f"{side}: {column}" for side in ("ours", "peers") for column in ("events", "P50 ms", "P99 ms", "total ms")
    ]
    rows = ([event, *cells(timings[0]), *cells(timings[1])] for event, timings in events.items())
    report.table(f"{size:,} files: {theirs.total_ms / ours.total_ms:.1f}x less hook time", ["event", *columns], rows)
    our_cpu, their_cpu = (sum(run.cpu_ms for run in side.runs) for side in (ours, theirs))
    report.paragraph(f"In CPU time: {our_cpu:,.0f} ms against {their_cpu:,.0f} ms, {their_cpu / our_cpu:.1f}x less.")
    if size in TARGETS:
        label = f"a conversation, {size:,} files: less hook time than the peers"
        bench.targets.at_least(label, theirs.total_ms / ours.total_ms, TARGETS[size], "x")


def in_the_client(bench: Bench) -> None:
    client = install_client()
    bare = bench.project(500)
    without = converse(client, bare, list(turns(bare)))
    project = lived_in(bench, 500)
    project.run("init")
    before = json.loads(project.run("stats", "--json"))["total"]
    hooked = converse(client, project, list(turns(project)))
    after = json.loads(project.run("stats", "--json"))["total"]
    events, inside = after["count"] - before["count"], (after["total_ms"] - before["total_ms"]) / 1000
    assert events > 0, "the client ran no hook"
    header = ["hooks", "whole conversation, s", "events answered", "of which inside our program, s"]
    rows: list[list[object]] = [["none", without, "", ""], ["ours", hooked, events, inside]]
    report.table("Once in the real client, 500 files, with a model that answers at once", header, rows)


def run(bench: Bench) -> None:
    report.paragraph(
        f"20 prompts and 200 tool calls, after {MEMORIES:,} memories and {CHECKPOINTS:,} checkpoints. The peers are "
        "Python Alfred, cc-safety-net and a shadow index; where several answer one event, their times are added."
    )
    for size in bench.sizes:
        replay(bench, size)
    if 500 in bench.sizes:
        in_the_client(bench)
