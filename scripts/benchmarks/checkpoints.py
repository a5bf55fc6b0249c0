"""A checkpoint before a shell command and before an edit, beside other ways to save a working tree."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .framework import Bench, Case, Project, bash, report, tool
from .framework.repositories import dirty_paths
from .framework.snapshots import alfred_checkpoint, jujutsu, shadow_index

COMMAND = "rm -rf src/p0/m0/u1"


def timed_half(project: Project, event: str, new_call: Callable[[], dict[str, Any]], changes: int) -> Case:
    """PreToolUse or PostToolUse of a call, just after `changes` files changed. The other half runs off the clock."""
    call: dict[str, Any] = {}

    def before() -> None:
        call.update(new_call())
        if event == "PostToolUse":
            project.send("PreToolUse", **call)
        project.change_files(changes)

    def after() -> None:
        if event == "PreToolUse":
            project.send("PostToolUse", **call)

    return replace(project.hook(event), stdin=lambda: project.payload(event, **call), before=before, after=after)


def shell_command(bench: Bench, project: Project) -> None:
    size = project.size
    peers = {"a shadow index": shadow_index(bench, project)}
    if jj := jujutsu(bench, project):
        peers["jj"] = jj
    else:
        report.paragraph("jj is left out: neither it nor micromamba is on PATH.")
    if size == 500:
        peers["Python Alfred"] = replace(alfred_checkpoint(bench, project, COMMAND), expect="Checkpoint created")
    cases = {
        "PreToolUse": replace(timed_half(project, "PreToolUse", lambda: bash(COMMAND), 3), expect="before-delete"),
        "PostToolUse": timed_half(project, "PostToolUse", lambda: bash(COMMAND), 3),
        "the two-thread lstat floor": bench.lstat_floor(project),
        **{name: replace(case, before=project.change_files) for name, case in peers.items()},
    }
    times = bench.measure(f"A shell command, 3 of {size:,} files changed", cases, seconds=6, least_runs=9)
    ours, label = times["PreToolUse"], f"a checkpoint, {size:,} files"
    if size == 500:
        bench.targets.faster(label, ours, times["Python Alfred"], 10)
        return
    bench.targets.faster(label, ours, times["a shadow index"], 2.5)
    if jj:
        bench.targets.faster(label, ours, times["jj"], 2)
    bench.targets.within(label, ours, times["the two-thread lstat floor"], 1.25)
    if size == 80_000:
        bench.targets.at_most(f"{label}: peak memory", ours.peak_mb, 40, " MB")


def edit(bench: Bench, project: Project) -> None:
    def new_call() -> dict[str, Any]:
        return tool("Edit", file_path=str(project.root / dirty_paths(project.size)[0]), old_string="a", new_string="b")

    cases = {event: timed_half(project, event, new_call, 1) for event in ("PreToolUse", "PostToolUse")}
    times = bench.measure(f"An edit, {project.size:,} files", {**cases, "an empty Rust program": bench.empty_program()})
    label = f"PreToolUse for Edit, {project.size:,} files"
    bench.targets.within(label, times["PreToolUse"], times["an empty Rust program"], 5)


def run(bench: Bench) -> None:
    first = []
    for size in bench.sizes:
        project = bench.project(size)
        snapshot = bench.once(project.command("checkpoint", "create"))
        first.append([size, snapshot.ms, snapshot.peak_mb])
        shell_command(bench, project)
        edit(bench, project)
    report.table("The first checkpoint", ["files", "ms", "peak MB"], first)
