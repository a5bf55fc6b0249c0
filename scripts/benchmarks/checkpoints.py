"""A checkpoint before a shell command and before an edit, beside other ways to save a working tree."""

import random
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .framework import Bench, Case, Project, bash, report, tool
from .framework.background import wait_for_background_jobs
from .framework.cache import cached
from .framework.repositories import dirty_paths, ignore_data, prepare_at
from .framework.snapshots import Doover, alfred_checkpoint, jujutsu, shadow_index

COMMAND = "rm -rf src/p0/m0/u1"
# Neither our guard nor doover can read it, so both have to save everything.
SCRIPT = "python3 clean.py"
EVENTS = ("PreToolUse", "PostToolUse")

Call = dict[str, Any]


def timed_half(
    bench: Bench,
    project: Project,
    event: str,
    new_call: Callable[[], Call],
    changes: int,
    peer: Callable[[str, Call], Case] | None = None,
) -> Case:
    """PreToolUse or PostToolUse of a call, just after `changes` files changed. The other half runs off the clock."""
    call = new_call()

    def hook(name: str) -> Case:
        return peer(name, call) if peer else project.hook(name, **call)

    def payload() -> bytes:
        stdin = hook(event).stdin
        return stdin() if callable(stdin) else stdin

    def before() -> None:
        call.update(new_call())
        if event == "PostToolUse":
            bench.once(hook("PreToolUse"))
        project.change_files(changes)

    def after() -> None:
        if event == "PreToolUse":
            bench.once(hook("PostToolUse"))

    return replace(hook(event), stdin=payload, before=before, after=after)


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
        "PreToolUse": replace(
            timed_half(bench, project, "PreToolUse", lambda: bash(COMMAND), 3), expect="before-delete"
        ),
        "PostToolUse": timed_half(bench, project, "PostToolUse", lambda: bash(COMMAND), 3),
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

    cases = {event: timed_half(bench, project, event, new_call, 1) for event in EVENTS}
    times = bench.measure(f"An edit, {project.size:,} files", {**cases, "an empty Rust program": bench.empty_program()})
    label = f"PreToolUse for Edit, {project.size:,} files"
    bench.targets.within(label, times["PreToolUse"], times["an empty Rust program"], 5)


def ignored_data(bench: Bench, size: int) -> None:
    """A script in a project that has two ignored data files, of 2 KB, for each source file."""

    def generate(root: Path) -> None:
        data, choice = ignore_data(root, size), random.Random(size)
        for number in range(2 * size):
            (data / f"set{number // 100}").mkdir(exist_ok=True)
            (data / f"set{number // 100}/sample{number}.bin").write_bytes(choice.randbytes(2000))

    project = bench.project_at(prepare_at(cached(bench.cache / f"repository-{size}-data", generate), size), size)
    project.send("SessionStart", source="startup")
    wait_for_background_jobs(project)
    doover = Doover(bench, project)
    cases = {"the two-thread lstat floor": bench.lstat_floor(project)}
    for event in EVENTS:
        cases[event] = timed_half(bench, project, event, lambda: bash(SCRIPT), 3)
        cases[f"doover's {event}"] = timed_half(bench, project, event, lambda: bash(SCRIPT), 3, doover.hook)
    files = f"{size:,} files and {2 * size:,} ignored ones"
    times = bench.measure(f"A script, 3 changed of {files}", cases, seconds=6, least_runs=9)
    report.paragraph(doover.check_snapshot(SCRIPT))
    # The targets are for a size at which starting a process no longer counts.
    for event in EVENTS if size == 10_000 else ():
        bench.targets.within(f"{event}, {files}", times[event], times["the two-thread lstat floor"], 1.25)
        bench.targets.faster(f"{event}, {files}", times[event], times[f"doover's {event}"], 40)
    bench.targets.at_least(f"{files}: overwritten data files that undo brings back, of 10", undone_data(project), 10)


def undone_data(project: Project) -> int:
    """A checkpoint that left the data out would be quick too."""
    files = sorted(project.root.glob("data/*/*"))
    saved = {file: file.read_bytes() for file in files[:: len(files) // 10]}
    call = bash(SCRIPT)
    try:
        project.send("PreToolUse", **call)
        for file in saved:
            file.write_bytes(b"")
        project.send("PostToolUse", **call)
        return sum(file.read_bytes() == content for file, content in saved.items()) if project.succeeds("undo") else 0
    finally:
        for file, content in saved.items():
            file.write_bytes(content)


def run(bench: Bench) -> None:
    first = []
    for size in bench.sizes:
        project = bench.project(size)
        snapshot = bench.once(project.command("checkpoint", "create"))
        first.append([size, snapshot.ms, snapshot.peak_mb])
        shell_command(bench, project)
        edit(bench, project)
        # On the largest, doover would only be timed up to its limit.
        if size <= 10_000:
            ignored_data(bench, size)
    report.table("The first checkpoint", ["files", "ms", "peak MB"], first)
