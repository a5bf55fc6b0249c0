"""Other ways to save a working tree."""

import re
import shutil
import subprocess
from dataclasses import replace
from typing import Any

from .bench import Bench
from .project import Project, bash
from .timing import Case

SHADOW_SCRIPT = 'git add -A && git update-ref refs/heads/saved "$(git commit-tree -m saved "$(git write-tree)")"'


def shadow_index(bench: Bench, project: Project) -> Case:
    """Plain git with an index and a repository of its own, which borrows the project's objects."""
    store = bench.scratch()
    project.git("init", "--quiet", "--bare", store)
    (store / "objects/info/alternates").write_text(f"{project.root}/.git/objects\n")
    shutil.copy2(project.root / ".git/index", store)
    environment = {**project.env, "GIT_DIR": str(store), "GIT_WORK_TREE": str(project.root)}
    return replace(project.case("sh", "-c", SHADOW_SCRIPT), env=environment)


def jujutsu(bench: Bench, project: Project) -> Case | None:
    """jj's snapshot, or None without jj. It is not colocated with git, which spares it the export of refs."""
    program = bench.peers.conda("jujutsu", "0.40.0", "jj")
    if not program:
        return None
    # Its configuration folder names the repository, so it lasts as long as the cached `.jj`.
    environment = {
        **project.env,
        "XDG_CONFIG_HOME": str(bench.cache / "jj"),
        "JJ_USER": "B",
        "JJ_EMAIL": "b@example.com",
    }
    if not (project.root / ".jj").exists():
        elsewhere = bench.scratch()  # jj will not start a separate repository beside `.git`.
        subprocess.run([program, "--quiet", "git", "init", "--no-colocate"], cwd=elsewhere, env=environment, check=True)
        (elsewhere / ".jj").rename(project.root / ".jj")
    # The peer's own store is no part of the project, so it is marked as something that checkpoints pass over.
    (project.root / ".jj/CACHEDIR.TAG").write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
    return replace(project.case(program, "util", "snapshot"), env=environment)


class Doover:
    """doover with its default settings. Around a command that it cannot read, it copies the working folder."""

    def __init__(self, bench: Bench, project: Project) -> None:
        self.bench, self.project = bench, project
        self.program = bench.peers.cargo("doover", "0.2.3") / "doover"

    def hook(self, event: str, call: dict[str, Any]) -> Case:
        half = {"PreToolUse": "pre", "PostToolUse": "post"}[event]
        ending = {"duration_ms": 1, "tool_response": {"stdout": "", "stderr": "", "interrupted": False}}
        payload = self.project.payload(event, **call, **(ending if half == "post" else {}))
        return self.project.case(self.program, "hook", half, stdin=payload)

    def check_snapshot(self, command: str) -> str:
        """What it saves before `command`, in words. Its hooks exit 0 whatever happens, so its journal is asked."""
        call = bash(command)
        for event in ("PreToolUse", "PostToolUse"):
            self.bench.once(self.hook(event, call))
        log = self.bench.once(self.project.case(self.program, "log")).stdout
        shown = self.bench.once(self.project.case(self.program, "show", re.findall(r"#(\d+)", log)[0])).stdout
        saved = re.search(rf"pre snapshot: {re.escape(str(self.project.root))} \((\d+) entries(, TRUNCATED)?", shown)
        if not saved or not (saved[2] or int(saved[1]) > self.project.size):
            raise RuntimeError(f"doover did not snapshot the project:\n{shown}")
        ending = ", and stopped there at its time limit, which favours it" if saved[2] else ""
        return f"doover saved {int(saved[1]):,} paths{ending}."


def alfred_checkpoint(bench: Bench, project: Project, command: str) -> Case:
    """Python Alfred before a shell command. Its checkpoint is a branch, which is removed after each run."""

    def remove_branches() -> None:
        for branch in [
            *project.root.glob(".git/refs/heads/before-*"),
            *project.root.glob(".git/logs/refs/heads/before-*"),
        ]:
            branch.unlink()

    case = bench.python_alfred(project, "PreToolUse", tool="Bash", arguments={"command": command})
    return replace(case, after=remove_branches)
