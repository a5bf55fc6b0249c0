"""`history`, `diff`, `review` and `blame`, after a short history and a long one."""

import json
import os
import pty
import random
import statistics
import subprocess
import termios
import time
from dataclasses import replace

from .framework import Bench, Project, bash, report, repositories
from .framework.project import new_id, tool

STEPS_PER_TURN = 10
TURNS_PER_CONVERSATION = 20
BLAMED = "src/blamed.py"
BLAMED_LINES = 600
LIMIT_MS = 50


def blamed_versions(edits: int) -> list[str]:
    """A file, and what each edit of one line makes of it."""
    lines, choice = [f"value_{number} = compute({number})\n" for number in range(BLAMED_LINES)], random.Random(0)
    versions = ["".join(lines)]
    for edit in range(edits):
        lines[choice.randrange(1, BLAMED_LINES)] = f"edited_{edit} = compute({edit})\n"
        versions.append("".join(lines))
    return versions


def work(bench: Bench, project: Project, checkpoints: int, versions: list[str]) -> None:
    """Turns of nine edits and a command. Each command takes a walk, so only the last 30 turns and each tenth have one.

    Among the last turns, every other command is a commit.
    """
    project.write(BLAMED, versions[0])
    project.run("checkpoint", "create")
    turns, choice, later = checkpoints // STEPS_PER_TURN, random.Random(1), iter(versions[1:])
    every = checkpoints // (len(versions) - 1)
    for number in range(checkpoints):
        turn, step = divmod(number, STEPS_PER_TURN)
        if step == 0:
            project.session_id = project.session_id if turn % TURNS_PER_CONVERSATION else new_id()
            project.prompt_id = new_id()
            bench.once(project.hook("UserPromptSubmit", prompt=f"Task{turn}"))
        is_recent = turn >= turns - 30
        is_command = step == STEPS_PER_TURN - 1 and (is_recent or turn % 10 == 0)
        is_commit = is_command and is_recent and turn % 2 == 0
        path = BLAMED if number % every == 0 else repositories.source_path(choice.randrange(project.size))
        edit = tool("Edit", file_path=str(project.root / path))
        call = bash("git commit -qam Work" if is_commit else "make format") if is_command else edit
        bench.once(project.hook("PreToolUse", **call))
        if is_commit:
            project.git("commit", "-qam", "Work")
        elif is_command:
            project.change_files()
        else:
            project.write(path, next(later) if path == BLAMED else f"# {new_id()}\n{(project.root / path).read_text()}")
        bench.once(project.hook("PostToolUse", **call))
    bench.once(project.hook("SessionEnd"))
    # Packs the store, as the start of a conversation would have done along the way.
    project.run("checkpoint", "prune")


def first_frame_ms(project: Project) -> float:
    """From the start of `review` until it has drawn the turns and the first diff."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    environment, drawn, started = {**project.env, "TERM": "xterm"}, b"", time.perf_counter()
    with subprocess.Popen(
        ["alfred-hooks", "review"],
        cwd=project.root,
        env=environment,
        stdin=terminal,
        stdout=terminal,
        start_new_session=True,
    ) as process:
        os.close(terminal)
        while b"Task" not in drawn or b"@@" not in drawn:
            drawn += os.read(screen, 65536)
        elapsed = time.perf_counter() - started
        process.kill()
    os.close(screen)
    return elapsed * 1000


def time_views(bench: Bench, project: Project, title: str) -> dict[str, float]:
    middle = json.loads(project.run("history", "--json"))[10]["id"]
    cases = {
        "history": project.command("history"),
        "diff": project.command("diff"),
        "diff ID": project.command("diff", middle),
        "history --json": project.command("history", "--json"),
        "history PATH": project.command("history", BLAMED),
        "diff, by part of an id": project.command("diff", middle[:7]),
        "undo ID --dry-run": replace(project.command("undo", middle, "--dry-run"), exit_codes=(0, 1)),
    }
    times = {name: timing.ms for name, timing in bench.measure(title, cases).items()}
    return times | {"the first frame of review": statistics.median(first_frame_ms(project) for _ in range(21))}


def time_blame(bench: Bench, project: Project, versions: list[str]) -> None:
    """Git gets the same edits as commits on the same files, with none of the other steps between them."""
    stream = []
    for number, text in enumerate(versions):
        stream.append(f"commit refs/heads/blamed\ncommitter B <b@example.com> {1700000001 + number} +0000\ndata 1\nx\n")
        stream.append("" if number else "from refs/tags/generated\n")
        stream.append(f"M 100644 inline {BLAMED}\ndata {len(text)}\n{text}\n")
    repositories.git(project.root, "fast-import", "--quiet", "--force", stdin="".join(stream).encode())
    cases = {
        "blame": replace(project.command("blame", BLAMED), expect="Task"),
        "git blame": project.case("git", "blame", "blamed", "--", BLAMED),
    }
    timings = bench.measure(f"A file with {len(versions) - 1} edits", cases)
    project.git("update-ref", "-d", "refs/heads/blamed")
    bench.targets.within("blame", timings["blame"], timings["git blame"], 2)


def run(bench: Bench) -> None:
    small = bench.project(min(bench.sizes))
    work(bench, small, 200, blamed_versions(5))
    short = time_views(bench, small, f"200 checkpoints on {small.size:,} files")

    checkpoints = max(400, int(20_000 * bench.scale) // 40 * 40)
    large, versions = bench.project(max(bench.sizes)), blamed_versions(checkpoints // 40)
    report.progress(f"making {checkpoints:,} checkpoints on {large.size:,} files")
    work(bench, large, checkpoints, versions)
    long = time_views(bench, large, f"{checkpoints:,} checkpoints on {large.size:,} files")
    time_blame(bench, large, versions)
    for name in ("history", "diff", "diff ID", "the first frame of review"):
        bench.targets.at_most(name, long[name], LIMIT_MS, " ms")
        bench.targets.at_most(f"{name}: against the short history", long[name] / short[name], 3, "x")
