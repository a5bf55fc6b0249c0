"""Other ways to save a working tree."""

import shutil
import subprocess
from dataclasses import replace

from .bench import Bench
from .project import Project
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
    return replace(project.case(program, "util", "snapshot"), env=environment)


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
