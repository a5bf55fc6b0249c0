"""A conversation of 20 prompts and 200 tool calls, as turns for the real client and as the events that it sends."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .project import Project, bash, new_id, tool
from .repositories import source_path
from .writer import Writer

TURNS = 20
LINES_PER_CHUNK = 4


@dataclass(frozen=True)
class Turn:
    prompt: str
    calls: list[dict[str, Any]]
    answer: str


@dataclass(frozen=True)
class Happening:
    event: str
    fields: dict[str, Any] = field(default_factory=dict)


def turns(project: Project) -> Iterator[Turn]:
    """Each turn has three reads, two edits, a new file, two commands that only read and two that may write."""
    writer = Writer(1)
    for number, start in enumerate(writer.random.sample(range(0, project.size, 10), TURNS)):
        first, second, third = (project.root / source_path(start + offset) for offset in (1, 2, 3))
        folder, test = first.parent.relative_to(project.root), f"tests/test_{number}.py"

        def edit(file: Path) -> dict[str, Any]:
            line = file.read_text().splitlines()[5]
            return tool("Edit", file_path=str(file), old_string=line, new_string=f"{line} or 0", replace_all=True)

        chores = [
            f"sed -i.old 's/_00/_0/' {folder}/{third.name} && rm {folder}/*.old",
            f"mv {folder}/{third.name} {folder}/moved.py",
            f"git add {folder} tests && git commit -qm 'Handle missing values'",
            f"rm -rf {folder}",
        ]
        calls = [
            bash(f"grep -rn 'invoice_1' {folder} | head -20"),
            *(tool("Read", file_path=str(file)) for file in (first, second, third)),
            edit(first),
            edit(second),
            tool("Write", file_path=str(project.root / test), content=f"assert {number} + 1 > {number}\n" * 30),
            bash(f"python3 {test}"),
            bash(f"git diff --stat -- {folder}"),
            bash(chores[number % len(chores)]),
        ]
        answer = "".join(f"{writer.sentence(writer.draw(8))}\n" for _ in range(24))
        yield Turn(f"In {folder}/{first.name}: {writer.sentence(writer.draw(16))}", calls, answer)


def perform(project: Project, call: dict[str, Any]) -> dict[str, Any]:
    """Does what the client would, and returns the tool's response."""
    given = call["tool_input"]
    if call["tool_name"] == "Bash":
        output = subprocess.check_output(["sh", "-c", given["command"]], cwd=project.root, env=project.env, text=True)
        return {"stdout": output, "stderr": "", "interrupted": False}
    if call["tool_name"] == "Write":
        project.write(given["file_path"], given["content"])
        return {"type": "create", "filePath": given["file_path"], "content": given["content"]}
    text = Path(given["file_path"]).read_text()
    if call["tool_name"] == "Read":
        return {"type": "text", "file": {"filePath": given["file_path"], "content": text}}
    project.write(given["file_path"], text.replace(given["old_string"], given["new_string"]))
    return {"filePath": given["file_path"], "originalFile": text}


def happenings(project: Project) -> Iterator[Happening]:
    """Every event, in order. Each call takes effect between its PreToolUse and its PostToolUse."""
    yield Happening("SessionStart", {"source": "startup"})
    for turn in turns(project):
        project.prompt_id = new_id()
        yield Happening("UserPromptSubmit", {"prompt": turn.prompt})
        for call in turn.calls:
            yield Happening("PreToolUse", call)
            response = perform(project, call)
            yield Happening("PostToolUse", {**call, "tool_response": response})
            yield Happening("PostToolBatch", {"tool_calls": [{**call, "tool_response": str(response)}]})
        lines, message_id = turn.answer.splitlines(keepends=True), new_id()
        chunks = ["".join(lines[start : start + LINES_PER_CHUNK]) for start in range(0, len(lines), LINES_PER_CHUNK)]
        for index, delta in enumerate(chunks):
            fields = {"message_id": message_id, "index": index, "final": index == len(chunks) - 1, "delta": delta}
            yield Happening("MessageDisplay", fields)
        yield Happening("Stop", {"last_assistant_message": turn.answer, "stop_hook_active": False})
    yield Happening("SessionEnd", {"reason": "other"})
