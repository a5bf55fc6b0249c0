"""Large data: ignored folders that no hook may wait for, and a large file that changes a little.

At full scale the folders take two million inodes and about 8 GB of the cache. `--scale` shrinks them and the file.
"""

import hashlib
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .framework import Bench, Project, Run, bash, report, tool
from .framework.background import background_jobs, stop_background_jobs, wait_for_background_jobs
from .framework.cache import cached
from .framework.repositories import dirty_paths, ignore_data, prepare_at

SOURCE_FILES = 500
# The guard cannot read it, so it may do anything.
SCRIPT = "python3 train.py"
STEPS = 20
# Between steps, as while the model answers. It spreads them over the background job's work.
PAUSE_SECONDS = 0.5


def small_files(data: Path, folders: int, each: int) -> None:
    for folder in range(folders):
        (data / f"part{folder}").mkdir()
        for number in range(each):
            (data / f"part{folder}/row{number}.csv").write_text(f"{folder},{number}\n")


def sparse_files(data: Path, count: int, size: int) -> None:
    for number in range(count):
        with (data / f"shard{number}.bin").open("wb") as file:
            file.write(random.Random(number).randbytes(min(size, 10**6)))
            file.truncate(size)


def project_with(bench: Bench, name: str, fill: Callable[[Path], None]) -> Project:
    """A small repository with an ignored `data` folder, which `fill` fills once."""
    root = cached(bench.cache / f"large-{name}-{bench.scale:g}", lambda to: fill(ignore_data(to, SOURCE_FILES)))
    return bench.project_at(prepare_at(root, SOURCE_FILES), SOURCE_FILES)


def conversation(bench: Bench, project: Project) -> tuple[list[tuple[str, Run]], int]:
    """Each hook from the project's very first, and how many of them began while a background job ran."""
    runs: list[tuple[str, Run]] = []
    overlapping = 0
    output = project.root / "data/part0/output.csv"

    def send(label: str, event: str, fields: dict[str, Any]) -> None:
        nonlocal overlapping
        overlapping += bool(background_jobs(project))
        runs.append((f"{event}{label}", bench.once(project.hook(event, **fields))))

    try:
        send("", "SessionStart", {"source": "startup"})
        send("", "UserPromptSubmit", {"prompt": "Train the model again"})
        for step in range(1, STEPS + 1):
            is_edit = step % 4 == 0
            file = str(project.root / dirty_paths(project.size)[0])
            call = tool("Edit", file_path=file, old_string="a", new_string="b") if is_edit else bash(SCRIPT)
            send(f", step {step}", "PreToolUse", call)
            project.change_files(1)
            if step % 4 == 2:  # The large folder changes too, so its listing cannot be taken from a cache.
                output.parent.mkdir(exist_ok=True)
                output.unlink(missing_ok=True)
                output.write_text(f"{step}\n")
            send(f", step {step}", "PostToolUse", call)
            time.sleep(PAUSE_SECONDS)
        send("", "Stop", {"last_assistant_message": "Done."})
        send("", "SessionEnd", {"reason": "other"})
    finally:
        stop_background_jobs(project)
        output.unlink(missing_ok=True)
    return runs, overlapping


def large_folders(bench: Bench) -> None:
    side, shard = max(1, round(1000 * bench.scale**0.5)), round(10**9 * bench.scale)
    shapes: dict[str, tuple[str, Callable[[Path], None]]] = {
        "nested": (f"{side:,} folders of {side:,} files", lambda data: small_files(data, side, side)),
        "flat": (f"{side**2:,} files in one folder", lambda data: small_files(data, 1, side**2)),
        "sparse": (f"{50 * shard / 1e9:g} GB in 50 sparse files", lambda data: sparse_files(data, 50, shard)),
    }
    rows = []
    for name, (title, fill) in shapes.items():
        runs, overlapping = conversation(bench, project_with(bench, name, fill))
        hook, slowest = max(runs, key=lambda named: named[1].ms)
        asked = sum('"permissionDecision"' in run.stdout for _, run in runs)
        rows.append([title, len(runs), overlapping, asked, hook, slowest.ms, max(run.peak_mb for _, run in runs)])
        bench.targets.at_most(f"the slowest hook beside {title}", slowest.ms / 1000, 0.5, " s")
        # A hook that gives up and asks is quick too.
        bench.targets.at_most(f"calls asked about beside {title}", asked, 0)
    header = ["ignored folder", "hooks", "while a background job ran", "asked", "the slowest", "ms", "peak MB"]
    report.table(f"The first conversation, of {STEPS} steps", header, rows)
    report.paragraph("The sparse files are holes but for their first MB, so they read faster than real data would.")


def store_mb(project: Project) -> float:
    """On disk, once the background work is done, less the files that are shared with the project."""
    wait_for_background_jobs(project)

    def blocks(folder: Path) -> dict[int, int]:
        return {status.st_ino: status.st_blocks for status in map(Path.lstat, folder.rglob("*"))}

    shared = blocks(project.root)
    return sum(count for inode, count in blocks(project.state).items() if inode not in shared) * 512 / 1e6


def changing_file(bench: Bench, path: str, kind: str) -> list[object]:
    steps, size, choice = 100, round(80e6 * bench.scale), random.Random(0)
    project = bench.empty_project()
    project.write(".gitignore", "data/\n")
    file = project.write(path, "")
    file.write_bytes(choice.randbytes(size))
    project.send("SessionStart", source="startup")
    wait_for_background_jobs(project)

    def digest() -> bytes:
        return hashlib.sha256(file.read_bytes()).digest()

    versions, slowest = [], 0.0
    for _ in range(steps):
        versions.append(digest())
        call = bash(SCRIPT)
        before = bench.once(project.hook("PreToolUse", **call))
        with file.open("r+b") as content:
            content.seek(choice.randrange(size - 8))
            content.write(choice.randbytes(8))
        slowest = max(slowest, before.ms, bench.once(project.hook("PostToolUse", **call)).ms)
        wait_for_background_jobs(project)
    stored = store_mb(project)

    # A store that dropped the file, or its older versions, would be small too.
    undone = 0
    while undone < steps and project.succeeds("undo", path) and digest() == versions[-1 - undone]:
        undone += 1
    stop_background_jobs(project)
    label = f"an {kind} file of {size / 1e6:g} MB over {steps} steps"
    bench.targets.at_most(f"{label}: the store", stored, 200 * bench.scale, " MB")
    bench.targets.at_least(f"{label}: steps that undo takes back", undone, steps)
    return [kind, size / 1e6, stored, undone, slowest]


def run(bench: Bench) -> None:
    large_folders(bench)
    rows = [changing_file(bench, "data/weights.bin", "ignored"), changing_file(bench, "weights.bin", "untracked")]
    header = ["file", "its MB", "the store's MB", "steps undone", "slowest hook, ms"]
    report.table("An incompressible file in which 8 bytes change at each of 100 steps", header, rows)
