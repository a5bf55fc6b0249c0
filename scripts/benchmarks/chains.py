"""What the chain engine adds to its scripts, beside lefthook and prek."""

import json
from dataclasses import replace

from .framework import Bench, Case, Project, report, tool

LEFTHOOK = "2.3.3"
PREK = "0.6.2"
LOOP = "a bare loop"
OURS = "alfred-hooks"


def with_scripts(bench: Bench, count: int) -> tuple[Project, list[str]]:
    """A project whose one chain runs `count` scripts that do nothing, and their paths."""
    project = bench.empty_project()
    names = [f"step-{number}" for number in range(count)]
    paths = [f".claude/hooks/skill/{name}.sh" for name in names]
    for path in paths:
        project.write(path, "exit 0\n")
    # On PreToolUse for Read the default chains have nothing to do, so the time is the engine's.
    chain = {"sequence": names, "stop_on_failure": True, "on": [{"event": "PreToolUse"}]}
    project.write(".claude/alfred.json", json.dumps({"chains": {"main": chain}}))
    project.run("trust")
    return project, paths


def event(project: Project, padding: int = 0) -> Case:
    """A failed step would add a denial to this answer."""
    read = tool("Read", file_path="README.md", padding="x" * padding)
    return replace(project.hook("PreToolUse", **read), expect='{"continue":true}')


def loop(project: Project, paths: list[str]) -> Case:
    return project.case("bash", "-c", 'for script; do bash "$script"; done', "loop", *paths)


def peers(bench: Bench, project: Project, paths: list[str]) -> dict[str, Case]:
    """Each runs the scripts one after another. lefthook's own binary is called, without npm's wrapper."""
    commands = {f"step-{number}": {"run": f"bash {path}"} for number, path in enumerate(paths)}
    project.write("lefthook.json", json.dumps({"no_auto_install": True, "main": {"commands": commands}}))
    always = {"language": "system", "always_run": True, "pass_filenames": False}
    hooks = [{"id": name, "name": name, "entry": command["run"], **always} for name, command in commands.items()]
    project.write(".pre-commit-config.yaml", json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}))
    project.git("add", "--all")
    project.git("commit", "--quiet", "--message", "Add the hooks")
    lefthook = next(bench.peers.npm("lefthook", LEFTHOOK).glob("lefthook-*/bin/lefthook"))
    return {
        "lefthook": replace(project.case(lefthook, "run", "main"), expect="step-4"),
        "prek": replace(project.case(bench.peers.pip("prek", PREK) / "prek", "run"), expect="Passed"),
    }


def five_scripts(bench: Bench) -> None:
    project, paths = with_scripts(bench, 5)
    ours = {
        "a bound chain": event(project),
        "chain execute": project.command("chain", "execute", "main", stdin=project.payload("PreToolUse")),
    }
    others = peers(bench, project, paths)
    times = bench.measure("Five scripts that do nothing", {LOOP: loop(project, paths), **ours, **others}, 8)
    faster_peer = min((times[name] for name in others), key=lambda timing: timing.ms)
    for name in ours:
        bench.targets.within(f"five scripts, {name}", times[name], times[LOOP], 1.2)
        bench.targets.faster(f"five scripts, {name}", times[name], faster_peer, 2.5)


def many_steps(bench: Bench) -> None:
    per_step = {}
    rows = []
    for count in (20, 200):
        project, paths = with_scripts(bench, count)
        times = bench.stopwatch.interleave({LOOP: loop(project, paths), OURS: event(project)}, 2 + count / 40, 7)
        per_step[count] = times[OURS].ms / times[LOOP].ms
        rows.append([count, times[LOOP].ms / count, times[OURS].ms / count, per_step[count]])
    report.table("Long chains", ["steps", "the loop, ms a step", "ours, ms a step", "ratio"], rows)
    bench.targets.at_most("a step among 200, against one among 20", per_step[200] / per_step[20], 1.1, "x")


def large_payloads(bench: Bench) -> None:
    project, _ = with_scripts(bench, 5)
    cases = {f"{size} MB": event(project, size * 1_000_000) for size in (0, 1, 10)}
    times = bench.measure("Five scripts, by the size of the payload", cases, 4)
    bench.targets.at_most("a 10 MB payload, against 1 MB", times["10 MB"].ms / times["1 MB"].ms, 10, "x")


def changed_files(bench: Bench) -> None:
    """What Stop pays for knowing the turn, and for keeping track of a step that may format it."""
    cases = {}
    chains: dict[str, dict[str, object]] = {
        "no file fits": {"when": {"changed": ["*.none"]}, "sequence": [{"command": "true"}]},
        "a step gets them": {"sequence": [{"command": "true {changed_files}"}]},
    }
    for calls in (1, 50):
        for name, chain in chains.items():
            project = bench.empty_project()
            project.write(".claude/alfred.json", json.dumps({"chains": {"main": {**chain, "on": ["Stop"]}}}))
            project.run("trust")
            for number in range(calls):
                call = tool("Bash", command=f"touch file-{number}")
                bench.once(project.hook("PreToolUse", **call))
                project.write(f"file-{number}", "text\n")
                bench.once(project.hook("PostToolUse", **call))
            cases[f"{calls} calls, {name}"] = replace(project.hook("Stop"), expect='{"continue":true}')
    bench.measure("Stop with a chain on the changed files", cases, 4)


def run(bench: Bench) -> None:
    five_scripts(bench)
    many_steps(bench)
    large_payloads(bench)
    changed_files(bench)
