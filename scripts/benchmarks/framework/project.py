"""A project with private state of its own, and the cases that run in it."""

import json
import subprocess
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import repositories
from .timing import Case


def new_id() -> str:
    return str(uuid.uuid4())


def tool(name: str, **tool_input: object) -> dict[str, Any]:
    """The payload fields of one tool call. Pass the same ones to its PreToolUse and PostToolUse."""
    return {"tool_name": name, "tool_input": tool_input, "tool_use_id": f"toolu_{uuid.uuid4().hex[:24]}"}


def bash(command: str) -> dict[str, Any]:
    return tool("Bash", command=command)


@dataclass
class Project:
    root: Path
    # Source files, if it is a generated repository.
    size: int
    # All that a process gets: a temporary HOME and ALFRED_HOME, and PATH with our binaries first.
    env: Mapping[str, str]
    session_id: str = field(default_factory=new_id)
    prompt_id: str = field(default_factory=new_id)

    @property
    def state(self) -> Path:
        return Path(self.env["ALFRED_HOME"])

    def payload(self, event: str, **fields: object) -> bytes:
        """What the client sends on `event`."""
        common = {
            "session_id": self.session_id,
            "transcript_path": f"{self.env['HOME']}/{self.session_id}.jsonl",
            "cwd": str(self.root),
            "prompt_id": self.prompt_id,
            "permission_mode": "default",
            "hook_event_name": event,
        }
        return json.dumps(common | fields).encode()

    def case(self, *argv: str | Path, stdin: bytes = b"") -> Case:
        """Any program, run in the project."""
        return Case(argv, self.root, self.env, stdin)

    def command(self, *arguments: str | Path, stdin: bytes = b"") -> Case:
        """`alfred-hooks ARGUMENTS`."""
        return self.case("alfred-hooks", *arguments, stdin=stdin)

    def hook(self, event: str, **fields: object) -> Case:
        """Our answer to `event`."""
        return Case(["alfred-hooks", event], self.root, self.env, self.payload(event, **fields), expect='"continue"')

    def run(self, *arguments: str | Path, stdin: bytes = b"") -> str:
        """Runs `alfred-hooks ARGUMENTS` off the clock, and returns its output."""
        command: list[str | Path] = ["alfred-hooks", *arguments]
        result = subprocess.run(command, cwd=self.root, env=self.env, input=stdin, capture_output=True, check=False)
        if result.returncode:
            raise RuntimeError(f"{command} exited {result.returncode}: {result.stderr.decode()}")
        return result.stdout.decode()

    def succeeds(self, *arguments: str | Path) -> bool:
        """Whether `alfred-hooks ARGUMENTS` exits 0."""
        try:
            self.run(*arguments)
        except RuntimeError:
            return False
        return True

    def send(self, event: str, **fields: object) -> str:
        """Sends `event` off the clock, and returns the answer."""
        return self.run(event, stdin=self.payload(event, **fields))

    def git(self, *arguments: str | Path) -> str:
        return repositories.git(self.root, *arguments)

    def write(self, path: str, text: str) -> Path:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def change_files(self, count: int = 3) -> None:
        """Gives up to three tracked files of a generated repository contents that they never had."""
        for path in repositories.dirty_paths(self.size)[:count]:
            with (self.root / path).open("r+") as file:
                file.write(f"# {new_id()}\n")
