"""The project card: with many SPECs, and in large repositories."""

import shutil
import time
from dataclasses import replace

from .framework import Bench, Case, Project

SPECS = 500


def session_start(project: Project, expect: str) -> Case:
    return replace(project.hook("SessionStart", source="startup"), expect=expect)


def copy_of(bench: Bench, project: Project, specs: int) -> Project:
    """The project with `specs` committed SPECs, half of them completed, and three changed files."""
    root = bench.scratch() / "project"
    shutil.copytree(project.root, root, symlinks=True)
    copy = bench.project_at(root, project.size)
    for number in range(specs):
        status = "completed" if number % 2 else "draft"
        head = f"---\nid: FEATURE-{number:03}\nstatus: {status}\nauthor: @me\n---\n# @SPEC:FEATURE-{number:03}: Title\n"
        copy.write(f".moai/specs/SPEC-FEATURE-{number:03}/spec.md", head + "A requirement.\n" * 200)
    copy.git("add", "--all")
    copy.git("commit", "--quiet", "--message", "Add SPECs")
    # Git reads a file again each time while the index is no newer, until a later command refreshes that.
    time.sleep(1.1)
    copy.git("status")
    copy.change_files()
    copy.run("checkpoint", "create")
    return copy


def run(bench: Bench) -> None:
    small = bench.project(500)
    cases = {
        "no SPECs": session_start(copy_of(bench, small, 0), "Changes: 3"),
        f"{SPECS} SPECs": session_start(copy_of(bench, small, SPECS), f"{SPECS // 2}/{SPECS}"),
    }
    times = bench.measure("The project card, 500 files", cases, 3)
    bench.targets.within(f"the card with {SPECS} SPECs", times[f"{SPECS} SPECs"], times["no SPECs"], 1.5)

    for size in bench.sizes:
        project = bench.project(size)
        project.run("checkpoint", "create")
        cases = {
            "alfred-hooks status": replace(project.command("status"), expect="Branch: main"),
            "git status": project.case("git", "--no-optional-locks", "status", "--short"),
        }
        bench.measure(f"The whole card beside git's count of changes, {size:,} files", cases, 2)
