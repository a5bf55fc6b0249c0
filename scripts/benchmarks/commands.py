"""Every typed command and MCP tool: on a new project, after a long history, and on a large repository."""

import json
import os
import pty
import re
import select
import subprocess
from collections.abc import Callable
from dataclasses import replace

from .framework import Bench, Case, Project, bash, report, repositories
from .framework.history import CHECKPOINTS, MEMORIES, add_history, lived_in
from .framework.project import new_id
from .framework.writer import Writer

SLOW_MS = 100
# Their output is the history itself.
PROPORTIONAL = ("memory export", "stats --html")
WITHOUT_ARGUMENTS = (
    *("status", "checkpoint list", "checkpoint prune", "guard rules", "chain list", "chain validate", "chain status"),
    *("memory list", "memory export", "spec list", "tag list", "tag verify", "stats", "log", "config show"),
    *("config schema", "sync", "trust", "history", "diff"),
)
QUERY = " ".join(Writer(2).draw(8))
CHAINS = {"chains": {"checks": {"sequence": ["check"]}, "broken": {"sequence": ["fail"], "stop_on_failure": True}}}


def furnish(project: Project) -> None:
    """Gives each command something to work on: a SPEC with its TAGs for every 100 files, chains and a lock file."""
    for number in range(project.size // 100):
        name = f"SHOP-{number:03}"
        project.write(f".moai/specs/SPEC-{name}/spec.md", f"---\nstatus: active\n---\n# @SPEC:{name}: Title\n")
        project.write(f"tests/test_{number}.py", f"# @TEST:{name}\n")
        project.write(f"app/part_{number}.py", f"# @CODE:{name}\n")
    packages = (f'[[package]]\nname = "library{number}"\nversion = "1.0.0"\n' for number in range(project.size // 50))
    project.write("uv.lock", "".join(packages))
    project.write(".claude/alfred.json", json.dumps(CHAINS))
    project.write(".claude/hooks/skill/check.sh", "exit 0\n")
    project.write(".claude/hooks/skill/fail.sh", "exit 1\n")
    project.run("init")


def take_step(project: Project) -> None:
    call = bash("make format")
    project.send("PreToolUse", **call)
    project.change_files()
    project.send("PostToolUse", **call)


def memory_file(name: str, count: int) -> str:
    """Memories that are not in the store yet, whose ids start with `name`."""
    memories = ({**memory, "id": name + memory["id"], "text": new_id()} for memory in Writer(3).memories(count))
    return "".join(f"{json.dumps(memory)}\n" for memory in memories)


def cases(bench: Bench, project: Project) -> dict[str, Case]:
    """By name, in an order in which none spoils what a later one needs."""
    take_step(project)
    checkpoint = json.loads(project.run("checkpoint", "list", "--limit", "1", "--json"))[0]["id"]
    scratch = bench.scratch()

    def import_file(name: str, count: int) -> None:
        (scratch / "new.jsonl").write_text(memory_file(name, count))

    def remember() -> None:
        import_file("one-", 1)
        project.run("memory", "import", scratch / "new.jsonl")

    def typed(
        line: str, *rest: str, before: Callable[[], object] | None = None, codes: tuple[int, ...] = (0,)
    ) -> tuple[str, Case]:
        return line, replace(project.command(*line.split(), *rest, stdin=b"{}"), before=before, exit_codes=codes)

    def served(name: str, before: Callable[[], object] | None = None, /, **arguments: object) -> tuple[str, Case]:
        return f"MCP {name}", replace(
            mcp(project, "tools/call", name=name, arguments=arguments), before=before, expect='"isError":false'
        )

    def step_and_undo() -> None:
        take_step(project)
        project.run("undo")

    def fail_chain() -> None:
        bench.once(typed("chain execute", "broken", codes=(1,))[1])

    def remove_branch() -> None:
        project.git("update-ref", "-d", "refs/heads/rescued")

    return dict([
        *map(typed, WITHOUT_ARGUMENTS),
        typed("doctor", codes=(0, 1)),
        typed("completions", "bash"),
        typed("stats --html", str(scratch / "page.html")),
        typed("guard explain", "rm -rf src && git reset --hard"),
        typed("chain execute", "checks"),
        typed("chain show", "checks"),
        typed("chain replay", "broken", before=fail_chain, codes=(1,)),
        typed("chain reset", "fail", codes=(0, 1)),
        typed("checkpoint create", before=project.change_files),
        typed("checkpoint show", checkpoint),
        typed("checkpoint diff", checkpoint),
        typed("checkpoint git", "show", "--stat", checkpoint),
        typed("checkpoint branch", checkpoint, "rescued", before=remove_branch),
        typed("checkpoint restore", checkpoint, before=project.change_files),
        typed("blame", repositories.dirty_paths(project.size)[0]),
        typed("undo", before=lambda: take_step(project)),
        typed("redo", before=step_and_undo),
        typed("memory search", QUERY),
        typed("memory show", "m7"),
        typed("memory add", "Staging deploys need the VPN"),
        typed("memory import", str(scratch / "new.jsonl"), before=lambda: import_file(new_id(), 10)),
        typed("memory forget", "one-m0", before=remember),
        typed("tag search", "@CODE:SHOP-00"),
        typed("tag suggest", "shop"),
        typed("context docs", "/alfred:2-run SPEC-SHOP-001"),
        typed("context save", "plan", "{}"),
        typed("context load", "plan"),
        typed("context clear"),
        typed("library get", "library3"),
        typed("library set", "fastapi", "1.0"),
        served("memory_search", query=QUERY),
        served("memory_get", id="m7"),
        served("memory_add", text="Releases go out on Tuesdays"),
        served("memory_forget", remember, id="one-m0"),
        served("history"),
        served("diff"),
        served("checkpoint_list"),
        served("checkpoint_diff", **{"from": checkpoint}),
        served("spec_list"),
        served("tag_search", pattern="@CODE:SHOP-00"),
        served("tag_list"),
        served("tag_suggest", keyword="shop"),
        served("tag_verify"),
        served("context_docs", prompt="/alfred:2-run SPEC-SHOP-001"),
        served("context_save", phase="plan", value=1),
        served("context_load", phase="plan"),
        served("context_clear"),
        served("library_get", name="library3"),
        served("library_set", name="fastapi", version="1.0"),
        typed("uninstall", before=lambda: project.run("init")),
        typed("init", before=lambda: project.run("uninstall")),
    ])  # fmt: skip


def mcp(project: Project, method: str, /, **parameters: object) -> Case:
    """A whole life of the server, with one request in it."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": method, "params": parameters},
    ]
    return project.command("mcp", stdin="".join(f"{json.dumps({'jsonrpc': '2.0', **m})}\n" for m in messages).encode())


def offered(bench: Bench, project: Project) -> set[str]:
    """The commands and tools that the program says it has."""

    def below(path: list[str]) -> list[str]:
        listing = re.search(r"^Commands:\n((?:  .*\n)+)", project.run(*path, "--help"), re.MULTILINE)
        names = re.findall(r"^  (?!help)(\S+)", listing[1], re.MULTILINE) if listing else []
        return [found for name in names for found in below([*path, name])] or [" ".join(path)]

    tools = json.loads(bench.once(mcp(project, "tools/list")).stdout.splitlines()[-1])["result"]["tools"]
    return {*below([]), *(f"MCP {tool['name']}" for tool in tools)} - {"mcp"}


def shows_progress(case: Case) -> bool:
    """Whether it draws anything while it works when stderr is a terminal."""
    if case.before:
        case.before()
    screen, terminal = pty.openpty()
    environment, nowhere = {**case.env, "TERM": "xterm"}, subprocess.DEVNULL
    drawn = b""
    with subprocess.Popen(
        case.argv, cwd=case.cwd, env=environment, stdin=nowhere, stdout=nowhere, stderr=terminal
    ) as process:
        while (is_ready := select.select([screen], [], [], 0.02)[0]) or process.poll() is None:
            drawn += os.read(screen, 65536) if is_ready else b""
    os.close(screen)
    os.close(terminal)
    return b"\x1b[2K" in drawn


def time_all(bench: Bench, project: Project, silent: set[str]) -> dict[str, float]:
    """Adds to `silent` the commands that are slow and show no progress."""
    furnish(project)
    times = {}
    for name, case in cases(bench, project).items():
        times[name] = bench.stopwatch.interleave({name: case}, seconds=0.05, least_runs=3)[name].ms
        # A spinner first shows after SLOW_MS, so a command that takes about as long may end without one.
        if times[name] > 1.5 * SLOW_MS and not name.startswith("MCP") and not shows_progress(case):
            silent.add(name)
    return times


def run(bench: Bench) -> None:
    smallest, largest, silent = min(bench.sizes), max(bench.sizes), set[str]()
    project = bench.project(smallest)
    add_history(bench, project, memories=100, checkpoints=50)
    new = time_all(bench, project, silent)
    untimed = offered(bench, project) - set(new)
    old = time_all(bench, lived_in(bench, smallest), silent)
    columns = {f"{smallest:,} files, short history": new, "long history": old}
    if largest != smallest:
        columns[f"{largest:,} files, long history"] = time_all(bench, lived_in(bench, largest), silent)

    report.paragraph(
        f"A short history is 100 memories and 50 checkpoints; a long one, {MEMORIES:,} and {CHECKPOINTS:,}. "
        f"A tool's time includes starting the server. Not timed: {', '.join(sorted(untimed)) or 'nothing'}."
    )
    slowest_first = sorted(new, key=lambda name: -max(times[name] for times in columns.values()))
    rows = ([name, *(times[name] for times in columns.values())] for name in slowest_first)
    report.table("Median ms", ["command", *columns], rows)

    growing = [name for name in slowest_first if name not in PROPORTIONAL and old[name] > 2 * new[name] + 20]
    for label, names in (
        ("slow, with no progress bar", sorted(silent)),
        ("over 2x + 20 ms after a long history", growing),
    ):
        bench.targets.at_most(f"commands {label}: {', '.join(names) or 'none'}", len(names), 0)
