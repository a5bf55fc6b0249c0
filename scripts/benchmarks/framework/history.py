"""A project that has been in use for months."""

import functools
import json
from collections.abc import Mapping

from . import report, repositories
from .bench import Bench
from .project import Project, new_id, tool
from .writer import Writer

MEMORIES = 10_000
CHECKPOINTS = 5_000


def add_history(bench: Bench, project: Project, memories: int, checkpoints: int) -> None:
    """Both come through the program itself, so that they are stored as real ones are."""
    file = bench.scratch() / "memories.jsonl"
    file.write_text("".join(f"{json.dumps(memory)}\n" for memory in Writer(0).memories(memories)))
    project.run("memory", "import", file)
    project.run("checkpoint", "create")
    for number in range(checkpoints):
        if number % 100 == 0:
            bench.once(project.hook("SessionEnd"))
            project.session_id = new_id()
        call = tool("Edit", file_path=str(project.root / repositories.dirty_paths(project.size)[0]))
        bench.once(project.hook("PreToolUse", **call))
        project.change_files(1)
        bench.once(project.hook("PostToolUse", **call))
    # Packs the store, as the start of a conversation would have done along the way.
    project.run("checkpoint", "prune")


@functools.cache
def lived_in_environment(bench: Bench, size: int) -> Mapping[str, str]:
    report.progress(f"making {MEMORIES:,} memories and {CHECKPOINTS:,} checkpoints on {size:,} files")
    project = bench.project(size)
    add_history(bench, project, MEMORIES, CHECKPOINTS)
    return project.env


def lived_in(bench: Bench, size: int) -> Project:
    """The generated repository as new, with a long history in its private state, which topics share."""
    environment = lived_in_environment(bench, size)
    return Project(repositories.prepare(bench.cache, size), size, environment)
