"""A folder of Claude Code transcripts, as the hook events that its conversations caused."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

# The client writes these into the user's rows itself.
CLIENTS_OWN = re.compile(r"\s*(<(local-command-|bash-|system-reminder|ide_)|\[Request interrupted)")
COMMAND = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)


@dataclass
class Turn:
    id: str
    session: str
    time: float
    prompt: str
    answer: str = ""
    last_message: str = ""


@dataclass
class Event:
    """`lines` are what the conversation's transcript has gained since its event before."""

    name: str
    session: str
    time: float
    turn: Turn | None = None
    source: str = ""
    lines: list[str] = field(default_factory=list)


def text_of(row: dict[str, Any]) -> str:
    content = row.get("message", {}).get("content") or ""
    parts = [content] if isinstance(content, str) else [block.get("text", "") for block in content]
    return "\n".join(part for part in parts if part and not CLIENTS_OWN.match(part)).strip()


def prompt_in(row: dict[str, Any], following: dict[str, Any]) -> str:
    """What UserPromptSubmit got for this row, or nothing."""
    if row["type"] != "user" or row.get("isMeta") or row.get("isCompactSummary"):
        return ""
    text = text_of(row)
    if not text.startswith("<command-"):
        return text
    # A command that reaches the model is followed by its expansion; the client answers the others.
    parts = dict(COMMAND.findall(text))
    return f"{parts.get('name', '')} {parts.get('args', '')}".strip() if following.get("isMeta") else ""


def rows_in(path: Path, project: Path) -> list[dict[str, Any]]:
    """The main agent's rows, with the paths of their project moved to `project`."""
    text = path.read_text(encoding="utf-8", errors="replace")
    if folder := re.search(r'"cwd": ?"([^"]{2,})"', text):
        text = text.replace(folder[1], str(project))
    rows = []
    for line in text.split("\n"):
        try:
            row = json.loads(line)
        except ValueError:
            continue
        if (
            isinstance(row, dict)
            and "timestamp" in row
            and row.get("type") != "progress"
            and not row.get("isSidechain")
        ):
            rows.append(row)
    return rows


def conversation(session: str, rows: list[dict[str, Any]]) -> Iterator[Event]:
    lines: list[str] = []
    turn, time = None, 0.0

    def event(name: str, source: str = "") -> Event:
        gained = lines.copy()
        lines.clear()
        return Event(name, session, time, turn, source, gained)

    for row, following in zip(rows, [*rows[1:], {}], strict=True):
        prompt, written = prompt_in(row, following), datetime.fromisoformat(row["timestamp"]).timestamp()
        is_compaction = row.get("subtype") == "compact_boundary"
        # The user compacts between turns, and the client in the middle of one.
        is_between = prompt or (is_compaction and row.get("compactMetadata", {}).get("trigger") == "manual")
        if is_between and turn:
            # A turn that was interrupted before it said anything has no Stop.
            if turn.last_message:
                yield event("Stop")
            turn = None
        if prompt or is_compaction or row["type"] == "assistant":
            has_started, time = time > 0, max(time, written)
            if not has_started:
                yield event("SessionStart", "startup")
        if prompt:
            turn = Turn(row.get("promptId") or row.get("uuid", str(time)), session, time, prompt)
            yield event("UserPromptSubmit")
        lines.append(json.dumps(row))
        if is_compaction:
            yield event("SessionStart", "compact")
        elif turn and row["type"] == "assistant":
            turn.last_message = text_of(row)
            turn.answer = "\n\n".join(filter(None, [turn.answer, turn.last_message]))
    if turn and turn.last_message:
        yield event("Stop")


def events_in(folder: Path, project: Path) -> list[Event]:
    """In the order of time. A resumed conversation starts with copies of rows, which are left out."""
    transcripts = {path.stem: rows for path in folder.glob("*.jsonl") if (rows := rows_in(path, project))}
    if not transcripts:
        raise ValueError(f"{folder} has no transcripts (*.jsonl)")
    played: set[str] = set()
    events: list[Event] = []
    for session, rows in sorted(transcripts.items(), key=lambda item: (item[1][-1]["timestamp"], item[0])):
        events += conversation(session, [row for row in rows if row.get("uuid") not in played])
        played.update(row["uuid"] for row in rows if "uuid" in row)
    return sorted(events, key=lambda event: event.time)
