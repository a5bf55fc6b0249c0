"""What the router costs when there is nothing to do, and at the start of a conversation."""

from dataclasses import replace

from .framework import Bench, tool


def run(bench: Bench) -> None:
    project = bench.project(500)
    project.run("checkpoint", "create")
    read = tool("Read", file_path=str(project.root / "pyproject.toml"))
    idle = {
        "CwdChanged": project.hook("CwdChanged"),
        "PreToolUse for Read": project.hook("PreToolUse", **read),
        "PostToolUse for Read": project.hook("PostToolUse", **read),
    }
    # A thin binary starts the router, so it is two programs.
    thin = replace(project.hook("PreToolUse", **read), argv=["alfred-hooks-pre-tool-use"])
    cases = {"an empty Rust program": bench.empty_program(), **idle, "the thin binary for PreToolUse": thin}
    times = bench.measure("Events with nothing to do", cases, 3)
    for name in idle:
        bench.targets.within(name, times[name], times["an empty Rust program"], 2)

    cases = {
        "alfred-hooks": replace(project.hook("SessionStart", source="startup"), expect="Branch: main"),
        "Python Alfred": replace(bench.python_alfred(project, "SessionStart"), expect="Branch: main"),
    }
    times = bench.measure("SessionStart, 500 files", cases, 4)
    bench.targets.faster("SessionStart, 500 files", times["alfred-hooks"], times["Python Alfred"], 20)
