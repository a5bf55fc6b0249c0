"""TAG queries on 10,000 files with 2,000 TAGs, checked against ripgrep and timed beside it."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

from .framework import Bench, Project, tool

FILES = 10_000
IDS = 500
PATTERN = r"@(SPEC|TEST|CODE|DOC):[A-Z0-9-]+-[0-9]{3}"
RIPGREP = ("rg", "--line-number", "--hidden", "--glob", "!.git", PATTERN, ".")


def generate(bench: Bench) -> Project:
    """Ten files a folder, of 3.5 KB each. Every id has a SPEC, a test, code and a document."""
    project = bench.empty_project()
    filler = "value = compute(value)  # @CODE:ID is only a placeholder\n" + "total = total + len(name) * 3\n" * 115
    for number in range(IDS):
        name = f"AREA{number % 25}-{number:03}"
        project.write(f".moai/specs/SPEC-{name}/spec.md", f"---\nstatus: active\n---\n# @SPEC:{name}: Title\n{filler}")
        for kind, folder, extension in [("TEST", "tests", "py"), ("CODE", "app", "py"), ("DOC", "docs", "md")]:
            project.write(f"{folder}/{number // 10}/{number}.{extension}", f"# @{kind}:{name}\n{filler}")
    for number in range(FILES - 4 * IDS):
        project.write(f"lib/{number // 100}/{number // 10}/{number}.py", filler[filler.index("\n") :])
    return project


def check_against_ripgrep(project: Project) -> None:
    lines = subprocess.run(RIPGREP, cwd=project.root, capture_output=True, text=True, check=True).stdout
    places = sorted(":".join(line.removeprefix("./").split(":")[:2]) for line in lines.splitlines())
    found = json.loads(project.run("tag", "search", "--json", PATTERN))
    tags = set(re.findall(r"@(SPEC|TEST|CODE|DOC):([A-Z0-9-]+)", lines))
    listed = json.loads(project.run("tag", "list", "--json"))
    if (
        len(places) != 4 * IDS
        or places != sorted(f"{match['file']}:{match['line']}" for match in found)
        or tags != {(kind, name) for kind, names in listed.items() for name in names}
    ):
        raise RuntimeError("tag search or tag list differs from ripgrep")
    print(f"\ntag search and tag list equal ripgrep on {len(places):,} TAGs")


def run(bench: Bench) -> None:
    if not shutil.which("rg"):
        raise RuntimeError("this topic needs ripgrep (rg) on PATH")
    project = generate(bench)
    check_against_ripgrep(project)
    cases = {
        "tag search, which has no cache": replace(project.command("tag", "search", PATTERN), expect="@"),
        "tag verify, warm": replace(project.command("tag", "verify"), expect="AREA"),
        "rg": project.case(*RIPGREP),
    }
    search, verify, ripgrep = bench.measure(f"TAGs, {FILES:,} files", cases, 6).values()
    bench.targets.within("a cold TAG search", search, ripgrep, 1)
    bench.targets.faster("a warm tag verify", verify, ripgrep, 2)

    file = project.root / "app/0/0.py"
    text = file.read_text()
    edit = tool("Edit", file_path=str(file), old_string="a", new_string="b")
    cases = {
        "TAGs unchanged": project.hook("PostToolUse", **edit, tool_response={"originalFile": text}),
        "a TAG removed": project.hook("PostToolUse", **edit, tool_response={"originalFile": f"{text}@CODE:AREA1-001"}),
        "an empty Rust program": bench.empty_program(),
    }
    bench.measure(f"PostToolUse for Edit with the TAG check, {FILES:,} files", cases, 2)
