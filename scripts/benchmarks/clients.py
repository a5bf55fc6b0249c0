"""The same calls from each client, against Claude Code's."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .framework import Bench
from .framework.project import Project, new_id
from .framework.timing import Case

Call = tuple[str, Any]
CLIENTS = ("claude", "codex", "gemini", "copilot", "opencode", "cursor")
SHELLS = {"gemini": "run_shell_command", "opencode": "bash", "cursor": "Shell"}


def shell(client: str, command: str) -> Call:
    return SHELLS.get(client, "Bash"), {"command": command}


def write(client: str, path: str, text: str) -> Call:
    added = "".join(f"+{line}\n" for line in text.splitlines())
    own: dict[str, Call] = {
        "codex": ("apply_patch", {"command": f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"}),
        "gemini": ("write_file", {"file_path": path, "content": text}),
        "copilot": ("Write", {"path": path, "file_text": text}),
        "opencode": ("write", {"filePath": path, "content": text}),
    }
    return own.get(client, ("Write", {"file_path": path, "content": text}))


def calls(path: str) -> dict[str, Callable[[str], Call]]:
    return {
        "a read-only command": lambda client: shell(client, "git status --short"),
        "a script": lambda client: shell(client, "./generate"),
        "a write of 2 KB": lambda client: write(client, path, "x = 1234567\n" * 170),
        "a write of 200 KB": lambda client: write(client, path, "x = 1234567\n" * 17_000),
    }


def hook(project: Project, client: str, event: str, **fields: object) -> Case:
    """Through the arguments of the entry that plain `init` writes."""
    common: dict[str, object] = {"session_id": client + project.session_id, "cwd": str(project.root)}
    own: dict[str, dict[str, object]] = {
        "claude": {"prompt_id": project.prompt_id},
        "codex": {"turn_id": project.prompt_id, "transcript_path": f"{project.env['HOME']}/rollout.jsonl"},
        "opencode": {"prompt_id": project.prompt_id},
    }
    arguments = [] if client == "claude" else ["--client", client, "--scope", "local"]
    env = {**project.env, f"{client.upper()}_PROJECT_DIR": str(project.root)}
    payload = json.dumps(common | own.get(client, {}) | fields).encode()
    return Case(["alfred-hooks", event, *arguments], project.root, env, payload, expect='"continue"')


def ends(bench: Bench, project: Project, client: str, call: Call) -> tuple[Case, Case]:
    """Each end of a call, with the other end off the clock."""
    fields: dict[str, object] = {"tool_name": call[0], "tool_input": call[1]}
    if client not in ("gemini", "copilot"):
        fields["tool_use_id"] = "call_1"
    before, after = (hook(project, client, event, **fields) for event in ("PreToolUse", "PostToolUse"))
    stop = replace(hook(project, client, "Interrupt"), expect="{")
    return (
        replace(before, after=lambda: (bench.once(after), bench.once(stop))),
        replace(after, before=lambda: bench.once(before), after=lambda: bench.once(stop)),
    )


def run(bench: Bench) -> None:
    for size in (size for size in bench.sizes if size <= 10_000):
        project = bench.project(size)
        project.write(".claude/alfred-clients.local", "\n".join(CLIENTS))
        project.run("checkpoint", "create")
        # Codex's exit codes are at the end of a long transcript.
        rows = [{"payload": {"output": new_id() * 50}} for _ in range(2000)]
        ended = {"payload": {"item": {"id": "call_1", "exit_code": 0}}}
        project.write(f"{project.env['HOME']}/rollout.jsonl", "".join(json.dumps(row) + "\n" for row in [*rows, ended]))
        for client in CLIENTS:
            bench.once(hook(project, client, "UserPromptSubmit", prompt="Go on"))
        for name, call in calls(str(project.root / "pyproject.toml")).items():
            cases = {}
            for client in CLIENTS:
                cases[f"{client}, before"], cases[f"{client}, after"] = ends(bench, project, client, call(client))
            times = bench.measure(f"{name}, {size:,} files", cases, 6, 20)
            both = {client: times[f"{client}, before"].ms + times[f"{client}, after"].ms for client in CLIENTS}
            for client in CLIENTS[1:]:
                case = f"{name}, {size:,} files: {client} against claude"
                bench.targets.at_most(case, both[client] / both["claude"], 1.2, "x")
