"""Sends the tool calls of transcripts to a binary too, and prints the hints that they get. No command is run."""

import json
import tempfile
from pathlib import Path
from typing import Any

from .replay import FRAMED, Stage
from .transcripts import events_in, text_of


def payload_of(call: dict[str, Any], result: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """The one event of a call that can get a hint."""
    fields, output = {"tool_name": call["name"], "tool_input": call["input"]}, text_of({"message": result})
    if call["name"] in ("Edit", "Write"):
        return "PreToolUse", fields
    if call["name"] == "Bash" and not result.get("is_error"):
        return "PostToolUse", fields | {"tool_response": {"stdout": output}}
    if call["name"] == "Bash" and output.startswith("Exit code"):
        return "PostToolUseFailure", fields | {"error": output}
    return None


def run(transcripts: Path, binary: Path, real_clock: bool) -> None:
    running: dict[str, dict[str, Any]] = {}
    calls = hints = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        stage = Stage(Path(folder).resolve(), binary, real_clock)
        for event in events_in(transcripts, stage.project):
            contents = (json.loads(line).get("message", {}).get("content") for line in event.lines)
            for block in (block for content in contents if isinstance(content, list) for block in content):
                if block["type"] == "tool_use":
                    running[block["id"]] = block
                    calls += 1
                elif (call := running.pop(block.get("tool_use_id"), None)) and (sent := payload_of(call, block)):
                    name, payload = sent
                    payload |= {"session_id": event.session, "cwd": str(stage.project)}
                    answer = json.loads(stage.run(name, given=json.dumps(payload)))
                    for hint in FRAMED.findall(answer.get("hookSpecificOutput", {}).get("additionalContext", "")):
                        hints += 1
                        print(json.dumps(payload | {"hint": hint}))
            stage.send(event)
    print(json.dumps({"calls": calls, "hints": hints}))
