"""Forgetting one memory, in a small store and in a large one."""

from dataclasses import replace

from .framework import Bench
from .framework.timing import Case
from .framework.writer import Writer
from .memory import corpus

SIZES = (1_000, 100_000)
TAG = "doomed"


def forgetting(bench: Bench, size: int) -> Case:
    """Each run forgets a note of 150 words, which is added off the clock."""
    project, writer = bench.empty_project(), Writer(0)
    project.run("memory", "import", corpus(bench, size) / "memories.jsonl")

    def add() -> None:
        project.run("memory", "add", "--tag", TAG, " ".join(writer.sentence(writer.draw(10)) for _ in range(15)))

    return replace(project.command("memory", "forget", "--tag", TAG), before=add, expect="Forgot")


def run(bench: Bench) -> None:
    cases = {f"forget, {size:,} memories": forgetting(bench, size) for size in SIZES}
    small, large = bench.measure("Forgetting one memory", cases, 5, 15).values()
    bench.targets.within(large.name, large, small, 3)
