"""The guard beside cc-safety-net: time on commands that only read, on long here-documents, and verdicts.

To print both products' scores, set GUARD_SCORER to a scorer that is run as `SCORER CORPUS -- HOOK COMMAND…`, and
GUARD_CORPUS to its corpus.
"""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from .framework import Bench, bash

READERS = {
    "git status": "git status --short",
    "a pipeline": "cd src && grep -rn 'rm -rf' . 2>/dev/null | sort | head -20",
    "a loop": 'for file in src/*.py; do echo "== $file"; sed -n 1,5p "$file"; done',
}


def run(bench: Bench) -> None:
    for size in bench.sizes:
        time_readers(bench, size)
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
    bench.targets.faster(f"git status, {size:,} files", times["git status"], times["cc-safety-net, git status"], 25)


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
