"""Recall, capture and storing, on generated conversations of up to 100,000 turns."""

import contextlib
import itertools
import json
import shutil
import sqlite3
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from .framework import Bench
from .framework.cache import cached
from .framework.project import Project, new_id
from .framework.timing import Case
from .framework.writer import STOP_WORDS, Writer

SIZES = (1_000, 10_000, 100_000)
LONG_TURNS = 1_000
PARAGRAPHS = 10


def corpus(bench: Bench, size: int) -> Path:
    """A folder with `size` memories as memories.jsonl, and as the FTS5 table of fts5.db."""

    def build(folder: Path) -> None:
        memories = list(Writer(size).memories(size))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "memories.jsonl").write_text("".join(json.dumps(memory) + "\n" for memory in memories))
        with contextlib.closing(sqlite3.connect(folder / "fts5.db")) as database, database:
            database.execute("CREATE VIRTUAL TABLE m USING fts5(id UNINDEXED, text, tokenize=porter)")
            database.executemany("INSERT INTO m VALUES (:id, :text)", memories)
            database.execute("INSERT INTO m(m) VALUES ('optimize')")

    return cached(bench.cache / f"memories/{size}-1", build)


def fts5(bench: Bench, project: Project, database: Path, prompts: list[str], skipped: tuple[str, ...]) -> Case:
    """The sqlite3 shell, asked for the ten best rows that have any word of the next prompt."""
    program = shutil.which("sqlite3") or bench.peers.conda("sqlite", "3.50.4", "sqlite3")
    if not program:
        raise FileNotFoundError("no sqlite3 program: install it, or micromamba")
    matches = [" OR ".join({word for word in prompt[:-1].split() if word not in skipped}) for prompt in prompts]
    queries = itertools.cycle(f"SELECT id, text FROM m WHERE m MATCH '{m}' ORDER BY rank LIMIT 10;" for m in matches)
    return replace(project.case(program, database), stdin=lambda: next(queries).encode(), expect="|")


def prompting(project: Project, prompt: Callable[[], str]) -> Case:
    """Each run is a new conversation, since none is shown the same memory twice."""
    return replace(
        project.hook("UserPromptSubmit"),
        stdin=lambda: project.payload("UserPromptSubmit", session_id=new_id(), prompt=prompt()),
    )


def storing(project: Project, writer: Writer) -> Case:
    """Stop, at the end of a new turn. The job that it starts is waited for off the clock."""

    def begin() -> None:
        project.session_id, project.prompt_id = new_id(), new_id()
        project.send("UserPromptSubmit", prompt=writer.sentence(writer.draw(10)))

    def payload() -> bytes:
        answer = " ".join(writer.sentence(writer.draw(10)) for _ in range(15))
        return project.payload("Stop", last_assistant_message=answer)

    def wait() -> None:
        deadline = time.monotonic() + 30
        while any(project.state.glob("**/memory/queue/*")):
            if time.monotonic() > deadline:
                raise TimeoutError("the turn was never stored")
            time.sleep(0.003)

    return replace(project.hook("Stop"), stdin=payload, before=begin, after=wait)


def measure(bench: Bench, size: int) -> None:
    folder, project, writer = corpus(bench, size), bench.empty_project(), Writer(0)
    project.run("memory", "import", folder / "memories.jsonl")
    lines = writer.random.sample((folder / "memories.jsonl").read_text().splitlines(), 50)
    # Each prompt comes back to a stored turn: eight of its words, and two others.
    subjects = [
        [word for word in json.loads(line)["text"].replace(".", "").split() if len(word) == 6] for line in lines
    ]
    prompts = [writer.sentence(writer.random.sample(words, 8) + writer.draw(2)) for words in subjects]
    pasted = "\n".join(writer.sentence(writer.draw(10)) for _ in range(1300))[:100_000]
    chunk = project.hook("MessageDisplay", message_id="m", index=1, final=False, delta="\n".join(prompts[:4]) + "\n")
    cases = {
        "an empty Rust program": bench.empty_program(),
        "a prompt with recall": replace(
            prompting(project, itertools.cycle(prompts).__next__), expect="past-conversations"
        ),
        "a 100 KB prompt": prompting(project, lambda: pasted),
        "a chunk": chunk,
        "storing a turn": storing(project, writer),
        "one FTS5 query": fts5(bench, project, folder / "fts5.db", prompts, ()),
        "one FTS5 query without stop words": fts5(bench, project, folder / "fts5.db", prompts, STOP_WORDS),
        "Python Alfred": bench.python_alfred(project, "UserPromptSubmit", userPrompt=prompts[0]),
    }
    times = bench.measure(f"Memory, {size:,} memories", cases, 5, 15)
    floor, recall = times["an empty Rust program"], times["a prompt with recall"]
    for name, limit in {"a chunk": 2, "storing a turn": 8, "a 100 KB prompt": 25}.items():
        bench.targets.within(f"{name}, {size:,} memories", times[name], floor, limit)
    if size == SIZES[-1]:
        for peer, factor in {"one FTS5 query": 30, "Python Alfred": 10}.items():
            bench.targets.faster(f"a prompt with recall, {size:,} memories", recall, times[peer], factor)
        peak = max(times[name].peak_mb for name in (recall.name, "a 100 KB prompt", "a chunk", "storing a turn"))
        bench.targets.at_most(f"peak memory, {size:,} memories", peak, 30, " MB")


def measure_long_turns(bench: Bench) -> None:
    """Recall reads the conclusions of its best candidates, so their length counts too."""
    project, writer = bench.empty_project(), Writer(1)
    memories = list(writer.memories(LONG_TURNS * PARAGRAPHS))
    with (bench.cache / "long-turns.jsonl").open("w") as file:
        for at in range(0, len(memories), PARAGRAPHS):
            prompt, *paragraphs = (memory["text"] for memory in memories[at : at + PARAGRAPHS])
            answer = "\n".join(paragraphs)
            turn = {"prompt": prompt, "answer": answer, "conclusion": answer, "outcome": "completed"}
            file.write(json.dumps({**memories[at], "turn": turn}) + "\n")
    project.run("memory", "import", file.name)
    prompts = itertools.cycle(memory["text"] for memory in memories[-199::PARAGRAPHS])
    cases = {
        "a prompt with recall": replace(prompting(project, prompts.__next__), expect="past-conversations"),
        "a request to go on": replace(prompting(project, lambda: "where were we?"), expect="past-conversations"),
    }
    bench.measure(f"Memory, {LONG_TURNS:,} turns of 3 KB", cases, 5, 15)


def run(bench: Bench) -> None:
    measure_long_turns(bench)
    for size in SIZES:
        measure(bench, size)
