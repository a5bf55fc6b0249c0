"""A project that has been in use for months."""

import functools
import itertools
import json
import random
from collections.abc import Mapping

from . import report, repositories
from .bench import Bench
from .project import Project, new_id, tool

MEMORIES = 10_000
CHECKPOINTS = 5_000

SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
WORDS = [*repositories.NAMES, *("".join(random.Random(seed).choices(SYLLABLES, k=3)) for seed in range(20_000))]
# By Zipf's law, as in real text: a few words are in most memories, and most words in few.
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def sentence(choice: random.Random) -> str:
    return " ".join(choice.choices(WORDS, cum_weights=WEIGHTS, k=12)).capitalize() + "."


def memory_lines(count: int) -> str:
    """A file for `memory import`."""
    choice = random.Random(count)

    def line(number: int) -> str:
        text = " ".join(sentence(choice) for _ in range(4))
        return json.dumps(
            {"id": f"m{number}", "session": f"s{number // 20}", "time": "2026-06-01T00:00:00Z", "text": text}
        )

    return "".join(f"{line(number)}\n" for number in range(count))


def add_history(bench: Bench, project: Project, memories: int, checkpoints: int) -> None:
    """Both come through the program itself, so that they are stored as real ones are."""
    file = bench.scratch() / "memories.jsonl"
    file.write_text(memory_lines(memories))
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
