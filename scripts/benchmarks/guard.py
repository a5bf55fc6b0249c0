"""The guard beside cc-safety-net: time on readers, on package scripts and long here-documents, and verdicts.

To print both products' scores, set GUARD_SCORER to a scorer that is run as `SCORER CORPUS -- HOOK COMMAND…`, and
GUARD_CORPUS to its corpus.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from .checkpoints import timed_half
from .framework import Bench, Case, bash

READERS = {
    "git status": "git status --short",
    "a pipeline": "cd src && grep -rn 'rm -rf' . 2>/dev/null | sort | head -20",
    "a loop": 'for file in src/*.py; do echo "== $file"; sed -n 1,5p "$file"; done',
    "a GET by gh": "gh api repos/acme/shop/pulls/7/comments --jq '.[].body' | head",
    "a hidden file": "cat .github/workflows/ci.yml ~/.config/git/ignore",
}


def run(bench: Bench) -> None:
    for size in bench.sizes:
        time_readers(bench, size)
    time_package_scripts(bench)
    time_here_documents(bench)
    print_scores(bench)


def time_readers(bench: Bench, size: int) -> None:
    project = bench.project(size)
    ours = {name: project.hook("PreToolUse", **bash(command)) for name, command in READERS.items()}
    peer = project.case(*bench.peers.safety_net(), stdin=project.payload("PreToolUse", **bash(READERS["git status"])))
    cases = {"an empty Rust program": bench.empty_program(), **ours, "cc-safety-net, git status": peer}
    times = bench.measure(f"PreToolUse for a command that only reads, {size:,} files", cases, 4)
    for name in ours:
        bench.targets.within(f"{name}, {size:,} files", times[name], times["an empty Rust program"], 2)
    bench.targets.faster(f"git status, {size:,} files", times["git status"], times["cc-safety-net, git status"], 30)


def time_package_scripts(bench: Bench) -> None:
    """Both calls take the same checkpoint, so the difference is the cost of following."""
    project = bench.empty_project()
    scripts = {f"task:{number}": f"node tools/task-{number}.js --verbose" for number in range(25)} | {
        "test": "npm run test:unit",
        "test:unit": "npm run test:run -- --coverage",
        "test:run": "cross-env NODE_ENV=test vitest run",
    }
    dependencies = {f"@example/package-{number}": "^1.2.3" for number in range(60)}
    project.write("package.json", json.dumps({"scripts": scripts, "dependencies": dependencies}, indent=2))
    # The same three levels must be seen to end in a question.
    project.write("wipes/package.json", json.dumps({"scripts": scripts | {"test:run": "dropdb shop"}}))
    if "database-drop" not in project.run("guard", "explain", "cd wipes && npm test"):
        raise RuntimeError("npm test is not followed through three levels")

    def call(command: str) -> Case:
        return timed_half(bench, project, "PreToolUse", lambda: bash(command), 0)

    cases = {"npm test": call("npm test"), "what it runs, typed": call("vitest run --coverage")}
    times = bench.measure("PreToolUse for a package script", cases, 4)
    added = times["npm test"].ms - times["what it runs, typed"].ms
    bench.targets.at_most("npm test through three levels of scripts: added", added, 0.5, " ms")


def time_here_documents(bench: Bench) -> None:
    project = bench.empty_project()
    line = "rm -rf $HOME/only/text (and 'a quote) ".ljust(99) + "\n"
    # The removal after the document shows that all of it was read.
    cases = {
        f"{megabytes} MB": replace(
            project.hook("PreToolUse", **bash(f"wc -l <<EOF\n{line * int(megabytes * 10_000)}EOF\nrm -r /srv/data")),
            expect="outside-project",
        )
        for megabytes in (0.1, 1, 10)
    }
    times = bench.measure("PreToolUse with a here-document", cases, 2)
    bench.targets.within("a here-document of 1 MB against one of 0.1 MB", times["1 MB"], times["0.1 MB"], 10)


def print_scores(bench: Bench) -> None:
    scorer, corpus = os.environ.get("GUARD_SCORER"), os.environ.get("GUARD_CORPUS")
    if not scorer or not corpus:
        print("\nSet GUARD_SCORER and GUARD_CORPUS to score both guards.")
        return
    hooks: dict[str, list[str | Path]] = {
        "alfred-hooks": [bench.bin_dir / "alfred-hooks", "PreToolUse"],
        "cc-safety-net": bench.peers.safety_net(),
    }
    for name, hook in hooks.items():
        print(f"\n{name} on {Path(corpus).name}", flush=True)
        subprocess.run([sys.executable, scorer, corpus, "--", *hook], check=False)
